//! Sounds out unknown words: a beam search through the graphone n-grams that the build step learned.
//!
//! Words are read from the end, since English suffixes decide where the stress falls.

use super::format::{BOUNDARY, CHILD_INDEX_INTERVAL, Dialect, MODEL_ORDER};

const BEAM_WIDTH: usize = 24;
/// Longer runs of letters are no words; they are sounded out in parts of this length.
const LONGEST_WORD: usize = 24;
/// Outweighs any likely difference in cost, so that a reading with a main stress wins if there is one.
const UNSTRESSED_COST: u32 = 1000;

macro_rules! embed {
    ($name:literal) => {
        (
            include_str!(concat!(env!("OUT_DIR"), "/", $name, ".graphones")),
            include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".ngrams")),
        )
    };
}
static AMERICAN: (&str, &[u8]) = embed!("us");
static BRITISH: (&str, &[u8]) = embed!("gb");

struct Graphone {
    token: u8,
    letter: u8,
    sounds: &'static str,
    stressed: bool,
}

#[derive(Clone, Copy)]
struct Hypothesis {
    cost: u32,
    stressed: bool,
    /// The boundary, then one token for each letter read so far.
    tokens: [u8; LONGEST_WORD + 1],
}

/// Token, cost, backoff cost, number of children.
type Node = [u8; 4];

/// An n-gram, as what may come after it.
struct Context {
    backoff: u8,
    first_child: usize,
    children: &'static [Node],
}

struct Model {
    graphones: Vec<Graphone>,
    nodes: &'static [Node],
    child_indices: &'static [[u8; 4]],
}

/// The likeliest phonemes for the letters `a` to `z` in `word`.
pub fn sound_out(word: &str, dialect: Dialect) -> Option<String> {
    let model = Model::open(dialect)?;
    let letters: Vec<u8> = word.bytes().filter(u8::is_ascii_lowercase).collect();
    letters.chunks(LONGEST_WORD).map(|part| model.search(part)).collect()
}

impl Model {
    fn open(dialect: Dialect) -> Option<Self> {
        let (list, ngrams) = match dialect {
            Dialect::American => AMERICAN,
            Dialect::British => BRITISH,
        };
        let graphones = list.lines().zip(BOUNDARY + 1..=u8::MAX).map(|(line, token)| {
            let sounds = line.get(1..)?;
            Some(Graphone { token, letter: line.bytes().next()?, sounds, stressed: sounds.contains('ˈ') })
        });
        let (count, words) = ngrams.as_chunks().0.split_first()?;
        let (nodes, child_indices) = words.split_at_checked(u32::from_le_bytes(*count) as usize)?;
        Some(Self { graphones: graphones.collect::<Option<_>>()?, nodes, child_indices })
    }

    /// `letters` holds at most [`LONGEST_WORD`] letters.
    fn search(&self, letters: &[u8]) -> Option<String> {
        let mut beam = vec![Hypothesis { cost: 0, stressed: false, tokens: [BOUNDARY; LONGEST_WORD + 1] }];
        for (read, &letter) in letters.iter().rev().enumerate() {
            let choices: Vec<_> = self.graphones.iter().filter(|graphone| graphone.letter == letter).collect();
            let mut extended = Vec::new();
            for hypothesis in &beam {
                let contexts = self.contexts(&hypothesis.tokens[..=read]);
                for graphone in choices.iter().filter(|graphone| !(graphone.stressed && hypothesis.stressed)) {
                    let mut next = *hypothesis;
                    next.cost += cost(&contexts, graphone.token);
                    next.stressed |= graphone.stressed;
                    next.tokens[read + 1] = graphone.token;
                    extended.push(next);
                }
            }
            if extended.len() > BEAM_WIDTH {
                extended.select_nth_unstable_by_key(BEAM_WIDTH, |hypothesis| (hypothesis.cost, hypothesis.tokens));
                extended.truncate(BEAM_WIDTH);
            }
            beam = extended;
        }
        let best = beam.iter().min_by_key(|hypothesis| {
            let ending = cost(&self.contexts(&hypothesis.tokens[..=letters.len()]), BOUNDARY);
            (hypothesis.cost + ending + u32::from(!hypothesis.stressed) * UNSTRESSED_COST, hypothesis.tokens)
        })?;
        let tokens = best.tokens[1..=letters.len()].iter().rev();
        tokens.map(|&token| Some(self.graphones.get(usize::from(token).checked_sub(1)?)?.sounds)).collect()
    }

