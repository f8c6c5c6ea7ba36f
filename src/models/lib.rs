//! The model families. A new one is a folder that implements [`Family`] and [`Model`], and a line in [`FAMILIES`].

pub mod breeze;
pub mod chatterbox;
mod contract;
pub mod kokoro;
mod piper;
#[cfg(test)]
mod stand_ins;
pub mod supertonic;
#[cfg(test)]
mod testing;

pub use contract::{
    family::{Checkpoint, Family, NamedModel},
    location::Location,
    model::{
        Context, Conversion, Model, ModelInfo, Output, PublishedVoices, Reader, Speaker, TextRules, repository_named,
    },
    offer::{Gender, Offer},
    options::{Pauses, Reference, Setting, SpeechOptions, VoiceChoice, VoiceSource},
};

/// The first is the default.
pub const FAMILIES: &[&dyn Family] = &[
    &piper::Piper, //
    &kokoro::Kokoro,
    &supertonic::Supertonic,
    &breeze::Breeze,
    &chatterbox::Chatterbox,
];

pub fn model_names() -> Vec<&'static str> {
    FAMILIES.iter().flat_map(|family| family.model_names()).copied().collect()
}
