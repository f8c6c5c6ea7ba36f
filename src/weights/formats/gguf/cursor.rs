//! Bounds-checked reading of GGUF's little-endian primitives.

use breeze_error::{Result, error};

use crate::formats::recognise::truncated;

pub struct Cursor<'a> {
    pub rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        self.rest.split_off(..len).ok_or_else(|| truncated("its header"))
    }

    pub fn array<const SIZE: usize>(&mut self) -> Result<[u8; SIZE]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or_else(|| truncated("its header"))?;
        self.rest = rest;
        Ok(*bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// A 64-bit count, length or offset. One beyond the address space fails the bounds check that follows.
    pub fn size(&mut self) -> Result<usize> {
        Ok(u64::from_le_bytes(self.array()?).try_into().unwrap_or(usize::MAX))
    }

    pub fn string(&mut self) -> Result<&'a [u8]> {
        let len = self.size()?;
        self.take(len)
    }

    /// A metadata key or a tensor's name.
    pub fn name(&mut self) -> Result<&'a str> {
        let name = Some(self.string()?).filter(|name| name.len() <= usize::from(u16::MAX));
        name.and_then(|name| str::from_utf8(name).ok())
            .ok_or_else(|| error!(ModelInvalid, "a name in the header is not text. The file is damaged."))
    }
}

pub fn put_size(out: &mut Vec<u8>, size: usize) {
    out.extend((size as u64).to_le_bytes());
}

pub fn put_string(out: &mut Vec<u8>, text: &str) {
    put_size(out, text.len());
    out.extend(text.as_bytes());
}
