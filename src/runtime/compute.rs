//! What one engine owns to run graphs: backends, activation memory, graphs kept for replay, and idle state.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    Device, Shape,
    backend::Backend,
    program::{Allocator, Program},
    registry::{Generation, Registration},
    state::StatePool,
};
use crate::Result;

const MOST_REPLAYED: usize = 48;
/// Of activation memory; the graph used last stays whatever its size.
const MOST_REPLAYED_BYTES: usize = 128 << 20;

#[derive(PartialEq)]
pub(super) struct ReplayKey {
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
    pub(super) states: Arc<StatePool>,
    registration: Registration,
    weights: Mutex<Option<Arc<dyn Send + Sync>>>,
    gpu: Option<Mutex<Backend>>,
    cpu: Mutex<Backend>,
    device: Device,
    threads: usize,
}

impl Compute {
    pub fn new(device: Device, threads: usize) -> Result<Self> {
        Ok(Self {
            cpu: Mutex::new(Backend::new(Device::cpu()?, threads)?),
            gpu: (!device.is_cpu()).then(|| Backend::new(device, 1).map(Mutex::new)).transpose()?,
            replayed: Mutex::default(),
            allocators: Mutex::default(),
            states: Arc::default(),
            registration: Registration::new(),
            weights: Mutex::default(),
            device,
            threads,
        })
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

    /// Frees everything that can be made again.
    pub fn trim(&self) {
        self.replayed.lock().clear();
        self.allocators.lock().clear();
        self.states.clear();
        self.registration.trim();
    }

    /// Stops the CPU threads from polling, for when another engine is about to use the cores.
    pub fn rest(&self) {
        self.cpu.lock().rest();
    }

    pub(crate) fn generation(&self) -> Generation {
        self.registration.generation()
    }

    pub(super) fn backend(&self, device: Device) -> &Mutex<Backend> {
        self.gpu.as_ref().filter(|_| !device.is_cpu()).unwrap_or(&self.cpu)
    }

    pub(super) fn take_allocator(&self, device: Device) -> Allocator {
        let mut idle = self.allocators.lock();
        let found = idle.iter().position(|allocator| allocator.device() == device);
        found.map_or_else(|| Allocator::new(device), |index| idle.remove(index))
    }

    /// One allocator a device is kept: a second exists only while two utterances are in the middle of graphs.
    pub(super) fn return_allocator(&self, allocator: Allocator) {
        let mut idle = self.allocators.lock();
        idle.retain(|other| other.device() != allocator.device());
        idle.push(allocator);
    }

    pub(super) fn take_replayed(&self, key: &ReplayKey) -> Option<Program> {
        let mut replayed = self.replayed.lock();
        let index = replayed.iter().rposition(|(other, _)| other == key)?;
        Some(replayed.remove(index).1)
    }

    pub(super) fn keep_for_replay(&self, key: ReplayKey, program: Program) {
        let mut replayed = self.replayed.lock();
        replayed.retain(|(other, program)| *other != key && program.has_its_state());
        let mut bytes: usize = replayed.iter().map(|(_, program)| program.bytes()).sum::<usize>() + program.bytes();
        while replayed.len() >= MOST_REPLAYED || (bytes > MOST_REPLAYED_BYTES && !replayed.is_empty()) {
            bytes -= replayed.remove(0).1.bytes();
        }
        replayed.push((key, program));
    }
}
