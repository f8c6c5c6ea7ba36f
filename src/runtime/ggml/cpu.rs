//! The functions of the CPU module with which our own threads run ggml's operations: see `vendor/ggml-sys/cpu`.

use ggml_sys::*;
use libloading::Library;

#[derive(Clone, Copy)]
pub(crate) struct CpuFunctions {
    pub division: breeze_division_t,
    pub scratch_bytes: breeze_scratch_bytes_t,
    pub compute: breeze_compute_t,
    pub type_traits: ggml_get_type_traits_cpu_t,
}

impl CpuFunctions {
    /// # Safety
    /// The library is one of this package's CPU modules, and is never unloaded.
    pub(super) unsafe fn of(library: &Library) -> Result<Self, libloading::Error> {
        // SAFETY: the caller's promise; each name has the type that the module gives it.
        unsafe {
            Ok(Self {
                division: *library.get("breeze_division")?,
                scratch_bytes: *library.get("breeze_scratch_bytes")?,
                compute: *library.get("breeze_compute")?,
                type_traits: *library.get("ggml_get_type_traits_cpu")?,
            })
        }
    }
}
