//! Blocking work, such as a download or a conversion, on a thread of its own, so that it holds no pool thread.

use std::{
    sync::Arc,
    thread::{self, JoinHandle},
    time::Duration,
};

use breeze_error::{Error, Result, error};
use parking_lot::Mutex;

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
        let (control, work) = (self.control().clone(), Arc::new(Mutex::new(Some(work))));
        let run =
            move || work.lock().take().map_or_else(|| Err(error!(Internal, "Work ran twice")), |work| work(&control));
        // Where the system grants no more threads, one long slice is better than a failure.
        let Ok(thread) = thread::Builder::new().name("breeze-tts".into()).spawn(run.clone()) else { return run() };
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
