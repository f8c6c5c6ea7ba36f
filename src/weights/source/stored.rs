//! Tensors as files store them: little-endian numbers at any alignment, or ggml's blocks.

use breeze_error::{Result, ensure};
use breeze_runtime::DType;
use breeze_system::MappedFile;
use bytes::Bytes;

use super::{SourceTensor, element_count};

/// Integers beyond 2^24 are rounded, like any `f32`.
#[derive(Clone, Copy, Debug)]
pub enum Encoding {
    /// Any type that ggml has. Its quantized ones occur only in GGUF files, which align them.
    Ggml(DType),
    F64,
    I16,
    I8,
    U8,
}

impl Encoding {
    /// How many values one indivisible block holds, and its size in bytes.
    pub(crate) fn block(self) -> (usize, usize) {
        match self {
            Self::F64 => (1, 8),
            Self::I16 => (1, 2),
            Self::I8 | Self::U8 => (1, 1),
            Self::Ggml(dtype) => (dtype.block_len(), dtype.byte_len(dtype.block_len()).unwrap_or(0)),
        }
    }

    fn decode(self, bytes: &[u8], out: &mut [f32]) {
        fn each<const SIZE: usize>(bytes: &[u8], out: &mut [f32], convert: impl Fn([u8; SIZE]) -> f32) {
            out.iter_mut().zip(bytes.as_chunks().0).for_each(|(value, bytes)| *value = convert(*bytes));
        }
        match self {
            Self::F64 => each(bytes, out, |bytes| f64::from_le_bytes(bytes) as f32),
            Self::I16 => each(bytes, out, |bytes| i16::from_le_bytes(bytes).into()),
            Self::I8 => each(bytes, out, |bytes| i8::from_le_bytes(bytes).into()),
            Self::U8 => each(bytes, out, |[byte]| byte.into()),
            Self::Ggml(dtype) => dtype.decode(bytes, out),
        }
    }

    /// The tensor that `bytes`, a part of `file`, hold. Reading it leaves none of the file's pages resident.
    pub(crate) fn tensor(self, shape: Vec<usize>, file: &MappedFile, bytes: Bytes) -> Result<SourceTensor> {
        let (count, (block_len, block_size)) = (element_count(&shape)?, self.block());
        let fits = count.is_multiple_of(block_len) && count / block_len * block_size == bytes.len();
        ensure!(fits, ModelInvalid, "{} bytes do not fill the shape {shape:?}", bytes.len());
        let file = file.clone();
        Ok(SourceTensor::new(shape, move || {
            let (file, bytes) = (file.clone(), bytes.clone());
            Ok(Box::new(move |first, out| {
                let blocks = first / block_len..(first + out.len()).div_ceil(block_len);
                let stored = &bytes[blocks.start * block_size..blocks.end * block_size];
                if blocks.len() * block_len == out.len() {
                    self.decode(stored, out);
                } else {
                    let mut whole = vec![0.0; blocks.len() * block_len];
                    self.decode(stored, &mut whole);
                    out.copy_from_slice(&whole[first % block_len..][..out.len()]);
                }
                file.release_around(stored);
                Ok(())
            }))
        }))
    }
}
