//! Chinese.

pub mod cangjie;
pub(super) mod numbers;
