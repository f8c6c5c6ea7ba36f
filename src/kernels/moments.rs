//! The mean and variance of each channel over time, in two steps so that threads can share a long signal.

use crate::{
    Io, Kernel,
    simd::{Simd, Vectorized, dispatch},
};

/// Few enough rows that `f32` sums over them stay exact to about 1e-7, and that a second pass finds them in cache.
const CHUNK_ROWS: usize = 64;

#[derive(Clone, Copy)]
pub struct Moments {
    pub channels: usize,
    pub rows: usize,
}

impl Moments {
    pub fn chunks(self) -> usize {
        self.rows.div_ceil(CHUNK_ROWS)
    }

    fn rows_in(self, chunk: usize) -> usize {
        CHUNK_ROWS.min(self.rows - chunk * CHUNK_ROWS)
    }
}

/// From `[channels, rows]` to `[channels, 2, chunks]`: each chunk's means, and its sums of squared deviations.
pub struct ChunkMomentsKernel(pub Moments);

impl Kernel for ChunkMomentsKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.0.chunks()
    }

    fn run(&self, chunk: usize, io: &Io<'_>, _scratch: &mut [f32]) {
        let channels = self.0.channels;
        let rows = &io.input(0)[chunk * CHUNK_ROWS * channels..][..self.0.rows_in(chunk) * channels];
        // SAFETY: each chunk has its own part of the output.
        let (means, squares) =
            unsafe { io.output(2 * chunk * channels..2 * (chunk + 1) * channels) }.split_at_mut(channels);
        dispatch(Chunk { rows, means, squares });
    }
}

struct Chunk<'a> {
    rows: &'a [f32],
    means: &'a mut [f32],
    squares: &'a mut [f32],
}

impl Vectorized for Chunk<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { rows, means, squares } = self;
        let channels = means.len();
        means.fill(0.0);
        for row in rows.chunks_exact(channels) {
            means.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        }
        means.iter_mut().for_each(|sum| *sum /= (rows.len() / channels) as f32);
        let mut upcoming = rows.as_ptr_range().end;
        for at in (0..channels).step_by(S::LANES) {
            let (mean, mut sum) = (simd.load(&means[at..]), simd.splat(0.0));
            for row in rows.chunks_exact(channels) {
                // This pass finds its rows in the cache, which leaves the memory free for the next chunk.
                simd.prefetch(upcoming.cast());
                upcoming = upcoming.wrapping_add(S::LANES);
                let deviation = simd.sub(simd.load(&row[at..]), mean);
                sum = simd.mul_add(deviation, deviation, sum);
            }
            simd.store(sum, &mut squares[at..]);
        }
    }
}

/// From the chunks' moments to `[channels, 2]`: the means, and the variances.
pub struct MergeMomentsKernel(pub Moments);

impl Kernel for MergeMomentsKernel {
    fn tasks(&self, _threads: usize) -> usize {
        1
    }

    fn run(&self, _task: usize, io: &Io<'_>, _scratch: &mut [f32]) {
        let Moments { channels, rows } = self.0;
        // In `f64`, the mean of squares less the square of the mean loses nothing that `f32` could hold.
        let mut totals = vec![[0.0; 2]; channels];
        for (chunk, moments) in io.input(0).chunks_exact(2 * channels).enumerate() {
            let count = self.0.rows_in(chunk) as f64;
            for (total, (&mean, &squares)) in totals.iter_mut().zip(moments.iter().zip(&moments[channels..])) {
                total[0] += count * f64::from(mean);
                total[1] += count * f64::from(mean).powi(2) + f64::from(squares);
            }
        }
        // SAFETY: there is one task.
        let output = unsafe { io.output(0..2 * channels) };
        for (channel, total) in totals.into_iter().enumerate() {
            let [mean, mean_square] = total.map(|total| total / rows as f64);
            (output[channel], output[channels + channel]) = (mean as f32, (mean_square - mean * mean).max(0.0) as f32);
        }
    }
}
