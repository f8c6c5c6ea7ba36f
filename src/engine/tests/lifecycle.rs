//! scripts/check-memory.sh runs these under valgrind. They look only at their own engines, as other tests run beside them.

use std::{
    path::PathBuf,
    sync::{Arc, Barrier, Weak},
    thread,
};

use breeze_catalog::{ModelOptions, shared::SharedModel};
use breeze_error::{ErrorCode, Result};
use breeze_models::{SpeechOptions, model_names};
use breeze_runtime::{Compute, registry, registry::Generation, release_order};
use tempfile::TempDir;

use super::miniature_gguf;
use crate::{Engine, LoadOptions, Owner, Step, Task, testing};

struct ModelFile {
    path: PathBuf,
    folder: TempDir,
}

impl ModelFile {
    fn of(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self { path: miniature_gguf(name, folder.path()), folder }
    }

    fn new() -> Self {
        Self::of(model_names()[0])
    }

    fn load(&self) -> Arc<Engine> {
        testing::load(&self.path, self.folder.path()).unwrap()
    }
}

/// Sees an engine's parts without keeping them alive.
struct Parts {
    compute: Weak<Compute>,
    weights: Weak<SharedModel>,
    generation: Generation,
}

impl Parts {
    fn of(engine: &Engine) -> Self {
        let core = engine.core.lock().clone().unwrap();
        let (compute, weights) = (Arc::downgrade(&core.compute), Arc::downgrade(&core.shared));
        Self { compute, weights, generation: core.compute.generation() }
    }

    fn caching_threads(&self) -> usize {
        registry::bytes_by_thread(self.generation).len()
    }

    #[track_caller]
    fn assert_freed(&self) {
        assert_eq!((self.compute.strong_count(), self.weights.strong_count(), self.caching_threads()), (0, 0, 0));
    }
}

fn speak(engine: &Engine) -> Result<Vec<f32>> {
    let chunks = testing::speak(engine, "Hi.", SpeechOptions::default())?;
    Ok(chunks.into_iter().flat_map(|chunk| chunk.samples).collect())
}

/// An utterance that has given its first audio, and has far more to give.
fn half_spoken(engine: &Engine) -> Arc<Task> {
    // A watermark's weights are the utterance's own, and go with it before anything of the engine's.
    let options = testing::options(serde_json::json!({ "watermark": false }));
    let task = engine.speak(crate::Request { options, ..Default::default() });
    task.mailbox().push_text(&"Hello there. ".repeat(10_000), true);
    while task.mailbox().take_chunks().is_empty() {
        assert!(!matches!(task.step(), Step::Finished(_)));
    }
    task
}

fn failure<T>(result: Result<T>) -> Option<ErrorCode> {
    result.err().map(|error| error.code)
}

#[test]
fn dispose_frees_graphs_then_caches_then_weights_then_the_backend() {
    assert_free_order(|name| !name.contains('-'));
}

/// Apart, so that valgrind can skip them: each would take it minutes.
#[test]
fn variants_of_a_family_free_in_the_same_order() {
    assert_free_order(|name| name.contains('-'));
}

fn assert_free_order(is_chosen: fn(&str) -> bool) {
    for name in model_names().into_iter().filter(|name| is_chosen(name)) {
        let engine = ModelFile::of(name).load();
        let (parts, unfinished) = (Parts::of(&engine), half_spoken(&engine));
        assert_eq!(
            release_order::observe(|| engine.dispose()),
            ["graphs and allocators", "thread caches and registration", "weights", "cpu backend"],
            "{name}"
        );
        parts.assert_freed();
        assert_eq!(failure(unfinished.run_to_end()), Some(ErrorCode::Disposed));
        assert_eq!(failure(speak(&engine)), Some(ErrorCode::Disposed));
    }
}

#[test]
fn dropping_an_engine_frees_it_like_dispose() {
    let engine = ModelFile::new().load();
    let (parts, _unfinished) = (Parts::of(&engine), half_spoken(&engine));
    drop(engine);
    parts.assert_freed();
}

#[test]
fn an_owner_that_ends_frees_its_engines_and_any_that_arrive_late() {
    let (owner, engines) = (Owner::new(), [ModelFile::new().load(), ModelFile::new().load()]);
    let [early, late] = engines.each_ref().map(|engine| Parts::of(engine));
    let _unfinished = half_spoken(&engines[0]);
    owner.adopt_engine(engines[0].clone());
    owner.end();
    early.assert_freed();
    owner.adopt_engine(engines[1].clone());
    late.assert_freed();
}

