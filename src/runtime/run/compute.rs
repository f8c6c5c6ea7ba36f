//! What one engine owns to run graphs: backends, activation memory, graphs kept for replay, and idle state.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use breeze_error::Result;
use breeze_system::memory::Pages;
use parking_lot::{Mutex, MutexGuard};

use super::{
    allocator::Allocator,
    cpu::Lanes,
    program::{Processor, Program},
    results::Results,
    seats::Seats,
    shared::{Shared, SharedValues},
    state::StatePool,
};
use crate::{
    Device, MemoryPlan, Shape,
    ggml::{backend::Backend, buffer::Buffer},
    graph::Recording,
    plan::{
        ledger::{Ledger, PerSide},
        memory_plan::MOST_PLACES,
        paging::{Binding, Window, WindowLayout, WindowSize},
        rehearsal::Rehearsal,
    },
    registry::{Generation, Registration},
    tensors::state::StateMemory,
};

const MOST_REPLAYED: usize = 48;
/// Of activation memory; the graph used last stays whatever its size.
const MOST_REPLAYED_BYTES: usize = 128 << 20;

#[derive(PartialEq)]
pub(crate) struct ReplayKey {
    pub name: &'static str,
    pub device: Device,
    pub variant: Vec<usize>,
    pub inputs: Vec<Shape>,
}

/// The fields are freed in this order. `weights` is whatever keeps the engine's share of the weights alive.
pub struct Compute {
    /// Least recently used first.
    replayed: Mutex<Vec<(ReplayKey, Program)>>,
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
    gpu: Option<Mutex<Backend>>,
    cpu: Lanes,
    device: Device,
    threads: usize,
    keeps_host_copies: AtomicBool,
    is_split: AtomicBool,
    has_plan: AtomicBool,
    places: AtomicUsize,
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
            gpu: (!device.is_cpu()).then(|| Backend::new(device).map(Mutex::new)).transpose()?,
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
            places: AtomicUsize::new(MOST_PLACES),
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

    /// How many requests may hold state at once: see [`breeze_task::Pacer::take_place`].
    pub fn places(&self) -> usize {
        self.places.load(Ordering::Relaxed)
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
        self.replayed.lock().clear();
        self.allocators.lock().clear();
        *self.windows.lock() = PerSide::default();
        self.results.clear();
        self.states.clear();
        self.registration.trim();
    }

    pub fn generation(&self) -> Generation {
        self.registration.generation()
    }

    pub(crate) fn processor(&self, device: Device) -> Processor<'_> {
        match self.gpu.as_ref().filter(|_| !device.is_cpu()) {
            Some(gpu) => Processor::Gpu(gpu.lock()),
            None => Processor::Cpu(self.cpu.take()),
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
        if self.is_unplanned_cpu() { self.cpu.count() } else { 1 }
    }

    fn is_unplanned_cpu(&self) -> bool {
        self.device.is_cpu() && !self.has_plan.load(Ordering::Relaxed)
    }

    /// To be held for the length of a slice.
    pub fn enter(&self) -> impl Sized {
        self.cpu.enter()
    }

    pub(crate) fn ledgers(&self) -> &PerSide<Arc<Ledger>> {
        &self.ledgers
    }

    /// Pages what the plan pages, and keeps to its budget from now on. No other engine may share the plan's stages.
    pub fn follow(&self, plan: MemoryPlan) {
        self.has_plan.store(true, Ordering::Relaxed);
        self.is_split.store(plan.is_split, Ordering::Relaxed);
        self.keeps_host_copies.store(plan.keeps_host_copies, Ordering::Relaxed);
        self.places.store(plan.places, Ordering::Relaxed);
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
            self.replayed.lock().retain(|(_, program)| !program.pages());
            *window = Some(Arc::new(Window::new(device, size, self.ledgers.of(device))?));
        }
        Ok(window.clone().filter(|_| needed.bytes() > 0))
    }

    pub(crate) fn new_allocator(&self, device: Device) -> Allocator {
        Allocator::new(device, self.ledgers.of(device).charge(0))
    }

    pub(crate) fn take_allocator(&self, device: Device) -> Allocator {
        let mut idle = self.allocators.lock();
        let found = idle.iter().rposition(|allocator| allocator.device() == device);
        found.map_or_else(|| self.new_allocator(device), |index| idle.remove(index))
    }

    /// One allocator is kept for each lane of a device.
    pub(crate) fn return_allocator(&self, allocator: Allocator) {
        let mut idle = self.allocators.lock();
        let mut room = self.lanes() - 1;
        idle.retain(|other| {
            other.device() != allocator.device() || room.checked_sub(1).map(|less| room = less).is_some()
        });
        idle.push(allocator);
    }

    pub(crate) fn replayed_graphs(&self) -> (usize, usize) {
        let replayed = self.replayed.lock();
        (replayed.len(), replayed.iter().map(|(_, program)| program.bytes() + program.description_bytes()).sum())
    }

    pub(crate) fn take_replayed(&self, key: &ReplayKey) -> Option<Program> {
        let mut replayed = self.replayed.lock();
        let index = replayed.iter().rposition(|(other, _)| other == key)?;
        Some(replayed.remove(index).1)
    }

    pub(crate) fn keep_for_replay(&self, key: ReplayKey, program: Program) {
        let mut replayed = self.replayed.lock();
        replayed.retain(|(other, program)| *other != key && program.has_its_state());
        let mut bytes: usize = replayed.iter().map(|(_, program)| program.bytes()).sum::<usize>() + program.bytes();
        while replayed.len() >= MOST_REPLAYED || (bytes > MOST_REPLAYED_BYTES && !replayed.is_empty()) {
            bytes -= replayed.remove(0).1.bytes();
        }
        replayed.push((key, program));
    }
}
