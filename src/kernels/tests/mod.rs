//! Each kernel against plain `f64` loops, on every instruction set that this CPU has.

mod attention;
mod steps;

use half::f16;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::*;
use crate::{numbers::Numbers, scheme::Method, simd::with_each_instruction_set, transform::Transform};

fn random(generator: &mut Pcg64, len: usize) -> Vec<f32> {
    (0..len).map(|_| generator.random_range(-1.0..1.0)).collect()
}

/// Runs the tasks backwards over NaN, so that unwritten output, stale scratch and reliance on order all show.
fn run(kernel: &dyn Kernel, inputs: &[&[f32]], len: usize, threads: usize) -> Vec<f32> {
    let mut output = vec![f32::NAN; len];
    // SAFETY: the output is this function's own, and tasks run one at a time.
    let io = unsafe { Io::new(inputs, output.as_mut_slice(), threads) };
    for task in (0..kernel.tasks(threads)).rev() {
        let scratch = &mut vec![f32::NAN; kernel.scratch_len()];
        kernel.prepare(&io, scratch);
        kernel.run(task, &io, scratch);
    }
    output
}

fn relative_error(actual: &[f32], expected: &[f64]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let error: f64 = actual.iter().zip(expected).map(|(&a, e)| (f64::from(a) - e).powi(2)).sum();
    (error / expected.iter().map(|e| e * e).sum::<f64>()).sqrt()
}

fn exact(activation: Activation, x: f64) -> f64 {
    match activation {
        Activation::Identity => x,
        Activation::LeakyRelu(slope) => x.max(0.0) + f64::from(slope) * x.min(0.0),
        Activation::Tanh => x.tanh(),
        Activation::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Activation::Silu => x / (1.0 + (-x).exp()),
        Activation::Elu => x.max(0.0) + x.min(0.0).exp_m1(),
        Activation::Mish => x * x.exp().ln_1p().tanh(),
        Activation::Gelu => x * 0.5 * (1.0 + libm::erf(x / 2f64.sqrt())),
        Activation::GeluTanh => {
            x * 0.5 * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        }
    }
}

#[test]
fn activations_are_within_a_millionth() {
    use Activation::*;
    let input: Vec<f32> = (-6001..6002).map(|step| step as f32 * 0.002).chain([-500.0, -90.0, 90.0, 500.0]).collect();
    with_each_instruction_set(|| {
        for activation in
            [Identity, LeakyRelu(0.1), LeakyRelu(-0.5), LeakyRelu(2.0), Tanh, Sigmoid, Silu, Elu, Mish, Gelu, GeluTanh]
        {
            let kernel = PointwiseKernel { function: activation.into(), channels: 1, rows: input.len() };
            for (&x, actual) in input.iter().zip(run(&kernel, &[&input], input.len(), 2)) {
                let expected = exact(activation, x.into());
                let error = (f64::from(actual) - expected).abs() / expected.abs().max(1.0);
                assert!(error < 1e-6, "{activation:?}({x}) = {actual}, not {expected}");
            }
        }
    });
}

#[test]
fn snake_is_within_a_millionth_over_many_periods() {
    let input: Vec<f32> = (-20_000..20_000).map(|step| step as f32 * 0.0123).collect();
    let kernel = PointwiseKernel { function: Pointwise::snake(1, 2), channels: 1, rows: input.len() };
    with_each_instruction_set(|| {
        for (&x, actual) in input.iter().zip(run(&kernel, &[&input, &[2.0], &[0.5]], input.len(), 1)) {
            let expected = f64::from(x) + 0.5 * (2.0 * f64::from(x)).sin().powi(2);
            assert!((f64::from(actual) - expected).abs() < 1e-6 * expected.abs().max(1.0), "snake({x}) = {actual}");
        }
    });
}

#[test]
fn a_gate_multiplies_the_halves_of_each_row() {
    let (channels, rows) = (21, 400);
    let input = random(&mut Pcg64::seed_from_u64(1), 2 * channels * rows);
    let gate =
        |row: &[f32], at: usize| f64::from(row[at]).tanh() * exact(Activation::Sigmoid, row[channels + at].into());
    let expected: Vec<f64> = input.chunks(2 * channels).flat_map(|row| (0..channels).map(|at| gate(row, at))).collect();
    let kernel = GateKernel { halves: [Activation::Tanh, Activation::Sigmoid], channels, rows };
    with_each_instruction_set(|| {
        assert!(relative_error(&run(&kernel, &[&input], channels * rows, 2), &expected) < 1e-6)
    });
}

