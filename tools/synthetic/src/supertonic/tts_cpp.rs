//! A checkpoint in tts-cpp's layout, which is one GGUF file.

use std::path::{Path, PathBuf};

use breeze_error::Result;
use breeze_models::{
    Checkpoint,
    supertonic::{
        convert::{
            makers::GRAPHS,
            source::{HEAD_SLOPE, STAGES, STEM_BIAS, STEM_WEIGHT},
        },
        style::Style,
    },
};
use breeze_runtime::DType;
use breeze_task::{Control, Phase};
use breeze_weights::{
    formats::{gguf::GgufWriter, onnx::Onnx},
    source::SourceTensor,
};

use super::numbering::numbered_matrices;

/// Every weight of the four graphs, with its stage and its name.
pub fn graph_tensors(folder: &Path) -> Result<Vec<(&'static str, String, SourceTensor)>> {
    let mut tensors = Vec::new();
    for (stage, graph) in STAGES.into_iter().zip(GRAPHS) {
        let onnx = Onnx::open(&folder.join("onnx").join(graph))?;
        for name in onnx.initializer_names() {
            tensors.push((stage, name.into(), onnx.initializer(name)?));
        }
    }
    Ok(tensors)
}

/// Writes the file into the checkpoint's folder. `dtype` is for all that fits it, as after its requantiser.
pub fn rewrite(folder: &Path, architecture: &str, dtype: DType) -> Result<PathBuf> {
    let (mut writer, mut stored, mut sources) = (GgufWriter::new(), Vec::new(), Vec::new());
    for (index, (stage, name, tensor)) in graph_tensors(folder)?.into_iter().enumerate() {
        let tensor = match *tensor.shape() {
            [outputs, inputs, 1] if name.contains("pwconv") => tensor.reshape([outputs, inputs])?,
            _ => tensor,
        };
        let fits = stage != "duration" && matches!(*tensor.shape(), [_, row] if row % dtype.block_len() == 0);
        stored.push(format!("supertonic/{stage}/t{index:04}"));
        sources.push(format!("{stage}:{name}"));
        writer.add(&stored[index], tensor, if fits { dtype } else { DType::F32 });
    }
    let published = Checkpoint { files: vec![("indexer".into(), folder.join("onnx/unicode_indexer.json"))] };
    let indexer = SourceTensor::from_vec([65_536], published.json("indexer")?);
    writer.add("supertonic/unicode_indexer", indexer, DType::I32);
    for voice in ["F1", "M1"] {
        let style = Style::read(&folder.join(format!("voice_styles/{voice}.json")))?;
        for (part, array) in [("ttl", style.timbre), ("dp", style.pace)] {
            let tokens = SourceTensor::from_vec([1, array.rows(), array.shape[0]], array.values);
            writer.add(format!("supertonic/voices/{voice}/{part}"), tokens, DType::F32);
        }
    }
    let metadata = writer.metadata_mut();
    metadata.set("supertonic.arch", architecture);
    metadata.set("supertonic.tensor_names", stored);
    metadata.set("supertonic.source_names", sources);
    metadata.set("supertonic.voice_names", vec!["F1", "M1"]);
    let is_third = architecture == "supertonic3";
    let matrices =
        numbered_matrices(if is_third { 2 } else { 4 }).into_iter().filter_map(|(stage, name, earlier, third)| {
            Some((stage, name, format!("MatMul_{}", if is_third { third } else { earlier? })))
        });
    let nodes = [(STEM_WEIGHT, "Conv", 1440), (STEM_BIAS, "Conv", 1441), (HEAD_SLOPE, "PRelu", 1505)];
    let nodes =
        nodes.map(|(name, kind, number)| ("vocoder", name.into(), format!("{kind}_{}", number + u32::from(is_third))));
    let (aliases, targets): (Vec<_>, Vec<_>) = matrices
        .chain(nodes)
        .map(|(stage, name, target)| (format!("{stage}:{name}"), format!("{stage}:onnx::{target}")))
        .unzip();
    metadata.set("supertonic.source_aliases", aliases);
    metadata.set("supertonic.source_alias_targets", targets);
    if is_third {
        metadata.set("supertonic.text_convnext_dilations", vec![1, 1, 2, 2, 4, 4]);
        metadata.set("supertonic.cfg_cond_scale", 4.0_f32);
        metadata.set("supertonic.cfg_uncond_scale", 3.0_f32);
        metadata.set("supertonic.default_steps", 8_u32);
    }
    let path = folder.join("tts-cpp.gguf");
    writer.write(&path, Phase::Convert, &Control::default())?;
    Ok(path)
}
