//! What is particular to one language.

pub(crate) mod en;
pub mod ja;
