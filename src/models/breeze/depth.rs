//! The depth decoder, which chooses the rest of a frame's codes, one pass for each. All passes and their sampling are
//! one graph, replayed for every frame.

use std::{ops::Range, sync::Arc};

use breeze_error::Result;
use breeze_nn::{CacheAccess, KvCache, LayerNorm, Linear, Rotary, Transformer};
use breeze_runtime::{Array, DType, Input, Session, Tensor, Weight};
use breeze_weights::{FileTensor, Loader};

use super::{
    choice::{Choices, guided},
    config::Config,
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
    norm: LayerNorm,
    /// `[width, code stride, codebooks - 1]`
    heads: Weight,
}

pub struct SharedCache(pub KvCache);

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

    /// It is emptied for every frame, so batches of any members can use one cache, and one graph for each size.
    pub async fn shared_cache(&self, session: &Session, least_slots: usize) -> Result<Arc<SharedCache>> {
        let slots = session.most_slots().max(least_slots);
        session.cached(slots.to_ne_bytes().into(), async { self.lease_cache(session, slots).map(SharedCache) }).await
    }

    /// The whole frames that have these `starts`, which are equally long. `hidden` is the backbone's state,
    /// `[backbone width, slots]`.
    pub async fn complete(
        &self,
        session: &Session,
        cache: &KvCache,
        hidden: &Array,
        starts: &[&[usize]],
        choices: &Choices,
    ) -> Result<Vec<Vec<usize>>> {
        let (sampling, slots, members) = (choices.sampling, hidden.rows(), starts.len());
        let given = starts.first().map_or(0, |start| start.len());
        let starts = table((0..given).map(|code| starts.iter().map(|start| start[code] as i32).collect()));
        let (passes, candidates) = (0..self.codebooks - 1, sampling.candidates(self.codebook_size));
        let positions = |pass| positions_of(pass).map(|position| position as i32).collect::<Vec<_>>();
        let places = table(passes.clone().map(|pass| positions(pass).repeat(slots)));
        let masks = table(passes.clone().map(|pass| cache.causal_mask(&positions(pass)).values));
        let draws = table(passes.clone().map(|pass| choices.draws(self.codebook_size, |noise| noise.at(pass)).values));
        let guidance = choices.guidance();
        let inputs = [
            hidden.input(),
            Input::indices(&starts.0, &starts.1),
            Input::indices(&places.0, &places.1),
            Input::floats(&masks.0, &masks.1),
            Input::floats(&draws.0, &draws.1),
            guidance.input(),
        ];
        let variant = [cache.id(), candidates, given].into_iter().chain(sampling.variant()).collect::<Vec<_>>();
        let [by_codebook] = session
            .replay("depth", &variant, inputs, |_, [hidden, starts, places, masks, draws, guidance]| {
                let given_codes = |index: usize| starts.slice(1, index..index + 1).slice(0, 0..members);
                let (mut codes, mut frames) = (given_codes(0), given_codes(0));
                for pass in passes {
                    let count = positions_of(pass).len();
                    let [places, mask, draws] =
                        [(places, count * slots), (masks, count * self.codebooks), (draws, candidates * members)]
                            .map(|(table, len)| table.slice(1, pass..pass + 1).slice(0, 0..len));
                    let access = CacheAccess { slots: 0..slots, places, mask: mask.reshape(&[self.codebooks, count]) };
                    let logits = self.logits(pass, self.input(pass, hidden, codes), cache, access);
                    codes = sampling.choose(guided(logits, guidance), draws.reshape(&[candidates, members]));
                    if pass + 1 < given {
                        codes = given_codes(pass + 1);
                    }
                    frames = frames.concat(codes, 0).end_block();
                }
                [frames]
            })
            .await?;
        let frame =
            |member| by_codebook.values.iter().skip(member).step_by(members).map(|&code| code as usize).collect();
        Ok((0..members).map(frame).collect())
    }

    /// `[width, tokens]`, with a member's code in each of its slots.
    fn input<'g>(&self, pass: usize, hidden: Tensor<'g>, codes: Tensor<'g>) -> Tensor<'g> {
        let ([outer_width, slots, ..], members) = (hidden.shape(), codes.len(0));
        let codebook = pass * self.code_stride..(pass + 1) * self.code_stride;
        let mut embeddings = hidden.graph().weight(&self.code_embeddings).slice(1, codebook).rows_at(codes);
        if slots > members {
            embeddings = embeddings.concat(embeddings, 0).reshape(&[outer_width, slots]);
        }
        let rows = if pass == 0 { hidden.concat(embeddings, 0).reshape(&[outer_width, 2 * slots]) } else { embeddings };
        self.projection.apply(rows).end_block()
    }

    /// `[codebook size, slots]`. The rows of the reserved ids are not read, so those are never chosen.
    fn logits<'g>(&self, pass: usize, rows: Tensor<'g>, cache: &KvCache, access: CacheAccess<'g>) -> Tensor<'g> {
        let (width, slots) = (rows.len(0), access.slots.len());
        let x = self.transformer.decode(rows, Some(&self.rotary), access.places, &[(cache, access)]);
        let slot_len = width * positions_of(pass).len();
        let last = x.reshape(&[slot_len, slots]).slice(0, slot_len - width..slot_len).contiguous();
        let head = x.graph().weight(&self.heads).slice(2, pass..pass + 1).slice(1, 0..self.codebook_size);
        self.norm.apply(last).matmul(head)
    }
}

#[cfg(test)]
mod tests {
    use breeze_runtime::testing::wave;
    use breeze_task::run_to_end;

    use super::*;
    use crate::breeze::tests::{Miniature, assert_matches, made_up_codes};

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
                [depth.logits(pass, depth.input(pass, hidden, code), &cache, CacheAccess { slots: 0..1, places, mask })]
            }))
            .unwrap();
            logits.extend(row.values);
        }
        assert_matches(&logits, "depth");
    }
}
