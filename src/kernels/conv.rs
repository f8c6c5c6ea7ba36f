//! 1-D convolution over `[channels, time, batch]`, with the activations, bias and residuals around it fused in.
//!
//! A task is a block of output rows, sized so that its input stays in the second-level cache while every band of
//! weights passes over it. Sums are taken in one fixed order, so the result does not depend on the thread count.

mod decoded_product;
mod finish;
mod inputs;
mod stored;
mod transformed;

use std::ops::Range;

use inputs::Inputs;

use crate::{
    Io, Kernel,
    activation::{Activation, Pointwise},
    numbers::PANEL,
    product::{BAND, Band, Product, TILE_ROWS, bands},
    scheme::{ConvScheme, ConvShape, Method},
    simd::{Simd, Vectorized, dispatch, dispatch_narrow},
};

/// What a block's input may take of the second-level cache, in floats.
const BLOCK_FLOATS: usize = 48 * 1024;
/// Stored weights are transposed anew for each block, so longer blocks pay although they spill into the third level.
const STORED_BLOCK_FLOATS: usize = 576 * 1024;
/// What a band of weights may take of the second-level cache.
const BAND_FLOATS: usize = 128 * 1024;
/// Lines of output that stay in the cache from their prefetch until they are written, even in rows 8 KiB apart.
const STRIP_LINES: usize = 48;
/// Multiplications by the direct method that take one core about 20 ms.
const LONG_WORK: usize = 1 << 30;

/// `(after(convolve(before(x)) + bias) + residuals) * scale`. `T` stands for a tensor.
#[derive(Clone, Copy, Debug)]
pub struct Fusion<T> {
    pub before: Pointwise<T>,
    pub after: Activation,
    /// Each of the output's shape.
    pub residuals: [Option<T>; 2],
    pub scale: f32,
}

impl<T> Default for Fusion<T> {
    fn default() -> Self {
        Self { before: Pointwise::default(), after: Activation::Identity, residuals: [None, None], scale: 1.0 }
    }
}

impl<T> Fusion<T> {
    pub fn before(function: impl Into<Pointwise<T>>) -> Self {
        Self { before: function.into(), ..Self::default() }
    }

    pub fn after(activation: Activation) -> Self {
        Self { after: activation, ..Self::default() }
    }

    pub fn residual(residual: T) -> Self {
        Self { residuals: [Some(residual), None], ..Self::default() }
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Fusion<U> {
        let before = self.before.map(&mut convert);
        let residuals = self.residuals.map(|residual| residual.map(&mut convert));
        Fusion { before, after: self.after, residuals, scale: self.scale }
    }
}

/// Which rows a convolution reads and writes. Rows outside the input count as zeros, after `Fusion::before`.
#[derive(Clone, Copy, Debug)]
pub struct ConvExtent {
    pub input_rows: usize,
    pub output_rows: usize,
    /// Output row 0 starts this many rows before input row 0.
    pub padding: usize,
    pub batch: usize,
}

/// Input 0 is the signal and input 1 the packed weights; the bias and the fusion name their inputs by number.
pub struct ConvKernel {
    scheme: ConvScheme,
    extent: ConvExtent,
    bias: Option<usize>,
    fusion: Fusion<usize>,
    block_rows: usize,
}

impl ConvKernel {
    pub fn new(scheme: ConvScheme, extent: ConvExtent, bias: Option<usize>, fusion: Fusion<usize>) -> Self {
        let ConvShape { inputs, dilation, stride, .. } = scheme.shape;
        // To a dense layer a batch is just more rows, which share each pass over the weights.
        let rows = extent.output_rows * extent.batch;
        let merged = ConvExtent { input_rows: rows, output_rows: rows, padding: 0, batch: 1 };
        let extent = if maps_rows(&scheme.shape, &extent) { merged } else { extent };
        // A block is a whole number of units, and ideally of the product's tiles too.
        let (unit, most_units) = match &scheme.method {
            Method::Transformed(transform) => {
                let lanes = transform.points * transform.groups * inputs / scheme.numbers.in_lane();
                // A tile of many points has many products too.
                let (fewest, most) = if transform.points > 16 { (12, 12) } else { (18, 36) };
                let tiles = (BLOCK_FLOATS / lanes).clamp(fewest, most);
                let phases = (1..=TILE_ROWS).map(|count| count * dilation).find(|tiles| tiles % TILE_ROWS == 0);
                let unit_tiles = phases.filter(|&unit_tiles| unit_tiles <= most).unwrap_or(dilation);
                (unit_tiles * transform.outputs, ((tiles + unit_tiles / 2) / unit_tiles).max(1))
            }
            Method::Stored(_) | Method::ScaledBytes { .. } => {
                // A staged copy must fit in a thread's cached scratch, beside the integers made of it.
                let floats = if fusion.before.is_identity() { STORED_BLOCK_FLOATS } else { STORED_BLOCK_FLOATS / 3 };
                (TILE_ROWS, (floats / inputs).clamp(48, 288) / TILE_ROWS)
            }
            _ => (TILE_ROWS, (BLOCK_FLOATS * scheme.numbers.in_lane() / (inputs * stride)).clamp(48, 192) / TILE_ROWS),
        };
        let units = extent.output_rows.div_ceil(unit);
        let block_rows = units.div_ceil(units.div_ceil(most_units)) * unit;
        Self { scheme, extent, bias, fusion, block_rows }
    }

