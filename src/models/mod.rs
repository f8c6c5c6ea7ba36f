//! The model families. A new one is a folder that implements [`Family`] and [`Model`], and a line in [`FAMILIES`].

pub mod breeze;
pub mod chatterbox;
mod family;
mod kokoro;
mod location;
mod model;
mod options;
mod phonemic;
mod piper;
mod supertonic;
#[cfg(test)]
mod testing;

pub use family::{Checkpoint, Family, NamedModel, SyntheticSize};
pub use location::Location;
pub use model::{Context, Model, ModelInfo, Output, Speaker, TextRules};
pub use options::{Reference, SpeechOptions, VoiceChoice, VoiceSource, WatermarkChoice};

/// The first is the default.
pub const FAMILIES: &[&dyn Family] = &[
    &piper::Piper, //
    &kokoro::Kokoro,
    &supertonic::Supertonic,
    &breeze::Breeze,
    &chatterbox::Chatterbox,
];
