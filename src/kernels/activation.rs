//! Pointwise functions over rows of channels: on their own, and as what a convolution applies to its input.

use std::ops::Range;

use crate::{
    Io, Kernel, math,
    simd::{Simd, Vectorized, dispatch},
};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Activation {
    #[default]
    Identity,
    /// The slope below zero.
    LeakyRelu(f32),
    Tanh,
    Sigmoid,
    Silu,
    Elu,
    Mish,
    /// The exact form, with the error function.
    Gelu,
    GeluTanh,
}

impl Activation {
    pub const RELU: Self = Self::LeakyRelu(0.0);

    /// Maps `input` to `output`, or `output` in place where there is no input.
    #[inline(always)]
    pub(crate) fn apply<S: Simd>(self, simd: S, input: Option<&[f32]>, output: &mut [f32]) {
        simd.run(Activate { activation: self, input, output });
    }
}

struct Activate<'a> {
    activation: Activation,
    input: Option<&'a [f32]>,
    output: &'a mut [f32],
}

impl Vectorized for Activate<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { activation, input, output } = self;
        let len = output.len();
        assert!(input.is_none_or(|input| input.len() == len));
        let target = output.as_mut_ptr();
        let source = input.map_or(target.cast_const(), <[f32]>::as_ptr);
        macro_rules! map {
            (|$x:ident| $value:expr) => {{
                let whole = len - len % S::LANES;
                for at in (0..whole).step_by(S::LANES) {
                    // SAFETY: both pointers cover `len` floats, and `at + S::LANES <= len`.
                    unsafe {
                        let $x = simd.read(source.add(at));
                        simd.write($value, target.add(at));
                    }
                }
                if whole < len {
                    let $x = simd.load(&input.unwrap_or(output)[whole..]);
                    simd.store($value, &mut output[whole..]);
                }
            }};
        }
        match activation {
            Activation::Identity if input.is_none() => {}
            Activation::Identity => map!(|x| x),
            Activation::LeakyRelu(slope @ 1.0..) => map!(|x| simd.min(simd.mul(x, simd.splat(slope)), x)),
            Activation::LeakyRelu(slope) => map!(|x| simd.max(simd.mul(x, simd.splat(slope)), x)),
            Activation::Tanh => map!(|x| math::tanh(simd, x)),
            Activation::Sigmoid => map!(|x| math::sigmoid(simd, x)),
            Activation::Silu => map!(|x| simd.mul(x, math::sigmoid(simd, x))),
            Activation::Elu => map!(|x| math::elu(simd, x)),
            Activation::Mish => map!(|x| math::mish(simd, x)),
            Activation::Gelu => map!(|x| math::gelu(simd, x)),
            Activation::GeluTanh => map!(|x| math::gelu_tanh(simd, x)),
        }
    }
}

/// Up to three steps, in the order of the fields. `T` holds one value per channel.
#[derive(Clone, Copy, Debug)]
pub struct Pointwise<T> {
    /// `x * scale + shift`
    pub affine: Option<[T; 2]>,
    /// `x + gain * sin(frequency * x)²`, as `[frequency, gain]`
    pub snake: Option<[T; 2]>,
    pub activation: Activation,
}

impl<T> Default for Pointwise<T> {
    fn default() -> Self {
        Activation::Identity.into()
    }
}

impl<T> From<Activation> for Pointwise<T> {
    fn from(activation: Activation) -> Self {
        Self { affine: None, snake: None, activation }
    }
}

impl<T> Pointwise<T> {
    pub fn snake(frequency: T, gain: T) -> Self {
        Self { snake: Some([frequency, gain]), ..Self::default() }
    }

    pub fn is_identity(&self) -> bool {
        self.affine.is_none() && self.snake.is_none() && self.activation == Activation::Identity
    }

    pub fn map<U>(self, mut convert: impl FnMut(T) -> U) -> Pointwise<U> {
        let affine = self.affine.map(|pair| pair.map(&mut convert));
        Pointwise { affine, snake: self.snake.map(|pair| pair.map(convert)), activation: self.activation }
    }
}

/// Vectors in flight at once, because Snake is one long chain of dependent steps.
const GROUP: usize = 4;
/// How far ahead a long signal is asked for.
const PREFETCH_FLOATS: usize = 512;

