use std::fs;

use breeze_error::ErrorCode::{Aborted, Io, ModelInvalid};
use breeze_task::{Control, Phase};
use tempfile::tempdir;

use super::*;
use crate::{
    random::seeded,
    source::CHUNK_LEN,
    testing::{assert_ramp, assert_refused, listing, ramp, sample, with_file},
};

fn source(gguf: &Gguf, name: &str) -> Result<SourceTensor> {
    gguf.source(gguf.tensor(name).unwrap())
}

fn write_one(path: &Path, tensor: SourceTensor, dtype: DType, control: &Control) -> Result<()> {
    let mut writer = GgufWriter::new();
    writer.add("weight", tensor, dtype);
    writer.write(path, Phase::Convert, control)
}

#[test]
fn reads_the_metadata_of_the_python_package() {
    let gguf = Gguf::open(&sample("sample.gguf")).unwrap();
    let metadata = gguf.metadata();
    assert_eq!(metadata.get("general.architecture"), Ok("sample"));
    assert_eq!(metadata.get("sample.flag"), Ok(true));
    assert_eq!(metadata.get("sample.offset"), Ok(-7));
    assert_eq!(metadata.get("sample.scale"), Ok(0.25));
    assert_eq!(metadata.get("sample.rates"), Ok(vec![8_usize, 5, 4]));
    assert_eq!(metadata.get("sample.tokens"), Ok(vec!["a", "", "语音"]));
    assert_eq!(metadata.get("sample.weights"), Ok(vec![0.5, -1.5]));
    assert_eq!(metadata.optional::<u32>("absent"), Ok(None));
    assert_refused(metadata.get::<u32>("absent"), ModelInvalid, "lacks absent");
    assert_refused(metadata.optional::<usize>("sample.offset"), ModelInvalid, "sample.offset is -7");
    assert_refused(metadata.get::<usize>("sample.rates"), ModelInvalid, "[I32; 3]");
    assert_refused(metadata.get::<Vec<usize>>("sample.size"), ModelInvalid, "must be an array");
}

#[test]
fn integers_of_any_width_are_read_when_they_fit() {
    let gguf = Gguf::open(&sample("widths.gguf")).unwrap();
    for key in ["uint8", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"] {
        assert_eq!(gguf.metadata().get(key), Ok(100_usize));
    }
    assert_eq!(gguf.metadata().get("float64"), Ok(100.0));
    assert_eq!(gguf.metadata().get("large"), Ok(1_u64 << 40));
    assert_refused(gguf.metadata().get::<u32>("large"), ModelInvalid, "32-bit");
    assert_ramp(source(&gguf, "second"), &[3]);
}

#[test]
fn reads_the_tensors_of_the_python_package() {
    let gguf = Gguf::open(&sample("sample.gguf")).unwrap();
    assert_eq!(gguf.tensor("f16").map(|tensor| (tensor.dtype, &tensor.shape[..])), Some((DType::F16, &[5, 1, 2][..])));
    assert!(gguf.tensors().iter().all(|tensor| gguf.bytes(tensor).as_ptr().addr().is_multiple_of(32)));
    for (name, shape) in [("f32", &[2, 3][..]), ("f16", &[2, 1, 5]), ("i32", &[3]), ("bf16", &[2, 4])] {
        assert_ramp(source(&gguf, name), shape);
    }
    // A slice that starts and ends inside blocks. Q8_0's step is 1/127 of a block's largest value, here under 1.74.
    let middle = |tensor: SourceTensor| tensor.reshape([128]).unwrap().slice(5..70).unwrap().to_vec().unwrap();
    let (decoded, exact) = (middle(source(&gguf, "q8_0").unwrap()), middle(seeded(1, "q8_0", [2, 64], 0.0, 1.0)));
    assert!(decoded.iter().zip(exact).all(|(decoded, exact)| (decoded - exact).abs() < 1.74 / 127.0));
}

#[test]
fn writes_the_same_bytes_as_the_python_package() {
    let mut writer = GgufWriter::new();
    let metadata = writer.metadata_mut();
    metadata.set("general.architecture", "sample");
    metadata.set("sample.flag", true);
    metadata.set("sample.offset", -7);
    metadata.set("sample.rates", vec![8_usize, 5, 4]);
    metadata.set("sample.scale", 0.25);
    metadata.set("sample.size", 2048_usize);
    metadata.set("sample.tokens", vec!["a", "", "语音"]);
    metadata.set("sample.weights", vec![0.5, -1.5]);
    writer.add("f32", ramp(&[2, 3]), DType::F32);
    writer.add("f16", ramp(&[2, 1, 5]), DType::F16);
    writer.add("i32", ramp(&[3]), DType::I32);
    writer.add("bf16", ramp(&[2, 4]), DType::BF16);
    writer.add("q8_0", seeded(1, "q8_0", [2, 64], 0.0, 1.0), DType::Q8_0);
    let folder = tempdir().unwrap();
    let path = folder.path().join("written.gguf");
    writer.write(&path, Phase::Convert, &Control::default()).unwrap();
    assert_eq!(fs::read(&path).unwrap(), fs::read(sample("sample.gguf")).unwrap());

    let ordinary = fs::File::create(folder.path().join("ordinary")).unwrap();
    assert_eq!(path.metadata().unwrap().permissions(), ordinary.metadata().unwrap().permissions());
}

