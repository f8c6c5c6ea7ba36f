//! Whether a model's files are sound: by their checksums, and by the marks that training leaves in weights.

use breeze_error::Result;
use breeze_task::Control;
use breeze_weights::formats::gguf::{Gguf, TensorInfo};
use serde_json::{Value, json};

use crate::{prepare::ModelOptions, resolve::resolve};

/// A smaller layer may show no pattern even when it is trained.
const FEWEST_VALUES: usize = 2048;
/// Of a layer's first rows, which are enough to tell.
const MOST_VALUES: usize = 1 << 22;
/// In standard deviations. The trained layers of Piper, Kokoro, GPT-2 and SmolLM2 reach 11 or more, and the same
/// layers, shuffled, 4 at most.
const LEAST_PATTERN: f64 = 5.5;

/// `Verification` of lib/tools.js.
pub fn verify(options: &ModelOptions, control: &Control) -> Result<Value> {
    let (prepared, hub, mut files) = (options.prepare(control)?, options.hub(), Vec::new());
    let source = resolve(options.model(), &hub, control)?;
    // Downloads may have been removed after their conversion.
    let mut paths: Vec<_> = source.paths(&hub).into_iter().filter(|(path, _)| path.is_file()).collect();
    paths.extend(prepared.is_conversion().then_some((prepared.path.as_path(), None)));
    for (path, published) in paths {
        let mut file = json!(hub.examine(path, published.as_ref(), control)?);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        file["name"] =
            published.map_or(name.into(), |file| format!("{} at {:.8}", file.address(), file.commit())).into();
        file["bytes"] = path.metadata().map_or(0, |status| status.len()).into();
        if prepared.is_conversion() && path == prepared.path {
            file["isIntact"] = (!prepared.discard_if_damaged(control)?).into();
        }
        files.push(file);
    }
    let (mut layers, mut patternless) = (0, Vec::new());
    if files.iter().all(|file| file["isIntact"] != false) {
        let model = Gguf::open(&prepared.path)?;
        for tensor in model.tensors().iter().filter(|tensor| is_layer(tensor)) {
            control.check()?;
            layers += 1;
            patternless.extend((!has_pattern(&model, tensor)?).then(|| tensor.name.clone()));
        }
    }
    Ok(json!({ "files": files, "layers": layers, "patternless": patternless }))
}

fn is_layer(tensor: &TensorInfo) -> bool {
    let axes = tensor.shape.iter().filter(|&&len| len > 1).count();
    tensor.name.ends_with(".weight") && axes > 1 && tensor.element_count() >= FEWEST_VALUES
}

/// Training makes some outputs, inputs or taps of a layer larger than others. Random or shuffled weights have no such
/// differences, though the rest of a model may still make speech of a kind with them.
fn has_pattern(model: &Gguf, tensor: &TensorInfo) -> Result<bool> {
    let whole = model.source(tensor)?;
    let (&[rows, .., last] | &[rows @ last]) = whole.shape() else { return Ok(true) };
    let row_len = tensor.element_count() / rows;
    let values = whole.slice(0..rows.min(MOST_VALUES.div_ceil(row_len)))?.to_vec()?;
    let sizes: Vec<f32> = values.iter().map(|value| value.abs()).collect();
    // Each is a number of groups, and the run of values that one of them takes before the next.
    let groupings = [(values.len() / row_len, row_len), (row_len, 1), (last, 1)];
    let shows = |values: &[f32]| groupings.iter().any(|&(groups, run)| pattern(values, groups, run) > LEAST_PATTERN);
    Ok(shows(&sizes) || shows(&values))
}

/// How far the means of the groups differ beyond what chance gives, in standard deviations: an analysis of variance.
fn pattern(values: &[f32], groups: usize, run: usize) -> f64 {
    let count = values.len() as f64;
    let mean = values.iter().copied().map(f64::from).sum::<f64>() / count;
    let (mut sums, mut squares) = (vec![0.0; groups], 0.0);
    for (group, part) in (0..groups).cycle().zip(values.chunks(run)) {
        for deviation in part.iter().map(|&value| f64::from(value) - mean) {
            sums[group] += deviation;
            squares += deviation * deviation;
        }
    }
    let freedom = groups as f64 - 1.0;
    let ratio = sums.iter().map(|sum| sum * sum).sum::<f64>() * groups as f64 / (freedom * squares);
    (ratio - 1.0) * (freedom / 2.0).sqrt()
}
