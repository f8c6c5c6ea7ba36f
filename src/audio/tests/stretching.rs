use super::*;
use crate::Stretcher;

const RATE: u32 = 22_050;

fn stretch(samples: &[f32], chunk: usize, tempo: f64, semitones: f64) -> Vec<f32> {
    let mut stretcher = Stretcher::new(RATE, tempo, semitones).unwrap();
    let mut output: Vec<f32> = samples.chunks(chunk).flat_map(|part| stretcher.push(part.into()).unwrap()).collect();
    output.extend(stretcher.finish().unwrap());
    output
}

#[test]
fn a_tone_gets_its_new_length_and_pitch_and_keeps_its_level_however_it_is_cut() {
    for (tempo, semitones) in
        [(2.0, 0.0), (0.5, 0.0), (9.0, 0.0), (0.15, 0.0), (1.0, 12.0), (1.0, -5.0), (2.0, 12.0), (3.0, -12.0)]
    {
        let input = tone(140.0, RATE, (tempo * 10_000.0) as usize);
        let output = stretch(&input, input.len(), tempo, semitones);
        assert!(output.len().abs_diff(10_000) <= 4, "{tempo}, {semitones}: {}", output.len());
        assert_eq!(output, stretch(&input, 37, tempo, semitones));

        let middle = &output[1000..7000];
        let rises: Vec<_> = (1..middle.len()).filter(|&at| middle[at - 1] < 0.0 && middle[at] >= 0.0).collect();
        let frequency = f64::from(RATE) * (rises.len() - 1) as f64 / (rises[rises.len() - 1] - rises[0]) as f64;
        assert!((12.0 * (frequency / 140.0).log2() - semitones).abs() < 0.1, "{tempo}, {semitones}: {frequency} Hz");
        assert!((decibels(middle) - decibels(&input)).abs() < 0.3, "{tempo}, {semitones}");
    }
}

#[test]
fn a_sound_is_heard_when_the_tempo_says() {
    let input = [vec![0.0; 11_025], tone(200.0, RATE, 4410), vec![0.0; 6615]].concat();
    for tempo in [0.5, 1.7, 3.0] {
        let output = stretch(&input, 1000, tempo, 0.0);
        let weighted = output.iter().enumerate().map(|(at, sample)| at as f64 * f64::from(sample.powi(2))).sum::<f64>();
        let centre = weighted / output.iter().map(|sample| f64::from(sample.powi(2))).sum::<f64>() / f64::from(RATE);
        assert!((centre - 0.6 / tempo).abs() < 0.025, "{tempo}: {centre}");
    }
}

#[test]
fn less_than_a_frame_is_stretched_too() {
    for length in [0, 1, 100] {
        assert_eq!(stretch(&tone(200.0, RATE, length), 1000, 0.5, 0.0).len(), 2 * length);
    }
}
