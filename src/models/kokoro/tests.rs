//! Each stage against ONNX Runtime's results, which `quality/kokoro/parity.py` saves.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use breeze_error::ErrorCode;
use breeze_nn::Noise;
use breeze_runtime::{
    Array, Assignment, Input, Precision,
    testing::{device_under_test, relative_error, session_on},
};
use breeze_task::run_to_end;
use breeze_weights::{
    formats::{gguf::Gguf, safetensors},
    random::seeded,
};

use super::{
    speaker::{Decoded, vector},
    *,
};
use crate::testing::{converted, load_on, miniature, written};

const STAGE_TOLERANCE: f64 = 1e-4;
/// 40 dB.
const SAMPLE_TOLERANCE: f64 = 1e-2;
const SPECTRUM_WIDTH: usize = 22;
const PROBE_STEP: usize = 16;

fn convert(folder: &Path, scratch: &Path) -> Result<Gguf> {
    written(&converted(&Kokoro, folder, DType::F32)?, &scratch.join("kokoro.gguf"))
}

fn convert_and_load(folder: &Path, scratch: &Path) -> Result<KokoroModel> {
    load_on(device_under_test(), convert(folder, scratch)?, KokoroModel::load)
}

/// From rows of magnitudes and phases to real and imaginary parts, in which a phase of π equals one of -π.
fn cartesian<'a>(rows: impl Iterator<Item = &'a [f32]>) -> Vec<f32> {
    let bins = rows.flat_map(|row| row.iter().zip(&row[SPECTRUM_WIDTH / 2..]));
    bins.flat_map(|(magnitude, phase)| [magnitude * phase.cos(), magnitude * phase.sin()]).collect()
}

/// Runs the whole chain from the ids, so each stage has the errors of those before it. Returns the error of the source.
async fn compare_stages(model: &KokoroModel, path: &Path) -> Result<f64> {
    let (file, session) = (safetensors::open(path)?, &session_on(device_under_test()));
    let expected = |name: &str| file.tensor(name).unwrap().to_vec().unwrap();
    let check = |name: &str, actual: &[f32], tolerance: f64| {
        let error = relative_error(actual, &expected(name));
        println!("  {name:9} {error:.1e} ({:.0} dB)", -20.0 * error.log10());
        assert!(error <= tolerance, "{name} is off by {error:e}");
    };
    let (ids, style): (Vec<i32>, _) = (expected("input_ids").iter().map(|&id| id as i32).collect(), expected("style"));
    let styles: [&[f32]; 2] = style.split_at(style.len() / 2).into();
    println!("{} tokens, {} samples", ids.len(), expected("samples").len());

    let [context] =
        session.run("test", [Input::indices(&ids, &[ids.len()])], |_, [ids]| [model.albert.apply(ids)]).await?;
    check("albert", &context.values, STAGE_TOLERANCE);
    let durations = model.durations.predict(session, context, vector(styles[1])).await?;
    check("prosody", &durations.features.values, STAGE_TOLERANCE);
    check("unrounded", &durations.frames, STAGE_TOLERANCE);
    check("encoder", &model.encoder.encode(session, &ids).await?.values, STAGE_TOLERANCE);
    let pace = crate::contract::phonemic::Pace { speed: expected("speed")[0], measured: None };
    let Decoded { starts, curves, features } = model.decode(session, &ids, styles, &pace, &[]).await?;
    check("durations", &starts.windows(2).map(|pair| (pair[1] - pair[0]) as f32).collect::<Vec<_>>(), 0.0);
    check("pitch", &curves[0].values, STAGE_TOLERANCE);
    check("energy", &curves[1].values, STAGE_TOLERANCE);
    check("decoder", &features.values, STAGE_TOLERANCE);

    let own = model.vocoder.excite(session, &expected("pitch"), Noise::new(0), 0.0).await?;
    let seeded_source = || seeded(1, "source", [own.values.len()], 0.0, 1.0).to_vec().unwrap();
    let source = if file.contains("spectrum") { expected("spectrum") } else { seeded_source() };
    let source = Array::from_rows(SPECTRUM_WIDTH, source);
    check("samples", &model.vocoder.render(session, &features, &source, vector(styles[0])).await?, SAMPLE_TOLERANCE);
    let probes = cartesian(own.values.chunks(SPECTRUM_WIDTH).step_by(PROBE_STEP));
    Ok(relative_error(&probes, &cartesian(expected("probes").chunks(SPECTRUM_WIDTH))))
}