#[test]
fn layer_norm_matches_plain_loops_far_from_zero_too() {
    let generator = &mut Pcg64::seed_from_u64(6);
    for (channels, rows, offset) in [(1, 3, 0.0), (7, 5, 0.0), (512, 21, 0.0), (5001, 2, 0.0), (83, 60, 3.0)] {
        let [mut signal, scale, shift] = [channels * rows, channels, channels].map(|len| random(generator, len));
        signal.iter_mut().for_each(|value| *value += offset);
        let normalized = |row: &[f32]| {
            let mean = row.iter().map(|&value| f64::from(value)).sum::<f64>() / channels as f64;
            let variance = row.iter().map(|&value| (f64::from(value) - mean).powi(2)).sum::<f64>() / channels as f64;
            let standard = |at: usize| (f64::from(row[at]) - mean) / (variance + 0.01).sqrt();
            let affine = |at: usize| standard(at) * f64::from(scale[at]) + f64::from(shift[at]);
            (0..channels).map(|at| exact(Activation::Mish, affine(at))).collect::<Vec<_>>()
        };
        let expected: Vec<f64> = signal.chunks(channels).flat_map(normalized).collect();
        let kernel = LayerNormKernel { channels, rows, epsilon: 0.01, activation: Activation::Mish };
        with_each_instruction_set(|| {
            let error = relative_error(&run(&kernel, &[&signal, &scale, &shift], expected.len(), 2), &expected);
            assert!(error < 1e-6, "{channels} channels: {error}");
        });
    }
}

/// Checks one convolution with everything fused, and returns its error.
fn check_convolution(generator: &mut Pcg64, scheme: ConvScheme, extent: ConvExtent) -> f64 {
    let ConvShape { inputs, outputs, taps, dilation, stride } = scheme.shape;
    let ConvExtent { input_rows, output_rows, padding, batch } = extent;
    let len = outputs * output_rows * batch;
    let fused = generator.random_bool(0.5);
    let [signal, weights, bias, scale, shift, frequency, gain, first, second] =
        [inputs * input_rows * batch, outputs * inputs * taps, outputs, inputs, inputs, inputs, inputs, len, len]
            .map(|len| random(generator, len));

    let before = |(index, &x): (usize, &f32)| {
        let [scale, shift, frequency, gain] =
            [&scale, &shift, &frequency, &gain].map(|of| f64::from(of[index % inputs]));
        let scaled = f64::from(x) * scale + shift;
        if fused {
            exact(Activation::LeakyRelu(0.1), scaled + gain * (frequency * scaled).sin().powi(2))
        } else {
            x.into()
        }
    };
    let activated: Vec<f64> = signal.iter().enumerate().map(before).collect();
    let expected = (0..len).map(|index| {
        let (output, row, item) = (index % outputs, index / outputs % output_rows, index / outputs / output_rows);
        let mut sum = f64::from(bias[output]);
        for tap in 0..taps {
            let source = (row * stride + tap * dilation).wrapping_sub(padding);
            for input in (0..inputs).filter(|_| source < input_rows) {
                let weight = f64::from(weights[(output * inputs + input) * taps + tap]);
                sum += weight * activated[(item * input_rows + source) * inputs + input];
            }
        }
        if fused { (exact(Activation::Silu, sum) + f64::from(first[index] + second[index])) * 0.5 } else { sum }
    });
    let expected: Vec<f64> = expected.collect();

    let mut packed = vec![f32::NAN; scheme.packed_len()];
    scheme.pack(&mut packed, |output, filter| {
        filter.copy_from_slice(&weights[output * inputs * taps..][..inputs * taps])
    });
    let before = Pointwise { affine: Some([3, 4]), snake: Some([5, 6]), activation: Activation::LeakyRelu(0.1) };
    let fusion = Fusion { before, after: Activation::Silu, residuals: [Some(7), Some(8)], scale: 0.5 };
    let kernel = ConvKernel::new(scheme, extent, Some(2), if fused { fusion } else { Fusion::default() });
    let tensors = [&signal, &packed, &bias, &scale, &shift, &frequency, &gain, &first, &second].map(Vec::as_slice);
    let mut worst: f64 = 0.0;
    with_each_instruction_set(|| {
        let actual = run(&kernel, &tensors, len, 1);
        assert!(actual == run(&kernel, &tensors, len, 3), "the thread count changed the result");
        worst = worst.max(relative_error(&actual, &expected));
    });
    worst
}

