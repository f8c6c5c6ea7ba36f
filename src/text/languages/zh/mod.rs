//! Chinese.

pub mod cangjie;
