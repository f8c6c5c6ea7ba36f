//! The tensors that outlive a graph: arrays on the host, weights, and state.

pub mod array;
pub mod stage;
pub mod state;
