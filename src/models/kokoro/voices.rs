//! Voices. A voice file is a table of F32 styles with no header: one row for each number of phonemes.

use std::path::{Path, PathBuf};

use breeze_error::{Result, bail, ensure};
use breeze_runtime::{Array, Shared};
use breeze_system::read_at_most;
use breeze_weights::{FileTensor, Loader};

use super::{
    config::{Config, REPOSITORY},
    loudness,
};
use crate::{Context, VoiceChoice};

pub const DEFAULT: &str = "af_heart";
const DEFAULT_BRITISH: &str = "bf_emma";
/// The first letter is `a` for American or `b` for British, and the second `f` or `m`.
#[rustfmt::skip]
pub const NAMES: [&str; 28] = [
    DEFAULT, "af_alloy", "af_aoede", "af_bella", "af_jessica", "af_kore", "af_nicole", "af_nova", "af_river",
    "af_sarah", "af_sky", "am_adam", "am_echo", "am_eric", "am_fenrir", "am_liam", "am_michael", "am_onyx", "am_puck",
    "am_santa", "bf_alice", DEFAULT_BRITISH, "bf_isabella", "bf_lily", "bm_daniel", "bm_fable", "bm_george", "bm_lewis",
];
pub const LANGUAGES: [&str; 2] = ["en-US", "en-GB"];
/// Where a checkpoint's other files lie, seen from its folder or from its `onnx` folder.
pub const ROOTS: [&str; 2] = ["", "../"];
pub const ROWS: usize = 510;
/// The tensor that holds the default voice, if the checkpoint came with it. The file then speaks with no download.
pub const EMBEDDED: &str = "default_voice";

pub fn file_of(name: &str) -> String {
    format!("voices/{name}.bin")
}

/// The voices that were asked for, before any is read.
pub struct Blend<'a> {
    /// Names or paths. The shares add up to 1.
    shares: Vec<(&'a str, f32)>,
    pub language: &'a str,
}

impl<'a> Blend<'a> {
    /// Without a language, it is that of the voice with the largest share.
    pub fn new(choice: Option<&'a VoiceChoice>, language: Option<&'a str>) -> Result<Self> {
        let [_, british] = LANGUAGES;
        let parts: Vec<(&str, f64)> = match choice {
            None => vec![(if language == Some(british) { DEFAULT_BRITISH } else { DEFAULT }, 1.0)],
            Some(VoiceChoice::Name(name)) => vec![(name, 1.0)],
            Some(VoiceChoice::Blend(parts)) => {
                parts.iter().map(|(name, weight)| (name.as_str(), f64::from(*weight))).collect()
            }
            Some(VoiceChoice::Cloned(_)) => {
                bail!(InvalidOption, "Kokoro cannot use a cloned voice. Name one of its own")
            }
        };
        let total: f64 = parts.iter().map(|(_, weight)| weight).sum();
        let weights_are_positive = total.is_normal() && parts.iter().all(|&(_, weight)| weight > 0.0);
        ensure!(weights_are_positive, InvalidOption, "A blend needs one or more voices, each with a positive weight");
        if let Some((name, _)) = parts.iter().find(|(name, _)| !is_path(name) && !NAMES.contains(name)) {
            let names = NAMES.join(", ");
            bail!(InvalidOption, "Unknown voice '{name}'. Give the path of a .bin file, or one of: {names}");
        }
        let (largest, _) = parts.iter().fold(parts[0], |best, &part| if part.1 > best.1 { part } else { best });
        Ok(Self {
            shares: parts.into_iter().map(|(name, weight)| (name, (weight / total) as f32)).collect(),
            language: language.unwrap_or(language_of(largest)),
        })
    }
}

/// By the name of a voice, or of its file.
pub fn language_of(name: &str) -> &'static str {
    let ([american, british], file_name) =
        (LANGUAGES, Path::new(name).file_name().unwrap_or_default().to_string_lossy());
    if file_name.starts_with("bf_") || file_name.starts_with("bm_") { british } else { american }
}

fn is_path(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bin"))
}

#[derive(PartialEq)]
pub struct Voice {
    /// `[2 * style, ROWS]`
    styles: Array,
    /// In LUFS.
    pub loudness: Option<f64>,
}

impl Voice {
    /// The style of the sound, and that of the prosody.
    pub fn styles_for(&self, phonemes: usize) -> [&[f32]; 2] {
        let row = self.styles.row(phonemes.min(ROWS - 1));
        row.split_at(row.len() / 2).into()
    }
}

pub struct Voices {
    width: usize,
    embedded: Option<FileTensor>,
}

impl Voices {
    pub fn load(loader: &Loader, config: &Config) -> Result<Self> {
        let width = 2 * config.style;
        Ok(Self { width, embedded: loader.has(EMBEDDED).then(|| loader.tensor(EMBEDDED, &[width, ROWS])).transpose()? })
    }

    pub async fn mix(&self, blend: &Blend<'_>, context: &Context) -> Result<Shared<Voice>> {
        let mut styles = Vec::new();
        for &(name, share) in &blend.shares {
            let table = self.table(name, context).await?;
            styles.resize(table.len(), 0.0);
            styles.iter_mut().zip(table).for_each(|(sum, value)| *sum += share * value);
            context.session.checkpoint().await?;
        }
        let bytes = size_of_val(&*styles);
        let loudness = loudness::of(&styles);
        context.session.compute().share(Voice { styles: Array::from_rows(self.width, styles), loudness }, bytes)
    }

    async fn table(&self, name: &str, context: &Context) -> Result<Vec<f32>> {
        if is_path(name) {
            return read(Path::new(name), self.width);
        }
        let file = file_of(name);
        let beside =
            |folder: &PathBuf| ROOTS.map(|root| folder.join(root).join(&file)).into_iter().find(|path| path.is_file());
        match (context.folder.as_ref().and_then(beside), &self.embedded) {
            (Some(path), _) => read(&path, self.width),
            (None, Some(table)) if name == DEFAULT => Ok(table.to_vec()),
            (None, _) if context.session.is_dry_run() => Ok(vec![0.0; self.width * ROWS]),
            (None, _) => {
                let width = self.width;
                context.download(REPOSITORY, &file, move |path| read(path, width)).await
            }
        }
    }
}

/// Reads a file of [`ROWS`] rows of `width` values.
pub fn read(path: &Path, width: usize) -> Result<Vec<f32>> {
    let (shown, expected) = (path.display(), ROWS * width * size_of::<f32>());
    ensure!(path.is_file(), InvalidOption, "There is no voice file at {shown}");
    let bytes = read_at_most(path, expected as u64 + 1)?;
    let values: Vec<f32> = bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect();
    ensure!(
        bytes.len() == expected && values.iter().all(|value| value.is_finite()),
        ModelInvalid,
        "{shown} is not a Kokoro voice, which is {ROWS} rows of {width} finite 32-bit floats ({expected} bytes)"
    );
    Ok(values)
}
