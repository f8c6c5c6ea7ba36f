//! Which kernel computes a convolution, a dense layer or attention, by its shape, its weights, its use and the CPU. All such
//! choices are made here.

use std::sync::Arc;

use crate::{
    AttentionScheme, AttentionShape, ConvExtent, ConvKernel, ConvScheme, ConvShape, Encoding, Fusion, Kernel, Layout,
    numbers::{Numbers, PANEL},
    scheme::Method,
    simd::{NARROW, multiplies},
    step_product::step_product,
    transform::Transform,
};

/// How much a layer may round.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Precision {
    /// As 32-bit floats do. For what sets timing or pitch, or chooses tokens.
    #[default]
    Exact,
    /// By about 2e-4 (74 dB) in each layer, or by as much as quantized weights are rounded already.
    Fine,
    /// By about 1e-2 in a dense layer whose weights are narrow, or are read in place.
    Coarse,
}

/// Above this many weights, a layer's transformed copy in floats may be at most twice the size of the original.
const LARGE_LAYER: usize = 200_000;
/// Inputs times outputs. Up to here, the weights of any transform take little memory.
const NARROW_LAYER: usize = 64 * 64;
/// Of a transformed layer. With fewer, rounding the inputs costs what the integers save.
const FEWEST_ROUNDED_INPUTS: usize = 64;
/// With more rows, multiplying costs more than reading the weights, and ggml's tiles are as fast.
pub const MOST_STEP_ROWS: usize = 8;
/// With fewer rows, as in a step, transposing stored weights costs more than it saves.
const FEWEST_STORED_ROWS: usize = 24;
/// With fewer, rounding the keys and values costs what the integers save.
const FEWEST_ROUNDED_QUERIES: usize = 96;

const IS_X64: bool = cfg!(target_arch = "x86_64");

/// The narrowest numbers that `precision` allows, this CPU gains from, and so many inputs suit.
fn numbers_for(inputs: usize, precision: Precision) -> Numbers {
    let allowed = [(Numbers::Bytes, Precision::Coarse), (Numbers::Words, Precision::Fine)];
    let suits = |&(numbers, least): &(Numbers, Precision)| {
        precision >= least && multiplies(numbers) && numbers.run_len(inputs).is_some()
    };
    allowed.into_iter().find(suits).map_or(Numbers::Floats, |(numbers, _)| numbers)
}

impl AttentionScheme {
    /// Bytes are too coarse for scores, whose errors the softmax magnifies.
    pub fn new(shape: AttentionShape, precision: Precision) -> Self {
        let AttentionShape { head_size, queries, .. } = shape;
        let numbers = numbers_for(head_size, precision.min(Precision::Fine));
        let suits = queries >= FEWEST_ROUNDED_QUERIES && numbers.run_len(head_size) == Some(head_size);
        Self::in_numbers(shape, if suits { numbers } else { Numbers::Floats })
    }
}

impl ConvScheme {
    /// One multiplication per weight and output row. A row's result does not depend on which other rows are computed.
    pub fn direct(shape: ConvShape, precision: Precision) -> Self {
        if shape.outputs == 1 && shape.dilation == 1 {
            return Self::new(shape, Method::Dot, Numbers::Floats);
        }
        let numbers = numbers_for(shape.inputs, precision.min(Precision::Fine));
        // The runs of a dilated filter must be evenly spaced.
        let is_even = shape.dilation == 1 || numbers.run_len(shape.inputs) == Some(shape.inputs);
        Self::new(shape, Method::Direct, if is_even { numbers } else { Numbers::Floats })
    }

    /// Two to five times fewer multiplications where the shape allows, for about twice the weight memory.
    pub fn fewest_multiplications(shape: ConvShape, precision: Precision) -> Self {
        let ConvShape { inputs, outputs, taps, stride, .. } = shape;
        if taps == 1 || stride > 1 || outputs < PANEL || !inputs.is_multiple_of(NARROW) {
            return Self::direct(shape, precision);
        }
        let numbers = numbers_for(inputs, precision.min(Precision::Fine));
        let in_words =
            (numbers == Numbers::Words && numbers.run_len(inputs) == Some(inputs) && inputs >= FEWEST_ROUNDED_INPUTS)
                .then(|| transform_for_words(shape))
                .flatten();
        let chosen = match in_words {
            Some(transform) => Some((transform, numbers)),
            None => transform_for_floats(shape, precision).map(|transform| (transform, Numbers::Floats)),
        };
        let transformed = |(transform, numbers)| Self::new(shape, Method::Transformed(transform), numbers);
        chosen.map_or_else(|| Self::direct(shape, precision), transformed)
    }

