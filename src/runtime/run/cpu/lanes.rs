//! Two requests on half the threads each do more than one on all of them, since fewer wait for each other's tasks.

use std::{
    sync::OnceLock,
    time::{Duration, Instant},
};

use breeze_error::Result;
use breeze_task::Team;
use parking_lot::{Mutex, MutexGuard};

use super::Cpu;
use crate::{ggml::cpu::CpuFunctions, registry::Generation};

/// A request is out of its slice for a moment every few milliseconds. Helpers that came back each time would crowd it.
const RETURN_TIME: Duration = Duration::from_millis(5);

#[derive(Default)]
struct Slices {
    running: usize,
    /// When the last but one ended.
    parted: Option<Instant>,
}

pub(crate) struct Lanes {
    /// Its helpers start when two slices first meet.
    second: OnceLock<Mutex<Cpu>>,
    first: Mutex<Cpu>,
    ggml: CpuFunctions,
    generation: Generation,
    threads: usize,
    /// What the two share.
    cores: usize,
    slices: Mutex<Slices>,
}

/// Counts a running slice until dropped.
pub(crate) struct Entered<'a>(&'a Mutex<Slices>);

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        let mut slices = self.0.lock();
        slices.running -= 1;
        if slices.running > 0 {
            slices.parted = Some(Instant::now());
        }
    }
}

impl Lanes {
    pub fn new(threads: usize, cores: usize, generation: Generation) -> Result<Self> {
        let first = Cpu::new(threads, generation)?;
        // The system may have granted fewer.
        let (threads, cores) = (first.threads(), if first.threads() < threads { first.threads() } else { cores });
        let (ggml, first) = (first.ggml, Mutex::new(first));
        Ok(Self { second: OnceLock::new(), first, ggml, generation, threads, cores, slices: Mutex::default() })
    }

    pub fn threads(&self) -> usize {
        self.threads
    }

    pub fn count(&self) -> usize {
        self.cores.clamp(1, 2)
    }

    pub fn enter(&self) -> Entered<'_> {
        self.slices.lock().running += 1;
        Entered(&self.slices)
    }

    /// For a slice that only runs others, which count for themselves.
    pub fn stand_aside<T>(&self, work: impl FnOnce() -> T) -> T {
        self.slices.lock().running -= 1;
        let value = work();
        self.slices.lock().running += 1;
        value
    }

    /// For one block.
    pub fn take(&self) -> MutexGuard<'_, Cpu> {
        let Some(mut first) = self.first.try_lock() else {
            let start = || Cpu { team: Team::new(self.cores / 2), ggml: self.ggml, generation: self.generation };
            return self.second.get_or_init(|| Mutex::new(start())).lock();
        };
        let Slices { running, parted } = *self.slices.lock();
        let is_alone = running < 2 && parted.is_none_or(|parted| parted.elapsed() > RETURN_TIME);
        first.team.limit(if is_alone { self.threads } else { self.cores.div_ceil(2) });
        first
    }
}
