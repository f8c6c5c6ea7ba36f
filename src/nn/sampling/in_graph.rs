//! Choosing tokens inside a graph, so that a chain of steps never waits for the host.
//!
//! The largest of `logit + temperature * g`, with each `g` from a Gumbel distribution, is a draw from the softmax at that
//! temperature. So all chance lies in one input, which the host fills from its seed.

use breeze_runtime::Tensor;

use crate::Noise;

/// Added to a logit to rule it out.
pub const EXCLUDED: f32 = -1e30;

#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    /// 0 chooses the likeliest token.
    pub temperature: f32,
    /// 0 keeps all.
    pub top_k: usize,
    /// The token that crosses this share stays. 1 keeps all.
    pub top_p: f32,
}

impl Sampling {
    /// How many draws one choice takes.
    pub fn candidates(&self, vocabulary: usize) -> usize {
        match self.top_k {
            _ if self.temperature <= 0.0 => 1,
            0 => vocabulary,
            top_k => top_k.min(vocabulary),
        }
    }

    pub fn draws(&self, noise: Noise) -> impl Iterator<Item = f32> + use<> {
        let temperature = self.temperature;
        noise.uniform().map(move |uniform| -temperature * (-uniform.max(f32::MIN_POSITIVE).ln()).ln())
    }

    /// What a graph with [`Self::choose`] depends on, besides the shape of the draws.
    pub fn variant(&self) -> [usize; 2] {
        if self.top_p < 1.0 {
            [self.top_p, self.temperature].map(|value| value.to_bits() as usize)
        } else {
            [usize::MAX; 2]
        }
    }

    /// Whether one graph serves both, each with its own draws.
    pub fn goes_with(&self, other: &Self) -> bool {
        (self.variant(), self.candidates(usize::MAX)) == (other.variant(), other.candidates(usize::MAX))
    }

    /// The indices `[rows]` chosen from the logits `[vocabulary, rows]`, with the draws `[candidates, rows]`.
    pub fn choose<'g>(&self, logits: Tensor<'g>, draws: Tensor<'g>) -> Tensor<'g> {
        let ([vocabulary, rows, ..], count) = (logits.shape(), draws.len(0));
        if count == 1 {
            return logits.argmax();
        }
        if let Some(chosen) = (self.top_p >= 1.0).then(|| logits.best_with_draws_on_cuda(draws)).flatten() {
            return chosen;
        }
        let order = logits.top_indices(count);
        let best = logits.reshape(&[1, vocabulary, rows]).rows_at(order).reshape(&[count, rows]);
        let mut scores = best + draws;
        if self.top_p < 1.0 {
            // Measured from the largest, so that a tiny temperature cannot overflow.
            let shares = (best - best.slice(0, 0..1)).softmax(self.temperature.recip().min(f32::MAX), None);
            let likelier = shares.cumulative_sum() - shares;
            scores = scores + (likelier + -self.top_p).step() * EXCLUDED;
        }
        order.reshape(&[1, count, rows]).rows_at(scores.argmax().reshape(&[1, rows])).reshape(&[rows])
    }
}

/// Classifier-free guidance. Rows of `logits` come in pairs, with the condition and without. `scale` is `[1, pairs]`.
pub fn guide<'g>(logits: Tensor<'g>, scale: Tensor<'g>) -> Tensor<'g> {
    let (len, pairs) = (logits.len(0), logits.len(1) / 2);
    let [with, without] = logits.reshape(&[2 * len, pairs]).split(0);
    (with - without) * scale + without
}

/// A repetition penalty: each positive logit is divided by its factor, and each negative one multiplied.
pub fn penalize<'g>(logits: Tensor<'g>, factors: Tensor<'g>) -> Tensor<'g> {
    let positive = logits * logits.step();
    positive / factors + (logits - positive) * factors
}

#[cfg(test)]
mod tests {
    use breeze_runtime::{Array, testing::session};
    use breeze_task::run_to_end;

    use super::*;

    const SHARES: [f32; 5] = [0.1, 0.4, 0.05, 0.3, 0.15];

    #[track_caller]
    fn assert_frequencies(temperature: f32, top_k: usize, top_p: f32, weights: [f32; 5]) {
        const ROWS: usize = 20_000;
        let sampling = Sampling { temperature, top_k, top_p };
        let logits = Array::from_rows(5, SHARES.map(f32::ln).repeat(ROWS));
        let count = sampling.candidates(5);
        let draws = Array::from_rows(count, sampling.draws(Noise::new(3)).take(count * ROWS).collect());
        let [chosen] = run_to_end(
            session()
                .run("test", [logits.input(), draws.input()], |_, [logits, draws]| [sampling.choose(logits, draws)]),
        )
        .unwrap();
        for (token, weight) in weights.into_iter().enumerate() {
            let expected = weight / weights.iter().sum::<f32>();
            let seen = chosen.values.iter().filter(|&&value| value == token as f32).count() as f32 / ROWS as f32;
            let deviation = (expected * (1.0 - expected) / ROWS as f32).sqrt();
            assert!((seen - expected).abs() <= 4.0 * deviation, "token {token}: {seen}, not {expected}");
        }
    }

    #[test]
    fn tokens_come_as_often_as_the_softmax_at_the_temperature_says() {
        assert_frequencies(1.0, 0, 1.0, SHARES);
        assert_frequencies(0.5, 99, 1.0, SHARES.map(|share| share * share));
        assert_frequencies(0.0, 3, 0.5, [0.0, 1.0, 0.0, 0.0, 0.0]);
        assert_frequencies(1e-40, 3, 0.5, [0.0, 1.0, 0.0, 0.0, 0.0]);
    }

    #[test]
    fn top_k_comes_first_and_the_token_that_crosses_top_p_stays() {
        assert_frequencies(1.0, 3, 1.0, [0.0, 0.4, 0.0, 0.3, 0.15]);
        assert_frequencies(1.0, 0, 0.75, [0.0, 0.4, 0.0, 0.3, 0.15]);
        assert_frequencies(1.0, 3, 0.75, [0.0, 0.4, 0.0, 0.3, 0.0]);
        assert_frequencies(1.0, 0, 0.0, [0.0, 1.0, 0.0, 0.0, 0.0]);
    }
}
