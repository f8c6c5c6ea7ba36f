//! Lets tests see the order in which a thread frees an engine's parts. It costs nothing in a release.

#[cfg(test)]
thread_local!(static RELEASED: std::cell::RefCell<Option<Vec<&'static str>>> = const { std::cell::RefCell::new(None) });

#[inline]
pub fn record(_part: &'static str) {
    #[cfg(test)]
    let _ = RELEASED.try_with(|released| released.borrow_mut().as_mut().map(|parts| parts.push(_part)));
}

/// The kinds of part that `work` frees on this thread, in order, with repeats folded.
#[cfg(test)]
pub fn observe(work: impl FnOnce()) -> Vec<&'static str> {
    RELEASED.set(Some(Vec::new()));
    work();
    let mut parts = RELEASED.take().unwrap_or_default();
    parts.dedup();
    parts
}
