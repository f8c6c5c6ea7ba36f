//! How many cores the CPU has.

/// Those that this process may use.
pub fn available_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The same, but with a core's hardware threads counted as one.
pub fn physical_cores() -> usize {
    num_cpus::get_physical().min(available_cores())
}
