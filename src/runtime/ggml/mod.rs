//! Safe owners of what ggml hands out: devices, backends and buffers, and its types and shapes.

pub mod backend;
pub mod buffer;
pub mod cpu;
pub mod device;
pub mod dtype;
pub mod host_buffer;
pub mod modules;
pub mod shape;
pub mod strings;
