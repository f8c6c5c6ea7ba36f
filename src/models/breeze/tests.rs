//! Each stage against what `quality/breeze/parity.py` computed on the synthetic miniature, and the whole model
//! against the independent miniature in `../shared`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use breeze_audio::{Clip, Excerpt};
use breeze_error::ErrorCode;
use breeze_nn::NextRows;
use breeze_runtime::{
    Array, Sequence,
    testing::{assert_close, wave},
};
use breeze_task::run_to_end;
use breeze_weights::formats::gguf::Value;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use tempfile::tempdir;

use super::{frames::Frames, speaker::BreezeSpeaker, voice::Voice, *};
use crate::{
    Context, Reference, SpeechOptions, VoiceChoice, testing,
    testing::{Heard, Loaded, Thinned, converted, miniature, written},
};

const TOLERANCE: f64 = 2e-5;

pub(super) type Miniature = Loaded<BreezeModel>;

impl Miniature {
    pub fn new() -> Self {
        Self::from_checkpoint(miniature(NAME).path())
    }

    fn from_checkpoint(folder: &Path) -> Self {
        Self::write(&converted(&Breeze, folder, DType::F32).unwrap(), BreezeModel::load).unwrap()
    }

    /// The codes and the samples of each piece.
    fn say(&self, pieces: &[&str], options: &SpeechOptions) -> Result<Vec<(Vec<usize>, Vec<f32>)>> {
        let mut speaker = run_to_end(BreezeSpeaker::new(&self.model, options, &self.context))?;
        let say = |text: &&str| {
            let mut heard = Heard::default();
            Ok((run_to_end(speaker.say(text, &mut heard))?, heard.chunks.concat()))
        };
        pieces.iter().map(say).collect()
    }

    fn voice_of(&self, reference: &Reference) -> Result<VoiceChoice> {
        let voice = run_to_end(self.model.clone_voice(reference, &self.context.session))?;
        Ok(VoiceChoice::Cloned(voice.to_bytes().into()))
    }

    /// Greedily, from a case's JSON. `clip` stands for its reference's audio.
    fn say_case(&self, case: &Json, clip: &Clip, times: usize) -> Vec<(Vec<usize>, Vec<f32>)> {
        let mut options = case["options"].clone();
        let reference = options.as_object_mut().unwrap().remove("reference");
        let clone = |reference: Json| {
            self.voice_of(&Reference { clip: clip.clone(), text: parse(&reference["text"]) }).unwrap()
        };
        let options = SpeechOptions { temperature: Some(0.0), voice: reference.map(clone), ..parse(&options) };
        self.say(&[case["text"].as_str().unwrap()].repeat(times), &options).unwrap()
    }
}

fn parse<T: DeserializeOwned>(value: &Json) -> T {
    T::deserialize(value).unwrap()
}

