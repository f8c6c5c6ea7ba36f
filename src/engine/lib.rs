//! An engine: one model on one device, and the tasks that use it. Nothing here knows of JavaScript.

mod ahead;
mod conversion;
mod delivery;
mod front_end;
mod gaps;
mod loading;
mod phonemes;
mod pieces;
mod planning;
mod preview;
mod request;
mod scheduling;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod utterance;
mod warm_up;

use std::{
    any::Any,
    future::poll_fn,
    sync::{Arc, atomic::Ordering},
};

use breeze_error::{Result, error};
use breeze_models::{Context, ModelInfo};
use breeze_runtime::{MemoryMode, Session};
use breeze_system::memory;
use loading::Core;
pub use loading::LoadOptions;
use parking_lot::Mutex;
pub use request::{ReferenceSource, Request};
pub use scheduling::{
    exit::PROCESS,
    mailbox::{Chunk, TimedWord},
    owner::{Owned, Owner},
    task::{Outcome, Step, Task},
};
use scheduling::{mailbox::Mailbox, owner::OwnedList};
use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct EngineInfo {
    #[serde(flatten)]
    pub model: ModelInfo,
    pub device: String,
    pub threads: usize,
    pub memory_mode: MemoryMode,
    /// For the host's scheduler: see [`breeze_task::Pacer::take_place`].
    pub places: usize,
    /// For the same: how many slices it may ask for at once, whether each then takes threads from the others, and whether
    /// requests are best kept level, to share steps.
    pub lanes: usize,
    pub lanes_share_threads: bool,
    pub rotates: bool,
    /// For a model that converts voices: see [`breeze_models::Conversion::options`].
    pub conversion_options: Option<&'static [&'static str]>,
}

pub struct Engine {
    info: EngineInfo,
    core: Mutex<Option<Arc<Core>>>,
    tasks: OwnedList,
    /// Makes a second dispose wait for the first.
    disposing: Mutex<()>,
}

impl Engine {
    /// Finishes with [`Outcome::Engine`] once the first stage is in memory; [`Self::preload`] brings in the others.
    pub fn load(options: LoadOptions) -> Arc<Task> {
        Task::new(|pacer, _| async move {
            let core = Core::open(options, &pacer).await?;
            let session = Session::new(core.compute.clone(), pacer);
            if let Some(first) = core.preloaded().first() {
                session.preload(first).await?;
            }
            session.checkpoint().await?;
            let (model, compute) = (core.shared.model.info().with_voices(core.voices.as_deref()), &core.compute);
            let (rotates, is_cpu) =
                (core.shared.model.has_steps() && compute.shares_steps(), compute.device().is_cpu());
            let info = EngineInfo {
                model,
                device: compute.device().name(),
                threads: compute.threads(),
                memory_mode: core.mode,
                places: compute.crowd().places,
                lanes: if rotates && is_cpu { 1 } else { compute.lanes() },
                lanes_share_threads: is_cpu,
                rotates,
                conversion_options: core.shared.model.conversion().map(|conversion| conversion.options),
            };
            let core = Mutex::new(Some(Arc::new(core)));
            let engine = Arc::new(Self { info, core, tasks: OwnedList::new(), disposing: Mutex::new(()) });
            PROCESS.adopt_engine(engine.clone());
            Ok(Outcome::Engine(engine))
        })
    }

    /// Finishes with the [`breeze_runtime::MemoryPlan`] that [`Self::load`] would follow, as JSON.
    pub fn plan(options: LoadOptions) -> Arc<Task> {
        Task::new(|pacer, _| async move { Ok(Outcome::Json(serde_json::json!(loading::plan(options, &pacer).await?))) })
    }

    /// The engine in an [`Outcome::Engine`].
    pub fn of(loaded: Arc<dyn Owned>) -> Option<Arc<Self>> {
        (loaded as Arc<dyn Any + Send + Sync>).downcast().ok()
    }

    pub fn info(&self) -> &EngineInfo {
        &self.info
    }

