//! What one engine owns to run graphs: backends, activation memory, graphs kept for replay, and idle state.

use std::{
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    time::Instant,
};

use breeze_error::Result;
use breeze_system::memory::{Pages, Recycling};
use parking_lot::{Mutex, MutexGuard};

use super::{
    ahead::Ahead,
    allocator::Allocator,
    cpu::Lanes,
    program::{Processor, Program},
    replayed::{ReplayKey, Replayed},
    results::Results,
    seats::Seats,
    shared::{Shared, SharedValues},
    state::StatePool,
    streams::Streams,
};
use crate::{
    Crowd, Device, MemoryPlan,
    ggml::buffer::Buffer,
    graph::Recording,
    plan::{
        ledger::{Ledger, PerSide},
        paging::{Binding, Window, WindowLayout, WindowSize},
        rehearsal::Rehearsal,
    },
    registry::{Generation, Registration},
    tensors::state::StateMemory,
};

/// The fields are freed in this order. `weights` is whatever keeps the engine's share of the weights alive.
pub struct Compute {
    pub ahead: Ahead,
    pub(super) replayed: Mutex<Replayed>,
    allocators: Mutex<Vec<Allocator>>,
    windows: Mutex<PerSide<Option<Arc<Window>>>>,
    seats: Seats,
    pub(crate) results: Results,
    pub(crate) states: Arc<StatePool>,
    shared: SharedValues,
    ledgers: PerSide<Arc<Ledger>>,
    /// In a dry run, which computes nothing.
    rehearsal: Option<Mutex<Rehearsal>>,
    registration: Registration,
    weights: Mutex<Option<Arc<dyn Send + Sync>>>,
    gpu: Option<Streams>,
    cpu: Lanes,
    device: Device,
    threads: usize,
    keeps_host_copies: AtomicBool,
    is_split: AtomicBool,
    has_plan: AtomicBool,
    recycling: OnceLock<Recycling>,
}

impl Compute {
    pub fn new(device: Device, threads: usize) -> Result<Self> {
        Self::with_cores(device, threads, threads)
    }

    /// One request gets `threads`, and two that run side by side share `cores`.
    pub fn with_cores(device: Device, threads: usize, cores: usize) -> Result<Self> {
        let registration = Registration::new();
        let cpu = Lanes::new(threads, cores, registration.generation())?;
        Ok(Self {
            threads: cpu.threads(),
            cpu,
            gpu: (!device.is_cpu()).then(|| Streams::new(device)).transpose()?,
            ahead: Ahead::default(),
            replayed: Mutex::default(),
            allocators: Mutex::default(),
            windows: Mutex::default(),
            seats: Seats::default(),
            results: Results::default(),
            states: Arc::default(),
            ledgers: PerSide::default(),
            rehearsal: None,
            keeps_host_copies: AtomicBool::new(false),
            is_split: AtomicBool::new(false),
            has_plan: AtomicBool::new(false),
            recycling: OnceLock::new(),
            shared: SharedValues::default(),
            registration,
            weights: Mutex::default(),
            device,
        })
    }

    /// For a dry run of what [`Self::new`] would do. It starts no threads and takes nothing on a GPU.
    pub fn for_rehearsal(device: Device, threads: usize) -> Result<Self> {
        Ok(Self { rehearsal: Some(Mutex::default()), device, threads, ..Self::new(Device::cpu()?, 1)? })
    }

    /// Keeps `weights` alive until the graphs and caches are freed, and no longer than the backends.
    pub fn hold(&self, weights: Arc<dyn Send + Sync>) {
        *self.weights.lock() = Some(weights);
    }

    pub fn device(&self) -> Device {
        self.device
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn crowd(&self) -> Crowd {
        *self.ahead.crowd.lock()
    }

    /// Before any request.
    pub fn admit(&self, crowd: Crowd) {
        *self.ahead.crowd.lock() = crowd;
        if crowd.runs_graphs_at_once() {
            self.states.grow_with_use();
            self.recycling.get_or_init(Recycling::start);
        }
    }

    /// Gives the equal value that another request holds, if one does. Otherwise `bytes` must fit in the budget.
    pub fn share<T: PartialEq + Send + Sync + 'static>(&self, value: T, bytes: usize) -> Result<Shared<T>> {
        self.shared.share(value, bytes, &self.ledgers.host)
    }

