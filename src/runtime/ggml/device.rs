//! The devices that ggml's modules offer, and choosing among them.

use std::{
    ffi::{CStr, c_int, c_void},
    path::Path,
    ptr::NonNull,
    sync::OnceLock,
};

use breeze_error::{Result, error};
use breeze_system::available_bytes;
use ggml_sys::*;
use parking_lot::Mutex;
use serde::Serialize;

use super::{
    cpu::CpuFunctions,
    modules::{Module, modules},
    strings::text,
};

/// ggml's CUDA backend takes scratch from a pool that ends the process when memory runs out, so this much stays free.
pub(super) const GPU_HEADROOM: usize = 512 << 20;

static CPU: OnceLock<(Device, CpuFunctions)> = OnceLock::new();
/// In the order of [`modules`]: each, or why it cannot be used.
static GPU_MODULES: OnceLock<Vec<Result<Module, String>>> = OnceLock::new();

/// Only a success is remembered: what failed for want of descriptors or memory may work the next time.
fn load_once<T>(cell: &'static OnceLock<T>, load: impl FnOnce() -> Result<T>) -> Result<&'static T> {
    static LOADING: Mutex<()> = Mutex::new(());
    if let Some(loaded) = cell.get() {
        return Ok(loaded);
    }
    let _only_loader = LOADING.lock();
    cell.get().map_or_else(|| load().map(|loaded| cell.get_or_init(|| loaded)), Ok)
}

fn load_cpu() -> Result<(Device, CpuFunctions)> {
    let mut failure = format!("{} has no module for this CPU", modules().folder.display());
    for path in modules().for_this_cpu() {
        match Module::load(&path)?.and_then(|module| module.as_cpu()) {
            Ok((device, functions)) => return Ok((Device(device), functions)),
            Err(reason) => failure = reason,
        }
    }
    Err(error!(Device, "{failure}. Reinstall breeze-tts"))
}

fn gpu_modules() -> Result<&'static Vec<Result<Module, String>>> {
    load_once(&GPU_MODULES, || modules().gpu.iter().map(|path| Module::load(path)).collect())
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
        Ok(load_once(&CPU, load_cpu)?.0)
    }

    pub(crate) fn cpu_functions() -> Result<CpuFunctions> {
        Ok(load_once(&CPU, load_cpu)?.1)
    }

    /// The CPU, then the GPUs.
    pub fn all() -> Result<Vec<Self>> {
        Ok([vec![Self::cpu()?], Self::gpus()?].concat())
    }

    /// `cpu`, `gpu` or a device's name, in any letter case.
    pub fn select(choice: &str) -> Result<Self> {
        match choice.to_lowercase().as_str() {
            "cpu" => Self::cpu(),
            "gpu" => Self::gpus()?.first().copied().ok_or_else(|| {
                let reason = match GPU_MODULES.get().and_then(|modules| modules.first()) {
                    None => "no GPU module is installed".to_owned(),
                    Some(Ok(module)) => format!("{} found none (BREEZE_LOG=1 shows why)", module.path.display()),
                    Some(Err(reason)) => reason.clone(),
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

    /// In order of preference: cards before those that are part of the CPU.
    pub fn gpus() -> Result<Vec<Self>> {
        let mut gpus: Vec<_> = gpu_modules()?.iter().flatten().flat_map(|module| module.devices()).map(Self).collect();
        gpus.retain(|device| [GGML_BACKEND_DEVICE_TYPE_GPU, GGML_BACKEND_DEVICE_TYPE_IGPU].contains(&device.kind()));
        gpus.sort_by_key(|device| device.kind());
        Ok(gpus)
    }

    /// A GPU's module, and a text that changes with the card, its driver and its settings. `None` if the driver is
    /// unknown.
    pub fn identity(self) -> Option<(&'static Path, String)> {
        let module =
            GPU_MODULES.get()?.iter().flatten().find(|module| module.devices().any(|device| device == self.0))?;
        let rounding = if self.was_asked_to_round() { ", 16-bit" } else { "" };
        Some((&module.path, format!("{}, {}, {}{rounding}", self.name(), self.description(), module.drivers()?)))
    }

    fn kind(self) -> c_int {
        // SAFETY: devices are never freed.
        unsafe { ggml_backend_dev_type(self.0) }
    }

    pub fn is_cpu(self) -> bool {
        // CUDA would ask its driver for the kind.
        CPU.get().is_some_and(|(cpu, _)| *cpu == self)
    }

    pub fn name(self) -> String {
        // SAFETY: devices and their names are never freed.
        unsafe { text(ggml_backend_dev_name(self.0)) }
    }

    fn backend(self) -> String {
        // SAFETY: devices, their modules and their names are never freed.
        unsafe { text(ggml_backend_reg_name(ggml_backend_dev_backend_reg(self.0))) }
    }

    fn description(self) -> String {
        // SAFETY: devices and their descriptions are never freed.
        unsafe { text(ggml_backend_dev_description(self.0)) }
    }

    /// Whether the user has allowed it 16-bit arithmetic.
    pub(crate) fn was_asked_to_round(self) -> bool {
        self.backend() == "Vulkan" && std::env::var_os("BREEZE_VULKAN_F16").is_some()
    }

    pub fn is_cuda(self) -> bool {
        self.backend() == "CUDA"
    }

    /// Whether its matrix product converts an operand to F16 in order to close the gaps between the rows.
    pub(crate) fn rounds_gaps(self) -> bool {
        self.backend() == "Vulkan"
    }

    pub fn free_and_total_bytes(self) -> (usize, usize) {
        let (mut free, mut total) = (0, 0);
        // SAFETY: devices are never freed, and both pointers are to locals.
        unsafe { ggml_backend_dev_memory(self.0, &mut free, &mut total) };
        // ggml knows the host's free memory on Windows. Elsewhere it gives the total.
        (self.is_cpu().then(available_bytes).flatten().unwrap_or(free), total)
    }

    /// What a model may take of its memory now.
    pub fn available_bytes(self) -> usize {
        let (free, _) = self.free_and_total_bytes();
        if self.is_cpu() { free } else { free.saturating_sub(GPU_HEADROOM) }
    }

    pub fn info(self) -> DeviceInfo {
        let (free_bytes, total_bytes) = self.free_and_total_bytes();
        let (kind, description) = (if self.is_cpu() { "cpu" } else { "gpu" }, self.description());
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
