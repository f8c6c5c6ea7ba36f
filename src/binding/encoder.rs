//! An encoder as JavaScript sees it. JavaScript gives it short parts, each of which is one slice.

use std::sync::Arc;

use breeze_audio::encode::{Encoder, Settings};
use breeze_engine::{Outcome, Task};
use breeze_error::{Result, error};
use bytemuck::pod_collect_to_vec;
use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;
use parking_lot::Mutex;
use serde_json::json;

use crate::{json::parse, task::NativeTask};

/// In bytes of samples.
const WAV_PART: usize = 1 << 18;

#[napi]
pub struct NativeEncoder {
    /// An error once it is closed.
    encoder: Arc<Mutex<Result<Encoder>>>,
}

#[napi(catch_unwind)]
pub fn encoder(settings: String) -> NativeEncoder {
    NativeEncoder { encoder: Arc::new(Mutex::new(parse(&settings).and_then(|settings| Encoder::new(&settings)))) }
}

#[napi]
impl NativeEncoder {
    /// JSON: `{ Ok: { frameBytes } }`, or `{ Err }` for settings that cannot work.
    #[napi(catch_unwind)]
    pub fn describe(&self) -> String {
        let describe = |encoder: &Encoder| json!({ "frameBytes": encoder.frame_bytes });
        json!(self.encoder.lock().as_ref().map(describe)).to_string()
    }

    /// `samples` are the bytes of a `Float32Array`.
    #[napi(catch_unwind)]
    pub fn push(&self, samples: Uint8ArraySlice<'_>, is_last: bool) -> NativeTask {
        let samples = pod_collect_to_vec(&samples);
        self.start(move |encoder| encoder.push(samples, is_last))
    }

    #[napi(catch_unwind)]
    pub fn final_header(&self) -> NativeTask {
        self.start(|encoder| encoder.final_header())
    }

    /// Frees it without waiting for the garbage collector. A slice that is running frees it when it ends.
    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        self.encoder = Arc::new(Mutex::new(Err(error!(Internal, "An encoder was used after its end"))));
    }
}

impl NativeEncoder {
    fn start(&self, work: impl FnOnce(&mut Encoder) -> Result<Vec<u8>> + Send + 'static) -> NativeTask {
        let encoder = self.encoder.clone();
        let work = async move { work(encoder.lock().as_mut().map_err(|error| error.clone())?).map(Outcome::Bytes) };
        Task::new(|_, _| work).into()
    }
}

/// Fills `file`, which has the length of the WAV file, on this thread.
#[napi(catch_unwind)]
pub fn write_wav(settings: String, samples: Uint8ArraySlice<'_>, mut file: Uint8ArraySlice<'_>) -> napi::Result<()> {
    // SAFETY: no JavaScript runs during this call, and the array is a fresh one that holds at least a header.
    let mut rest = unsafe { file.as_mut() };
    let mut write = || {
        let mut encoder = Encoder::new(&parse::<Settings>(&settings)?)?;
        for part in samples.chunks(WAV_PART).chain([&[][..]]) {
            let bytes = encoder.push(pod_collect_to_vec(part), part.is_empty())?;
            let place =
                rest.split_off_mut(..bytes.len()).ok_or_else(|| error!(Internal, "A WAV file grew too long"))?;
            place.copy_from_slice(&bytes);
        }
        Ok(())
    };
    write().map_err(|error: breeze_error::Error| napi::Error::from_reason(error.message))
}
