//! Changes the sample rate of a stream with a windowed-sinc filter, on rubato.

use std::ops::RangeInclusive;

use breeze_error::{Error, Result, ensure, error};
use rubato::{
    Adjustable, Async, FixedAsync, Resampler as _, Resizable, SincInterpolationParameters, SincInterpolationType,
    WindowFunction, audioadapter_buffers::direct::InterleavedSlice,
};

pub const SAMPLE_RATES: RangeInclusive<u32> = 8_000..=192_000;

/// The filter's length at the lower rate, and its half-amplitude point as a share of that rate's Nyquist frequency.
/// They follow soxr's HQ preset, which the models were trained with: flat to 0.913, closed at 1.
const TAPS: usize = 192;
const CUTOFF: f32 = 0.9565;
/// Rates in a simple ratio get one filter for each phase that occurs, if that table stays within this many values.
const MAX_EXACT_TABLE: usize = 1 << 18;
/// Other rates interpolate between this many phases, at four times the work.
const INTERPOLATED_PHASES: usize = 64;
/// Output samples per step. A fixed size makes the result independent of how the input is cut.
const BLOCK: usize = 64;

/// Output sample `k` is the input's value at time `k / to`. The last few milliseconds wait for more input or a flush.
pub struct Resampler {
    /// `None` when the rates are equal.
    filter: Option<Filter>,
}

impl Resampler {
    pub fn new(from: u32, to: u32) -> Result<Self> {
        for rate in [from, to] {
            ensure!(
                SAMPLE_RATES.contains(&rate),
                InvalidOption,
                "A sample rate must be from {} to {} Hz, not {rate}",
                SAMPLE_RATES.start(),
                SAMPLE_RATES.end()
            );
        }
        Ok(Self { filter: (from != to).then(|| Filter::new(from, to)).transpose()? })
    }

    pub fn push(&mut self, samples: &[f32]) -> Result<Vec<f32>> {
        self.filter.as_mut().map_or_else(|| Ok(samples.to_vec()), |filter| filter.push(samples))
    }

    /// Ends the stream, which then has `ceil(input * to / from)` samples, and starts a new one.
    pub fn flush(&mut self) -> Result<Vec<f32>> {
        self.filter.as_mut().map_or_else(|| Ok(Vec::new()), Filter::flush)
    }
}

struct Filter {
    sinc: Async<f32>,
    from: u32,
    to: u32,
    /// How far before the first input sample rubato starts, in input samples.
    lead: f64,
    stream: Stream,
}

#[derive(Default)]
struct Stream {
    /// Less than one step of input.
    pending: Vec<f32>,
    /// Outputs from before time zero that are still to be dropped.
    early: usize,
    received: u64,
    sent: u64,
}

impl Filter {
    fn new(from: u32, to: u32) -> Result<Self> {
        // rubato rounds the length to a multiple of 8; `lead` needs the true one.
        let taps = (TAPS * from as usize).div_ceil(from.min(to) as usize).next_multiple_of(8);
        let exact_phases = (to / greatest_common_divisor(from, to)) as usize;
        let (phases, interpolation) = if exact_phases * taps <= MAX_EXACT_TABLE {
            (exact_phases, SincInterpolationType::Nearest)
        } else {
            (INTERPOLATED_PHASES, SincInterpolationType::Cubic)
        };
        let parameters = SincInterpolationParameters {
            sinc_len: taps,
            f_cutoff: Some(CUTOFF),
            oversampling_factor: phases,
            interpolation,
            window: WindowFunction::BlackmanHarris,
        };
        // `restart` needs the ratio to be adjustable by a little over a factor of two.
        let sinc = Async::new_sinc(f64::from(to) / f64::from(from), 3.0, &parameters, BLOCK, 1, FixedAsync::Output)
            .map_err(internal)?;
        let lead = taps as f64 / 2.0 - 1.0 / phases as f64;
        let mut filter = Self { sinc, from, to, lead, stream: Stream::default() };
        filter.restart()?;
        Ok(filter)
    }

    /// rubato's delay is not a whole number of output samples. One first output, made with a longer stride, takes
    /// up the fraction; what is left of the delay can then be dropped exactly.
    fn restart(&mut self) -> Result<()> {
        let stride = f64::from(self.from) / f64::from(self.to);
        let early = (self.lead / stride).floor() - 1.0;
        self.stream = Stream { early: early as usize, ..Stream::default() };
        self.sinc.reset();
        self.set_pace(1.0 / (self.lead - early * stride), 1)
    }

    fn set_pace(&mut self, ratio: f64, block: usize) -> Result<()> {
        self.sinc.set_resample_ratio(ratio, false).and_then(|()| self.sinc.set_chunk_size(block)).map_err(internal)
    }

    fn push(&mut self, mut samples: &[f32]) -> Result<Vec<f32>> {
        self.stream.received += samples.len() as u64;
        let mut output = Vec::with_capacity(self.owed());
        while let Some((head, rest)) = samples.split_at_checked(self.missing_input()) {
            self.stream.pending.extend_from_slice(head);
            self.step(&mut output)?;
            samples = rest;
        }
        self.stream.pending.extend_from_slice(samples);
        self.stream.sent += output.len() as u64;
        Ok(output)
    }

    fn flush(&mut self) -> Result<Vec<f32>> {
        let owed = self.owed();
        let mut output = Vec::new();
        while output.len() < owed {
            self.stream.pending.resize(self.sinc.input_frames_next(), 0.0);
            self.step(&mut output)?;
        }
        output.truncate(owed);
        self.restart()?;
        Ok(output)
    }

    fn missing_input(&self) -> usize {
        self.sinc.input_frames_next() - self.stream.pending.len()
    }

    /// The output that the input so far amounts to, less what was sent.
    fn owed(&self) -> usize {
        ((self.stream.received * u64::from(self.to)).div_ceil(self.from.into()) - self.stream.sent) as usize
    }

    fn step(&mut self, output: &mut Vec<f32>) -> Result<()> {
        let Stream { pending, early, .. } = &mut self.stream;
        let mut block = [0.0; BLOCK];
        let source = InterleavedSlice::new(pending.as_slice(), 1, pending.len()).map_err(internal)?;
        let mut sink = InterleavedSlice::new_mut(&mut block[..], 1, BLOCK).map_err(internal)?;
        let (_, made) = self.sinc.process_into_buffer(&source, &mut sink, None).map_err(internal)?;
        pending.clear();
        let dropped = made.min(*early);
        *early -= dropped;
        output.extend_from_slice(&block[dropped..made]);
        let was_first_step = made < BLOCK;
        if was_first_step { self.set_pace(f64::from(self.to) / f64::from(self.from), BLOCK) } else { Ok(()) }
    }
}

fn greatest_common_divisor(first: u32, second: u32) -> u32 {
    if second == 0 { first } else { greatest_common_divisor(second, first % second) }
}

fn internal(cause: impl std::fmt::Display) -> Error {
    error!(Internal, "Resampling failed: {cause}")
}
