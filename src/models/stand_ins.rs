//! Trained language models through the layers, caches, quantizer and kernels of Chatterbox's T3 and Breeze's backbone.
//! Random weights have no outliers, which are what overflows or drifts. `quality/stand-ins/parity.py` fills the folder.

use std::{env, fs, path::Path, sync::Arc};

use breeze_error::Result;
use breeze_nn::{
    Activation, CacheAccess, Decoder, LayerNorm, LayerStyle, Linear, NextRows, Rotary, RotaryScaling, Transformer,
    TransformerShape,
};
use breeze_runtime::{
    Array, Assignment, DType, Input, Precision, Residency, Session,
    testing::{device_under_test, relative_error, session_on},
};
use breeze_task::{Control, run_to_end};
use breeze_weights::{
    Loader,
    formats::{
        gguf::{Gguf, GgufWriter},
        open_tensors,
    },
    quantize::{QuantizeOptions, quantize},
};
use serde::Deserialize;

use crate::{Family, breeze::Breeze, chatterbox::Chatterbox, testing::written};

/// The tokens that each member of a batch reads as its prompt. The first also runs alone.
const PROMPTS: [usize; 4] = [20, 7, 33, 60];
/// With the rounding of layers that are only heard, by default and with `fastMath`.
const HEARD: [&str; 2] = ["heard", "heard, fast"];
const LARGEST_F32_ERROR: f64 = 1e-4;
/// Of the mean over the tokens, in nats, at F16 and at Q8_0.
const LARGEST_DIVERGENCE: f64 = 0.01;

/// `stand-in.json`
#[derive(Deserialize)]
struct StandIn {
    layers: usize,
    width: usize,
    heads: usize,
    kv_heads: usize,
    feed_forward: usize,
    vocabulary: usize,
    /// A Llama's. Without one it is a GPT-2.
    rotary_base: Option<f32>,
    /// The family's own names, by which its quantizer goes.
    prefix: String,
    embeddings: String,
    head: String,
    /// The embeddings have a row for each token of the text.
    tokens: usize,
    types: Vec<String>,
}

/// A token's place in the text, and the logits after it.
type Logits = Vec<(usize, Vec<f32>)>;

impl StandIn {
    /// As loading a checkpoint would make it, unless the folder has it already.
    fn file(&self, folder: &Path, kind: &str) -> Result<Gguf> {
        let path = folder.join(format!("{kind}.gguf"));
        if path.exists() {
            return Gguf::open(&path);
        }
        let family: &dyn Family = if self.rotary_base.is_some() { &Breeze } else { &Chatterbox };
        let policy = family.quantization_policy();
        if !["f32", "f16"].contains(&kind) {
            let options = QuantizeOptions { kind: kind.parse()?, depth: None };
            quantize(&self.file(folder, "f16")?, &path, policy, options, &Control::default())?;
            return Gguf::open(&path);
        }
        let (source, mut writer) = (open_tensors(&folder.join("model.safetensors"))?, GgufWriter::new());
        for name in source.names() {
            let tensor = source.tensor(name)?;
            let is_narrow = kind == "f16" && tensor.shape().len() == 2 && !name.contains("positions");
            writer.add(name, tensor, if is_narrow { DType::F16 } else { DType::F32 });
        }
        written(&writer, &path)
    }

    /// The decoder, and the text's rows.
    fn load(&self, file: &Arc<Gguf>, assignment: Assignment, for_sequences: bool) -> Result<(Decoder, Array)> {
        let &Self { layers, width, heads, kv_heads, feed_forward, vocabulary, rotary_base, tokens, .. } = self;
        let root = Loader::new(file.clone(), assignment).stage("test", Residency::Preloaded);
        let (loader, head_size, epsilon) = (root.at(&self.prefix).only_heard(), width / heads, 1e-5);
        let table = root.tensor(&self.embeddings, &[width, tokens])?;
        let mut rows = table.to_vec();
        let (style, norm) = if rotary_base.is_some() {
            (LayerStyle::LLAMA, LayerNorm::load_rms(&loader.at("output_norm"), width, epsilon)?)
        } else {
            let positions = loader.tensor("positions.weight", &[width, tokens])?.to_vec();
            rows.iter_mut().zip(positions).for_each(|(value, position)| *value += position);
            (LayerStyle::classic(Activation::GeluTanh), LayerNorm::load(&loader.at("output_norm"), width, epsilon)?)
        };
        let shape = TransformerShape { layers, width, heads, kv_heads, head_size, feed_forward, epsilon };
        let load = if for_sequences { Transformer::load_for_sequences } else { Transformer::load };
        let decoder = Decoder {
            transformer: load(&loader, shape, style)?,
            rotary: rotary_base.map(|base| Rotary::new(&loader, head_size, base, RotaryScaling::None)).transpose()?,
            norm,
            head: Some(Linear::load(&root.at(&self.head), width, vocabulary)?),
            cache_dtype: if table.dtype() == DType::F32 { DType::F32 } else { DType::F16 },
        };
        Ok((decoder, Array::from_rows(width, rows)))
    }
}

