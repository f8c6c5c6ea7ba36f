//! Stops all work when the process exits.
//!
//! `process.exit()` runs no cleanup hooks, and a GPU library's finaliser would pull its driver from under a running
//! slice. Exit handlers run last-registered first, so ours is registered again after a GPU backend has started.

use std::sync::{
    Arc, Once,
    atomic::{AtomicBool, Ordering},
};

use super::{
    Engine,
    task::{Task, WeakList},
};

static BEGUN: AtomicBool = AtomicBool::new(false);
static TASKS: WeakList<Task> = WeakList::new();
static ENGINES: WeakList<Engine> = WeakList::new();

pub fn has_begun() -> bool {
    BEGUN.load(Ordering::SeqCst)
}

pub fn watch_task(task: &Arc<Task>) {
    static FIRST: Once = Once::new();
    FIRST.call_once(register);
    TASKS.add(task);
}

pub fn watch_engine(engine: &Arc<Engine>) {
    ENGINES.add(engine);
}

/// Call after starting a GPU backend.
pub fn precede_gpu_finalisers() {
    static FIRST: Once = Once::new();
    FIRST.call_once(register);
}

fn register() {
    // Windows has ended every other thread by the time a library's handlers run, so waiting for one would hang.
    #[cfg(unix)]
    // SAFETY: the handler cannot unwind, and the addon is never unloaded.
    unsafe {
        libc::atexit(stop_everything);
    }
}

#[cfg_attr(not(unix), expect(dead_code))]
extern "C" fn stop_everything() {
    BEGUN.store(true, Ordering::SeqCst);
    let _ = std::panic::catch_unwind(|| {
        TASKS.abandon_all();
        ENGINES.take().iter().for_each(|engine| engine.dispose());
    });
}
