//! Safe ownership of ggml, and the kernels of our own.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod arenas;
mod array;
mod available;
mod backend;
mod background;
mod batch;
mod budget;
mod buffer;
mod compute;
mod device;
mod dtype;
mod graph;
mod host_buffer;
pub mod kernels;
pub mod memory;
mod pacer;
mod paging;
mod placement;
mod plan;
mod program;
pub mod registry;
mod rehearsal;
pub(crate) mod release_order;
mod results;
mod session;
pub mod shape;
mod split;
mod stage;
mod state;
#[cfg(test)]
pub mod testing;

pub use array::{Array, Input};
pub use available::available_bytes;
pub use batch::{Seat, Sequence};
pub use budget::{PerSide, over_budget};
pub use compute::{Compute, Place};
pub use device::{Device, DeviceInfo, Modules, locate_modules};
pub use dtype::DType;
pub use graph::{Attended, CachedAttention, Dense, Graph, Norm, Tensor};
pub use pacer::{Pacer, Pause, run_to_end};
pub use plan::{Demand, MemoryMode, MemoryRequest, Plan};
pub use session::{Session, Timings};
pub use shape::Shape;
pub use split::Assignment;
pub use stage::{Mapped, Residency, Stage, Weight};
pub use state::State;
