//! How a model runs graphs: the one interface between an utterance and its engine.

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    time::{Duration, Instant},
};

use breeze_error::{Result, error};
use breeze_task::{Pacer, Pause};
use parking_lot::Mutex;

use super::{allocator::Allocator, program::Program, replayed::ReplayKey, streams};
use crate::{Array, Compute, DType, Demand, Device, Graph, Input, PerSide, Shape, Stage, State, Tensor};

/// CUDA captures a graph in its second run, which takes as long as launching it three times.
const FEWEST_CAPTURED_RUNS: usize = 5;

/// The card stands still between two slices of a lone request, and a newcomer can take another lane.
const LONE_SLICE: Duration = Duration::from_millis(30);

/// Time spent by stage, in order of first use.
pub type Timings = Vec<(&'static str, Duration)>;

#[derive(Clone)]
pub struct Session {
    compute: Arc<Compute>,
    pacer: Arc<Pacer>,
    timings: Arc<Mutex<Timings>>,
    device: Device,
    /// What a checkpoint tells the host.
    pause: Pause,
    /// Its stream on a GPU.
    stream: Arc<AtomicUsize>,
}

impl Session {
    pub fn new(compute: Arc<Compute>, pacer: Arc<Pacer>) -> Self {
        let stream = Arc::new(streams::COMMON.into());
        Self { device: compute.device(), compute, pacer, timings: Arc::default(), pause: Pause::Ready, stream }
    }

    /// For work of the same request that runs beside this one's, in slices of its own.
    pub fn beside(&self) -> Self {
        let pacer = Arc::new(Pacer::new(self.pacer.control().clone()));
        Self { timings: self.timings.clone(), ..Self::new(self.compute.clone(), pacer) }
    }

    /// To be held for the length of a slice, which has just begun.
    pub fn enter(&self) -> impl Sized {
        if self.compute.ahead.has_lanes_to_spare() {
            self.pacer.begin_slice(LONE_SLICE);
        }
        self.compute.enter(&self.stream)
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn compute(&self) -> &Compute {
        &self.compute
    }

    pub fn pacer(&self) -> &Arc<Pacer> {
        &self.pacer
    }

    /// The same session on the CPU, for steps that a GPU does badly. Their weights come from a stage on the CPU.
    pub fn on_cpu(&self) -> Result<Self> {
        Ok(Self { device: Device::cpu()?, ..self.clone() })
    }

    /// The same session for work that other requests wait for, which the host then finishes before anything else.
    pub(crate) fn without_turns(&self) -> Self {
        Self { pause: Pause::MidGraph, ..self.clone() }
    }

    /// Builds a graph, runs it once, and returns its outputs. The time counts towards the stage `name`.
    pub async fn run<const INPUTS: usize, const OUTPUTS: usize>(
        &self,
        name: &'static str,
        inputs: [Input<'_>; INPUTS],
        build: impl for<'g> FnOnce(&'g Graph, [Tensor<'g>; INPUTS]) -> [Tensor<'g>; OUTPUTS],
    ) -> Result<[Array; OUTPUTS]> {
        self.checkpoint().await?;
        let mut program = self.compile(name, &inputs, build, Compute::take_allocator)?;
        let outputs = self.execute(name, &mut program, &inputs).await;
        self.compute.return_allocator(program.into_allocator());
        outputs
    }

    /// Like [`Self::run`] for a step that repeats: the graph is built once and keeps its addresses, so a GPU can
    /// replay it. `variant` must hold all that `build` depends on besides the inputs' shapes, [`State::id`] included.
    pub async fn replay<const INPUTS: usize, const OUTPUTS: usize>(
        &self,
        name: &'static str,
        variant: &[usize],
        inputs: [Input<'_>; INPUTS],
        build: impl for<'g> FnOnce(&'g Graph, [Tensor<'g>; INPUTS]) -> [Tensor<'g>; OUTPUTS],
    ) -> Result<[Array; OUTPUTS]> {
        let common = Self { stream: Arc::new(streams::COMMON.into()), ..self.clone() };
        common.run_kept(name, usize::MAX, variant, inputs, build).await
    }

    async fn run_kept<const INPUTS: usize, const OUTPUTS: usize>(
        &self,
        name: &'static str,
        times: usize,
        variant: &[usize],
        inputs: [Input<'_>; INPUTS],
        build: impl for<'g> FnOnce(&'g Graph, [Tensor<'g>; INPUTS]) -> [Tensor<'g>; OUTPUTS],
    ) -> Result<[Array; OUTPUTS]> {
        self.checkpoint().await?;
        let shapes = inputs.iter().map(|input| input.shape).collect();
        let key = ReplayKey { name, device: self.device, variant: variant.to_vec(), inputs: shapes };
        let kept = self.compute.replayed.lock().take(&key);
        let mut program = match kept {
            Some(program) => program,
            None => self.compile(name, &inputs, build, Compute::replay_allocator)?,
        };
        if times >= FEWEST_CAPTURED_RUNS {
            program.allow_capture();
        }
        let outputs = self.execute(name, &mut program, &inputs).await;
        self.compute.keep_for_replay(key, program);
        outputs
    }

    /// For a long graph that runs a few `times`, such as a solver's step: [`Self::replay`] on a GPU, where recording and
    /// launching it take longer than its work, and [`Self::run`] on the CPU, where its activations are not worth keeping.
    pub async fn repeat<const INPUTS: usize, const OUTPUTS: usize>(
        &self,
        name: &'static str,
        times: usize,
        variant: &[usize],
        inputs: [Input<'_>; INPUTS],
        build: impl for<'g> FnOnce(&'g Graph, [Tensor<'g>; INPUTS]) -> [Tensor<'g>; OUTPUTS],
    ) -> Result<[Array; OUTPUTS]> {
        match self.compute.needs_cores() || times == 1 {
            true => self.run(name, inputs, build).await,
            false => self.run_kept(name, times, variant, inputs, build).await,
        }
    }

    /// The count and the bytes of the graphs that are kept for replay.
    pub fn replayed_graphs(&self) -> (usize, usize) {
        self.compute.replayed.lock().count_and_bytes()
    }

    /// Leases zeroed tensors, which take their memory on the device of the first graph that uses them.
    pub fn state(&self, tensors: &[(DType, Shape)]) -> Result<State> {
        Ok(self.compute.states.lease(tensors, !self.is_dry_run()))
    }

    /// What `make` gives, or gave for the same key and type earlier on this engine. A few are kept, until it is trimmed.
    pub async fn cached<T: Any + Send + Sync>(
        &self,
        key: Vec<u8>,
        make: impl Future<Output = Result<T>>,
    ) -> Result<Arc<T>> {
        if let Some(found) = self.compute.results.find(&key) {
            return Ok(found);
        }
        let made = Arc::new(make.await?);
        self.compute.results.keep(key, made.clone());
        Ok(made)
    }

    /// For a prediction that sizes later graphs, such as a duration. A dry run's graphs give only zeros, so it
    /// takes the typical value instead.
    pub fn predicted_or<T>(&self, predicted: T, typical: impl FnOnce() -> T) -> T {
        if self.is_dry_run() { typical() } else { predicted }
    }

    /// Whether graphs are only being measured, so that nothing needs to be fetched for them.
    pub fn is_dry_run(&self) -> bool {
        self.compute.rehearsal().is_some()
    }

    /// What this dry run has needed so far, for a model with these stages.
    pub fn take_demand(&self, stages: Vec<Arc<Stage>>, table_bytes: usize, concurrency: usize) -> Result<Demand> {
        let (compute, ledgers) = (&self.compute, self.compute.ledgers());
        let mut rehearsal = compute.rehearsal().ok_or_else(|| error!(Internal, "A plan needs a dry run"))?;
        Ok(Demand {
            rehearsal: std::mem::take(&mut rehearsal),
            peak_working: PerSide { host: ledgers.host.peak_working(), gpu: ledgers.gpu.peak_working() },
            device: compute.device(),
            threads: compute.threads(),
            stages,
            table_bytes,
            concurrency,
        })
    }

    /// For long work on the host: ends the slice if its time is up, and fails if the utterance is cancelled.
    pub async fn checkpoint(&self) -> Result<()> {
        self.pacer.checkpoint(self.pause).await
    }

    /// Loads every weight of a stage ahead of its use.
    pub async fn preload(&self, stage: &Stage) -> Result<()> {
        let memory = stage.memory()?;
        for index in 0..memory.weights() {
            memory.load(index)?;
            self.checkpoint().await?;
        }
        Ok(())
    }

    /// Counts work on the host towards the stage `name`.
    pub fn timed<T>(&self, name: &'static str, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let value = work();
        self.add_time(name, start.elapsed());
        value
    }

    pub fn add_time(&self, name: &'static str, time: Duration) {
        let mut timings = self.timings.lock();
        match timings.iter_mut().find(|(stage, _)| *stage == name) {
            Some((_, total)) => *total += time,
            None => timings.push((name, time)),
        }
    }

    pub fn take_timings(&self) -> Timings {
        std::mem::take(&mut self.timings.lock())
    }

    fn compile<const INPUTS: usize, const OUTPUTS: usize>(
        &self,
        name: &'static str,
        inputs: &[Input<'_>; INPUTS],
        build: impl for<'g> FnOnce(&'g Graph, [Tensor<'g>; INPUTS]) -> [Tensor<'g>; OUTPUTS],
        allocator: fn(&Compute, Device) -> Allocator,
    ) -> Result<Program> {
        let compiled = self.timed(name, || {
            let graph = Graph::new(self.device, self.compute.generation())?;
            for output in build(&graph, inputs.each_ref().map(|input| graph.input(input))) {
                graph.output(output);
            }
            let allocator = allocator(&self.compute, graph.device());
            self.compute.compile(graph.finish()?, allocator)
        });
        compiled.map_err(|error| error.within(name))
    }

    async fn execute<const OUTPUTS: usize>(
        &self,
        name: &'static str,
        program: &mut Program,
        inputs: &[Input<'_>],
    ) -> Result<[Array; OUTPUTS]> {
        if let Some(mut rehearsal) = self.compute.rehearsal() {
            return Ok(program.rehearse(&mut rehearsal));
        }
        self.timed(name, || program.begin(inputs)).map_err(|error| error.within(name))?;
        for block in 0..program.blocks() {
            for (stage, index) in program.weights_of(block) {
                if self.timed("weights", || stage.load(index))? {
                    self.pacer.checkpoint(Pause::MidGraph).await?;
                }
            }
            // A GPU gets the graph in as few pieces as paging allows: it is quick, and would idle between blocks.
            let last = block + 1 == program.blocks();
            if program.device().is_cpu() || last || program.pages_in(block) {
                let device = program.device();
                let processor = || self.compute.processor(device, self.stream.load(Ordering::Relaxed));
                let pages = self.timed(name, || program.borrow_pages(block));
                // SAFETY: it began with these inputs, the resident weights so far are loaded, and no paged block is put off.
                while !self.timed(name, || unsafe { program.advance(processor()?, inputs, block) })? {
                    self.pacer.checkpoint(Pause::MidGraph).await?;
                }
                self.timed(name, || drop(pages));
                if !last {
                    self.pacer.checkpoint(Pause::MidGraph).await?;
                }
            }
        }
        Ok(self.timed(name, || std::array::from_fn(|index| program.output(index))))
    }
}
