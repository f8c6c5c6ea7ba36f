//! The weights and the structure of an ONNX file. Nothing here runs a graph.

mod framing;
pub mod proto;

use std::{collections::HashMap, path::Path};

use breeze_error::{Result, bail, ensure, error};
use breeze_runtime::DType;
use breeze_system::MappedFile;
use bytes::Bytes;
use prost::Message;
pub use proto::Node;
use proto::{Attribute, FLOAT_TENSOR, Graph, Model, Tensor};

use super::recognise::{Format, truncated};
use crate::source::{Encoding, SourceTensor};

/// How many `Identity` nodes are followed to reach a tensor; a file may hold a cycle of them.
const MAX_ALIASES: usize = 8;

#[derive(Debug)]
pub struct Onnx {
    file: MappedFile,
    graph: Graph,
    initializer_by_name: HashMap<String, usize>,
    node_by_output: HashMap<String, usize>,
}

impl Onnx {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Format::Onnx.open(path)?;
        let onnx = Self::parse(file.clone()).map_err(|error| file.blame(error));
        file.release(file.as_ref());
        onnx
    }

    fn parse(file: MappedFile) -> Result<Self> {
        framing::check(file.as_ref())?;
        let model = Model::decode(file.share()).map_err(framing::damaged)?;
        let graph = model.graph.ok_or_else(|| truncated("its header"))?;
        let mut initializer_by_name = HashMap::new();
        for (index, Tensor { name, .. }) in graph.initializers.iter().enumerate() {
            let is_new = initializer_by_name.insert(name.clone(), index).is_none();
            ensure!(is_new, ModelInvalid, "two tensors are named {name}");
        }
        let node_by_output = (graph.nodes.iter().enumerate())
            .flat_map(|(index, node)| node.outputs.iter().map(move |output| (output.clone(), index)))
            .filter(|(output, _)| !output.is_empty())
            .collect();
        Ok(Self { file, graph, initializer_by_name, node_by_output })
    }

    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// A stored tensor: an initializer, a `Constant` node's output, or an `Identity` of either, which is how PyTorch
    /// exports a weight that equals another.
    pub fn initializer(&self, name: &str) -> Result<SourceTensor> {
        let tensor = self.find(name).ok_or_else(|| error!(ModelInvalid, "{} lacks {name}", self.path().display()))?;
        self.source(tensor).map_err(|error| self.file.blame(error.within(name)))
    }

    /// Whether `initializer` would find this name.
    pub fn contains(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    /// Every name that `initializer` finds, the graph's own initializers first.
    pub fn initializer_names(&self) -> impl Iterator<Item = &str> {
        let outputs = self.nodes().iter().flat_map(|node| &node.outputs).filter(|output| self.contains(output));
        self.graph.initializers.iter().map(|tensor| &tensor.name).chain(outputs).map(String::as_str)
    }

    pub fn nodes(&self) -> &[Node] {
        &self.graph.nodes
    }

    /// The node that outputs a value.
    pub fn producer(&self, value: &str) -> Option<&Node> {
        self.node_by_output.get(value).map(|&index| &self.graph.nodes[index])
    }

    /// The nodes that take a value as an input, in the graph's order.
    pub fn consumers(&self, value: &str) -> Vec<&Node> {
        self.nodes().iter().filter(|node| node.inputs.iter().any(|input| input == value)).collect()
    }

    fn find<'a>(&'a self, mut name: &'a str) -> Option<&'a Tensor> {
        for _ in 0..=MAX_ALIASES {
            if let Some(&index) = self.initializer_by_name.get(name) {
                return self.graph.initializers.get(index);
            }
            let node = self.producer(name)?;
            match node.op_type.as_str() {
                "Constant" => return node.attribute("value")?.tensor.as_deref(),
                "Identity" => name = node.inputs.first()?,
                _ => break,
            }
        }
        None
    }

    fn source(&self, tensor: &Tensor) -> Result<SourceTensor> {
        ensure!(tensor.data_location == 0, ModelInvalid, "its values are in another file. Use a single-file export.");
        let shape: Result<Vec<usize>, _> = tensor.dims.iter().map(|&size| usize::try_from(size)).collect();
        let shape = shape.map_err(|_| error!(ModelInvalid, "its shape has a negative size"))?;
        let encoding = match tensor.data_type {
            FLOAT_TENSOR => Encoding::Ggml(DType::F32),
            2 | 9 => Encoding::U8,
            3 => Encoding::I8,
            5 => Encoding::I16,
            6 => Encoding::Ggml(DType::I32),
            7 => Encoding::Ggml(DType::I64),
            10 => Encoding::Ggml(DType::F16),
            11 => Encoding::F64,
            16 => Encoding::Ggml(DType::BF16),
            other => bail!(ModelInvalid, "its type (ONNX id {other}) is not supported. Use a float32 export."),
        };
        let bytes = if tensor.raw_data.is_empty() { listed_values(tensor, encoding) } else { tensor.raw_data.clone() };
        encoding.tensor(shape, &self.file, bytes)
    }
}

/// The values of a tensor that lists them in typed fields, laid out as its raw data would be.
fn listed_values(tensor: &Tensor, encoding: Encoding) -> Bytes {
    let narrow = tensor.int32_data.iter();
    match encoding {
        Encoding::Ggml(DType::F32) => tensor.float_data.iter().flat_map(|value| value.to_le_bytes()).collect(),
        Encoding::F64 => tensor.double_data.iter().flat_map(|value| value.to_le_bytes()).collect(),
        Encoding::Ggml(DType::I64) => tensor.int64_data.iter().flat_map(|value| value.to_le_bytes()).collect(),
        Encoding::Ggml(DType::I32) => narrow.flat_map(|value| value.to_le_bytes()).collect(),
        Encoding::I8 | Encoding::U8 => narrow.map(|&value| value as u8).collect(),
        _ => narrow.flat_map(|&value| (value as u16).to_le_bytes()).collect(),
    }
}

impl Node {
    fn attribute(&self, name: &str) -> Option<&Attribute> {
        self.attributes.iter().find(|attribute| attribute.name == name)
    }

    /// A convolution's stride or dilation along its first axis, which is 1 unless the node says otherwise.
    pub fn spacing(&self, attribute: &str) -> usize {
        self.attribute(attribute).and_then(|attribute| attribute.ints.first()).map_or(1, |&value| value as usize)
    }
}

#[cfg(test)]
mod tests;
