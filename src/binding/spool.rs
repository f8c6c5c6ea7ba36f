//! Samples that JavaScript has not copied out yet, which for `synthesize` is all of them until the end.
//!
//! Each block goes back to the system as soon as it is copied, so the audio is never held twice. Silence takes no memory.

use std::collections::VecDeque;

/// In samples. An allocation of this size has a mapping of its own, which a smaller one would leave with `malloc`.
const BLOCK: usize = 1 << 18;
/// Up to here chunks are kept as they come: a stream's reader keeps up, and a short text has few.
const FEW_PARTS: usize = 8;

enum Part {
    Samples(Vec<f32>),
    Silence(usize),
}

#[derive(Default)]
pub struct Spool {
    parts: VecDeque<Part>,
    /// Samples of the first part that were already read.
    spent: usize,
}

impl Spool {
    pub fn push(&mut self, samples: Vec<f32>, silence_after: usize) {
        let parts = self.parts.len();
        match self.parts.back_mut() {
            _ if samples.is_empty() => {}
            Some(Part::Samples(block)) if block.capacity() - block.len() >= samples.len() => block.extend(samples),
            _ if parts < FEW_PARTS => self.parts.push_back(Part::Samples(samples)),
            _ => {
                let mut block = Vec::with_capacity(BLOCK.max(samples.len()));
                block.extend(samples);
                self.parts.push_back(Part::Samples(block));
            }
        }
        if silence_after > 0 {
            if let Some(Part::Samples(block)) = self.parts.back_mut() {
                block.shrink_to_fit();
            }
            self.parts.push_back(Part::Silence(silence_after));
        }
    }

    /// Moves the next samples into `zeros`, as bytes. Silence is skipped, so that its pages need never be touched.
    pub fn read(&mut self, mut zeros: &mut [u8]) {
        while let Some(part) = self.parts.front() {
            let len = match part {
                Part::Samples(samples) => samples.len(),
                Part::Silence(len) => *len,
            };
            let count = (len - self.spent).min(zeros.len() / size_of::<f32>());
            let (filled, rest) = zeros.split_at_mut(count * size_of::<f32>());
            if let Part::Samples(samples) = part {
                filled.copy_from_slice(bytemuck::cast_slice(&samples[self.spent..][..count]));
            }
            (zeros, self.spent) = (rest, self.spent + count);
            if self.spent < len {
                return;
            }
            self.parts.pop_front();
            self.spent = 0;
        }
    }
}
