//! Layers that the families share, each written once for every device and weight type.
//!
//! Signals are `[channels, time, batch]`: channels side by side. Dense layers, norms and convolutions then all work on
//! the same rows with nothing transposed between them, and a range of time is a contiguous view.

pub mod attention;
mod conv;
mod linear;
mod noise;
mod norm;
mod relative_layer;
#[cfg(test)]
mod tests;
mod window;

pub use conv::{Conv1d, ConvSpec, ConvTranspose1d, DepthwiseConv1d};
pub use linear::Linear;
pub use noise::Noise;
pub use norm::LayerNorm;
pub use relative_layer::{RelativeLayer, RelativeLayerSpec};
pub use window::{Window, widen};

pub use crate::runtime::kernels::{Activation, Fusion, Pointwise};
