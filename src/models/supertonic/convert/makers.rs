//! The makers' folder: four ONNX graphs, two JSON files, and a JSON file for each voice.

use std::path::Path;

use breeze_error::{Result, ensure};
use breeze_runtime::DType;
use breeze_weights::formats::onnx::Onnx;

use super::source::{HEAD_SLOPE, STAGES, STEM_BIAS, STEM_WEIGHT, Source, Tensors, Usage};
use crate::{
    Checkpoint, Location,
    supertonic::{config::Release, style::Style},
};

/// In the order of [`STAGES`].
pub const GRAPHS: [&str; 4] = ["duration_predictor.onnx", "text_encoder.onnx", "vector_estimator.onnx", "vocoder.onnx"];
pub const VOICES: [&str; 10] = ["F1", "F2", "F3", "F4", "F5", "M1", "M2", "M3", "M4", "M5"];
const SETTINGS: &str = "tts.json";
const INDEXER: &str = "unicode_indexer.json";

fn model_files(folder: &str) -> impl Iterator<Item = String> {
    [SETTINGS, INDEXER].into_iter().chain(GRAPHS).map(move |name| format!("{folder}{name}"))
}

pub fn published_files() -> Vec<String> {
    model_files("onnx/").chain(VOICES.map(|voice| format!("voice_styles/{voice}.json"))).collect()
}

/// The location may also be the `onnx` folder itself.
pub fn find_files(location: &Location) -> Option<Result<Vec<String>>> {
    let holds_a_model =
        |folder: &&str| [INDEXER, GRAPHS[2]].iter().any(|name| location.contains(&format!("{folder}{name}")));
    let folder = ["onnx/", ""].into_iter().find(holds_a_model)?;
    if location.chosen().is_some_and(|chosen| model_files(folder).all(|name| name != chosen)) {
        return None;
    }
    let mut voices = location.list("voice_styles/", ".json");
    if voices.is_empty() && folder.is_empty() {
        voices = location.list("../voice_styles/", ".json");
    }
    let absent = model_files(folder).filter(|name| !location.contains(name));
    let absent: Vec<_> = absent.chain(voices.is_empty().then(|| "voice_styles/*.json".into())).collect();
    Some((|| {
        ensure!(absent.is_empty(), ModelInvalid, "The Supertonic checkpoint {location} lacks {}", absent.join(", "));
        Ok(model_files(folder).chain(voices).collect())
    })())
}

pub fn read(checkpoint: &Checkpoint) -> Result<Source> {
    let mut tensors = Tensors::default();
    for (stage, graph) in STAGES.into_iter().zip(GRAPHS) {
        read_graph(&Onnx::open(checkpoint.path(graph)?)?, stage, &mut tensors)?;
    }
    let settings: serde_json::Value = checkpoint.json(SETTINGS)?;
    let release = if tensors.has("vector_estimator:tts.ttl.uncond_masker.text_special_token") {
        Release::Three
    } else if settings["split"] == "opensource-en" {
        Release::One
    } else {
        Release::Two
    };
    let mut voices = Vec::new();
    for (name, path) in checkpoint.files.iter().filter(|(name, _)| name.contains("voice_styles/")) {
        voices.push((Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into(), Style::read(path)?));
    }
    Ok(Source { tensors, settings, indexer: checkpoint.json(INDEXER)?, voices, usage: Usage::of(release) })
}

/// The numbers of anonymous weights differ between exports and overlap, so each is found through the graph.
fn read_graph(onnx: &Onnx, stage: &str, tensors: &mut Tensors) -> Result<()> {
    let is_wanted =
        |name: &&str| name.contains("tts.") || name.ends_with("/Expand_output_0") || name.ends_with("/Tanh_output_0");
    for name in onnx.initializer_names().filter(is_wanted) {
        tensors.insert(stage, name, onnx.initializer(name)?, DType::F32);
    }
    for node in onnx.nodes() {
        if let ("Add", [first, second]) = (node.op_type.as_str(), node.inputs.as_slice()) {
            for (bias, product) in [(first, second), (second, first)] {
                let product = onnx.producer(product).filter(|node| node.op_type == "MatMul");
                let weight = product.and_then(|node| node.inputs.get(1)).filter(|weight| onnx.contains(weight));
                if let (Some(layer), Some(weight)) = (bias.strip_suffix(".bias"), weight) {
                    tensors.insert(
                        stage,
                        &format!("{layer}.weight"),
                        onnx.initializer(weight)?.permute(&[1, 0])?,
                        DType::F32,
                    );
                }
            }
        }
        for (index, input) in node.inputs.iter().enumerate().filter(|_| node.name.starts_with("/decoder/")) {
            let name = format!("node:{}#{index}", node.name);
            if [STEM_WEIGHT, STEM_BIAS, HEAD_SLOPE].contains(&name.as_str()) {
                tensors.insert(stage, &name, onnx.initializer(input)?, DType::F32);
            }
        }
    }
    Ok(())
}
