//! Running graphs: what an engine owns for it, and what one request holds.

pub mod batch;
pub mod compute;
pub mod program;
pub mod results;
pub mod session;
pub mod state;
