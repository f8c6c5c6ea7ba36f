//! The kernels of a decoder's step. The runtime's tests compare the same layouts with ggml's reading of them.

use half::{f16, slice::HalfFloatSliceExt};
use rand::{Rng, RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::{random, relative_error, run};
use crate::{
    Layout, MOST_STEP_ROWS, RankingKernel, StepAttentionKernel,
    numbers::Numbers,
    simd::{multiplies, with_each_instruction_set},
    step_product::step_product,
};

/// Random bytes with sound scales, and the weights that they stand for.
fn random_block(generator: &mut Pcg64, layout: Layout) -> (Vec<u8>, Vec<f64>) {
    let (len, scale_at) = match layout {
        Layout::Q4K => (144, 0..4),
        Layout::Q6K => (210, 208..210),
        _ => (34, 0..2),
    };
    let mut bytes = vec![0; len];
    generator.fill_bytes(&mut bytes);
    let scales = [0; 2].map(|_| f16::from_f32(generator.random_range(-0.1..0.1)));
    bytes[scale_at].iter_mut().zip(scales.map(f16::to_le_bytes).as_flattened()).for_each(|(byte, half)| *byte = *half);
    let [scale, floor] = scales.map(f16::to_f64);
    let of_four_bits = |at: usize| {
        let (part, head) = (at / 32, &bytes[4..16]);
        let six_bits = |first: usize, shift: u8| match part {
            0..4 => head[first + part] & 63,
            _ => head[part + 4] >> shift & 15 | head[first + part - 4] >> 6 << 4,
        };
        let value = bytes[16 + part / 2 * 32 + at % 32] >> (4 * (part % 2)) & 15;
        scale * f64::from(six_bits(0, 0)) * f64::from(value) - floor * f64::from(six_bits(4, 4))
    };
    let of_six_bits = |at: usize| {
        let (half, part) = (at / 128, at / 32 % 4);
        let low = bytes[64 * half + at % 64] >> (4 * (part / 2)) & 15;
        let high = bytes[128 + 32 * half + at % 32] >> (2 * part) & 3;
        scale * f64::from(bytes[192 + at / 16].cast_signed()) * (f64::from(low | high << 4) - 32.0)
    };
    let weights = match layout {
        Layout::Q4K => (0..256).map(of_four_bits).collect(),
        Layout::Q6K => (0..256).map(of_six_bits).collect(),
        // No quantizer writes -128, whose sign AVX2 cannot change.
        _ => {
            bytes[2..].iter_mut().for_each(|byte| *byte = byte.cast_signed().max(-127).cast_unsigned());
            bytes[2..].iter().map(|byte| scale * f64::from(byte.cast_signed())).collect()
        }
    };
    (bytes, weights)
}

/// Each block is whole numbers up to 127 times a power of two, so rounding it loses nothing.
fn whole_numbers(generator: &mut Pcg64, len: usize, block_len: usize) -> Vec<f32> {
    let mut values = random(generator, len);
    for (index, block) in values.chunks_mut(block_len).enumerate() {
        block[index % block_len] = [1.0, -1.0][index % 2];
        block.iter_mut().for_each(|value| *value = (*value * 127.0).round() * [0.5, 0.125, 4.0, 1.0, 0.0][index % 5]);
    }
    values
}

#[test]
fn a_step_matches_plain_sums_and_each_row_has_the_bits_that_it_has_alone() {
    let generator = &mut Pcg64::seed_from_u64(9);
    let fastest = if cfg!(target_arch = "x86_64") { Numbers::Words } else { Numbers::Bytes };
    for (layout, block_len) in [(Layout::ScaledBytes, 32), (Layout::Q4K, 256), (Layout::Q6K, 256)] {
        for (rows, blocks, outputs) in
            (1..=MOST_STEP_ROWS).map(|rows| (rows, [8, 1, 12, 2, 4][rows % 5], 4 * (1 + 3 * rows % 11)))
        {
            let (inputs, matrix) = (blocks * block_len, (0..blocks * outputs).map(|_| random_block(generator, layout)));
            let (bytes, weights): (Vec<_>, Vec<_>) = matrix.unzip();
            let (stored, weights): (Vec<f32>, _) = (bytemuck::pod_collect_to_vec(&bytes.concat()), weights.concat());
            let mut signal = whole_numbers(generator, inputs * rows, block_len);
            let dot = |row: &[f32], filter: &[f64]| row.iter().zip(filter).map(|(&a, b)| f64::from(a) * b).sum();
            let expected: Vec<f64> = signal
                .chunks(inputs)
                .flat_map(|row| weights.chunks(inputs).map(move |filter| dot(row, filter)))
                .collect();
            with_each_instruction_set(|| {
                let kernels = [rows, 1].map(|rows| step_product(layout, [inputs, outputs, rows]));
                assert_eq!(kernels[0].is_some(), multiplies(fastest));
                let [Some(together), Some(alone)] = kernels else { return };
                let actual = run(&*together, &[&signal, &stored], expected.len(), 3);
                let error = relative_error(&actual, &expected);
                assert!(error < 1e-6, "{layout:?}, {inputs} by {outputs}, {rows} rows: {error}");
                for (row, actual) in signal.chunks(inputs).zip(actual.chunks(outputs)) {
                    assert!(actual == run(&*alone, &[row, &stored], outputs, 1), "{layout:?}, {rows} rows");
                }
                let kept = std::mem::replace(&mut signal[inputs - 1], f32::NAN);
                assert!(run(&*alone, &[&signal[..inputs], &stored], outputs, 1).iter().all(|sum| sum.is_nan()));
                signal[inputs - 1] = kept;
            });
        }
    }
}

#[test]
fn a_steps_attention_matches_plain_loops() {
    let generator = &mut Pcg64::seed_from_u64(10);
    for (head_size, capacity, visible, seen) in [(64, 160, 128, [128, 17]), (24, 48, 40, [1, 33]), (16, 24, 24, [9, 9])]
    {
        let queries = random(generator, 8 * head_size);
        let [keys, values] = [0; 2]
            .map(|_| random(generator, 4 * head_size * capacity).into_iter().map(f16::from_f32).collect::<Vec<_>>());
        let mask = seen
            .map(|seen| (0..visible).map(|key| if key < seen { 0.0 } else { f32::NEG_INFINITY }).collect::<Vec<_>>());
        let mut expected = Vec::new();
        for (head, query) in queries.chunks(head_size).enumerate() {
            let [keys, values] = [&keys, &values].map(|cache| &cache[head / 2 * head_size * capacity..]);
            let score =
                |key: &[f16]| key.iter().zip(query).map(|(key, &query)| key.to_f64() * f64::from(query)).sum::<f64>();
            let weights =
                keys.chunks(head_size).take(seen[head / 4]).map(|key| (score(key) / (head_size as f64).sqrt()).exp());
            let mixed =
                |row: &[f16]| weights.clone().zip(row).map(|(weight, value)| weight * value.to_f64()).sum::<f64>();
            expected
                .extend(values.chunks(capacity).take(head_size).map(|row| mixed(row) / weights.clone().sum::<f64>()));
        }
        for in_halves in [true, false] {
            let kernel =
                StepAttentionKernel { head_size, heads: 4, key_heads: 2, capacity, visible, slots: 2, in_halves };
            let [keys, values] = [&keys, &values].map(|cache| match in_halves {
                true => bytemuck::pod_collect_to_vec(cache.reinterpret_cast()),
                false => cache.to_f32_vec(),
            });
            with_each_instruction_set(|| {
                // Slots that see the same share a mask.
                let mask = mask[..if seen[0] == seen[1] { 1 } else { 2 }].concat();
                let actual = run(&kernel, &[&queries, &keys, &values, &mask], expected.len(), 2);
                let error = relative_error(&actual, &expected);
                assert!(error < 1e-6, "heads of {head_size}: {error}");
            });
        }
    }
}

#[test]
fn a_ranking_is_the_start_of_a_stable_sort() {
    let mut values = random(&mut Pcg64::seed_from_u64(12), 2 * 300);
    values.iter_mut().for_each(|value| *value = (*value * 50.0).round());
    values[298..302].copy_from_slice(&[f32::NAN, f32::INFINITY, -f32::NAN, f32::NEG_INFINITY]);
    for count in [1, 50, 299, 300] {
        let actual = run(&RankingKernel { row_len: 300, rows: 2, count }, &[&values], 2 * count, 2);
        for (row, actual) in values.chunks(300).zip(actual.chunks(count)) {
            let mut expected: Vec<u32> = (0..300).collect();
            expected.sort_by(|&a, &b| row[b as usize].total_cmp(&row[a as usize]));
            assert_eq!(bytemuck::cast_slice::<f32, u32>(actual), &expected[..count]);
        }
    }
}
