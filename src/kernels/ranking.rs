//! The largest values of each row. ggml sorts the whole row for them.

use crate::{Io, Kernel, blocks::plain_data};

/// A token and its logit as one integer, which sorts several times faster: the likelier first, and then the earlier.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Rank(u64);
plain_data!(Rank);

impl Rank {
    #[inline]
    pub fn of((token, logit): (usize, f32)) -> Self {
        Self(u64::from(Self::reorder(logit.to_bits())) << 32 | token as u64)
    }

    #[inline]
    pub fn candidate(self) -> (usize, f32) {
        (self.0 as u32 as usize, f32::from_bits(Self::reorder((self.0 >> 32) as u32)))
    }

    /// Negative floats already descend as their bits rise. It is its own inverse.
    #[inline]
    fn reorder(bits: u32) -> u32 {
        if bits >> 31 == 0 { bits ^ (u32::MAX >> 1) } else { bits }
    }
}

/// From `[row_len, rows]` to the indices `[count, rows]`, as the bits of integers: largest first, and equals in order.
pub struct RankingKernel {
    pub row_len: usize,
    pub rows: usize,
    pub count: usize,
}

impl Kernel for RankingKernel {
    fn tasks(&self, _threads: usize) -> usize {
        self.rows
    }

    fn scratch_len(&self) -> usize {
        2 * self.row_len
    }

    fn run(&self, task: usize, io: &Io<'_>, scratch: &mut [f32]) {
        let keys: &mut [Rank] = bytemuck::cast_slice_mut(scratch);
        let candidates = io.input(0)[task * self.row_len..].iter().copied().enumerate();
        keys.iter_mut().zip(candidates).for_each(|(key, candidate)| *key = Rank::of(candidate));
        if self.count < self.row_len {
            keys.select_nth_unstable(self.count);
        }
        keys[..self.count].sort_unstable();
        // SAFETY: each row belongs to one task.
        let output = unsafe { io.output(task * self.count..(task + 1) * self.count) };
        output.iter_mut().zip(keys).for_each(|(index, key)| *index = f32::from_bits(key.candidate().0 as u32));
    }
}
