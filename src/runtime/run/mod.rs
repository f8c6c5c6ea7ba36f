//! Running graphs: what an engine owns for it, and what one request holds.

pub mod ahead;
pub mod allocator;
pub mod batch;
pub mod compute;
pub mod cpu;
pub mod program;
pub mod replayed;
pub mod results;
pub mod seats;
pub mod session;
pub mod shared;
pub mod state;
pub mod streams;
