//! Turns what people write into pieces that a model can speak, whole or as it arrives.
//!
//! Three stages, each with bounded look-ahead: `markup` removes markup and typing noise, `lexer` turns the result into
//! spoken tokens by the rules of a [`Language`], and `splitter` groups tokens into a [`Piece`].

pub mod bpe;
mod characters;
mod context;
mod detection;
pub mod languages;
mod lexer;
mod markup;
mod options;
pub mod outline;
pub mod phonemes;
mod piece;
mod pronunciations;
mod punctuation;
mod scanner;
mod splitter;
#[cfg(test)]
mod tests;
mod token;

pub use detection::other_language;
pub use languages::Language;
pub use options::{Abilities, KnownLanguage, PieceLimit, TextOptions};
pub use piece::{Mark, Piece, Span, Style, WIDEST_PITCH, Word};
pub use pronunciations::Pronunciations;
pub use splitter::{Flush, Splitter};
pub use token::Cut;