/// The samples from the ids, with ONNX Runtime's source.
async fn compare_samples(model: &KokoroModel, path: &Path) -> Result<f64> {
    let (file, session) = (safetensors::open(path)?, &session_on(device_under_test()));
    let expected = |name: &str| file.tensor(name).unwrap().to_vec().unwrap();
    let (ids, style): (Vec<i32>, _) = (expected("input_ids").iter().map(|&id| id as i32).collect(), expected("style"));
    let styles: [&[f32]; 2] = style.split_at(style.len() / 2).into();
    let pace = crate::contract::phonemic::Pace { speed: expected("speed")[0], measured: None };
    let features = model.decode(session, &ids, styles, &pace, &[]).await?.features;
    let source = Array::from_rows(SPECTRUM_WIDTH, expected("spectrum"));
    let samples = model.vocoder.render(session, &features, &source, vector(styles[0])).await?;
    Ok(-20.0 * relative_error(&samples, &expected("samples")).log10())
}

#[test]
fn every_stage_of_the_miniature_matches_onnx_runtime() {
    let (folder, root) = (miniature(NAME), Path::new(env!("CARGO_MANIFEST_DIR")));
    let model = convert_and_load(folder.path(), folder.path()).unwrap();
    let fixture = root.join("../../__test__/fixtures/kokoro/miniature.safetensors");
    // So short a signal keeps ONNX Runtime's 32-bit phase nearly exact, and the sources can be compared too.
    let source_error = run_to_end(compare_stages(&model, &fixture)).unwrap();
    assert!(source_error < 1e-3, "the source is off by {source_error:e}");
}

#[test]
#[ignore = "npm run parity -- kokoro prepares and runs it"]
fn published_weights_match_onnx_runtime() {
    let [checkpoint, stages] =
        ["KOKORO_CHECKPOINT", "KOKORO_STAGES"].map(|name| PathBuf::from(std::env::var(name).unwrap()));
    let model = convert_and_load(&checkpoint, &stages).unwrap();
    let cases: Vec<_> =
        (0..).map(|index| stages.join(format!("{index}.safetensors"))).take_while(|path| path.exists()).collect();
    assert!(!cases.is_empty());
    for path in &cases {
        let source_error = run_to_end(compare_stages(&model, path)).unwrap();
        println!("  The sources differ by {source_error:.1e}, as ONNX Runtime sums their phase in 32 bits");
    }
    drop(model);
    let file = Arc::new(convert(&checkpoint, &stages).unwrap());
    for (precision, least) in [(Precision::Fine, 50.0), (Precision::Coarse, 30.0)] {
        let loader = Loader::new(file.clone(), Assignment { precision, ..device_under_test().into() });
        let model = KokoroModel::load(&loader).unwrap();
        let decibels: Vec<_> = cases.iter().map(|path| run_to_end(compare_samples(&model, path)).unwrap()).collect();
        println!("With {precision:?} rounding, the samples agree to {decibels:.1?} dB");
        assert!(decibels.iter().all(|&decibels| decibels >= least));
    }
}

#[test]
fn another_onnx_file_is_refused_with_the_name_of_the_right_one() {
    let folder = miniature(NAME);
    std::fs::copy(miniature("piper").path().join("synthetic.onnx"), folder.path().join(MODEL_FILE)).unwrap();
    let error = convert_and_load(folder.path(), folder.path()).err().unwrap();
    assert_eq!(error.code, ErrorCode::ModelInvalid);
    assert!(error.message.contains(REPOSITORY), "{}", error.message);
}
