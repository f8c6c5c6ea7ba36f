//! Speech options. The JavaScript API has checked their types and ranges, and that the model takes them.

use breeze_audio::Clip;
use breeze_error::{Result, bail, error};
use breeze_runtime::Shared;
use breeze_text::languages::position_of;
use serde::{Deserialize, de::DeserializeOwned};
use serde_aux::serde_introspection::serde_introspect;
use serde_json::{Map, Value};

/// The fields are what several families share. Any other option is a field of a struct beside the code that uses it,
/// which [`Self::read`] fills in.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct SpeechOptions {
    pub voice: Option<VoiceChoice>,
    pub language: Option<String>,
    pub speed: Option<f32>,
    /// Drawn afresh by the API if the caller gives none.
    pub seed: u64,
    pub temperature: Option<f32>,
    pub normalize: Option<bool>,
    pub phonemes: bool,
    pub pauses: Option<Setting<Pauses>>,
    /// Whether the caller takes chunks as they come. If not, a model that gives up something for early audio need not.
    pub streaming: bool,
    /// By their JavaScript names.
    #[serde(flatten)]
    pub others: Map<String, Value>,
}

/// An option that is a value, or `true` for the usual one, or `false` for none.
#[derive(Clone, Copy, Deserialize)]
#[serde(untagged)]
pub enum Setting<T> {
    Switch(bool),
    Value(T),
}

/// The seconds that the caller chose for each kind of cut.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct Pauses {
    pub clause: Option<f32>,
    pub sentence: Option<f32>,
    pub paragraph: Option<f32>,
    pub heading: Option<f32>,
}

/// The JavaScript names of the options in a struct, for [`crate::ModelInfo::options`].
pub fn option_names<T: DeserializeOwned>() -> &'static [&'static str] {
    serde_introspect::<T>()
}

#[derive(Clone, Deserialize)]
#[serde(untagged)]
pub enum VoiceChoice {
    /// A built-in voice, or the path of a voice file.
    Name(String),
    /// Names or paths, with positive weights.
    Blend(Vec<(String, f32)>),
    /// The bytes of a saved voice, which is also what a `reference` becomes.
    #[serde(skip)]
    Cloned(Shared<Vec<u8>>),
}

/// A clip to clone, as it was recorded, and its transcript.
pub struct Reference {
    pub clip: Clip,
    pub text: Option<String>,
}

/// Where the voice of a model that clones comes from.
pub enum VoiceSource<'a> {
    Unspecified,
    /// The bytes of a saved voice.
    Saved(&'a [u8]),
    /// A name or a path.
    Named(&'a str),
}

impl SpeechOptions {
    /// Those of the other options that `T` has fields for.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.others).map_err(|cause| error!(InvalidOption, "Invalid options: {cause}"))
    }

    /// Whether the caller has asked for the model's own reading, and so for its own samples.
    pub fn is_verbatim(&self) -> bool {
        self.normalize == Some(false) || self.phonemes
    }

    /// The value of an option that changes the model's samples. Unless it is given, it is off for a verbatim reading.
    pub fn setting<T>(&self, given: Option<Setting<T>>, usual: T) -> Option<T> {
        match given.unwrap_or(Setting::Switch(!self.is_verbatim())) {
            Setting::Switch(is_on) => is_on.then_some(usual),
            Setting::Value(value) => Some(value),
        }
    }

    /// `None` leaves the model's own silences.
    pub fn pauses(&self) -> Option<Pauses> {
        self.setting(self.pauses, Pauses::default())
    }

    /// For a model that clones.
    pub fn voice_source(&self) -> Result<VoiceSource<'_>> {
        Ok(match &self.voice {
            None => VoiceSource::Unspecified,
            Some(VoiceChoice::Blend(_)) => bail!(InvalidOption, "This model cannot blend voices"),
            Some(VoiceChoice::Cloned(bytes)) => VoiceSource::Saved(bytes),
            Some(VoiceChoice::Name(name)) => VoiceSource::Named(name),
        })
    }

    /// For a model that neither blends nor clones.
    pub fn voice_name(&self) -> Result<Option<&str>> {
        match &self.voice {
            None => Ok(None),
            Some(VoiceChoice::Name(name)) => Ok(Some(name)),
            Some(_) => bail!(InvalidOption, "This model takes a voice by name only"),
        }
    }

    /// The entry of `languages` that was asked for, in any letter case. `en-GB` finds `en`, and `en` finds `en-US`.
    pub fn language_among<'a>(&self, languages: &'a [String]) -> Result<Option<&'a str>> {
        let Some(wanted) = &self.language else { return Ok(None) };
        match position_of(wanted, languages.iter().map(String::as_str)) {
            Some(index) => Ok(Some(&languages[index])),
            None => bail!(InvalidOption, "Unknown language '{wanted}'. This model speaks: {}", languages.join(", ")),
        }
    }
}

/// The first few of many names, for a message.
pub fn abridged(names: &[String]) -> String {
    const SHOWN: usize = 30;
    let more =
        if names.len() > SHOWN { format!(" and {} more in info.voices", names.len() - SHOWN) } else { String::new() };
    names[..names.len().min(SHOWN)].join(", ") + &more
}
