//! Gives the forks of a request their time. While the request waits for the first of them, each of its slices is a round:
//! helpers run the forks, and the request meanwhile delivers what the last round made and reads further pieces.

use std::{
    collections::VecDeque,
    pin::pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use breeze_error::Result;
use breeze_runtime::Session;
use breeze_task::Pause;
use parking_lot::Mutex;

use super::fork::Fork;

/// Twice a usual slice, because each ends by waiting for the last of its graphs.
const ROUND: Duration = Duration::from_millis(20);

pub struct Rounds<'a> {
    pub(super) session: &'a Session,
    /// In the order of their pieces.
    pub(super) forks: Mutex<VecDeque<Arc<Fork<'a>>>>,
    is_wanted: AtomicBool,
}

impl<'a> Rounds<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, forks: Mutex::default(), is_wanted: AtomicBool::new(false) }
    }

    /// Ends the slice, and makes the next one a round.
    pub(super) async fn wait(&self) -> Result<()> {
        self.is_wanted.store(true, Relaxed);
        self.session.pacer().pause(Pause::Ready).await
    }

    /// Awaits the request's own work, with the rounds that it waits for.
    pub async fn around(&self, work: impl Future<Output = Result<()>> + Send) -> Result<()> {
        let (work, pacer) = (pin!(work), self.session.pacer());
        let (work, mut rounds) = (Mutex::new((work, Poll::Pending)), 0);
        let go_on = || {
            let (future, outcome) = &mut *work.lock();
            *outcome = future.as_mut().poll(&mut Context::from_waker(Waker::noop()));
        };
        loop {
            let is_round = self.is_wanted.swap(false, Relaxed);
            if is_round {
                rounds += 1;
                self.run_round(rounds, go_on)?;
            } else {
                go_on();
            }
            if let Poll::Ready(outcome) = std::mem::replace(&mut work.lock().1, Poll::Pending) {
                return outcome;
            }
            let pause = pacer.last_pause();
            self.finish_graphs().await?;
            let waits_for_a_step = is_round && self.is_wanted.load(Relaxed) && self.all_wait_for_a_step();
            pacer.suspend(if waits_for_a_step { Pause::InStep } else { pause }).await;
        }
    }

    fn run_round(&self, number: usize, own_work: impl Fn() + Sync) -> Result<()> {
        let (compute, deadline) = (self.session.compute(), Instant::now() + ROUND);
        let mut running = self.paused(|_| true);
        // One thread gains only from shared steps, so the pieces must stay level.
        if let (1, Some(first)) = (compute.crowd().threads_ahead, number.checked_rem(running.len())) {
            running.rotate_left(first);
        }
        let left = || deadline.saturating_duration_since(Instant::now());
        compute.run_beside(1 + running.len(), deadline, |task| match task.checked_sub(1) {
            Some(fork) => running[fork].run_for(left()),
            None => {
                let _running = self.session.enter();
                self.session.pacer().begin_slice(left());
                own_work();
            }
        })
    }

    /// Leaves no fork in the middle of a graph, or of a step that others wait for.
    async fn finish_graphs(&self) -> Result<()> {
        let mut deadline = Instant::now() + ROUND / 2;
        loop {
            let unfinished = self.paused(|pause| pause == Pause::MidGraph);
            if unfinished.is_empty() {
                return Ok(());
            }
            if Instant::now() >= deadline {
                self.session.pacer().pause(Pause::MidGraph).await?;
                deadline = Instant::now() + ROUND / 2;
            }
            let finish = |fork: usize| unfinished[fork].run_for(Duration::ZERO);
            self.session.compute().run_beside(unfinished.len(), deadline, finish)?;
        }
    }

    fn all_wait_for_a_step(&self) -> bool {
        let first_waits = self.forks.lock().front().is_some_and(|first| first.pause().is_some());
        first_waits && self.paused(|pause| pause != Pause::InStep).is_empty()
    }

    fn paused(&self, is_wanted: fn(Pause) -> bool) -> Vec<Arc<Fork<'a>>> {
        self.forks.lock().iter().filter(|fork| fork.pause().is_some_and(is_wanted)).cloned().collect()
    }
}
