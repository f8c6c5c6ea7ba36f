use breeze_error::ErrorCode::ModelInvalid;

use super::*;
use crate::testing::{assert_ramp, assert_refused, sample, with_file};

fn open_graph(graph: Graph) -> Result<Onnx> {
    with_file(&Model { ir_version: 9, graph: Some(graph), operator_sets: Vec::new() }.encode_to_vec(), Onnx::open)
}

#[test]
fn reads_every_way_that_the_python_package_stores_a_tensor() {
    let onnx = Onnx::open(&sample("sample.onnx")).unwrap();
    let names: Vec<_> = onnx.initializer_names().collect();
    assert_eq!((names.len(), &names[16..]), (18, &["constant", "alias"][..]));
    for name in names {
        assert_ramp(onnx.initializer(name), &[2, 3]);
    }
    assert_refused(onnx.initializer("hidden"), ModelInvalid, "sample.onnx lacks hidden");
}

#[test]
fn raw_data_stays_in_the_mapped_file() {
    let onnx = Onnx::open(&sample("sample.onnx")).unwrap();
    for name in ["raw.FLOAT", "constant"] {
        assert!(onnx.file.as_ref().as_ptr_range().contains(&onnx.find(name).unwrap().raw_data.as_ptr()));
    }
}

#[test]
fn the_graph_can_be_walked_in_both_directions() {
    let onnx = Onnx::open(&sample("sample.onnx")).unwrap();
    let conv = onnx.producer("hidden").unwrap();
    assert_eq!((conv.name.as_str(), conv.op_type.as_str(), conv.inputs[1].as_str()), ("/conv", "Conv", "alias"));
    assert_eq!([conv.spacing("strides"), conv.spacing("dilations")], [2, 1]);
    let consumers = onnx.consumers("hidden");
    assert_eq!(consumers.iter().map(|node| &node.name).collect::<Vec<_>>(), ["/relu", "/add"]);
    assert!(onnx.producer("x").is_none());
}

#[test]
fn a_tensor_that_cannot_be_read_says_why() {
    let sound = Tensor { dims: vec![2], data_type: FLOAT_TENSOR, float_data: vec![1.0; 2], ..Tensor::default() };
    for (tensor, words) in [
        (Tensor { dims: vec![-2], ..sound.clone() }, "negative"),
        (Tensor { dims: vec![3], ..sound.clone() }, "do not fill"),
        (Tensor { dims: vec![i64::MAX, 0], ..sound.clone() }, "too large"),
        (Tensor { data_type: 8, ..sound.clone() }, "id 8"),
        (Tensor { data_location: 1, ..sound.clone() }, "another file"),
    ] {
        let onnx = open_graph(Graph { initializers: vec![tensor], ..Graph::default() }).unwrap();
        assert_refused(onnx.initializer(""), ModelInvalid, words);
    }
    assert_refused(open_graph(Graph { initializers: vec![sound; 2], ..Graph::default() }), ModelInvalid, "two tensors");
}

#[test]
fn a_small_file_cannot_ask_for_millions_of_nodes() {
    let mut file = vec![8, 9, 7 << 3 | 2];
    let empty_nodes = [1 << 3 | 2, 0].repeat(3_000_000);
    prost::encode_length_delimiter(empty_nodes.len(), &mut file).unwrap();
    file.extend(empty_nodes);
    assert_refused(with_file(&file, Onnx::open).map(drop), ModelInvalid, "more than");
}
