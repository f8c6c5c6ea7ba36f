//! Chooses the instruction set at run time.

#[cfg(target_arch = "aarch64")]
use super::neon::Neon as Narrow;
#[cfg(target_arch = "x86_64")]
use super::{Avx512, avx2::Avx2 as Narrow};
use super::{Simd, Vectorized, portable::Portable};

/// Runs `work` with the best instruction set of this CPU.
pub fn dispatch<W: Vectorized>(work: W) -> W::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(wide) = Avx512::detect().filter(|_| is_allowed(Level::Wide)) {
        return wide.run(work);
    }
    dispatch_narrow(work)
}

/// The same for work that is laid out in vectors of [`super::NARROW`] lanes.
pub fn dispatch_narrow<W: Vectorized>(work: W) -> W::Output {
    match Narrow::detect().filter(|_| is_allowed(Level::Narrow)) {
        Some(narrow) => narrow.run(work),
        None => Portable.run(work),
    }
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    #[cfg(test)]
    Portable,
    Narrow,
    #[cfg(any(test, target_arch = "x86_64"))]
    Wide,
}

#[cfg(not(test))]
fn is_allowed(_: Level) -> bool {
    true
}

#[cfg(test)]
fn is_allowed(level: Level) -> bool {
    level <= HIGHEST_LEVEL.get()
}

#[cfg(test)]
thread_local!(static HIGHEST_LEVEL: std::cell::Cell<Level> = const { std::cell::Cell::new(Level::Wide) });

/// Calls `check` on this thread with plain Rust, and with each instruction set of the CPU.
#[cfg(test)]
pub fn with_each_instruction_set(mut check: impl FnMut()) {
    for level in [Level::Portable, Level::Narrow, Level::Wide] {
        HIGHEST_LEVEL.set(level);
        check();
    }
}
