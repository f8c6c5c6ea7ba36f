//! Divides an EPUB, a web page, Markdown or plain text into the chapters of an audiobook.

mod archive;
mod chapters;
mod epub;
#[cfg(test)]
mod tests;

pub use chapters::{Book, Chapter};
pub use epub::{read_cover, read_epub};
