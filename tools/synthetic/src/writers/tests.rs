use std::fs;

use ::safetensors::{Dtype, SafeTensors};
use breeze_error::ErrorCode::ModelInvalid;
use breeze_runtime::DType;
use breeze_weights::{
    formats::{onnx::Onnx, safetensors, torch},
    source::SourceTensor,
    testing::{assert_ramp, assert_refused, listing, ramp},
};
use tempfile::tempdir;

use super::{OnnxWriter, SafetensorsWriter, TorchWriter};

const INDEX: &str = "model.safetensors.index.json";

#[test]
fn a_written_file_reads_back() {
    let mut writer = OnnxWriter::new();
    writer.add_initializer("weight", ramp(&[3, 200]));
    writer.add_initializer("scalar", ramp(&[]));
    writer.add_node("Conv", "/conv", &["x", "weight"], &["y"], &[("dilations", &[3, 1])]);
    writer.add_node("Identity", "/cycle", &["itself"], &["itself"], &[]);
    let folder = tempdir().unwrap();
    let path = folder.path().join("written.onnx");
    writer.write(&path).unwrap();

    let onnx = Onnx::open(&path).unwrap();
    assert_ramp(onnx.initializer("weight"), &[3, 200]);
    assert_ramp(onnx.initializer("scalar"), &[]);
    assert!(!onnx.contains("itself"));
    assert_eq!(onnx.nodes()[0].spacing("dilations"), 3);
}

#[test]
fn written_shards_satisfy_the_safetensors_crate() {
    let (folder, mut writer) = (tempdir().unwrap(), SafetensorsWriter::new());
    writer.add("large", ramp(&[10, 10]), DType::F32);
    writer.add("odd", ramp(&[3]), DType::BF16);
    writer.add("unaligned", ramp(&[2, 2]), DType::F32);
    writer.write_sharded(folder.path(), 64).unwrap();
    assert_eq!(listing(folder.path()), ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors", INDEX]);

    let second = fs::read(folder.path().join("model-00002-of-00002.safetensors")).unwrap();
    let odd = SafeTensors::deserialize(&second).unwrap().tensor("odd").unwrap();
    assert_eq!((odd.dtype(), odd.data()), (Dtype::BF16, &[0, 0xc0, 0x80, 0xbf, 0, 0][..]));

    let single = folder.path().join("single.safetensors");
    writer.write(&single).unwrap();
    for path in [single, folder.path().join(INDEX)] {
        let checkpoint = safetensors::open(&path).unwrap();
        assert_ramp(checkpoint.tensor("large"), &[10, 10]);
        assert_ramp(checkpoint.tensor("unaligned"), &[2, 2]);
    }
}

#[test]
fn a_failure_in_a_later_shard_leaves_no_index() {
    let (folder, mut writer) = (tempdir().unwrap(), SafetensorsWriter::new());
    writer.add("sound", ramp(&[4]), DType::F32);
    writer.add("damaged", ramp(&[4]).map(f32::sqrt), DType::F32);
    assert_refused(writer.write_sharded(folder.path(), 1), ModelInvalid, "damaged: ");
    assert_eq!(listing(folder.path()), ["model-00001-of-00002.safetensors"]);
}

#[test]
fn what_is_written_reads_back_and_a_fault_leaves_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut inner, mut writer) = (folder.path().join("a.pt"), TorchWriter::new(), TorchWriter::new());
    inner.add("ids", ramp(&[1, 5]), DType::I64);
    inner.add_none("nothing");
    writer.add_dictionary("inner", inner);
    writer.add("long", ramp(&[3, 50_000]), DType::F32);
    writer.write(&path).unwrap();
    let archive = torch::open(&path).unwrap();
    assert_ramp(archive.tensor("inner.ids"), &[1, 5]);
    assert_ramp(archive.tensor("long"), &[3, 50_000]);

    writer.add("short", SourceTensor::from_vec([2], vec![]), DType::F32);
    assert!(writer.write(&folder.path().join("b.pt")).is_err());
    assert_eq!(listing(folder.path()), ["a.pt"]);
}
