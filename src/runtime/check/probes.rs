//! The graphs that a GPU is tried on. One runs only for a model that needs all its operations, so each has few.

use breeze_error::Error;
use breeze_kernels::{Activation::*, ConvShape, Fusion, Pointwise};

use crate::{Attended, CachedAttention, DType, Norm, Tensor};

/// A whole number of blocks in every type.
pub const WIDTH: usize = 256;
pub const ROWS: usize = 64;

// Relative errors.
/// Operands that are rounded to F16 or TF32 cost a product 3e-4, and a voice all but 34 dB.
const EXACT: f64 = 5e-5;
/// GPUs approximate functions such as the sine.
const CLOSE: f64 = 1e-3;
/// With narrow weights, devices round the other operand too, each in its own way.
pub const ROUNDED: f64 = 3e-2;

#[derive(Clone, Copy)]
pub struct Operands<'g> {
    /// `[WIDTH, ROWS]`, between -1 and 1.
    pub x: Tensor<'g>,
    /// Every index below `ROWS`: 0, 1, and then the others downwards.
    pub order: Tensor<'g>,
    /// Weights `[WIDTH, ROWS]`, in the type on trial.
    pub matrix: Tensor<'g>,
    /// Weights `[WIDTH]`, between 1 and 3.
    pub row: Tensor<'g>,
    /// Zeroed states `[ROWS, ROWS]`, in the type on trial if that is not a quantized one.
    pub cache: [Tensor<'g>; 2],
}

impl<'g> Operands<'g> {
    /// A part of `x` in the shape of a state.
    fn square(self) -> Tensor<'g> {
        self.x.reshape(&[ROWS, WIDTH]).slice(1, 0..ROWS)
    }
}

pub struct Probe {
    pub name: &'static str,
    /// In F32.
    pub tolerance: f64,
    pub build: Build,
}

type Build = for<'g> fn(Operands<'g>) -> Tensor<'g>;

const fn exact(name: &'static str, build: Build) -> Probe {
    Probe { name, tolerance: EXACT, build }
}

const fn close(name: &'static str, build: Build) -> Probe {
    Probe { name, tolerance: CLOSE, build }
}

/// Backends have different kernels for one row, a few and many.
pub const OF_ANY_TYPE: &[Probe] = &[
    exact("product of many rows", |on| on.x.matmul(on.matrix)),
    exact("product of a few rows", |on| on.x.slice(1, 0..8).matmul(on.matrix)),
    exact("product of one row", |on| on.x.slice(1, 0..1).matmul(on.matrix)),
    exact("dense layer", |on| convolve(on.x.slice(1, 0..2), 1, on.matrix, None)),
    exact("dense layer on many rows", |on| convolve(on.x, 1, on.matrix, None)),
    exact("dense layer on an exact input", |on| {
        let shape = ConvShape::pointwise(WIDTH, ROWS);
        on.x.convolve_on_cuda(&shape, on.matrix, None, [0, 0], Fusion::default())
            .unwrap_or_else(|| on.x.matmul(on.matrix))
    }),
    exact("lookup", |on| on.matrix.rows_at(on.order)),
    exact("conversion", |on| on.matrix.to(DType::F32)),
    exact("copy", |on| on.matrix.copy()),
    exact("update of a state", |on| {
        on.square().store(on.cache[0]);
        on.cache[0]
    }),
    exact("update of rows", |on| {
        on.cache[0].set_rows(on.order, on.square());
        on.cache[0]
    }),
];

pub const OF_FLOATS: &[Probe] = &[
    exact("sum", |on| on.x + on.row),
    exact("difference", |on| on.x - on.row),
    exact("multiplication", |on| on.x * on.row),
    close("division", |on| on.x / on.row),
    exact("scaling", |on| on.x.scale_and_shift(0.3, 0.7)),
    exact("clamping", |on| on.x.clamp(-0.5, 0.5)),
    exact("square", |on| on.x.square()),
    exact("floor", |on| on.x.floor()),
    exact("step", |on| on.x.step()),
    close("square root", |on| on.row.sqrt()),
    close("logarithm", |on| on.row.log()),
    close("exponential", |on| on.x.exp()),
    close("sine", |on| on.x.sin()),
    close("cosine", |on| on.x.cos()),
    exact("sum of a row", |on| on.x.sum()),
    exact("mean", |on| on.x.mean()),
    exact("cumulative sum", |on| on.x.cumulative_sum()),
    close("layer norm", |on| on.x.standardize(1e-5)),
    close("RMS norm", |on| on.x.rms_normalize(1e-5)),
    close("fused norm", |on| on.x.normalize(Norm { scale: on.row, shift: Some(on.row), epsilon: 1e-5 }, Identity)),
    close("softmax", |on| on.x.softmax(3.0, Some(on.matrix))),
    close("rotation", |on| on.x.reshape(&[WIDTH / 4, 4, ROWS]).rotate(on.order, 1e4, None)),
    close("SwiGLU", |on| on.x.swiglu(on.matrix)),
    exact("leaky ReLU", |on| on.x.activate(LeakyRelu(0.1))),
    close("tanh", |on| on.x.activate(Tanh)),
    close("sigmoid", |on| on.x.activate(Sigmoid)),
    close("SiLU", |on| on.x.activate(Silu)),
    close("ELU", |on| on.x.activate(Elu)),
    close("Mish", |on| on.x.activate(Mish)),
    close("GELU", |on| on.x.activate(Gelu)),
    close("approximate GELU", |on| on.x.activate(GeluTanh)),
    close("snake", |on| on.x.activate(Pointwise { snake: Some([on.row; 2]), ..Identity.into() })),
    exact("transposition", |on| on.x.transpose().contiguous()),
    exact("concatenation", |on| on.x.concat(on.matrix, 0)),
    exact("padding", |on| on.x.pad(1, 2, 3)),
    exact("tiling", |on| on.row.repeat(&[WIDTH, 3])),
    // Later rows have ties, which a device may break either way.
    exact("argmax", |on| on.x.slice(1, 0..8).argmax()),
    exact("ranking", |on| on.x.slice(1, 0..8).top_indices(5)),
    exact("unfolding", |on| on.x.unfold(3)),
    exact("convolution", |on| convolve(on.x.reshape(&[WIDTH / 4, 4 * ROWS]), 4, on.matrix, Some(on.row))),
    exact("depthwise convolution", |on| on.x.convolve_depthwise([on.matrix.slice(1, 0..3), on.row], 1, [0, 0], false)),
    close("gate", |on| on.x.gate([Tanh, Sigmoid])),
    close("instance norm", |on| on.x.instance_norm([on.row; 2], 1e-5)[0]),
    close("attention", |on| {
        let [keys, values] = [on.x, on.matrix].map(|x| x.reshape(&[WIDTH / 4, 4, ROWS]));
        values.attend(Attended {
            keys,
            values,
            scale: 0.125,
            mask: None,
            relative: None,
            precision: Default::default(),
        })
    }),
    close("recurrence", recur_three_steps),
    close("harmonic source", sum_windows_of_a_source),
    close("cached attention", attend_to_two_tokens),
];

