use breeze_runtime::testing::wave;
use breeze_task::run_to_end;

use crate::{
    chatterbox::{
        Variant,
        tests::{Loaded, fixture},
    },
    testing::Thinned,
};

fn marked(loaded: &Loaded, pieces: &[&[f32]], chunk: usize) -> Vec<f32> {
    let mut stream = run_to_end(loaded.model.watermarker.stream(None, &loaded.context)).unwrap();
    let mut marked = Vec::new();
    for piece in pieces {
        piece.chunks(chunk).for_each(|chunk| marked.extend(run_to_end(stream.push(chunk.into())).unwrap()));
        marked.extend(run_to_end(stream.finish()).unwrap());
    }
    marked
}

/// That of `results` in quality/chatterbox/watermark.py.
fn bursts_of_noise() -> Vec<f32> {
    wave(1, 96_000)
        .values
        .iter()
        .enumerate()
        .map(|(at, value)| 0.2 * value * (at as f32 / 4000.0).sin().powi(2))
        .collect()
}

#[test]
fn the_change_is_that_of_the_makers_watermarker() {
    let samples = bursts_of_noise();
    let marked = marked(&Loaded::miniature(Variant::Turbo), &[&samples], usize::MAX);
    let change: Vec<f32> = marked.iter().zip(&samples).map(|(marked, sample)| marked - sample).collect();
    let expected: Thinned = serde_json::from_value(fixture(Variant::Turbo)["watermark"].take()).unwrap();
    expected.assert_matches("the change", &change, 1e-2);
}

#[test]
fn pieces_of_any_length_keep_it_and_are_marked_alike_however_they_are_cut() {
    let (loaded, samples) = (Loaded::miniature(Variant::Turbo), bursts_of_noise());
    let pieces = [1, 0, 768, 769, 960, 5137, 80_001].map(|len| &samples[3000..][..len]);
    let whole = marked(&loaded, &pieces, usize::MAX);
    assert_eq!(whole.len(), pieces.concat().len());
    assert!(whole.iter().all(|sample| sample.abs() < 0.5));
    for chunk in [239, 960, 30_000] {
        assert!(marked(&loaded, &pieces, chunk) == whole, "{chunk}");
    }
}

#[test]
fn silence_stays_silent() {
    assert_eq!(marked(&Loaded::miniature(Variant::Turbo), &[&[0.0; 9600]], 960), [0.0; 9600]);
}
