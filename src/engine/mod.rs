//! An engine: one model on one device, and the tasks that use it. Nothing here knows of JavaScript.

mod delivery;
mod exit;
mod owner;
mod prepare;
mod resolve;
mod shared;
mod task;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
pub mod tools;
mod turns;
mod utterance;

use std::{path::PathBuf, sync::Arc};

pub use delivery::{Chunk, TimedWord};
pub use owner::Owner;
use parking_lot::Mutex;
pub use prepare::ModelOptions;
pub use resolve::model_names;
use serde::{Deserialize, Serialize};
use shared::SharedModel;
use task::{Mailbox, WeakList};
pub use task::{Outcome, Step, Task};
pub use utterance::ReferenceSource;

use crate::{
    Result,
    control::Control,
    error,
    models::{Context, ModelInfo, SpeechOptions},
    runtime::{Compute, Device, Session, memory},
    weights::hub::Hub,
};

/// More threads than this gain little on graphs of this size, and cost the host its cores.
const MOST_DEFAULT_THREADS: usize = 8;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct LoadOptions {
    #[serde(flatten)]
    pub model: ModelOptions,
    pub device: Option<String>,
    pub threads: Option<usize>,
}

#[derive(Clone, Debug, Serialize)]
pub struct EngineInfo {
    #[serde(flatten)]
    pub model: ModelInfo,
    pub device: String,
    pub threads: usize,
}

/// What a live engine and its tasks hold. `compute` goes last, and sets the order in which everything is freed.
struct Core {
    shared: Arc<SharedModel>,
    hub: Hub,
    folder: Option<PathBuf>,
    compute: Arc<Compute>,
}

pub struct Engine {
    info: EngineInfo,
    core: Mutex<Option<Arc<Core>>>,
    tasks: WeakList<Task>,
    /// Makes a second dispose wait for the first.
    disposing: Mutex<()>,
}

impl Engine {
    /// Finishes with [`Outcome::Engine`] once the first stage is in memory; [`Self::preload`] brings in the others.
    pub fn load(options: LoadOptions) -> Arc<Task> {
        Task::new(|pacer, _| async move {
            let core = pacer.in_background(move |control| Core::open(&options, control)).await?;
            let session = Session::new(core.compute.clone(), pacer);
            if let Some(first) = core.shared.preloaded().first() {
                session.preload(first).await?;
            }
            session.checkpoint().await?;
            let (model, compute) = (core.shared.model.info().clone(), &core.compute);
            let info = EngineInfo { model, device: compute.device().name(), threads: compute.threads() };
            let core = Mutex::new(Some(Arc::new(core)));
            let engine = Arc::new(Self { info, core, tasks: WeakList::new(), disposing: Mutex::new(()) });
            exit::PROCESS.adopt_engine(&engine);
            Ok(Outcome::Engine(engine))
        })
    }

    pub fn info(&self) -> &EngineInfo {
        &self.info
    }

    /// Optional: whatever is not loaded when a graph needs it is loaded then.
    pub fn preload(&self) -> Arc<Task> {
        self.start(|core, context, _| async move {
            for stage in core.shared.preloaded() {
                context.session.preload(stage).await?;
            }
            Ok(Outcome::Nothing)
        })
    }

    /// Takes its text from the task's mailbox, and leaves chunks there.
    pub fn speak(&self, mut options: SpeechOptions, reference: Option<ReferenceSource>) -> Arc<Task> {
        self.start(|core, context, mailbox| async move {
            if let Some(reference) = reference {
                options.reference = Some(reference.decode(context.session.pacer()).await?);
            }
            utterance::speak(&*core.shared.model, &options, &context, &mailbox).await?;
            Ok(Outcome::Nothing)
        })
    }

    /// Finishes with the bytes of the saved voice.
    pub fn create_voice(&self, reference: ReferenceSource) -> Arc<Task> {
        self.start(|core, context, _| async move {
            let reference = reference.decode(context.session.pacer()).await?;
            core.shared.model.create_voice(&reference, &context).await.map(Outcome::Bytes)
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
        self.tasks.abandon_all();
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
        let task = Task::using(Some(&core.compute), |pacer, mailbox| {
            let session = Session::new(core.compute.clone(), pacer);
            let context = Context { session, hub: core.hub.clone(), folder: core.folder.clone() };
            core.shared.clone().while_unchanged(work(core.clone(), context, mailbox))
        });
        self.tasks.add(&task);
        task
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.dispose();
    }
}

impl Core {
    fn open(options: &LoadOptions, control: &Control) -> Result<Self> {
        let choice = options.device.as_deref().unwrap_or("auto");
        let device = Device::select(choice)?;
        let prepared = options.model.prepare(control)?;
        control.check()?;
        let cores = || num_cpus::get_physical().min(turns::available_cores()).min(MOST_DEFAULT_THREADS);
        let threads = options.threads.unwrap_or_else(cores);
        let start = |device: Device| -> Result<_> {
            let compute = Compute::new(device, threads)?;
            if !device.is_cpu() {
                exit::precede_gpu_finalisers();
            }
            let shared = SharedModel::open(&prepared.path, device)?;
            compute.hold(shared.clone());
            Ok((shared, Arc::new(compute)))
        };
        let (shared, compute) = match start(device) {
            Err(error) if choice.eq_ignore_ascii_case("auto") && !device.is_cpu() => {
                crate::log!("{} cannot be used, so the CPU is: {error}", device.name());
                start(Device::cpu()?)
            }
            started => started,
        }?;
        Ok(Self { shared, hub: options.model.hub(), folder: prepared.folder, compute })
    }
}
