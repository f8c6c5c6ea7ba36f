//! Whoever tasks and engines must not outlive, and who may end without dropping them: a JavaScript thread, or the process.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use super::task::{Task, WeakList};
use crate::Engine;

pub struct Owner {
    has_ended: AtomicBool,
    tasks: WeakList<Task>,
    engines: WeakList<Engine>,
}

impl Owner {
    #[expect(clippy::new_without_default, reason = "statics need a const function")]
    pub const fn new() -> Self {
        Self { has_ended: AtomicBool::new(false), tasks: WeakList::new(), engines: WeakList::new() }
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::SeqCst)
    }

    pub fn adopt_task(&self, task: &Arc<Task>) {
        self.tasks.add(task);
    }

    /// An engine whose load finishes while its owner ends is disposed here.
    pub fn adopt_engine(&self, engine: &Arc<Engine>) {
        self.engines.add(engine);
        if self.has_ended() {
            engine.dispose();
        }
    }

    /// Waits for the running slices, and frees everything.
    pub fn end(&self) {
        self.has_ended.store(true, Ordering::SeqCst);
        self.tasks.abandon_all();
        self.engines.take().iter().for_each(|engine| engine.dispose());
    }
}