fn random_extent(generator: &mut Pcg64, span: usize) -> ConvExtent {
    let longest = if generator.random_bool(0.3) { 4 } else { 500 };
    ConvExtent {
        input_rows: generator.random_range(1..longest),
        output_rows: generator.random_range(1..longest),
        padding: generator.random_range(0..span),
        batch: generator.random_range(1..3),
    }
}

#[test]
fn direct_convolution_matches_plain_loops() {
    let generator = &mut Pcg64::seed_from_u64(2);
    for case in 0..120 {
        let shape = ConvShape {
            inputs: generator.random_range(1..40),
            outputs: if case % 6 == 0 { 1 } else { generator.random_range(1..150) },
            taps: generator.random_range(1..9),
            dilation: generator.random_range(1..4),
            stride: generator.random_range(1..4),
        };
        let extent = random_extent(generator, shape.span());
        let error = check_convolution(generator, ConvScheme::direct(shape, Precision::Exact), extent);
        assert!(error < 1e-6, "{shape:?} {extent:?}: {error}");
    }
}

#[test]
fn winograd_convolution_matches_plain_loops() {
    let generator = &mut Pcg64::seed_from_u64(3);
    for (points, tolerance) in [(6, 1e-5), (8, 1e-5), (10, 1e-5), (16, 1e-4)] {
        for (taps, dilation) in
            [2, 3, 5, 7, 11].into_iter().flat_map(|taps| [1, 2, 5, 7, 12].map(|dilation| (taps, dilation)))
        {
            let (inputs, outputs) = (8 * generator.random_range(1..5), generator.random_range(16..150));
            let shape = ConvShape { inputs, outputs, taps, dilation, stride: 1 };
            let method = Method::Transformed(Transform::winograd(points, taps));
            let extent = random_extent(generator, shape.span());
            let error = check_convolution(generator, ConvScheme::new(shape, method, Numbers::Floats), extent);
            assert!(error < tolerance, "{points} points, {shape:?} {extent:?}: {error}");
        }
    }
}

#[test]
fn fourier_convolution_matches_plain_loops_in_floats_and_in_words() {
    let generator = &mut Pcg64::seed_from_u64(7);
    for (numbers, tolerance) in [(Numbers::Floats, 1e-6), (Numbers::Words, 2e-4)] {
        for (len, taps, dilation) in
            [(16, 2, 1), (16, 5, 6), (16, 7, 1), (32, 7, 12), (32, 11, 1), (32, 11, 5), (32, 16, 2)]
        {
            let (inputs, outputs) = (32 * generator.random_range(1..4), generator.random_range(16..100));
            let shape = ConvShape { inputs, outputs, taps, dilation, stride: 1 };
            let (method, extent) =
                (Method::Transformed(Transform::fourier(len, taps)), random_extent(generator, shape.span()));
            let error = check_convolution(generator, ConvScheme::new(shape, method, numbers), extent);
            assert!(error < tolerance, "{numbers:?}, {len} rows, {shape:?} {extent:?}: {error}");
        }
    }
}

#[test]
fn whatever_is_chosen_for_fine_precision_matches_plain_loops() {
    let generator = &mut Pcg64::seed_from_u64(8);
    let shapes = [
        (32, 1, 1, 1),
        (64, 2, 1, 1),
        (96, 3, 2, 1),
        (24, 3, 1, 1),
        (64, 4, 1, 2),
        (32, 19, 1, 1),
        (1024, 2, 1, 1),
        (640, 2, 3, 1),
    ];
    for (inputs, taps, dilation, stride) in shapes {
        let shape = ConvShape { inputs, outputs: generator.random_range(16..80), taps, dilation, stride };
        for choose in [ConvScheme::direct, ConvScheme::fewest_multiplications] {
            let extent =
                ConvExtent { output_rows: generator.random_range(1..90), ..random_extent(generator, shape.span()) };
            let error = check_convolution(generator, choose(shape, Precision::Fine), extent);
            assert!(error < 4e-4, "{shape:?} {extent:?}: {error}");
        }
    }
}