fn read_json(path: PathBuf) -> Json {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

fn expected(name: &str) -> Json {
    read_json(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../__test__/fixtures/breeze/expected.json"))[name].take()
}

#[track_caller]
pub(super) fn assert_matches(actual: &[f32], name: &str) {
    parse::<Thinned>(&expected(name)).assert_matches(name, actual, TOLERANCE);
}

pub(super) fn made_up_codes(frames: usize) -> Vec<usize> {
    (0..16 * frames).map(|index| (index * index + 7 * index) % 251).collect()
}

/// Over two chunks of the encoder, and ending within a stride of each of its steps.
fn made_up_clip() -> Clip {
    Clip { samples: wave(1, 47_001).values, sample_rate: 24_000 }
}

#[test]
fn the_tokenizer_matches_the_reference() {
    let Miniature { model, .. } = Miniature::new();
    for (text, ids) in parse::<Vec<(String, Vec<usize>)>>(&expected("tokens")) {
        assert_eq!(model.tokenizer.encode(&text).unwrap(), ids, "{text:?}");
    }
}

#[test]
fn the_text_encoder_matches_the_reference_past_its_window() {
    let Miniature { model, context, .. } = &Miniature::new();
    let (_, ids) = parse::<(String, Vec<usize>)>(&expected("tokens")[0]);
    assert_matches(&run_to_end(model.text_encoder.encode(&context.session, &ids)).unwrap().values, "text");
}

#[test]
fn the_backbone_matches_the_reference_in_slots_at_different_positions() {
    let Miniature { model: BreezeModel { backbone, .. }, context: Context { session, .. }, .. } = &Miniature::new();
    let (rows, starts) = (wave(64, 132), [126, 3]);
    let cache = backbone.lease_cache(session, 132, 2).unwrap();
    let mut hidden = Vec::new();
    for (slot, start) in starts.into_iter().enumerate() {
        let prompt = Array::from_rows(64, rows.values[..64 * start].into());
        hidden.extend(run_to_end(backbone.decoder.read(session, &cache, slot, 0, &prompt)).unwrap());
    }
    for step in 0..6 {
        let next = Array::from_rows(64, starts.map(|start| rows.row(start + step)).concat());
        let positions = starts.map(|start| (start + step) as i32);
        let batch = [NextRows { cache: &cache, rows: &next.values, positions: &positions }];
        hidden.extend(run_to_end(backbone.decoder.step(session, "test", &batch)).unwrap().concat());
    }
    assert_matches(&hidden, "backbone");
}

#[test]
fn requests_that_share_their_steps_get_the_codes_that_they_get_alone() {
    let Miniature { model, context, .. } = &Miniature::new();
    // Of different lengths, in caches of different sizes.
    let cases = [("One.", 3, 0.9), ("A second, longer text.", 300, 0.5), ("Three", 5, 1.2)];
    for guidance in [1.0, 2.0] {
        let options = cases.map(|(_, frames, temperature)| SpeechOptions {
            seed: frames,
            ..parse(&json!({ "maxFrames": frames, "temperature": temperature, "instruction": "Calm", "guidance": guidance }))
        });
        let start = |index: usize| {
            let mut speaker = run_to_end(BreezeSpeaker::new(model, &options[index], context)).unwrap();
            run_to_end(speaker.start_piece(cases[index].0)).unwrap().0
        };
        let step = |batch: &mut [Frames]| run_to_end(Frames::step(model, &context.session, batch)).unwrap();
        let alone = [0, 1, 2].map(|index| {
            let mut batch = [start(index)];
            [(); 3].map(|()| step(&mut batch).remove(0))
        });
        let mut batch = vec![start(0)];
        assert_eq!(step(&mut batch), alone[0][..1]);
        batch.extend([start(1), start(2)]);
        for frame in 0..2 {
            assert_eq!(
                step(&mut batch),
                [alone[0][frame + 1].clone(), alone[1][frame].clone(), alone[2][frame].clone()]
            );
        }
        assert!(batch.remove(0).has_ended() && alone.as_flattened().iter().all(Option::is_some));
        assert_eq!(step(&mut batch), [alone[1][2].clone(), alone[2][2].clone()]);
    }
}

#[test]
fn the_vocoder_streams_what_the_reference_decodes_at_once() {
    let Miniature { model, context, .. } = &Miniature::new();
    let decode = |frames: usize| {
        let mut stream = model.vocoder.stream(&context.session).unwrap();
        made_up_codes(40)
            .chunks(16 * frames)
            .flat_map(|codes| run_to_end(stream.decode(codes)).unwrap())
            .collect::<Vec<_>>()
    };
    let longest = decode(vocoder::LONGEST_CHUNK);
    assert_matches(&longest, "vocoder");
    for frames in [1, 2, 7] {
        assert_close(&decode(frames), &longest, 1e-5);
    }
}

#[test]
fn the_codec_encoder_matches_the_reference() {
    let Miniature { model, context, .. } = &Miniature::new();
    let codes = run_to_end(model.codec_encoder.encode(&context.session, &made_up_clip().samples)).unwrap();
    assert_eq!(codes, parse::<Vec<usize>>(&expected("clip")));
}

#[test]
fn every_mode_gives_the_reference_codes_also_on_a_cache_kept_from_the_last_piece() {
    let miniature = Miniature::new();
    for case in parse::<Vec<Json>>(&expected("cases")) {
        for (codes, samples) in miniature.say_case(&case, &made_up_clip(), 2) {
            assert_eq!(codes, parse::<Vec<usize>>(&case["codes"]), "{}", case["name"]);
            parse::<Thinned>(&case["samples"]).assert_matches("samples", &samples, TOLERANCE);
        }
    }
}

#[test]
fn the_depth_sampler_follows_the_other_unless_it_is_set_apart() {
    let miniature = Miniature::new();
    let frame = |options: Json| miniature.say(&["Hello."], &parse(&options)).unwrap().remove(0).0[..16].to_vec();
    let greedy = frame(json!({ "temperature": 0 }));
    assert_eq!(frame(json!({ "topK": 1 })), greedy);
    assert_eq!(frame(json!({ "topP": 0 })), greedy);
    for mut options in [
        json!({ "depthTemperature": 1, "temperature": 0 }),
        json!({ "depthTopK": 50, "topK": 1 }),
        json!({ "depthTopP": 1, "topP": 0 }),
    ] {
        options["maxFrames"] = 1.into();
        let sampled = frame(options);
        assert!(sampled[0] == greedy[0] && sampled != greedy);
    }
}

#[test]
fn a_voice_for_another_model_is_refused() {
    let miniature = Miniature::new();
    let good = miniature.model.voice("Hello.".into(), made_up_codes(2));
    let outcome = |voice: Voice| {
        let options = SpeechOptions { voice: Some(VoiceChoice::Cloned(voice.to_bytes().into())), ..Default::default() };
        miniature.say(&["Hi."], &options).map(drop).map_err(|error| error.code)
    };
    assert_eq!(outcome(good.clone()), Ok(()));
    assert_eq!(outcome(Voice { codebooks: 8, ..good.clone() }), Err(ErrorCode::InvalidOption));
    assert_eq!(outcome(Voice { sample_rate: 16_000, ..good.clone() }), Err(ErrorCode::InvalidOption));
    assert_eq!(outcome(Voice { codes: vec![256; 16], ..good.clone() }), Err(ErrorCode::InvalidOption));
    assert_eq!(outcome(Voice { codes: made_up_codes(1000), ..good.clone() }), Err(ErrorCode::Limit));
    assert_eq!(outcome(Voice { transcript: "long ".repeat(2000), ..good }), Err(ErrorCode::Limit));
}

#[test]
fn any_number_in_the_metadata_may_be_wrong_without_a_panic() {
    let folder = miniature(NAME);
    let (original, mut writer) = (folder.path().join("original.gguf"), GgufWriter::new());
    let file = written(&converted(&Breeze, folder.path(), DType::F16).unwrap(), &original).unwrap();
    file.tensors().iter().for_each(|tensor| writer.copy(&tensor.name, &file, tensor));
    let reference =
        Reference { clip: Clip { samples: wave(1, 12_000).values, ..made_up_clip() }, text: Some("A".into()) };
    let say = |miniature: Miniature| {
        let voice = Some(miniature.voice_of(&reference)?);
        miniature.say(&["Hi."], &SpeechOptions { voice, ..parse(&json!({ "maxFrames": 2 })) })
    };
    let (mut spoken, mut refused) = (0, 0);
    let numbers = file.metadata().iter().filter(|(key, _)| file.metadata().get::<f32>(key).is_ok());
    for ((key, _), wrong) in numbers.zip([0_u32, 1, 1 << 20].into_iter().cycle()) {
        *writer.metadata_mut() = file.metadata().clone();
        writer.metadata_mut().set(key, Value::from(wrong));
        match Miniature::write(&writer, BreezeModel::load).and_then(say) {
            Ok(_) => spoken += 1,
            Err(error) => {
                assert!(matches!(error.code, ErrorCode::ModelInvalid | ErrorCode::Limit), "{key} = {wrong}: {error:?}");
                refused += 1;
            }
        }
    }
    assert!(spoken > 0 && refused > 0, "{spoken} spoken, {refused} refused");
}

#[test]
fn a_checkpoint_that_needs_other_code_or_contradicts_itself_is_refused() {
    let folder = miniature(NAME);
    let path = folder.path().join(convert::CONFIG);
    let original = read_json(path.clone());
    for (pointer, value, words) in [
        ("/backbone_config/rope_scaling", json!({ "rope_type": "yarn" }), "only null is supported"),
        ("/backbone_config/num_hidden_layers", json!(1), "backbone_model.layers.1."),
        ("/depth_decoder_config/intermediate_size", json!(128), "and the configuration says [128, 32]"),
        ("/text_encoder_config/head_dim", json!("wide"), "text_encoder_config/head_dim"),
    ] {
        let mut config = original.clone();
        *config.pointer_mut(pointer).unwrap() = value;
        fs::write(&path, config.to_string()).unwrap();
        let error = converted(&Breeze, folder.path(), DType::F16).err().unwrap();
        assert!(error.code == ErrorCode::ModelInvalid && error.message.contains(words), "{error:?}");
    }
}

fn shared(name: &str) -> PathBuf {
    testing::shared("fixtures/breeze-mini").join(name)
}

#[test]
#[ignore = "needs ../shared"]
fn the_cases_of_the_shared_data_give_their_codes_from_our_file_and_the_ports_and_their_audio_to_80_decibels() {
    let checkpoint = shared("checkpoint");
    let ours = Miniature::from_checkpoint(&checkpoint);
    let ports = Miniature::open(&shared("port-f16.gguf"), BreezeModel::load).unwrap();
    let (clip, flat) =
        (Clip::open(&shared("ref.wav"), || Ok(())).unwrap(), |frames: &Json| parse::<Vec<Vec<usize>>>(frames).concat());
    for Miniature { model, context, .. } in [&ours, &ports] {
        let codes = run_to_end(model.codec_encoder.encode(&context.session, &clip.samples)).unwrap();
        assert_eq!(codes, flat(&read_json(shared("ref-codes.json"))));
    }
    for case in parse::<Vec<Json>>(&read_json(shared("cases.json"))) {
        let (codes, samples) = ours.say_case(&case, &clip, 1).remove(0);
        assert_eq!(codes, flat(&case["codes"]), "{}", case["name"]);
        assert_close(&samples, &Clip::open(&shared(case["wav"].as_str().unwrap()), || Ok(())).unwrap().samples, 1e-4);
        assert_eq!(ports.say_case(&case, &clip, 1)[0].0, codes, "{}", case["name"]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn we_write_the_tensors_and_the_metadata_that_the_port_does_for_the_shared_data() {
    let checkpoint = shared("checkpoint");
    let folder = tempdir().unwrap();
    let ours =
        written(&converted(&Breeze, &checkpoint, DType::F16).unwrap(), &folder.path().join("ours.gguf")).unwrap();
    let ports = Gguf::open(&shared("port-f16.gguf")).unwrap();
    let metadata: Vec<_> = ours.metadata().iter().collect();
    ports.metadata().iter().for_each(|entry| assert!(metadata.contains(&entry), "{entry:?}"));
    assert_eq!(ours.tensors().len(), ports.tensors().len());
    for theirs in ports.tensors() {
        let tensor = ours.tensor(&theirs.name).unwrap();
        let dtype = if theirs.name.starts_with("codec.") { DType::F32 } else { theirs.dtype };
        assert_eq!((&tensor.shape, tensor.dtype), (&theirs.shape, dtype), "{}", theirs.name);
        assert!(ours.source(tensor).unwrap().to_vec() == ports.source(theirs).unwrap().to_vec(), "{}", theirs.name);
    }
}

/// `npm run test:real -- breeze` runs this on the real checkpoint's conversion.
#[test]
#[ignore = "needs the real weights"]
fn the_real_weights_give_the_published_tokens_and_frames() {
    let path = PathBuf::from(std::env::var_os("BREEZE_REAL_GGUF").expect("BREEZE_REAL_GGUF names the file"));
    let real = Miniature::open(&path, BreezeModel::load).unwrap();
    let published: [(&str, &[usize]); 3] = [
        ("[S0]Hello, world!", &[2, 262_146, 9259, 236_764, 1902, 236_888]),
        (
            "[S0]<ins_bos>温柔的女声<ins_eos>你好。",
            &[2, 262_146, 262_156, 171_109, 146_440, 238_389, 262_157, 144_626, 236_924],
        ),
        ("  A\tB\nC 😀", &[2, 138, 236_776, 255_968, 236_799, 107, 236_780, 163_543]),
    ];
    for (text, ids) in published {
        assert_eq!(real.model.tokenizer.encode(text).unwrap(), ids, "{text:?}");
    }
    let frames = [
        [404, 1380, 1234, 2018, 681, 179, 1453, 1610, 770, 1245, 1839, 1223, 848, 1771, 602, 1102],
        [1630, 997, 439, 810, 783, 396, 293, 975, 870, 1384, 1619, 344, 1459, 170, 1558, 1861],
    ];
    let options = parse(&json!({ "temperature": 0, "maxFrames": 2 }));
    assert_eq!(real.say(&["你好。"], &options).unwrap()[0].0, frames.concat());
}

#[test]
fn a_conversion_gives_the_codes_of_the_reference_loop() {
    let (loaded, cases) = (Miniature::new(), parse::<Vec<Json>>(&expected("conversions")));
    let voice = loaded.voice_of(&Reference { clip: made_up_clip(), text: Some("this is the voice".into()) }).unwrap();
    let samples = made_up_clip().samples.into_iter().rev().take(20_000).collect();
    let excerpt = Excerpt { samples, seconds: 0.0..20.0 / 24.0, speech: 0.0..1.0 };
    assert_eq!(cases.len(), 3);
    for case in cases {
        let options = SpeechOptions { voice: Some(voice.clone()), ..parse(&case["options"]) };
        let mut speaker = run_to_end(BreezeSpeaker::new(&loaded.model, &options, &loaded.context)).unwrap();
        // The second time it starts from the cache that the first has left.
        for mut heard in [Heard::default(), Heard::default()] {
            let codes = run_to_end(speaker.say_again(&excerpt, case["text"].as_str().unwrap(), &mut heard)).unwrap();
            assert_eq!(codes, parse::<Vec<usize>>(&case["codes"]));
            parse::<Thinned>(&case["samples"]).assert_matches("samples", &heard.chunks.concat(), 1e-4);
        }
    }
}
