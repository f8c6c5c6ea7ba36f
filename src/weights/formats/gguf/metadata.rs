//! The keys and values at the head of a GGUF file.

use std::collections::BTreeMap;

use breeze_error::{Result, ensure, error};

use super::value::{FromValue, Value};

const DEFAULT_ALIGNMENT: usize = 32;
/// No real model has a larger width, count or vocabulary, and products of a few such sizes cannot overflow.
const LARGEST_SIZE: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata(BTreeMap<String, Value>);

impl Metadata {
    /// Reads a value as `T`. An integer of any stored width is accepted when it fits.
    pub fn get<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| error!(ModelInvalid, "The model's metadata lacks {key}"))
    }

    /// An absent key is `None`; a value of the wrong type is still an error.
    pub fn optional<'a, T: FromValue<'a>>(&'a self, key: &str) -> Result<Option<T>> {
        let read = |value| {
            T::from_value(value)
                .ok_or_else(|| error!(ModelInvalid, "The model's {key} is {value}, but must be {}", T::expected()))
        };
        self.0.get(key).map(read).transpose()
    }

    /// A positive size.
    pub fn size(&self, key: &str) -> Result<usize> {
        checked_size(key, self.get(key)?)
    }

    /// A list of positive sizes, with at least one.
    pub fn sizes(&self, key: &str) -> Result<Vec<usize>> {
        let sizes: Vec<usize> = self.get(key)?;
        checked_size(key, sizes.len())?;
        sizes.into_iter().map(|size| checked_size(key, size)).collect()
    }

    /// Refuses a file whose layout, as numbered under `key`, is not the one that this release reads.
    pub fn check_version(&self, key: &str, known: u32) -> Result<()> {
        let version: u32 = self.get(key)?;
        ensure!(version == known, ModelInvalid, "its format is version {version}. Update breeze-tts to open it");
        Ok(())
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    pub fn set(&mut self, key: impl Into<String>, value: impl Into<Value>) {
        self.0.insert(key.into(), value.into());
    }

    /// The entries, sorted by key.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    /// The multiple of bytes at which each tensor starts.
    pub(crate) fn alignment(&self) -> Result<usize> {
        let alignment = self.optional("general.alignment")?.unwrap_or(DEFAULT_ALIGNMENT);
        let usable = alignment.is_power_of_two() && (4..=1 << 16).contains(&alignment);
        ensure!(usable, ModelInvalid, "the alignment {alignment} is not a power of two from 4 to 65536");
        Ok(alignment)
    }
}

fn checked_size(key: &str, size: usize) -> Result<usize> {
    ensure!((1..=LARGEST_SIZE).contains(&size), ModelInvalid, "{key} has the impossible size {size}");
    Ok(size)
}
