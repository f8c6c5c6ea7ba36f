//! The largest values of each row. ggml sorts the whole row for them.

use crate::{Io, Kernel};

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
        let keys: &mut [u64] = bytemuck::cast_slice_mut(scratch);
        for (index, (key, value)) in (0..).zip(keys.iter_mut().zip(&io.input(0)[task * self.row_len..])) {
            // These bits fall as the value rises, and give a place even to what is not a number.
            let falling = if value.is_sign_negative() { value.to_bits() } else { !value.to_bits() ^ 1 << 31 };
            *key = u64::from(falling) << 32 | index;
        }
        if self.count < self.row_len {
            keys.select_nth_unstable(self.count);
        }
        keys[..self.count].sort_unstable();
        // SAFETY: each row belongs to one task.
        let output = unsafe { io.output(task * self.count..(task + 1) * self.count) };
        output.iter_mut().zip(keys).for_each(|(index, key)| *index = f32::from_bits(*key as u32));
    }
}
