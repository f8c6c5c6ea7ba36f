//! Which kernel computes a convolution or a dense layer, by its shape, its weights, its use and the CPU. All such
//! choices are made here.

use std::sync::Arc;

use crate::{
    ConvExtent, ConvKernel, ConvScheme, ConvShape, Encoding, Fusion, Kernel, Layout,
    numbers::{Numbers, PANEL},
    scheme::Method,
    simd::{NARROW, most_in_lane},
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
    /// By about 1e-2 in a dense layer that reads its weights in place.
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

/// The narrowest numbers that `precision` allows, this CPU gains from, and so many inputs suit.
fn numbers_for(inputs: usize, precision: Precision) -> Numbers {
    let allowed = [(Numbers::Bytes, Precision::Coarse), (Numbers::Words, Precision::Fine)];
    let suits = |&(numbers, least): &(Numbers, Precision)| {
        precision >= least && numbers.in_lane() <= most_in_lane() && numbers.run_len(inputs).is_some()
    };
    allowed.into_iter().find(suits).map_or(Numbers::Floats, |(numbers, _)| numbers)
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
    /// they are quantized and this CPU is one on which ggml's integer kernels beat our floats.
    pub fn stored(inputs: usize, outputs: usize, encoding: impl Encoding, precision: Precision) -> Option<Self> {
        let (block_len, _) = encoding.block();
        let fits = outputs.is_multiple_of(PANEL) && inputs.is_multiple_of(NARROW.max(block_len));
        let is_fast = cfg!(target_arch = "x86_64") || block_len == 1;
        // A run is decoded by itself, so it must be whole blocks.
        let has_whole_runs =
            |numbers: &Numbers| numbers.run_len(inputs).is_some_and(|len| len.is_multiple_of(block_len));
        let numbers = Some(numbers_for(inputs, precision)).filter(has_whole_runs).unwrap_or(Numbers::Floats);
        let keeps_blocks = encoding.layout() == Layout::ScaledBytes && numbers != Numbers::Bytes && has_block_kernels();
        let (method, numbers) = match keeps_blocks {
            true => (Method::ScaledBytes { rounds_to_bytes: precision > Precision::Exact }, Numbers::Words),
            false => (Method::Stored(Arc::new(encoding)), numbers),
        };
        (fits && is_fast).then(|| Self::new(ConvShape::pointwise(inputs, outputs), method, numbers))
    }
}

fn has_block_kernels() -> bool {
    #[cfg(target_arch = "x86_64")]
    return crate::integer::is_supported();
    #[cfg(not(target_arch = "x86_64"))]
    false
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
    #[cfg(target_arch = "x86_64")]
    if rows <= MOST_STEP_ROWS
        && let Some(kernel) = crate::step_product::StepProduct::new(encoding.layout(), inputs, outputs, rows)
    {
        return Some(Box::new(kernel));
    }
    let suits = rows >= FEWEST_STORED_ROWS && encoding.layout() == Layout::ScaledBytes;
    let scheme = ConvScheme::stored(inputs, outputs, encoding, Precision::Exact).filter(|_| suits)?;
    let extent = ConvExtent { input_rows: rows, output_rows: rows, padding: 0, batch: 1 };
    Some(Box::new(ConvKernel::new(scheme, extent, None, Fusion::default())))
}
