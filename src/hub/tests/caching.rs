use std::thread;

use breeze_task::{Phase, Progress};

use super::*;

const OFFLINE: &[(&str, &str)] = &[("HF_HUB_OFFLINE", "True")];

#[test]
fn files_land_in_the_standard_layout_at_one_commit() {
    let fixture = Fixture::new(healthy);
    let control = Control::default();
    let path = fixture.hub(&[]).fetch(&repository(), MODEL, &control).unwrap();
    let snapshot = fixture.path("snapshots").join(COMMIT);
    assert_eq!(path, snapshot.join(MODEL));
    assert_is_model(Ok(path));
    assert_is_model(Ok(fixture.path("blobs").join(MODEL_SHA256)));
    assert_eq!(fs::read_to_string(fixture.path("refs/main")).unwrap(), COMMIT);
    let total = MODEL_BYTES as u64;
    assert_eq!(
        control.take_progress(),
        [Progress { phase: Phase::Download, file: MODEL.into(), loaded: total, total }]
    );

    assert_eq!(fixture.fetch(CONFIG).unwrap(), snapshot.join(CONFIG));
    assert!(fixture.server.requests()[1..].iter().all(|request| request.target.contains(COMMIT)));
}

#[test]
fn a_cache_from_other_tools_is_used_with_no_request() {
    let fixture = Fixture::new(healthy);
    fixture.plant("refs/main", COMMIT);
    fixture.plant(&format!("snapshots/{COMMIT}/{MODEL}"), model());
    assert_is_model(fixture.fetch(MODEL));
    assert_is_model(fetch(&fixture.hub(OFFLINE), MODEL));
    assert_eq!(list(&fixture.hub(OFFLINE)).unwrap(), [MODEL]);
    let by_commit = Repository::parse(&format!("owner/voices@{COMMIT}")).unwrap();
    assert!(fixture.hub(&[]).cached(&by_commit, MODEL).is_some());
    assert_fails(fetch(&fixture.hub(OFFLINE), CONFIG), ErrorCode::ModelNotFound, "HF_HUB_OFFLINE");
    assert!(fixture.server.requests().is_empty());
}

#[cfg(unix)]
#[test]
fn a_cache_that_was_moved_and_linked_still_opens() {
    let fixture = Fixture::new(healthy);
    assert!(fixture.fetch(MODEL).unwrap().is_symlink());
    let (root, moved) = (fixture.home.path().join("hub"), fixture.home.path().join("moved"));
    fs::rename(&root, &moved).unwrap();
    assert_is_model(fetch(&fixture.hub(&[OFFLINE[0], ("HF_HUB_CACHE", moved.to_str().unwrap())]), MODEL));
    std::os::unix::fs::symlink(moved, root).unwrap();
    assert_is_model(fetch(&fixture.hub(OFFLINE), MODEL));
}

#[cfg(unix)]
#[test]
fn a_hard_link_stands_in_where_a_symbolic_one_fails() {
    let fixture = Fixture::new(healthy);
    let path = fixture.fetch(MODEL).unwrap();
    fs::remove_file(&path).unwrap();
    std::os::unix::fs::symlink("nowhere", &path).unwrap();
    assert_is_model(fixture.fetch(MODEL));
    assert!(!path.is_symlink());
    assert_eq!(fixture.server.offsets(), [0]);
}

#[test]
fn a_deleted_blob_and_a_damaged_reference_are_restored() {
    let fixture = Fixture::new(healthy);
    fixture.fetch(MODEL).unwrap();
    fs::remove_file(fixture.path("blobs").join(MODEL_SHA256)).unwrap();
    fixture.plant("refs/main", "../..");
    assert_is_model(fixture.fetch(MODEL));
    assert_eq!(fs::read_to_string(fixture.path("refs/main")).unwrap(), COMMIT);
}

#[test]
fn a_listing_is_asked_for_once_and_drops_unsafe_names() {
    let fixture = Fixture::new(healthy);
    assert_fails(list(&fixture.hub(OFFLINE)), ErrorCode::ModelNotFound, "not in the cache");
    for variables in [&[], &[], OFFLINE] {
        assert_eq!(list(&fixture.hub(variables)).unwrap(), [CONFIG, MODEL]);
    }
    assert_eq!(fixture.server.requests().len(), 1);
}

#[test]
fn a_failed_listing_falls_back_to_the_snapshot() {
    let fixture =
        Fixture::new(
            |request| if request.target.contains("/api/") { Reply::new(200, "<p>") } else { healthy(request) },
        );
    assert_fails(list(&fixture.hub(&[])), ErrorCode::Download, "list of files");
    fixture.fetch(MODEL).unwrap();
    assert_eq!(list(&fixture.hub(&[])).unwrap(), [MODEL]);
}

#[test]
fn names_cannot_leave_the_cache() {
    let fixture = Fixture::new(healthy);
    fixture.fetch(CONFIG).unwrap();
    for file in ["", "../../refs/main", "/absolute", "a//b", "..\\b", "C:b", "a/.. /b", "a\0"] {
        assert_fails(fixture.fetch(file), ErrorCode::InvalidOption, "not the name of a file");
        assert_eq!(fixture.hub(&[]).cached(&repository(), file), None);
    }
    for name in ["etag", "x-repo-commit"] {
        let fixture = Fixture::new(move |request| healthy(request).with(name, "../../../outside"));
        assert_fails(fixture.fetch(MODEL), ErrorCode::Download, "commit and checksum");
        assert_eq!(fs::read_dir(&fixture.home).unwrap().count(), 0);
    }
}

#[test]
fn an_unwritable_cache_says_how_to_choose_another() {
    let fixture = Fixture::new(healthy);
    fs::write(fixture.home.path().join("hub"), "a file, not a folder").unwrap();
    assert_fails(fixture.fetch(MODEL), ErrorCode::Io, "cacheDir");
}

/// Each call opens the lock file afresh, so threads contend for it exactly as processes do.
#[test]
fn racing_callers_download_once() {
    let fixture = Fixture::new(|request| {
        thread::sleep(Duration::from_millis(if request.is_get { 100 } else { 0 }));
        healthy(request)
    });
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_is_model(fixture.fetch(MODEL)));
        }
    });
    assert_eq!(fixture.server.offsets(), [0]);
}
