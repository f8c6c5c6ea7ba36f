//! Long work that its host advances a slice at a time, and can cancel.

mod background;
mod control;
mod pacer;

pub use control::{Control, Phase, Progress};
pub use pacer::{Pacer, Pause, run_to_end};
