//! One voice in one language, as the catalog lists it before anything is downloaded.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Offer {
    /// The name that loads it.
    pub model: String,
    /// `None` for a model that has no named voices.
    pub voice: Option<String>,
    pub language: String,
    pub gender: Option<Gender>,
    /// Of the download.
    pub bytes: Option<u64>,
    pub license: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Gender {
    Female,
    Male,
}

impl Gender {
    /// For a name that starts with `f` or `m`.
    pub fn by_initial(name: &str) -> Option<Self> {
        match name.chars().next()?.to_ascii_lowercase() {
            'f' => Some(Self::Female),
            'm' => Some(Self::Male),
            _ => None,
        }
    }
}

impl Offer {
    /// For a model whose every voice speaks every one of its languages.
    pub fn of_all(model: &str, voices: &[&str], languages: &[&str], bytes: u64, license: &str) -> Vec<Self> {
        let voices: Vec<_> =
            if voices.is_empty() { vec![None] } else { voices.iter().map(|&voice| Some(voice.to_owned())).collect() };
        let offer = |language: &str, voice: &Option<String>| Self {
            model: model.into(),
            voice: voice.clone(),
            language: language.into(),
            gender: None,
            bytes: Some(bytes),
            license: Some(license.into()),
        };
        languages.iter().flat_map(|language| voices.iter().map(|voice| offer(language, voice))).collect()
    }
}
