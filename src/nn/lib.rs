//! Layers that the families share, each written once for every device and weight type.
//!
//! Signals are `[channels, time, batch]`: channels side by side. Dense layers, norms and convolutions then all work on
//! the same rows with nothing transposed between them, and a range of time is a contiguous view.

mod adaptive_norm;
pub mod attention;
mod causal;
mod conv;
mod decoder;
mod harmonic;
mod kv_cache;
mod linear;
mod lstm;
mod noise;
mod norm;
mod relative_layer;
mod residual_stack;
mod rotary;
pub mod sampling;
#[cfg(test)]
mod signal_tests;
mod stft;
#[cfg(test)]
mod tests;
mod transformer;
mod transformer_shape;
mod window;

pub use adaptive_norm::AdaptiveNorm;
pub use breeze_kernels::{Activation, Fusion, Pointwise};
pub use causal::{CausalConv1d, Histories, History};
pub use conv::{Conv1d, ConvSpec, ConvTranspose1d, DepthwiseConv1d};
pub use decoder::{Continuation, Decoder, NextRows};
pub use harmonic::{HarmonicSource, PitchSpan};
pub use kv_cache::{CacheAccess, KvCache, ShelvedCache};
pub use linear::Linear;
pub use lstm::Lstm;
pub use noise::Noise;
pub use norm::LayerNorm;
pub use relative_layer::{RelativeLayer, RelativeLayerSpec};
pub use residual_stack::{apply_block, average_blocks};
pub use rotary::{Rotary, RotaryScaling};
pub use stft::{InverseStft, Stft, phase};
pub use transformer::{BranchEnd, LayerStyle, Transformer};
pub use transformer_shape::TransformerShape;
pub use window::{Window, widen};
