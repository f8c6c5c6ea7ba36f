//! The model families. A new one is a folder that implements [`Family`] and [`Model`], and a line in [`FAMILIES`].

pub mod breeze;
pub mod chatterbox;
mod contract;
mod kokoro;
mod piper;
mod supertonic;
#[cfg(test)]
mod testing;

pub use contract::{
    family::{Checkpoint, Family, NamedModel, SyntheticSize},
    location::Location,
    model::{Context, Model, ModelInfo, Output, Speaker, TextRules},
    options::{Reference, SpeechOptions, VoiceChoice, VoiceSource, WatermarkChoice},
};

/// The first is the default.
pub const FAMILIES: &[&dyn Family] = &[
    &piper::Piper, //
    &kokoro::Kokoro,
    &supertonic::Supertonic,
    &breeze::Breeze,
    &chatterbox::Chatterbox,
];
