//! What the families that read phonemes share: from a piece to runs of symbols, and from durations to the times of words
//! and phonemes.

use std::ops::Range;

use breeze_error::{Result, ensure};
use breeze_text::Piece;

use crate::Output;

/// In seconds. Some voices rest at a comma for longer than we do after a sentence.
pub const LONGEST_INNER_PAUSE: f64 = 0.3;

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

/// Gives the `tokens` no more than `most` frames between them, each its share and at least one. `starts` has the first
/// frame of each token, and the total.
pub fn shorten(starts: &mut [usize], tokens: Range<usize>, most: usize) {
    let (start, count) = (starts[tokens.start], tokens.len());
    let (spare, most_spare) = ((starts[tokens.end] - start).saturating_sub(count), most.saturating_sub(count));
    if spare > most_spare {
        for (index, first) in starts[tokens.clone()].iter_mut().enumerate() {
            *first = start + index + (*first - start).saturating_sub(index) * most_spare / spare;
        }
        starts[tokens.end..].iter_mut().for_each(|first| *first -= spare - most_spare);
    }
}

/// How fast a run is to be spoken.
pub struct Pace {
    pub speed: f32,
    /// The tokens from its first sound to its last, if they are to take `speed` times less than they do at 1. If not,
    /// `speed` is the model's own control.
    pub measured: Option<Range<usize>>,
}

impl Pace {
    /// The first frame of each token, and the total. `starts_at` gives them for a setting of the model's control, and a
    /// speed for its pauses. Frames are whole and no token goes without one, so that control alone falls short.
    pub fn starts(&self, starts_at: impl Fn(f32, f32) -> Vec<usize>) -> Vec<usize> {
        let speed = self.speed;
        let Some(tokens) = self.measured.as_ref().filter(|_| speed != 1.0) else { return starts_at(speed, speed) };
        let frames = |control, speed| {
            let starts = starts_at(control, speed);
            (starts[tokens.end] - starts[tokens.start]) as f32
        };
        let (wanted, mut slower, mut faster) = (frames(1.0, 1.0) / speed, speed / 4.0, speed * 4.0);
        for _ in 0..16 {
            let middle = (slower * faster).sqrt();
            *(if frames(middle, speed) > wanted { &mut slower } else { &mut faster }) = middle;
        }
        let miss = |control| (frames(control, speed) - wanted).abs();
        starts_at(if miss(slower) < miss(faster) { slower } else { faster }, speed)
    }
}

fn is_gap(symbol: char) -> bool {
    symbol.is_whitespace() || symbol.is_ascii_punctuation() || "—…“”¡¿«»".contains(symbol)
}

impl Run {
    /// `seconds` gives the time of a range of this run's symbols.
    pub fn report_times(&self, seconds: impl Fn(&Range<usize>) -> Range<f64>, output: &mut dyn Output) {
        self.words.iter().for_each(|(word, symbols)| output.timing(*word, seconds(symbols)));
        for (index, &symbol) in self.symbols.iter().enumerate().filter(|(_, symbol)| !is_gap(**symbol)) {
            // Within a word, each lasts until the next.
            let (own, next) =
                (seconds(&(index..index + 1)), self.symbols.get(index + 1).filter(|next| !is_gap(**next)));
            output.phoneme(symbol, own.start..next.map_or(own.end, |_| seconds(&(index + 1..index + 2)).start));
        }
    }

    /// The symbols from the first sound to the last.
    pub fn sounds(&self) -> Range<usize> {
        let is_sound = |symbol: &char| !is_gap(*symbol);
        let last = self.symbols.iter().rposition(is_sound);
        self.symbols.iter().position(is_sound).unwrap_or(0)..last.map_or(self.symbols.len(), |last| last + 1)
    }

    /// Each stretch of punctuation and spaces between two words, other than a mere space.
    pub fn inner_pauses(&self) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        let stretches = self.symbols.chunk_by(|left, right| is_gap(*left) == is_gap(*right)).map(move |stretch| {
            start += stretch.len();
            (start - stretch.len()..start, stretch)
        });
        let is_pause = |symbols: &Range<usize>, stretch: &[char]| {
            is_gap(stretch[0]) && stretch != [' '] && symbols.start > 0 && symbols.end < self.symbols.len()
        };
        stretches.filter_map(move |(symbols, stretch)| is_pause(&symbols, stretch).then_some(symbols))
    }
}
