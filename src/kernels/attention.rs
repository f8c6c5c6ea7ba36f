//! Attention for many queries, on the convolutions' inner loop: one kernel packs the keys and values as weights, and
//! another takes blocks of queries through scores, softmax and mixing without the scores leaving the cache.

use crate::{
    Io, Kernel, math,
    numbers::PANEL,
    product::{BAND, Band, Product, Rows, bands},
    simd::{Simd, Vectorized, dispatch},
};

const BLOCK_QUERIES: usize = 24;

/// Queries are `[head_size, heads, queries, batch]`; keys and values `[head_size, key_heads, keys, batch]`.
#[derive(Clone, Copy)]
pub struct AttentionShape {
    pub head_size: usize,
    pub heads: usize,
    pub key_heads: usize,
    pub queries: usize,
    pub keys: usize,
    pub batch: usize,
}

impl AttentionShape {
    /// Floats of one head's keys, as panels of keys, and of its values, as panels of channels.
    fn packed_lens(&self) -> [usize; 2] {
        [self.keys.next_multiple_of(PANEL) * self.head_size, self.head_size.next_multiple_of(PANEL) * self.keys]
    }

    pub fn packed_head_len(&self) -> usize {
        self.packed_lens().iter().sum()
    }
}

/// From the keys and the values to `[packed_head_len, key_heads, batch]`.
pub struct PackHeadsKernel(pub AttentionShape);

impl Kernel for PackHeadsKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.0.key_heads * self.0.batch
    }

    fn run(&self, task: usize, io: &Io<'_>, _scratch: &mut [f32]) {
        let AttentionShape { head_size, key_heads, keys, .. } = self.0;
        let len = self.0.packed_head_len();
        // SAFETY: each head belongs to one task.
        let packed = unsafe { io.output(task * len..(task + 1) * len) };
        packed.fill(0.0);
        let (packed_keys, packed_values) = packed.split_at_mut(self.0.packed_lens()[0]);
        for key in 0..keys {
            let start = ((task / key_heads * keys + key) * key_heads + task % key_heads) * head_size;
            let panel = packed_keys[key / PANEL * head_size * PANEL..].as_chunks_mut::<PANEL>().0;
            panel.iter_mut().zip(&io.input(0)[start..][..head_size]).for_each(|(row, &value)| row[key % PANEL] = value);
            for (panel, values) in io.input(1)[start..][..head_size].chunks(PANEL).enumerate() {
                packed_values[(panel * keys + key) * PANEL..][..values.len()].copy_from_slice(values);
            }
        }
    }
}

/// Input 0 is the queries and input 1 the packed heads. The output has the queries' shape.
pub struct AttentionKernel {
    pub shape: AttentionShape,
    pub scale: f32,
    /// The input `[keys, queries, heads, batch]` with its lengths for the last two axes, over which it is tiled.
    pub mask: Option<(usize, [usize; 2])>,
    /// The inputs `[head_size, distances]` of keys and of values by distance, centred on the query.
    pub relative: Option<[usize; 2]>,
}

impl Kernel for AttentionKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.shape.queries.div_ceil(BLOCK_QUERIES) * self.shape.heads * self.shape.batch
    }

    fn scratch_len(&self) -> usize {
        BLOCK_QUERIES * (BAND * PANEL + self.shape.keys.next_multiple_of(PANEL))
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        dispatch((self, task, io, scratch));
    }
}

