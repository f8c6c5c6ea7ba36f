//! Sounds out unknown words: a beam search through the graphone n-grams that the build step learned.
//!
//! Words are read from the end, since English suffixes decide where the stress falls.

use fst::raw::{Fst, Node};

use super::format::{BOUNDARY, Dialect, MODEL_ORDER};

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

/// A place in the n-gram map, with the part of the value that was gathered on the way there.
#[derive(Clone, Copy)]
struct Position<'a> {
    node: Node<'a>,
    value: u64,
}

struct Model {
    graphones: Vec<Graphone>,
    ngrams: Fst<&'static [u8]>,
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
        Some(Self { graphones: graphones.collect::<Option<_>>()?, ngrams: Fst::new(ngrams).ok()? })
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
                    next.cost += self.cost(&contexts, graphone.token);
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
            let ending = self.cost(&self.contexts(&hypothesis.tokens[..=letters.len()]), BOUNDARY);
            (hypothesis.cost + ending + u32::from(!hypothesis.stressed) * UNSTRESSED_COST, hypothesis.tokens)
        })?;
        let tokens = best.tokens[1..=letters.len()].iter().rev();
        tokens.map(|&token| Some(self.graphones.get(usize::from(token).checked_sub(1)?)?.sounds)).collect()
    }

    /// The endings of `history` that the model knows, longest first.
    fn contexts(&self, history: &[u8]) -> Vec<Position<'_>> {
        let root = Position { node: self.ngrams.root(), value: 0 };
        (history.len().saturating_sub(MODEL_ORDER - 1)..=history.len())
            .filter_map(|start| history[start..].iter().try_fold(root, |position, &token| self.step(position, token)))
            .collect()
    }

    fn cost(&self, contexts: &[Position], token: u8) -> u32 {
        let mut backoff = 0;
        for &context in contexts {
            if let Some(ngram) = self.step(context, token) {
                return backoff + (ngram.final_value() & 0xff);
            }
            backoff += context.final_value() >> 8;
        }
        backoff + u32::from(u8::MAX)
    }

    fn step(&self, from: Position, token: u8) -> Option<Position<'_>> {
        let transition = from.node.transition(from.node.find_input(token)?);
        Some(Position { node: self.ngrams.node(transition.addr), value: from.value + transition.out.value() })
    }
}

impl Position<'_> {
    fn final_value(self) -> u32 {
        (self.value + self.node.final_output().value()) as u32
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The phonemes alone, with the weak vowels as one: the dictionary itself chooses freely among those.
    fn segments(sounds: &str) -> String {
        sounds.replace(['ˈ', 'ˌ'], "").replace(['ᵊ', 'ᵻ', 'ɪ'], "ə")
    }

    #[test]
    fn most_words_that_it_never_saw_match_the_dictionary() {
        for (dialect, held_out) in [
            (Dialect::American, include_str!(concat!(env!("OUT_DIR"), "/us.held-out"))),
            (Dialect::British, include_str!(concat!(env!("OUT_DIR"), "/gb.held-out"))),
        ] {
            let (mut total, mut exact, mut close) = (0, 0, 0);
            for (word, expected) in held_out.lines().map(|line| line.split_once(' ').unwrap()) {
                let sounds = sound_out(word, dialect).unwrap();
                total += 1;
                exact += usize::from(sounds == expected);
                close += usize::from(segments(&sounds) == segments(expected));
            }
            println!("{dialect:?}: of {total} words, {exact} exact, {close} apart from stress and weak vowels");
            assert!(total > 1000 && exact * 2 > total, "{dialect:?}: {exact} of {total}");
        }
    }
}
