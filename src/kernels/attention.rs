//! Attention for many queries, on the convolutions' inner loop: one kernel packs the keys and values as weights, and
//! another takes blocks of queries through scores, softmax and mixing without the scores leaving the cache.

use crate::{
    Io, Kernel, math,
    numbers::{Numbers, PANEL},
    product::{BAND, Band, Product, Rows, Scales, bands},
    rounding::{RoundPanel, RoundRuns},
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

/// An attention, and the numbers in which it multiplies. `choice.rs` chooses them.
#[derive(Clone, Copy)]
pub struct AttentionScheme {
    shape: AttentionShape,
    numbers: Numbers,
    /// The keys, and zeros after them, are so many runs of equal length, each rounded by itself.
    runs: usize,
    run_len: usize,
}

impl AttentionScheme {
    pub(crate) fn in_numbers(shape: AttentionShape, numbers: Numbers) -> Self {
        let runs = shape.keys.div_ceil(numbers.longest_run());
        Self { shape, numbers, runs, run_len: shape.keys.div_ceil(runs).next_multiple_of(numbers.in_lane() * PANEL) }
    }

    /// Of a query's scores.
    fn width(&self) -> usize {
        self.runs * self.run_len
    }

    /// Floats of a panel of keys, and of a panel of the values' channels.
    fn panel_lens(&self) -> [usize; 2] {
        [self.numbers.packed_len(self.shape.head_size), self.runs * self.numbers.packed_len(self.run_len)]
    }

    /// Floats of one head's keys, and of its values.
    fn packed_lens(&self) -> [usize; 2] {
        let [of_keys, of_channels] = self.panel_lens();
        [self.width() / PANEL * of_keys, self.shape.head_size.div_ceil(PANEL) * of_channels]
    }

    pub fn packed_head_len(&self) -> usize {
        self.packed_lens().iter().sum()
    }

    /// Floats for a block of rows of so many runs as integers, and for their scales.
    fn rounded_parts(&self, runs: usize, run_len: usize) -> [usize; 2] {
        let runs = if self.numbers == Numbers::Floats { 0 } else { BLOCK_QUERIES * runs };
        [runs * run_len / self.numbers.in_lane(), runs.next_multiple_of(PANEL)]
    }

    /// Rows of whole runs, side by side, as the product takes them.
    #[inline(always)]
    fn round<'a, S: Simd>(
        &self,
        simd: S,
        values: &'a [f32],
        [runs, run_len]: [usize; 2],
        scratch: &'a mut [f32],
    ) -> Rows<'a> {
        let (numbers, count, lanes) = (self.numbers, values.len() / (runs * run_len), run_len / self.numbers.in_lane());
        let (values, scales): (&[f32], &[f32]) = if numbers == Numbers::Floats {
            (values, &[])
        } else {
            let (rounded, scales) = scratch.split_at_mut(self.rounded_parts(runs, run_len)[0]);
            let scales = &mut scales[..count * runs];
            simd.run(RoundRuns { numbers, values, run_len, rounded: (rounded, lanes), scales });
            (rounded, scales)
        };
        let scales = Scales { numbers, values: scales, stride: runs, segment_stride: 1 };
        Rows { segments: runs, segment_stride: lanes, scales, ..Rows::dense(values, count, lanes, runs * lanes) }
    }
}

/// From the keys and the values to `[packed_head_len, key_heads, batch]`.
pub struct PackHeadsKernel(pub AttentionScheme);

impl Kernel for PackHeadsKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.0.shape.key_heads * self.0.shape.batch
    }

    fn scratch_len(&self) -> usize {
        PANEL * self.0.shape.head_size.max(self.0.run_len)
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        dispatch((self, task, io, scratch));
    }
}

