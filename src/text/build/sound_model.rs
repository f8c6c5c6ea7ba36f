//! Trains the letter-to-sound model: a Kneser-Ney n-gram model over graphones, read from the word's end.

use std::{
    cmp::Reverse,
    collections::{HashMap, HashSet},
};

use super::{
    Result,
    alignment::Graphone,
    format::{BOUNDARY, CHILD_INDEX_INTERVAL, MODEL_ORDER},
};

/// Steps of a stored cost in one nat.
const COST_STEPS: f32 = 8.0;
const DISCOUNT: f32 = 0.9;
/// An n-gram is kept if it makes the training words likelier by this many nats. This sets the size of the model.
const LEAST_GAIN: f32 = 2.3;

/// Tokens packed into an integer, the last one lowest.
type Ngram = u64;

#[derive(Clone, Copy)]
struct Estimate {
    probability: f32,
    /// The share that this n-gram, as a context, leaves to the shorter context.
    backoff: f32,
    /// In nats: how much likelier the training words are with this n-gram than without.
    gain: f32,
}

/// Returns the graphone list and the n-gram trie, as `format.rs` describes them.
pub fn train(words: &[Vec<Graphone>]) -> Result<(String, Vec<u8>)> {
    let graphones = commonest_graphones(words);
    let tokens: HashMap<Graphone, u8> = graphones.iter().copied().zip(BOUNDARY + 1..=u8::MAX).collect();
    // A word that needs a rarer graphone is irregular, and would teach nothing.
    let sequences: Vec<Vec<u8>> = words
        .iter()
        .filter_map(|word| word.iter().rev().map(|graphone| tokens.get(graphone).copied()).collect::<Option<Vec<_>>>())
        .map(|word| [&[BOUNDARY], &word[..], &[BOUNDARY]].concat())
        .collect();

    let list = graphones.iter().map(|&(letter, sounds)| format!("{}{sounds}\n", char::from(letter))).collect();
    let counts: Vec<_> = (1..=MODEL_ORDER + 1).map(|order| count(&sequences, order)).collect();
    let kept = worth_keeping(&estimate(&counts, |_, _| true));
    Ok((list, encode(&estimate(&counts, |order, ngram| kept[order].contains(&ngram)))?))
}

/// By order. The trie reaches an n-gram through its beginning, so that is kept with it.
fn worth_keeping(levels: &[HashMap<Ngram, Estimate>]) -> Vec<HashSet<Ngram>> {
    let mut kept = vec![HashSet::new(); levels.len() + 1];
    for (order, level) in levels.iter().enumerate().rev() {
        let gainful = level.iter().filter(|(_, estimate)| order == 1 || estimate.gain >= LEAST_GAIN);
        let beginnings = kept[order + 1].iter().map(|longer: &Ngram| longer >> 8);
        kept[order] = gainful.map(|(&ngram, _)| ngram).chain(beginnings).collect();
    }
    kept
}

fn encode(levels: &[HashMap<Ngram, Estimate>]) -> Result<Vec<u8>> {
    let (mut nodes, mut child_indices) = (Vec::<[u8; 4]>::new(), Vec::new());
    let mut first_child: u32 = 1;
    for (order, level) in levels.iter().enumerate() {
        let mut child_counts: HashMap<Ngram, u8> = HashMap::new();
        for longer in levels.get(order + 1).into_iter().flat_map(HashMap::keys) {
            *child_counts.entry(longer >> 8).or_default() += 1;
        }
        let mut sorted: Vec<_> = level.iter().collect();
        sorted.sort_unstable_by_key(|&(&ngram, _)| ngram);
        for (ngram, estimate) in sorted {
            if nodes.len().is_multiple_of(CHILD_INDEX_INTERVAL) {
                child_indices.extend(first_child.to_le_bytes());
            }
            let children = child_counts.get(ngram).copied().unwrap_or(0);
            nodes.push([*ngram as u8, quantize(estimate.probability), quantize(estimate.backoff), children]);
            first_child += u32::from(children);
        }
    }
    Ok([&u32::try_from(nodes.len())?.to_le_bytes(), nodes.as_flattened(), &child_indices].concat())
}