/// Each member reads its prompt, and then all step together through the rest of the text.
async fn in_steps(decoder: &Decoder, session: &Session, rows: &Array, prompts: &[usize]) -> Result<Logits> {
    let (mut caches, mut logits) = (Vec::new(), Vec::new());
    for &len in prompts {
        let (cache, width) = (decoder.lease_cache(session, rows.rows().next_multiple_of(256), 1)?, decoder.width());
        let prompt = Array::from_rows(width, rows.values[..len * width].into());
        logits.push((len - 1, decoder.read(session, &cache, 0, 0, &prompt).await?));
        caches.push(cache);
    }
    for step in 0..rows.rows() - prompts.iter().max().unwrap() {
        let places: Vec<_> = prompts.iter().map(|len| [(len + step) as i32]).collect();
        let members = caches.iter().zip(&places);
        let batch =
            members.map(|(cache, positions)| NextRows { cache, rows: rows.row(positions[0] as usize), positions });
        let results = decoder.step(session, "test", &batch.collect::<Vec<_>>()).await?;
        logits.extend(places.iter().map(|&[place]| place as usize).zip(results));
    }
    Ok(logits)
}

/// The whole text in one graph, as a prompt and the layers of an encoder or a flow run.
async fn at_once(decoder: &Decoder, session: &Session, rows: &Array) -> Result<Logits> {
    let cache = decoder.lease_cache(session, rows.rows().next_multiple_of(256), 1)?;
    let places = Vec::from_iter(0..rows.rows() as i32);
    let mask = cache.causal_mask(&places);
    let inputs = [rows.input(), Input::indices(&places, &[places.len()]), mask.input()];
    let [logits] = session
        .run("test", inputs, |_, [x, places, mask]| {
            let parts = [(&cache, CacheAccess { slots: 0..1, places, mask })];
            let x = decoder.transformer.decode(x, decoder.rotary.as_ref(), places, &parts);
            [decoder.head.as_ref().unwrap().after_norm(x, &decoder.norm)]
        })
        .await?;
    Ok((0..rows.rows()).map(|place| (place, logits.row(place).to_vec())).collect())
}

fn log_probabilities(logits: &[f32]) -> impl Iterator<Item = f64> {
    let largest = f64::from(logits.iter().copied().fold(f32::MIN, f32::max));
    let total = logits.iter().map(|&logit| (f64::from(logit) - largest).exp()).sum::<f64>().ln() + largest;
    logits.iter().map(move |&logit| f64::from(logit) - total)
}

/// The largest relative error of a token's logits, and the mean KL divergence from the reference.
fn distances(logits: &Logits, expected: &Array) -> (f64, f64) {
    let (mut largest_error, mut total) = (0.0, 0.0);
    for (place, actual) in logits {
        let expected = expected.row(*place);
        largest_error = relative_error(actual, expected).max(largest_error);
        total +=
            log_probabilities(expected).zip(log_probabilities(actual)).map(|(p, q)| p.exp() * (p - q)).sum::<f64>();
    }
    (largest_error, total / logits.len() as f64)
}

#[test]
#[ignore = "for `npm run parity -- stand-ins`, which fills the folder"]
fn a_trained_stand_in_agrees_with_transformers() {
    let folder = env::var_os("BREEZE_PARITY_FOLDER").unwrap();
    let (folder, device) = (Path::new(&folder), device_under_test());
    let stand_in: StandIn = serde_json::from_slice(&fs::read(folder.join("stand-in.json")).unwrap()).unwrap();
    let expected = bytemuck::pod_collect_to_vec(&fs::read(folder.join("logits.f32")).unwrap());
    let (expected, mut failures) = (Array::from_rows(stand_in.vocabulary, expected), Vec::new());
    let paths =
        [("alone", &PROMPTS[..1]), ("in a batch", &PROMPTS), ("at once", &[]), (HEARD[0], &[]), (HEARD[1], &[])];
    for kind in &stand_in.types {
        let file = Arc::new(stand_in.file(folder, kind).unwrap());
        for (path, prompts) in paths.into_iter().filter(|(path, _)| device.is_cpu() || !HEARD.contains(path)) {
            let rounded = HEARD.into_iter().zip([Precision::Fine, Precision::Coarse]).find(|&(name, _)| name == path);
            let assignment = Assignment { precision: rounded.map_or(Precision::Exact, |(_, it)| it), ..device.into() };
            let (decoder, rows) = stand_in.load(&file, assignment, prompts.is_empty()).unwrap();
            let logits = match prompts {
                [] => run_to_end(at_once(&decoder, &session_on(device), &rows)),
                _ => run_to_end(in_steps(&decoder, &session_on(device), &rows, prompts)),
            };
            let (error, divergence) = distances(&logits.unwrap(), &expected);
            let passes = match kind.as_str() {
                // No decoder is rounded so: these rows show what outliers would do to a stage that is.
                _ if path == HEARD[1] => divergence.is_finite(),
                "f32" if path == HEARD[0] => divergence < LARGEST_DIVERGENCE,
                "f32" => error < LARGEST_F32_ERROR && divergence < LARGEST_DIVERGENCE,
                "f16" | "q8_0" => divergence < LARGEST_DIVERGENCE,
                _ => divergence.is_finite(),
            };
            println!(
                "  {kind:5} {path:11} error {error:.1e}  divergence {divergence:.1e}{}",
                if passes { "" } else { "  FAILS" }
            );
            failures.extend((!passes).then_some((kind, path)));
        }
    }
    assert_eq!(failures, []);
}