fn convolve<'g>(x: Tensor<'g>, taps: usize, matrix: Tensor<'g>, bias: Option<Tensor<'g>>) -> Tensor<'g> {
    let shape = ConvShape { taps, ..ConvShape::pointwise(x.len(0), ROWS) };
    x.convolve_by_matmul(&shape, matrix, bias.map(|row| row.slice(0, 0..ROWS)), [0, 0], Fusion::default())
}

/// Two tokens with one head. The second sees both.
fn attend_to_two_tokens(on: Operands<'_>) -> Tensor<'_> {
    let (heads, positions) = (on.square().slice(1, 0..6).reshape(&[ROWS, 3, 2]), on.order.slice(0, 0..2));
    match heads.attend_on_cuda(CachedAttention { positions, head_norms: None, rotary: None, caches: vec![on.cache] }) {
        Some(mixed) => mixed.slice(1, 1..2),
        None => {
            let ([queries, keys, values], scale) = (heads.split(1), (ROWS as f32).sqrt().recip());
            queries.slice(2, 1..2).attend(Attended {
                keys,
                values,
                scale,
                mask: None,
                relative: None,
                precision: Default::default(),
            })
        }
    }
}

/// For a kernel that only CUDA has. The CPU gets its answer from `plainly`, and other GPUs are not asked.
fn only_on_cuda<'g>(on: Operands<'g>, by_kernel: Option<Tensor<'g>>, plainly: impl Fn() -> Tensor<'g>) -> Tensor<'g> {
    let graph = on.x.graph();
    by_kernel.unwrap_or_else(|| if graph.device().is_cpu() { plainly() } else { graph.fail(Error::aborted()) })
}

/// The last output of an LSTM with `ROWS` units.
fn recur_three_steps(on: Operands<'_>) -> Tensor<'_> {
    let (gates, weights) = (on.x.slice(1, 0..3), on.matrix.reshape(&[ROWS, WIDTH]));
    let by_kernel = on.x.graph().device().has_recurrence(ROWS, 1).then(|| gates.recur_on_cuda(weights).slice(1, 2..3));
    only_on_cuda(on, by_kernel, || {
        let [mut output, mut cell] = [on.row.slice(0, 0..ROWS) * 0.0; 2];
        for given in gates.split::<3>(1) {
            let [input, forget, candidate, open] = (given + output.matmul(weights)).split(0);
            cell = forget.activate(Sigmoid) * cell + input.activate(Sigmoid) * candidate.activate(Tanh);
            output = open.activate(Sigmoid) * cell.activate(Tanh);
        }
        output
    })
}

/// One frame of one harmonic. The first bin of every other row is the size of a window's sum.
fn sum_windows_of_a_source(on: Operands<'_>) -> Tensor<'_> {
    const POINTS: usize = 16;
    let (tones, noise) = (on.x.reshape(&[4, ROWS * WIDTH / 4]).slice(1, 0..2), on.matrix.slice(1, 0..1));
    let (window, windows) = (on.row.slice(0, 0..POINTS), WIDTH / POINTS);
    let by_kernel = on.x.graph().device().has_source_spectrum(POINTS, POINTS / 2).then(|| {
        let spectrum = tones.source_spectrum_on_cuda(noise, window, POINTS / 2, 0);
        spectrum.slice(1, 1..1 + 2 * windows).reshape(&[2 * (POINTS + 2), windows]).slice(0, 0..1)
    });
    only_on_cuda(on, by_kernel, || {
        let [amplitude, phase, step, voicing] = tones.slice(1, 0..1).split(0);
        let turns = (noise.scale_and_shift(0.0, 1.0).cumulative_sum() + -1.0) * step + phase;
        let samples = ((turns * std::f32::consts::TAU).sin() * amplitude * voicing + noise).activate(Tanh);
        (samples.reshape(&[POINTS, windows]) * window).sum().square().sqrt()
    })
}
