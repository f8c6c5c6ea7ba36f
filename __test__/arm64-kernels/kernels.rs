//! Only the tests under `runtime::kernels` can run here. Those of `dtype` need ggml.
#![cfg(all(test, target_arch = "aarch64"))]
#![allow(dead_code, unused_imports)]

use std::ffi::c_void;

#[path = "../../src/runtime"]
mod runtime {
    mod dtype;
    pub mod kernels;

    pub use dtype::DType;
}

// `DType` calls ggml for quantized types, which no kernel of ours reads on arm64.
extern crate self as ggml_sys;

struct TypeTraits {
    blck_size: i64,
    type_size: usize,
    to_float: Option<unsafe fn(*const c_void, *mut f32, i64)>,
}

fn ggml_get_type_traits(_: u32) -> *const TypeTraits {
    unreachable!("ggml is not linked")
}

fn ggml_quantize_chunk(_: u32, _: *const f32, _: *mut c_void, _: i64, _: i64, _: i64, _: *const f32) {
    unreachable!("ggml is not linked")
}