/// As many graphones as a byte can count beside the boundary, in alphabetical order.
fn commonest_graphones<'a>(words: &[Vec<Graphone<'a>>]) -> Vec<Graphone<'a>> {
    let mut counts: HashMap<Graphone, u32> = HashMap::new();
    for &graphone in words.iter().flatten() {
        *counts.entry(graphone).or_default() += 1;
    }
    let mut graphones: Vec<Graphone> = counts.keys().copied().collect();
    graphones.sort_unstable_by_key(|graphone| (Reverse(counts[graphone]), *graphone));
    graphones.truncate(usize::from(u8::MAX) - 1);
    graphones.sort_unstable();
    graphones
}

/// The kept n-grams of each order, from the empty one up.
fn estimate(counts: &[Vec<(Ngram, u32)>], is_kept: impl Fn(usize, Ngram) -> bool) -> Vec<HashMap<Ngram, Estimate>> {
    let uniform = Estimate { probability: 1.0 / 256.0, backoff: 1.0, gain: 0.0 };
    let mut levels = vec![HashMap::from([(0, uniform)])];
    for order in 1..=MODEL_ORDER {
        // Below the top order, Kneser-Ney counts the different tokens that precede an n-gram, not its occurrences.
        let mut predecessors: HashMap<Ngram, u32> = HashMap::new();
        if order < MODEL_ORDER {
            for &(longer, _) in &counts[order] {
                *predecessors.entry(last_tokens(longer, order)).or_default() += 1;
            }
        }
        let weight = |&(ngram, count): &(Ngram, u32)| predecessors.get(&ngram).copied().unwrap_or(count) as f32;
        let mut level = HashMap::new();
        for group in counts[order - 1].chunk_by(|first, second| first.0 >> 8 == second.0 >> 8) {
            let total: f32 = group.iter().map(weight).sum();
            let kept = group.iter().filter(|&&(ngram, _)| is_kept(order, ngram));
            let shares: Vec<_> = kept.map(|entry| (entry, (weight(entry) - DISCOUNT) / total)).collect();
            let backoff = 1.0 - shares.iter().map(|(_, share)| share).sum::<f32>();
            levels[order - 1].entry(group[0].0 >> 8).and_modify(|context| context.backoff = backoff);
            for (entry, share) in shares {
                let fallback = probability(&levels, entry.0, order - 1);
                let probability = share + backoff * fallback;
                let gain = weight(entry) * (probability / ((backoff + share) * fallback)).ln();
                level.insert(entry.0, Estimate { probability, backoff: 1.0, gain });
            }
        }
        levels.push(level);
    }
    levels
}

/// Of an n-gram's last token, by its last `order` tokens.
fn probability(levels: &[HashMap<Ngram, Estimate>], ngram: Ngram, order: usize) -> f32 {
    let ngram = last_tokens(ngram, order);
    let backoff = || levels[order - 1].get(&(ngram >> 8)).map_or(1.0, |context| context.backoff);
    levels[order]
        .get(&ngram)
        .map_or_else(|| backoff() * probability(levels, ngram, order - 1), |known| known.probability)
}

/// The n-grams of one order with their counts, sorted.
fn count(sequences: &[Vec<u8>], order: usize) -> Vec<(Ngram, u32)> {
    let pack = |tokens: &[u8]| tokens.iter().fold(0, |ngram, &token| ngram << 8 | Ngram::from(token));
    let mut ngrams: Vec<Ngram> = sequences.iter().flat_map(|tokens| tokens.windows(order).map(pack)).collect();
    ngrams.sort_unstable();
    ngrams.chunk_by(Ngram::eq).map(|run| (run[0], run.len() as u32)).collect()
}

fn last_tokens(ngram: Ngram, count: usize) -> Ngram {
    ngram & ((1 << (8 * count)) - 1)
}

fn quantize(probability: f32) -> u8 {
    (-probability.ln() * COST_STEPS).round() as u8
}
