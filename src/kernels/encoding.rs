//! How the values of a weight lie in its file.

use std::fmt::Debug;

/// The layouts that a kernel reads as they are. All others are decoded first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Floats,
    /// Blocks of a half-precision scale and 32 signed bytes.
    ScaledBytes,
    /// ggml's blocks of 256 weights, of four and of six bits.
    Q4K,
    Q6K,
    Other,
}

pub trait Encoding: Debug + Send + Sync + 'static {
    fn layout(&self) -> Layout;

    /// The values that are encoded together, and the bytes that they take.
    fn block(&self) -> (usize, usize);

    /// `bytes` are the whole blocks that fill `values`.
    fn decode(&self, bytes: &[u8], values: &mut [f32]);
}
