//! Statistics over time: kernels of ours on the CPU and on CUDA, and elsewhere ggml's operations.

use breeze_kernels::{ChunkMomentsKernel, MergeMomentsKernel, Moments};

use super::Tensor;

impl Tensor<'_> {
    /// The scale and the shift that normalise each channel of `[channels, time]` over time, and then apply `affine`.
    pub fn instance_norm(self, affine: [Self; 2], epsilon: f32) -> [Self; 2] {
        self.instance_norm_on_cuda(affine, epsilon).unwrap_or_else(|| {
            let [mean, variance] = self.moments_over_time();
            let scale = affine[0] / (variance + epsilon).sqrt();
            [scale, affine[1] - mean * scale]
        })
    }

    /// The mean and the variance of each channel of `[channels, time]`, each as `[channels]`.
    pub fn moments_over_time(self) -> [Self; 2] {
        let [channels, rows, 1, 1] = self.shape() else { return [self.mismatch("moments", &[]); 2] };
        if !self.graph.device().is_cpu() {
            return self.moments_with_stock_operations();
        }
        let moments = Moments { channels, rows };
        let chunks = self.graph.kernel(ChunkMomentsKernel(moments), &[self], [channels, 2, moments.chunks(), 1]);
        self.graph.kernel(MergeMomentsKernel(moments), &[chunks], [channels, 2, 1, 1]).split(1)
    }

    fn moments_with_stock_operations(self) -> [Self; 2] {
        let series = self.transpose().contiguous();
        let mean = series.mean();
        [mean, (series - mean).square().mean()].map(|moment| moment.reshape(&[self.len(0)]))
    }
}

#[cfg(test)]
mod tests {
    use breeze_task::run_to_end;

    use crate::testing::{assert_close, session, wave};

    #[test]
    fn both_ways_match_plain_sums_even_far_from_zero() {
        for (channels, rows) in [(3, 2), (16, 64), (21, 1000)] {
            let mut signal = wave(channels, rows);
            signal.values.iter_mut().for_each(|value| *value += 100.0);
            let average = |channel: usize, term: &dyn Fn(f64) -> f64| {
                (0..rows).map(|row| term(f64::from(signal.row(row)[channel]))).sum::<f64>() / rows as f64
            };
            let means: Vec<f64> = (0..channels).map(|channel| average(channel, &|value| value)).collect();
            let variance = |channel| average(channel, &|value| (value - means[channel]).powi(2)) as f32;
            let expected: [Vec<f32>; 2] =
                [means.iter().map(|&mean| mean as f32).collect(), (0..channels).map(variance).collect()];
            let actual = run_to_end(session().run("test", [signal.input()], |_, [x]| {
                let ([a, b], [c, d]) = (x.moments_over_time(), x.moments_with_stock_operations());
                [a, b, c, d]
            }));
            for (actual, expected) in actual.unwrap().iter().zip(expected.iter().cycle()) {
                assert_close(&actual.values, expected, 1e-5);
            }
        }
    }
}
