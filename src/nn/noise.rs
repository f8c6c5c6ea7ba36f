//! Random numbers by position, so that windows, slices and other requests cannot change what an utterance draws.

use rand::{RngExt, SeedableRng};
use rand_distr::StandardNormal;
use rand_pcg::Pcg64Mcg;

#[derive(Clone, Copy, Debug)]
pub struct Noise(u64);

impl Noise {
    pub fn new(seed: u64) -> Self {
        Self(seed)
    }

    /// An independent source for a piece, a stage or a frame.
    pub fn at(self, position: usize) -> Self {
        Self(Pcg64Mcg::seed_from_u64(self.generator().random::<u64>() ^ position as u64).random())
    }

    /// Endless values of deviation 1, the same on every call.
    pub fn normal(self) -> impl Iterator<Item = f32> {
        self.generator().sample_iter(StandardNormal)
    }

    /// Endless values in `0..1`, the same on every call.
    pub fn uniform(self) -> impl Iterator<Item = f32> {
        self.generator().random_iter()
    }

    fn generator(self) -> Pcg64Mcg {
        Pcg64Mcg::seed_from_u64(self.0)
    }
}
