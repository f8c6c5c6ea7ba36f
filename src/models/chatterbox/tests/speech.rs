//! Streaming, sampling and the bounds on a piece's length.

use breeze_nn::Noise;
use breeze_runtime::{
    Sequence,
    testing::{assert_close, relative_error, wave},
};

use super::*;
use crate::chatterbox::{
    generation::{Generation, Settings, sampler},
    t3::{SPEECH_TOKENS, STOP},
};

#[test]
fn the_vocoder_gives_the_samples_of_one_pass_however_its_frames_arrive() {
    let (Loaded { model, context, .. }, mel) = (&Loaded::miniature(Variant::Turbo), wave(MEL_BINS, 90));
    let samples = |frames_at_a_time: usize| {
        let (mut stream, mut samples) = (model.vocoder.stream(&context.session, Noise::new(1), 1.0), Vec::new());
        for frames in mel.values.chunks(frames_at_a_time * MEL_BINS).chain([&[][..]]) {
            run_to_end(stream.push(frames, frames.is_empty() || frames_at_a_time == 90)).unwrap();
            samples.extend(std::iter::from_fn(|| run_to_end(stream.next_window()).unwrap()).flatten());
        }
        samples
    };
    let whole = samples(90);
    for frames_at_a_time in [1, 7, 40] {
        let streamed = samples(frames_at_a_time);
        assert_close(&streamed, &whole, 2e-4);
        let largest_step = streamed.iter().zip(&whole).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        assert!(largest_step < 2e-4, "a sample is off by {largest_step}");
    }
}

#[test]
fn a_stream_has_the_tokens_and_the_length_of_one_pass() {
    // Multilingual's miniature has too few positions for a second pass.
    for (variant, passes) in [(Variant::Turbo, 3), (Variant::Multilingual, 1)] {
        let loaded = Loaded::miniature(variant);
        let [whole, streamed] = [false, true].map(|streaming| {
            let options = json!({ "streaming": streaming, "seed": 3, "maxFrames": 105, "watermark": false });
            loaded.say("Hello there.", &testing::options(options))
        });
        assert_eq!((&streamed.tokens, streamed.chunks.concat().len()), (&whole.tokens, whole.chunks.concat().len()));
        assert_eq!(streamed.chunks.iter().filter(|chunk| !chunk.is_empty()).count(), passes);
    }
}

#[test]
fn speech_that_runs_on_is_cut_off_by_the_length_of_its_text() {
    let loaded = Loaded::miniature(Variant::Turbo);
    for (text, tokens) in [("Hi.", 52), ("42.", 84)] {
        let heard = loaded.say(text, &SpeechOptions::default());
        assert_eq!(heard.tokens.len(), tokens + 3, "with the closing silence");
        assert!(heard.warnings.concat().contains("ran on"), "{:?}", heard.warnings);
    }
}

#[test]
fn skipped_letters_do_not_put_off_the_stop() {
    let loaded = Loaded::miniature(Variant::Turbo);
    let piece = loaded.read("请发请发请发 OK then.", &SpeechOptions::default()).unwrap();
    let encoded = loaded.model.frontend.encode(&piece).unwrap();
    assert_eq!(encoded.letters, 6);
}

/// The count and the bytes of the graphs that are kept after 500 steps.
fn step_graphs(loaded: &Loaded) -> (usize, usize) {
    let Loaded { model: ChatterboxModel { t3, voice, .. }, context: Context { session, .. }, .. } = loaded;
    let voice = run_to_end(t3.read_voice(session, voice.as_ref().unwrap(), 0.5)).unwrap();
    let sampler = sampler(Variant::Turbo, &SpeechOptions::default()).unwrap();
    let settings = Settings { sampler, guidance: 0.0, noise: Noise::new(0), bounds: Bounds::new("", 1000, Some(500)) };
    let mut batch = [run_to_end(Generation::start(t3, session, &voice, &[1, 2], settings)).unwrap()];
    while !batch[0].has_ended() {
        run_to_end(Generation::step(t3, session, &mut batch)).unwrap();
    }
    session.replayed_graphs()
}

#[test]
fn one_step_graph_serves_128_positions() {
    let (count, _) = step_graphs(&Loaded::miniature(Variant::Turbo));
    assert!((4..=5).contains(&count), "{count} graphs");
}

#[test]
#[ignore = "writes 6 GB"]
fn step_graphs_take_under_10_mb_at_real_size() {
    let checkpoint = testing::real_size("chatterbox-turbo");
    let (count, bytes) = step_graphs(&Loaded::from_checkpoint(checkpoint.path()));
    println!("{count} graphs take {bytes} bytes");
    assert!(bytes < 10_000_000);
}

