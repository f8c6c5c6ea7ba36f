//! What a dry run learns. The model speaks as usual, but its graphs are only built and measured, and give zeros.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::split::Groups;
use crate::{
    PerSide, Weight,
    graph::{Recording, needs::Needs},
    tensors::state::StateMemory,
};

#[derive(Default)]
pub struct Rehearsal {
    /// How often each weight is read, by its id.
    reads: HashMap<usize, usize>,
    seen: HashSet<Vec<usize>>,
    /// Each distinct block's weights, in order of first use.
    pub(crate) blocks: Vec<Vec<Weight>>,
    /// The most of any graph: see [`Recording::exchanged_bytes`].
    pub(crate) exchanged_bytes: usize,
    pub(crate) state_bytes: PerSide<usize>,
    /// Of the stages on a GPU.
    pub(crate) groups: Groups,
    /// Of the graphs on a GPU.
    pub(crate) needs: Needs,
}

impl Rehearsal {
    pub(crate) fn record_graph(&mut self, recording: &Recording, states: &[Arc<StateMemory>], activation_bytes: usize) {
        self.groups.record_graph(recording, states, activation_bytes);
        if !recording.device.is_cpu() {
            self.needs.extend(recording.needs());
        }
        for block in &recording.blocks {
            let weights = block.weights.iter().map(|&number| &recording.weights[number].0);
            if self.seen.insert(weights.clone().map(Weight::id).collect()) {
                self.blocks.push(weights.cloned().collect());
            }
        }
    }

    pub(crate) fn record_run(&mut self, recording: &Recording) {
        for &number in recording.blocks.iter().flat_map(|block| &block.weights) {
            *self.reads.entry(recording.weights[number].0.id()).or_default() += 1;
        }
        self.groups.record_run(recording);
        self.exchanged_bytes = self.exchanged_bytes.max(recording.exchanged_bytes());
    }

    pub(crate) fn reads(&self, weight: &Weight) -> usize {
        self.reads.get(&weight.id()).copied().unwrap_or(0)
    }
}
