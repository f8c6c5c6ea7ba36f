//! The three designs, and the files that each was first published in.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    English,
    Multilingual,
    Turbo,
}

impl Variant {
    pub const ALL: [Self; 3] = [Self::English, Self::Multilingual, Self::Turbo];

    pub const fn name(self) -> &'static str {
        match self {
            Self::English => "chatterbox",
            Self::Multilingual => "chatterbox-multilingual",
            Self::Turbo => "chatterbox-turbo",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|variant| variant.name() == name)
    }

    pub fn of_t3_file(name: &str) -> Option<Self> {
        let design = name.strip_prefix("t3_")?.strip_suffix(".safetensors")?;
        let starts =
            [("cfg", Self::English), ("mtl", Self::Multilingual), ("turbo", Self::Turbo), ("nano", Self::Turbo)];
        starts.into_iter().find(|(start, _)| design.starts_with(start)).map(|(_, variant)| variant)
    }

    pub const fn repository(self) -> &'static str {
        if matches!(self, Self::Turbo) { "ResembleAI/chatterbox-turbo" } else { "ResembleAI/chatterbox" }
    }

    /// Of T3, S3Gen and the voice encoder.
    pub const fn weight_files(self) -> [&'static str; 3] {
        match self {
            Self::English => ["t3_cfg.safetensors", "s3gen.safetensors", "ve.safetensors"],
            Self::Multilingual => ["t3_mtl23ls_v2.safetensors", "s3gen.pt", "ve.pt"],
            Self::Turbo => ["t3_turbo_v1.safetensors", "s3gen_meanflow.safetensors", "ve.safetensors"],
        }
    }
}
