//! The first stage: removes markup and typing noise.

pub mod clean;
mod rules;
