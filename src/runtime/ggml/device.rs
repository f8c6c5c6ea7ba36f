//! Loading ggml's backend modules, and choosing among the devices that they offer.

use std::{
    ffi::{CStr, CString, c_char, c_int, c_void},
    path::{Path, PathBuf},
    ptr::NonNull,
    sync::OnceLock,
};

use breeze_error::{Result, error};
use breeze_system::{available_bytes, log};
use ggml_sys::*;
use serde::Serialize;

/// ggml's CUDA backend takes scratch from a pool that ends the process when memory runs out, so this much stays free.
pub(super) const GPU_HEADROOM: usize = 512 << 20;

/// Where the host installed ggml's modules.
#[derive(Clone, Debug, Default)]
pub struct Modules {
    /// Holds the CPU variants.
    pub folder: PathBuf,
    /// GPU modules, in order of preference. They load only once a GPU is asked for.
    pub gpu: Vec<PathBuf>,
}

impl Modules {
    /// Looks for GPU modules in `folder/gpu`, where they do not load with the CPU variants, and in `gpu_folders`.
    pub fn find(folder: PathBuf, mut gpu_folders: Vec<PathBuf>) -> Self {
        gpu_folders.insert(0, folder.join("gpu"));
        let file_name =
            |backend| if cfg!(windows) { format!("ggml-{backend}.dll") } else { format!("libggml-{backend}.so") };
        let find =
            |backend| gpu_folders.iter().map(|folder| folder.join(file_name(backend))).find(|path| path.exists());
        Self { gpu: ["cuda", "metal", "vulkan"].into_iter().filter_map(find).collect(), folder }
    }
}

static MODULES: OnceLock<Modules> = OnceLock::new();

/// The first call in the process counts. Without one, the modules of this build are used where it left them.
pub fn locate_modules(modules: Modules) {
    MODULES.get_or_init(|| modules);
}

fn modules() -> &'static Modules {
    MODULES.get_or_init(|| Modules { folder: LIBRARY_DIR.into(), gpu: Vec::new() })
}

/// ggml's devices live as long as the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device(*mut ggml_backend_device);

// SAFETY: a device is an immutable description, whose functions ggml allows on any thread.
unsafe impl Send for Device {}
// SAFETY: as above.
unsafe impl Sync for Device {}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DeviceInfo {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    pub backend: String,
    pub description: String,
    pub free_bytes: usize,
    pub total_bytes: usize,
}

