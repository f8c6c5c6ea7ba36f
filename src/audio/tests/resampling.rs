use breeze_error::ErrorCode;

use super::*;
use crate::{Clip, Resampler};

const RATE_PAIRS: [(u32, u32); 11] = [
    (22_050, 48_000),
    (22_050, 16_000),
    (24_000, 44_100),
    (44_100, 24_000),
    (48_000, 24_000),
    (24_000, 48_000),
    (8_000, 192_000),
    (192_000, 8_000),
    (22_050, 22_051),
    (8_001, 191_999),
    (191_999, 8_001),
];

/// A fifth of a second of a tone, resampled.
fn resampled_tone(frequency: f64, from: u32, to: u32) -> Vec<f32> {
    Clip { samples: tone(frequency, from, from as usize / 5), sample_rate: from }.resampled(to).unwrap().samples
}

/// Leaves out the ends, where the tone starts and stops abruptly.
fn middle(samples: &[f32]) -> &[f32] {
    &samples[samples.len() / 8..samples.len() * 7 / 8]
}

#[test]
fn tones_keep_their_level_and_phase() {
    for (from, to) in RATE_PAIRS {
        for frequency in [440.0, 0.9 * f64::from(from.min(to)) / 2.0] {
            let actual = resampled_tone(frequency, from, to);
            let agreement = agreement(middle(&actual), middle(&tone(frequency, to, actual.len())));
            assert!(agreement > 80.0, "{frequency} Hz, {from} to {to}: {agreement} dB");
        }
    }
}

#[test]
fn tones_above_the_new_nyquist_frequency_vanish() {
    for (from, to) in RATE_PAIRS.into_iter().filter(|(from, to)| from > to) {
        let level = decibels(middle(&resampled_tone(1.01 * f64::from(to) / 2.0, from, to)));
        assert!(level < -100.0, "{from} to {to}: {level} dB");
    }
}

#[test]
fn chunking_and_reuse_change_nothing() {
    let input = tone(997.0, 22_050, 3001);
    for (from, to) in RATE_PAIRS {
        let whole = Clip { samples: input.clone(), sample_rate: from }.resampled(to).unwrap().samples;
        let mut resampler = Resampler::new(from, to).unwrap();
        for size in [1, 7, 1024] {
            let mut pieces: Vec<f32> = input.chunks(size).flat_map(|chunk| resampler.push(chunk).unwrap()).collect();
            let tail = resampler.flush().unwrap();
            assert!(tail.len() < to as usize / 40, "{from} to {to} held back {} samples", tail.len());
            pieces.extend(tail);
            assert!(pieces == whole, "{from} to {to} in chunks of {size}");
        }
    }
}

#[test]
fn the_length_is_rounded_up() {
    for (from, to) in RATE_PAIRS {
        let mut resampler = Resampler::new(from, to).unwrap();
        for length in [0, 1, 2, 147, 1000] {
            let made = resampler.push(&vec![0.1; length]).unwrap().len() + resampler.flush().unwrap().len();
            assert_eq!(made, (length as f64 * f64::from(to) / f64::from(from)).ceil() as usize);
        }
    }
}

#[test]
fn equal_rates_leave_samples_untouched() {
    assert_eq!(resampled_tone(11_900.0, 24_000, 24_000), tone(11_900.0, 24_000, 4800));
}

#[test]
fn rates_out_of_range_are_refused() {
    for (from, to) in [(0, 0), (7_999, 16_000), (16_000, 192_001)] {
        assert_eq!(Resampler::new(from, to).err().unwrap().code, ErrorCode::InvalidOption);
    }
}

#[test]
fn a_resampler_moves_between_threads() {
    let mut resampler = Resampler::new(16_000, 8_000).unwrap();
    resampler.push(&[0.0; 10]).unwrap();
    assert_eq!(std::thread::spawn(move || resampler.flush()).join().unwrap().unwrap().len(), 5);
}