    fn blocks(&self) -> usize {
        self.extent.output_rows.div_ceil(self.block_rows)
    }

    /// With too few blocks to keep the threads evenly busy, each block's panels are shared out as well.
    fn panel_shares(&self, threads: usize) -> usize {
        let blocks = self.blocks() * self.extent.batch;
        if blocks >= 6 * threads || blocks.is_multiple_of(threads) { 1 } else { threads.min(self.scheme.panels()) }
    }

    /// The most panels in a band. A transformed block is done with the weights of one point before it reads the next.
    fn band_panels(&self) -> usize {
        let ConvShape { inputs, taps, .. } = self.scheme.shape;
        let fitting = match self.scheme.method {
            Method::Transformed(_) => BAND,
            _ => (BAND_FLOATS * self.scheme.numbers.in_lane() / (inputs * taps * PANEL)).clamp(2, BAND),
        };
        fitting.min(self.scheme.panels())
    }

    /// Input rows that are read for `rows` output rows.
    fn rows_read(&self, rows: usize) -> usize {
        let shape = &self.scheme.shape;
        match &self.scheme.method {
            Method::Transformed(transform) => {
                rows.next_multiple_of(transform.outputs * shape.dilation)
                    + (transform.groups * transform.taps - 1) * shape.dilation
            }
            _ => (rows - 1) * shape.stride + shape.span(),
        }
    }

    /// Floats for the staged input, a strip of results, and what the method needs.
    fn scratch_parts(&self) -> [usize; 3] {
        let (ConvShape { inputs, dilation, .. }, rows_read) = (self.scheme.shape, self.rows_read(self.block_rows));
        let is_in_place = maps_rows(&self.scheme.shape, &self.extent) && self.fusion.before.is_identity();
        let staged = if is_in_place { 0 } else { (rows_read * inputs).next_multiple_of(PANEL) };
        let (strip_rows, own) = match &self.scheme.method {
            Method::Transformed(transform) => {
                let rows = STRIP_LINES + (transform.outputs + transform.spill()) * dilation;
                (rows, self.transformed_scratch_parts(transform).iter().sum())
            }
            Method::Direct | Method::Dot => (self.block_rows, Inputs::scratch_len(&self.scheme, rows_read)),
            Method::Stored(_) | Method::ScaledBytes { .. } => (self.block_rows, self.stored_scratch_len()),
        };
        [staged, strip_rows * self.band_panels() * PANEL, own]
    }
}

/// Whether each output row comes from the input row of the same number alone.
fn maps_rows(shape: &ConvShape, extent: &ConvExtent) -> bool {
    (shape.taps, shape.stride, extent.padding, extent.input_rows) == (1, 1, 0, extent.output_rows)
}

impl Kernel for ConvKernel {
    fn tasks(&self, threads: usize) -> usize {
        self.blocks() * self.extent.batch * self.panel_shares(threads)
    }

    fn scratch_len(&self) -> usize {
        self.scratch_parts().iter().sum()
    }

    fn is_long(&self) -> bool {
        let ConvShape { inputs, outputs, taps, .. } = self.scheme.shape;
        (inputs * outputs * taps).saturating_mul(self.extent.output_rows * self.extent.batch) > LONG_WORK
    }

