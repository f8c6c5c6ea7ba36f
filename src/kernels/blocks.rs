//! The quantized types that kernels read as GGUF files have them.

/// Declares that any bits are a value of these types, which must be numbers in C's layout, with no padding.
macro_rules! plain_data {
    ($($type:ty),+) => {$(
        // SAFETY: it is numbers in C's layout, with no padding.
        unsafe impl bytemuck::Zeroable for $type {}
        // SAFETY: as above.
        unsafe impl bytemuck::Pod for $type {}
    )+};
}
pub(crate) use plain_data;

plain_data!(Q8, Q4K, Q6K);

/// The weights in a block of Q8_0, or in a part of a longer block.
pub const BLOCK: usize = 32;
pub const LONG_BLOCK: usize = 8 * BLOCK;

/// A weight is `scale * its signed byte`. Every scale here is F16.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Q8 {
    pub scale: [u8; 2],
    pub values: [u8; BLOCK],
}

/// A weight is `scale * its part's scale * its 4 bits - floor * its part's floor`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Q4K {
    pub scale: [u8; 2],
    pub floor: [u8; 2],
    /// Six bits for each part's scale and floor.
    pub parts: [u8; 12],
    /// Two parts in each: one in the low bits, and the next in the high ones.
    pub values: [[u8; BLOCK]; 4],
}

impl Q4K {
    /// A byte for each part.
    #[inline(always)]
    pub fn scales_and_floors(&self) -> [u64; 2] {
        // The first four of each kind have a byte of their own, and lend its top two bits to the last four.
        let [scales, floors, rest]: [u32; 3] = bytemuck::cast(self.parts);
        let eight = |first: u32, low: u32| {
            u64::from(first & 0x3f3f_3f3f) | u64::from(low & 0x0f0f_0f0f | first >> 2 & 0x3030_3030) << 32
        };
        [eight(scales, rest), eight(floors, rest >> 4)]
    }
}

/// A weight is `scale * the scale of its 16 * (its 6 bits - 32)`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Q6K {
    /// For each half, four parts of 32 weights: the first two in the low four bits, and the others in the high ones.
    pub low: [[[u8; BLOCK]; 2]; 2],
    /// For each half, the other two bits of all four parts.
    pub high: [[u8; BLOCK]; 2],
    pub scales: [i8; 16],
    pub scale: [u8; 2],
}
