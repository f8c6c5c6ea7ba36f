//! A voice's sizes and settings, from the `piper.*` metadata that `convert` writes.

use std::collections::{BTreeMap, HashMap};

use breeze_error::{Result, ensure};
use breeze_nn::Linear;
use breeze_runtime::Tensor;
use breeze_text::phonemes::{Dialect, Phonemizer};
use breeze_weights::{Loader, formats::gguf::Metadata};

use crate::contract::model::read_sample_rate;

pub const NAME: &str = "piper";
pub const REPOSITORY: &str = "rhasspy/piper-voices";
pub const DEFAULT_VOICE: &str = "en_US-ljspeech-medium";

pub const FORMAT_VERSION: u32 = 1;

/// Piper's kinds of phonemes that need a front end of their own.
const LACKING_TYPES: [&str; 4] = ["pinyin", "hebrew", "japanese", "thai"];

pub struct Config {
    pub sample_rate: u32,
    /// Such as `en-US`.
    pub language: String,
    /// `None` if it reads letters, or phonemes that we cannot make.
    pub phonemizer: Option<Phonemizer>,
    /// Piper's `phoneme_type`, if it is one that we lack.
    pub lacking_type: Option<String>,
    /// The symbols are the letters of the text itself.
    pub reads_letters: bool,
    pub ids: HashMap<char, Vec<i32>>,
    /// Runs of symbols that are one to the model, the longest first, with their ids.
    pub clusters: Vec<(Vec<char>, Vec<i32>)>,
    /// By speaker id.
    pub voices: Vec<String>,
    pub default_voice: usize,
    pub noise_scale: f32,
    pub duration_noise_scale: f32,
    pub length_scale: f32,
    pub hidden: usize,
    pub latent: usize,
    /// In a file with several speakers.
    pub speaker_width: Option<usize>,
}

impl Config {
    pub fn read(loader: &Loader) -> Result<Self> {
        let metadata = loader.metadata();
        metadata.check_version("piper.format_version", FORMAT_VERSION)?;
        let sample_rate = read_sample_rate(metadata, "piper.sample_rate")?;

        let mut ids = HashMap::<char, Vec<i32>>::new();
        let symbols: &str = metadata.get("piper.symbols")?;
        for (symbol, id) in symbols.chars().zip(metadata.get::<Vec<i32>>("piper.symbol_ids")?) {
            ids.entry(symbol).or_default().push(id);
        }
        ensure!(['^', '_', '$'].iter().all(|mark| ids.contains_key(mark)), ModelInvalid, "its phonemes lack ^, _ or $");
        ensure!(ids.values().all(|ids| ids.len() <= 4), ModelInvalid, "a phoneme has more than four ids");

        let phonemizer = metadata.get::<&str>("piper.phonemizer")?.to_lowercase();
        let voices: Vec<&str> = metadata.get("piper.voices")?;
        let default_voice = metadata.optional("piper.default_voice")?.unwrap_or(0);
        ensure!(default_voice < voices.len(), ModelInvalid, "it has no speaker {default_voice}, which is its default");
        // A file without the type has it in place of eSpeak's voice.
        let kind = metadata.optional::<&str>("piper.phoneme_type")?.map(str::to_lowercase);
        let kind = kind
            .or_else(|| (phonemizer == "text" || LACKING_TYPES.contains(&&*phonemizer)).then(|| phonemizer.clone()));
        let kind = kind.filter(|kind| kind != "espeak");
        Ok(Self {
            sample_rate,
            language: metadata.get::<&str>("piper.language")?.into(),
            // eSpeak's plain `en` is British, also where the speaker is American.
            phonemizer: kind.is_none().then(|| match phonemizer.as_str() {
                "en-us" | "en-us-nyc" => Phonemizer::English(Dialect::American),
                other if other == "en" || other.starts_with("en-") => Phonemizer::English(Dialect::British),
                other => Phonemizer::Espeak(other.into()),
            }),
            reads_letters: kind.as_deref() == Some("text"),
            lacking_type: kind.filter(|kind| kind != "text"),
            ids,
            clusters: read_clusters(metadata)?,
            default_voice,
            voices: voices.into_iter().map(String::from).collect(),
            noise_scale: metadata.get("piper.noise_scale")?,
            duration_noise_scale: metadata.get("piper.duration_noise_scale")?,
            length_scale: metadata.get("piper.length_scale")?,
            hidden: loader.size("piper.hidden_size")?,
            latent: loader.size("piper.latent_size")?,
            speaker_width: loader.has("speakers").then(|| loader.size("piper.speaker_size")).transpose()?,
        })
    }

    /// For each symbol. A cluster's ids go with its first.
    pub fn ids_of(&self, symbols: &[char]) -> Vec<Option<&Vec<i32>>> {
        let mut ids = Vec::new();
        while let rest @ [first, ..] = &symbols[ids.len()..] {
            let cluster = self.clusters.iter().find(|(cluster, _)| rest.starts_with(cluster));
            let end = ids.len() + cluster.map_or(1, |(cluster, _)| cluster.len());
            ids.push(cluster.map(|(_, own)| own).or_else(|| self.ids.get(first)));
            ids.resize(end, None);
        }
        ids
    }

    pub fn load_conditioning(&self, loader: &Loader, outputs: usize) -> Result<Conditioning> {
        self.speaker_width
            .map(|width| Linear::load(&loader.at("speaker"), width, outputs))
            .transpose()
            .map(Conditioning)
    }
}

fn read_clusters(metadata: &Metadata) -> Result<Vec<(Vec<char>, Vec<i32>)>> {
    let symbols: Vec<&str> = metadata.optional("piper.clusters")?.unwrap_or_default();
    let mut clusters = BTreeMap::<Vec<char>, Vec<i32>>::new();
    for (cluster, id) in
        symbols.into_iter().zip(metadata.optional::<Vec<i32>>("piper.cluster_ids")?.unwrap_or_default())
    {
        clusters.entry(cluster.chars().collect()).or_default().push(id);
    }
    let is_sound = clusters.iter().all(|(symbols, ids)| symbols.len() > 1 && ids.len() <= 4);
    ensure!(is_sound, ModelInvalid, "a vowel cluster has one symbol, or more than four ids");
    // A run sorts after its own start.
    Ok(clusters.into_iter().rev().collect())
}

/// How a layer hears which speaker it is, in a file with several.
pub struct Conditioning(Option<Linear>);

impl Conditioning {
    pub fn add_to<'g>(&self, x: Tensor<'g>, speaker: Tensor<'g>) -> Tensor<'g> {
        self.0.as_ref().map_or(x, |projection| x + projection.apply(speaker))
    }
}
