use std::sync::Arc;

use breeze_task::{Control, Pacer, run_to_end};

use crate::{
    Array, Compute, DType, Device, Input, Residency, Session, Stage,
    testing::{assert_close, wave},
};

fn session_with(threads: usize) -> Session {
    let compute = Compute::new(Device::cpu().unwrap(), threads).unwrap();
    Session::new(Arc::new(compute), Arc::new(Pacer::new(Control::default())))
}

/// The tolerances allow for ggml's rounding of the input: to 11 bits for F16, and to 8 for quantized matrices.
#[test]
fn tiled_products_match_plain_sums_and_do_not_depend_on_the_thread_count() {
    const DEPTH: usize = 256;
    let types = [(DType::F32, 1e-6), (DType::F16, 2e-3), (DType::Q8_0, 1e-2), (DType::Q4K, 1e-2)];
    // Outputs, rows, the input's planes, and the matrix's.
    let shapes = [[2051, 1, 1, 1], [643, 2, 1, 1], [512, 40, 1, 1], [70, 300, 1, 1], [130, 5, 6, 2]];
    for ((dtype, tolerance), [outputs, rows, planes, matrix_planes]) in
        types.into_iter().flat_map(|dtype| shapes.map(|shape| (dtype, shape)))
    {
        let (input, mut matrix) = (wave(DEPTH, rows * planes), wave(DEPTH, outputs * matrix_planes));
        matrix.values.reverse();
        let mut bytes = vec![0; dtype.byte_len(matrix.values.len()).unwrap()];
        dtype.encode(&matrix.values, DEPTH, &mut bytes);
        dtype.decode(&bytes, &mut matrix.values);
        let stage = Stage::new("test", Device::cpu().unwrap(), Residency::Preloaded);
        let weight = stage.derived(dtype, &[DEPTH, outputs, matrix_planes], move |out| out.copy_from_slice(&bytes));
        let weight = weight.unwrap();
        let [alone, others @ ..] = [1, 2, 7].map(|threads| {
            let (session, input) = (session_with(threads), Input::floats(&input.values, &[DEPTH, rows, planes]));
            let [product] =
                run_to_end(session.run("test", [input], |graph, [x]| [x.matmul(graph.weight(&weight))])).unwrap();
            product
        });
        let plain_sum = |at: usize| {
            let row = at / outputs;
            let weights = matrix.row(row / rows / (planes / matrix_planes) * outputs + at % outputs);
            input.row(row).iter().zip(weights).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>() as f32
        };
        assert_close(&alone.values, &(0..outputs * rows * planes).map(plain_sum).collect::<Vec<_>>(), tolerance);
        assert!(others.iter().all(|other| *other == alone), "{} with {outputs} outputs", dtype.name());
    }
}

#[test]
fn operations_in_shares_give_what_they_do_whole() {
    let signal = wave(300, 700);
    let [alone, shared]: [[Array; 3]; 2] = [1, 5].map(|threads| {
        run_to_end(session_with(threads).run("test", [signal.input()], |_, [x]| {
            let joined = (x.sin() * x + 1.0).concat(x.rms_normalize(1e-5), 1);
            [joined.softmax(0.5, None), x.transpose().pad(0, 3, 2).cumulative_sum(), x.to(DType::F16).standardize(1e-5)]
        }))
        .unwrap()
    });
    assert!(alone == shared);
}
