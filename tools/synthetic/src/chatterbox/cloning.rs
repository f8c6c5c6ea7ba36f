//! Seeded random weights for the cloning models, under the makers' names.

use breeze_error::Result;
use breeze_models::chatterbox::cloning::{
    config::Config,
    features::{FRAME, TOKENIZER_BANDS, filters},
    layout,
    layout::{Entry, Kind, VOICE_ENCODER},
};
use breeze_nn::Stft;
use breeze_weights::{random::seeded, source::SourceTensor};

use crate::Size;

const SEED: u64 = 6;

/// The tensors of the voice encoder's file, and those that join S3Gen's.
pub fn tensors(size: Size) -> Result<[Vec<(String, SourceTensor)>; 2]> {
    let config = Config::new(match size {
        Size::Real => &[256, 1280, 6, 32, 128, 32, 128, 12, 24, 16],
        Size::Miniature => &[16, 128, 2, 4, 16, 8, 24, 2, 3, 1],
    })?;
    let (mut own, mut shared) = (Vec::new(), Vec::new());
    for entry in layout::entries(&config) {
        for (name, mean, deviation) in distributions(&entry) {
            let tensor = seeded(SEED, &name, entry.shape.clone(), mean, deviation);
            match name.strip_prefix(VOICE_ENCODER) {
                Some(name) => own.push((name.into(), tensor)),
                None => shared.push((name, tensor)),
            }
        }
    }
    // What the makers' code insists on, and we compute or never use.
    own.extend(
        ["similarity_weight", "similarity_bias"].map(|name| (name.into(), SourceTensor::from_vec([1], vec![1.0]))),
    );
    let mel_filters = SourceTensor::from_vec([TOKENIZER_BANDS, FRAME / 2 + 1], filters(TOKENIZER_BANDS).to_matrix());
    let window = SourceTensor::from_vec([FRAME], Stft::new(FRAME, 1)?.window().into());
    shared.extend([("tokenizer._mel_filters".into(), mel_filters), ("tokenizer.window".into(), window)]);
    Ok([own, shared])
}

/// The checkpoint's tensors for an entry, with means and deviations that keep the clip audible through every layer.
fn distributions(Entry { source, target, shape, kind }: &Entry) -> Vec<(String, f32, f32)> {
    let (scale, offset) = (|name: String| (name, 1.0, 0.2), |name: String| (name, 0.0, 0.1));
    let gain = match target {
        _ if target.contains(".attn_output.") || target.contains(".ffn_down.") => 0.5,
        _ if target.starts_with("clone.speaker.") || target.contains(".inputs.") => 2.0,
        _ if target.starts_with("clone.x_vector.") => 1.3,
        _ => 1.0,
    };
    let part = |name: &str| format!("{source}.{name}");
    match *kind {
        Kind::Dense | Kind::Depthwise | Kind::Planar => {
            vec![(source.clone(), 0.0, gain / (shape[1..].iter().product::<usize>() as f32).sqrt())]
        }
        Kind::Scale => vec![scale(source.clone())],
        Kind::Offset => vec![offset(source.clone())],
        Kind::InputBias => vec![offset(source.clone()), offset(layout::state_bias(source))],
        Kind::BatchNorm { learns } => {
            let learned = [scale(part("weight")), offset(part("bias"))].into_iter().filter(|_| learns);
            learned.chain([offset(part("running_mean")), scale(part("running_var"))]).collect()
        }
    }
}
