//! From the caller's options to a model on a device, under a memory plan if it needs one.

use std::{
    path::PathBuf,
    sync::{Arc, atomic::AtomicBool},
    time::Instant,
};

use breeze_catalog::{
    cache::verdict::Verdict,
    prepare::{ModelOptions, Prepared},
    shared::SharedModel,
};
use breeze_error::{Error, ErrorCode, Result, ensure};
use breeze_hub::Hub;
use breeze_models::{Context, PublishedVoices};
use breeze_runtime::{
    Assignment, Compute, Crowd, Demand, Device, MemoryMode, MemoryPlan, MemoryRequest, Precision, Session, Stage, check,
};
use breeze_system::{log, memory, physical_cores};
use breeze_task::{Pacer, run_to_end};
use parking_lot::Mutex;
use serde::Deserialize;

use crate::{
    phonemes::PhonemeSource,
    planning::{MemoryOptions, Workload},
    scheduling::exit,
};

/// For one request. More gain little on graphs of this size, and cost the host its cores.
const MOST_DEFAULT_THREADS: usize = 8;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct LoadOptions {
    #[serde(flatten)]
    pub model: ModelOptions,
    #[serde(flatten)]
    pub memory: MemoryOptions,
    #[serde(flatten)]
    pub workload: Workload,
    pub device: Option<String>,
    pub threads: Option<usize>,
    #[serde(rename = "fastMath")]
    pub fast_math: bool,
    #[serde(rename = "exactMath")]
    pub exact_math: bool,
    /// Whether the host has a function that takes the place of eSpeak NG.
    pub phonemizer: bool,
}

impl LoadOptions {
    /// `None` for `auto`.
    fn named_device(&self) -> Option<&str> {
        self.device.as_deref().filter(|choice| !choice.eq_ignore_ascii_case("auto"))
    }
}

/// What a live engine and its tasks hold. `compute` goes last, and sets the order in which everything is freed.
pub(super) struct Core {
    pub shared: Arc<SharedModel>,
    pub hub: Hub,
    pub folder: Option<PathBuf>,
    pub voices: Option<Arc<PublishedVoices>>,
    pub phonemes: PhonemeSource,
    pub mode: MemoryMode,
    pub has_spoken: AtomicBool,
    unexamined: Mutex<Option<Prepared>>,
    pub compute: Arc<Compute>,
}

impl Core {
    pub async fn open(options: LoadOptions, pacer: &Arc<Pacer>) -> Result<Self> {
        let (loading, device) = Loading::prepare(options.clone(), pacer).await?;
        match Self::start(&loading, device, pacer).await {
            Err(error) if loading.finds_damage(&error, pacer).await? => {
                let (loading, device) = Loading::prepare(options, pacer).await?;
                Self::start(&loading, device, pacer).await
            }
            started => started,
        }
    }

    async fn start(loading: &Loading, device: Device, pacer: &Arc<Pacer>) -> Result<Self> {
        match loading.start(device, pacer).await {
            Err(error)
                if loading.options.named_device().is_none() && !device.is_cpu() && error.code != ErrorCode::Aborted =>
            {
                log!("{} cannot be used, so the CPU is: {error}", device.name());
                loading.start(Device::cpu()?, pacer).await
            }
            started => started,
        }
    }

    /// Damaged weights may show only when they are used. The file is then discarded, for the next load to make again.
    pub async fn examining_the_file_on_failure<T>(
        self: Arc<Self>,
        work: impl Future<Output = Result<T>>,
        pacer: Arc<Pacer>,
    ) -> Result<T> {
        let error = match work.await {
            Err(error) if error.code == ErrorCode::ModelInvalid => error,
            outcome => return outcome,
        };
        let Some(file) = self.unexamined.lock().take() else { return Err(error) };
        let is_damaged = pacer.in_background(move |control| file.discard_if_damaged(control)).await?;
        Err(if is_damaged {
            error.within("The cached model was damaged. Load it again to have it made anew")
        } else {
            error
        })
    }

    /// The stages to load ahead of their use.
    pub fn preloaded(&self) -> Vec<&Stage> {
        if self.mode == MemoryMode::Standard { self.shared.preloaded() } else { Vec::new() }
    }
}