    /// The endings of `history` that the model knows, longest first.
    fn contexts(&self, history: &[u8]) -> Vec<Context> {
        let descend = |context: Context, &token| self.context(context.first_child + context.position(token)?);
        (history.len().saturating_sub(MODEL_ORDER - 1)..=history.len())
            .filter_map(|start| history[start..].iter().try_fold(self.context(0)?, descend))
            .collect()
    }

    fn context(&self, node: usize) -> Option<Context> {
        let (&[_, _, backoff, count], earlier) =
            self.nodes.get(node - node % CHILD_INDEX_INTERVAL..=node)?.split_last()?;
        let indexed = u32::from_le_bytes(*self.child_indices.get(node / CHILD_INDEX_INTERVAL)?) as usize;
        let first_child = indexed + earlier.iter().map(|&[.., count]| usize::from(count)).sum::<usize>();
        Some(Context { backoff, first_child, children: self.nodes.get(first_child..first_child + usize::from(count))? })
    }
}

impl Context {
    fn position(&self, token: u8) -> Option<usize> {
        self.children.binary_search_by_key(&token, |&[token, ..]| token).ok()
    }
}

/// The cost of `token` in the longest context that has seen it, plus that of backing off to there.
fn cost(contexts: &[Context], token: u8) -> u32 {
    let mut backoff = 0;
    for context in contexts {
        if let Some(&[_, cost, ..]) = context.position(token).and_then(|child| context.children.get(child)) {
            return backoff + u32::from(cost);
        }
        backoff += u32::from(context.backoff);
    }
    backoff + u32::from(u8::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The phonemes alone, with the weak vowels as one: the dictionary itself chooses freely among those.
    fn segments(sounds: &str) -> String {
        sounds.replace(['ˈ', 'ˌ'], "").replace(['ᵊ', 'ᵻ', 'ɪ'], "ə")
    }

    /// The words, how many come out exactly, and how many do apart from stress and weak vowels.
    fn score(held_out: &str, dialect: Dialect) -> [usize; 3] {
        let (mut total, mut exact, mut close) = (0, 0, 0);
        for (word, expected) in held_out.lines().map(|line| line.split_once(' ').unwrap()) {
            let sounds = sound_out(word, dialect).unwrap();
            total += 1;
            exact += usize::from(sounds == expected);
            close += usize::from(segments(&sounds) == segments(expected));
        }
        println!("{dialect:?}: of {total} words, {exact} exact, {close} apart from stress and weak vowels");
        [total, exact, close]
    }

    macro_rules! held_out {
        ($name:literal) => {
            include_str!(concat!(env!("OUT_DIR"), "/", $name, "-held-out"))
        };
    }

    #[test]
    fn most_words_that_it_never_saw_match_the_misaki_dictionary() {
        for (dialect, held_out) in [(Dialect::American, held_out!("us.gold")), (Dialect::British, held_out!("gb.gold"))]
        {
            let [total, exact, _] = score(held_out, dialect);
            assert!(total > 1000 && exact * 10 > total * 6, "{dialect:?}: {exact} of {total}");
        }
    }

    #[test]
    fn most_words_that_it_never_saw_match_cmudict() {
        for (dialect, held_out) in [(Dialect::American, held_out!("us.cmu")), (Dialect::British, held_out!("gb.cmu"))] {
            let [total, _, close] = score(held_out, dialect);
            assert!(total > 1000 && close * 10 > total * 6, "{dialect:?}: {close} of {total}");
        }
    }
}