#[test]
fn a_thread_that_outlives_its_engine_finds_nothing_to_free() {
    let file = ModelFile::new();
    let (first, second, meeting) = (file.load(), file.load(), Barrier::new(2));
    let (first_parts, second_parts) = (Parts::of(&first), Parts::of(&second));
    let (before, after) = thread::scope(|scope| {
        let pool_thread = scope.spawn(|| {
            let spoken = speak(&first);
            meeting.wait();
            meeting.wait();
            assert_eq!(speak(&second).unwrap(), spoken.unwrap());
        });
        meeting.wait();
        let before = first_parts.caching_threads();
        first.dispose();
        let after = first_parts.caching_threads();
        meeting.wait();
        pool_thread.join().unwrap();
        (before, after)
    });
    assert_eq!((before, after), (1, 0));
    assert_eq!(second_parts.caching_threads(), 0, "a dying thread frees its caches of a live engine");
}

#[test]
fn dispose_from_other_threads_stops_a_running_slice_and_returns_with_all_freed() {
    let engine = ModelFile::new().load();
    let (parts, task) = (Parts::of(&engine), half_spoken(&engine));
    thread::scope(|scope| {
        let speaking = scope.spawn(|| failure(task.run_to_end()));
        while task.mailbox().take_chunks().is_empty() {
            thread::yield_now();
        }
        for _ in 0..2 {
            scope.spawn(|| {
                engine.dispose();
                parts.assert_freed();
            });
        }
        assert!(matches!(speaking.join().unwrap(), Some(ErrorCode::Aborted | ErrorCode::Disposed)));
    });
}

#[test]
fn weights_are_shared_and_go_with_the_last_engine() {
    let file = ModelFile::new();
    let (first, second) = (file.load(), file.load());
    let parts = Parts::of(&second);
    assert!(Parts::of(&first).weights.ptr_eq(&parts.weights));
    let expected = speak(&first).unwrap();
    assert!(!release_order::observe(|| first.dispose()).contains(&"weights"));
    assert_eq!(speak(&second).unwrap(), expected);
    second.dispose();
    parts.assert_freed();
}

#[test]
fn cancelling_keeps_the_caches_and_trimming_frees_them() {
    let engine = ModelFile::new().load();
    let (parts, expected, task) = (Parts::of(&engine), speak(&engine).unwrap(), half_spoken(&engine));
    task.control().cancel();
    assert_eq!(failure(task.run_to_end()), Some(ErrorCode::Aborted));
    assert_eq!(parts.caching_threads(), 1);
    assert_eq!(speak(&engine).unwrap(), expected);
    engine.trim().run_to_end().unwrap();
    assert_eq!(parts.caching_threads(), 0);
    assert_eq!(speak(&engine).unwrap(), expected);
}

#[test]
fn a_load_that_is_dropped_at_any_slice_leaves_the_file_loadable() {
    let file = ModelFile::new();
    let expected = speak(&file.load()).unwrap();
    for slices in 0..6 {
        let model = ModelOptions { model: Some(file.path.to_string_lossy().into()), ..Default::default() };
        let task =
            Engine::load(LoadOptions { model, device: Some("cpu".into()), threads: Some(2), ..Default::default() });
        for _ in 0..slices {
            task.step();
            thread::sleep(std::time::Duration::from_millis(1));
        }
    }
    assert_eq!(speak(&file.load()).unwrap(), expected);
}

/// Windows refuses to change a mapped file.
#[cfg(unix)]
#[test]
fn a_deleted_or_replaced_file_changes_nothing_for_an_open_engine() {
    let file = ModelFile::new();
    let expected = speak(&file.load()).unwrap();
    let (engine, other) = (file.load(), file.folder.path().join("other"));
    std::fs::write(&other, "not a model").unwrap();
    std::fs::rename(&other, &file.path).unwrap();
    assert_eq!(failure(testing::load(&file.path, file.folder.path())), Some(ErrorCode::ModelInvalid));
    std::fs::remove_file(&file.path).unwrap();
    assert_eq!(speak(&engine).unwrap(), expected);
}

#[cfg(unix)]
#[test]
fn a_file_that_is_truncated_between_slices_is_an_error() {
    let file = ModelFile::new();
    let engine = file.load();
    let (parts, unfinished) = (Parts::of(&engine), half_spoken(&engine));
    std::fs::File::create(&file.path).unwrap();
    assert_eq!(failure(unfinished.run_to_end()), Some(ErrorCode::ModelInvalid));
    assert_eq!(failure(speak(&engine)), Some(ErrorCode::ModelInvalid));
    engine.dispose();
    parts.assert_freed();
}