#[test]
fn each_false_claim_of_a_header_is_refused() {
    let original = fs::read(sample("sample.gguf")).unwrap();
    let find = |text: &str| original.windows(text.len()).position(|window| window == text.as_bytes()).unwrap();
    // After a name come the axis count (4 bytes), the two sizes (8 each), the type (4) and the offset (8).
    let (q8_0, rates) = (find("q8_0") + 4, find("sample.rates") + 12);
    let cases: [(usize, &[u8], &str); 15] = [
        (4, &[1], "version 1"),
        (4, &[0, 0, 0, 3], "big-endian"),
        (8, &[255; 8], "claims"),
        (find("sample.flag"), b"sample.size", "sample.size twice"),
        (find("sample.flag"), &[255], "not text"),
        (rates, &[13], "unsupported type 13"),
        (rates + 4, &[9], "unsupported type 9"),
        (rates + 8, &[255; 8], "truncated"),
        (find("i32"), b"f32", "two tensors are named f32"),
        (q8_0, &[5], "5 axes"),
        (q8_0 + 4, &[48], "rows of 48"),
        (q8_0 + 12, &[255; 8], "too large"),
        (q8_0 + 20, &[99], "id 99"),
        (q8_0 + 24, &[130], "not aligned"),
        (q8_0 + 24, &[0], "overlaps"),
    ];
    for (offset, patch, words) in cases {
        let mut bytes = original.clone();
        bytes[offset..][..patch.len()].copy_from_slice(patch);
        assert_refused(with_file(&bytes, Gguf::open), ModelInvalid, words);
    }
}

#[test]
fn a_tensor_of_many_chunks_arrives_in_order_with_progress() {
    let (folder, control, shape) = (tempdir().unwrap(), Control::default(), [5, CHUNK_LEN - 3]);
    let path = folder.path().join("large.gguf");
    write_one(&path, ramp(&shape), DType::F32, &control).unwrap();
    assert!(source(&Gguf::open(&path).unwrap(), "weight").unwrap().to_vec() == ramp(&shape).to_vec());
    let (last, size) = (control.take_progress().pop().unwrap(), path.metadata().unwrap().len());
    assert_eq!((last.file.as_str(), last.loaded, last.total), ("large.gguf", size, size));
}

#[test]
fn a_failed_or_aborted_write_leaves_the_folder_as_it_was() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("model.gguf");
    fs::write(&path, "earlier").unwrap();
    for (value, dtype, words) in [
        (65520.0, DType::F16, "weight: the value 65520 does not fit f16"),
        (-1e9, DType::Q8_0, "does not fit q8_0"),
        (f32::MAX, DType::BF16, "does not fit bf16"),
        (0.5, DType::I32, "does not fit i32"),
        (f32::NAN, DType::Q8_0, "not finite"),
        (f32::INFINITY, DType::F32, "not finite"),
        (0.0, DType::Q4K, "do not fit q4_k"),
    ] {
        let tensor = SourceTensor::from_vec([8, 32], vec![value; 256]);
        assert_refused(write_one(&path, tensor, dtype, &Control::default()), ModelInvalid, words);
    }
    assert_refused(write_one(folder.path(), ramp(&[1]), DType::F32, &Control::default()), Io, "not a regular file");

    // Far too large to write, so the test ends only if the abort is heard.
    let control = Control::default();
    let canceller = control.clone();
    let endless = SourceTensor::from_fn([1 << 20, 1 << 20], move |_, _| canceller.cancel());
    assert_refused(write_one(&path, endless, DType::F32, &control), Aborted, "aborted");

    assert_eq!(listing(folder.path()), ["model.gguf"]);
    assert_eq!(fs::read(&path).unwrap(), b"earlier");
}

#[cfg(target_os = "linux")]
#[test]
fn released_and_streamed_pages_leave_the_resident_set() {
    const KIB: usize = 16 << 10;
    let folder = tempdir().unwrap();
    let path = folder.path().join("resident.gguf");
    write_one(&path, ramp(&[KIB, 256]), DType::F32, &Control::default()).unwrap();
    let resident_kib = || -> usize {
        let maps = fs::read_to_string("/proc/self/smaps").unwrap();
        let (_, mapping) = maps.split_once("resident.gguf").unwrap();
        mapping.split_once("Rss:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    };
    let gguf = Gguf::open(&path).unwrap();
    let bytes = gguf.bytes(&gguf.tensors()[0]);
    gguf.prefetch(bytes);
    let copy = bytes.to_vec();
    assert!(resident_kib() >= KIB);
    gguf.release(bytes);
    assert_eq!(resident_kib(), 0);

    // Memory that is not the file's must survive a release.
    gguf.release(&copy);
    assert!(bytemuck::cast_slice::<f32, u8>(&source(&gguf, "weight").unwrap().to_vec().unwrap()) == copy);
    assert!(resident_kib() < KIB / 8);
}
