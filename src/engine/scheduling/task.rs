//! Anything that takes time (loading, speaking, converting, disposing), advanced by its host one slice at a time.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use breeze_error::{Error, Result, error};
use breeze_system::memory;
use breeze_task::{Control, Pacer, Pause};
use parking_lot::Mutex;

use super::{exit, mailbox::Mailbox, owner::Owned};

/// Long enough that the trip to JavaScript and back is about a hundredth of it.
const SLICE: Duration = Duration::from_millis(10);
const UNTIL_EXIT: Duration = Duration::from_secs(1);

pub enum Outcome {
    Nothing,
    Json(serde_json::Value),
    Bytes(Vec<u8>),
    /// `Engine::of` gives it its type back.
    Engine(Arc<dyn Owned>),
}

pub enum Step {
    Paused(Pause),
    Finished(Result<Outcome>),
}

type Work = Pin<Box<dyn Future<Output = Result<Outcome>> + Send>>;

pub struct Task {
    pacer: Arc<Pacer>,
    mailbox: Arc<Mailbox>,
    /// Locked for the length of a slice; `None` once the task is over.
    work: Mutex<Option<Work>>,
}

impl Task {
    /// Nothing runs until the first [`Self::step`].
    pub fn new<F>(start: impl FnOnce(Arc<Pacer>, Arc<Mailbox>) -> F) -> Arc<Self>
    where
        F: Future<Output = Result<Outcome>> + Send + 'static,
    {
        let (pacer, mailbox) = (Arc::new(Pacer::new(Control::default())), Arc::<Mailbox>::default());
        let work = Mutex::new(Some(Box::pin(start(pacer.clone(), mailbox.clone())) as Work));
        let task = Arc::new(Self { pacer, mailbox, work });
        exit::watch_task(task.clone());
        task
    }

    /// Blocking work on a thread of its own.
    pub fn in_background(work: impl FnOnce(&Control) -> Result<Outcome> + Send + 'static) -> Arc<Self> {
        Self::new(|pacer, _| async move { pacer.in_background(work).await })
    }

    pub fn control(&self) -> &Control {
        self.pacer.control()
    }

    pub fn pacer(&self) -> &Pacer {
        &self.pacer
    }

    pub fn mailbox(&self) -> &Mailbox {
        &self.mailbox
    }

    /// Runs one slice on this thread.
    pub fn step(&self) -> Step {
        let step = self.run_slice();
        // Deno's workers run on while the process exits, and would print the failure of what the exit has cancelled.
        if exit::PROCESS.has_ended() { Step::Paused(Pause::Waiting(UNTIL_EXIT)) } else { step }
    }

    fn run_slice(&self) -> Step {
        let mut slot = self.work.lock();
        let Some(work) = slot.as_mut().filter(|_| !exit::PROCESS.has_ended()) else {
            return Step::Finished(Err(error!(Disposed, "The engine was disposed")));
        };
        memory::mark_this_thread();
        self.pacer.begin_slice(SLICE);
        let polled = catch_unwind(AssertUnwindSafe(|| work.as_mut().poll(&mut Context::from_waker(Waker::noop()))));
        match polled.unwrap_or_else(|panic| Poll::Ready(Err(Error::from_panic(&*panic)))) {
            Poll::Pending => Step::Paused(self.pacer.last_pause()),
            Poll::Ready(outcome) => {
                *slot = None;
                Step::Finished(outcome)
            }
        }
    }

    /// Runs every slice on this thread, for programs without an event loop. All text must have been pushed.
    pub fn run_to_end(&self) -> Result<Outcome> {
        loop {
            match self.step() {
                Step::Finished(outcome) => return outcome,
                Step::Paused(Pause::Waiting(delay)) => std::thread::sleep(delay),
                Step::Paused(Pause::NeedsText) => self.mailbox.push_text("", true),
                Step::Paused(_) => {}
            }
        }
    }
}

impl Owned for Task {
    fn cancel(&self) {
        self.control().cancel();
    }

    fn dispose(&self) {
        *self.work.lock() = None;
    }
}
