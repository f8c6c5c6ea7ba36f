//! Memory on a device for tensors that outlive a graph: weights and state.

use std::{ops::Range, ptr::NonNull};

use breeze_error::{Result, ensure, error};
use breeze_system::memory::{Pages, Tracked, megabytes};
use ggml_sys::*;

use super::{device::GPU_HEADROOM, shape};
use crate::{DType, Device, Shape};

const HOST_ALIGNMENT: usize = 64;

/// A contiguous tensor's place in a [`Buffer`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub dtype: DType,
    pub shape: Shape,
    pub offset: usize,
    pub bytes: usize,
}

impl Slot {
    /// Places a tensor at `*end`, and moves that past it and the padding that the device wants.
    pub fn append(device: Device, end: &mut usize, dtype: DType, shape: Shape) -> Result<Self> {
        let slot = Self { dtype, shape, offset: *end, bytes: shape::checked_bytes(dtype, shape)? };
        *end += if device.is_cpu() {
            slot.bytes.next_multiple_of(HOST_ALIGNMENT)
        } else {
            // SAFETY: buffer types are never freed, and only the tensor's type and shape are read.
            unsafe {
                let padded = ggml_backend_buft_get_alloc_size(device.buffer_type(), &mut slot.describe());
                padded.next_multiple_of(ggml_backend_buft_get_alignment(device.buffer_type()))
            }
        };
        Ok(slot)
    }

    fn describe(&self) -> ggml_tensor {
        // SAFETY: all zeros is a valid tensor with no data and no operation.
        let mut tensor: ggml_tensor = unsafe { std::mem::zeroed() };
        let [_, rows, planes, volumes] = self.shape;
        let block_bytes = self.dtype.byte_len(self.dtype.block_len()).unwrap_or(1);
        let row_bytes = self.bytes / (rows * planes * volumes);
        tensor.type_ = self.dtype.id();
        tensor.ne = self.shape.map(|len| len as i64);
        tensor.nb = [block_bytes, row_bytes, row_bytes * rows, row_bytes * rows * planes];
        tensor
    }
}

/// Starts as zeros.
pub enum Buffer {
    Host(Pages),
    Gpu { raw: NonNull<ggml_backend_buffer>, tracked: Tracked },
}

// SAFETY: ggml's buffers are not tied to a thread, and writers promise exclusive access to the part they write.
unsafe impl Send for Buffer {}
// SAFETY: as above.
unsafe impl Sync for Buffer {}

impl Buffer {
    pub fn new(device: Device, bytes: usize, allocate_pages: fn(usize) -> Result<Pages>) -> Result<Self> {
        if device.is_cpu() {
            return allocate_pages(bytes).map(Self::Host);
        }
        ensure_headroom(device, bytes)?;
        // SAFETY: buffer types are never freed.
        let raw = NonNull::new(unsafe { ggml_backend_buft_alloc_buffer(device.buffer_type(), bytes.max(1)) });
        let mut buffer =
            Self::Gpu { raw: raw.ok_or_else(|| out_of_memory(device, bytes))?, tracked: Tracked::new(bytes) };
        buffer.clear();
        Ok(buffer)
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Host(pages) => pages.len(),
            Self::Gpu { tracked, .. } => tracked.bytes(),
        }
    }

    fn clear(&mut self) {
        // SAFETY: `&mut` shows that nothing else uses the buffer.
        unsafe { self.clear_shared() }
    }

    /// # Safety
    /// Nothing else reads or writes the buffer meanwhile.
    pub(crate) unsafe fn clear_shared(&self) {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Self::Host(pages) => pages.base().write_bytes(0, pages.len()),
                Self::Gpu { raw, .. } => ggml_backend_buffer_clear(raw.as_ptr(), 0),
            }
        }
    }

    /// Points `tensor` at the slot, for as long as this buffer lives.
    pub(crate) fn bind(&self, slot: &Slot, tensor: &mut ggml_tensor) {
        assert!(slot.offset + slot.bytes <= self.bytes());
        (tensor.buffer, tensor.data) = match self {
            Self::Host(pages) => (std::ptr::null_mut(), pages.base().wrapping_add(slot.offset).cast()),
            Self::Gpu { raw, .. } => {
                // SAFETY: the buffer is live.
                (raw.as_ptr(), unsafe { ggml_backend_buffer_get_base(raw.as_ptr()) }.wrapping_byte_add(slot.offset))
            }
        };
    }

    /// Part of a buffer on the host; `None` on a GPU.
    ///
    /// # Safety
    /// Nothing else reads or writes the range while the result lives.
    #[expect(clippy::mut_from_ref, reason = "threads fill different parts of one buffer")]
    pub(crate) unsafe fn host_bytes(&self, range: Range<usize>) -> Option<&mut [u8]> {
        let Self::Host(pages) = self else { return None };
        assert!(range.start <= range.end && range.end <= pages.len());
        // SAFETY: the range is within the pages, and the caller has it alone.
        Some(unsafe { std::slice::from_raw_parts_mut(pages.base().add(range.start), range.len()) })
    }

    /// Copies in an even number of bytes, which every tensor type has.
    ///
    /// # Safety
    /// Nothing else reads or writes them meanwhile.
    pub(crate) unsafe fn write(&self, offset: usize, bytes: &[u8]) {
        let slot = Slot { dtype: DType::F16, shape: [bytes.len() / 2, 1, 1, 1], offset, bytes: bytes.len() };
        let mut tensor = slot.describe();
        self.bind(&slot, &mut tensor);
        // SAFETY: `bind` checked that the slot is within the buffer, and the caller has it alone.
        unsafe {
            match self.host_bytes(offset..offset + bytes.len()) {
                Some(target) => target.copy_from_slice(bytes),
                None => ggml_backend_tensor_set(&mut tensor, bytes.as_ptr().cast(), 0, bytes.len()),
            }
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        if let Self::Gpu { raw, .. } = self {
            // SAFETY: the buffer is ours, and every graph that is bound to it holds it alive.
            unsafe { ggml_backend_buffer_free(raw.as_ptr()) };
        }
    }
}

pub(crate) fn ensure_headroom(device: Device, bytes: usize) -> Result<()> {
    let (free, _) = device.free_and_total_bytes();
    ensure!(
        device.is_cpu() || free >= bytes.saturating_add(GPU_HEADROOM),
        MemoryBudget,
        "{} has {} free, and {} more are needed. Free some of it, quantize the model, or use device 'cpu'",
        device.name(),
        megabytes(free),
        megabytes(bytes.saturating_add(GPU_HEADROOM) - free)
    );
    Ok(())
}

pub(crate) fn out_of_memory(device: Device, bytes: usize) -> breeze_error::Error {
    error!(MemoryBudget, "Cannot allocate {} on {}", megabytes(bytes), device.name())
}
