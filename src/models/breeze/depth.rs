//! The depth decoder, which chooses the rest of a frame's codes, one pass for each. All passes and their sampling are
//! one graph, replayed for every frame.

use std::{ops::Range, sync::Arc};

use super::{
    backbone::{Choice, guided},
    config::Config,
};
use crate::{
    Result,
    nn::{KvCache, Linear, Placement, RmsNorm, Rotary, Transformer},
    runtime::{DType, Input, Session, Tensor, Weight},
    weights::{FileTensor, Loader},
};

/// An input has a row for each pass. Vulkan binds a view only at an aligned address, so rows are multiples of this.
const ROW_ALIGNMENT: usize = 64;

pub struct DepthDecoder {
    codebooks: usize,
    codebook_size: usize,
    code_stride: usize,
    /// `[backbone width, codebooks * code stride]`
    code_embeddings: Weight,
    projection: Linear,
    transformer: Transformer,
    rotary: Rotary,
    norm: RmsNorm,
    /// `[width, code stride, codebooks - 1]`
    heads: Weight,
}

/// The backbone's state and the first code share the first pass.
fn positions_of(pass: usize) -> Range<usize> {
    if pass == 0 { 0..2 } else { pass + 1..pass + 2 }
}

/// A row for each pass, in one aligned table.
fn table<T: Copy + Default>(rows: impl Iterator<Item = Vec<T>>) -> (Vec<T>, [usize; 2]) {
    let mut rows: Vec<_> = rows.collect();
    let row_len = rows.iter().map(Vec::len).max().unwrap_or(0).next_multiple_of(ROW_ALIGNMENT);
    rows.iter_mut().for_each(|row| row.resize(row_len, T::default()));
    (rows.concat(), [row_len, rows.len()])
}

impl DepthDecoder {
    pub fn load(loader: &Loader, config: &Config, code_embeddings: FileTensor) -> Result<Self> {
        let &Config { codebooks, codebook_size, code_stride, .. } = config;
        let (outer_width, width) = (config.backbone.shape.width, config.depth.shape.width);
        let (transformer, rotary) = config.depth.load(loader)?;
        Ok(Self {
            codebooks,
            codebook_size,
            code_stride,
            code_embeddings: loader.current_stage().stored(
                code_embeddings.dtype(),
                &config.code_table_shape(),
                Arc::new(code_embeddings),
            )?,
            projection: Linear::load(&loader.at("in_proj"), outer_width, width)?,
            transformer,
            rotary,
            norm: config.depth.load_norm(&loader.at("output_norm"))?,
            heads: loader.weight("codebooks_head.weight", &[width, code_stride, codebooks - 1])?,
        })
    }

    pub fn lease_cache(&self, session: &Session, slots: usize) -> Result<KvCache> {
        KvCache::lease(session, self.transformer.shape(), DType::F32, self.codebooks, slots)
    }

    /// The whole frame that starts with the code `first`. `hidden` is the backbone's state, `[backbone width, slots]`.
    pub async fn complete(
        &self,
        session: &Session,
        cache: &KvCache,
        hidden: Input<'_>,
        first: usize,
        choice: Choice,
    ) -> Result<Vec<usize>> {
        let (Choice { sampling, noise, guidance }, slots) = (choice, cache.slots());
        let (passes, candidates) = (0..self.codebooks - 1, sampling.candidates(self.codebook_size));
        let positions = |pass| positions_of(pass).map(|position| position as i32).collect::<Vec<_>>();
        let places = table(passes.clone().map(|pass| positions(pass).repeat(slots)));
        let masks = table(passes.clone().map(|pass| cache.causal_mask(&positions(pass)).values));
        let draws = table(passes.clone().map(|pass| sampling.draws(noise.at(pass)).take(candidates).collect()));
        let (first, guidance) = ([first as i32], [guidance]);
        let inputs = [
            hidden,
            Input::indices(&first, &[1]),
            Input::indices(&places.0, &places.1),
            Input::floats(&masks.0, &masks.1),
            Input::floats(&draws.0, &draws.1),
            Input::floats(&guidance, &[1]),
        ];
        let variant = [[cache.id(), candidates], sampling.variant()].concat();
        let [frame] = session
            .replay("depth", &variant, inputs, |_, [hidden, first, places, masks, draws, guidance]| {
                let (mut code, mut frame) = (first, first);
                for pass in passes {
                    let count = positions_of(pass).len();
                    let [places, mask, draws] =
                        [(places, count * slots), (masks, count * self.codebooks), (draws, candidates)]
                            .map(|(table, len)| table.slice(1, pass..pass + 1).slice(0, 0..len));
                    let placement = Placement { slots: 0..slots, places, mask: mask.reshape(&[self.codebooks, count]) };
                    let logits = self.logits(pass, self.input(pass, hidden, code), cache, &placement);
                    code = sampling.choose(guided(logits, guidance), draws);
                    frame = frame.concat(code, 0).end_block();
                }
                [frame]
            })
            .await?;
        Ok(frame.values.into_iter().map(|code| code as usize).collect())
    }

    /// `[width, tokens]`, with the same code in every slot.
    fn input<'g>(&self, pass: usize, hidden: Tensor<'g>, code: Tensor<'g>) -> Tensor<'g> {
        let [outer_width, slots, ..] = hidden.shape();
        let codebook = pass * self.code_stride..(pass + 1) * self.code_stride;
        let embedding = hidden.graph().weight(&self.code_embeddings).slice(1, codebook).rows_at(code);
        let embeddings = if slots > 1 { embedding.repeat(&[outer_width, slots]) } else { embedding };
        let rows = if pass == 0 { hidden.concat(embeddings, 0).reshape(&[outer_width, 2 * slots]) } else { embeddings };
        self.projection.apply(rows).end_block()
    }

    /// `[codebook size, slots]`. The rows of the reserved ids are not read, so those are never chosen.
    fn logits<'g>(&self, pass: usize, rows: Tensor<'g>, cache: &KvCache, placement: &Placement<'g>) -> Tensor<'g> {
        let (width, slots) = (rows.len(0), placement.slots.len());
        let x = self.transformer.decode(rows, &self.rotary, cache, placement);
        let slot_len = width * positions_of(pass).len();
        let last = x.reshape(&[slot_len, slots]).slice(0, slot_len - width..slot_len).contiguous();
        let head = x.graph().weight(&self.heads).slice(2, pass..pass + 1).slice(1, 0..self.codebook_size);
        self.norm.apply(last).matmul(head)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        models::breeze::tests::{Miniature, assert_matches, made_up_codes},
        runtime::{run_to_end, testing::wave},
    };

    #[test]
    fn the_logits_of_every_pass_match_the_reference() {
        let Miniature { model, context, .. } = &Miniature::new();
        let (depth, session, hidden) = (&model.depth, &context.session, wave(64, 1));
        let (cache, mut logits) = (depth.lease_cache(session, 1).unwrap(), Vec::new());
        for (pass, &code) in made_up_codes(1)[..15].iter().enumerate() {
            let places: Vec<i32> = positions_of(pass).map(|position| position as i32).collect();
            let (code, mask) = ([code as i32], cache.causal_mask(&places));
            let inputs =
                [hidden.input(), Input::indices(&code, &[1]), Input::indices(&places, &[places.len()]), mask.input()];
            let [row] = run_to_end(session.run("test", inputs, |_, [hidden, code, places, mask]| {
                [depth.logits(pass, depth.input(pass, hidden, code), &cache, &Placement { slots: 0..1, places, mask })]
            }))
            .unwrap();
            logits.extend(row.values);
        }
        assert_matches(&logits, "depth");
    }
}
