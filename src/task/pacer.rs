//! Cuts long work into slices.
//!
//! Work is an `async` function that is polled once per slice. Awaiting here suspends it when its time is up, and
//! whoever asks for the next slice resumes it, on any thread. No waker is involved.

use std::{
    future::poll_fn,
    sync::atomic::{AtomicBool, Ordering},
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
    /// Waiting for the end of a step that another request runs for it, or before it.
    InStep,
    /// Waiting for something outside, to be polled again after the delay.
    Waiting(Duration),
    /// Waiting for the caller's next text.
    NeedsText,
    /// Waiting for the host to answer a question about phonemes.
    NeedsPhonemes,
    /// Waiting for the host to offer it a place: see [`Pacer::take_place`].
    NeedsPlace,
}

pub struct Pacer {
    control: Control,
    slice: Mutex<(Instant, Pause)>,
    is_offered_place: AtomicBool,
    has_place: AtomicBool,
}

/// The right to hold a model's state, such as a KV cache, until dropped.
pub struct Place<'a>(&'a Pacer);

impl Drop for Place<'_> {
    fn drop(&mut self) {
        self.0.has_place.store(false, Ordering::Relaxed);
    }
}

impl Pacer {
    pub fn new(control: Control) -> Self {
        let slice = Mutex::new((Instant::now(), Pause::Ready));
        Self { control, slice, is_offered_place: AtomicBool::new(true), has_place: AtomicBool::new(false) }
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

    pub fn end_of_slice(&self) -> Instant {
        self.slice.lock().0
    }

    pub fn last_pause(&self) -> Pause {
        self.slice.lock().1
    }

    /// Says whether the next slices may take a place. A host that counts no places need never call it.
    pub fn offer_place(&self, is_offered: bool) {
        self.is_offered_place.store(is_offered, Ordering::Relaxed);
    }

    pub fn has_place(&self) -> bool {
        self.has_place.load(Ordering::Relaxed)
    }

    /// An engine has only so many places, and its host decides who gets the next one.
    pub async fn take_place(&self) -> Result<Place<'_>> {
        while !self.is_offered_place.load(Ordering::Relaxed) {
            self.pause(Pause::NeedsPlace).await?;
        }
        self.has_place.store(true, Ordering::Relaxed);
        Ok(Place(self))
    }

    /// Ends the slice. Fails if the work is cancelled before or during the pause.
    pub async fn pause(&self, reason: Pause) -> Result<()> {
        self.control.check()?;
        self.suspend(reason).await;
        self.control.check()
    }

    /// Ends the slice, even of work that is cancelled.
    pub async fn suspend(&self, reason: Pause) {
        self.slice.lock().1 = reason;
        let mut resumed = false;
        poll_fn(|_| if std::mem::replace(&mut resumed, true) { Poll::Ready(()) } else { Poll::Pending }).await;
    }

    /// Ends the slice if its time is up, or if the host has had to run it to get to a point where others can take a turn.
    /// Fails if the work is cancelled.
    pub async fn checkpoint(&self, reason: Pause) -> Result<()> {
        let (deadline, last_pause) = *self.slice.lock();
        let ends_a_turn = (last_pause, reason) == (Pause::MidGraph, Pause::Ready);
        if Instant::now() < deadline && !ends_a_turn { self.control.check() } else { self.pause(reason).await }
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

#[test]
fn the_end_of_a_graph_that_outlasted_a_slice_ends_the_next_one() {
    let pacer = Pacer::new(Control::default());
    let mut work = std::pin::pin!(async {
        pacer.pause(Pause::MidGraph).await?;
        for reason in [Pause::MidGraph, Pause::Ready, Pause::Ready] {
            pacer.checkpoint(reason).await?;
        }
        Result::<()>::Ok(())
    });
    let pauses = std::iter::from_fn(|| {
        pacer.begin_slice(Duration::from_secs(60));
        let polled = work.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
        polled.is_pending().then(|| pacer.last_pause())
    });
    assert_eq!(pauses.collect::<Vec<_>>(), [Pause::MidGraph, Pause::Ready]);
}
