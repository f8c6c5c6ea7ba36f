//! Seeded random weights. `quality/seeded.py` makes the same bits, so tests can regenerate the weights that a
//! Python reference ran on.

use crate::source::SourceTensor;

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

#[cfg(test)]
mod tests {
    use super::*;

    fn bits(tensor: &SourceTensor) -> Vec<u32> {
        tensor.to_vec().unwrap().into_iter().map(f32::to_bits).collect()
    }

    /// The expected values are from `quality/seeded.py`.
    #[test]
    fn values_are_those_of_the_numpy_twin() {
        let large = bits(&seeded(7, "blk.0.weight", [3, 500_000], 0.5, 0.02));
        let picked = [0, 1, 131_072, 1_499_999].map(|index| large[index]);
        assert_eq!(picked, [0x3f04_996a, 0x3f00_2577, 0x3f06_4952, 0x3eff_9dc2]);
        assert_eq!(large.into_iter().map(u64::from).sum::<u64>(), 1_585_228_888_929_428);
        assert_eq!(bits(&seeded(u64::MAX, "语音", [2], 0.0, 1.0)), [0x3fa1_7ac2, 0x3fb8_44d0]);
    }

    #[test]
    fn values_have_the_moments_asked_for_and_names_are_independent() {
        const COUNT: usize = 100_000;
        let [first, second] = ["a", "b"].map(|name| seeded(1, name, [COUNT], 3.0, 0.5).to_vec().unwrap());
        let standard = |value: f32| (f64::from(value) - 3.0) / 0.5;
        let mean = |term: &dyn Fn(usize) -> f64| (0..COUNT).map(term).sum::<f64>() / COUNT as f64;
        let bound = 5.0 / (COUNT as f64).sqrt();
        assert!(mean(&|index| standard(first[index])).abs() < bound);
        assert!((mean(&|index| standard(first[index]).powi(2)) - 1.0).abs() < bound);
        assert!(mean(&|index| standard(first[index]) * standard(second[index])).abs() < bound);
    }
}
