//! Tensor shapes in ggml's axis order: axis 0 is the contiguous one.

use breeze_error::{Result, ensure};

use crate::DType;

pub type Shape = [usize; 4];

/// GPU kernels index with 32 bits.
const MAX_ELEMENTS: usize = i32::MAX as usize;

/// Fills missing axes with 1. More than four give a shape that [`checked_bytes`] refuses.
pub fn padded(axes: &[usize]) -> Shape {
    if axes.len() > 4 { [0; 4] } else { std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or(1)) }
}

pub fn elements(shape: Shape) -> usize {
    shape.into_iter().fold(1, usize::saturating_mul)
}

/// The size of a contiguous tensor, if ggml can hold one of this shape.
pub fn checked_bytes(dtype: DType, shape: Shape) -> Result<usize> {
    let count = elements(shape);
    ensure!(count <= MAX_ELEMENTS, Limit, "A tensor of shape {shape:?} is too large");
    let possible = count > 0 && shape[0].is_multiple_of(dtype.block_len());
    let bytes = dtype.byte_len(count).filter(|_| possible);
    bytes.ok_or_else(|| breeze_error::error!(ModelInvalid, "A {} tensor cannot have the shape {shape:?}", dtype.name()))
}
