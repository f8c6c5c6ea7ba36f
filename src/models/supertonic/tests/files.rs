use std::collections::BTreeMap;

use breeze_error::ErrorCode;
use breeze_runtime::testing::relative_error;
use breeze_synthetic::supertonic::tts_cpp;
use breeze_task::Control;
use breeze_weights::quantize::{QuantizationType, QuantizeOptions, quantize};
use serde_json::{Value, json};

use super::*;

fn as_tts_cpp(folder: &Path, architecture: &str, dtype: DType) -> Checkpoint {
    let path = tts_cpp::rewrite(folder, architecture, dtype).unwrap();
    assert!(Supertonic.converts(&Gguf::open(&path).unwrap()));
    Checkpoint { files: vec![("tts-cpp.gguf".into(), path)] }
}

#[test]
fn a_tts_cpp_file_converts_to_what_its_checkpoint_does() {
    for (name, architecture) in [("supertonic-1", "supertonic"), ("supertonic-2", "supertonic2"), (NAME, "supertonic3")]
    {
        let folder = miniature(name);
        let [expected, actual] = ["expected.gguf", "actual.gguf"].map(|name| folder.path().join(name));
        convert_into(&checkpoint(&Supertonic, folder.path()).unwrap(), &expected).unwrap();
        convert_into(&as_tts_cpp(folder.path(), architecture, DType::F32), &actual).unwrap();
        assert!(std::fs::read(expected).unwrap() == std::fs::read(actual).unwrap(), "{name}");
    }
}

#[test]
fn a_tts_cpp_file_without_aliases_is_refused_with_the_reason() {
    let folder = miniature("supertonic-2");
    let (mut writer, path) = (breeze_weights::formats::gguf::GgufWriter::new(), folder.path().join("early.gguf"));
    writer.metadata_mut().set("supertonic.arch", "supertonic2");
    for list in ["voice_names", "source_names", "tensor_names"] {
        writer.metadata_mut().set(format!("supertonic.{list}"), vec!["F1"]);
    }
    crate::testing::written(&writer, &path).unwrap();
    let error = Supertonic.convert(&Checkpoint { files: vec![("model.gguf".into(), path)] }, DType::F32).err().unwrap();
    assert!(error.code == ErrorCode::ModelInvalid && error.message.contains("early converter"), "{error}");
}

#[test]
fn a_quantized_tts_cpp_file_stays_small_but_for_the_vocoder() {
    let folder = miniature(NAME);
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
    let folder = miniature(NAME);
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
        let folder = miniature("supertonic-2");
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
#[ignore = "needs ../shared"]
fn real_size_checkpoints_have_the_names_and_shapes_of_the_shared_data() {
    for (name, version) in [("supertonic-2", "v2"), (NAME, "v3")] {
        let table = published(&format!("{version}/tensors.tsv"));
        let rows = table.lines().skip(1).map(|line| line.split('\t').collect::<Vec<_>>());
        // The table of positions is no weight.
        let rows = rows.filter(|row| row[4] == "float32");
        let expected: BTreeMap<_, Vec<usize>> =
            rows.map(|row| (format!("{}:{}", row[0], row[2]), serde_json::from_str(row[3]).unwrap())).collect();
        let written = tts_cpp::graph_tensors(real_size(name).path()).unwrap().into_iter();
        let written = written.map(|(stage, name, tensor)| (format!("{stage}:{name}"), tensor.shape().to_vec()));
        assert_eq!(written.collect::<BTreeMap<_, _>>(), expected);
    }
}
