//! Choosing a token from its logits, inside a graph or on the host.

mod in_graph;
mod on_host;

pub use in_graph::{EXCLUDED, Sampling, guide, penalize};
pub use on_host::Sampler;