/// The worst cases for a sum are a row that is its filter, and one whose length is all in one value.
#[test]
fn integers_do_not_overflow_and_do_not_hide_what_is_not_finite() {
    const INPUTS: usize = 512;
    let spike = |value: f32| (0..INPUTS).map(|at| if at == 77 { value } else { 0.0 }).collect::<Vec<_>>();
    let rows = [vec![1.0; INPUTS], vec![-1e-9; INPUTS], spike(-3e9), spike(f32::NAN), spike(f32::INFINITY)].concat();
    let (extent, weights) = (ConvExtent { input_rows: 5, output_rows: 5, padding: 0, batch: 1 }, rows.repeat(4));
    for (numbers, tolerance) in [(Numbers::Words, 1e-3), (Numbers::Bytes, 1e-2)] {
        let scheme = ConvScheme::new(
            ConvShape::pointwise(INPUTS, 16),
            Method::Stored(std::sync::Arc::new(Stored::F32)),
            numbers,
        );
        let kernel = ConvKernel::new(scheme, extent, None, Fusion::default());
        with_each_instruction_set(|| {
            for (at, actual) in run(&kernel, &[&rows, &weights], 5 * 16, 1).into_iter().enumerate() {
                let pairs = rows[at / 16 * INPUTS..].iter().zip(&weights[at % 16 * INPUTS..][..INPUTS]);
                let expected: f64 = pairs.map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
                let is_right = if expected.is_finite() {
                    (f64::from(actual) / expected - 1.0).abs() < tolerance
                } else {
                    !actual.is_finite()
                };
                assert!(is_right, "{numbers:?} at {at}: {actual}, not {expected}");
            }
        });
    }
}

#[test]
fn depthwise_convolution_matches_plain_loops() {
    let generator = &mut Pcg64::seed_from_u64(4);
    for (channels, taps, dilation) in [(1, 3, 1), (19, 7, 1), (32, 3, 9)] {
        let extent = random_extent(generator, taps * dilation);
        let ConvExtent { input_rows, output_rows, padding, batch } = extent;
        let [signal, weights, bias] = [input_rows * batch, taps, 1].map(|rows| random(generator, rows * channels));
        let expected = (0..channels * output_rows * batch).map(|index| {
            let (channel, row, item) =
                (index % channels, index / channels % output_rows, index / channels / output_rows);
            let term = |tap: usize| {
                let source = (row + tap * dilation).checked_sub(padding).filter(|&source| source < input_rows)?;
                Some(f64::from(
                    weights[tap * channels + channel] * signal[(item * input_rows + source) * channels + channel],
                ))
            };
            f64::from(bias[channel]) + (0..taps).filter_map(term).sum::<f64>()
        });
        let expected: Vec<f64> = expected.collect();
        let kernel = DepthwiseKernel { channels, dilation, extent, repeats_edges: false };
        with_each_instruction_set(|| {
            assert!(relative_error(&run(&kernel, &[&signal, &weights, &bias], expected.len(), 2), &expected) < 1e-6);
        });
    }
}

/// A type of each layout.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Stored {
    F32,
    F16,
    Q8_0,
}

impl Stored {
    fn encode(self, values: &[f32]) -> Vec<u8> {
        let scaled = |block: &[f32]| {
            let scale = f16::from_f32(block.iter().fold(0.0, |peak, value| value.abs().max(peak)) / 127.0);
            let bytes = block.iter().map(|value| (value / scale.to_f32()).round() as i8 as u8);
            scale.to_le_bytes().into_iter().chain(bytes).collect::<Vec<_>>()
        };
        match self {
            Self::F32 => bytemuck::cast_slice(values).into(),
            Self::F16 => values.iter().flat_map(|&value| f16::from_f32(value).to_le_bytes()).collect(),
            Self::Q8_0 => values.chunks(32).flat_map(scaled).collect(),
        }
    }
}

impl Encoding for Stored {
    fn layout(&self) -> Layout {
        [Layout::Floats, Layout::Other, Layout::ScaledBytes][*self as usize]
    }

