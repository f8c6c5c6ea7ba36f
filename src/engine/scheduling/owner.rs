//! Whoever tasks and engines must not outlive, and who may end without dropping them: a JavaScript thread, or the process.

use std::{
    any::Any,
    sync::{
        Arc, Weak,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;

/// A task or an engine.
pub trait Owned: Any + Send + Sync {
    /// Asks its work to stop, without waiting.
    fn cancel(&self) {}

    /// Waits for a running slice, and frees all that it holds.
    fn dispose(&self);
}

/// What is found again at a dispose or at exit, without being kept alive for it.
pub struct OwnedList(Mutex<Vec<Weak<dyn Owned>>>);

impl OwnedList {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn add(&self, item: Arc<dyn Owned>) {
        let mut items = self.0.lock();
        items.retain(|item| item.strong_count() > 0);
        items.push(Arc::downgrade(&item));
    }

    /// All are cancelled first, so that they stop side by side.
    pub fn dispose_all(&self) {
        let items: Vec<_> = std::mem::take(&mut *self.0.lock()).iter().filter_map(Weak::upgrade).collect();
        items.iter().for_each(|item| item.cancel());
        items.iter().for_each(|item| item.dispose());
    }
}

pub struct Owner {
    has_ended: AtomicBool,
    tasks: OwnedList,
    engines: OwnedList,
}

impl Owner {
    #[expect(clippy::new_without_default, reason = "statics need a const function")]
    pub const fn new() -> Self {
        Self { has_ended: AtomicBool::new(false), tasks: OwnedList::new(), engines: OwnedList::new() }
    }

    pub fn has_ended(&self) -> bool {
        self.has_ended.load(Ordering::SeqCst)
    }

    pub fn adopt_task(&self, task: Arc<dyn Owned>) {
        self.tasks.add(task);
    }

    /// An engine whose load finishes while its owner ends is disposed here.
    pub fn adopt_engine(&self, engine: Arc<dyn Owned>) {
        self.engines.add(engine.clone());
        if self.has_ended() {
            engine.dispose();
        }
    }

    /// Waits for the running slices, and frees everything.
    pub fn end(&self) {
        self.has_ended.store(true, Ordering::SeqCst);
        self.tasks.dispose_all();
        self.engines.dispose_all();
    }
}
