//! tts-cpp's GGUF files: one for T3 and one for S3Gen, which hold the makers' tensors under other names.

use std::path::PathBuf;

use breeze_error::{Result, bail, error};
use breeze_weights::formats::gguf::Gguf;

use super::{
    Variant,
    config::{FORMAT_KEY, NAME},
};
use crate::{Checkpoint, Location};

/// From the makers' names to tts-cpp's, applied in this order.
const RENAMINGS: &[(&str, &str)] = &[
    ("flow.decoder.estimator.", "cfm."),
    ("mel2wav.", "hift."),
    ("tfmr.h.", "model.h"),
    ("tfmr.layers.", "model.h"),
    ("tfmr.", "model."),
    ("cond_enc.spkr_enc", "cond_spkr"),
    ("cond_enc.", ""),
    ("_pos_emb.emb", "_pos_emb"),
    ("speech_head.bias", "speech_head_bias"),
    ("input_layernorm", "ln_attn"),
    ("post_attention_layernorm", "ln_mlp"),
    ("self_attn.linear_out", "attn.o"),
    ("self_attn.linear_", "attn."),
    ("self_attn.", "attn."),
    (".q_proj", ".q"),
    (".k_proj", ".k"),
    (".v_proj", ".v"),
    (".o_proj", ".o"),
    (".gate_proj", ".gate"),
    (".up_proj", ".up"),
    (".down_proj", ".down"),
    ("affine_layer", "affine"),
    ("lookahead_layer", "lookahead"),
    ("embed.out.0", "embed.linear"),
    ("embed.out.1", "embed.norm"),
    ("encoders.", "block"),
    ("feed_forward.w_", "ff.w"),
];
/// The layers whose weight has the layer's own name.
const TABLES: [&str; 4] = ["_emb", "_embedding", "wpe", "speech_head"];

pub fn tensor_name(makers: &str) -> String {
    let name = RENAMINGS.iter().fold(makers.to_owned(), |name, (from, to)| name.replace(from, to));
    let is_s3gen = makers.starts_with("flow.") || makers.starts_with("mel2wav.");
    let keeps_endings = is_s3gen && !name.starts_with("flow.");
    let name = match name.rsplit_once('.').filter(|_| !keeps_endings) {
        Some((layer, "weight")) if TABLES.iter().any(|table| layer.ends_with(table)) => layer.into(),
        Some((layer, "weight")) if !is_s3gen && (layer.contains(".ln_") || layer.ends_with("norm")) => {
            format!("{layer}.g")
        }
        Some((layer, "weight")) => format!("{layer}.w"),
        Some((layer, "bias")) => format!("{layer}.b"),
        _ => name,
    };
    format!("{}{}", if is_s3gen || name.starts_with("model.") { "" } else { "chatterbox/" }, name.replace('.', "/"))
}

/// What one of tts-cpp's files holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Half {
    variant: Variant,
    is_t3: bool,
}

impl Half {
    pub fn of(file: &Gguf) -> Option<Self> {
        let text = |key| file.metadata().get::<&str>(key).ok();
        let (is_t3, key) = match text("general.architecture")? {
            NAME if !file.metadata().contains(FORMAT_KEY) => (true, "chatterbox.variant"),
            "chatterbox-s3gen" => (false, "s3gen.variant"),
            _ => return None,
        };
        // Turbo's S3Gen need not name its variant.
        let is_multilingual = text(key).is_some_and(|variant| variant.ends_with("mtl"));
        Some(Self { variant: if is_multilingual { Variant::Multilingual } else { Variant::Turbo }, is_t3 })
    }
}

/// The names of the only two GGUF files of a folder or repository, if they are a pair's.
pub fn find_pair(location: &Location) -> Option<Vec<String>> {
    let names = location.list("", ".gguf");
    let has = |part| names.iter().any(|name| name.starts_with(&format!("{NAME}-{part}")));
    (location.chosen().is_none() && names.len() == 2 && has("t3") && has("s3gen")).then_some(names)
}

/// The other half, from the same folder. Of several it takes the one whose name ends most alike, as in `-q4_0.gguf`.
pub fn find_other_half(file: &Gguf) -> Result<PathBuf> {
    let (path, half) = (file.path(), Half::of(file));
    let (location, wanted) = (Location::of_path(path), half.map(|half| Half { is_t3: !half.is_t3, ..half }));
    let own_name = location.chosen().unwrap_or_default();
    let mut names = location.list("", ".gguf");
    names.retain(|name| Gguf::open(&path.with_file_name(name)).is_ok_and(|other| Half::of(&other) == wanted));
    let likeness = |name: &str| name.bytes().rev().zip(own_name.bytes().rev()).take_while(|(a, b)| a == b).count();
    let best = names.into_iter().min_by_key(|name| (std::cmp::Reverse(likeness(name)), name.len()));
    best.map(|name| path.with_file_name(name)).ok_or_else(|| {
        let other = if half.is_some_and(|half| half.is_t3) { "S3Gen" } else { "T3" };
        error!(
            ModelInvalid,
            "{} is half of a model. Put tts-cpp's {other} file of the same variant beside it",
            path.display()
        )
    })
}

/// The variant, and the files of T3 and of S3Gen.
pub fn open(checkpoint: &Checkpoint) -> Result<(Variant, [Gguf; 2])> {
    let [(_, first), (_, second)] = checkpoint.files.as_slice() else {
        bail!(ModelInvalid, "The checkpoint has no T3")
    };
    let mut files = [Gguf::open(first)?, Gguf::open(second)?];
    files.sort_by_key(|file| Half::of(file).is_none_or(|half| !half.is_t3));
    match files.each_ref().map(Half::of) {
        [Some(Half { variant, is_t3: true }), Some(other)] if other == Half { variant, is_t3: false } => {
            Ok((variant, files))
        }
        _ => bail!(
            ModelInvalid,
            "{} and {} are not the T3 and the S3Gen of one variant",
            first.display(),
            second.display()
        ),
    }
}
