//! The CPU's cores: how many there are, and keeping a backend's workers off the one where their leader runs.
//!
//! Each slice is led by another of the host's threads, and Linux often wakes that one on a worker's core. ggml's
//! barriers spin, so each then costs a whole time slice, for the tens of milliseconds until the load is balanced.

use std::sync::atomic::{AtomicUsize, Ordering};

const UNKNOWN: usize = usize::MAX;

/// Those that this process may use.
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The same, but with a core's hardware threads counted as one.
pub fn physical_cores() -> usize {
    num_cpus::get_physical().min(available_cores())
}

/// Where the leader was when it reached an operation.
pub struct LeaderCore(AtomicUsize);

impl Default for LeaderCore {
    fn default() -> Self {
        Self(AtomicUsize::new(UNKNOWN))
    }
}

impl LeaderCore {
    pub fn forget(&self) {
        self.0.store(UNKNOWN, Ordering::Relaxed);
    }

    /// For each thread as it arrives. Only a worker, which is our own thread, is ever moved.
    pub fn arrive(&self, is_leader: bool) {
        let Some(core) = system::current_core() else { return };
        if is_leader {
            self.0.store(core, Ordering::Relaxed);
        } else if self.0.load(Ordering::Relaxed) == core {
            system::leave(core);
        }
    }
}

#[cfg(target_os = "linux")]
mod system {
    use libc::{CPU_CLR, CPU_SETSIZE, cpu_set_t, sched_getaffinity, sched_getcpu, sched_setaffinity};

    pub fn current_core() -> Option<usize> {
        // SAFETY: no preconditions.
        usize::try_from(unsafe { sched_getcpu() }).ok().filter(|&core| core < CPU_SETSIZE as usize)
    }

    /// Moves to another core, if this thread is allowed one. It stays free to come back.
    pub fn leave(core: usize) {
        // SAFETY: zeros are an empty set, each call is given the set's size, and `current_core` gave a core within it.
        unsafe {
            let mut allowed: cpu_set_t = std::mem::zeroed();
            if sched_getaffinity(0, size_of::<cpu_set_t>(), &mut allowed) != 0 {
                return;
            }
            let mut others = allowed;
            CPU_CLR(core, &mut others);
            if sched_setaffinity(0, size_of::<cpu_set_t>(), &others) == 0 {
                sched_setaffinity(0, size_of::<cpu_set_t>(), &allowed);
            }
        }
    }

    #[test]
    fn a_thread_that_leaves_its_core_keeps_all_that_it_was_allowed() {
        let allowed = || {
            let status = std::fs::read_to_string("/proc/thread-self/status").unwrap();
            status.lines().find(|line| line.starts_with("Cpus_allowed:")).unwrap().to_owned()
        };
        let before = allowed();
        let moves = |_: &usize| {
            let core = current_core().unwrap();
            leave(core);
            current_core() != Some(core)
        };
        let moved = (0..20).filter(moves).count();
        assert_eq!(allowed(), before);
        assert!(moved > 10 || num_cpus::get() == 1, "it moved {moved} times");
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn current_core() -> Option<usize> {
        None
    }

    pub fn leave(_core: usize) {}
}
