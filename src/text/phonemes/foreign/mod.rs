//! Phonemes for languages other than English: Mandarin built in, and the rest from eSpeak NG's IPA.

pub mod espeak;
mod hanzi;
pub mod mandarin;
mod pairing;
mod parts;
mod pinyin;
#[cfg(test)]
mod tests;