    fn block(&self) -> (usize, usize) {
        [(1, 4), (1, 2), (32, 34)][*self as usize]
    }

    fn decode(&self, bytes: &[u8], values: &mut [f32]) {
        let (block_len, block_bytes) = self.block();
        for (at, value) in values.iter_mut().enumerate() {
            let block = &bytes[at / block_len * block_bytes..][..block_bytes];
            let half = f16::from_le_bytes([block[0], block[1]]).to_f32();
            *value = match self {
                Self::F32 => bytemuck::pod_read_unaligned(block),
                Self::F16 => half,
                Self::Q8_0 => half * f32::from(block[2 + at % 32] as i8),
            };
        }
    }
}

#[test]
fn dense_layers_on_stored_weights_match_their_decoded_values() {
    use Stored::*;
    let generator = &mut Pcg64::seed_from_u64(5);
    // Every height of a tile and width of a band, and a layer so deep that its bands are narrower.
    let shapes = (1..=7).flat_map(|rows| [16, 32, 48, 64, 144].map(|outputs| (64, outputs, rows, 1)));
    let shapes = shapes.chain([(96, 48, 151, 2), (2080, 112, 7, 1), (768, 80, 20, 1)]);
    let cases = shapes.flat_map(|shape| [F32, F16, Q8_0].map(|dtype| (dtype, shape)));
    for (dtype, (inputs, outputs, rows, batch)) in cases.chain([(F32, (24, 80, 1, 2)), (F16, (40, 48, 7, 2))]) {
        let scheme = ConvScheme::stored(inputs, outputs, dtype, Precision::Exact).unwrap();
        let (mut weights, mut stored) = (random(generator, inputs * outputs), vec![0.0_f32; scheme.packed_len()]);
        bytemuck::cast_slice_mut(&mut stored).copy_from_slice(&dtype.encode(&weights));
        dtype.decode(bytemuck::cast_slice(&stored), &mut weights);
        // Each row has a scale of its own, and one is silent.
        let mut signal = random(generator, inputs * rows * batch);
        signal.iter_mut().enumerate().for_each(|(at, value)| *value *= ((at / inputs + 1) % 5) as f32);
        let dot =
            |row: &[f32], filter: &[f32]| row.iter().zip(filter).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum();
        let expected: Vec<f64> =
            signal.chunks(inputs).flat_map(|row| weights.chunks(inputs).map(move |filter| dot(row, filter))).collect();
        let extent = ConvExtent { input_rows: rows, output_rows: rows, padding: 0, batch };
        // Rounding activations to 16 bits costs one part in 65,534 of a row's peak, and to 8 bits, one in 254 of a block's.
        let [exact, fine] = if dtype == Q8_0 { [3e-5, 6e-3] } else { [1e-6, 3e-4] };
        for (precision, tolerance) in [(Precision::Exact, exact), (Precision::Fine, fine), (Precision::Coarse, 1e-2)] {
            with_each_instruction_set(|| {
                let Some(scheme) = ConvScheme::stored(inputs, outputs, dtype, precision) else {
                    return assert!(
                        dtype == Q8_0 && cfg!(target_arch = "aarch64") && !simd::multiplies(Numbers::Bytes)
                    );
                };
                let kernel = ConvKernel::new(scheme.clone(), extent, None, Fusion::default());
                let actual = run(&kernel, &[&signal, &stored], expected.len(), 3);
                if let Some(scheme) = scheme.packed_in_bytes() {
                    let mut packed = vec![f32::NAN; scheme.packed_len()];
                    scheme.pack(&mut packed, |output, filter| {
                        filter.copy_from_slice(&weights[output * inputs..][..inputs])
                    });
                    let kernel = ConvKernel::new(scheme, extent, None, Fusion::default());
                    assert!(actual == run(&kernel, &[&signal, &packed], expected.len(), 2), "packing changed it");
                }
                let error = relative_error(&actual, &expected);
                assert!(error < tolerance, "{dtype:?}, {precision:?}, {inputs} by {outputs}, {rows} rows: {error}");
                assert!(actual == run(&kernel, &[&signal, &stored], expected.len(), 1), "the thread count changed it");
            });
        }
    }
}
