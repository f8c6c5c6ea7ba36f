mod clips;
mod playing;
mod resampling;
mod shaping;
mod stretching;

use std::f64::consts::TAU;

/// A sine of amplitude 0.5.
fn tone(frequency: f64, sample_rate: u32, length: usize) -> Vec<f32> {
    (0..length).map(|index| (0.5 * (TAU * frequency * index as f64 / f64::from(sample_rate)).sin()) as f32).collect()
}

/// Signal-to-error ratio in decibels.
fn agreement(actual: &[f32], expected: &[f32]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let error: Vec<f32> = actual.iter().zip(expected).map(|(actual, expected)| actual - expected).collect();
    decibels(expected) - decibels(&error)
}

fn decibels(samples: &[f32]) -> f64 {
    10.0 * (samples.iter().map(|&sample| f64::from(sample).powi(2)).sum::<f64>() / samples.len() as f64).log10()
}
