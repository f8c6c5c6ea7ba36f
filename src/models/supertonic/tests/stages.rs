//! Against the results of `reference/supertonic/parity.py`, which also says how the inputs are made.

use std::path::PathBuf;

use serde::Deserialize;

use super::*;
use crate::{
    runtime::{
        Array, Session, run_to_end,
        testing::{relative_error, session},
    },
    weights::random::seeded,
};

const TOLERANCE: f64 = 2e-5;

#[derive(Deserialize)]
struct Results {
    model: String,
    miniature: bool,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Case {
    ids: Vec<usize>,
    frames: usize,
    step: usize,
    steps: usize,
    duration: Excerpt,
    encoder: Excerpt,
    /// The change in the latent.
    estimator: Excerpt,
    vocoder: Excerpt,
}

#[derive(Deserialize)]
struct Excerpt {
    count: usize,
    stride: usize,
    values: Vec<f32>,
}

impl Excerpt {
    fn error(&self, actual: &[f32]) -> f64 {
        assert_eq!(actual.len(), self.count);
        relative_error(&actual.iter().copied().step_by(self.stride).collect::<Vec<_>>(), &self.values)
    }
}

fn input(name: &str, width: usize, rows: usize) -> Array {
    Array::from_rows(width, seeded(2, name, [rows, width], 0.0, 1.0).to_vec().unwrap())
}

async fn vocode(model: &SupertonicModel, session: &Session, latent: &Array, window: usize) -> Result<Vec<f32>> {
    let (rows, history, mut samples) = (model.vocoder.rows(latent), model.vocoder.history(session)?, Vec::new());
    for start in (0..rows.rows()).step_by(window) {
        samples.extend(model.vocoder.decode(session, &rows, start..rows.rows().min(start + window), &history).await?);
    }
    Ok(samples)
}

async fn errors(model: &SupertonicModel, case: &Case) -> Result<[f64; 4]> {
    let (session, SupertonicModel { encoder, estimator, .. }) = (&session(), model);
    let style = model.styles.built_in(0)?;
    let (text, latent) = (input("text", encoder.width(), case.ids.len()), input("latent", 144, case.frames));
    let schedule = estimator.schedule(session, &style, case.steps).await?;
    let prompt = estimator.prompt(session, &text, case.frames).await?;
    let next = estimator.step(session, &latent, &prompt, &schedule, case.step).await?;
    let change: Vec<f32> = next.values.iter().zip(&latent.values).map(|(after, before)| after - before).collect();
    Ok([
        case.duration.error(&[model.duration.seconds(session, &case.ids, &style).await?]),
        case.encoder.error(&encoder.encode(session, &case.ids, &encoder.prepare(session, &style).await?).await?.values),
        case.estimator.error(&change),
        case.vocoder.error(&vocode(model, session, &latent, 50).await?),
    ])
}

#[test]
fn each_stage_matches_the_oracle() {
    let committed = || Path::new(env!("CARGO_MANIFEST_DIR")).join("__test__/fixtures/supertonic");
    let folder = std::env::var_os("BREEZE_PARITY_RESULTS").map_or_else(committed, PathBuf::from);
    let mut files: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    assert!(files.len() >= Supertonic.model_names().len());
    for file in files {
        let results: Results = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let size = if results.miniature { SyntheticSize::Miniature } else { SyntheticSize::Real };
        let folder = synthetic(&results.model, size);
        let model = load(folder.path()).unwrap();
        for case in &results.cases {
            let errors @ [duration, encoder, estimator, vocoder] = run_to_end(errors(&model, case)).unwrap();
            println!(
                "{} {size:?}, {} characters, {} frames: duration {duration:.1e}, encoder {encoder:.1e}, \
                 estimator {estimator:.1e}, vocoder {vocoder:.1e}",
                results.model,
                case.ids.len(),
                case.frames
            );
            assert!(errors.iter().all(|&error| error < TOLERANCE), "a relative error is over {TOLERANCE:e}");
        }
    }
}

#[test]
fn the_vocoder_gives_the_same_samples_in_windows_of_any_length() {
    let folder = synthetic(NAME, SyntheticSize::Miniature);
    let (model, session, latent) = (load(folder.path()).unwrap(), session(), input("latent", 144, 24));
    let samples = |window| run_to_end(vocode(&model, &session, &latent, window)).unwrap();
    let whole = samples(144);
    assert!([1, 7, 48].into_iter().all(|window| samples(window) == whole));
}