    fn overwritable_input(&self) -> Option<usize> {
        self.fusion.residuals[0]
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        let (shares, panels) = (self.panel_shares(io.threads()), self.scheme.panels());
        let (share, block, item) = (task % shares, task / shares % self.blocks(), task / shares / self.blocks());
        let block = Block {
            kernel: self,
            io,
            fusion: self.fusion.map(|index| io.input(index)),
            item,
            rows: block * self.block_rows..((block + 1) * self.block_rows).min(self.extent.output_rows),
            panels: panels * share / shares..panels * (share + 1) / shares,
        };
        // Transforms take whole vectors of channels.
        if matches!(self.scheme.method, Method::Transformed(_)) && !self.scheme.shape.inputs.is_multiple_of(PANEL) {
            return dispatch_narrow((block, scratch));
        }
        dispatch((block, scratch));
    }
}

struct Block<'a> {
    kernel: &'a ConvKernel,
    io: &'a Io<'a>,
    fusion: Fusion<&'a [f32]>,
    item: usize,
    rows: Range<usize>,
    panels: Range<usize>,
}

impl Vectorized for (Block<'_>, &mut [f32]) {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let (block, scratch) = self;
        let [staged_len, results_len, _] = block.kernel.scratch_parts();
        let (staged, scratch) = scratch.split_at_mut(staged_len);
        let (results, scratch) = scratch.split_at_mut(results_len);
        let input = block.stage(simd, staged);
        match &block.kernel.scheme.method {
            Method::Direct => block.direct(simd, input, results, scratch),
            Method::Dot => block.dot(simd, input, results),
            Method::Transformed(transform) => block.transformed(simd, transform, input, results, scratch),
            Method::Stored(_) | Method::ScaledBytes { .. } => block.stored(simd, input, results, scratch),
        }
    }
}

impl<'a> Block<'a> {
    /// The rows that this block reads, activated and padded: in place if that changes nothing, else in `staged`.
    #[inline(always)]
    fn stage<S: Simd>(&self, simd: S, staged: &'a mut [f32]) -> &'a [f32] {
        let ConvShape { inputs, stride, .. } = self.kernel.scheme.shape;
        let ConvExtent { input_rows, padding, .. } = self.kernel.extent;
        let signal = &self.io.input(0)[self.item * input_rows * inputs..][..input_rows * inputs];
        let (start, count) = (self.rows.start * stride, self.kernel.rows_read(self.rows.len()));
        let [first, end] = [start, start + count].map(|row| row.saturating_sub(padding).min(input_rows));
        let present = &signal[first * inputs..end * inputs];
        if end - first == count && self.fusion.before.is_identity() {
            return present;
        }
        let staged = &mut staged[..count * inputs];
        let (leading, rest) = staged.split_at_mut(padding.saturating_sub(start).min(count) * inputs);
        let (middle, trailing) = rest.split_at_mut(present.len());
        leading.fill(0.0);
        self.fusion.before.apply(simd, present, middle, inputs);
        trailing.fill(0.0);
        staged
    }

    fn bands<S: Simd>(&self) -> impl Iterator<Item = Range<usize>> {
        bands::<S>(self.panels.clone(), self.kernel.band_panels())
    }

    /// The block's rows in even parts for a band of `panels`, each but the last a multiple of `unit`.
    fn strips(&self, panels: usize, unit: usize) -> impl Iterator<Item = Range<usize>> {
        let rows = self.rows.len();
        let len = rows.div_ceil(rows.div_ceil(STRIP_LINES / panels)).next_multiple_of(unit);
        (0..rows).step_by(len).map(move |start| start..rows.min(start + len))
    }

    #[inline(always)]
    fn direct<S: Simd>(&self, simd: S, input: &[f32], results: &mut [f32], scratch: &mut [f32]) {
        let scheme = &self.kernel.scheme;
        let (inputs, _) = Inputs::new(simd, scheme, input, scratch);
        for panels in self.bands::<S>() {
            for strip in self.strips(panels.len(), TILE_ROWS) {
                self.prefetch_rows(simd, &panels, &strip);
                let band = Band::new(self.io.input(1), panels.clone(), scheme.panel_len());
                Product::new(inputs.windows(scheme, &strip), band.for_rows(&strip, self.rows.len()), results)
                    .compute(simd);
                self.finish(simd, &panels, &strip, results);
            }
        }
    }

    #[inline(always)]
    fn dot<S: Simd>(&self, simd: S, input: &[f32], results: &mut [f32]) {
        let ConvShape { inputs, stride, .. } = self.kernel.scheme.shape;
        let weights = &self.io.input(1)[..self.kernel.scheme.panel_len()];
        let sums = &mut results[..self.rows.len()];
        for (sum, row) in sums.iter_mut().zip((0..).step_by(stride * inputs)) {
            *sum = simd.dot(&input[row..][..weights.len()], weights);
        }
        self.finish_one_channel(simd, sums);
    }
}
