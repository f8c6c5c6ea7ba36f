//! Trimming, levelling and limiting. `npm run levels` checks them on real voices with ffmpeg's meter.

use std::f64::consts::{FRAC_PI_4, TAU};

use super::{decibels, tone};
use crate::{Leveller, Limiter, Resampler, Trimmer};

const RATE: u32 = 24_000;
/// By ITU-R BS.1770, a sine of 997 Hz at full scale is -3.01 LUFS. `tone` has half that amplitude.
const TONE_LOUDNESS: f64 = -9.03;

fn samples(seconds: f64) -> usize {
    (seconds * f64::from(RATE)).round() as usize
}

fn sound(seconds: f64, loudness: f64) -> Vec<f32> {
    let gain = 10_f64.powf((loudness - TONE_LOUDNESS) / 20.0) as f32;
    tone(997.0, RATE, samples(seconds)).into_iter().map(|sample| sample * gain).collect()
}

fn trimmed(input: &[f32], chunk: usize, keep_until: f64) -> (Vec<f32>, f64, f64) {
    let mut trimmer = Trimmer::new(RATE, -20.0, true);
    trimmer.keep_until(keep_until);
    let mut output: Vec<f32> = input.chunks(chunk).flat_map(|chunk| trimmer.push(chunk)).collect();
    let (removed, (tail, quiet)) = (trimmer.removed(), trimmer.finish());
    output.extend(tail);
    (output, removed, quiet)
}

fn limited(input: &[f32], chunk: usize) -> Vec<f32> {
    let mut limiter = Limiter::new(RATE);
    let output: Vec<f32> = input.chunks(chunk).flat_map(|chunk| limiter.push(chunk)).collect();
    [output, limiter.finish()].concat()
}

#[test]
fn trimming_keeps_faint_sounds_and_inner_silences() {
    let speech =
        [sound(0.08, -48.0), sound(0.3, -20.0), sound(2.5, -90.0), sound(0.3, -20.0), sound(0.05, -48.0)].concat();
    let input = [sound(0.3, -75.0), speech.clone(), sound(0.5, -75.0)].concat();
    let (output, removed, quiet) = trimmed(&input, input.len(), 0.0);
    let lead = samples(0.3 - removed);
    assert!((samples(0.01)..samples(0.03)).contains(&lead), "{removed}");
    assert_eq!(output[lead..][..speech.len()], speech);
    let tail = (output.len() - lead - speech.len()) as f64 / f64::from(RATE);
    assert!((0.02..0.05).contains(&tail) && (quiet - tail - 0.05).abs() < 0.006, "{tail} {quiet}");
    assert_eq!([output[0], output[output.len() - 1]], [0.0; 2]);
    for chunk in [1, 77, 6144] {
        assert_eq!(trimmed(&input, chunk, 0.0), (output.clone(), removed, quiet));
    }
    assert_eq!(trimmed(&input, 500, 3.75).0.len(), samples(3.75 - removed));
}

#[test]
fn an_utterance_does_not_start_with_its_first_sample() {
    for (faint_seconds, expected) in [(0.0, 0.04), (0.02, 0.04), (0.06, 0.06)] {
        let input = [sound(faint_seconds, -48.0), sound(0.3, -20.0)].concat();
        let (output, removed, quiet) = trimmed(&input, input.len(), 0.0);
        let onset = output.iter().position(|sample| sample.abs() > 0.02).unwrap();
        assert!(onset.abs_diff(samples(expected)) < 5 && (faint_seconds - removed - expected).abs() < 1e-6, "{onset}");
        assert_eq!(trimmed(&input, 7, 0.0), (output, removed, quiet));
    }
}

#[test]
fn a_piece_that_is_faint_throughout_is_kept() {
    for seconds in [0.0, 0.001, 1.0, 5.0] {
        assert_eq!(trimmed(&sound(seconds, -70.0), 1000, 0.0).0.len(), samples(seconds));
    }
}

#[test]
fn a_known_voice_gets_one_gain_whatever_its_syllables_do() {
    let mut leveller = Leveller::new(RATE, Some(-26.0));
    for loudness in [-22.0, -34.0, -26.0, -29.0, -27.0].into_iter().cycle().take(40) {
        let mut chunk = sound(0.3, loudness);
        leveller.apply(&mut chunk, Some(-19.0));
        assert!((decibels(&chunk) - decibels(&sound(0.3, loudness)) - 7.0).abs() < 1e-3);
    }
}

#[test]
fn a_new_voice_or_a_wrongly_known_one_comes_to_the_target() {
    for (known, loudness) in [(None, -38.0), (None, -12.0), (Some(-20.0), -32.0)] {
        let mut leveller = Leveller::new(RATE, known);
        let mut output = sound(12.0, loudness);
        for piece in output.chunks_mut(samples(3.0)) {
            leveller.begin();
            piece.chunks_mut(samples(0.25)).for_each(|chunk| leveller.apply(chunk, Some(-19.0)));
        }
        let error = decibels(&output[samples(6.0)..]) - decibels(&sound(1.0, -19.0));
        assert!(error.abs() < 1.5, "{known:?} {loudness}: {error}");
        // Within a piece the gain glides, so no sample is further from the last than in the tone itself.
        let steepest = |samples: &[f32]| samples.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f32::max);
        let peak = output.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
        assert!(output.chunks(samples(3.0)).all(|piece| steepest(piece) < 0.27 * peak));
    }
}

#[test]
fn peaks_between_samples_stay_under_the_ceiling() {
    // At a quarter of the rate and this phase, every sample is 3 dB under the true peak.
    let hidden = (0..2400).map(|index| 1.1 * (TAU * f64::from(index) / 4.0 + FRAC_PI_4).sin() as f32);
    let input = [sound(0.1, -20.0), hidden.collect(), sound(0.1, 8.0), sound(1.0, -20.0)].concat();
    let output = limited(&input, input.len());
    let fine = Resampler::new(RATE, 8 * RATE).unwrap().push(&output).unwrap();
    let peak = fine.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
    assert!((0.8..0.891).contains(&peak), "{peak}");
    assert_eq!(output[..samples(0.09)], input[..samples(0.09)]);
    assert_eq!(output[samples(1.0)..], input[samples(1.0)..]);
    for chunk in [1, 77, 6144] {
        assert_eq!(limited(&input, chunk), output);
    }
}