pub(super) async fn plan(options: LoadOptions, pacer: &Arc<Pacer>) -> Result<MemoryPlan> {
    let (loading, device) = Loading::prepare(options.clone(), pacer).await?;
    let (model, plan) = match loading.plan(device, pacer).await {
        Err(error) if loading.finds_damage(&error, pacer).await? => {
            Loading::prepare(options, pacer).await?.0.plan(device, pacer).await?
        }
        planned => planned?,
    };
    match loading.options.workload {
        workload if workload == Workload::default() => Ok(plan),
        workload => plan.for_workload(workload.rehearse(&model, &loading.dry_context(device, pacer)?).await?),
    }
}

fn start_compute(device: Device, threads: usize, cores: usize) -> Result<Arc<Compute>> {
    let compute = Arc::new(Compute::with_cores(device, threads, cores)?);
    if !device.is_cpu() {
        exit::precede_gpu_finalisers();
    }
    Ok(compute)
}

struct Loading {
    options: LoadOptions,
    request: MemoryRequest,
    prepared: Prepared,
    threads: usize,
}

impl Loading {
    async fn prepare(options: LoadOptions, pacer: &Arc<Pacer>) -> Result<(Self, Device)> {
        ensure!(!(options.exact_math && options.fast_math), InvalidOption, "Choose exactMath or fastMath, not both");
        let request = options.memory.request(options.model.memory_budget.as_ref())?;
        let prepare = move |control: &_| {
            let named = options.named_device().map(Device::select).transpose()?;
            let (cpu, gpus) = (Device::cpu()?, if named.is_some() { Vec::new() } else { Device::gpus()? });
            let cores = || physical_cores().min(MOST_DEFAULT_THREADS);
            let (prepared, threads) = (options.model.prepare(control)?, options.threads.unwrap_or_else(cores));
            Ok((Self { options, request, prepared, threads }, gpus, named.unwrap_or(cpu)))
        };
        let (loading, gpus, otherwise) = pacer.in_background(prepare).await?;
        for gpu in gpus {
            match loading.fault_of(gpu, pacer).await {
                Ok(None) => return Ok((loading, gpu)),
                Ok(Some(fault)) => log!("{} is passed over: {fault}", gpu.name()),
                Err(error) if error.code == ErrorCode::Aborted => return Err(error),
                Err(error) => log!("{} is passed over: {error}", gpu.name()),
            }
        }
        Ok((loading, otherwise))
    }

    /// Whether a failure came from a damaged file in the cache, which is then gone, and worth preparing again.
    async fn finds_damage(&self, failure: &Error, pacer: &Pacer) -> Result<bool> {
        let file = self.prepared.clone();
        let is_suspect = failure.code == ErrorCode::ModelInvalid;
        Ok(is_suspect && pacer.in_background(move |control| file.discard_if_damaged(control)).await?)
    }

    /// What a GPU gets wrong of all that this model needs. An error, such as a lack of memory, is not remembered.
    async fn fault_of(&self, gpu: Device, pacer: &Arc<Pacer>) -> Result<Option<String>> {
        let verdict = Verdict::on(gpu, &self.prepared.path, &self.options.model.cache_root());
        if let Some(remembered) = verdict.as_ref().and_then(Verdict::recall) {
            return Ok(remembered);
        }
        let (_model, demand) = self.rehearse(self.assignment(gpu), pacer).await?;
        let session = Session::new(pacer.in_background(move |_| start_compute(gpu, 1, 1)).await?, pacer.clone());
        let began = Instant::now();
        let fault = check::find_fault(&session, &demand).await?;
        log!("tried {} on known answers in {} ms", gpu.name(), began.elapsed().as_millis());
        verdict.inspect(|verdict| verdict.remember(fault.as_deref()));
        Ok(fault)
    }

