use rand::SeedableRng;
use rand_pcg::Pcg64;

use super::{random, relative_error, run};
use crate::{
    AttentionKernel, AttentionScheme, AttentionShape, PackHeadsKernel, numbers::Numbers,
    simd::with_each_instruction_set,
};

/// Scores spread by about 3, so that a few keys have most of a query's weight.
const SHARPNESS: f32 = 9.0;

#[test]
fn attention_matches_plain_loops_in_floats_and_in_words() {
    let generator = &mut Pcg64::seed_from_u64(11);
    let (floats, words) = ((Numbers::Floats, 1e-6), (Numbers::Words, 4e-4));
    let cases =
        [(floats, 20, 5, 37), (floats, 96, 30, 530), (words, 32, 25, 1), (words, 64, 7, 1030), (words, 96, 49, 70)];
    for ((numbers, tolerance), head_size, queries, keys) in cases {
        let shape = AttentionShape { head_size, heads: 2, key_heads: 1, queries, keys, batch: 2 };
        let [of_queries, of_keys, of_values] =
            [4 * queries, 2 * keys, 2 * keys].map(|rows| random(generator, rows * head_size));
        let (mask, scale) = (random(generator, keys * queries), SHARPNESS / (head_size as f32).sqrt());
        let mut expected = Vec::new();
        for (row, query) in of_queries.chunks(head_size).enumerate() {
            let [of_keys, of_values] =
                [&of_keys, &of_values].map(|all| all[row / (2 * queries) * keys * head_size..].chunks(head_size));
            let score = |key: &[f32]| key.iter().zip(query).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
            let weight = |(key, &mask): (&[f32], &f32)| (score(key) * f64::from(scale) + f64::from(mask)).exp();
            let weights: Vec<f64> = of_keys.zip(&mask[row / 2 % queries * keys..][..keys]).map(weight).collect();
            let mixed = |at: usize| {
                weights.iter().zip(of_values.clone()).map(|(weight, value)| weight * f64::from(value[at])).sum::<f64>()
            };
            expected.extend((0..head_size).map(|at| mixed(at) / weights.iter().sum::<f64>()));
        }
        let scheme = AttentionScheme::in_numbers(shape, numbers);
        let kernel = AttentionKernel { scheme, scale, mask: Some((2, [1, 1])), relative: None };
        with_each_instruction_set(|| {
            let packed = run(&PackHeadsKernel(scheme), &[&of_keys, &of_values], 2 * scheme.packed_head_len(), 2);
            let error = relative_error(&run(&kernel, &[&of_queries, &packed, &mask], expected.len(), 2), &expected);
            assert!(error < tolerance, "{numbers:?}, {queries} queries of {head_size}, {keys} keys: {error}");
        });
    }
}
