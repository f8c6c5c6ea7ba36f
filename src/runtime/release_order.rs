//! Lets tests see the order in which a thread frees an engine's parts.

use std::cell::{Cell, RefCell};

thread_local!(static OBSERVER: Cell<fn(&'static str)> = const { Cell::new(|_| {}) });

pub(crate) fn record(part: &'static str) {
    OBSERVER.get()(part);
}

/// The kinds of part that `work` frees on this thread, in order, with repeats folded.
pub fn observe(work: impl FnOnce()) -> Vec<&'static str> {
    thread_local!(static RELEASED: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) });
    let earlier = OBSERVER.replace(|part| RELEASED.with_borrow_mut(|parts| parts.push(part)));
    work();
    OBSERVER.set(earlier);
    let mut parts = RELEASED.take();
    parts.dedup();
    parts
}
