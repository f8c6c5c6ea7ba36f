//! Cuts long work into slices.
//!
//! Work is an `async` function that is polled once per slice. Awaiting here suspends it when its time is up, and
//! whoever asks for the next slice resumes it, on any thread. No waker is involved.

use std::{
    future::poll_fn,
    task::Poll,
    time::{Duration, Instant},
};

use breeze_error::Result;
use parking_lot::Mutex;

use crate::Control;

/// Why work was suspended, which tells the host when to ask for the next slice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pause {
    /// At a point where other work can take a turn for free.
    Ready,
    /// In the middle of a graph: another utterance would need a second set of activations, so this one should go on.
    MidGraph,
    /// Waiting for something outside, to be polled again after the delay.
    Waiting(Duration),
    /// Waiting for the caller's next text.
    NeedsText,
}

pub struct Pacer {
    control: Control,
    slice: Mutex<(Instant, Pause)>,
}

impl Pacer {
    pub fn new(control: Control) -> Self {
        Self { control, slice: Mutex::new((Instant::now(), Pause::Ready)) }
    }

    pub fn control(&self) -> &Control {
        &self.control
    }

    pub fn begin_slice(&self, length: Duration) {
        self.slice.lock().0 = Instant::now() + length;
    }

    /// Makes the next checkpoint end the slice, because there is something for the host to see.
    pub fn hurry(&self) {
        self.begin_slice(Duration::ZERO);
    }

    pub fn last_pause(&self) -> Pause {
        self.slice.lock().1
    }

    /// Ends the slice. Fails if the work is cancelled before or during the pause.
    pub async fn pause(&self, reason: Pause) -> Result<()> {
        self.control.check()?;
        self.suspend(reason).await;
        self.control.check()
    }

    pub(crate) async fn suspend(&self, reason: Pause) {
        self.slice.lock().1 = reason;
        let mut resumed = false;
        poll_fn(|_| if std::mem::replace(&mut resumed, true) { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// Ends the slice if its time is up. Fails if the work is cancelled.
    pub async fn checkpoint(&self, reason: Pause) -> Result<()> {
        let deadline = self.slice.lock().0;
        if Instant::now() < deadline { self.control.check() } else { self.pause(reason).await }
    }
}

/// Runs paced work to its end on this thread, for tools and tests.
pub fn run_to_end<T>(work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    loop {
        if let Poll::Ready(value) = work.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop())) {
            return value;
        }
    }
}
