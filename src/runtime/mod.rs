//! Safe ownership of ggml, and the kernels of our own.

mod array;
mod backend;
mod background;
mod buffer;
mod compute;
mod device;
mod dtype;
mod graph;
mod host_buffer;
pub mod kernels;
pub mod memory;
mod pacer;
mod program;
pub mod registry;
pub(crate) mod release_order;
mod session;
pub mod shape;
mod stage;
mod state;
#[cfg(test)]
pub mod testing;

pub use array::{Array, Input};
pub use compute::Compute;
pub use device::{Device, DeviceInfo, Modules, locate_modules};
pub use dtype::DType;
pub use graph::{Attended, Graph, Tensor};
pub use pacer::{Pacer, Pause, run_to_end};
pub use session::{Session, Timings};
pub use shape::Shape;
pub use stage::{Mapped, Residency, Stage, Weight};
pub use state::State;
