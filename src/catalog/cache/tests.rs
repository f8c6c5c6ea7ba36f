use std::{
    io::{self, BufRead, BufReader},
    process::{Command, Stdio},
    sync::{
        Barrier,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, UNIX_EPOCH},
};

use breeze_error::{
    Error,
    ErrorCode::{Aborted, Io, ModelInvalid, ModelNotFound},
    error,
};
use breeze_weights::testing::{assert_refused, listing};
use tempfile::{TempDir, tempdir};

use super::{stamp::STAMP, *};

struct Bench {
    root: TempDir,
    builds: AtomicUsize,
}

fn get(root: &Path, recipe: &str, control: &Control, build: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let key = Key {
        name: "piper/../voice".into(),
        sources: vec![Origin::local(&root.join("source"))?],
        recipe: recipe.into(),
    };
    ConversionCache::new(root).get_or_build(key, control, build)
}

impl Bench {
    fn new() -> Self {
        let bench = Self { root: tempdir().unwrap(), builds: AtomicUsize::new(0) };
        fs::write(bench.source(), "weights").unwrap();
        bench
    }

    fn source(&self) -> PathBuf {
        self.root.path().join("source")
    }

    /// Converts by copying, slowly enough for callers to meet.
    fn convert(&self, recipe: &str) -> PathBuf {
        let build = |output: &Path| {
            self.builds.fetch_add(1, Ordering::Relaxed);
            fs::write(output.with_file_name("scratch"), "").unwrap();
            thread::sleep(Duration::from_millis(10));
            fs::write(output, fs::read(self.source()).unwrap()).unwrap();
            Ok(())
        };
        let model = get(self.root.path(), recipe, &Control::default(), build).unwrap();
        assert_eq!(fs::read(&model).unwrap(), fs::read(self.source()).unwrap());
        model
    }

    /// Builds so far, and entries now.
    fn counts(&self) -> (usize, usize) {
        (self.builds.load(Ordering::Relaxed), listing(&self.root.path().join("converted")).len())
    }
}

fn backdate(path: &Path) {
    fs::File::options().write(true).open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
}

#[test]
fn each_recipe_is_built_once_and_all_are_kept() {
    let bench = Bench::new();
    let [first, other, again] = ["1 f16", "1 q8_0", "1 f16"].map(|recipe| bench.convert(recipe));
    assert!(first == again && first != other);
    assert_eq!(bench.counts(), (2, 2));
    assert_eq!(listing(first.parent().unwrap()), ["entry.lock", "piper----voice.gguf", STAMP]);
}

#[test]
fn a_hit_writes_nothing_and_takes_no_lock() {
    let bench = Bench::new();
    let model = bench.convert("1");
    fs::remove_file(model.with_file_name("entry.lock")).unwrap();
    assert_eq!(bench.convert("1"), model);
    assert_eq!(listing(model.parent().unwrap()), ["piper----voice.gguf", STAMP]);
}

#[test]
fn a_changed_source_replaces_all_its_entries() {
    let bench = Bench::new();
    bench.convert("1 f16");
    bench.convert("1 q8_0");
    fs::write(bench.source(), "WEIGHTS").unwrap();
    backdate(&bench.source());
    bench.convert("1 f16");
    assert_eq!(bench.counts(), (3, 1));
}

#[test]
fn a_new_recipe_replaces_that_of_an_earlier_release() {
    let bench = Bench::new();
    let model = bench.convert("1");
    let mut stamp = Stamp::read(model.parent().unwrap()).unwrap();
    stamp.release = [0, 0, 1];
    stamp.write(model.parent().unwrap()).unwrap();
    bench.convert("2");
    assert_eq!(bench.counts(), (2, 1));
}

#[test]
fn a_damaged_entry_is_rebuilt() {
    let damages: [fn(&Path); 4] = [
        |model| fs::write(model, "wei").unwrap(),
        |model| fs::write(model, "garbage").map(|()| backdate(model)).unwrap(),
        |model| fs::remove_file(model).unwrap(),
        |model| fs::write(model.with_file_name(STAMP), "{").unwrap(),
    ];
    let bench = Bench::new();
    for damage in damages {
        damage(&bench.convert("1"));
    }
    bench.convert("1");
    assert_eq!(bench.counts(), (5, 1));
}

