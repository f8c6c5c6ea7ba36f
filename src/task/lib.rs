//! Long work that its host advances a slice at a time, and can cancel, and the threads that help with it.

mod background;
mod control;
mod pacer;
mod team;

pub use control::{Control, Phase, Progress};
pub use pacer::{Pacer, Pause, Place, run_to_end};
pub use team::{Tasks, Team};