    /// Optional: whatever is not loaded or warm when a graph needs it becomes so then.
    pub fn preload(&self) -> Arc<Task> {
        self.start(|core, context, _| async move {
            for stage in core.preloaded() {
                context.session.preload(stage).await?;
            }
            warm_up::warm_up(&core, &context).await?;
            Ok(Outcome::Nothing)
        })
    }

    /// Takes its text from the task's mailbox, and leaves chunks there.
    pub fn speak(&self, request: Request) -> Arc<Task> {
        self.start(|core, context, mailbox| {
            let request = request.accept(&core.compute);
            async move {
                core.has_spoken.store(true, Ordering::Relaxed);
                utterance::speak(&*core.shared.model, request?, &context, &mailbox, &core.phonemes).await?;
                Ok(Outcome::Nothing)
            }
        })
    }

    /// Takes its text from the task's mailbox, and leaves there the pieces that [`Self::speak`] would give the model.
    pub fn preview(&self, request: Request) -> Arc<Task> {
        self.start(|core, context, mailbox| {
            let request = request.accept(&core.compute);
            async move {
                preview::preview(&*core.shared.model, request?, &context, &mailbox, &core.phonemes).await?;
                Ok(Outcome::Nothing)
            }
        })
    }

    /// Leaves chunks in the task's mailbox: the recording in the request's voice.
    pub fn convert_voice(&self, recording: ReferenceSource, request: Request) -> Arc<Task> {
        self.start(|core, context, mailbox| {
            let (recording, request) = (recording.accept(&core.compute), request.accept(&core.compute));
            async move {
                conversion::convert(&*core.shared.model, request?, recording?, &context, &mailbox).await?;
                Ok(Outcome::Nothing)
            }
        })
    }

    /// Finishes with the bytes of the saved voice.
    pub fn create_voice(&self, reference: ReferenceSource) -> Arc<Task> {
        self.start(|core, context, _| {
            let reference = reference.accept(&core.compute);
            async move {
                let (reference, pacer) = (reference?, context.session.pacer());
                let _place = pacer.take_place().await?;
                core.shared.model.create_voice(&reference.decode(pacer).await?, &context).await.map(Outcome::Bytes)
            }
        })
    }

    /// Frees caches, graphs and activation memory. The weights stay.
    pub fn trim(&self) -> Arc<Task> {
        self.start(|core, _, _| async move {
            core.compute.trim();
            memory::return_free_memory();
            Ok(Outcome::Nothing)
        })
    }

    /// From any thread: refuses new work, waits for the running slice, and frees everything. It may be repeated.
    pub fn dispose(&self) {
        let _only_disposer = self.disposing.lock();
        let Some(core) = self.core.lock().take() else { return };
        self.tasks.dispose_all();
        drop(core);
        memory::return_free_memory();
    }

    fn start<F>(&self, work: impl FnOnce(Arc<Core>, Context, Arc<Mailbox>) -> F) -> Arc<Task>
    where
        F: Future<Output = Result<Outcome>> + Send + 'static,
    {
        // Held until the task is listed, so that a dispose either finds the task or comes before it.
        let live = self.core.lock();
        let Some(core) = live.as_ref() else {
            return Task::new(|_, _| async { Err(error!(Disposed, "The engine was disposed")) });
        };
        let task = Task::new(|pacer, mailbox| {
            let session = Session::new(core.compute.clone(), pacer);
            let context =
                Context { session, hub: core.hub.clone(), folder: core.folder.clone(), voices: core.voices.clone() };
            let pacer = context.session.pacer().clone();
            // Boxed, because each function that wraps it would keep room for a copy.
            let (session, mut work) = (context.session.clone(), Box::pin(work(core.clone(), context, mailbox)));
            let work = poll_fn(move |context| {
                let _running = session.enter();
                work.as_mut().poll(context)
            });
            let work = core.shared.clone().while_unchanged(work);
            core.clone().examining_the_file_on_failure(work, pacer)
        });
        self.tasks.add(task.clone());
        task
    }
}

impl Owned for Engine {
    fn dispose(&self) {
        Engine::dispose(self);
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.dispose();
    }
}
