//! Shares the cores between the engines of a process, across its JavaScript threads.
//!
//! ggml's threads spin at barriers, so more of them than cores is far slower than taking turns. Nobody blocks here:
//! a task without a turn keeps its place in the line and is asked again a moment later.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use breeze_system::available_cores;
use parking_lot::Mutex;

/// A place is lost unless asked for this often, so that a blocked JavaScript thread holds no other up. It is
/// over two ticks of Windows' timers, which are 15.6 ms apart.
const PATIENCE: Duration = Duration::from_millis(35);

static LINE: LazyLock<Mutex<Line>> = LazyLock::new(|| Mutex::new(Line::new(available_cores())));

struct Line {
    cores: usize,
    busy: usize,
    /// Tickets in order of arrival, with when each last asked.
    waiting: Vec<(u64, Instant)>,
}

impl Line {
    fn new(cores: usize) -> Self {
        Self { cores, busy: 0, waiting: Vec::new() }
    }

    fn enter(&mut self, id: u64, threads: usize, now: Instant) -> bool {
        self.waiting.retain(|&(other, asked)| other == id || now.duration_since(asked) < PATIENCE);
        let place = self.waiting.iter().position(|&(other, _)| other == id).unwrap_or_else(|| {
            self.waiting.push((id, now));
            self.waiting.len() - 1
        });
        self.waiting[place].1 = now;
        let admitted = place == 0 && (self.busy == 0 || self.busy + threads <= self.cores);
        if admitted {
            self.waiting.remove(0);
            self.busy += threads;
        }
        admitted
    }
}

pub struct Ticket {
    id: u64,
    threads: usize,
}

/// Holds cores until dropped.
pub struct Turn(usize);

impl Ticket {
    pub fn new(threads: usize) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        Self { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), threads }
    }

    pub fn try_turn(&self) -> Option<Turn> {
        let admitted = LINE.lock().enter(self.id, self.threads, Instant::now());
        admitted.then(|| Turn(self.threads))
    }

    pub fn others_wait(&self) -> bool {
        !LINE.lock().waiting.is_empty()
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        LINE.lock().busy -= self.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn engines_run_side_by_side_only_while_the_cores_last() {
        let (mut line, now) = (Line::new(4), Instant::now());
        assert!(line.enter(1, 2, now) && line.enter(2, 2, now));
        assert!(!line.enter(3, 1, now));
    }

    #[test]
    fn an_engine_with_more_threads_than_cores_runs_alone() {
        let (mut line, now) = (Line::new(2), Instant::now());
        assert!(line.enter(1, 8, now));
        assert!(!line.enter(2, 1, now));
    }

    #[test]
    fn the_longest_waiting_goes_first_unless_it_stops_asking() {
        let (mut line, now) = (Line::new(2), Instant::now());
        assert!(line.enter(1, 2, now) && !line.enter(2, 2, now));
        line.busy = 0;
        assert!(!line.enter(1, 2, now), "the engine that just ran went ahead of a waiting one");
        assert!(line.enter(1, 2, now + PATIENCE));
    }
}
