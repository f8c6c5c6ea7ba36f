//! Choosing a token on the host, for a model whose every step waits for the host anyway. That is quicker than a second
//! graph would be.

use breeze_kernels::Rank;

#[derive(Clone, Copy, Debug)]
pub struct Sampler {
    /// 0 chooses the likeliest token after the penalty, and cuts nothing off before.
    pub temperature: f32,
    /// 0 keeps all.
    pub top_k: usize,
    /// The token that crosses this share stays.
    pub top_p: f32,
    /// As a share of the likeliest token's probability.
    pub min_p: f32,
    pub repetition_penalty: f32,
    /// Whether the penalty falls on the tokens that are left after the cuts, rather than before them.
    pub penalizes_last: bool,
}

impl Sampler {
    /// `draw` lies in `0..1`. A logit that is not finite rules its token out; `None` if all are.
    pub fn choose(&self, logits: &[f32], is_repeat: &[bool], draw: f32) -> Option<usize> {
        let shares = self.shares(logits, is_repeat);
        let mut left = f64::from(draw) * total(&shares);
        let crossing = shares.iter().find(|(_, share)| {
            left -= f64::from(*share);
            left < 0.0
        });
        crossing.or(shares.last()).map(|&(token, _)| token)
    }

    /// The tokens that can be drawn, each with its probability as a share of the likeliest one's.
    pub fn shares(&self, logits: &[f32], is_repeat: &[bool]) -> Vec<(usize, f32)> {
        let penalized = |(token, logit): (usize, f32)| match is_repeat[token] {
            true if logit > 0.0 => (token, logit / self.repetition_penalty),
            true => (token, logit * self.repetition_penalty),
            false => (token, logit),
        };
        let finite = logits.iter().copied().enumerate().filter(|(_, logit)| logit.is_finite());
        if self.temperature <= 0.0 {
            return finite
                .map(penalized)
                .map(Rank::of)
                .min()
                .map(|best| (best.candidate().0, 1.0))
                .into_iter()
                .collect();
        }
        let mut ranks = Vec::with_capacity(logits.len());
        ranks.extend(finite.map(|each| Rank::of(if self.penalizes_last { each } else { penalized(each) })));
        if (1..ranks.len()).contains(&self.top_k) {
            ranks.select_nth_unstable(self.top_k - 1);
            ranks.truncate(self.top_k);
        }
        if self.top_p < 1.0 {
            ranks.sort_unstable();
        }
        let mut candidates: Vec<_> = ranks.into_iter().map(Rank::candidate).collect();
        let lowest = largest(&candidates) + self.temperature * self.min_p.ln();
        candidates.retain(|&(_, logit)| logit >= lowest);
        if self.top_p < 1.0 {
            let shares = self.exponentiated(&candidates);
            let mut left = f64::from(self.top_p) * total(&shares);
            let before_crossing = shares.iter().take_while(|(_, share)| {
                left -= f64::from(*share);
                left > 0.0
            });
            candidates.truncate(before_crossing.count() + 1);
        }
        if self.penalizes_last {
            candidates.iter_mut().for_each(|each| *each = penalized(*each));
        }
        self.exponentiated(&candidates)
    }

    fn exponentiated(&self, candidates: &[(usize, f32)]) -> Vec<(usize, f32)> {
        let largest = largest(candidates);
        candidates.iter().map(|&(token, logit)| (token, ((logit - largest) / self.temperature).exp())).collect()
    }
}

fn largest(candidates: &[(usize, f32)]) -> f32 {
    candidates.iter().fold(f32::MIN, |largest, &(_, logit)| largest.max(logit))
}

fn total(shares: &[(usize, f32)]) -> f64 {
    shares.iter().map(|&(_, share)| f64::from(share)).sum()
}
