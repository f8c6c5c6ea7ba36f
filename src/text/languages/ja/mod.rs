//! Japanese.

pub mod dictionary;
