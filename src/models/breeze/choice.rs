//! How the requests of a batch choose their codes.

use breeze_nn::{
    Noise,
    sampling::{Sampling, guide},
};
use breeze_runtime::{Array, Tensor};

#[derive(Clone, Copy)]
pub struct Choice {
    pub sampling: Sampling,
    pub noise: Noise,
    /// Counts where the request has two slots, of which the second lacks the instruction.
    pub guidance: f32,
}

/// Of requests whose samplings share a graph.
pub struct Choices {
    /// Stands for them all in the graph.
    pub sampling: Sampling,
    pub members: Vec<Choice>,
}

impl Choices {
    /// `None` for no members.
    pub fn of(members: impl Iterator<Item = Choice>) -> Option<Self> {
        let members: Vec<_> = members.collect();
        Some(Self { sampling: members.first()?.sampling, members })
    }

    /// `[candidates, members]`, from a part of each member's noise.
    pub fn draws(&self, vocabulary: usize, part: impl Fn(Noise) -> Noise) -> Array {
        let count = self.sampling.candidates(vocabulary);
        let draws = |member: &Choice| member.sampling.draws(part(member.noise)).take(count);
        Array::from_rows(count, self.members.iter().flat_map(draws).collect())
    }

    /// `[1, members]`
    pub fn guidance(&self) -> Array {
        Array::from_rows(1, self.members.iter().map(|member| member.guidance).collect())
    }
}

/// A row of logits for each member, from those of the slots.
pub fn guided<'g>(logits: Tensor<'g>, guidance: Tensor<'g>) -> Tensor<'g> {
    if logits.len(1) > guidance.len(1) { guide(logits, guidance) } else { logits }
}