impl Vectorized for (&AttentionKernel, usize, &Io<'_>, &mut [f32]) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (&AttentionKernel { shape, scale, mask, relative }, task, io, scratch) = self;
        let AttentionShape { head_size, heads, key_heads, queries, keys, .. } = shape;
        let blocks = queries.div_ceil(BLOCK_QUERIES);
        let (first, head, item) = (task % blocks * BLOCK_QUERIES, task / blocks % heads, task / blocks / heads);
        let rows = BLOCK_QUERIES.min(queries - first);
        let start_of = |row: usize| ((item * queries + first + row) * heads + head) * head_size;
        let packed = &io.input(1)[(item * key_heads + head / (heads / key_heads)) * shape.packed_head_len()..];
        let (packed_keys, packed_values) = packed[..shape.packed_head_len()].split_at(shape.packed_lens()[0]);
        let width = keys.next_multiple_of(PANEL);
        let (sums, scores) = scratch.split_at_mut(BLOCK_QUERIES * BAND * PANEL);
        let scores = &mut scores[..rows * width];

        for panels in bands::<S>(0..width / PANEL, BAND) {
            Product {
                rows: Rows::dense(&io.input(0)[start_of(0)..], rows, head_size, heads * head_size),
                output: &mut scores[panels.start * PANEL..],
                output_stride: width,
                band: Band::new(packed_keys, panels, head_size * PANEL),
            }
            .compute(simd);
        }

        // The keys within the window of a query, each with its row of a table.
        let window = |row: usize, table: usize| {
            let by_distance = io.input(table).chunks_exact(head_size);
            let nearest = (first + row).wrapping_sub(by_distance.len() / 2);
            by_distance
                .enumerate()
                .map(move |(at, entry)| (nearest.wrapping_add(at), entry))
                .filter(|&(key, _)| key < keys)
        };
        let mut reciprocals = [0.0; BLOCK_QUERIES];
        for (row, scores) in scores.chunks_exact_mut(width).enumerate() {
            for (key, entry) in relative.into_iter().flat_map(|[table, _]| window(row, table)) {
                scores[key] += simd.dot(&io.input(0)[start_of(row)..][..head_size], entry);
            }
            scores.iter_mut().for_each(|score| *score *= scale);
            if let Some((input, [planes, volumes])) = mask {
                let mask =
                    &io.input(input)[((item % volumes * planes + head % planes) * queries + first + row) * keys..];
                scores.iter_mut().zip(&mask[..keys]).for_each(|(score, mask)| *score += mask);
            }
            scores[keys..].fill(f32::NEG_INFINITY);
            reciprocals[row] = exponentiate(simd, scores).recip();
        }

        for panels in bands::<S>(0..head_size.div_ceil(PANEL), BAND) {
            let values = Band::new(packed_values, panels.clone(), keys * PANEL);
            Product::new(Rows::dense(scores, rows, keys, width), values, sums).compute(simd);
            let channels = panels.start * PANEL..head_size.min(panels.end * PANEL);
            for (row, sums) in sums.chunks_exact_mut(panels.len() * PANEL).take(rows).enumerate() {
                for (key, entry) in relative.into_iter().flat_map(|[_, table]| window(row, table)) {
                    let weight = scores[row * width + key];
                    sums.iter_mut().zip(&entry[channels.clone()]).for_each(|(sum, value)| *sum += weight * value);
                }
                // SAFETY: this task alone has this head of this query.
                let output = unsafe { io.output(start_of(row) + channels.start..start_of(row) + channels.end) };
                output.iter_mut().zip(sums).for_each(|(value, sum)| *value = *sum * reciprocals[row]);
            }
        }
    }
}

/// Replaces each score by its exponential relative to the largest, and returns their sum. They fill whole vectors.
#[inline(always)]
pub(crate) fn exponentiate<S: Simd>(simd: S, scores: &mut [f32]) -> f32 {
    let mut largest = simd.splat(f32::MIN);
    for vector in scores.chunks_exact(S::LANES) {
        largest = simd.max(largest, simd.load(vector));
    }
    let largest = simd.splat(simd.lanes(largest).into_iter().take(S::LANES).fold(f32::MIN, f32::max));
    let mut sum = simd.splat(0.0);
    for vector in scores.chunks_exact_mut(S::LANES) {
        let weights = math::exp(simd, simd.sub(simd.load(vector), largest));
        simd.store(weights, vector);
        sum = simd.add(sum, weights);
    }
    simd.sum(sum)
}
