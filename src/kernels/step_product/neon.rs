//! Blocks of weights times rounded activations, with arm64's dot products.

use std::arch::aarch64::*;

use bytemuck::cast;

use super::{
    Block, STREAMS, Steps,
    inputs::{LongInput, ShortInput},
};
use crate::{
    blocks::{Q4K, Q6K, Q8},
    simd::{
        Neon,
        arm::{dot, from_half, widened},
    },
};

impl Steps for Neon<true> {
    type Sum = float32x4_t;
    const ROWS_AT_ONCE: usize = 4;

    #[inline(always)]
    fn totals(self, [a, b, c, d]: [float32x4_t; STREAMS]) -> [f32; STREAMS] {
        // SAFETY: `self` proves that the CPU has the instructions.
        cast(unsafe { vpaddq_f32(vpaddq_f32(a, b), vpaddq_f32(c, d)) })
    }
}

#[target_feature(enable = "neon,dotprod")]
#[inline]
fn dot_of_32(weights: [int8x16_t; 2], values: [i8; 32]) -> int32x4_t {
    let values: [int8x16_t; 2] = cast(values);
    dot(dot(vdupq_n_s32(0), weights[0], values[0]), weights[1], values[1])
}

/// Sixteen words of a block times the sums of its activations.
#[target_feature(enable = "neon")]
#[inline]
fn offsets([first, second]: [int16x8_t; 2], input: &LongInput) -> int32x4_t {
    let sums: [int16x8_t; 2] = cast(input.sums);
    let low =
        vmlal_s16(vmull_s16(vget_low_s16(first), vget_low_s16(sums[0])), vget_low_s16(second), vget_low_s16(sums[1]));
    vmlal_high_s16(vmlal_high_s16(low, first, sums[0]), second, sums[1])
}

impl Block<Neon<true>> for Q8 {
    type Input = ShortInput;

    #[inline(always)]
    fn add_products<const ROWS: usize>(
        &self,
        _: Neon<true>,
        inputs: [&ShortInput; ROWS],
        sums: &mut [float32x4_t; ROWS],
    ) {
        let scale = from_half(self.scale);
        for (sum, input) in sums.iter_mut().zip(inputs) {
            // SAFETY: the `Neon` proves that the CPU has the instructions.
            *sum = unsafe {
                vfmaq_n_f32(*sum, vcvtq_f32_s32(dot_of_32(cast(self.values), input.values)), scale * input.scale)
            };
        }
    }
}

impl Block<Neon<true>> for Q4K {
    type Input = LongInput;

    #[inline(always)]
    fn add_products<const ROWS: usize>(
        &self,
        _: Neon<true>,
        inputs: [&LongInput; ROWS],
        sums: &mut [float32x4_t; ROWS],
    ) {
        let [scales, floors] = self.scales_and_floors();
        // SAFETY: the `Neon` proves that the CPU has the instructions.
        unsafe {
            let (scales, floors) = (widened(vmovl_s8(vcreate_s8(scales))), vmovl_s8(vcreate_s8(floors)));
            let mut totals = [vdupq_n_s32(0); ROWS];
            for (pair, &both) in self.values.iter().enumerate() {
                let ([first, second], nibble): ([uint8x16_t; 2], _) = (cast(both), vdupq_n_u8(0x0f));
                let parts = [
                    [vandq_u8(first, nibble), vandq_u8(second, nibble)],
                    [vshrq_n_u8::<4>(first), vshrq_n_u8::<4>(second)],
                ];
                for (total, input) in totals.iter_mut().zip(inputs) {
                    for (part, weights) in (2 * pair..).zip(parts) {
                        *total = vmlaq_n_s32(*total, dot_of_32(cast(weights), input.values[part]), scales[part]);
                    }
                }
            }
            let floors = [vzip1q_s16(floors, floors), vzip2q_s16(floors, floors)];
            let (scale, floor) = (from_half(self.scale), from_half(self.floor));
            for ((sum, total), input) in sums.iter_mut().zip(totals).zip(inputs) {
                let products = vmulq_n_f32(vcvtq_f32_s32(total), scale);
                let products = vfmsq_n_f32(products, vcvtq_f32_s32(offsets(floors, input)), floor);
                *sum = vfmaq_n_f32(*sum, products, input.scale[0]);
            }
        }
    }
}

impl Block<Neon<true>> for Q6K {
    type Input = LongInput;

    #[inline(always)]
    fn add_products<const ROWS: usize>(
        &self,
        _: Neon<true>,
        inputs: [&LongInput; ROWS],
        sums: &mut [float32x4_t; ROWS],
    ) {
        // SAFETY: the `Neon` proves that the CPU has the instructions.
        unsafe {
            let scales = [vmovl_s8(vget_low_s8(cast(self.scales))), vmovl_high_s8(cast(self.scales))];
            let mut totals = [vdupq_n_s32(0); ROWS];
            for (half, scales) in scales.into_iter().enumerate() {
                let (lows, highs): ([uint8x16_t; 4], [uint8x16_t; 2]) = (cast(self.low[half]), cast(self.high[half]));
                let scales = widened(scales);
                for (side, high) in highs.into_iter().enumerate() {
                    let (first, second) = (lows[side], lows[2 + side]);
                    // Each part has its four low bits under its two high ones, and then two bits to clear.
                    let parts = [
                        vsliq_n_u8::<4>(first, high),
                        vsliq_n_u8::<4>(second, vshrq_n_u8::<2>(high)),
                        vsriq_n_u8::<4>(high, first),
                        vsriq_n_u8::<4>(vshrq_n_u8::<2>(high), second),
                    ];
                    for (part, weights) in parts.into_iter().enumerate() {
                        let weights = cast(vandq_u8(weights, vdupq_n_u8(0x3f)));
                        for (total, input) in totals.iter_mut().zip(inputs) {
                            let values: [int8x16_t; 2] = cast(input.values[4 * half + part]);
                            *total = vmlaq_n_s32(
                                *total,
                                dot(vdupq_n_s32(0), weights, values[side]),
                                scales[2 * part + side],
                            );
                        }
                    }
                }
            }
            let scale = from_half(self.scale);
            for ((sum, total), input) in sums.iter_mut().zip(totals).zip(inputs) {
                let total = vsubq_s32(total, vshlq_n_s32::<5>(offsets(scales, input)));
                *sum = vfmaq_n_f32(*sum, vcvtq_f32_s32(total), scale * input.scale[0]);
            }
        }
    }
}