    /// For a dense layer that reads its weights as the file has them. `None` if they do not make whole panels, or if
    /// they are quantized, the layer may round, and ggml's integer kernels beat what this CPU has of ours.
    pub fn stored(inputs: usize, outputs: usize, encoding: impl Encoding, precision: Precision) -> Option<Self> {
        let (block_len, _) = encoding.block();
        let fits = outputs.is_multiple_of(PANEL) && inputs.is_multiple_of(NARROW.max(block_len));
        // A run is decoded by itself, so it must be whole blocks.
        let has_whole_runs =
            |numbers: &Numbers| numbers.run_len(inputs).is_some_and(|len| len.is_multiple_of(block_len));
        let numbers = Some(numbers_for(inputs, precision)).filter(has_whole_runs).unwrap_or(Numbers::Floats);
        let rounds_to_bytes = precision > Precision::Exact;
        let keeps_blocks = encoding.layout() == Layout::ScaledBytes
            && if IS_X64 {
                multiplies(Numbers::Words) && numbers != Numbers::Bytes
            } else {
                multiplies(Numbers::Bytes) && rounds_to_bytes
            };
        let is_best = IS_X64 || keeps_blocks || block_len == 1 || precision == Precision::Exact;
        let (method, numbers) = match keeps_blocks {
            true => (Method::ScaledBytes { rounds_to_bytes }, Numbers::Words),
            false => (Method::Stored(Arc::new(encoding)), numbers),
        };
        (fits && is_best).then(|| Self::new(ConvShape::pointwise(inputs, outputs), method, numbers))
    }

    /// The same products with the weights packed once, if this scheme rounds stored ones to bytes for every block of rows.
    /// That takes a fifth of its time, and the packed weights are no larger.
    pub fn packed_in_bytes(&self) -> Option<Self> {
        let rounds_anew = matches!(self.method, Method::Stored(_)) && self.numbers == Numbers::Bytes;
        rounds_anew.then(|| Self::new(self.shape, Method::Direct, Numbers::Bytes))
    }
}

/// Winograd's method magnifies rounding, so words take only its short transforms.
fn transform_for_words(ConvShape { inputs, outputs, taps, .. }: ConvShape) -> Option<Transform> {
    // A long transform has many points, each with its own weights. A wide layer has few rows to spend them on.
    let is_wide = inputs * outputs >= 256 * 256;
    match taps {
        2..=3 => Some(Transform::winograd(6, taps)),
        4..=5 if is_wide => Some(Transform::winograd(8, taps)),
        6..=7 if is_wide => Some(Transform::fourier(16, taps)),
        4..=16 => Some(Transform::fourier(32, taps)),
        _ => None,
    }
}

fn transform_for_floats(ConvShape { inputs, outputs, taps, .. }: ConvShape, precision: Precision) -> Option<Transform> {
    if (7..=16).contains(&taps) && inputs * outputs <= NARROW_LAYER {
        return Some(Transform::fourier(32, taps));
    }
    // A third fewer multiplications again, and exact to 1e-4.
    if precision == Precision::Coarse && taps >= 7 {
        return Some(Transform::winograd(16, taps));
    }
    let is_large = inputs * outputs * taps > LARGE_LAYER;
    // The transforms cost about as much as this many more channels for each point.
    let work = |transform: &Transform| transform.cost() * (inputs.min(outputs) + transform.points) as f32;
    let transforms = [6, 8, 10].map(|points| Transform::winograd(points, taps)).into_iter();
    let fitting = transforms.filter(|transform| !is_large || transform.points * transform.groups <= 2 * taps);
    fitting.min_by(|a, b| work(a).total_cmp(&work(b)))
}

/// For `rows` of activations times a quantized matrix `[inputs, outputs]` as the file has it, which are the kernel's
/// two inputs. `None` where ggml's own is as fast.
pub fn quantized_product([inputs, outputs, rows]: [usize; 3], encoding: impl Encoding) -> Option<Box<dyn Kernel>> {
    if rows <= MOST_STEP_ROWS {
        return step_product(encoding.layout(), [inputs, outputs, rows]);
    }
    let suits = rows >= FEWEST_STORED_ROWS && encoding.layout() == Layout::ScaledBytes;
    // It may round as ggml would, but only arm64 gains much from that.
    let precision = if IS_X64 { Precision::Exact } else { Precision::Fine };
    let scheme = ConvScheme::stored(inputs, outputs, encoding, precision).filter(|_| suits)?;
    let extent = ConvExtent { input_rows: rows, output_rows: rows, padding: 0, batch: 1 };
    Some(Box::new(ConvKernel::new(scheme, extent, None, Fusion::default())))
}
