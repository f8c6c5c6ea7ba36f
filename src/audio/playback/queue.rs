//! The samples that wait for a sound device, and how many of them have been heard.

use std::collections::VecDeque;

/// All counts are of samples at the device's rate.
#[derive(Default)]
pub struct Queue {
    parts: VecDeque<Vec<f32>>,
    /// Of the first part.
    spent: usize,
    waiting: usize,
    /// What the device holds before it is heard.
    pub delay: usize,
    /// All that the device has taken, the zeros that stood in for missing samples too.
    pub asked: u64,
    /// Where in those the stretches of real samples lie that may not have been heard yet.
    in_flight: VecDeque<std::ops::Range<u64>>,
    given: u64,
    /// `asked` just after the last real sample.
    last_given_at: u64,
}

impl Queue {
    pub fn push(&mut self, samples: Vec<f32>) {
        self.waiting += samples.len();
        self.parts.push_back(samples);
    }

    /// Drops what waits.
    pub fn clear(&mut self) {
        (self.parts, self.spent, self.waiting) = Default::default();
    }

    /// Replaces as many of the zeros as it can, or none while `is_held`.
    pub fn take(&mut self, zeros: &mut [f32], is_held: bool) {
        let mut filled = 0;
        while let Some(part) = self.parts.front().filter(|_| !is_held && filled < zeros.len()) {
            let count = (part.len() - self.spent).min(zeros.len() - filled);
            zeros[filled..][..count].copy_from_slice(&part[self.spent..][..count]);
            (filled, self.spent) = (filled + count, self.spent + count);
            if self.spent == part.len() {
                self.parts.pop_front();
                self.spent = 0;
            }
        }
        if filled > 0 {
            self.last_given_at = self.asked + filled as u64;
            self.in_flight.push_back(self.asked..self.last_given_at);
        }
        self.waiting -= filled;
        self.given += filled as u64;
        self.asked += zeros.len() as u64;
        let now = self.now();
        self.in_flight.retain(|stretch| stretch.end > now);
    }

    pub fn heard(&self) -> u64 {
        self.given - self.in_flight.iter().map(|stretch| stretch.end - stretch.start.max(self.now())).sum::<u64>()
    }

    /// For how long nothing has been heard, if nothing is left to hear.
    pub fn silent_for(&self) -> Option<u64> {
        self.now().checked_sub(self.last_given_at).filter(|_| self.waiting == 0)
    }

    /// The place in `asked` that is being heard.
    fn now(&self) -> u64 {
        self.asked.saturating_sub(self.delay as u64)
    }
}
