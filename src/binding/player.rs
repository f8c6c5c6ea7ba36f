//! A player as JavaScript sees it.

use std::sync::Arc;

use breeze_audio::playback::Player;
use breeze_engine::{Outcome, Task};
use napi::bindgen_prelude::Uint8ArraySlice;
use napi_derive::napi;

use crate::task::NativeTask;

#[napi]
pub struct NativePlayer {
    player: Arc<Player>,
}

#[napi(catch_unwind)]
pub fn player() -> NativePlayer {
    NativePlayer { player: Arc::default() }
}

#[napi]
impl NativePlayer {
    /// The task lasts until all has been heard. An empty `device` is the default one.
    #[napi(catch_unwind)]
    pub fn play(&self, device: String) -> NativeTask {
        let player = self.player.clone();
        let device = Some(device).filter(|name| !name.is_empty());
        Task::in_background(move |control| player.run(device.as_deref(), control).map(|()| Outcome::Nothing)).into()
    }

    /// `samples` are the bytes of a `Float32Array`.
    #[napi(catch_unwind)]
    pub fn push(&self, samples: Uint8ArraySlice<'_>, sample_rate: u32) {
        self.player.push(bytemuck::pod_collect_to_vec(&samples), sample_rate);
    }

    #[napi(catch_unwind)]
    pub fn end(&self) {
        self.player.end();
    }

    #[napi(catch_unwind)]
    pub fn set_paused(&self, is_paused: bool) {
        self.player.set_paused(is_paused);
    }

    #[napi(catch_unwind)]
    pub fn position(&self) -> f64 {
        self.player.position()
    }
}
