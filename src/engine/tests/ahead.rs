//! Pieces that are made side by side, on the CPU, where that must not change a sample.

use std::sync::Arc;

use breeze_error::ErrorCode;
use breeze_models::{SpeechOptions, model_names};
use breeze_runtime::{Compute, Crowd};
use breeze_task::Pause;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::miniature_gguf;
use crate::{Chunk, Engine, ReferenceSource, Request, Step, Task, testing};

const CROWD: Crowd = Crowd { places: 8, lanes: 1, pieces_ahead: 3, threads_ahead: 2 };
const TEXT: &str = "It was late. The train had 12 cars. <break time=\"0.2s\"/> Who saw it? \
    <prosody rate=\"300%\">Nobody did.</prosody>\n\nA cat slept. It woke.";

fn load(name: &str) -> (Arc<Engine>, Arc<Compute>, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let engine = testing::load(&miniature_gguf(name, folder.path()), folder.path()).unwrap();
    let compute = engine.core.lock().as_ref().unwrap().compute.clone();
    (engine, compute, folder)
}

fn options_for(engine: &Engine) -> SpeechOptions {
    let takes = |option| engine.info().model.options.contains(&option);
    let mut options = json!({ "seed": 5 });
    if takes("maxFrames") {
        options["maxFrames"] = json!(if takes("watermark") { 12 } else { 3 });
    }
    if takes("watermark") {
        options["watermark"] = json!(false);
    }
    testing::options(options)
}

fn request_for(engine: &Engine) -> Request {
    let mut request = Request { options: options_for(engine), ..Request::default() };
    // Without a voice, Breeze's pieces follow from those before them.
    if engine.info().model.family == "breeze" {
        let samples = (0..96_000).map(|at| 0.3 * (at as f32 * 0.05).sin() * (at as f32 * 0.001).sin());
        let (bytes, text) = (samples.flat_map(f32::to_ne_bytes).collect(), Some("A hum.".into()));
        request.reference = Some(ReferenceSource { path: None, sample_rate: Some(24_000), text, bytes });
    }
    request
}

/// The samples, and each list that the chunks carry, joined.
fn joined(chunks: Vec<Chunk>) -> (Vec<f32>, Vec<Value>) {
    let samples = chunks.iter().flat_map(|chunk| [chunk.samples.clone(), vec![0.0; chunk.silence]].concat()).collect();
    let lists = ["words", "phonemes", "captions", "warnings"]
        .map(|key| chunks.iter().flat_map(|chunk| json!(chunk)[key].as_array().unwrap().clone()).collect::<Value>());
    (samples, lists.into())
}

/// Steps a task until it ends or needs text, and says whether pieces were under way ahead at any pause.
fn run(task: &Task, compute: &Compute) -> (Step, bool) {
    let mut was_ahead = false;
    loop {
        match task.step() {
            Step::Paused(Pause::Waiting(delay)) => std::thread::sleep(delay),
            step @ (Step::Finished(_) | Step::Paused(Pause::NeedsText)) => return (step, was_ahead),
            Step::Paused(_) => was_ahead |= free_permits(compute) < compute.crowd().pieces_ahead,
        }
    }
}

fn free_permits(compute: &Compute) -> usize {
    std::iter::from_fn(|| compute.ahead.piece_ahead()).collect::<Vec<_>>().len()
}

#[test]
fn every_family_gives_side_by_side_what_it_gives_one_by_one() {
    for name in model_names() {
        let (engine, compute, _folder) = load(name);
        let speak = || {
            let task = engine.speak(request_for(&engine));
            task.mailbox().push_text(TEXT, true);
            let (Step::Finished(outcome), was_ahead) = run(&task, &compute) else { unreachable!("it has all text") };
            outcome.map(|_| (joined(task.mailbox().take_chunks().into()), was_ahead)).unwrap()
        };
        let has_steps = name.starts_with("breeze") || name.starts_with("chatterbox");
        assert_eq!(compute.crowd(), if has_steps { Crowd::sharing_steps() } else { Crowd::default() }, "{name}");
        compute.admit(Crowd::default());
        let (one_by_one, _) = speak();
        for crowd in [Crowd::sharing_steps(), CROWD] {
            compute.admit(crowd);
            let (side_by_side, was_ahead) = speak();
            assert!(was_ahead, "{name} made no piece ahead");
            assert_eq!(side_by_side.1, one_by_one.1, "{name}");
            assert!(side_by_side.0 == one_by_one.0, "{name} gives other samples");
            assert_eq!(free_permits(&compute), crowd.pieces_ahead);
        }
    }
}

#[test]
fn a_stream_whose_steps_go_on_beside_its_vocoder_is_the_same() {
    for name in ["breeze", "chatterbox-turbo"] {
        let (engine, compute, _folder) = load(name);
        let speak = || {
            let mut options = SpeechOptions { streaming: true, ..options_for(&engine) };
            options.others.insert("maxFrames".into(), json!(if name == "breeze" { 9 } else { 110 }));
            let text =
                "It was late, and the last train of the day had long since left the station in the valley. ".repeat(3);
            joined(testing::speak(&engine, &text.replace('.', ","), options).unwrap())
        };
        let alone = speak();
        compute.admit(Crowd { pieces_ahead: 0, ..CROWD });
        assert!(!alone.0.is_empty() && speak() == alone, "{name}");
    }
}

#[test]
fn a_request_asks_for_more_text_while_it_still_has_pieces_to_speak() {
    let (engine, compute, _folder) = load("piper");
    compute.admit(CROWD);
    let task = engine.speak(Request::default());
    task.mailbox().push_text("It was late. Nobody saw", false);
    while !task.mailbox().take_wish_for_text() {
        assert!(matches!(task.step(), Step::Paused(pause) if pause != Pause::NeedsText));
    }
    task.mailbox().push_text(" it.", true);
    assert!(matches!(run(&task, &compute).0, Step::Finished(Ok(_))));
    assert!(!task.mailbox().take_wish_for_text());
}

#[test]
fn all_that_can_be_spoken_is_delivered_before_a_wait_for_text_or_a_failure() {
    let (engine, compute, _folder) = load("kokoro");
    compute.admit(CROWD);
    let options = testing::options(json!({ "phonemes": true }));
    let task = engine.speak(Request { options, ..Request::default() });
    let push = |parts: &[&str]| {
        for part in parts {
            task.mailbox().push_text(part, false);
            task.mailbox().flush(false);
        }
    };
    let captions = || task.mailbox().take_chunks().iter().map(|chunk| chunk.captions.len()).sum::<usize>();
    push(&["wʌn", "tu", "θɹi", "fɔɹ"]);
    assert!(matches!(run(&task, &compute), (Step::Paused(Pause::NeedsText), true)));
    assert_eq!(captions(), 4);
    push(&["wʌn", "tu", &"a".repeat(5000), "θɹi"]);
    assert!(matches!(run(&task, &compute), (Step::Finished(Err(error)), true) if error.code == ErrorCode::Limit));
    assert_eq!(captions(), 2);
}
