//! When work runs and when it must stop: tasks, and their end with a thread or the process.

pub mod exit;
pub mod mailbox;
pub mod owner;
pub mod task;
