//! A stack of pre-norm transformer layers, under llama.cpp's tensor names.
//!
//! Its rows are `[width, tokens]`, with the tokens of all the slots of a batch in one axis, so that each matrix is read
//! once for the whole batch.

use breeze_error::Result;
use breeze_runtime::{CachedAttention, Dense, Tensor, Weight};
use breeze_weights::Loader;

use crate::{Activation, CacheAccess, Fusion, KvCache, LayerNorm, Linear, Rotary, transformer_shape::TransformerShape};

/// With more tokens than this a layer is too long for one block, and each of its large products ends one.
const MOST_TOKENS_IN_ONE_BLOCK: usize = 16;

/// Which parts the layers have.
#[derive(Clone, Copy, Debug)]
pub struct LayerStyle {
    /// Layer norms with a bias, in place of RMS norms.
    pub centred_norms: bool,
    /// An RMS norm on each head of the queries and keys.
    pub head_norms: bool,
    pub gated: bool,
    pub activation: Activation,
    pub branch_end: BranchEnd,
}

impl LayerStyle {
    pub const LLAMA: Self = Self {
        centred_norms: false,
        head_norms: false,
        gated: true,
        activation: Activation::Silu,
        branch_end: BranchEnd::Plain,
    };

    /// The original transformer's, with layer norms and one activation between two dense layers.
    pub const fn classic(activation: Activation) -> Self {
        Self { centred_norms: true, gated: false, activation, ..Self::LLAMA }
    }
}

/// What the output of the attention and of the feed-forward network goes through before it joins the residual.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchEnd {
    Plain,
    /// `post_attn_norm` and `post_ffn_norm`
    Norm,
    /// `attn_scale` and `ffn_scale`
    Scale,
}

type LoadDense = fn(&Loader, usize, usize) -> Result<Linear>;

pub struct Transformer {
    shape: TransformerShape,
    activation: Activation,
    layers: Vec<Layer>,
}

struct Layer {
    attention: Branch,
    /// Of the queries, the keys and the values, or one for all three.
    projections: Vec<Linear>,
    /// Of the queries and the keys.
    head_norms: Option<[LayerNorm; 2]>,
    feed_forward: Branch,
    gate: Option<Linear>,
    up: Linear,
}

/// The two ends of a residual branch.
struct Branch {
    norm: LayerNorm,
    output: Linear,
    end: Option<Rescaling>,
}

enum Rescaling {
    Norm(LayerNorm),
    Scale(Weight),
}

