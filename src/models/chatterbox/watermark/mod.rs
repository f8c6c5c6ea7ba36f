//! Resemble AI's Perth watermark: a small network raises and lowers the spectrum below 2 kHz, in a pattern that their
//! detector finds and the ear does not.

pub mod network;
mod stream;
#[cfg(test)]
mod tests;
mod weights;

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use breeze_error::Result;
use breeze_nn::Conv1d;
use breeze_weights::Loader;
use network::{Network, PUBLISHED_WIDTH, shape};
use parking_lot::Mutex;
pub use stream::WatermarkStream;
use weights::Layers;
pub use weights::{FILE, PUBLISHED, convert, tensor_names};

pub use super::options::WatermarkChoice;
use crate::Context;

pub struct Watermarker {
    built_in: Option<Network>,
    /// Declared with the model, so that memory plans count it. It reads from `published_layers`, once they are found.
    published: Network,
    published_layers: Arc<OnceLock<Layers>>,
    /// The last file that was found to be the published one.
    verified: Mutex<Option<PathBuf>>,
}

impl Watermarker {
    pub fn load(loader: &Loader) -> Result<Self> {
        let (own, layers) = (loader.at("perth"), Arc::new(OnceLock::<Layers>::new()));
        let load_built_in = |width| Network::load(&own, width, |loader, _, spec| Conv1d::load(loader, spec));
        let built_in = own.shape("0.bias").ok().map(|[width, ..]| load_built_in(width)).transpose()?;
        let published = Network::load(loader, PUBLISHED_WIDTH, |loader, index, spec| {
            let shape @ [outputs, ..] = shape(index, PUBLISHED_WIDTH);
            // Weights that cannot be read must not pass for a watermark, and samples that are not numbers are refused.
            let reader = |part: usize, len: usize| {
                let layers = layers.clone();
                move || {
                    layers
                        .get()
                        .and_then(|layers| layers[index][part].to_vec().ok())
                        .unwrap_or_else(|| vec![f32::NAN; len])
                }
            };
            let (read_filters, read_bias) = (reader(0, shape.iter().product()), reader(1, outputs));
            let bias = loader.current_stage().computed(&[outputs], move |bias| bias.copy_from_slice(&read_bias()))?;
            Conv1d::from_filters(loader, spec, Some(bias), move || {
                let filters = read_filters();
                move |output, filter: &mut [f32]| {
                    filter.copy_from_slice(&filters[output * filter.len()..][..filter.len()])
                }
            })
        })?;
        Ok(Self { built_in, published, published_layers: layers, verified: Mutex::default() })
    }

    /// Marks an utterance as the caller chose. Without weights it fails, rather than leave the speech unmarked.
    pub async fn stream<'a>(
        &'a self,
        choice: Option<&WatermarkChoice>,
        context: &'a Context,
    ) -> Result<WatermarkStream<'a>> {
        let network = match (choice, &self.built_in) {
            (Some(WatermarkChoice::Switch(false)), _) => None,
            (Some(WatermarkChoice::Weights(path)), _) => Some(self.published(Some(path), context).await?),
            (_, Some(built_in)) => Some(built_in),
            (_, None) => Some(self.published(None, context).await?),
        };
        WatermarkStream::new(network, &context.session)
    }

    async fn published(&self, chosen: Option<&Path>, context: &Context) -> Result<&Network> {
        let is_known =
            self.verified.lock().as_deref().is_some_and(|verified| chosen.is_none_or(|path| path == verified));
        if is_known || context.session.is_dry_run() {
            return Ok(&self.published);
        }
        let (layers, path) = weights::find_published(chosen, context).await?;
        self.published_layers.get_or_init(|| layers);
        *self.verified.lock() = Some(path);
        Ok(&self.published)
    }
}
