use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    super::{
        convert::{
            makers::GRAPHS,
            source::{HEAD_SLOPE, STAGES, STEM_BIAS, STEM_WEIGHT, numbered_matrices},
        },
        style::Style,
    },
    *,
};
use crate::{
    ErrorCode,
    engine::testing,
    runtime::testing::relative_error,
    weights::{
        formats::onnx::Onnx,
        quantize::{QuantizationType, QuantizeOptions, quantize},
        source::SourceTensor,
    },
};

fn graph_tensors(folder: &Path) -> Vec<(&'static str, String, SourceTensor)> {
    let mut tensors = Vec::new();
    for (stage, graph) in STAGES.into_iter().zip(GRAPHS) {
        let onnx = Onnx::open(&folder.join("onnx").join(graph)).unwrap();
        tensors.extend(onnx.initializer_names().map(|name| (stage, name.into(), onnx.initializer(name).unwrap())));
    }
    tensors
}

/// The checkpoint in tts-cpp's layout. `dtype` is for all that fits it, as after its requantiser.
fn as_tts_cpp(folder: &Path, architecture: &str, dtype: DType) -> Checkpoint {
    let (mut writer, mut stored, mut sources) = (GgufWriter::new(), Vec::new(), Vec::new());
    for (index, (stage, name, tensor)) in graph_tensors(folder).into_iter().enumerate() {
        let tensor = match *tensor.shape() {
            [outputs, inputs, 1] if name.contains("pwconv") => tensor.reshape([outputs, inputs]).unwrap(),
            _ => tensor,
        };
        let fits = stage != "duration" && matches!(*tensor.shape(), [_, row] if row % dtype.block_len() == 0);
        stored.push(format!("supertonic/{stage}/t{index:04}"));
        sources.push(format!("{stage}:{name}"));
        writer.add(&stored[index], tensor, if fits { dtype } else { DType::F32 });
    }
    let published = checkpoint(&Supertonic, folder).unwrap();
    let indexer = SourceTensor::from_vec([65_536], published.json("unicode_indexer.json").unwrap());
    writer.add("supertonic/unicode_indexer", indexer, DType::I32);
    for voice in ["F1", "M1"] {
        let style = Style::read(published.path(&format!("{voice}.json")).unwrap()).unwrap();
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
    if architecture == "supertonic3" {
        let matrices = numbered_matrices(2).into_iter();
        let matrices = matrices.map(|(stage, name, _, number)| (stage, name, format!("MatMul_{number}")));
        let nodes = [(STEM_WEIGHT, "Conv_1441"), (STEM_BIAS, "Conv_1442"), (HEAD_SLOPE, "PRelu_1506")];
        let aliases = matrices.chain(nodes.map(|(name, target)| ("vocoder", name.into(), target.into())));
        let (aliases, targets): (Vec<_>, Vec<_>) =
            aliases.map(|(stage, name, target)| (format!("{stage}:{name}"), format!("{stage}:onnx::{target}"))).unzip();
        metadata.set("supertonic.source_aliases", aliases);
        metadata.set("supertonic.source_alias_targets", targets);
        metadata.set("supertonic.text_convnext_dilations", vec![1, 1, 2, 2, 4, 4]);
        metadata.set("supertonic.cfg_cond_scale", 4.0_f32);
        metadata.set("supertonic.cfg_uncond_scale", 3.0_f32);
        metadata.set("supertonic.default_steps", 8_u32);
    }
    let path = folder.join("tts-cpp.gguf");
    writer.write(&path, Phase::Convert, &Control::default()).unwrap();
    assert!(Supertonic.converts(&Gguf::open(&path).unwrap()));
    Checkpoint { files: vec![("tts-cpp.gguf".into(), path)] }
}

#[test]
fn a_tts_cpp_file_converts_to_what_its_checkpoint_does() {
    for (name, architecture) in [("supertonic-1", "supertonic"), ("supertonic-2", "supertonic2"), (NAME, "supertonic3")]
    {
        let folder = synthetic(name, SyntheticSize::Miniature);
        let [expected, actual] = ["expected.gguf", "actual.gguf"].map(|name| folder.path().join(name));
        convert_into(&checkpoint(&Supertonic, folder.path()).unwrap(), &expected).unwrap();
        convert_into(&as_tts_cpp(folder.path(), architecture, DType::F32), &actual).unwrap();
        assert!(std::fs::read(expected).unwrap() == std::fs::read(actual).unwrap(), "{name}");
    }
}

#[test]
fn an_engine_loads_a_tts_cpp_file_by_its_path() {
    let folder = synthetic("supertonic-2", SyntheticSize::Miniature);
    let published = as_tts_cpp(folder.path(), "supertonic2", DType::F16);
    let [expected, actual] = [folder.path(), &published.files[0].1].map(|model| {
        let engine = testing::load(model, &folder.path().join("cache")).unwrap();
        let chunks = testing::speak(&engine, "Hello there.", SpeechOptions::default()).unwrap();
        chunks.into_iter().flat_map(|chunk| chunk.samples).collect::<Vec<_>>()
    });
    assert!(relative_error(&actual, &expected) < 0.01);
}

#[test]
fn a_quantized_tts_cpp_file_stays_small_but_for_the_vocoder() {
    let folder = synthetic(NAME, SyntheticSize::Miniature);
    let exact =
        convert_into(&checkpoint(&Supertonic, folder.path()).unwrap(), &folder.path().join("exact.gguf")).unwrap();
    for (dtype, tolerance) in [(DType::Q8_0, 0.01), (DType::Q4_0, 0.15)] {
        let published = as_tts_cpp(folder.path(), "supertonic3", dtype);
        let file = convert_into(&published, &folder.path().join(dtype.name())).unwrap();
        assert_eq!(file.tensor("estimator.last.0.contract.weight").unwrap().dtype, dtype);
        assert_eq!(file.tensor("vocoder.convolutions.0.contract.weight").unwrap().dtype, DType::F32);
        for tensor in exact.tensors() {
            let values = |file: &Gguf| file.source(file.tensor(&tensor.name).unwrap()).unwrap().to_vec().unwrap();
            assert!(relative_error(&values(&file), &values(&exact)) < tolerance, "{}", tensor.name);
        }
    }
}

#[test]
fn quantizing_leaves_the_duration_predictor_and_the_vocoder_exact() {
    let folder = synthetic(NAME, SyntheticSize::Miniature);
    let exact =
        convert_into(&checkpoint(&Supertonic, folder.path()).unwrap(), &folder.path().join("exact.gguf")).unwrap();
    let (path, options) =
        (folder.path().join("small.gguf"), QuantizeOptions { kind: QuantizationType::Q8_0, depth: None });
    quantize(&exact, &path, Supertonic.quantization_policy(), options, &Control::default()).unwrap();
    let file = Gguf::open(&path).unwrap();
    let is_exact =
        |stage| file.tensors().iter().all(|tensor| !tensor.name.starts_with(stage) || tensor.dtype == DType::F32);
    assert_eq!(["duration", "encoder", "estimator", "vocoder"].map(is_exact), [true, false, false, true]);
}

#[test]
fn a_damaged_checkpoint_is_refused_with_the_reason() {
    let refusal = |file: &str, damage: fn(&mut Value)| {
        let folder = synthetic("supertonic-2", SyntheticSize::Miniature);
        let path = folder.path().join(file);
        let mut value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        damage(&mut value);
        if value.is_null() { std::fs::remove_file(path) } else { std::fs::write(path, value.to_string()) }.unwrap();
        let error = load(folder.path()).err().unwrap();
        assert_eq!(error.code, ErrorCode::ModelInvalid);
        error.message
    };
    for (message, reason) in [
        (refusal("onnx/tts.json", |file| *file = Value::Null), "lacks onnx/tts.json"),
        (refusal("onnx/tts.json", |file| file["ae"]["decoder"]["dilation_lst"] = json!([1])), "has 10 blocks"),
        (refusal("onnx/tts.json", |file| file["ae"]["decoder"]["dilation_lst"][2] = json!(0)), "impossible size 0"),
        (refusal("onnx/tts.json", |file| file["ae"]["sample_rate"] = json!("high")), "/ae/sample_rate"),
        (refusal("onnx/unicode_indexer.json", |file| file[97] = json!(8321)), "has the id 8321"),
        (refusal("voice_styles/M1.json", |file| file["style_dp"]["dims"][1] = json!(9)), "M1.json is not a"),
    ] {
        assert!(message.contains(reason), "{message}");
    }
}

#[test]
#[ignore = "writes 660 MB"]
fn real_size_checkpoints_have_the_published_names_and_shapes() {
    for (name, version) in [("supertonic-2", "v2"), (NAME, "v3")] {
        let Some(table) = shared(&format!("{version}/tensors.tsv")) else { return };
        let rows = table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
        // The table of positions is no weight.
        let rows = rows.filter(|row| row[4] == "float32");
        let expected: BTreeMap<_, Vec<usize>> =
            rows.map(|row| (format!("{}:{}", row[0], row[2]), serde_json::from_str(row[3]).unwrap())).collect();
        let written = graph_tensors(synthetic(name, SyntheticSize::Real).path()).into_iter();
        let written = written.map(|(stage, name, tensor)| (format!("{stage}:{name}"), tensor.shape().to_vec()));
        assert_eq!(written.collect::<BTreeMap<_, _>>(), expected);
    }
}