impl Vectorized for (&PackHeadsKernel, usize, &Io<'_>, &mut [f32]) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (PackHeadsKernel(scheme), task, io, scratch) = self;
        let AttentionScheme { shape: AttentionShape { head_size, key_heads, keys, .. }, numbers, runs, run_len } =
            *scheme;
        let (len, panel) = (scheme.packed_head_len(), scratch.as_chunks_mut::<PANEL>().0);
        // SAFETY: each head belongs to one task.
        let (packed_keys, packed_values) =
            unsafe { io.output(task * len..(task + 1) * len) }.split_at_mut(scheme.packed_lens()[0]);
        let row = |input: usize, key: usize| {
            let start = ((task / key_heads * keys + key) * key_heads + task % key_heads) * head_size;
            &io.input(input)[start..][..head_size]
        };
        for (first, packed) in (0..).step_by(PANEL).zip(packed_keys.chunks_exact_mut(scheme.panel_lens()[0])) {
            let panel = &mut panel[..head_size];
            panel.fill([0.0; PANEL]);
            for key in first..keys.min(first + PANEL) {
                panel.iter_mut().zip(row(0, key)).for_each(|(lanes, &value)| lanes[key % PANEL] = value);
            }
            simd.run(RoundPanel { numbers, weights: panel.as_flattened(), packed });
        }
        for (index, packed) in packed_values.chunks_exact_mut(numbers.packed_len(run_len)).enumerate() {
            let (channel, panel) = (index / runs * PANEL, &mut panel[..run_len]);
            for (key, lanes) in (index % runs * run_len..).zip(&mut *panel) {
                let values = if key < keys { &row(1, key)[channel..] } else { &[] };
                for lane in (0..PANEL).step_by(S::LANES) {
                    simd.store(simd.load(values.get(lane..).unwrap_or_default()), &mut lanes[lane..]);
                }
            }
            simd.run(RoundPanel { numbers, weights: panel.as_flattened(), packed });
        }
    }
}

/// Input 0 is the queries and input 1 the packed heads. The output has the queries' shape.
pub struct AttentionKernel {
    pub scheme: AttentionScheme,
    pub scale: f32,
    /// The input `[keys, queries, heads, batch]` with its lengths for the last two axes, over which it is tiled.
    pub mask: Option<(usize, [usize; 2])>,
    /// The inputs `[head_size, distances]` of keys and of values by distance, centred on the query.
    pub relative: Option<[usize; 2]>,
}

impl AttentionKernel {
    /// Floats for a block's queries or sums, its scores, and the queries or the scores as integers.
    fn scratch_parts(&self) -> [usize; 3] {
        let AttentionScheme { shape: AttentionShape { head_size, .. }, runs, run_len, .. } = self.scheme;
        let rounded = self.scheme.rounded_parts(runs, run_len.max(head_size)).iter().sum();
        [BLOCK_QUERIES * head_size.next_multiple_of(BAND * PANEL), BLOCK_QUERIES * self.scheme.width(), rounded]
    }
}

impl Kernel for AttentionKernel {
    fn tasks(&self, _threads: usize) -> usize {
        let AttentionShape { queries, heads, batch, .. } = self.scheme.shape;
        queries.div_ceil(BLOCK_QUERIES) * heads * batch
    }

    fn scratch_len(&self) -> usize {
        self.scratch_parts().iter().sum()
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        dispatch((self, task, io, scratch));
    }
}

impl Vectorized for (&AttentionKernel, usize, &Io<'_>, &mut [f32]) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (kernel @ &AttentionKernel { scheme, scale, mask, relative }, task, io, scratch) = self;
        let AttentionShape { head_size, heads, key_heads, queries, keys, .. } = scheme.shape;
        let blocks = queries.div_ceil(BLOCK_QUERIES);
        let (first, head, item) = (task % blocks * BLOCK_QUERIES, task / blocks % heads, task / blocks / heads);
        let rows = BLOCK_QUERIES.min(queries - first);
        let start_of = |row: usize| ((item * queries + first + row) * heads + head) * head_size;
        let packed = &io.input(1)[(item * key_heads + head / (heads / key_heads)) * scheme.packed_head_len()..];
        let (packed_keys, packed_values) = packed[..scheme.packed_head_len()].split_at(scheme.packed_lens()[0]);
        let (width, [of_keys, of_channels], [sums_len, scores_len, _]) =
            (scheme.width(), scheme.panel_lens(), kernel.scratch_parts());
        let (sums, rest) = scratch.split_at_mut(sums_len);
        let (scores, rounded) = rest.split_at_mut(scores_len);
        let scores = &mut scores[..rows * width];

        for (row, query) in sums.chunks_exact_mut(head_size).take(rows).enumerate() {
            query.copy_from_slice(&io.input(0)[start_of(row)..][..head_size]);
        }
        let block = scheme.round(simd, &sums[..rows * head_size], [1, head_size], rounded);
        for panels in bands::<S>(0..width / PANEL, BAND) {
            let output = &mut scores[panels.start * PANEL..];
            Product { rows: block, band: Band::new(packed_keys, panels, of_keys), output, output_stride: width }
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

        let weights = scheme.round(simd, scores, [scheme.runs, scheme.run_len], rounded);
        for panels in bands::<S>(0..head_size.div_ceil(PANEL), BAND) {
            Product::new(weights, Band::new(packed_values, panels.clone(), of_channels), sums).compute(simd);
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
