use std::fs;

use serde_json::json;
use tempfile::tempdir;

use super::*;
use crate::{
    ErrorCode::{ModelInvalid, ModelNotFound},
    task::Control,
    weights::tests::{assert_ramp, assert_refused, listing, ramp, sample},
};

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

#[test]
fn written_shards_satisfy_the_safetensors_crate() {
    let (folder, mut writer) = (tempdir().unwrap(), SafetensorsWriter::new());
    writer.add("large", ramp(&[10, 10]), DType::F32);
    writer.add("odd", ramp(&[3]), DType::BF16);
    writer.add("unaligned", ramp(&[2, 2]), DType::F32);
    writer.write_sharded(folder.path(), 64, &Control::default()).unwrap();
    assert_eq!(listing(folder.path()), ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors", INDEX]);

    let second = fs::read(folder.path().join("model-00002-of-00002.safetensors")).unwrap();
    let odd = safetensors::SafeTensors::deserialize(&second).unwrap().tensor("odd").unwrap();
    assert_eq!((odd.dtype(), odd.data()), (Dtype::BF16, &[0, 0xc0, 0x80, 0xbf, 0, 0][..]));

    let single = folder.path().join("single.safetensors");
    writer.write(&single, &Control::default()).unwrap();
    for path in [single, folder.path().join(INDEX)] {
        let checkpoint = open(&path).unwrap();
        assert_ramp(checkpoint.tensor("large"), &[10, 10]);
        assert_ramp(checkpoint.tensor("unaligned"), &[2, 2]);
    }
}

#[test]
fn a_failure_in_a_later_shard_leaves_no_index() {
    let (folder, mut writer) = (tempdir().unwrap(), SafetensorsWriter::new());
    writer.add("sound", ramp(&[4]), DType::F32);
    writer.add("damaged", ramp(&[4]).map(f32::sqrt), DType::F32);
    assert_refused(writer.write_sharded(folder.path(), 1, &Control::default()), ModelInvalid, "damaged: ");
    assert_eq!(listing(folder.path()), ["model-00001-of-00002.safetensors"]);
}
