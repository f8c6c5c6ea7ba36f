//! Work that a request has done ahead of its need, on threads that its engine lends it: the coming pieces of a long text,
//! or the next steps of a piece.

use std::{
    future::poll_fn,
    pin::pin,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    task::{Context, Poll, Waker},
    time::Instant,
};

use breeze_error::Result;
use breeze_system::memory;
use breeze_task::{Tasks, Team};
use parking_lot::Mutex;

use crate::Crowd;

/// With more requests than this inside a piece, the card has work enough, and pieces ahead would only slow them.
const MOST_SPEAKING: usize = 2;

#[derive(Default)]
pub struct Ahead {
    pub(super) crowd: Mutex<Crowd>,
    /// Started when it is first needed.
    team: Mutex<Option<Team>>,
    pieces: AtomicUsize,
    speaking: AtomicUsize,
}

/// Counts until dropped.
pub struct Counted<'a>(&'a AtomicUsize);

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Ahead {
    fn crowd(&self) -> Crowd {
        *self.crowd.lock()
    }

    /// To be held while a request is inside a piece.
    pub fn count_speaking(&self) -> Counted<'_> {
        self.speaking.fetch_add(1, Relaxed);
        Counted(&self.speaking)
    }

    pub(crate) fn has_lanes_to_spare(&self) -> bool {
        self.crowd().lanes > 1 && self.speaking.load(Relaxed) == 1
    }

    /// The right to make one piece ahead of its turn, if the engine has the memory and the time for it.
    pub fn piece_ahead(&self) -> Option<Counted<'_>> {
        let Self { pieces, speaking, .. } = self;
        let (taken, permit) = (pieces.fetch_add(1, Relaxed), Counted(pieces));
        (taken < self.crowd().pieces_ahead && speaking.load(Relaxed) <= MOST_SPEAKING).then_some(permit)
    }

    /// Awaits `work`. While that runs, a helper calls `step` until it gives false, unless another request has the helpers.
    pub(crate) async fn while_helper_repeats<T: Send>(
        &self,
        step: impl Fn() -> bool + Sync,
        work: impl Future<Output = Result<T>> + Send,
    ) -> Result<T> {
        let work = pin!(work);
        let work = Mutex::new((work, Poll::Pending));
        poll_fn(|_| {
            let has_paused = AtomicBool::new(false);
            self.side_by_side(2, None, |task| {
                if task == 0 {
                    let (future, outcome) = &mut *work.lock();
                    *outcome = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
                    has_paused.store(true, Relaxed);
                }
                let mut goes_on = true;
                while goes_on && !has_paused.load(Relaxed) {
                    goes_on = step();
                }
            })?;
            std::mem::replace(&mut work.lock().1, Poll::Pending)
        })
        .await
    }

    /// Calls `work` with each number below `count`, in order, until the deadline passes. Helpers share the calls, unless
    /// another request has them.
    pub(super) fn side_by_side(
        &self,
        count: usize,
        deadline: Option<Instant>,
        work: impl Fn(usize) + Sync,
    ) -> Result<()> {
        let (mut free, mut alone) = (self.team.try_lock(), None);
        let team = match &mut free {
            Some(team) => team.get_or_insert_with(|| Team::new(self.crowd().threads_ahead).for_uneven_tasks()),
            None => alone.insert(Team::new(1)),
        };
        let each = |tasks: &mut Tasks<'_>| {
            memory::mark_this_thread();
            tasks.for_each(&work);
            Ok(())
        };
        team.run(0..count, deadline, &each).map(drop)
    }
}
