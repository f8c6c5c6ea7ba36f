//! What the families that read phonemes share: from a piece to runs of symbols, and from durations to word times.

use std::ops::Range;

use breeze_error::{Result, ensure};
use breeze_text::Piece;

use crate::Output;

/// Symbols that a model speaks in one pass.
pub struct Run {
    pub symbols: Vec<char>,
    /// Each word's index in the piece, and its symbols in this run.
    words: Vec<(usize, Range<usize>)>,
}

/// Warns of the symbols that the model lacks, which its speaker leaves out.
pub fn check_symbols(piece: &mut Piece, is_known: impl Fn(char) -> bool) {
    let mut unknown: Vec<char> = piece.reading().chars().filter(|&symbol| !is_known(symbol)).collect();
    unknown.sort_unstable();
    unknown.dedup();
    if !unknown.is_empty() {
        piece.warnings.push(format!("Skipped phoneme symbols that this model lacks: {}", String::from_iter(unknown)));
    }
}

/// For symbols that the caller wrote, where it is not ours to choose a cut.
pub fn check_length(piece: &Piece, limit: usize) -> Result<()> {
    let count = piece.reading().chars().count();
    ensure!(count <= limit, Limit, "{count} phonemes are more than the {limit} that this model speaks at once");
    Ok(())
}

/// A piece is one run unless spelling out made it longer than `limit`. It is then cut between words.
pub fn runs(piece: &Piece, limit: usize) -> Vec<Run> {
    let symbols: Vec<char> = piece.reading().chars().collect();
    let (mut runs, mut start) = (Vec::new(), 0);
    while start < symbols.len() {
        let rest = &symbols[start..];
        let after_last_space =
            || rest[..limit].iter().rposition(|&symbol| symbol == ' ').map_or(limit, |space| space + 1);
        let end = start + if rest.len() <= limit { rest.len() } else { after_last_space() };
        // Of a word that is cut, as a long number can be, the space at the cut belongs to neither part.
        let words_end = end - usize::from(symbols[end - 1] == ' ');
        let words = piece.words.iter().enumerate().filter_map(|(index, word)| {
            let (first, last) = (word.phonemes.start.max(start), word.phonemes.end.min(words_end));
            (first < last).then(|| (index, first - start..last - start))
        });
        runs.push(Run { symbols: symbols[start..end].to_vec(), words: words.collect() });
        start = end;
    }
    runs
}

impl Run {
    /// `seconds` gives the time of a range of this run's symbols.
    pub fn report_words(&self, seconds: impl Fn(&Range<usize>) -> Range<f64>, output: &mut dyn Output) {
        self.words.iter().for_each(|(word, symbols)| output.timing(*word, seconds(symbols)));
    }
}
