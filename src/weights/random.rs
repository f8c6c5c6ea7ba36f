//! Seeded random weights. `reference/seeded.py` makes the same bits, so tests can regenerate the weights that a
//! Python reference ran on.

use super::source::SourceTensor;

/// SplitMix64's step between states.
const GOLDEN_GAMMA: u64 = 0x9e37_79b9_7f4a_7c15;
/// The middle of the 24-bit integers.
const MIDDLE: f32 = 8_388_607.5;
/// Scales 24-bit integers to a deviation of one: the square root of 3, over 2^23.
const UNIT_STEP: f32 = 1.732_050_8 / 8_388_608.0;

/// Uniform values with the given mean and standard deviation. Element `i` depends only on `seed`, `name` and `i`.
pub fn seeded(seed: u64, name: &str, shape: impl Into<Vec<usize>>, mean: f32, deviation: f32) -> SourceTensor {
    let key = name.bytes().fold(mix(seed.wrapping_add(GOLDEN_GAMMA)), |key, byte| mix(key ^ u64::from(byte)));
    let step = deviation * UNIT_STEP;
    SourceTensor::from_fn(shape, move |first, out| {
        let mut state = key.wrapping_add(GOLDEN_GAMMA.wrapping_mul(first as u64));
        for value in out {
            state = state.wrapping_add(GOLDEN_GAMMA);
            *value = ((mix(state) >> 40) as i32 as f32 - MIDDLE) * step + mean;
        }
    })
}

/// SplitMix64's output function.
fn mix(state: u64) -> u64 {
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}
