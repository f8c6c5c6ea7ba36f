//! Runs the registry's own bookkeeping on loom's mutex, through every interleaving of each scenario.
#![cfg(test)]

#[path = "../../src/runtime/registry/caches.rs"]
mod caches;

use caches::{Caches, Generation, ThreadHandle};
use loom::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
};

const BYTES_PER_THREAD: usize = 2;

/// Stands for an engine's backend, which cached values need when they are freed.
#[derive(Default)]
struct Backend {
    is_freed: AtomicBool,
    values: AtomicUsize,
}

struct Value(Arc<Backend>);

impl Drop for Value {
    fn drop(&mut self) {
        assert!(!self.0.is_freed.load(SeqCst), "a value was freed after its backend");
        self.0.values.fetch_sub(1, SeqCst);
    }
}

#[derive(Clone)]
struct Engine {
    caches: Arc<Caches<Value>>,
    generation: Generation,
    backend: Arc<Backend>,
}

impl Engine {
    fn new(caches: &Arc<Caches<Value>>) -> Self {
        Self { caches: caches.clone(), generation: caches.register(), backend: Arc::default() }
    }

    fn slice(&self, thread: ThreadHandle, bytes: usize) {
        let value = self.caches.take(thread, self.generation, bytes..=bytes).unwrap_or_else(|| {
            self.backend.values.fetch_add(1, SeqCst);
            Value(self.backend.clone())
        });
        self.caches.put(thread, self.generation, bytes, value);
    }

    fn dispose(&self) {
        self.caches.retire(self.generation);
        self.backend.is_freed.store(true, SeqCst);
        assert_eq!(self.backend.values.load(SeqCst), 0, "a value outlived its engine");
    }

    fn beside(&self, work: impl FnOnce(&Self) + 'static) -> thread::JoinHandle<()> {
        let engine = self.clone();
        thread::spawn(move || work(&engine))
    }
}

fn model(scenario: fn(&Engine, ThreadHandle)) {
    loom::model(move || {
        let caches = Arc::new(Caches::new(BYTES_PER_THREAD));
        let (engine, thread) = (Engine::new(&caches), caches.new_thread());
        engine.slice(thread, 1);
        scenario(&engine, thread);
        assert_eq!(caches.counts(), (0, 0));
    });
}

#[test]
fn whichever_of_a_dying_thread_and_dispose_comes_first_frees() {
    model(|engine, first| {
        let second = engine.caches.new_thread();
        engine.slice(second, 1);
        let deaths = [first, second].map(|thread| engine.beside(move |engine| engine.caches.forget_thread(thread)));
        engine.dispose();
        deaths.into_iter().for_each(|death| death.join().unwrap());
    });
}

#[test]
fn eviction_by_another_engine_never_frees_against_a_dead_backend() {
    model(|engine, thread| {
        let other = Engine::new(&engine.caches);
        let evicting = other.beside(move |other| other.slice(thread, BYTES_PER_THREAD));
        engine.dispose();
        evicting.join().unwrap();
        assert_eq!(engine.caches.bytes_by_thread(other.generation), [BYTES_PER_THREAD]);
        other.dispose();
    });
}

#[test]
fn a_value_in_use_during_retirement_is_not_cached_again() {
    model(|engine, thread| {
        let slice = engine.beside(move |engine| engine.slice(thread, 1));
        engine.caches.retire(engine.generation);
        slice.join().unwrap();
        assert_eq!(engine.backend.values.load(SeqCst), 0);
    });
}

#[test]
fn trimming_beside_slices_loses_nothing_and_keeps_the_bound() {
    model(|engine, thread| {
        let slices = engine.beside(move |engine| [2, 1].into_iter().for_each(|bytes| engine.slice(thread, bytes)));
        engine.caches.trim(engine.generation);
        assert!(engine.caches.bytes_by_thread(engine.generation).iter().all(|&bytes| bytes <= BYTES_PER_THREAD));
        slices.join().unwrap();
        assert_eq!(engine.backend.values.load(SeqCst), engine.caches.counts().1);
        engine.dispose();
    });
}
