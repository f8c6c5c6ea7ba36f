//! The element types that tensors are stored in, and conversion to and from `f32`.

use breeze_kernels::{Encoding, Layout};
use half::{bf16, f16, slice::HalfFloatSliceExt};

/// The discriminants are ggml's, which GGUF files use too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u32)]
pub enum DType {
    F32 = 0,
    F16 = 1,
    Q4_0 = 2,
    Q4_1 = 3,
    Q5_0 = 6,
    Q5_1 = 7,
    Q8_0 = 8,
    Q2K = 10,
    Q3K = 11,
    Q4K = 12,
    Q5K = 13,
    Q6K = 14,
    I32 = 26,
    I64 = 27,
    BF16 = 30,
}

use DType::*;

impl DType {
    const ALL: [Self; 15] = [F32, F16, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2K, Q3K, Q4K, Q5K, Q6K, I32, I64, BF16];

    /// Name, elements in a block, bytes in a block.
    const fn traits(self) -> (&'static str, usize, usize) {
        match self {
            F32 => ("f32", 1, 4),
            F16 => ("f16", 1, 2),
            BF16 => ("bf16", 1, 2),
            I32 => ("i32", 1, 4),
            I64 => ("i64", 1, 8),
            Q4_0 => ("q4_0", 32, 18),
            Q4_1 => ("q4_1", 32, 20),
            Q5_0 => ("q5_0", 32, 22),
            Q5_1 => ("q5_1", 32, 24),
            Q8_0 => ("q8_0", 32, 34),
            Q2K => ("q2_k", 256, 84),
            Q3K => ("q3_k", 256, 110),
            Q4K => ("q4_k", 256, 144),
            Q5K => ("q5_k", 256, 176),
            Q6K => ("q6_k", 256, 210),
        }
    }

    pub fn from_id(id: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|dtype| dtype.id() == id)
    }

    pub const fn id(self) -> u32 {
        self as u32
    }

    pub const fn name(self) -> &'static str {
        self.traits().0
    }

    /// Elements that are quantized together. A row holds a whole number of blocks.
    pub const fn block_len(self) -> usize {
        self.traits().1
    }

    pub const fn is_quantized(self) -> bool {
        self.block_len() > 1
    }

    /// `None` unless `elements` fills whole blocks and its size fits a `usize`.
    pub fn byte_len(self, elements: usize) -> Option<usize> {
        let (_, block_len, block_bytes) = self.traits();
        elements.is_multiple_of(block_len).then(|| (elements / block_len).checked_mul(block_bytes))?
    }

    /// # Panics
    /// Unless `bytes` holds exactly `values.len()` elements, aligned as its blocks need.
    pub fn decode(self, bytes: &[u8], values: &mut [f32]) {
        assert_eq!(self.byte_len(values.len()), Some(bytes.len()));
        fn each<const N: usize>(bytes: &[u8], values: &mut [f32], convert: impl Fn([u8; N]) -> f32) {
            values.iter_mut().zip(bytes.as_chunks().0).for_each(|(value, &element)| *value = convert(element));
        }
        match self {
            F32 => bytemuck::cast_slice_mut(values).copy_from_slice(bytes),
            F16 => match bytemuck::try_cast_slice::<u8, u16>(bytes) {
                Ok(bits) => half::slice::HalfBitsSliceExt::reinterpret_cast::<f16>(bits).convert_to_f32_slice(values),
                Err(_) => each(bytes, values, |element| f16::from_le_bytes(element).to_f32()),
            },
            BF16 => each(bytes, values, |element| f32::from_bits(u32::from(u16::from_le_bytes(element)) << 16)),
            I32 => each(bytes, values, |element| i32::from_le_bytes(element) as f32),
            I64 => each(bytes, values, |element| i64::from_le_bytes(element) as f32),
            _ => {
                assert!(values.is_empty() || bytes.as_ptr().cast::<u16>().is_aligned());
                // SAFETY: the type is one of ggml's, and the assertions tie both lengths to whole, aligned blocks.
                unsafe {
                    if let Some(to_float) = (*ggml_sys::ggml_get_type_traits(self.id())).to_float {
                        to_float(bytes.as_ptr().cast(), values.as_mut_ptr(), values.len() as i64);
                    }
                }
            }
        }
    }

    /// Quantized types need finite values.
    ///
    /// # Panics
    /// Unless `bytes` has room for exactly `values`, which are whole rows of whole blocks.
    pub fn encode(self, values: &[f32], row_len: usize, bytes: &mut [u8]) {
        assert_eq!(self.byte_len(values.len()), Some(bytes.len()));
        fn each<const N: usize>(values: &[f32], bytes: &mut [u8], convert: impl Fn(f32) -> [u8; N]) {
            bytes.as_chunks_mut().0.iter_mut().zip(values).for_each(|(element, &value)| *element = convert(value));
        }
        match self {
            _ if values.is_empty() => {}
            F32 => bytes.copy_from_slice(bytemuck::cast_slice(values)),
            F16 => match bytemuck::try_cast_slice_mut::<u8, u16>(bytes) {
                Ok(bits) => {
                    half::slice::HalfBitsSliceExt::reinterpret_cast_mut::<f16>(bits).convert_from_f32_slice(values);
                }
                Err(_) => each(values, bytes, |value| f16::from_f32(value).to_le_bytes()),
            },
            BF16 => each(values, bytes, |value| bf16::from_f32(value).to_le_bytes()),
            I32 => each(values, bytes, |value| (value as i32).to_le_bytes()),
            I64 => each(values, bytes, |value| (value as i64).to_le_bytes()),
            _ => {
                assert!(values.len().is_multiple_of(row_len) && row_len.is_multiple_of(self.block_len()));
                assert!(bytes.as_ptr().cast::<u16>().is_aligned());
                let (rows, output) = ((values.len() / row_len) as i64, bytes.as_mut_ptr().cast());
                // SAFETY: the assertions tie both lengths to whole rows of whole, aligned blocks, and none of these
                // types needs an importance matrix.
                unsafe {
                    ggml_sys::ggml_quantize_chunk(
                        self.id(),
                        values.as_ptr(),
                        output,
                        0,
                        rows,
                        row_len as i64,
                        std::ptr::null(),
                    );
                }
            }
        }
    }
}

