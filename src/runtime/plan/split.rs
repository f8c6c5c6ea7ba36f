//! Which stages the CPU takes over from a GPU that has too little memory, and what that costs against uploading
//! weights whenever they are read.
//!
//! The rates are nominal. Measuring them would let the clock decide the split, and with it the samples.

use std::sync::Arc;

use breeze_kernels::Precision;

use crate::{
    DType, Device, Residency, Shape, Stage,
    graph::{Recording, work::Work},
    tensors::state::StateMemory,
};

/// Bytes a second from pageable host memory, with a wait after each block.
const UPLOAD_RATE: f64 = 6e9;
/// Bytes of weights a second, for a thread and for all of them.
const READ_RATE: f64 = 5e9;
const MEMORY_RATE: f64 = 30e9;
/// A second, for a thread.
const MULTIPLICATION_RATE: f64 = 25e9;
/// Every subset of this many groups is tried. Any further ones stay on the GPU.
const MOST_GROUPS: usize = 8;

/// Where a model's stages go, and in what form.
#[derive(Clone, Debug, PartialEq)]
pub struct Assignment {
    pub device: Device,
    /// The names of the stages that run on the CPU instead.
    pub on_cpu: Vec<&'static str>,
    /// Whether weights will go to the device again and again, so that they are best taken as the file has them.
    pub uploads_often: bool,
    /// How much the CPU may round in layers that are only heard.
    pub precision: Precision,
}

impl Assignment {
    pub fn stage(&self, name: &'static str, residency: Residency) -> Arc<Stage> {
        let cpu = Device::cpu().ok().filter(|_| self.on_cpu.contains(&name));
        Stage::new(name, cpu.unwrap_or(self.device), residency)
    }
}

impl From<Device> for Assignment {
    fn from(device: Device) -> Self {
        Self { device, on_cpu: Vec::new(), uploads_often: false, precision: Precision::Exact }
    }
}

fn seconds_on_cpu(work: Work, threads: usize) -> f64 {
    let threads = threads as f64;
    (work.bytes / MEMORY_RATE.min(READ_RATE * threads)).max(work.multiplications / (MULTIPLICATION_RATE * threads))
}

#[derive(PartialEq)]
enum Member {
    Stage(&'static str),
    /// By its tensors, because the pool takes any state that has them.
    State(Vec<(DType, Shape)>),
}

/// Stages that share a graph or a state, and so a device.
#[derive(Default)]
struct Group {
    members: Vec<Member>,
    /// Of its largest graph.
    activation_bytes: usize,
    work: Work,
}

impl Group {
    fn stages(&self) -> impl Iterator<Item = &'static str> {
        self.members.iter().filter_map(|member| if let Member::Stage(name) = member { Some(*name) } else { None })
    }
}

#[derive(Default)]
pub(crate) struct Groups(Vec<Group>);

impl Groups {
    pub fn record_graph(&mut self, recording: &Recording, states: &[Arc<StateMemory>], activation_bytes: usize) {
        if !recording.device.is_cpu() {
            let stages = recording.weights.iter().map(|(weight, _)| Member::Stage(weight.stage.name()));
            self.join(stages.chain(states.iter().map(|state| Member::State(state.tensors.clone()))), activation_bytes);
        }
    }

    pub fn record_run(&mut self, recording: &Recording) {
        let stage = recording.weights.first().filter(|_| !recording.device.is_cpu());
        if let Some(group) = stage.and_then(|(weight, _)| self.position(&Member::Stage(weight.stage.name()))) {
            self.0[group].work += recording.work;
        }
    }

    fn position(&self, member: &Member) -> Option<usize> {
        self.0.iter().position(|group| group.members.contains(member))
    }

    fn join(&mut self, members: impl Iterator<Item = Member>, activation_bytes: usize) {
        let mut joined = Group { activation_bytes, ..Group::default() };
        for member in members {
            if let Some(other) = self.position(&member).map(|index| self.0.remove(index)) {
                joined.members.extend(other.members);
                joined.activation_bytes = joined.activation_bytes.max(other.activation_bytes);
                joined.work += other.work;
            } else if !joined.members.contains(&member) {
                joined.members.push(member);
            }
        }
        self.0.extend((!joined.members.is_empty()).then_some(joined));
    }

