//! Names, and finding, converting, caching and opening the models that they stand for. None of it needs an engine.

pub mod cache;
mod conversion;
pub mod listing;
pub mod prepare;
mod resolve;
pub mod shared;
pub mod stored;
pub mod tools;
pub mod verification;

pub use prepare::ModelOptions;
