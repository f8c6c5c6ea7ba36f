//! The text encoder, which tells the decoder what is said: convolutions and an LSTM over the phonemes.

use breeze_error::Result;
use breeze_nn::{LayerNorm, Linear, Lstm};
use breeze_runtime::{Array, Input, Session, Weight};
use breeze_weights::Loader;

use super::{
    config::{Config, EPSILON},
    residual::LEAKY,
};

pub struct TextEncoder {
    /// `[hidden, symbols]`
    symbols: Weight,
    layers: Vec<Layer>,
    lstm: Lstm,
}

struct Layer {
    filter: Linear,
    taps: usize,
    norm: LayerNorm,
}

impl TextEncoder {
    pub fn load(loader: &Loader, on_cpu: &Loader, config: &Config) -> Result<Self> {
        let hidden = config.hidden;
        let layer = |loader: &Loader, _| {
            let taps = loader.shape("filter.weight")?[0] / hidden;
            let filter = Linear::load_for_sequences(&loader.at("filter"), hidden * taps, hidden)?;
            Ok(Layer { filter, taps, norm: LayerNorm::load(&loader.at("norm"), hidden, EPSILON)? })
        };
        Ok(Self {
            symbols: loader.weight("symbols", &[hidden, loader.shape("symbols")?[1]])?,
            layers: loader.each("layers", loader.size("kokoro.encoder.block_count")?, layer)?,
            lstm: Lstm::load(&loader.at("lstm"), on_cpu, hidden)?,
        })
    }

    /// Gives `[hidden, tokens]`.
    pub async fn encode(&self, session: &Session, ids: &[i32]) -> Result<Array> {
        let [begun] = session
            .run("encoder", [Input::indices(ids, &[ids.len()])], |graph, [ids]| {
                let mut x = graph.weight(&self.symbols).rows_at(ids);
                for Layer { filter, taps, norm } in &self.layers {
                    x = norm.activated(filter.apply(x.unfold(*taps)), LEAKY).end_block();
                }
                [self.lstm.begin(x)]
            })
            .await?;
        self.lstm.finish(session, "encoder", begun).await
    }
}