    /// The stages to move to the CPU for the quickest speech: none, if uploading beats that, and never all.
    ///
    /// `uploads(moved, freed)` gives the bytes that a request then uploads, with `freed` fewer bytes of activations on
    /// the GPU, or `None` if what stays cannot fit.
    pub fn quickest_split(
        &self,
        threads: usize,
        uploads: impl Fn(&[&'static str], usize) -> Option<f64>,
    ) -> Vec<&'static str> {
        let mut groups: Vec<_> = self.0.iter().filter(|group| group.stages().next().is_some()).collect();
        groups.sort_by_key(|group| group.stages().min());
        let largest = |groups: &[&Group]| groups.iter().map(|group| group.activation_bytes).max();
        let timed = |subset: usize| {
            let is_moved = |index: usize| index < MOST_GROUPS && subset >> index & 1 == 1;
            let [moved, kept]: [Vec<_>; 2] = [true, false].map(|side| {
                (0..groups.len()).filter(|&index| is_moved(index) == side).map(|index| groups[index]).collect()
            });
            let stages: Vec<_> = moved.iter().flat_map(|group| group.stages()).collect();
            let uploading = uploads(&stages, largest(&groups)? - largest(&kept)?)? / UPLOAD_RATE;
            Some((uploading + moved.iter().map(|group| seconds_on_cpu(group.work, threads)).sum::<f64>(), stages))
        };
        let splits = (0..1 << groups.len().min(MOST_GROUPS)).filter_map(timed);
        splits.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, stages)| stages).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A stage's name, its bytes, how often they are read, and for how many rows each time.
    type Load = (&'static str, f64, f64, f64);

    const LANGUAGE_MODEL: [Load; 3] =
        [("text", 1e9, 1.0, 150.0), ("backbone", 1.5e9, 100.0, 1.0), ("depth", 4e8, 1500.0, 1.0)];

    /// The stages that are read most stay in `room` bytes, as in a plan.
    fn split(loads: &[Load], room: f64, threads: usize) -> Vec<&'static str> {
        let group = |&(name, bytes, reads, rows): &Load| Group {
            members: vec![Member::Stage(name)],
            activation_bytes: 0,
            work: Work { bytes: bytes * reads, multiplications: bytes * reads * rows },
        };
        Groups(loads.iter().map(group).collect()).quickest_split(threads, |moved, _| {
            let staying = loads.iter().rev().filter(|load| !moved.contains(&load.0));
            let page = |(room, uploads): (f64, f64), &(_, bytes, reads, _): &Load| {
                ((room - bytes).max(0.0), uploads + (bytes - room).max(0.0) * reads)
            };
            Some(staying.fold((room, 0.0), page).1)
        })
    }

    #[test]
    fn weights_that_are_read_once_are_uploaded() {
        assert!(split(&LANGUAGE_MODEL, 2e9, 8).is_empty());
    }

    #[test]
    fn weights_that_are_read_for_every_frame_move_to_a_cpu_that_outruns_the_bus() {
        assert_eq!(split(&LANGUAGE_MODEL, 1e9, 8), ["backbone"]);
        assert!(split(&LANGUAGE_MODEL, 1e9, 1).is_empty());
    }

    #[test]
    fn something_stays_on_the_gpu() {
        assert_eq!(split(&LANGUAGE_MODEL[1..], 0.0, 8), ["depth"]);
    }

    #[test]
    fn stages_that_share_a_state_move_together_and_free_their_activations() {
        let (mut groups, state) = (Groups::default(), || Member::State(vec![(DType::F32, [4, 1, 1, 1])]));
        groups.join([Member::Stage("a"), state()].into_iter(), 900);
        groups.join([Member::Stage("b"), Member::Stage("b")].into_iter(), 200);
        groups.join([Member::Stage("c"), state()].into_iter(), 100);
        let mut moved = groups.quickest_split(1, |_, freed| (freed == 700).then_some(0.0));
        moved.sort_unstable();
        assert_eq!(moved, ["a", "c"]);
    }
}
