//! Chooses the instruction set at run time.

#[cfg(target_arch = "aarch64")]
use super::neon::Neon as Narrow;
#[cfg(target_arch = "x86_64")]
use super::{Avx512, avx2::Avx2 as Narrow};
use super::{Simd, Vectorized, portable::Portable};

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

/// How many integers in a lane of 32 bits this CPU multiplies fastest. NEON takes as long for two as for one float.
pub fn most_in_lane() -> usize {
    #[cfg(target_arch = "x86_64")]
    if let Some(narrow) = narrow() {
        return if narrow.has_vnni || wide().is_some() { 4 } else { 2 };
    }
    1
}

#[cfg(target_arch = "x86_64")]
pub fn wide() -> Option<Avx512> {
    Avx512::detect().filter(|_| highest_level() >= Level::Wide)
}

fn narrow() -> Option<Narrow> {
    let narrow = Narrow::detect().filter(|_| highest_level() >= Level::Narrow);
    #[cfg(target_arch = "x86_64")]
    let narrow =
        narrow.map(|Narrow { has_vnni }| Narrow { has_vnni: has_vnni && highest_level() >= Level::NarrowVnni });
    narrow
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Portable,
    Narrow,
    NarrowVnni,
    Wide,
}

const LEVELS: [(&str, Level); 4] =
    [("plain", Level::Portable), ("avx2", Level::Narrow), ("avx-vnni", Level::NarrowVnni), ("avx512", Level::Wide)];

/// `BREEZE_KERNELS` names the best instruction set to use, so that one CPU can time them all.
#[cfg(not(test))]
fn highest_level() -> Level {
    static LEVEL: std::sync::LazyLock<Level> = std::sync::LazyLock::new(|| {
        let wanted = std::env::var("BREEZE_KERNELS").unwrap_or_default();
        LEVELS.into_iter().find(|(name, _)| *name == wanted).map_or(Level::Wide, |(_, level)| level)
    });
    *LEVEL
}

#[cfg(test)]
fn highest_level() -> Level {
    HIGHEST_LEVEL.get()
}

#[cfg(test)]
thread_local!(static HIGHEST_LEVEL: std::cell::Cell<Level> = const { std::cell::Cell::new(Level::Wide) });

/// Calls `check` on this thread with plain Rust, and with each instruction set of the CPU.
#[cfg(test)]
pub fn with_each_instruction_set(mut check: impl FnMut()) {
    for (_, level) in LEVELS {
        HIGHEST_LEVEL.set(level);
        check();
    }
}
