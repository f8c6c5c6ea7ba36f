use super::*;

#[test]
fn the_least_recently_used_make_room_on_their_own_thread_only() {
    let caches = Caches::new(100);
    let (engine, thread, other) = (caches.register(), caches.new_thread(), caches.new_thread());
    caches.put(other, engine, 90, "another thread's");
    for (bytes, value) in [(30, "used again"), (31, "oldest"), (32, "newer")] {
        caches.put(thread, engine, bytes, value);
    }
    caches.put(thread, engine, 30, caches.take(thread, engine, 30..=30).unwrap());
    caches.put(thread, engine, 33, "newest");
    caches.put(thread, engine, 101, "too large");
    let kept = [30, 31, 32, 33, 101].map(|bytes| caches.take(thread, engine, bytes..=bytes));
    assert_eq!(kept, [Some("used again"), None, Some("newer"), Some("newest"), None]);
    assert_eq!(caches.take(other, engine, ..), Some("another thread's"));
}

#[test]
fn a_threads_bound_covers_all_its_engines_together() {
    let engines = [Registration::new(), Registration::new()];
    for engine in &engines {
        let held: Vec<_> = (1..40).map(|size| Scratch::take(engine.generation(), size * 10_000).unwrap()).collect();
        assert!(held.iter().map(|scratch| scratch.len()).sum::<usize>() > 2 * BYTES_PER_THREAD);
    }
    let cached: usize = engines.iter().flat_map(|engine| bytes_by_thread(engine.generation())).sum();
    assert!((BYTES_PER_THREAD / 2..=BYTES_PER_THREAD).contains(&cached), "{cached}");
}

#[test]
fn scratch_is_reused_by_its_own_engine_only() {
    let (engine, other) = (Registration::new(), Registration::new());
    Scratch::take(engine.generation(), 1).unwrap()[0] = 7;
    assert_eq!(Scratch::take(other.generation(), 1).unwrap()[0], 0);
    assert_eq!(Scratch::take(engine.generation(), 1).unwrap()[0], 7);
}

#[test]
fn borrowers_of_every_size_share_the_largest_scratch_and_keepers_do_not() {
    let engine = Registration::new();
    Scratch::borrow(engine.generation(), BYTES_PER_THREAD).unwrap()[0] = 7;
    for bytes in [1, BYTES_PER_THREAD / 4, BYTES_PER_THREAD / 2, BYTES_PER_THREAD] {
        assert_eq!(Scratch::borrow(engine.generation(), bytes).unwrap()[0], 7, "{bytes} bytes");
    }
    assert_eq!(Scratch::take(engine.generation(), 1).unwrap().len(), SMALLEST_SCRATCH);
}

#[test]
fn scratch_that_outlives_its_engine_is_freed_rather_than_cached() {
    let engine = Registration::new();
    let generation = engine.generation();
    let scratch = Scratch::take(generation, 1).unwrap();
    drop(engine);
    drop(scratch);
    assert_eq!(bytes_by_thread(generation).len(), 0);
}
