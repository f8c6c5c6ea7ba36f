//! The first stage: removes markup and typing noise, and leaves what a reader would see and say.
//!
//! [`Cleaner`] holds the clean text. It advances by [`step::Step`]s, each of which takes one character or one piece of
//! markup. The other files add the rules of one kind of markup to a step.

mod brackets;
mod clean;
mod elements;
mod formulas;
mod hidden;
mod inline;
mod languages;
mod lines;
mod lists;
mod ssml;
mod state;
mod step;
mod tags;
mod typing;
mod wrapping;

pub use clean::Cleaner;
pub use step::Landmark;
pub use tags::{Tag, plain_text};

/// In clean text, the end of a line that stands alone: an item, a row, a line of code.
pub const LINE_END: char = '\u{B}';
/// In clean text, the end of a paragraph.
pub const BLOCK_END: char = '\n';
/// In clean text, the end of a heading.
pub const HEADING_END: char = '\u{C}';
/// In clean text, a `<break>`.
pub const PAUSE: char = '\u{1}';
/// In clean text, it comes before words whose pronunciation the caller gave.
pub const GIVEN: char = '\u{E000}';

/// How much a gap in clean text parts what is around it. `None` for any other character.
pub fn gap_strength(character: char) -> Option<usize> {
    [' ', LINE_END, BLOCK_END, HEADING_END].iter().position(|&gap| gap == character)
}
