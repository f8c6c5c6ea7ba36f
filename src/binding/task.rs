//! A task as JavaScript sees it: ask for a slice, then read what came of it.

use std::sync::Arc;

use breeze_engine::{Engine, Outcome, Step, Task};
use breeze_error::Result;
use breeze_task::Pause;
use napi::{
    Env, JsValue,
    bindgen_prelude::{Function, Uint8ArraySlice},
};
use napi_derive::napi;
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::{environment, slice, spool::Spool};

#[napi]
pub struct NativeTask {
    task: Arc<Task>,
    has_stepped: bool,
    last_step: Arc<Mutex<Option<Step>>>,
    /// JavaScript copies these two into buffers of its own: Electron forbids external ones.
    samples: Spool,
    bytes: Vec<u8>,
    engine: Option<Arc<Engine>>,
}

impl From<Arc<Task>> for NativeTask {
    fn from(task: Arc<Task>) -> Self {
        Self {
            task,
            has_stepped: false,
            last_step: Arc::default(),
            samples: Spool::default(),
            bytes: Vec::new(),
            engine: None,
        }
    }
}

impl From<Result<Arc<Task>>> for NativeTask {
    /// A task that could not be made fails like any other.
    fn from(task: Result<Arc<Task>>) -> Self {
        task.unwrap_or_else(|error| Task::new(|_, _| async { Err(error) })).into()
    }
}

#[napi]
impl NativeTask {
    /// Never calls `done` in an environment that is ending: Bare aborts on new work then, and on any uncaught error.
    #[napi(catch_unwind)]
    pub fn step(&mut self, env: Env, done: Function<'_, (), ()>) -> napi::Result<()> {
        let Some(owner) = environment::owner_of(&env) else { return Ok(()) };
        if !std::mem::replace(&mut self.has_stepped, true) {
            owner.adopt_task(self.task.clone());
        }
        let (task, last_step) = (self.task.clone(), self.last_step.clone());
        let work = move || {
            let step = task.step();
            if let Step::Finished(Ok(Outcome::Engine(engine))) = &step {
                owner.adopt_engine(engine.clone());
            }
            *last_step.lock() = Some(step);
        };
        // SAFETY: napi-rs calls this on the environment's thread, with a live function.
        unsafe { slice::queue(env.raw(), done.raw(), self.task.control().clone(), work) }
    }

    /// The last slice as JSON: `Report` in lib/native.d.ts.
    #[napi(catch_unwind)]
    pub fn report(&mut self) -> String {
        let chunks = self.task.mailbox().take_chunks().into_iter().map(|mut chunk| {
            let len = chunk.samples.len() + chunk.silence;
            self.samples.push(std::mem::take(&mut chunk.samples), chunk.silence);
            json!([len, chunk])
        });
        let chunks: Value = chunks.collect();
        let step = self.last_step.lock().take();
        let mut report = match step {
            Some(Step::Paused(Pause::Ready)) => json!({ "state": "ready" }),
            Some(Step::Paused(Pause::MidGraph)) => json!({ "state": "midGraph" }),
            Some(Step::Paused(Pause::InStep)) => json!({ "state": "inStep" }),
            Some(Step::Paused(Pause::NeedsText)) => json!({ "state": "needsText" }),
            Some(Step::Paused(Pause::NeedsPhonemes)) => {
                json!({ "state": "needsPhonemes", "question": self.task.mailbox().take_question() })
            }
            Some(Step::Paused(Pause::NeedsPlace)) => json!({ "state": "needsPlace" }),
            Some(Step::Paused(Pause::Waiting(delay))) => json!({ "state": "waiting", "delay": delay.as_millis() }),
            Some(Step::Finished(Ok(outcome))) => json!({ "state": "done", "result": self.keep(outcome) }),
            Some(Step::Finished(Err(error))) => json!({ "state": "failed", "error": error }),
            None => {
                json!({ "state": "failed", "error": breeze_error::error!(Internal, "A slice ended without a result") })
            }
        };
        report["hasPlace"] = json!(self.task.pacer().has_place());
        report["wantsText"] = json!(self.task.mailbox().take_wish_for_text());
        report["chunks"] = chunks;
        report["pieces"] = json!(self.task.mailbox().take_pieces());
        report["progress"] = json!(self.task.control().take_progress());
        report.to_string()
    }

    /// Moves the next samples into `zeros`, the bytes of a fresh `Float32Array` or of a part of it.
    #[napi(catch_unwind)]
    pub fn read_samples(&mut self, mut zeros: Uint8ArraySlice<'_>) {
        if !zeros.is_empty() {
            // SAFETY: no JavaScript runs during the copy, and the array is not shared.
            self.samples.read(unsafe { zeros.as_mut() });
        }
    }

    /// Moves a result that is bytes into `target`, which has the length that the report gave, once.
    #[napi(catch_unwind)]
    pub fn read_bytes(&mut self, mut target: Uint8ArraySlice<'_>) {
        if !target.is_empty() && target.len() == self.bytes.len() {
            // SAFETY: as above.
            unsafe { target.as_mut() }.copy_from_slice(&std::mem::take(&mut self.bytes));
        }
    }

    #[napi(catch_unwind)]
    pub fn push_text(&self, text: String, is_last: bool) {
        self.task.mailbox().push_text(&text, is_last);
    }

    #[napi(catch_unwind)]
    pub fn flush(&self, only_a_sentence: bool) {
        self.task.mailbox().flush(only_a_sentence);
    }

    #[napi(catch_unwind)]
    pub fn answer(&self, ipa: String) {
        self.task.mailbox().answer(ipa);
    }

    #[napi(catch_unwind)]
    pub fn offer_place(&self, is_offered: bool) {
        self.task.pacer().offer_place(is_offered);
    }

    /// Also drops the samples that were not read.
    #[napi(catch_unwind)]
    pub fn cancel(&mut self) {
        self.task.control().cancel();
        self.samples = Spool::default();
    }
}

impl NativeTask {
    pub(crate) fn take_engine(&mut self) -> Option<Arc<Engine>> {
        self.engine.take()
    }

    fn keep(&mut self, outcome: Outcome) -> Value {
        match outcome {
            Outcome::Nothing => Value::Null,
            Outcome::Json(value) => value,
            Outcome::Bytes(bytes) => {
                self.bytes = bytes;
                json!(self.bytes.len())
            }
            Outcome::Engine(engine) => {
                self.engine = Engine::of(engine);
                json!(self.engine.as_ref().map(|engine| engine.info()))
            }
        }
    }
}
