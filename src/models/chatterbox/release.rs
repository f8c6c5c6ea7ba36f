//! The models that have a name. Several share a [`Variant`], and differ in the weights of their T3.

use super::{Variant, source};

#[derive(Clone, Copy)]
pub struct Release {
    pub name: &'static str,
    pub variant: Variant,
    pub repository: &'static str,
    pub t3_file: &'static str,
    /// Rounded.
    pub download_bytes: u64,
}

impl Release {
    pub const NANO: Self = Self {
        name: "chatterbox-nano",
        repository: "ResembleAI/chatterbox-nano",
        t3_file: "t3_nano_v1.safetensors",
        download_bytes: 1_900_000_000,
        ..Self::first_of(Variant::Turbo)
    };

    pub const ALL: [Self; 5] = [
        Self::first_of(Variant::English),
        Self::first_of(Variant::Multilingual),
        Self {
            name: "chatterbox-multilingual-v3",
            t3_file: "t3_mtl23ls_v3.safetensors",
            ..Self::first_of(Variant::Multilingual)
        },
        Self::first_of(Variant::Turbo),
        Self::NANO,
    ];

    pub const NAMES: [&str; Self::ALL.len()] = {
        let [first, second, third, fourth, fifth] = Self::ALL;
        [first.name, second.name, third.name, fourth.name, fifth.name]
    };

    const fn first_of(variant: Variant) -> Self {
        let (name, repository, [t3_file, ..]) = (variant.name(), variant.repository(), variant.weight_files());
        Self { name, variant, repository, t3_file, download_bytes: 3_000_000_000 }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|release| release.name == name)
    }

    pub fn files(self) -> Vec<String> {
        source::published_files(self.variant, self.t3_file)
    }
}
