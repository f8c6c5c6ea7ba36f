//! The text encoder: the characters in context, coloured by the voice.

use breeze_error::Result;
use breeze_nn::{LayerNorm, Linear};
use breeze_runtime::{Array, Session};
use breeze_weights::Loader;

use super::{
    blocks::{Backbone, load_dense, load_norm},
    style::{Style, StyleAttention, Styles},
};

pub struct TextEncoder {
    backbone: Backbone,
    /// For all of `styles`.
    style_values: Linear,
    styles: Vec<StyleAttention>,
    norm: LayerNorm,
}

impl TextEncoder {
    pub fn load(loader: &Loader, styles: &Styles) -> Result<Self> {
        let backbone = Backbone::load(loader, "encoder")?;
        Ok(Self {
            style_values: load_dense(loader, "style_values", styles.timbre.width)?.0,
            styles: loader.each("styles", 2, |loader, _| StyleAttention::load(loader, backbone.width, styles, 1))?,
            norm: load_norm(loader, backbone.width)?,
            backbone,
        })
    }

    pub fn width(&self) -> usize {
        self.backbone.width
    }

    /// What [`Self::encode`] needs of a voice.
    pub async fn prepare(&self, session: &Session, style: &Style) -> Result<Array> {
        let [values] = session.run("voice", [style.timbre.input()], |_, [x]| [self.style_values.apply(x)]).await?;
        Ok(values)
    }

    /// `[width, characters]`
    pub async fn encode(&self, session: &Session, ids: &[usize], style_values: &Array) -> Result<Array> {
        let embedded = self.backbone.embed(ids)?;
        let [text] = session
            .run("encoder", [embedded.input(), style_values.input()], |_, [embedded, values]| {
                let x = self.backbone.apply(embedded);
                // Both layers add to `x`: the first only shapes the queries of the second.
                let layers = self.styles.iter().enumerate();
                [self.norm.apply(layers.fold(x, |asking, (index, layer)| layer.apply(asking, values, index, x)))]
            })
            .await?;
        Ok(text)
    }
}
