use std::fs;

use breeze_error::ErrorCode::{ModelInvalid, ModelNotFound};
use serde_json::json;
use tempfile::tempdir;

use super::*;
use crate::testing::{assert_ramp, assert_refused, sample};

const INDEX: &str = "model.safetensors.index.json";

#[test]
fn reads_every_type_from_the_shards_of_the_python_package() {
    let checkpoint = open(&sample(INDEX)).unwrap();
    let names: Vec<_> = checkpoint.names().collect();
    assert_eq!(names, ["bfloat16", "float16", "float32", "float64", "int16", "int32", "int64", "int8"]);
    for name in names {
        assert_ramp(checkpoint.tensor(name), &[2, 3]);
    }
    assert_refused(checkpoint.tensor("absent"), ModelInvalid, "lacks absent");
}

#[test]
fn an_index_must_name_tensors_in_files_beside_it() {
    let root = tempdir().unwrap();
    let (folder, outside) = (root.path().join("model"), root.path().join("outside"));
    fs::create_dir(&folder).unwrap();
    fs::copy(sample("floats.safetensors"), &outside).unwrap();
    fs::copy(sample("integers.safetensors"), folder.join("integers")).unwrap();
    for (shard, code, words) in [
        ("../outside", ModelInvalid, "not a file beside"),
        ("..\\outside", ModelInvalid, "not a file beside"),
        (outside.to_str().unwrap(), ModelInvalid, "not a file beside"),
        ("absent", ModelNotFound, "absent does not exist"),
        ("integers", ModelInvalid, "lacks float32"),
        (INDEX, ModelInvalid, "a JSON document, not a safetensors file"),
    ] {
        fs::write(folder.join(INDEX), json!({ "weight_map": { "float32": shard } }).to_string()).unwrap();
        assert_refused(open(&folder.join(INDEX)), code, words);
    }
}