#[test]
fn an_entry_that_was_only_touched_is_kept_and_damage_that_kept_its_time_is_found_on_request() {
    let (bench, control) = (Bench::new(), Control::default());
    backdate(&bench.convert("1"));
    let model = bench.convert("1");
    assert_eq!((bench.counts(), discard_if_damaged(&model, &control).unwrap()), ((1, 1), false));
    fs::write(&model, "garbage").unwrap();
    backdate(&model);
    assert!(discard_if_damaged(&model, &control).unwrap());
    bench.convert("1");
    assert_eq!(bench.counts(), (2, 1));
}

#[test]
fn an_entry_made_from_downloads_gives_way_only_to_another_commit_of_them() {
    let (bench, control) = (Bench::new(), Control::default());
    let entries = [("a", "1"), ("b", "1"), ("a", "2")].map(|(address, commit)| {
        let sources = vec![Origin::Published { address: address.into(), commit: commit.into() }];
        let key = Key { name: "piper".into(), sources, recipe: "1".into() };
        let build = |output: &Path| fs::write(output, "model").map_err(|cause| Error::io("write", output, &cause));
        ConversionCache::new(bench.root.path()).get_or_build(key, &control, build).unwrap()
    });
    assert_eq!(entries.map(|model| model.exists()), [false, true, true]);
}

#[test]
fn racing_threads_build_each_recipe_once() {
    let (bench, start) = (Bench::new(), Barrier::new(8));
    thread::scope(|scope| {
        for recipe in ["a", "b"].repeat(4) {
            scope.spawn(|| {
                start.wait();
                bench.convert(recipe)
            });
        }
    });
    assert_eq!(bench.counts(), (2, 2));
}

#[test]
fn a_failed_build_leaves_nothing_of_its_own() {
    let bench = Bench::new();
    let outcome = get(bench.root.path(), "outer", &Control::default(), |output| {
        fs::copy(bench.convert("inner"), output).unwrap();
        Err(error!(ModelInvalid, "no good"))
    });
    assert_refused(outcome, ModelInvalid, "no good");
    assert_eq!(bench.counts(), (1, 1));
}

#[test]
fn a_missing_source_and_an_unusable_folder_are_told_apart() {
    let (bench, control) = (Bench::new(), Control::default());
    fs::write(bench.root.path().join("converted"), "").unwrap();
    assert_refused(get(bench.root.path(), "1", &control, |_| Ok(())), Io, "BREEZE_CACHE_DIR");
    fs::remove_file(bench.source()).unwrap();
    assert_refused(get(bench.root.path(), "1", &control, |_| Ok(())), ModelNotFound, "source");
}

/// Runs itself again as the other process, which stalls in the middle of its build.
#[test]
fn another_process_is_waited_for_and_cleared_up_after_when_killed() {
    const ROOT_VARIABLE: &str = "BREEZE_TEST_STALLED_BUILD";
    if let Some(root) = env::var_os(ROOT_VARIABLE) {
        let stall = |output: &Path| {
            fs::write(output, "half").unwrap();
            println!("stalled");
            io::stdin().read_line(&mut String::new()).unwrap();
            Err(Error::aborted())
        };
        return assert_refused(get(Path::new(&root), "stalled", &Control::default(), stall), Aborted, "aborted");
    }

    let (bench, control) = (Bench::new(), Control::default());
    let mut other = Command::new(env::current_exe().unwrap())
        .args(["--nocapture", "another_process_is_waited_for"])
        .env(ROOT_VARIABLE, bench.root.path())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    assert!(BufReader::new(other.stdout.as_mut().unwrap()).lines().any(|line| line.unwrap().ends_with("stalled")));
    thread::scope(|scope| {
        let waiter = scope.spawn(|| get(bench.root.path(), "stalled", &control, |_| panic!("built twice")));
        bench.convert("first");
        assert_eq!(bench.counts(), (1, 2));
        control.cancel();
        assert_refused(waiter.join().unwrap(), Aborted, "aborted");
    });

    other.kill().unwrap();
    other.wait().unwrap();
    bench.convert("second");
    assert_eq!(bench.counts(), (2, 2));
}