/// A layer's queries, keys and values, as `[head size, heads, tokens]`.
#[derive(Clone, Copy)]
enum Projected<'g> {
    Joined(Tensor<'g>),
    Apart([Tensor<'g>; 3]),
}

impl Transformer {
    /// Reads the layers `blk.0`, `blk.1` and so on.
    pub fn load(loader: &Loader, shape: TransformerShape, style: LayerStyle) -> Result<Self> {
        Self::load_with(loader, shape, style, Linear::load)
    }

    /// For layers that run on dozens of rows at a time: see [`Linear::load_for_sequences`].
    pub fn load_for_sequences(loader: &Loader, shape: TransformerShape, style: LayerStyle) -> Result<Self> {
        Self::load_with(loader, shape, style, Linear::load_for_sequences)
    }

    fn load_with(loader: &Loader, shape: TransformerShape, style: LayerStyle, dense: LoadDense) -> Result<Self> {
        let layers = loader.each("blk", shape.layers, |loader, _| Layer::load(loader, &shape, style, dense))?;
        Ok(Self { shape, activation: style.activation, layers })
    }

    pub fn shape(&self) -> &TransformerShape {
        &self.shape
    }

    /// `attend` gets a layer's number and its queries, keys and values, each `[head size, heads, tokens]`, and gives
    /// `[heads * head size, tokens]`. Positions, masks and caches are its business.
    pub fn apply<'g>(&self, x: Tensor<'g>, mut attend: impl FnMut(usize, [Tensor<'g>; 3]) -> Tensor<'g>) -> Tensor<'g> {
        self.run(x, |index, layer, projected| attend(index, layer.heads(projected, &self.shape)))
    }

    /// [`Self::apply`] for a decoder. The tokens are those of each part in turn. Their `positions` are their places,
    /// and each one's mask shows the places up to its own.
    pub fn decode<'g>(
        &self,
        x: Tensor<'g>,
        rotary: Option<&Rotary>,
        positions: Tensor<'g>,
        parts: &[(&KvCache, CacheAccess<'g>)],
    ) -> Tensor<'g> {
        let graph = x.graph();
        self.run(x, |index, layer, projected| {
            if let Projected::Joined(heads) = projected
                && heads.may_attend_on_cuda()
            {
                let caches = parts.iter().map(|(cache, access)| cache.layer(graph, index, access.slots.clone()));
                let scales =
                    layer.head_norms.as_ref().map(|norms| norms.each_ref().map(|norm| norm.in_graph(graph).scale));
                let attention = CachedAttention {
                    positions,
                    head_norms: scales.map(|scales| (scales, self.shape.epsilon)),
                    rotary: rotary.map(|rotary| rotary.in_graph(graph)),
                    caches: caches.collect(),
                };
                if let Some(mixed) = heads.attend_on_cuda(attention) {
                    return mixed;
                }
            }
            let heads = layer.heads(projected, &self.shape);
            let (heads, mut end) = (rotary.map_or(heads, |rotary| rotary.apply(heads, positions)), 0);
            let mixed = parts.iter().map(|(cache, access)| {
                let tokens = end..end + access.places.len(0);
                end = tokens.end;
                cache.attend(index, heads.map(|part| part.slice(2, tokens.clone())), access)
            });
            mixed.reduce(|earlier, next| earlier.concat(next, 1)).unwrap_or(x)
        })
    }

    fn run<'g>(&self, x: Tensor<'g>, mut attend: impl FnMut(usize, &Layer, Projected<'g>) -> Tensor<'g>) -> Tensor<'g> {
        let is_long = x.len(1) > MOST_TOKENS_IN_ONE_BLOCK;
        let pause = |x: Tensor<'g>| if is_long { x.end_block() } else { x };
        self.layers.iter().enumerate().fold(x, |x, (index, layer)| {
            let mixed = attend(index, layer, layer.project(x, &self.shape));
            let x = pause(layer.attention.join(x, mixed));
            let Layer { feed_forward: Branch { norm, output, end }, gate, up, .. } = layer;
            let first = up.as_dense(x.graph(), Some(norm), gate.as_ref());
            let first = first.map(|dense| Dense { activation: self.activation, ..dense });
            if let Some(first) = first.filter(|_| end.is_none())
                && let Some(second) = output.as_dense(x.graph(), None, None)
                && let Some(x) = x.dense_pair_on_cuda(first, Dense { residual: Some(x), ..second })
            {
                return x.end_block();
            }
            let inner = first.and_then(|dense| x.dense_on_cuda(dense)).unwrap_or_else(|| {
                let normed = norm.apply(x);
                let activated = |linear: &Linear| linear.fused(normed, Fusion::after(self.activation));
                match gate {
                    // A GPU runs these three operations as one kernel.
                    Some(gate) if self.activation == Activation::Silu => {
                        pause(gate.apply(normed)).swiglu(up.apply(normed))
                    }
                    Some(gate) => pause(activated(gate)) * up.apply(normed),
                    None => activated(up),
                }
            });
            layer.feed_forward.join(x, pause(inner)).end_block()
        })
    }
}

impl Layer {
    fn load(loader: &Loader, shape: &TransformerShape, style: LayerStyle, dense: LoadDense) -> Result<Self> {
        let &TransformerShape { width, head_size, feed_forward, epsilon, .. } = shape;
        let [query_width, key_width] = [shape.heads, shape.kv_heads].map(|heads| heads * head_size);
        let linear = |name: &str, outputs| dense(&loader.at(name), width, outputs);
        let norm = |name: String| match style.centred_norms {
            true => LayerNorm::load(&loader.at(name), width, epsilon),
            false => LayerNorm::load_rms(&loader.at(name), width, epsilon),
        };
        let branch = |name: &str, output: &str, inner| {
            let end = match style.branch_end {
                BranchEnd::Plain => None,
                BranchEnd::Norm => Some(Rescaling::Norm(norm(format!("post_{name}_norm"))?)),
                BranchEnd::Scale => Some(Rescaling::Scale(loader.floats(&format!("{name}_scale"), &[width])?)),
            };
            let output = dense(&loader.at(output), inner, width)?;
            Result::<_>::Ok(Branch { norm: norm(format!("{name}_norm"))?, output, end })
        };
        let parts = [("attn_q", query_width), ("attn_k", key_width), ("attn_v", key_width)];
        let joined = match loader.has("attn_qkv.weight") {
            true => Some(linear("attn_qkv", query_width + 2 * key_width)?),
            false => Linear::load_joined(loader, width, &parts)?,
        };
        let projections = match joined {
            Some(joined) => vec![joined],
            None => parts.iter().map(|&(name, outputs)| linear(name, outputs)).collect::<Result<_>>()?,
        };
        let head_norm = |name: &str| LayerNorm::load_rms(&loader.at(name), head_size, epsilon);
        Ok(Self {
            projections,
            head_norms: if style.head_norms {
                Some([head_norm("attn_q_norm")?, head_norm("attn_k_norm")?])
            } else {
                None
            },
            attention: branch("attn", "attn_output", query_width)?,
            gate: style.gated.then(|| linear("ffn_gate", feed_forward)).transpose()?,
            up: linear("ffn_up", feed_forward)?,
            feed_forward: branch("ffn", "ffn_down", feed_forward)?,
        })
    }

    fn project<'g>(&self, x: Tensor<'g>, shape: &TransformerShape) -> Projected<'g> {
        let (norm, counts) = (&self.attention.norm, shape.head_counts());
        if let [joined] = &self.projections[..] {
            return Projected::Joined(joined.after_norm(x, norm).split_heads(counts.iter().sum()));
        }
        let normed = norm.apply(x);
        Projected::Apart(std::array::from_fn(|part| self.projections[part].apply(normed).split_heads(counts[part])))
    }

    fn heads<'g>(&self, projected: Projected<'g>, shape: &TransformerShape) -> [Tensor<'g>; 3] {
        let counts = shape.head_counts();
        std::array::from_fn(|part| {
            let first = counts[..part].iter().sum();
            let heads = match projected {
                Projected::Joined(joined) => joined.slice(1, first..first + counts[part]),
                Projected::Apart(parts) => parts[part],
            };
            self.head_norms.as_ref().and_then(|norms| norms.get(part)).map_or(heads, |norm| norm.apply(heads))
        })
    }
}

impl Branch {
    fn join<'g>(&self, residual: Tensor<'g>, inner: Tensor<'g>) -> Tensor<'g> {
        match &self.end {
            None => self.output.fused(inner, Fusion::residual(residual)),
            Some(end) => end.apply(self.output.apply(inner)) + residual,
        }
    }
}

impl Rescaling {
    fn apply<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        match self {
            Self::Norm(norm) => norm.apply(x),
            Self::Scale(scale) => x * x.graph().weight(scale),
        }
    }
}
