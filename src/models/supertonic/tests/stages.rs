//! Against the results of `quality/supertonic/parity.py`, which also says how the inputs are made.

use std::path::PathBuf;

use breeze_runtime::{Array, Session, testing::session};
use breeze_task::run_to_end;
use breeze_weights::random::seeded;
use serde::Deserialize;

use super::*;
use crate::testing::Thinned;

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
    duration: Thinned,
    encoder: Thinned,
    /// The change in the latent.
    estimator: Thinned,
    vocoder: Thinned,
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

async fn check(model: &SupertonicModel, case: &Case) -> Result<()> {
    let (session, SupertonicModel { encoder, estimator, .. }) = (&session(), model);
    let style = model.styles.built_in(0)?;
    let (text, latent) = (input("text", encoder.width(), case.ids.len()), input("latent", 144, case.frames));
    let schedule = estimator.schedule(session, &style, case.steps).await?;
    let prompt = estimator.prompt(session, text, case.frames).await?;
    let next = estimator.advance(session, &latent, &prompt, &schedule, case.step..case.step + 1).await?;
    let change: Vec<f32> = next.values.iter().zip(&latent.values).map(|(after, before)| after - before).collect();
    case.duration.assert_matches("duration", &[model.duration.seconds(session, &case.ids, &style).await?], TOLERANCE);
    let encoded = encoder.encode(session, &case.ids, &encoder.prepare(session, &style).await?).await?;
    case.encoder.assert_matches("encoder", &encoded.values, TOLERANCE);
    case.estimator.assert_matches("estimator", &change, TOLERANCE);
    case.vocoder.assert_matches("vocoder", &vocode(model, session, &latent, 50).await?, TOLERANCE);
    Ok(())
}

#[test]
fn each_stage_matches_the_oracle() {
    let committed = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../__test__/fixtures/supertonic");
    let folder = std::env::var_os("BREEZE_PARITY_RESULTS").map_or_else(committed, PathBuf::from);
    let mut files: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    assert!(files.len() >= Supertonic.model_names().len());
    for file in files {
        let results: Results = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        let (size, folder) = match results.miniature {
            true => ("miniature", miniature(&results.model)),
            false => ("at real size", real_size(&results.model)),
        };
        let model = load(folder.path()).unwrap();
        for case in &results.cases {
            println!("{} {size}, {} characters, {} frames:", results.model, case.ids.len(), case.frames);
            run_to_end(check(&model, case)).unwrap();
        }
    }
}

#[test]
fn the_vocoder_gives_the_same_samples_in_windows_of_any_length() {
    let folder = miniature(NAME);
    let (model, session, latent) = (load(folder.path()).unwrap(), session(), input("latent", 144, 24));
    let samples = |window| run_to_end(vocode(&model, &session, &latent, window)).unwrap();
    let whole = samples(144);
    assert!([1, 7, 48].into_iter().all(|window| samples(window) == whole));
}