impl Pointwise<&[f32]> {
    /// Maps whole rows of `channels` values.
    #[inline(always)]
    pub(crate) fn apply<S: Simd>(&self, simd: S, input: &[f32], output: &mut [f32], channels: usize) {
        if self.affine.is_none() && self.snake.is_none() {
            return self.activation.apply(simd, Some(input), output);
        }
        for (input, output) in input.chunks_exact(channels).zip(output.chunks_exact_mut(channels)) {
            let grouped = channels - channels % (GROUP * S::LANES);
            for at in (0..grouped).step_by(GROUP * S::LANES) {
                for line in (0..GROUP * S::LANES).step_by(16) {
                    simd.prefetch(input.as_ptr().wrapping_add(at + line + PREFETCH_FLOATS).cast());
                }
                self.map_vectors::<S, GROUP>(simd, input, output, at..at + GROUP * S::LANES);
            }
            for at in (grouped..channels).step_by(S::LANES) {
                self.map_vectors::<S, 1>(simd, input, output, at..channels);
            }
        }
        self.activation.apply(simd, None, output);
    }

    /// The affine step and Snake, on the first `COUNT` vectors of some channels of a row.
    #[inline(always)]
    fn map_vectors<S: Simd, const COUNT: usize>(
        &self,
        simd: S,
        input: &[f32],
        output: &mut [f32],
        channels: Range<usize>,
    ) {
        macro_rules! load {
            ($values:expr, $index:expr) => {
                simd.load(&$values[channels.clone()][$index * S::LANES..])
            };
        }
        let mut vectors = [simd.splat(0.0); COUNT];
        for (index, x) in vectors.iter_mut().enumerate() {
            *x = load!(input, index);
        }
        if let Some([scale, shift]) = self.affine {
            for (index, x) in vectors.iter_mut().enumerate() {
                *x = simd.mul_add(*x, load!(scale, index), load!(shift, index));
            }
        }
        if let Some([frequency, gain]) = self.snake {
            for (index, x) in vectors.iter_mut().enumerate() {
                let wave = math::sine_squared(simd, simd.mul(*x, load!(frequency, index)));
                *x = simd.mul_add(wave, load!(gain, index), *x);
            }
        }
        for (index, x) in vectors.into_iter().enumerate() {
            simd.store(x, &mut output[channels.clone()][index * S::LANES..]);
        }
    }
}

/// Rows in a task: enough to outweigh taking it, few enough to stay in the first-level cache.
pub(crate) fn rows_per_task(channels: usize) -> usize {
    (4096 / channels).max(1)
}

/// Input 0 through a [`Pointwise`] whose parameters are the inputs with the given numbers.
pub struct PointwiseKernel {
    pub function: Pointwise<usize>,
    pub channels: usize,
    pub rows: usize,
}

impl Kernel for PointwiseKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.rows.div_ceil(rows_per_task(self.channels))
    }

    fn run(&self, task: usize, io: &Io<'_>, _scratch: &mut [f32]) {
        struct Rows<'a>(Pointwise<&'a [f32]>, &'a [f32], &'a mut [f32], usize);
        impl Vectorized for Rows<'_> {
            type Output = ();
            #[inline(always)]
            fn run<S: Simd>(self, simd: S) {
                self.0.apply(simd, self.1, self.2, self.3);
            }
        }
        let len = rows_per_task(self.channels) * self.channels;
        let range = task * len..((task + 1) * len).min(self.rows * self.channels);
        // SAFETY: the ranges of different tasks do not overlap.
        let output = unsafe { io.output(range.clone()) };
        dispatch(Rows(self.function.map(|index| io.input(index)), &io.input(0)[range], output, self.channels));
    }
}

/// The product of the two halves of each row of input 0, each through its own activation.
pub struct GateKernel {
    pub halves: [Activation; 2],
    /// Of the output.
    pub channels: usize,
    pub rows: usize,
}

impl Kernel for GateKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.rows.div_ceil(rows_per_task(self.channels))
    }

    fn scratch_len(&self) -> usize {
        self.channels
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        let (channels, count) = (self.channels, rows_per_task(self.channels));
        for row in task * count..((task + 1) * count).min(self.rows) {
            let (first, second) = io.input(0)[row * 2 * channels..][..2 * channels].split_at(channels);
            // SAFETY: each row belongs to one task.
            let output = unsafe { io.output(row * channels..(row + 1) * channels) };
            dispatch(Activate { activation: self.halves[0], input: Some(first), output });
            dispatch(Activate { activation: self.halves[1], input: Some(second), output: scratch });
            output.iter_mut().zip(&*scratch).for_each(|(value, gate)| *value *= gate);
        }
    }
}