    /// For a request to keep until it is over.
    pub fn count_request(&self) -> Option<Shared<()>> {
        self.shared.count_request(&self.ledgers.host)
    }

    /// Whether the CPU does much of the work.
    pub(crate) fn needs_cores(&self) -> bool {
        self.device.is_cpu() || self.is_split.load(Ordering::Relaxed)
    }

    /// Frees everything that can be made again.
    pub fn trim(&self) {
        *self.replayed.lock() = Replayed::default();
        self.allocators.lock().clear();
        *self.windows.lock() = PerSide::default();
        self.results.clear();
        self.states.clear();
        self.registration.trim();
        self.gpu.iter().for_each(Streams::trim);
    }

    pub fn generation(&self) -> Generation {
        self.registration.generation()
    }

    pub(crate) fn processor(&self, device: Device, stream: usize) -> Result<Processor<'_>> {
        match self.gpu.as_ref().filter(|_| !device.is_cpu()) {
            Some(gpu) => gpu.take(stream).map(Processor::Gpu),
            None => Ok(Processor::Cpu(self.cpu.take())),
        }
    }

    pub(crate) fn rehearsal(&self) -> Option<MutexGuard<'_, Rehearsal>> {
        self.rehearsal.as_ref().map(Mutex::lock)
    }

    /// `None` where each request runs alone.
    pub(crate) fn shared_seats(&self) -> Option<&Seats> {
        self.shares_steps().then_some(&self.seats)
    }

    /// Whether requests to a model that makes one frame at a time can share its steps. A plan for the CPU has no room for it.
    pub fn shares_steps(&self) -> bool {
        !self.needs_cores() || self.is_unplanned_cpu()
    }

    /// How many requests' slices may run at once. A plan has room for the activations of one.
    pub fn lanes(&self) -> usize {
        if self.is_unplanned_cpu() { self.cpu.count() } else { self.crowd().lanes }
    }

    pub fn is_unplanned_cpu(&self) -> bool {
        self.device.is_cpu() && !self.has_plan.load(Ordering::Relaxed)
    }

    /// To be held for the length of a slice. `stream` is the one that the request had last, and then the one that it has.
    pub(crate) fn enter(&self, stream: &AtomicUsize) -> impl Sized + use<'_> {
        let streams = self.gpu.as_ref().filter(|_| self.crowd().runs_graphs_at_once());
        (self.cpu.enter(), streams.and_then(|streams| streams.claim(stream)))
    }

    /// From within a slice: runs the slices of other sessions, numbered in order, until the deadline passes.
    pub fn run_beside(&self, count: usize, deadline: Instant, slice: impl Fn(usize) + Sync) -> Result<()> {
        self.cpu.stand_aside(|| self.ahead.side_by_side(count, Some(deadline), slice))
    }

    pub(crate) fn ledgers(&self) -> &PerSide<Arc<Ledger>> {
        &self.ledgers
    }

    /// Pages what the plan pages, and keeps to its budget from now on. No other engine may share the plan's stages.
    pub fn follow(&self, plan: MemoryPlan) {
        self.has_plan.store(true, Ordering::Relaxed);
        self.is_split.store(plan.is_split, Ordering::Relaxed);
        self.keeps_host_copies.store(plan.keeps_host_copies, Ordering::Relaxed);
        *self.shared.room.lock() = plan.room_for_shared;
        plan.enforce(&self.ledgers);
    }

    /// Makes room in the budget, binds the weights and allocates the activations. A dry run only measures.
    pub(crate) fn compile(&self, mut recording: Recording, mut allocator: Allocator) -> Result<Program> {
        let (device, description) = (allocator.device(), self.ledgers.host.charge(recording.description_bytes()));
        let states = recording.live_states()?;
        states.iter().try_for_each(|state| self.allocate_state(state, device))?;
        if let Some(mut rehearsal) = self.rehearsal() {
            let bytes = allocator.measure(recording.graph);
            rehearsal.record_graph(&recording, &states, bytes);
            allocator.charge.grow_to(bytes);
            return Ok(Program::new(recording, allocator, None, description));
        }
        if self.ledgers.of(device).is_limited() {
            let arrays = if device.is_cpu() { recording.exchanged_bytes() } else { 0 };
            let growth = allocator.measure(recording.graph).saturating_sub(allocator.charge.bytes()) + arrays;
            self.make_room(device, || growth + self.window_growth(device, WindowLayout::of(&recording).size))?;
        }
        let (layout, keeps_host_copies) =
            (WindowLayout::of(&recording), self.keeps_host_copies.load(Ordering::Relaxed));
        let binding = Binding::new(&mut recording, &layout, self.window(device, layout.size)?, keeps_host_copies)?;
        allocator.allocate(recording.graph)?;
        Ok(Program::new(recording, allocator, Some(binding), description))
    }

    pub(crate) fn allocate_state(&self, state: &StateMemory, device: Device) -> Result<()> {
        state.allocate(device, |bytes| {
            let is_dry = self.rehearsal().map(|mut rehearsal| *rehearsal.state_bytes.of_mut(device) += bytes).is_some();
            self.make_room(device, || bytes)?;
            let buffer = (!is_dry).then(|| Buffer::new(device, bytes, Pages::new)).transpose()?;
            Ok((buffer, self.ledgers.of(device).charge(bytes)))
        })
    }

    /// Fails if `extra()` more bytes cannot be had within the budget.
    fn make_room(&self, device: Device, extra: impl Fn() -> usize) -> Result<()> {
        self.ledgers.of(device).make_room(if device.is_cpu() { "host" } else { "gpu" }, extra, || self.trim())
    }

    /// The bytes that [`Self::window`] would add.
    fn window_growth(&self, device: Device, needed: WindowSize) -> usize {
        let held = self.windows.lock().of(device).as_ref().map(|window| window.size).unwrap_or_default();
        held.max(needed).bytes() - held.bytes()
    }

    /// The one window that all graphs on a device page through; `None` for a graph that pages nothing.
    fn window(&self, device: Device, needed: WindowSize) -> Result<Option<Arc<Window>>> {
        let grows = self.window_growth(device, needed) > 0;
        let mut windows = self.windows.lock();
        let window = windows.of_mut(device);
        if grows {
            let size = window.take().map_or(needed, |smaller| smaller.size.max(needed));
            // They would keep the smaller one alive.
            self.replayed.lock().forget_those_that_page();
            *window = Some(Arc::new(Window::new(device, size, self.ledgers.of(device))?));
        }
        Ok(window.clone().filter(|_| needed.bytes() > 0))
    }

    fn new_allocator(&self, device: Device) -> Allocator {
        Allocator::new(device, self.ledgers.of(device).charge(0))
    }

    pub(crate) fn take_allocator(&self, device: Device) -> Allocator {
        let mut idle = self.allocators.lock();
        let found = idle.iter().rposition(|allocator| allocator.device() == device);
        found.map_or_else(|| self.new_allocator(device), |index| idle.remove(index))
    }

    /// One allocator is kept for each graph that may run on a device at once.
    pub(crate) fn return_allocator(&self, allocator: Allocator) {
        let mut idle = self.allocators.lock();
        let mut room = self.lanes().max(self.crowd().graphs()) - 1;
        idle.retain(|other| {
            other.device() != allocator.device() || room.checked_sub(1).map(|less| room = less).is_some()
        });
        idle.push(allocator);
    }

    pub(crate) fn replay_allocator(&self, device: Device) -> Allocator {
        let spare = self.replayed.lock().take_spare(device);
        spare.unwrap_or_else(|| self.new_allocator(device))
    }

    pub(crate) fn keep_for_replay(&self, key: ReplayKey, program: Program) {
        self.replayed.lock().keep(key, program, self.crowd().graphs() - 1);
    }
}