    async fn start(&self, device: Device, pacer: &Arc<Pacer>) -> Result<Core> {
        let (path, memory, threads) = (self.prepared.path.clone(), self.options.memory.clone(), self.threads);
        let (is_plain, assignment) = (self.request == MemoryRequest::default(), self.assignment(device));
        let cores = self.options.threads.unwrap_or_else(|| physical_cores().min(2 * MOST_DEFAULT_THREADS));
        let open = move |_: &_| {
            let compute = start_compute(device, threads, cores)?;
            let shared = is_plain.then(|| SharedModel::open(&path, assignment)).transpose()?;
            let fits = shared.as_ref().is_some_and(|shared| memory.surely_fits(shared, device));
            Ok((shared, fits, compute))
        };
        let (shared, fits, compute) = pacer.in_background(open).await?;
        let shared = match shared {
            Some(shared) if fits => {
                if !device.is_cpu() {
                    compute.admit(self.crowd_for(shared.clone(), device, pacer).await?);
                }
                shared
            }
            shared => {
                let (own, plan) = self.plan(device, pacer).await?;
                compute.admit(plan.crowd);
                shared.filter(|_| !plan.has_budget()).unwrap_or_else(|| {
                    compute.follow(plan);
                    own
                })
            }
        };
        if compute.is_unplanned_cpu() && shared.model.has_steps() {
            compute.admit(Crowd::sharing_steps());
        }
        compute.hold(shared.clone());
        let (hub, folder) = (self.options.model.hub(), self.prepared.folder.clone());
        let unexamined = Mutex::new(Some(self.prepared.clone()));
        let (voices, phonemes) = (self.prepared.voices_of(&*shared.model), PhonemeSource::new(self.options.phonemizer));
        let core = Core {
            shared,
            hub,
            folder,
            voices,
            phonemes,
            mode: self.request.mode,
            has_spoken: false.into(),
            unexamined,
            compute,
        };
        core.preloaded().into_iter().try_for_each(Stage::reserve)?;
        Ok(core)
    }

    /// For a model that needs no plan. Its dry run gets a thread of its own, and so leaves nothing in the heaps of the host's.
    async fn crowd_for(&self, model: Arc<SharedModel>, device: Device, pacer: &Pacer) -> Result<Crowd> {
        let (context, request) =
            (self.dry_context(device, &Arc::new(Pacer::new(pacer.control().clone())))?, self.request);
        let rehearse = move |_: &_| {
            memory::mark_this_thread();
            Ok(MemoryPlan::new(request, &run_to_end(Workload::default().rehearse(&model, &context))?)?.crowd)
        };
        match pacer.in_background(rehearse).await {
            // A GPU that cannot run the longest piece may still run the others.
            Err(error) if error.code != ErrorCode::Aborted => {
                log!("{} takes few requests at once, as their needs are unknown: {error}", device.name());
                Ok(Crowd::default())
            }
            crowd => crowd,
        }
    }

    /// A plan changes where a model's weights live, so it comes with a model that no other engine shares.
    async fn plan(&self, device: Device, pacer: &Arc<Pacer>) -> Result<(Arc<SharedModel>, MemoryPlan)> {
        let memory = &self.options.memory;
        let whole = Assignment {
            uploads_often: !device.is_cpu() && self.request.mode.spares(device),
            ..self.assignment(device)
        };
        let (model, demand) = self.rehearse(whole.clone(), pacer).await?;
        let request = memory.bounded(self.request, &demand)?;
        let on_cpu = demand.stages_for_cpu(request);
        if !on_cpu.is_empty() {
            let split = self.rehearse(Assignment { on_cpu, ..whole }, pacer).await.and_then(|(model, demand)| {
                let mut plan = MemoryPlan::new(memory.bounded(request, &demand)?, &demand)?;
                plan.is_split = true;
                Ok((model, plan))
            });
            match split {
                Err(error) if error.code != ErrorCode::Aborted => log!("The CPU cannot take stages over: {error}"),
                split => return split,
            }
        }
        Ok((model, MemoryPlan::new(request, &demand)?))
    }

    async fn rehearse(&self, assignment: Assignment, pacer: &Arc<Pacer>) -> Result<(Arc<SharedModel>, Demand)> {
        let (path, device) = (self.prepared.path.clone(), assignment.device);
        let model = pacer.in_background(move |_| SharedModel::read(&path, assignment).map(Arc::new)).await?;
        let demand = Workload::default().rehearse(&model, &self.dry_context(device, pacer)?).await?;
        Ok((model, demand))
    }

    fn assignment(&self, device: Device) -> Assignment {
        let precision = match (self.options.exact_math, self.options.fast_math) {
            (true, _) => Precision::Exact,
            (false, false) => Precision::Fine,
            (false, true) => Precision::Coarse,
        };
        Assignment { precision, ..device.into() }
    }

    fn dry_context(&self, device: Device, pacer: &Arc<Pacer>) -> Result<Context> {
        let session = Session::new(Arc::new(Compute::for_rehearsal(device, self.threads)?), pacer.clone());
        Ok(Context { session, hub: self.options.model.hub(), folder: self.prepared.folder.clone(), voices: None })
    }
}
