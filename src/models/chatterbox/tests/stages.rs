//! Each stage against what `quality/chatterbox/parity.py` computed with the makers' package.

use breeze_nn::{NextRows, Noise};
use breeze_runtime::{Array, testing::wave};
use serde::Deserialize;

use super::*;
use crate::{
    chatterbox::{estimator::Conditions, generation::sampler, t3::SPEECH_TOKENS, vocoder::SAMPLES_PER_FRAME},
    testing::Thinned,
};

const STAGE_TOLERANCE: f64 = 1e-4;
const WAVEFORM_TOLERANCE: f64 = 1e-3;

#[derive(Deserialize)]
struct Expected {
    t3: Thinned,
    sampling: Draw,
    encoder: Thinned,
    estimator: Thinned,
    pitch: Thinned,
    source: Thinned,
    vocoder: Thinned,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Draw {
    earlier: Vec<usize>,
    tokens: Vec<usize>,
    probabilities: Thinned,
}

#[derive(Deserialize)]
struct Case {
    text: String,
    options: SpeechOptions,
    tokens: Vec<usize>,
    samples: Thinned,
}

fn ids(count: usize, limit: usize) -> Vec<usize> {
    (0..count).map(|index| (index * index * 7 + 3) % limit).collect()
}

fn scaled(array: Array, factor: f32) -> Vec<f32> {
    array.values.into_iter().map(|value| value * factor).collect()
}

async fn t3_logits(
    ChatterboxModel { t3, voice, variant, .. }: &ChatterboxModel,
    session: &Session,
) -> Result<Vec<f32>> {
    let (voice, slots) =
        (t3.read_voice(session, voice.as_ref().unwrap(), 0.7).await?, 1 + usize::from(*variant != Variant::Turbo));
    let (cache, mut logits, mut position) = (t3.start_cache(session, &voice, 130, slots).await?, Vec::new(), 0);
    for slot in 0..slots {
        let rows = t3.text_rows(&voice, &ids(110, 500), slot == 1)?;
        logits.extend(t3.decoder.read(session, &cache, slot, voice.rows, &rows).await?);
        position = voice.rows + rows.rows();
    }
    for (index, token) in ids(12, SOUND_TOKENS).into_iter().enumerate() {
        let row = t3.speech_row(token, index + 1, position + index)?;
        let next =
            NextRows { cache: &cache, rows: &row.repeat(slots), positions: &vec![(position + index) as i32; slots] };
        logits.extend(t3.decoder.step(session, "t3", &[next]).await?.concat());
    }
    Ok(logits)
}

fn check_sampling(variant: Variant, expected: &Draw) {
    let logits =
        wave(SOUND_TOKENS, 1).values.into_iter().enumerate().map(|(token, value)| 8.0 * value - token as f32 / 128.0);
    let is_repeat: Vec<bool> = (0..SPEECH_TOKENS).map(|token| expected.earlier.contains(&token)).collect();
    let sampler = sampler(variant, &testing::options(json!({ "topP": 0.6 }))).unwrap();
    let mut shares = sampler.shares(&logits.collect::<Vec<_>>(), &is_repeat);
    shares.sort_by_key(|&(token, _)| token);
    let (tokens, shares): (Vec<usize>, Vec<f32>) = shares.into_iter().unzip();
    assert_eq!(tokens, expected.tokens);
    let total: f32 = shares.iter().sum();
    expected.probabilities.assert_matches(
        "sampling",
        &scaled(Array::from_rows(1, shares), total.recip()),
        STAGE_TOLERANCE,
    );
}

async fn flow_change(
    ChatterboxModel { estimator, voice, .. }: &ChatterboxModel,
    session: &Session,
) -> Result<Vec<f32>> {
    let rough = wave(MEL_BINS, 40);
    let noise = Array::from_rows(MEL_BINS, rough.values.rchunks(MEL_BINS).flatten().copied().collect());
    let conditions = Conditions {
        rough: &rough,
        known: &scaled(wave(MEL_BINS, 13), 2.0),
        x_vector: &voice.as_ref().unwrap().x_vector,
    };
    let schedule = estimator.schedule(session, estimator.default_steps()).await?;
    let mel = estimator.solve(session, noise.clone(), &conditions, &schedule).await?;
    Ok(mel.values.iter().zip(noise.values).map(|(end, start)| end - start).collect())
}

async fn check_vocoder(vocoder: &Vocoder, session: &Session, expected: &Expected) -> Result<()> {
    let source = vocoder.source.render(session, &[150.0, 212.5, 3.0, 98.0], Noise::new(0), 0.0).await?;
    expected.source.assert_matches("source", &source, STAGE_TOLERANCE);
    let (mut stream, mut samples) = (vocoder.stream(session, Noise::new(0), 0.0), Vec::new());
    stream.push(&wave(MEL_BINS, 200).values, true).await?;
    expected.pitch.assert_matches("pitch", &stream.pitch, STAGE_TOLERANCE);
    stream.source = scaled(wave(SAMPLES_PER_FRAME, 200), 0.1);
    while let Some(window) = stream.next_window().await? {
        samples.extend(window);
    }
    expected.vocoder.assert_matches("waveform, shared source", &samples, WAVEFORM_TOLERANCE);
    Ok(())
}

fn check(loaded: &Loaded, results: &Path) {
    let expected: Expected = serde_json::from_slice(&std::fs::read(results).unwrap()).unwrap();
    let (model, session) = (&loaded.model, &loaded.context.session);
    expected.t3.assert_matches("T3 logits", &run_to_end(t3_logits(model, session)).unwrap(), STAGE_TOLERANCE);
    check_sampling(model.variant, &expected.sampling);
    let rough = run_to_end(model.encoder.encode(session, &ids(101, SOUND_TOKENS))).unwrap();
    expected.encoder.assert_matches("encoder", &rough.values, STAGE_TOLERANCE);
    expected.estimator.assert_matches(
        "estimator and solver",
        &run_to_end(flow_change(model, session)).unwrap(),
        STAGE_TOLERANCE,
    );
    run_to_end(check_vocoder(&model.vocoder, session, &expected)).unwrap();
    for Case { text, mut options, tokens, samples } in expected.cases {
        options.others.insert("watermark".into(), false.into());
        let heard = loaded.say(&text, &SpeechOptions { temperature: Some(0.0), ..options });
        assert_eq!(heard.tokens[..tokens.len()], tokens, "{text}");
        println!("  the same {} greedy tokens", tokens.len());
        samples.assert_matches("waveform, from the text", &heard.chunks.concat(), WAVEFORM_TOLERANCE);
    }
}

#[test]
fn every_stage_of_each_miniature_agrees_with_the_makers_package() {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../__test__/fixtures/chatterbox");
    for variant in Variant::ALL {
        check(&Loaded::miniature(variant), &fixtures.join(format!("{}.json", variant.name())));
    }
}

#[test]
#[ignore = "for `npm run parity -- chatterbox`, which fills the folder"]
fn a_checkpoint_agrees_with_fresh_results() {
    let folder = PathBuf::from(std::env::var_os("BREEZE_PARITY_FOLDER").unwrap());
    check(&Loaded::from_checkpoint(&folder), &folder.join("expected.json"));
}
