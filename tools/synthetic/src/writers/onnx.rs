//! Writes synthetic checkpoints in ONNX's layout: the weights, and the nodes that a converter looks at.

use std::path::Path;

use breeze_error::Result;
use breeze_runtime::DType;
use breeze_task::{Control, Phase};
use breeze_weights::{
    formats::onnx::proto::{
        Attribute, FLOAT_TENSOR, Graph, INTEGERS_ATTRIBUTE, Model, Node, OperatorSet, Tensor, field,
    },
    output::{Part, write_parts},
    source::SourceTensor,
};
use prost::{
    Message,
    encoding::{WireType, encode_key, encode_varint},
};

const IR_VERSION: i64 = 9;
const OPERATOR_SET: i64 = 19;

#[derive(Default)]
pub struct OnnxWriter {
    graph: Graph,
    initializers: Vec<(String, SourceTensor)>,
}

impl OnnxWriter {
    pub fn new() -> Self {
        Self::default()
    }

    /// Stored as 32-bit floats.
    pub fn add_initializer(&mut self, name: impl Into<String>, tensor: SourceTensor) {
        self.initializers.push((name.into(), tensor));
    }

    /// Adds a node with attributes that are lists of integers.
    pub fn add_node(
        &mut self,
        op_type: &str,
        name: &str,
        inputs: &[&str],
        outputs: &[&str],
        attributes: &[(&str, &[i64])],
    ) {
        let owned = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let list = |&(name, ints): &(&str, &[i64])| Attribute {
            name: name.into(),
            ints: ints.into(),
            kind: INTEGERS_ATTRIBUTE,
            tensor: None,
        };
        self.graph.nodes.push(Node {
            inputs: owned(inputs),
            outputs: owned(outputs),
            name: name.into(),
            op_type: op_type.into(),
            attributes: attributes.iter().map(list).collect(),
        });
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        // Protobuf takes fields in any order, so each tensor's data can be streamed after the fields that describe it.
        let mut graph = vec![Part::Literal(self.graph.encode_to_vec())];
        for (name, tensor) in &self.initializers {
            let dims = tensor.shape().iter().map(|&size| size as i64).collect();
            let description = Tensor { dims, data_type: FLOAT_TENSOR, name: name.clone(), ..Tensor::default() };
            let data = Part::Tensor { name: name.clone(), tensor: tensor.clone(), dtype: DType::F32 };
            let fields = nest(description.encode_to_vec(), field::TENSOR_RAW_DATA, vec![data])?;
            graph.extend(nest(Vec::new(), field::GRAPH_INITIALIZER, fields)?);
        }
        let model =
            Model { ir_version: IR_VERSION, graph: None, operator_sets: vec![OperatorSet { version: OPERATOR_SET }] };
        write_parts(path, &nest(model.encode_to_vec(), field::MODEL_GRAPH, graph)?, Phase::Convert, &Control::default())
    }
}

/// The encoded `fields`, followed by `body` as the length-delimited field `tag`.
fn nest(mut fields: Vec<u8>, tag: u32, mut body: Vec<Part>) -> Result<Vec<Part>> {
    encode_key(tag, WireType::LengthDelimited, &mut fields);
    encode_varint(body.iter().map(Part::size).sum::<Result<u64>>()?, &mut fields);
    body.insert(0, Part::Literal(fields));
    Ok(body)
}
