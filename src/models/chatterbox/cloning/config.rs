//! The sizes of the cloning models.

use breeze_error::{Result, ensure};
use breeze_weights::formats::gguf::Metadata;

pub const HEAD_SIZE: usize = 64;
/// Sizes, in the order of the fields.
const KEY: &str = "chatterbox.clone.sizes";
const MOST_LAYERS: usize = 64;
const WIDEST: usize = 8192;

#[derive(Clone, Copy, Debug)]
pub struct Config {
    /// Of the voice encoder's LSTM.
    pub hidden: usize,
    pub tokenizer_width: usize,
    pub tokenizer_layers: usize,
    /// CAMPPlus: of its two-dimensional convolutions, at the start of its first block, added by each layer, and within one.
    pub planes: usize,
    pub first_channels: usize,
    pub growth: usize,
    pub bottleneck: usize,
    pub block_layers: [usize; 3],
}

impl Config {
    /// `None` for a model that was converted without them.
    pub fn read(metadata: &Metadata) -> Result<Option<Self>> {
        metadata.contains(KEY).then(|| Self::new(&metadata.sizes(KEY)?)).transpose()
    }

    pub fn new(sizes: &[usize]) -> Result<Self> {
        let impossible =
            || breeze_error::error!(ModelInvalid, "its cloning models have the impossible sizes {sizes:?}");
        let &[
            hidden,
            tokenizer_width,
            tokenizer_layers,
            planes,
            first_channels,
            growth,
            bottleneck,
            first,
            second,
            third,
        ] = sizes
        else {
            return Err(impossible());
        };
        let block_layers = [first, second, third];
        let is_possible = sizes.iter().all(|size| (1..=WIDEST).contains(size))
            && block_layers.iter().chain([&tokenizer_layers]).all(|&layers| layers <= MOST_LAYERS)
            && tokenizer_width.is_multiple_of(HEAD_SIZE);
        ensure!(is_possible, ModelInvalid, "{}", impossible());
        Ok(Self { hidden, tokenizer_width, tokenizer_layers, planes, first_channels, growth, bottleneck, block_layers })
    }

    pub fn store(&self, metadata: &mut Metadata) {
        let &Self {
            hidden,
            tokenizer_width,
            tokenizer_layers,
            planes,
            first_channels,
            growth,
            bottleneck,
            block_layers,
        } = self;
        let sizes = [hidden, tokenizer_width, tokenizer_layers, planes, first_channels, growth, bottleneck];
        metadata.set(KEY, [&sizes[..], &block_layers].concat());
    }

    /// CAMPPlus's channels at the start of a block; block 3 is the end. Each block ends by halving them.
    pub fn channels_before(&self, block: usize) -> usize {
        self.block_layers[..block]
            .iter()
            .fold(self.first_channels, |channels, layers| (channels + layers * self.growth) / 2)
    }
}
