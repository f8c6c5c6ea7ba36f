//! Supertonic 1, 2 and 3: characters go in, with no phonemes. One number gives the length of a piece, a few Euler
//! steps of the vector estimator turn noise into a latent of that length, and a causal vocoder turns it into samples.

mod blocks;
pub mod config;
pub mod convert;
mod duration;
mod encoder;
mod estimator;
mod model;
mod noise;
mod options;
mod reader;
mod speaker;
pub mod style;
#[cfg(test)]
mod tests;
mod text;
mod vocoder;

use breeze_error::Result;
use breeze_hub::Hub;
use breeze_runtime::DType;
use breeze_task::Control;
use breeze_weights::{
    Loader,
    formats::gguf::{Gguf, GgufWriter},
    quantize::Policy,
};
use config::{NAME, Release};
use model::SupertonicModel;

use crate::{Checkpoint, Family, Gender, Location, Model, NamedModel, Offer};

pub struct Supertonic;

impl Family for Supertonic {
    fn name(&self) -> &'static str {
        NAME
    }

    fn model_names(&self) -> &'static [&'static str] {
        &[NAME, "supertonic-2", "supertonic-1"]
    }

    fn find_named(&self, name: &str) -> Option<Result<NamedModel>> {
        let release = Release::named(name)?;
        let (repository, commit) = (release.repository(), release.commit());
        Some(Ok(NamedModel { repository, commit, files: convert::published_files(), quantization: None }))
    }

    fn offers(&self, is_wanted: &(dyn Fn(&str) -> bool + Sync), _: &Hub, _: &Control) -> Result<Vec<Offer>> {
        let of_model = |&name: &&str| {
            let Some(release) = Release::named(name) else { return Vec::new() };
            let all = release.languages();
            let languages: Vec<_> =
                all.iter().map(String::as_str).filter(|&tag| tag != "na" && is_wanted(tag)).collect();
            Offer::of_all(name, &convert::makers::VOICES, &languages, release.download_bytes(), model::LICENSE)
        };
        let gendered = |offer: Offer| Offer { gender: offer.voice.as_deref().and_then(Gender::by_initial), ..offer };
        Ok(self.model_names().iter().flat_map(of_model).map(gendered).collect())
    }

    fn find_checkpoint(&self, location: &Location) -> Option<Result<Vec<String>>> {
        convert::find_files(location)
    }

    fn convert(&self, checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
        convert::convert(checkpoint, dtype)
    }

    fn converter_version(&self) -> u32 {
        1
    }

    fn quantization_policy(&self) -> &'static Policy {
        &Policy { keep_f32: false, untouched: convert::EXACT, embeddings: &["*.embedding"], depth: None }
    }

    /// tts-cpp's files, which may have the same architecture as ours.
    fn converts(&self, file: &Gguf) -> bool {
        file.metadata().contains("supertonic.arch")
    }

    fn opens(&self, file: &Gguf) -> bool {
        file.metadata().contains("supertonic.format_version")
    }

    fn load(&self, loader: &Loader) -> Result<Box<dyn Model>> {
        Ok(Box::new(SupertonicModel::load(loader)?))
    }
}
