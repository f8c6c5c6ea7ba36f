//! Gives ggml's graph allocator host memory that goes straight back to the system.
//!
//! ggml's own CPU buffers come from `malloc`, and glibc keeps a freed one resident at the top of the arena of whichever
//! pool thread took it, where `malloc_trim` does not reach: megabytes for each thread, for the life of the process.

use std::{
    cell::Cell,
    ffi::{c_char, c_void},
    ptr::null_mut,
};

use ggml_sys::*;
use memmap2::MmapMut;

const ALIGNMENT: usize = 64;

/// A buffer type for one graph allocator, which holds one buffer at a time. All but the last field are
/// `ggml_backend_buffer_type` of the pinned ggml-backend-impl.h; null functions get ggml's defaults.
#[repr(C)]
pub(crate) struct HostBufferType {
    get_name: extern "C" fn(&Self) -> *const c_char,
    alloc_buffer: extern "C" fn(&Self, usize) -> *mut ggml_backend_buffer,
    alloc_buffer_n: *mut c_void,
    get_alignment: extern "C" fn(&Self) -> usize,
    get_max_size: *mut c_void,
    get_alloc_size: *mut c_void,
    get_alloc_size_n: *mut c_void,
    is_host: extern "C" fn(&Self) -> bool,
    device: *mut c_void,
    context: *mut c_void,
    memory: Cell<Option<MmapMut>>,
}

impl HostBufferType {
    pub fn new() -> Box<Self> {
        Box::new(Self {
            get_name: Self::name,
            alloc_buffer: Self::allocate,
            alloc_buffer_n: null_mut(),
            get_alignment: Self::alignment,
            get_max_size: null_mut(),
            get_alloc_size: null_mut(),
            get_alloc_size_n: null_mut(),
            is_host: Self::is_host,
            device: null_mut(),
            context: null_mut(),
            memory: Cell::new(None),
        })
    }

    pub fn raw(&self) -> *mut ggml_backend_buffer_type {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    extern "C" fn name(&self) -> *const c_char {
        c"Host pages".as_ptr()
    }

    /// The allocator has freed its earlier buffer by now.
    extern "C" fn allocate(&self, bytes: usize) -> *mut ggml_backend_buffer {
        self.memory.set(None);
        let Ok(mut memory) = MmapMut::map_anon(bytes) else { return null_mut() };
        // SAFETY: the memory is page-aligned, and stays until the allocator asks for another buffer or is freed.
        let buffer = unsafe { ggml_backend_cpu_buffer_from_ptr(memory.as_mut_ptr().cast(), bytes) };
        self.memory.set(Some(memory));
        buffer
    }

    extern "C" fn alignment(&self) -> usize {
        ALIGNMENT
    }

    extern "C" fn is_host(&self) -> bool {
        true
    }
}