impl Encoding for DType {
    fn layout(&self) -> Layout {
        match self {
            F32 => Layout::Floats,
            Q8_0 => Layout::ScaledBytes,
            Q4K => Layout::Q4K,
            Q6K => Layout::Q6K,
            _ => Layout::Other,
        }
    }

    fn block(&self) -> (usize, usize) {
        let (_, block_len, block_bytes) = self.traits();
        (block_len, block_bytes)
    }

    fn decode(&self, bytes: &[u8], values: &mut [f32]) {
        DType::decode(*self, bytes, values);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn block_sizes_are_those_of_ggml() {
        for dtype in DType::ALL {
            // SAFETY: the id is one of ggml's, whose traits are static.
            let traits = unsafe { &*ggml_sys::ggml_get_type_traits(dtype.id()) };
            assert_eq!(dtype.block_len() as i64, traits.blck_size, "{dtype:?}");
            assert_eq!(dtype.byte_len(dtype.block_len()), Some(traits.type_size), "{dtype:?}");
        }
    }

    #[test]
    fn values_survive_encoding_within_the_step_of_the_type() {
        let values: Vec<f32> = (0..512).map(|index| (index as f32 * 0.37).sin()).collect();
        for (dtype, step) in
            [(F32, 0.0), (F16, 1.0 / 2048.0), (BF16, 1.0 / 256.0), (Q8_0, 1.0 / 127.0), (Q4K, 2.0 / 15.0)]
        {
            let mut bytes = vec![0; dtype.byte_len(512).unwrap()];
            let mut decoded = vec![0.0; 512];
            dtype.encode(&values, 256, &mut bytes);
            DType::decode(dtype, &bytes, &mut decoded);
            assert!(values.iter().zip(&decoded).all(|(a, b)| (a - b).abs() <= step), "{dtype:?}");
        }
    }
}
