//! Voices. A voice file is a table of F32 styles with no header: one row for each number of phonemes.

use std::path::{Path, PathBuf};

use breeze_error::{Result, bail, ensure};
use breeze_runtime::{Array, Shared};
use breeze_system::read_at_most;
use breeze_weights::{FileTensor, Loader};

use super::{
    config::{Config, REPOSITORY},
    languages::{self, language_of},
    loudness,
};
use crate::{Context, Location, PublishedVoices, VoiceChoice, repository_named};

pub const DEFAULT: &str = "af_heart";
/// The first letter is that of the language, and the second `f` or `m`. The Japanese ones are left out: see `languages`.
#[rustfmt::skip]
pub const NAMES: [&str; 49] = [
    DEFAULT, "af_alloy", "af_aoede", "af_bella", "af_jessica", "af_kore", "af_nicole", "af_nova", "af_river",
    "af_sarah", "af_sky", "am_adam", "am_echo", "am_eric", "am_fenrir", "am_liam", "am_michael", "am_onyx", "am_puck",
    "am_santa", "bf_alice", "bf_emma", "bf_isabella", "bf_lily", "bm_daniel", "bm_fable", "bm_george", "bm_lewis",
    "ef_dora", "em_alex", "em_santa", "ff_siwis", "hf_alpha", "hf_beta", "hm_omega", "hm_psi", "if_sara", "im_nicola",
    "pf_dora", "pm_alex", "pm_santa", "zf_xiaobei", "zf_xiaoni", "zf_xiaoxiao", "zf_xiaoyi", "zm_yunjian", "zm_yunxi",
    "zm_yunxia", "zm_yunyang",
];
/// Where a checkpoint's other files lie, seen from its folder or from its `onnx` folder.
pub const ROOTS: [&str; 2] = ["", "../"];
pub const ROWS: usize = 510;
/// The tensor that holds the default voice, if the checkpoint came with it. The file then speaks with no download.
pub const EMBEDDED: &str = "default_voice";

pub fn file_of(name: &str) -> String {
    format!("voices/{name}.bin")
}

/// A repository that has voices has only its own. Those beside a model on disk join the makers'.
pub fn published(location: &Location) -> Option<PublishedVoices> {
    let files = ROOTS.iter().flat_map(|root| location.list(&format!("{root}voices/"), ".bin"));
    let own: Vec<String> =
        files.filter_map(|file| Some(file.strip_suffix(".bin")?.rsplit('/').next()?.into())).collect();
    let (makers, usual) = (repository_named(REPOSITORY).ok()?, NAMES.map(String::from).into_iter());
    let (repository, mut names): (_, Vec<_>) = match location {
        Location::Hub { repository, .. } if !own.is_empty() => (repository.clone(), own),
        _ => (makers, usual.chain(own.into_iter().filter(|name| !NAMES.contains(&&**name))).collect()),
    };
    names.retain(|name| languages::is_spoken(language_of(name)));
    names.sort_by_key(|name| name != DEFAULT);
    (!names.is_empty()).then(|| PublishedVoices { repository, names: names.into(), file_of })
}

/// The voices that were asked for, before any is read.
pub struct Blend<'a> {
    /// Names or paths. The shares add up to 1.
    shares: Vec<(&'a str, f32)>,
    pub language: &'a str,
    /// That of the voice with the largest share.
    pub own_language: &'static str,
}

impl<'a> Blend<'a> {
    /// `names` are the voices that there are.
    pub fn new(choice: Option<&'a VoiceChoice>, language: Option<&'a str>, names: &'a [String]) -> Result<Self> {
        let parts: Vec<(&str, f64)> = match choice {
            None => vec![(language.and_then(|tag| languages::usual_voice(tag, names)).unwrap_or(&names[0]), 1.0)],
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
        if let Some((name, _)) =
            parts.iter().find(|(name, _)| !is_path(name) && !names.iter().any(|known| known == name))
        {
            let names = names.join(", ");
            bail!(InvalidOption, "Unknown voice '{name}'. Give the path of a .bin file, or one of: {names}");
        }
        let (largest, _) = parts.iter().fold(parts[0], |best, &part| if part.1 > best.1 { part } else { best });
        Ok(Self {
            shares: parts.into_iter().map(|(name, weight)| (name, (weight / total) as f32)).collect(),
            language: language.unwrap_or(language_of(largest)),
            own_language: language_of(largest),
        })
    }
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
                let repository = context
                    .voices
                    .as_ref()
                    .map_or_else(|| repository_named(REPOSITORY), |own| Ok(own.repository.clone()))?;
                context.download(repository, &file, move |path| read(path, width)).await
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
