//! Chooses the instruction set at run time.

#[cfg(target_arch = "aarch64")]
use super::neon::Neon as Narrow;
#[cfg(target_arch = "x86_64")]
use super::{Avx512, avx2::Avx2 as Narrow};
use super::{Simd, Vectorized, portable::Portable};
use crate::numbers::Numbers;

/// Runs `work` with the best instruction set of this CPU.
pub fn dispatch<W: Vectorized>(work: W) -> W::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(wide) = wide() {
        return wide.run(work);
    }
    dispatch_narrow(work)
}

/// The same for work that is laid out in vectors of [`super::NARROW`] lanes.
pub fn dispatch_narrow<W: Vectorized>(work: W) -> W::Output {
    match narrow() {
        Some(narrow) => narrow.run(work),
        None => Portable.run(work),
    }
}

/// Whether this CPU multiplies such numbers faster than wider ones. NEON takes as long for a word as for a float.
pub fn multiplies(numbers: Numbers) -> bool {
    #[cfg(target_arch = "x86_64")]
    let (words, bytes) = (narrow().is_some(), narrow().is_some_and(|narrow| narrow.has_vnni) || wide().is_some());
    #[cfg(target_arch = "aarch64")]
    let (words, bytes) = (false, narrow().is_some_and(|narrow| narrow.has_dots));
    match numbers {
        Numbers::Floats => true,
        Numbers::Words => words,
        Numbers::Bytes => bytes,
    }
}

#[cfg(target_arch = "x86_64")]
pub fn wide() -> Option<Avx512> {
    Avx512::detect().filter(|_| highest_level() >= Level::Best)
}

pub fn narrow() -> Option<Narrow> {
    let (mut narrow, level) = (Narrow::detect()?, highest_level());
    #[cfg(target_arch = "x86_64")]
    {
        narrow.has_vnni &= level >= Level::DotProducts;
    }
    #[cfg(target_arch = "aarch64")]
    {
        narrow.has_dots &= level >= Level::DotProducts;
        narrow.has_matrices &= level >= Level::Best;
    }
    (level >= Level::Narrow).then_some(narrow)
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Portable,
    Narrow,
    DotProducts,
    Best,
}

#[cfg(target_arch = "x86_64")]
const LEVELS: [(&str, Level); 4] =
    [("plain", Level::Portable), ("avx2", Level::Narrow), ("avx-vnni", Level::DotProducts), ("avx512", Level::Best)];
#[cfg(target_arch = "aarch64")]
const LEVELS: [(&str, Level); 4] =
    [("plain", Level::Portable), ("neon", Level::Narrow), ("dotprod", Level::DotProducts), ("i8mm", Level::Best)];

/// `BREEZE_KERNELS` names the best instruction set to use, so that one CPU can time them all.
#[cfg(not(test))]
fn highest_level() -> Level {
    static LEVEL: std::sync::LazyLock<Level> = std::sync::LazyLock::new(|| {
        let wanted = std::env::var("BREEZE_KERNELS").unwrap_or_default();
        LEVELS.into_iter().find(|(name, _)| *name == wanted).map_or(Level::Best, |(_, level)| level)
    });
    *LEVEL
}

#[cfg(test)]
fn highest_level() -> Level {
    HIGHEST_LEVEL.get()
}

#[cfg(test)]
thread_local!(static HIGHEST_LEVEL: std::cell::Cell<Level> = const { std::cell::Cell::new(Level::Best) });

/// Calls `check` on this thread with plain Rust, and with each instruction set of the CPU.
#[cfg(test)]
pub fn with_each_instruction_set(mut check: impl FnMut()) {
    for (_, level) in LEVELS {
        HIGHEST_LEVEL.set(level);
        check();
    }
}
