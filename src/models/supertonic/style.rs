//! Voices, which the makers call styles, and the attention through which a voice is heard.

use std::path::Path;

use breeze_error::{Error, Result, bail, ensure, error};
use breeze_runtime::{Array, Tensor, Weight};
use breeze_system::{decode_text, read_at_most};
use breeze_weights::{FileTensor, Loader};
use serde::Deserialize;

use super::blocks::CrossAttention;
use crate::{Context, contract::options::abridged};

/// The makers' files have about 400 KB.
const LARGEST_FILE: u64 = 8 << 20;

/// Two sets of tokens, each `[width, tokens]`.
#[derive(PartialEq)]
pub struct Style {
    /// For the text encoder and the estimator: `style_ttl`.
    pub timbre: Array,
    /// For the duration predictor: `style_dp`.
    pub pace: Array,
}

impl Style {
    pub fn read(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct StyleFile {
            style_ttl: Tokens,
            style_dp: Tokens,
        }
        #[derive(Deserialize)]
        struct Tokens {
            data: Nested,
            dims: (usize, usize, usize),
        }
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Nested {
            Number(f32),
            List(Vec<Nested>),
        }
        fn flatten(nested: Nested, values: &mut Vec<f32>) {
            match nested {
                Nested::Number(value) => values.push(value),
                Nested::List(items) => items.into_iter().for_each(|item| flatten(item, values)),
            }
        }

        let bytes = read_at_most(path, LARGEST_FILE)?;
        let fault = |why: &dyn std::fmt::Display| {
            error!(ModelInvalid, "{} is not a Supertonic style file: {why}", path.display())
        };
        let text = decode_text(&bytes).ok_or_else(|| fault(&"it is not text"))?;
        let file: StyleFile = serde_json::from_str(&text).map_err(|cause| fault(&cause))?;
        let array = |Tokens { data, dims: (batch, tokens, width) }| {
            let mut values = Vec::new();
            flatten(data, &mut values);
            let fits = batch == 1 && !values.is_empty() && tokens.checked_mul(width) == Some(values.len());
            let usable = fits && values.iter().all(|value| value.is_finite());
            usable.then(|| Array::from_rows(width, values)).ok_or_else(|| fault(&"its data does not match its dims"))
        };
        Ok(Self { timbre: array(file.style_ttl)?, pace: array(file.style_dp)? })
    }
}

/// The built-in voices.
pub struct Styles {
    names: Vec<String>,
    pub timbre: Table,
    pub pace: Table,
}

/// `[width, tokens, voices]`
pub struct Table {
    tensor: FileTensor,
    pub width: usize,
    pub tokens: usize,
}

impl Styles {
    pub fn load(loader: &Loader) -> Result<Self> {
        let names: Vec<String> = loader.metadata().get("supertonic.voices")?;
        let table = |name| {
            let [width, tokens, ..] = loader.shape(name)?;
            Ok::<_, Error>(Table { tensor: loader.tensor(name, &[width, tokens, names.len()])?, width, tokens })
        };
        Ok(Self { timbre: table("voices.timbre")?, pace: table("voices.pace")?, names })
    }

    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// `voice` is a built-in name or the path of a style file.
    pub async fn find(&self, voice: Option<&str>, context: &Context) -> Result<Style> {
        let Some(voice) = voice else { return self.built_in(0) };
        if let Some(index) = self.names.iter().position(|name| name == voice) {
            return self.built_in(index);
        }
        let Some(style) = context.open_voice(voice, None, Path::is_file, Style::read).await? else {
            let names = abridged(&self.names);
            bail!(InvalidOption, "Unknown voice '{voice}'. Give a style file's path, or one of: {names}")
        };
        for (found, Table { width, tokens, .. }) in [(&style.timbre, &self.timbre), (&style.pace, &self.pace)] {
            let [found_width, found_tokens, ..] = found.shape;
            ensure!(
                [found_width, found_tokens] == [*width, *tokens],
                InvalidOption,
                "{voice} has {found_tokens} tokens of {found_width} values where this model takes {tokens} of {width}"
            );
        }
        Ok(style)
    }

    pub fn built_in(&self, index: usize) -> Result<Style> {
        let tokens = |Table { tensor, width, tokens }: &Table| {
            tensor.rows(index * tokens..(index + 1) * tokens).map(|values| Array::from_rows(*width, values))
        };
        Ok(Style { timbre: tokens(&self.timbre)?, pace: tokens(&self.pace)? })
    }
}

pub struct StyleAttention {
    pub attention: CrossAttention,
    heads: usize,
    /// `[inner, tokens, branches]`. They do not depend on the voice, so the file holds them finished.
    keys: Weight,
}

impl StyleAttention {
    pub fn load(loader: &Loader, width: usize, styles: &Styles, branches: usize) -> Result<Self> {
        let attention = CrossAttention::load(loader, width, styles.timbre.width)?;
        let keys = loader.floats("keys", &[attention.inner, styles.timbre.tokens, branches])?;
        Ok(Self { attention, heads: loader.size("supertonic.style_head_count")?, keys })
    }

    /// `values` holds those of all the stage's layers, of which this is the `index`th.
    pub fn apply<'g>(&self, x: Tensor<'g>, values: Tensor<'g>, index: usize, residual: Tensor<'g>) -> Tensor<'g> {
        let keys_values = [x.graph().weight(&self.keys), self.attention.share(values, index)];
        self.attention.apply(self.attention.queries(x, self.heads), keys_values, residual)
    }
}
