//! Runs graphs on ggml within a memory budget.

pub mod check;
mod ggml;
mod graph;
mod plan;
pub mod registry;
pub mod release_order;
mod run;
mod tensors;
pub mod testing;

pub use breeze_kernels::Precision;
pub use ggml::{
    device::{Device, DeviceInfo},
    dtype::DType,
    modules::{Modules, locate_modules},
    shape::{self, Shape},
};
pub use graph::{Attended, CachedAttention, Dense, Graph, Norm, Tensor};
pub use plan::{
    budget::{BudgetOption, variable},
    crowd::Crowd,
    ledger::{PerSide, over_budget},
    memory_plan::{Demand, MemoryMode, MemoryPlan, MemoryRequest},
    split::Assignment,
};
pub use run::{
    ahead::Counted,
    batch::{Seat, Sequence},
    compute::Compute,
    session::{Session, Timings},
    shared::Shared,
    state::{Shelved, State},
};
pub use tensors::{
    array::{Array, Input},
    stage::{Mapped, Residency, Stage, Weight},
};
