//! A step's activations, rounded to bytes in blocks that match those of the weights.

use bytemuck::{Pod, Zeroable, cast};

use crate::{
    blocks::{BLOCK, LONG_BLOCK, plain_data},
    rounding::to_bytes,
};

pub trait Input: Pod {
    /// The values in it.
    const LEN: usize;

    fn round(values: &[f32]) -> Self;
}

plain_data!(ShortInput, LongInput);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct ShortInput {
    pub values: [i8; BLOCK],
    pub scale: f32,
}

impl Input for ShortInput {
    const LEN: usize = BLOCK;

    #[inline(always)]
    fn round(values: &[f32]) -> Self {
        let (values, scale) = to_bytes(&values.as_chunks().0[0]);
        Self { values, scale }
    }
}

/// Whole cache lines.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct LongInput {
    pub values: [[i8; BLOCK]; 8],
    /// Of each 16 values. They carry the offsets of the weights.
    pub sums: [i16; 16],
    /// In each lane.
    pub scale: [f32; 8],
}

impl Input for LongInput {
    const LEN: usize = LONG_BLOCK;

    #[inline(always)]
    fn round(values: &[f32]) -> Self {
        let (values, scale) = to_bytes::<LONG_BLOCK>(&values.as_chunks().0[0]);
        let mut input = Self { values: cast(values), scale: [scale; 8], ..Zeroable::zeroed() };
        for (sum, values) in input.sums.iter_mut().zip(values.as_chunks::<16>().0) {
            *sum = values.iter().map(|&value| i16::from(value)).sum();
        }
        input
    }
}
