//! Finds which phonemes each letter of a word stands for, by Viterbi training.

use super::{Result, dictionary::symbol_code, format::SYMBOLS};

/// A letter with the phonemes that it stands for in some word: none, one or two.
pub type Graphone<'a> = (u8, &'a str);

const ROUNDS: usize = 3;
/// Phoneme classes, the first being "none". Stress and length make no difference to alignment.
const CLASSES: usize = SYMBOLS.len() + 1;
const CELLS_PER_LETTER: usize = CLASSES * CLASSES;

struct Word<'a> {
    letters: &'a [u8],
    sounds: &'a str,
    classes: Vec<usize>,
    /// Where each phoneme starts in `sounds`, its stress mark included, and then the end.
    bounds: Vec<usize>,
}

/// Aligns words of the letters a to z with their phonemes. One with over two phonemes a letter gets no graphones.
pub fn align<'a>(entries: &[(&'a str, &'a str)]) -> Result<Vec<Vec<Graphone<'a>>>> {
    let words = entries.iter().map(|(word, sounds)| Word::new(word, sounds)).collect::<Result<Vec<_>>>()?;
    let mut counts = initial_counts(&words);
    for _ in 1..ROUNDS {
        let costs = costs(&counts);
        counts.fill(0.01);
        for word in &words {
            for (letter, span) in word.best_path(&costs).windows(2).enumerate() {
                counts[word.cell(letter, span[0], span[1])] += 1.0;
            }
        }
    }
    let costs = costs(&counts);
    Ok(words.iter().map(|word| word.graphones(&costs)).collect())
}

/// Words with as many letters as phonemes mostly align one to one, which is enough to start from.
fn initial_counts(words: &[Word]) -> Vec<f32> {
    let mut counts = vec![0.01; 26 * CELLS_PER_LETTER];
    for word in words.iter().filter(|word| word.letters.len() == word.classes.len()) {
        for letter in 0..word.letters.len() {
            counts[word.cell(letter, letter, letter + 1)] += 1.0;
        }
    }
    for cells in counts.chunks_mut(CELLS_PER_LETTER) {
        cells[0] = cells.iter().sum::<f32>() * 0.1;
        for first in 1..CLASSES {
            for second in 1..CLASSES {
                cells[first * CLASSES + second] = (cells[first] + cells[second]) * 0.01;
            }
        }
    }
    counts
}

/// The negative log probability of each cell, given its letter.
fn costs(counts: &[f32]) -> Vec<f32> {
    let letter_costs = |cells: &[f32]| {
        let total: f32 = cells.iter().sum();
        cells.iter().map(|count| (total / count).ln()).collect::<Vec<_>>()
    };
    counts.chunks(CELLS_PER_LETTER).flat_map(letter_costs).collect()
}

impl<'a> Word<'a> {
    fn new(word: &'a str, sounds: &'a str) -> Result<Self> {
        let (mut classes, mut bounds) = (Vec::new(), vec![0]);
        for (offset, symbol) in sounds.char_indices().filter(|(_, symbol)| !"ˈˌ".contains(*symbol)) {
            if symbol == 'ː' {
                bounds.pop();
            } else {
                classes.push(usize::from(symbol_code(symbol)?) + 1);
            }
            bounds.push(offset + symbol.len_utf8());
        }
        Ok(Self { letters: word.as_bytes(), sounds, classes, bounds })
    }

    /// The table cell for the letter at `letter` standing for phonemes `start..end`.
    fn cell(&self, letter: usize, start: usize, end: usize) -> usize {
        let phonemes = self.classes[start..end].iter().fold(0, |cell, class| cell * CLASSES + class);
        usize::from(self.letters[letter] - b'a') * CELLS_PER_LETTER + phonemes
    }

    /// How many phonemes precede each letter, and then their total. Empty if nothing fits.
    fn best_path(&self, costs: &[f32]) -> Vec<usize> {
        let width = self.classes.len() + 1;
        let mut best = vec![(f32::INFINITY, 0); (self.letters.len() + 1) * width];
        best[0].0 = 0.0;
        for letter in 0..self.letters.len() {
            for start in 0..width.min(2 * letter + 1) {
                for end in start..width.min(start + 3) {
                    let cost = best[letter * width + start].0 + costs[self.cell(letter, start, end)];
                    let target = &mut best[(letter + 1) * width + end];
                    // The margin settles ties, as in doubled letters, the same way every time.
                    if cost < target.0 - 1e-3 {
                        *target = (cost, start);
                    }
                }
            }
        }
        if best[best.len() - 1].0.is_infinite() {
            return Vec::new();
        }
        let mut path = vec![width - 1; self.letters.len() + 1];
        for letter in (0..self.letters.len()).rev() {
            path[letter] = best[(letter + 1) * width + path[letter + 1]].1;
        }
        path
    }

    fn graphones(&self, costs: &[f32]) -> Vec<Graphone<'a>> {
        let path = self.best_path(costs);
        let sounds = path.windows(2).map(|span| &self.sounds[self.bounds[span[0]]..self.bounds[span[1]]]);
        self.letters.iter().copied().zip(sounds).collect()
    }
}
