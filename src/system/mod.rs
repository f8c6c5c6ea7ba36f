//! What the operating system gives: memory, cores and files.

#[cfg(all(target_os = "linux", target_env = "gnu", feature = "node", not(test)))]
mod allocator;
#[cfg(all(target_os = "linux", target_env = "gnu"))]
mod arenas;
mod available;
pub mod cores;
mod files;
pub mod log;
pub mod mapped;
pub mod memory;

pub use available::available_bytes;
pub use files::{read_at_most, without_byte_order_mark};
pub use mapped::map_file;
