//! A first pass over the wire format. It tells a truncated file from a damaged one, and bounds what decoding
//! allocates: two bytes of a file can stand for a structure of two hundred.

use breeze_error::{Error, Result, ensure, error};
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};

use super::proto::field;
use crate::formats::recognise::truncated;

/// Piper's graphs, the largest that we read, have about a twentieth of this.
const MAX_FIELDS: usize = 2_000_000;

#[derive(Clone, Copy, PartialEq)]
enum Message {
    Model,
    Graph,
    Node,
    Attribute,
    Leaf,
}

impl Message {
    fn child(self, tag: u32) -> Option<Self> {
        match (self, tag) {
            (Self::Model, field::MODEL_GRAPH) => Some(Self::Graph),
            (Self::Graph, field::GRAPH_NODE) => Some(Self::Node),
            (Self::Node, field::NODE_ATTRIBUTE) => Some(Self::Attribute),
            (Self::Graph, field::GRAPH_INITIALIZER) | (Self::Attribute, field::ATTRIBUTE_TENSOR) => Some(Self::Leaf),
            _ => None,
        }
    }
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    error!(ModelInvalid, "the ONNX data is damaged ({cause}). Download it again.")
}

pub fn check(model: &[u8]) -> Result<()> {
    walk(model, Message::Model, &mut 0)
}

fn walk(mut bytes: &[u8], message: Message, field_count: &mut usize) -> Result<()> {
    while !bytes.is_empty() {
        *field_count += 1;
        ensure!(*field_count <= MAX_FIELDS, ModelInvalid, "the graph has more than {MAX_FIELDS} fields");
        let (tag, wire_type) = decode_key(&mut bytes).map_err(damaged)?;
        if wire_type != WireType::LengthDelimited {
            skip_field(wire_type, tag, &mut bytes, DecodeContext::default()).map_err(damaged)?;
            continue;
        }
        let len = decode_varint(&mut bytes).map_err(damaged)?.try_into().unwrap_or(usize::MAX);
        let body = bytes.split_off(..len).ok_or_else(|| match message {
            Message::Model => truncated("its graph"),
            _ => damaged("a field is longer than its message"),
        })?;
        if let Some(child) = message.child(tag) {
            walk(body, child, field_count)?;
        }
    }
    Ok(())
}
