//! Instructions of arm64 that stable Rust has no intrinsics for, or that the compiler would not choose.

use std::arch::{aarch64::*, asm};

/// Adds to each lane the products of its four signed bytes in `a` and `b`.
#[target_feature(enable = "neon,dotprod")]
#[inline]
pub fn dot(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: it changes only that register.
    unsafe {
        asm!("sdot {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) sums, in(vreg) a, in(vreg) b, options(pure, nomem, nostack, preserves_flags))
    };
    sums
}

/// The same with one lane of `b` for all.
#[target_feature(enable = "neon,dotprod")]
#[inline]
pub fn dot_with_lane<const LANE: usize>(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: it changes only that register.
    unsafe {
        asm!("sdot {:v}.4s, {:v}.16b, {:v}.4b[{}]", inout(vreg) sums, in(vreg) a, in(vreg) b, const LANE, options(pure, nomem, nostack, preserves_flags))
    };
    sums
}

/// `a` and `b` are two rows of eight signed bytes each. Lane `2 * i + j` gains the product of `a`'s row `i` and `b`'s row `j`.
#[target_feature(enable = "neon,i8mm")]
#[inline]
pub fn multiply_pairs(mut sums: int32x4_t, a: int8x16_t, b: int8x16_t) -> int32x4_t {
    // SAFETY: it changes only that register.
    unsafe {
        asm!("smmla {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) sums, in(vreg) a, in(vreg) b, options(pure, nomem, nostack, preserves_flags))
    };
    sums
}

#[inline(always)]
pub fn from_half(bytes: [u8; 2]) -> f32 {
    let value;
    // SAFETY: every arm64 has the instruction, which changes only that register.
    unsafe {
        asm!("fcvt {:s}, {:h}", lateout(vreg) value, in(vreg) i16::from_le_bytes(bytes), options(pure, nomem, nostack, preserves_flags))
    };
    value
}

#[inline(always)]
pub fn from_halves(halves: uint16x8_t) -> [float32x4_t; 2] {
    let (low, high);
    // SAFETY: every arm64 has the instructions, which change only those registers.
    unsafe {
        asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) low, in(vreg) halves, options(pure, nomem, nostack, preserves_flags));
        asm!("fcvtl2 {:v}.4s, {:v}.8h", lateout(vreg) high, in(vreg) halves, options(pure, nomem, nostack, preserves_flags));
    }
    [low, high]
}

/// Given the intrinsics, the compiler widens each word anew wherever its lane is used.
#[inline(always)]
pub fn widened(words: int16x8_t) -> [i32; 8] {
    let (low, high): (int32x4_t, int32x4_t);
    // SAFETY: every arm64 has the instructions, which change only those registers.
    unsafe {
        asm!("sxtl {:v}.4s, {:v}.4h", lateout(vreg) low, in(vreg) words, options(pure, nomem, nostack, preserves_flags));
        asm!("sxtl2 {:v}.4s, {:v}.8h", lateout(vreg) high, in(vreg) words, options(pure, nomem, nostack, preserves_flags));
    }
    bytemuck::cast([low, high])
}

/// The nearest whole numbers to `values * factor`, which must fit in a byte.
#[inline(always)]
pub fn nearest_bytes(values: [f32; 16], factor: f32) -> [i8; 16] {
    // SAFETY: every arm64 has the instructions.
    bytemuck::cast(unsafe {
        let wholes =
            bytemuck::cast::<_, [float32x4_t; 4]>(values).map(|part| vcvtnq_s32_f32(vmulq_n_f32(part, factor)));
        let [a, b, c, d] = wholes.map(|part| vreinterpretq_s8_s32(part));
        vuzp1q_s8(vuzp1q_s8(a, b), vuzp1q_s8(c, d))
    })
}
