//! A safe owner of miniaudio's connection to the system's sound service.

use std::{
    ffi::{CStr, c_char, c_int, c_void},
    ptr::null_mut,
};

use breeze_error::{Result, bail, error};
use miniaudio_sys::*;
use serde::Serialize;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Device {
    pub name: String,
    pub is_default: bool,
}

/// What a device takes its samples from, on a thread of its own. It must not panic or block for long.
pub trait Supply: Sync {
    /// `samples` are zeros.
    fn fill(&self, samples: &mut [f32]);
}

pub struct Timing {
    pub sample_rate: u32,
    /// The samples that the device holds, and so how long after it takes one that is heard.
    pub delay: usize,
}

/// It stays on the thread that made it, as Windows demands, and closes its device when it is dropped.
pub struct Connection<'a> {
    output: *mut Output,
    supply: std::marker::PhantomData<&'a dyn Supply>,
}

impl<'a> Connection<'a> {
    pub fn open() -> Result<Self> {
        let mut output = null_mut();
        // SAFETY: it only writes the pointer.
        check(unsafe { breeze_output_connect(&mut output) })?;
        Ok(Self { output, supply: std::marker::PhantomData })
    }

    pub fn devices(&mut self) -> Result<Vec<Device>> {
        unsafe extern "C" fn visit(devices: *mut c_void, name: *const c_char, is_default: c_int) {
            // SAFETY: these are the list below, and a C string that lasts for the call.
            let (devices, name) = unsafe { (&mut *devices.cast::<Vec<Device>>(), CStr::from_ptr(name)) };
            devices.push(Device { name: name.to_string_lossy().into(), is_default: is_default != 0 });
        }
        let mut devices = Vec::<Device>::new();
        // SAFETY: the output is live, and `visit` is called only during this call.
        check(unsafe { breeze_output_list(self.output, visit, (&raw mut devices).cast()) })?;
        Ok(devices)
    }

    /// Plays on the device of that name, or the default one. Without a `sample_rate` it is the device's own.
    pub fn start<S: Supply>(&mut self, name: Option<&str>, sample_rate: Option<u32>, supply: &'a S) -> Result<Timing> {
        unsafe extern "C" fn fill<S: Supply>(supply: *mut c_void, samples: *mut f32, count: u32) {
            if count > 0 {
                // SAFETY: the supply outlives the device, and miniaudio gives `count` samples of one channel.
                unsafe { (*supply.cast::<S>()).fill(std::slice::from_raw_parts_mut(samples, count as usize)) }
            }
        }
        let index = name.map_or(Ok(-1), |name| self.find(name))?;
        let (user, mut sample_rate, mut delay) = (std::ptr::from_ref(supply).cast_mut(), sample_rate.unwrap_or(0), 0);
        // SAFETY: the output is live, and the supply is borrowed until it is closed.
        check(unsafe {
            breeze_output_start(self.output, index, fill::<S>, user.cast(), &mut sample_rate, &mut delay)
        })?;
        Ok(Timing { sample_rate, delay: delay as usize })
    }

    fn find(&mut self, name: &str) -> Result<c_int> {
        let names: Vec<_> = self.devices()?.into_iter().map(|device| device.name).collect();
        let index = names.iter().position(|known| known == name).map(|index| index as c_int);
        index.ok_or_else(|| error!(Device, "There is no sound device '{name}'. These were found: {names:?}"))
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        // SAFETY: the output is live, and is not used again.
        unsafe { breeze_output_close(self.output) }
    }
}

fn check(result: c_int) -> Result<()> {
    if result != 0 {
        // SAFETY: it gives a static C string for any number.
        let reason = unsafe { CStr::from_ptr(breeze_output_explain(result)) }.to_string_lossy();
        let needs = if cfg!(target_os = "linux") { ", with PipeWire, PulseAudio or ALSA" } else { "" };
        bail!(
            Device,
            "No sound device can be opened ({reason}). Playing needs one{needs}. Or save the audio to a file"
        );
    }
    Ok(())
}