#[test]
fn a_stop_is_put_off_until_the_text_could_have_been_said() {
    let Loaded { model, context: Context { session, .. }, .. } = &Loaded::miniature(Variant::Turbo);
    let voice = run_to_end(model.t3.read_voice(session, model.voice.as_ref().unwrap(), 0.5)).unwrap();
    for (wants_to_stop_from, tokens, warnings) in [(0, 5, 1), (7, 7, 0)] {
        let settings = Settings {
            sampler: sampler(Variant::Turbo, &SpeechOptions::default()).unwrap(),
            guidance: 0.0,
            noise: Noise::new(0),
            bounds: Bounds::new("Hello there.", 10, None),
        };
        let mut generation = run_to_end(Generation::start(&model.t3, session, &voice, &[1, 2], settings)).unwrap();
        let stops = |&made: &usize| {
            let mut logits = vec![0.0; SPEECH_TOKENS];
            logits[STOP] = if made >= wants_to_stop_from { 99.0 } else { -99.0 };
            generation.advance(&model.t3, session, &logits).unwrap().is_none()
        };
        assert_eq!(((0..20).find(stops), generation.warnings().count()), (Some(tokens), warnings));
    }
}

#[test]
fn tokens_are_drawn_as_often_as_their_probabilities_say() {
    let (logits, is_repeat) = ([0.1, 0.4, 0.01, 0.3, 0.2].map(f32::ln), [false; SPEECH_TOKENS]);
    let counts = |variant, options| {
        let sampler = sampler(variant, &options).unwrap();
        let drawn: Vec<_> =
            (0..100).map(|draw| sampler.choose(&logits, &is_repeat, (draw as f32 + 0.5) / 100.0)).collect();
        [0, 1, 2, 3, 4].map(|token| drawn.iter().filter(|&&other| other == Some(token)).count())
    };
    let at = |temperature| SpeechOptions { temperature: Some(temperature), ..Default::default() };
    assert_eq!(counts(Variant::English, at(1.0)), [10, 40, 0, 30, 20]);
    assert_eq!(counts(Variant::Turbo, testing::options(json!({ "topK": 2, "temperature": 0.5 }))), [0, 64, 0, 36, 0]);
    assert_eq!(counts(Variant::English, testing::options(json!({ "minP": 1, "temperature": 1 }))), [0, 100, 0, 0, 0]);
    assert_eq!(counts(Variant::Turbo, testing::options(json!({ "topP": 0, "temperature": 1 }))), [0, 100, 0, 0, 0]);
    assert_eq!(counts(Variant::Turbo, at(2e-40)), [0, 100, 0, 0, 0]);
    assert_eq!(sampler(Variant::Turbo, &at(1.0)).unwrap().choose(&[f32::NAN], &is_repeat, 0.5), None);
}

#[test]
fn each_pass_of_a_stream_makes_the_frames_of_its_own_tokens() {
    let Loaded { model, context, .. } = &Loaded::miniature(Variant::Turbo);
    let (tokens, options): (Vec<usize>, _) = ((0..130).map(|index| index * 47).collect(), SpeechOptions::default());
    for options in [SpeechOptions { temperature: Some(0.0), ..Default::default() }, options] {
        let mel = |ends: &[usize]| {
            let mut speaker = run_to_end(ChatterboxSpeaker::new(model, &options, context)).unwrap();
            let mut sound = run_to_end(speaker.start_sound(Noise::new(1))).unwrap();
            for &end in ends {
                run_to_end(speaker.pass(&mut sound, &tokens[..end], end == tokens.len(), &mut Heard::default()))
                    .unwrap();
            }
            sound.vocoder.mel.values
        };
        // By the last pass, the history no longer starts with the first token.
        let (whole, streamed, last) = (mel(&[130]), mel(&[30, 90, 130]), 180 * MEL_BINS);
        let error = |shift: usize| relative_error(&streamed[last..], &whole[last - shift..whole.len() - shift]);
        assert!(error(0) < 0.5 * error(2 * MEL_BINS), "{} in place, {} a token off", error(0), error(2 * MEL_BINS));
    }
}

#[test]
fn pieces_that_share_their_steps_get_the_tokens_that_they_get_alone() {
    let Loaded { model: ChatterboxModel { t3, voice, .. }, context: Context { session, .. }, .. } =
        &Loaded::miniature(Variant::English);
    let voice = run_to_end(t3.read_voice(session, voice.as_ref().unwrap(), 0.5)).unwrap();
    let start = |(text, guidance): (&[usize], f32)| {
        let sampler =
            sampler(Variant::English, &SpeechOptions { temperature: Some(0.0), ..Default::default() }).unwrap();
        let settings = Settings { sampler, guidance, noise: Noise::new(0), bounds: Bounds::new("", 0, None) };
        run_to_end(Generation::start(t3, session, &voice, text, settings)).unwrap()
    };
    let step = |batch: &mut [Generation]| -> Vec<usize> {
        run_to_end(Generation::step(t3, session, batch))
            .unwrap()
            .into_iter()
            .map(|token| token.unwrap().unwrap())
            .collect()
    };
    let pieces: [(&[usize], f32); 2] = [(&[5, 6, 7], 0.5), (&[9], 0.0)];
    let [mut alone, mut together] = [pieces.map(start), pieces.map(start)];
    // The second joins a step late.
    assert_eq!(step(&mut together[..1]), step(&mut alone[..1]));
    for _ in 0..6 {
        assert_eq!(step(&mut together), alone.chunks_mut(1).flat_map(step).collect::<Vec<_>>());
    }
}
