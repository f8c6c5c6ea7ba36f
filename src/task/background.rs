//! Blocking work, such as a download or a conversion, on a thread of its own, so that it holds no pool thread.

use std::{
    thread::{self, JoinHandle},
    time::Duration,
};

use breeze_error::{Error, Result, error};

use crate::{Control, Pacer, Pause};

const LONGEST_POLL: Duration = Duration::from_millis(20);

/// Dropping it cancels the work and waits for it, so the thread never outlives whoever started it.
struct Worker<T> {
    thread: Option<JoinHandle<Result<T>>>,
    control: Control,
}

impl<T> Drop for Worker<T> {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.control.cancel();
            let _ = thread.join();
        }
    }
}

impl Pacer {
    pub async fn in_background<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Control) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let control = self.control().clone();
        let thread = thread::Builder::new().name("breeze-tts".into()).spawn(move || work(&control));
        let thread = thread.map_err(|cause| error!(Limit, "Cannot start a thread: {cause}"))?;
        let mut worker = Worker { thread: Some(thread), control: self.control().clone() };
        let mut delay = Duration::from_millis(1);
        loop {
            if let Some(finished) = worker.thread.take_if(|thread| thread.is_finished()) {
                return finished.join().unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
            }
            // A cancelled worker is still awaited here, rather than by a blocked thread in `drop`.
            self.suspend(Pause::Waiting(delay)).await;
            delay = delay.mul_f32(1.2).min(LONGEST_POLL);
        }
    }
}
