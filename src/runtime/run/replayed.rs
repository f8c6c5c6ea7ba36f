//! The graphs that an engine keeps, to run them again without building them.

use super::{allocator::Allocator, program::Program};
use crate::{Device, Shape};

const MOST_GRAPHS: usize = 48;
/// Of activation memory; the graph used last stays whatever its size.
const MOST_BYTES: usize = 128 << 20;

#[derive(PartialEq)]
pub(crate) struct ReplayKey {
    pub name: &'static str,
    pub device: Device,
    pub variant: Vec<usize>,
    pub inputs: Vec<Shape>,
}

#[derive(Default)]
pub(crate) struct Replayed {
    /// Least recently used first.
    graphs: Vec<(ReplayKey, Program)>,
    /// The memory of graphs that are gone, for the next ones. Freeing it would make a GPU finish all its streams' work.
    spare: Vec<Allocator>,
}

impl Replayed {
    pub fn count_and_bytes(&self) -> (usize, usize) {
        (self.graphs.len(), self.graphs.iter().map(|(_, program)| program.bytes() + program.description_bytes()).sum())
    }

    pub fn take(&mut self, key: &ReplayKey) -> Option<Program> {
        let index = self.graphs.iter().rposition(|(other, _)| other == key)?;
        Some(self.graphs.remove(index).1)
    }

    pub fn take_spare(&mut self, device: Device) -> Option<Allocator> {
        let index = self.spare.iter().rposition(|allocator| allocator.device() == device)?;
        Some(self.spare.remove(index))
    }

    pub fn keep(&mut self, key: ReplayKey, program: Program, most_spare: usize) {
        let is_stale = |(other, program): &mut (ReplayKey, Program)| *other == key || !program.has_its_state();
        let mut gone: Vec<_> = self.graphs.extract_if(.., is_stale).collect();
        let mut bytes: usize = self.graphs.iter().map(|(_, program)| program.bytes()).sum::<usize>() + program.bytes();
        while self.graphs.len() >= MOST_GRAPHS || (bytes > MOST_BYTES && !self.graphs.is_empty()) {
            bytes -= self.graphs[0].1.bytes();
            gone.push(self.graphs.remove(0));
        }
        self.graphs.push((key, program));
        self.spare.extend(gone.into_iter().map(|(_, program)| program.into_allocator()));
        self.spare.truncate(most_spare);
    }

    pub fn forget_those_that_page(&mut self) {
        self.graphs.retain(|(_, program)| !program.pages());
    }
}
