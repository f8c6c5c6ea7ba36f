//! What the operating system gives: memory, cores, files and other programs.

#[cfg(all(target_os = "linux", target_env = "gnu"))]
pub mod allocator;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod arenas;
mod atomic_file;
mod available;
pub mod child;
mod cores;
mod files;
pub mod log;
mod mapped;
pub mod memory;
mod partial_file;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod spare_blocks;

pub use atomic_file::AtomicFile;
pub use available::available_bytes;
pub use cores::{available_cores, physical_cores};
pub use files::{
    decode_text, is_out_of_descriptors, read_at_most, read_file_or_pipe, real_path, text_head, unwritable_cache,
};
pub use mapped::{MappedFile, map_file, unreadable};

/// What a [`memory::Recycling`] keeps at most.
pub const MOST_RECYCLED_BYTES: usize = 48 << 20;
