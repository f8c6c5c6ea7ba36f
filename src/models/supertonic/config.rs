//! What sets the three releases apart, and the settings in the `supertonic.*` metadata that `convert` writes.

use std::collections::HashMap;

use breeze_error::{Result, ensure};
use breeze_weights::Loader;

use crate::contract::model::read_sample_rate;

pub const NAME: &str = "supertonic";

pub const FORMAT_VERSION: u32 = 1;
/// The makers' limit.
pub const MOST_STEPS: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    One,
    Two,
    Three,
}

impl Release {
    pub fn named(name: &str) -> Option<Self> {
        match name.strip_prefix(NAME)? {
            "-1" => Some(Self::One),
            "-2" => Some(Self::Two),
            "" | "-3" => Some(Self::Three),
            _ => None,
        }
    }

    pub fn repository(self) -> &'static str {
        match self {
            Self::One => "supertone-oss-archive/supertonic",
            Self::Two => "supertone-oss-archive/supertonic-2",
            Self::Three => "supertone-oss-archive/supertonic-3",
        }
    }

    pub fn commit(self) -> Option<&'static str> {
        match self {
            Self::One => None,
            Self::Two => Some("7edbcd0bba8cd579100a353a9e0b2b49cad7c875"),
            Self::Three => Some("aafc6e32416a594460b32413efc49d7fe4ce6d46"),
        }
    }

    /// Rounded.
    pub fn download_bytes(self) -> u64 {
        if self == Self::Three { 400_000_000 } else { 265_000_000 }
    }

    /// `na` stands for an unknown language.
    pub fn languages(self) -> Vec<String> {
        let codes = match self {
            Self::One => "en",
            Self::Two => "en es fr ko pt",
            Self::Three => {
                "en ar bg cs da de el es et fi fr hi hr hu id it ja ko lt lv nl pl pt ro ru sk sl sv tr uk vi na"
            }
        };
        codes.split(' ').map(String::from).collect()
    }
}

pub struct Config {
    pub sample_rate: u32,
    /// The first is the default.
    pub languages: Vec<String>,
    /// Whether text is wrapped as `<en>text</en>`.
    pub tags_language: bool,
    pub ids: HashMap<char, usize>,
    pub steps: usize,
    pub speed: f32,
    /// The channels of a latent frame.
    pub latent: usize,
}

impl Config {
    /// A file does not name its release, but only the third has so many languages.
    pub fn is_third_release(&self) -> bool {
        self.languages.len() > Release::Two.languages().len()
    }

    pub fn read(loader: &Loader) -> Result<Self> {
        let metadata = loader.metadata();
        metadata.check_version("supertonic.format_version", FORMAT_VERSION)?;
        let characters: &str = metadata.get("supertonic.characters")?;
        let config = Self {
            sample_rate: read_sample_rate(metadata, "supertonic.sample_rate")?,
            languages: metadata.get("supertonic.languages")?,
            tags_language: metadata.get("supertonic.tags_language")?,
            ids: characters.chars().zip(metadata.get::<Vec<usize>>("supertonic.character_ids")?).collect(),
            steps: loader.size("supertonic.steps")?.min(MOST_STEPS),
            speed: metadata.get("supertonic.speed")?,
            latent: loader.shape("estimator.input.weight")?[0],
        };
        let Self { speed, languages, .. } = &config;
        ensure!(*speed > 0.0, ModelInvalid, "its speed of {speed} is impossible");
        let are_codes = !languages.is_empty() && languages.iter().all(|code| code.len() <= 16);
        ensure!(are_codes, ModelInvalid, "its languages are not a list of codes");
        Ok(config)
    }
}
