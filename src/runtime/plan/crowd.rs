//! How much work an engine takes on at once, as far as its memory allows.

use breeze_system::physical_cores;

use crate::{Device, variable};

/// Each place holds a request's state, such as a KV cache.
pub(crate) const USUAL_PLACES: usize = 8;
pub(crate) const MOST_GPU_PLACES: usize = 64;
/// In a shared step, which may give a slot two rows.
pub(crate) const MOST_CPU_SLOTS: usize = breeze_kernels::MOST_STEP_ROWS / 2;
/// More threads than this only wait for each other in the GPU's driver.
pub(crate) const MOST_THREADS: usize = 8;
/// libuv's, unless `UV_THREADPOOL_SIZE` says otherwise.
pub(crate) const POOL_THREADS: usize = 4;
/// With no budget, a crowd takes at most one part in this many of what the GPU has to spare.
const SPARE_SHARE: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Crowd {
    /// Requests that may be inside a piece: see [`breeze_task::Pacer::take_place`].
    pub places: usize,
    /// Slices that may run on the GPU at once.
    pub lanes: usize,
    /// Pieces of long texts that may be made ahead of their turn, and the threads that make them.
    pub pieces_ahead: usize,
    pub threads_ahead: usize,
}

impl Default for Crowd {
    fn default() -> Self {
        Self::in_turns(USUAL_PLACES)
    }
}

impl Crowd {
    /// One graph runs at a time.
    pub(crate) const fn in_turns(places: usize) -> Self {
        Self { places, lanes: 1, pieces_ahead: 0, threads_ahead: 0 }
    }

    /// For a CPU with no budget: the pieces of a long text share the steps of its model, on the request's own threads.
    pub const fn sharing_steps() -> Self {
        Self { pieces_ahead: MOST_CPU_SLOTS, threads_ahead: 1, ..Self::in_turns(USUAL_PLACES) }
    }

    /// For a GPU with no budget, on which one request takes `peak` bytes. Each further request adds its `state`, and
    /// each thread its `activations`.
    pub(crate) fn on_gpu(device: Device, peak: usize, [state, activations]: [usize; 2]) -> Self {
        let pool = variable("UV_THREADPOOL_SIZE").and_then(|size| size.trim().parse().ok()).unwrap_or(POOL_THREADS);
        let threads = if device.is_cuda() { physical_cores().min(MOST_THREADS) } else { 1 };
        Self::within(device.available_bytes().saturating_sub(peak) / SPARE_SHARE, [state, activations], threads, pool)
    }

    /// Threads get up to half of the room. Of the rest, two thirds are for places, and one for pieces ahead.
    fn within(room: usize, [state, activations]: [usize; 2], most_threads: usize, pool: usize) -> Self {
        let threads = (room / 2 / (2 * activations).max(1)).clamp(1, most_threads.max(1));
        let states = room.saturating_sub(2 * (threads - 1) * activations) / state.max(1);
        let places = (states / 3 * 2).clamp(USUAL_PLACES, MOST_GPU_PLACES);
        let pieces_ahead = if threads > 1 { states.saturating_sub(places).min(MOST_GPU_PLACES / 2) } else { 0 };
        Self { places, lanes: threads.min(pool.max(1)), pieces_ahead, threads_ahead: threads.min(pieces_ahead) }
    }

    /// The most graphs that run at once.
    pub fn graphs(&self) -> usize {
        self.lanes + self.threads_ahead.saturating_sub(1)
    }

    pub fn runs_graphs_at_once(&self) -> bool {
        self.graphs() > 1
    }
}

#[test]
fn a_crowd_grows_with_the_room_and_never_outgrows_it() {
    const MB: usize = 1 << 20;
    let sizes @ [state, activations] = [120 * MB, 200 * MB];
    assert_eq!(Crowd::within(0, sizes, 8, 4), Crowd::in_turns(USUAL_PLACES));
    assert_eq!(Crowd::within(40_000 * MB, sizes, 1, 4), Crowd::in_turns(MOST_GPU_PLACES));
    let largest = Crowd { places: 64, lanes: 4, pieces_ahead: 32, threads_ahead: 8 };
    assert_eq!(Crowd::within(40_000 * MB, sizes, 8, 4), largest);
    assert_eq!(Crowd::within(40_000 * MB, [0, 0], 8, 4), largest);
    for room in (USUAL_PLACES * state..20_000 * MB).step_by(77 * MB) {
        let crowd = Crowd::within(room, sizes, 8, 16);
        let taken = (crowd.places + crowd.pieces_ahead) * state + (crowd.graphs() - 1) * activations;
        assert!(taken <= room, "{crowd:?} in {} MB", room / MB);
    }
}
