//! What a product multiplies, and how much room that takes in a panel of weights.

use crate::simd::NARROW;

/// Output channels in a panel. A panel is stored as `[PANEL, depth]`, so that it is read in one stream.
pub const PANEL: usize = 2 * NARROW;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Numbers {
    Floats = 1,
    /// 16 bits.
    Words = 2,
    /// 8 bits, which are exact to about 1e-2. The activations have [`crate::simd::BYTE_OFFSET`] added.
    Bytes = 4,
}

impl Numbers {
    pub const fn in_lane(self) -> usize {
        self as usize
    }

    pub const fn longest_run(self) -> usize {
        match self {
            Self::Floats => usize::MAX,
            Self::Words => 512,
            Self::Bytes => 256,
        }
    }

    /// The inputs that share a scale, among so many. `None` if they do not fill whole lanes, or make no run of a good length.
    pub fn run_len(self, inputs: usize) -> Option<usize> {
        if self == Self::Floats {
            return Some(inputs);
        }
        let (unit, longest) = (self.in_lane() * PANEL, self.longest_run());
        let lens = (unit..=longest).step_by(unit);
        lens.filter(|&len| inputs.is_multiple_of(len) && (len == inputs || 4 * len >= longest)).last()
    }

    /// Rows of a panel ahead of each run's weights: their scales, and what takes back the offsets.
    pub const fn header_rows(self) -> usize {
        self as usize / 2
    }

    /// The floats that a run of `len` inputs takes in a panel.
    pub const fn packed_len(self, len: usize) -> usize {
        (self.header_rows() + len / self.in_lane()) * PANEL
    }
}
