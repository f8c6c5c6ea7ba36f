//! Running graphs: what an engine owns for it, and what one request holds.

pub mod allocator;
pub mod batch;
pub mod compute;
pub mod cpu;
pub mod program;
pub mod results;
pub mod seats;
pub mod session;
pub mod shared;
pub mod state;
