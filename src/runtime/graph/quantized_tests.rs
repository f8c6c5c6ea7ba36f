//! Our kernels on weights that ggml quantized.

use breeze_kernels::{ConvScheme, ConvShape, Fusion, MOST_STEP_ROWS, Precision};
use breeze_task::run_to_end;

use crate::{
    Array, DType, Device, Residency, Stage,
    testing::{assert_close, session, wave},
};

/// The bytes of a matrix, and the values that they stand for.
fn quantized(dtype: DType, depth: usize, outputs: usize) -> (Vec<u8>, Array) {
    let (mut bytes, mut matrix) = (vec![0; dtype.byte_len(depth * outputs).unwrap()], wave(depth, outputs));
    dtype.encode(&matrix.values, depth, &mut bytes);
    dtype.decode(&bytes, &mut matrix.values);
    (bytes, matrix)
}

fn plain_product(input: &Array, matrix: &Array) -> Vec<f32> {
    let sum = |at: usize| {
        let pairs = input.row(at / matrix.rows()).iter().zip(matrix.row(at % matrix.rows()));
        pairs.map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>() as f32
    };
    (0..input.rows() * matrix.rows()).map(sum).collect()
}

/// Each block is whole numbers up to 127 times a power of two, so quantizing it loses nothing.
fn whole_numbers(depth: usize, rows: usize, block_len: usize) -> Array {
    let mut input = wave(depth, rows);
    for (index, block) in input.values.chunks_mut(block_len).enumerate() {
        block[index % block_len] = -1.0;
        block.iter_mut().for_each(|value| *value = (*value * 127.0).round() * [0.5, 0.0, 4.0][index % 3]);
    }
    input
}

fn product(input: &Array, dtype: DType, bytes: &[u8], outputs: usize) -> Array {
    let (depth, bytes) = (input.row(0).len(), bytes.to_vec());
    let stage = Stage::new("test", Device::cpu().unwrap(), Residency::Preloaded);
    let weight = stage.derived(dtype, &[depth, outputs], move |out| out.copy_from_slice(&bytes)).unwrap();
    let [result] = run_to_end(session().run("test", [input.input()], |graph, [x]| {
        let shape = ConvShape::pointwise(depth, outputs);
        [x.convolve_by_matmul(&shape, graph.weight(&weight), None, [0, 0], Fusion::default())]
    }))
    .unwrap();
    result
}

#[test]
fn products_match_plain_sums_for_any_count_of_rows_and_outputs() {
    for (depth, outputs, rows) in
        [(32, 4, 1), (96, 44, 2), (256, 132, 3), (64, 8, 4), (64, 6, 1), (64, 8, 5), (64, 32, 30)]
    {
        let (bytes, matrix) = quantized(DType::Q8_0, depth, outputs);
        let input = whole_numbers(depth, rows, 32);
        let actual = product(&input, DType::Q8_0, &bytes, outputs);
        // The kernel for many rows rounds each as a whole, to 16 bits.
        assert_close(&actual.values, &plain_product(&input, &matrix), if rows == 30 { 1e-4 } else { 1e-5 });
    }
}

#[test]
fn steps_on_blocks_of_256_weights_match_plain_sums() {
    for dtype in [DType::Q4K, DType::Q6K] {
        for (depth, outputs, rows) in [(256, 4, 1), (768, 44, 2), (1024, 132, 3), (512, 8, MOST_STEP_ROWS)] {
            let ((bytes, matrix), input) = (quantized(dtype, depth, outputs), whole_numbers(depth, rows, 256));
            assert_close(&product(&input, dtype, &bytes, outputs).values, &plain_product(&input, &matrix), 1e-5);
        }
    }
}

#[test]
fn a_row_of_a_shared_step_has_the_bits_that_it_has_alone() {
    for dtype in [DType::F32, DType::F16, DType::Q8_0, DType::Q4K, DType::Q5K, DType::Q6K] {
        for (depth, outputs, rows) in [(256, 6, 2), (512, 256, 3), (1024, 512, MOST_STEP_ROWS)] {
            let ((bytes, _), input) = (quantized(dtype, depth, outputs), wave(depth, rows));
            let together = product(&input, dtype, &bytes, outputs);
            for row in 0..rows {
                let alone = product(&Array::from_rows(depth, input.row(row).to_vec()), dtype, &bytes, outputs);
                assert_eq!(together.row(row), alone.values, "{dtype:?}, row {row} of {rows}");
            }
        }
    }
}

#[test]
fn a_dense_layer_reads_any_type_at_any_width_and_precision() {
    let cases =
        [DType::F16, DType::Q8_0, DType::Q4K, DType::Q6K].map(|dtype| [256, 768, 1280, 1536].map(|it| (dtype, it)));
    for (dtype, depth) in cases.into_iter().flatten() {
        let (input, (bytes, matrix)) = (wave(depth, 9), quantized(dtype, depth, 80));
        // With AVX-512 and Q8_0, the second has 8-bit inputs too. Even the first rounds them, to 16 bits.
        let tolerances = if dtype == DType::Q8_0 {
            [1e-3, 3e-2, 3e-2]
        } else {
            [if depth == 256 { 1e-6 } else { 1e-5 }, 1e-3, 3e-2]
        };
        for (precision, tolerance) in [Precision::Exact, Precision::Fine, Precision::Coarse].into_iter().zip(tolerances)
        {
            let Some(scheme) = ConvScheme::stored(depth, 80, dtype, precision) else {
                assert!(cfg!(target_arch = "aarch64") && dtype != DType::F16 && precision != Precision::Exact);
                continue;
            };
            let (stage, bytes) = (Stage::new("test", Device::cpu().unwrap(), Residency::Preloaded), bytes.clone());
            let weight =
                stage.derived(DType::F32, &[scheme.packed_len()], move |out| out.copy_from_slice(&bytes)).unwrap();
            let [actual] = run_to_end(session().run("test", [input.input()], |graph, [x]| {
                [x.convolve_packed(&scheme, graph.weight(&weight), None, [0, 0], Fusion::default())]
            }))
            .unwrap();
            assert_close(&actual.values, &plain_product(&input, &matrix), tolerance);
        }
    }
}
