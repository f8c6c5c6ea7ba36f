//! The duration predictor: one number for a whole piece.

use breeze_error::Result;
use breeze_nn::{Activation, Fusion, Linear};
use breeze_runtime::{Session, Weight};
use breeze_weights::Loader;

use super::{
    blocks::{Backbone, load_dense},
    style::{Style, Styles},
};

pub struct DurationPredictor {
    /// Goes in front of the characters, and gathers the sentence.
    sentence_token: Weight,
    backbone: Backbone,
    sentence: Linear,
    hidden: Linear,
    activation: Activation,
    output: Linear,
}

impl DurationPredictor {
    pub fn load(loader: &Loader, styles: &Styles) -> Result<Self> {
        let backbone = Backbone::load(loader, "duration")?;
        let (sentence, summary) = load_dense(loader, "sentence", backbone.width)?;
        let (hidden, inner) = load_dense(loader, "hidden", summary + styles.pace.width * styles.pace.tokens)?;
        Ok(Self {
            sentence_token: loader.floats("sentence_token", &[backbone.width])?,
            backbone,
            sentence,
            hidden,
            activation: Activation::LeakyRelu(loader.metadata().get("supertonic.duration.slope")?),
            output: Linear::load(&loader.at("output"), inner, 1)?,
        })
    }

    pub async fn seconds(&self, session: &Session, ids: &[usize], style: &Style) -> Result<f32> {
        let embedded = self.backbone.embed(ids)?;
        let [logarithm] = session
            .on_cpu()?
            .run("duration", [embedded.input(), style.pace.input()], |graph, [embedded, pace]| {
                let read = self.backbone.apply(graph.weight(&self.sentence_token).concat(embedded, 1));
                let pace = pace.reshape(&[style.pace.values.len()]);
                let joined = self.sentence.apply(read.slice(1, 0..1)).concat(pace, 0);
                [self.output.apply(self.hidden.fused(joined, Fusion::after(self.activation)))]
            })
            .await?;
        Ok(logarithm.values[0].exp())
    }
}
