//! NumPy's legacy `randn`, so that a seed means the same here as after `numpy.random.seed` in the makers' code.

use breeze_runtime::Array;
use rand_mt::Mt;

#[derive(Clone)]
pub struct NumpyNoise {
    generator: Mt,
    /// Values come in pairs.
    spare: Option<f64>,
}

impl NumpyNoise {
    /// NumPy takes 32 bits; the higher ones are folded in.
    pub fn new(seed: u64) -> Self {
        Self { generator: Mt::new((seed ^ (seed >> 32)) as u32), spare: None }
    }

    /// `[channels, frames]`, drawn with time as the fast axis.
    pub fn latent(&mut self, channels: usize, frames: usize, deviation: f32) -> Array {
        let mut values = vec![0.0; channels * frames];
        for index in 0..values.len() {
            values[index % frames * channels + index / frames] = self.normal() as f32 * deviation;
        }
        Array::from_rows(channels, values)
    }

    /// Marsaglia's polar method.
    fn normal(&mut self) -> f64 {
        self.spare.take().unwrap_or_else(|| {
            loop {
                let [x, y] = [self.uniform(), self.uniform()].map(|uniform| 2.0 * uniform - 1.0);
                let square = x * x + y * y;
                if square > 0.0 && square < 1.0 {
                    let factor = (-2.0 * square.ln() / square).sqrt();
                    self.spare = Some(x * factor);
                    return y * factor;
                }
            }
        })
    }

    /// 53 bits from two draws.
    fn uniform(&mut self) -> f64 {
        let (high, low) = (self.generator.next_u32() >> 5, self.generator.next_u32() >> 6);
        (u64::from(high) << 26 | u64::from(low)) as f64 / (1_u64 << 53) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `numpy.random.seed(42)`, then `randn(2, 2)` and `randn(1, 1)`.
    #[test]
    fn draws_are_those_of_numpy_with_time_as_the_fast_axis() {
        let mut noise = NumpyNoise::new(42);
        assert_eq!(noise.latent(2, 2, 1.0).values, [0.496_714_14, 0.647_688_57, -0.138_264_3, 1.523_029_8]);
        assert_eq!(noise.latent(1, 1, 1.0).values, [-0.234_153_37]);
    }
}
