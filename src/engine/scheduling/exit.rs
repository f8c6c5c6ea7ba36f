//! Stops all work when the process exits.
//!
//! `process.exit()` runs no cleanup hooks, and a GPU library's finaliser would pull its driver from under a running
//! slice. Exit handlers run last-registered first, so ours is registered again after a GPU backend has started.
//! That leaves out a library that is still starting, and the statics that ggml makes on first use. So where the main
//! thread is a host of ours, one of its thread-locals does the same: `exit` destroys those before any handler runs.

use std::sync::{Arc, Once};

use super::owner::{Owned, Owner};

pub static PROCESS: Owner = Owner::new();

pub fn watch_task(task: Arc<dyn Owned>) {
    static FIRST: Once = Once::new();
    FIRST.call_once(register);
    if is_main_thread() {
        let _ = ON_EXIT.try_with(|_| {});
    }
    PROCESS.adopt_task(task);
}

struct OnExit;

impl Drop for OnExit {
    fn drop(&mut self) {
        stop_everything();
    }
}

thread_local!(static ON_EXIT: OnExit = const { OnExit });

fn is_main_thread() -> bool {
    // SAFETY: neither call has preconditions.
    #[cfg(target_os = "linux")]
    return unsafe { libc::syscall(libc::SYS_gettid) == libc::c_long::from(libc::getpid()) };
    // SAFETY: it has no preconditions.
    #[cfg(target_os = "macos")]
    return unsafe { libc::pthread_main_np() == 1 };
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    false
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

extern "C" fn stop_everything() {
    let _ = std::panic::catch_unwind(|| PROCESS.end());
}
