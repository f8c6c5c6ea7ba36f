//! The two sizes that every checkpoint comes in.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    /// For measuring speed and memory.
    Real,
    /// For tests: a few megabytes, and a sentence in well under a second.
    Miniature,
}
