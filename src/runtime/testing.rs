//! What tests of graphs and models share. The linker leaves it out of the addon.
#![allow(clippy::unwrap_used)]

use std::{env, sync::Arc};

use breeze_task::{Control, Pacer};

pub use crate::check::relative_error;
use crate::{Array, Compute, Device, Modules, Session, locate_modules};

/// On the CPU, with two threads so that kernels are shared out.
pub fn session() -> Session {
    session_on(Device::cpu().unwrap())
}

pub fn session_on(device: Device) -> Session {
    let compute = Compute::new(device, 2).unwrap();
    Session::new(Arc::new(compute), Arc::new(Pacer::new(Control::default())))
}

/// The CPU, or the GPU of the module that `BREEZE_TEST_GPU_MODULE` names.
pub fn device_under_test() -> Device {
    let Some(module) = env::var_os("BREEZE_TEST_GPU_MODULE") else { return Device::cpu().unwrap() };
    locate_modules(Modules { folder: ggml_sys::LIBRARY_DIR.into(), gpu: vec![module.into()] });
    let device = Device::select("gpu").unwrap();
    println!("Running on {}", device.info().backend);
    device
}

/// Irregular values between -1 and 1.
pub fn wave(row_len: usize, rows: usize) -> Array {
    Array::from_rows(row_len, (0..row_len * rows).map(|index| ((index * index) as f64 * 0.731).sin() as f32).collect())
}

#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f32], tolerance: f64) {
    let error = relative_error(actual, expected);
    assert!(error < tolerance, "the relative error is {error:e}, not under {tolerance:e}");
}
