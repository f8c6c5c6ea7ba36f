//! Chatterbox: T3, a language model, turns text into speech tokens of 40 ms. S3Gen turns those into a mel spectrogram
//! by flow matching, and HiFT turns that into samples.

pub mod cloning;
pub mod config;
mod convert;
mod encoder;
mod estimator;
mod generation;
pub mod layout;
mod model;
mod options;
mod perceiver;
mod pitch;
mod release;
pub mod source;
mod speaker;
pub mod t3;
#[cfg(test)]
mod tests;
pub mod text;
pub mod tts_cpp;
pub mod variant;
mod vocoder;
pub mod voice;
pub mod watermark;

use std::path::PathBuf;

use breeze_error::Result;
use breeze_hub::{Hub, PinnedFile};
use breeze_runtime::DType;
use breeze_task::Control;
use breeze_weights::{
    Loader,
    formats::gguf::{Gguf, GgufWriter},
    quantize::{Policy, QuantizationType},
};
use config::NAME;
use model::ChatterboxModel;
pub use release::Release;
pub use variant::Variant;

use crate::{Checkpoint, Family, Location, Model, NamedModel, Offer};

pub struct Chatterbox;

impl Family for Chatterbox {
    fn name(&self) -> &'static str {
        NAME
    }

    fn model_names(&self) -> &'static [&'static str] {
        &Release::NAMES
    }

    fn find_named(&self, name: &str) -> Option<Result<NamedModel>> {
        let release = Release::named(name)?;
        let (repository, files) = (release.repository, release.files());
        Some(Ok(NamedModel { repository, commit: None, files, quantization: Some(QuantizationType::Q8_0) }))
    }

    fn extras(&self) -> &'static [PinnedFile] {
        &[watermark::PUBLISHED]
    }

    fn offers(&self, is_wanted: &(dyn Fn(&str) -> bool + Sync), _: &Hub, _: &Control) -> Result<Vec<Offer>> {
        let of_release = |Release { name, variant, download_bytes, .. }| {
            let languages: Vec<_> = text::languages_of(variant).iter().copied().filter(|tag| is_wanted(tag)).collect();
            Offer::of_all(name, &[voice::BUILT_IN], &languages, download_bytes, model::LICENSE)
        };
        Ok(Release::ALL.into_iter().flat_map(of_release).collect())
    }

    fn find_checkpoint(&self, location: &Location) -> Option<Result<Vec<String>>> {
        source::find_files(location)
    }

    fn convert(&self, checkpoint: &Checkpoint, dtype: DType) -> Result<GgufWriter> {
        convert::convert(checkpoint, dtype)
    }

    fn converter_version(&self) -> u32 {
        2
    }

    fn default_dtype(&self) -> DType {
        DType::F16
    }

    fn quantization_policy(&self) -> &'static Policy {
        &Policy { keep_f32: false, untouched: convert::UNQUANTIZED, embeddings: convert::SENSITIVE, depth: None }
    }

    fn converts(&self, file: &Gguf) -> bool {
        tts_cpp::Half::of(file).is_some()
    }

    fn companions(&self, file: &Gguf) -> Result<Vec<PathBuf>> {
        Ok(vec![tts_cpp::find_other_half(file)?])
    }

    fn opens(&self, file: &Gguf) -> bool {
        file.metadata().contains(config::FORMAT_KEY)
    }

    fn load(&self, loader: &Loader) -> Result<Box<dyn Model>> {
        Ok(Box::new(ChatterboxModel::load(loader)?))
    }
}
