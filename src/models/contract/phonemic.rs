//! What the families that read phonemes share: from a piece to runs of symbols, and from durations to word times.

use std::ops::Range;

use breeze_error::{Result, ensure};
use breeze_text::phonemes::{Alphabet, Dialect, TranscribedWord, transcribe};

use crate::Output;

/// Symbols that a model speaks in one pass.
pub struct Run {
    pub symbols: Vec<char>,
    /// Their ranges of symbols count from the start of this run.
    words: Vec<TranscribedWord>,
}

/// Transcribes a piece, or with no dialect takes its text as the symbols. A piece is one run unless spelling out
/// made it longer than `limit`; it is then cut between words.
pub fn runs(
    text: &str,
    reading: Option<(Dialect, Alphabet)>,
    limit: usize,
    output: &mut dyn Output,
) -> Result<Vec<Run>> {
    let Some((dialect, alphabet)) = reading else {
        let symbols: Vec<char> = text.chars().collect();
        let count = symbols.len();
        ensure!(count <= limit, Limit, "{count} phonemes are more than the {limit} that this model speaks at once");
        return Ok(vec![Run { symbols, words: Vec::new() }]);
    };
    let transcription = transcribe(text, dialect, alphabet);
    if !transcription.skipped.is_empty() {
        output.warn(format!("Skipped what an English voice cannot say: {}", transcription.skipped.join(" ")));
    }
    let symbols: Vec<char> = transcription.symbols.chars().collect();
    let (mut runs, mut start) = (Vec::new(), 0);
    while start < symbols.len() {
        let rest = &symbols[start..];
        let after_last_space =
            || rest[..limit].iter().rposition(|&symbol| symbol == ' ').map_or(limit, |space| space + 1);
        let end = start + if rest.len() <= limit { rest.len() } else { after_last_space() };
        let within = |word: &TranscribedWord| {
            let (first, last) = (word.symbols.start.max(start), word.symbols.end.min(end));
            (first < last).then(|| TranscribedWord { text: word.text.clone(), symbols: first - start..last - start })
        };
        runs.push(Run {
            symbols: symbols[start..end].to_vec(),
            words: transcription.words.iter().filter_map(within).collect(),
        });
        start = end;
    }
    Ok(runs)
}

impl Run {
    /// Looks each symbol up, and warns of those that the model lacks.
    pub fn ids<T>(&self, lookup: impl Fn(char) -> Option<T>, output: &mut dyn Output) -> Vec<Option<T>> {
        let ids: Vec<_> = self.symbols.iter().map(|&symbol| lookup(symbol)).collect();
        let mut unknown: Vec<char> =
            self.symbols.iter().zip(&ids).filter(|(_, id)| id.is_none()).map(|(&symbol, _)| symbol).collect();
        unknown.sort_unstable();
        unknown.dedup();
        if !unknown.is_empty() {
            output.warn(format!("Skipped phoneme symbols that this model lacks: {}", String::from_iter(unknown)));
        }
        ids
    }

    /// `seconds` gives the time of a range of this run's symbols.
    pub fn report_words(&self, seconds: impl Fn(&Range<usize>) -> Range<f64>, output: &mut dyn Output) {
        self.words.iter().for_each(|word| output.timing(word.text.clone(), seconds(&word.symbols)));
    }
}
