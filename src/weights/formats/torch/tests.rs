use breeze_error::ErrorCode;
use breeze_runtime::DType;

use super::*;
use crate::testing::{assert_ramp, assert_refused, sample};

#[test]
fn every_type_that_pytorch_saves_is_read_in_both_protocols() {
    for file in ["sample.pt", "protocol-4.pt"] {
        let archive = open(&sample(file)).unwrap();
        for dtype in ["float64", "float32", "float16", "bfloat16", "int64", "int32", "int16", "int8"] {
            assert_ramp(archive.tensor(&format!("types.{dtype}")), &[2, 3]);
        }
    }
}

#[test]
fn views_parameters_and_state_dictionaries_are_read_and_plain_data_is_passed_over() {
    let archive = open(&sample("sample.pt")).unwrap();
    let others: Vec<&str> = archive.names().filter(|name| !name.starts_with("types.")).collect();
    assert_eq!(others, ["columns", "empty", "model.weight", "parameter", "row", "scalar", "transposed"]);
    let values = |name| archive.tensor(name).map(|tensor| (tensor.shape().to_vec(), tensor.to_vec().unwrap())).unwrap();
    assert_eq!(values("transposed"), (vec![1, 3, 2], vec![-2.0, 1.0, -1.0, 2.0, 0.0, 3.0]));
    assert_eq!(values("columns"), (vec![2, 2], vec![-1.0, 0.0, 2.0, 3.0]));
    assert_eq!(values("row"), (vec![3], vec![1.0, 2.0, 3.0]));
    assert_eq!(values("scalar"), (vec![], vec![3.0]));
    assert_eq!(values("empty"), (vec![0, 3], vec![]));
    assert_ramp(archive.tensor("parameter"), &[2, 3]);
    assert_ramp(archive.tensor("model.weight"), &[2, 3]);
    assert_refused(archive.tensor("step"), ErrorCode::ModelInvalid, "sample.pt lacks step");
}

#[test]
fn code_is_refused_by_name() {
    assert_refused(open(&sample("module.pt")), ErrorCode::ModelInvalid, "run \"torch.nn.modules.linear");
    assert_refused(pickle::tensors(b"\x80\x02cbuiltins\nprint\n)R."), ErrorCode::ModelInvalid, "builtins.print");
    assert_refused(pickle::tensors(b"(ibuiltins\nprint\n."), ErrorCode::ModelInvalid, "instruction 0x69");
}

#[test]
fn cycles_deep_nesting_and_endless_objects_are_refused() {
    let holds_itself = b"}q\0\x8c\x01ah\0s.";
    assert_refused(pickle::tensors(holds_itself), ErrorCode::ModelInvalid, "nested too deeply");
    // Each of forty dictionaries holds the one before it twice.
    let level =
        |inner: u8| [&b"}q"[..], &[inner + 1], b"(\x8c\x01ah", &[inner], b"\x8c\x01bh", &[inner], b"u"].concat();
    let doubling = [b"}q\0".to_vec(), (0..40).flat_map(level).collect(), b".".to_vec()].concat();
    assert_refused(pickle::tensors(&doubling), ErrorCode::ModelInvalid, "too many tensors");
    let nested_tuples = [vec![b')'], vec![0x85; 1 << 20]].concat();
    assert_refused(pickle::tensors(&nested_tuples), ErrorCode::ModelInvalid, "too many objects");
}

#[test]
fn a_view_must_lie_within_its_storage_and_not_repeat_it() {
    let file = MappedFile::open(&sample("sample.pt")).unwrap();
    let (storage, encoding) = (file.share().slice(..24), crate::source::Encoding::Ggml(DType::F32));
    let open = |offset, shape: [usize; 2], strides: [usize; 2]| {
        tensor_of(
            View { storage: "0", encoding, offset, shape: shape.into(), strides: strides.into() },
            &file,
            &storage,
        )
    };
    assert!(open(0, [2, 3], [3, 1]).is_ok());
    for outcome in [open(1, [2, 3], [3, 1]), open(0, [1 << 40, 3], [0, 1]), open(usize::MAX, [3, 2], [usize::MAX, 1])] {
        assert_refused(outcome, ErrorCode::ModelInvalid, "does not fit its storage");
    }
}