impl Device {
    pub fn cpu() -> Result<Self> {
        static CPU: OnceLock<Option<Device>> = OnceLock::new();
        let folder = &modules().folder;
        let load = || {
            let folder = c_path(folder)?;
            // SAFETY: the callback is static and the path outlives the call. `OnceLock` keeps other threads out of
            // ggml's registry, which `gpus` changes only afterwards.
            let device = unsafe {
                ggml_log_set(forward_log, std::ptr::null_mut());
                ggml_backend_load_all_from_path(folder.as_ptr());
                ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU)
            };
            (!device.is_null()).then_some(Self(device))
        };
        CPU.get_or_init(load).ok_or_else(|| {
            error!(Device, "No CPU module of ggml could be loaded from {}. Reinstall breeze-tts", folder.display())
        })
    }

    /// The CPU, then the GPUs.
    pub fn all() -> Result<Vec<Self>> {
        Ok([&[Self::cpu()?], Self::gpus()?].concat())
    }

    /// `auto`, `cpu`, `gpu` or a device's name, in any letter case.
    pub fn select(choice: &str) -> Result<Self> {
        match choice.to_lowercase().as_str() {
            "cpu" => Self::cpu(),
            "auto" => Self::gpus()?.first().copied().map_or_else(Self::cpu, Ok),
            "gpu" => Self::gpus()?.first().copied().ok_or_else(|| {
                let reason = match modules().gpu.as_slice() {
                    [] => "no GPU module is installed".to_owned(),
                    [first, ..] => format!("{} found none or did not load (BREEZE_LOG=1 shows why)", first.display()),
                };
                error!(Device, "There is no GPU to run on: {reason}. Use device 'auto' to fall back to the CPU")
            }),
            name => {
                let devices = Self::all()?;
                devices.iter().copied().find(|device| device.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
                    let names: Vec<_> = devices.iter().map(|device| device.name()).collect();
                    error!(Device, "There is no device '{choice}'. Use auto, cpu, gpu or one of: {}", names.join(", "))
                })
            }
        }
    }

    fn gpus() -> Result<&'static [Self]> {
        static GPUS: OnceLock<Vec<Device>> = OnceLock::new();
        Self::cpu()?;
        Ok(GPUS.get_or_init(|| {
            let mut gpus = Vec::new();
            for path in modules().gpu.iter().filter_map(|path| c_path(path)) {
                // SAFETY: the path outlives the call, `OnceLock` keeps other threads out of ggml's registry, and
                // the indices are below the count.
                unsafe {
                    let module = ggml_backend_load(path.as_ptr());
                    let count = if module.is_null() { 0 } else { ggml_backend_reg_dev_count(module) };
                    gpus.extend((0..count).map(|index| Self(ggml_backend_reg_dev_get(module, index))));
                }
            }
            gpus.retain(|device| {
                [GGML_BACKEND_DEVICE_TYPE_GPU, GGML_BACKEND_DEVICE_TYPE_IGPU].contains(&device.kind())
            });
            gpus.sort_by_key(|device| device.kind());
            gpus
        }))
    }

    fn kind(self) -> c_int {
        // SAFETY: devices are never freed.
        unsafe { ggml_backend_dev_type(self.0) }
    }

    pub fn is_cpu(self) -> bool {
        self.kind() == GGML_BACKEND_DEVICE_TYPE_CPU
    }

    pub fn name(self) -> String {
        // SAFETY: devices and their names are never freed.
        unsafe { text(ggml_backend_dev_name(self.0)) }
    }

    fn backend(self) -> String {
        // SAFETY: devices, their modules and their names are never freed.
        unsafe { text(ggml_backend_reg_name(ggml_backend_dev_backend_reg(self.0))) }
    }

    /// Whether its matrix product converts an operand to F16 in order to close the gaps between the rows.
    pub(crate) fn rounds_gaps(self) -> bool {
        self.backend() == "Vulkan"
    }

    pub fn free_and_total_bytes(self) -> (usize, usize) {
        let (mut free, mut total) = (0, 0);
        // SAFETY: devices are never freed, and both pointers are to locals.
        unsafe { ggml_backend_dev_memory(self.0, &mut free, &mut total) };
        (free, total)
    }

    /// What a model may take of its memory now.
    pub fn available_bytes(self) -> usize {
        let (free, _) = self.free_and_total_bytes();
        // Where the system does not say, ggml's figure stands: what is free on Windows, and the total on macOS.
        if self.is_cpu() { available_bytes().unwrap_or(free) } else { free.saturating_sub(GPU_HEADROOM) }
    }

    pub fn info(self) -> DeviceInfo {
        let (free_bytes, total_bytes) = self.free_and_total_bytes();
        // SAFETY: devices and their descriptions are never freed.
        let description = unsafe { text(ggml_backend_dev_description(self.0)) };
        let kind = if self.is_cpu() { "cpu" } else { "gpu" };
        DeviceInfo { name: self.name(), kind, backend: self.backend(), description, free_bytes, total_bytes }
    }

    /// What the device's module offers under a name. It lives as long as the process.
    pub(crate) fn export(self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: devices and modules are never freed.
        NonNull::new(unsafe { ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(self.0), name.as_ptr()) })
    }

    pub(crate) fn raw(self) -> *mut ggml_backend_device {
        self.0
    }

    pub(crate) fn buffer_type(self) -> *mut ggml_backend_buffer_type {
        // SAFETY: devices are never freed.
        unsafe { ggml_backend_dev_buffer_type(self.0) }
    }
}

fn c_path(path: &Path) -> Option<CString> {
    CString::new(path.as_os_str().as_encoded_bytes()).ok()
}

/// # Safety
/// `pointer` is null or a C string.
pub(crate) unsafe fn text(pointer: *const c_char) -> String {
    // SAFETY: the caller's promise.
    if pointer.is_null() { String::new() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy().trim().into() }
}

extern "C" fn forward_log(_level: c_int, message: *const c_char, _: *mut c_void) {
    // SAFETY: ggml passes a C string.
    log!("ggml: {}", unsafe { text(message) });
}
