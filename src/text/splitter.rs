//! The last stage: groups tokens into pieces, and cuts at the best boundary where a sentence is over the limit.

use std::{collections::VecDeque, ops::Range};

use unicode_segmentation::UnicodeSegmentation;

use crate::{
    Cut, Piece, PieceLimit, Span, Style, TextOptions, Word,
    characters::{is_unspaced, is_word_part},
    lexer::Lexer,
    markup::clean::Cleaner,
    punctuation::is_closing,
    scanner::is_listed,
    token::{Kind, Token},
};

/// A first sentence heavier than this is cut at a clause, for early audio.
const LONG_FIRST_SENTENCE: usize = 120;
/// The lightest clause that sounds natural alone.
const SHORTEST_CLAUSE: usize = 20;
/// Ends a piece whose source is nearly all markup.
const MAX_SOURCE_BYTES: usize = 8 * 1024;
const CONJUNCTIONS: &str = "and but or so because which while when where although though if unless until that who";

/// Places to cut, worst first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Boundary {
    BeforeMark,
    InsideWord,
    Word,
    Conjunction,
    Comma,
    Break,
    Sentence,
}

/// Splits text into pieces. The pieces are the same however the text is divided between calls to `push`.
pub struct Splitter {
    normalize: bool,
    limit: PieceLimit,
    cleaner: Cleaner,
    lexer: Lexer,
    style: Style,
    finished: bool,
    /// The caller's text from byte `source_start` on.
    source: String,
    source_start: usize,
    /// How much of the caller's text is in pieces, in bytes and in UTF-16 units.
    released: usize,
    released_units: usize,
    /// The tokens of the next piece, and their weight.
    pending: Vec<Token>,
    weight: usize,
    has_spoken: bool,
    /// The strongest since the last speech.
    last_cut: Cut,
    ready: VecDeque<Piece>,
}

impl Splitter {
    pub fn new(options: TextOptions) -> Self {
        Self {
            normalize: options.normalize,
            limit: options.limit,
            cleaner: Cleaner::new(&options),
            style: options.style.clone(),
            lexer: Lexer::new(options),
            finished: false,
            source: String::new(),
            source_start: 0,
            released: 0,
            released_units: 0,
            pending: Vec::new(),
            weight: 0,
            has_spoken: false,
            last_cut: Cut::Paragraph,
            ready: VecDeque::new(),
        }
    }

    /// Adds text. It is only buffered: the work is done by [`Self::next_piece`].
    pub fn push(&mut self, text: &str) {
        let spent = self.released - self.source_start;
        // Moving the rest only when it is the smaller part keeps the total time linear.
        if spent > self.source.len() / 2 {
            self.source.drain(..spent);
            self.source_start = self.released;
        }
        self.source.push_str(text);
    }

    /// Says that no more text will come.
    pub fn finish(&mut self) {
        self.finished = true;
    }

    /// Bytes pushed and not yet in a piece.
    #[cfg(test)]
    pub fn buffered_bytes(&self) -> usize {
        self.source_end() - self.released
    }

    /// The next piece. `None` means that more text is needed or, after [`Self::finish`], that there are no more.
    pub fn next_piece(&mut self) -> Option<Piece> {
        while self.ready.is_empty() {
            let all_clean = self.finished && self.cleaner.position() == self.source_end();
            if let Some(token) = self.lexer.next_token(&mut self.cleaner, all_clean) {
                self.accept(token);
            } else if all_clean {
                self.end_block(self.source_end());
                break;
            } else if !self.cleaner.advance(&self.source[self.cleaner.position() - self.source_start..], self.finished)
            {
                break;
            }
        }
        self.ready.pop_front()
    }

    fn source_end(&self) -> usize {
        self.source_start + self.source.len()
    }

    fn source_text(&self, bytes: Range<usize>) -> &str {
        &self.source[bytes.start - self.source_start..bytes.end - self.source_start]
    }

    fn accept(&mut self, mut token: Token) {
        // One written character can become several tokens, and an earlier piece may have taken it.
        token.source = token.source.start.max(self.released)..token.source.end.max(self.released);
        let (kind, source) = (token.kind, token.source.clone());
        match kind {
            Kind::BlockEnd => self.end_block(source.end),
            Kind::Pause(seconds) => self.pause(seconds, source),
            _ => {
                self.add_spaced(token);
                let is_eager = self.normalize && !self.limit.joins_sentences;
                if (is_eager && kind == Kind::Stop) || (self.normalize && source.end - self.released > MAX_SOURCE_BYTES)
                {
                    self.release(self.pending.len(), source.end, None);
                } else if is_eager && !self.has_spoken && kind.is_word() && self.weight > LONG_FIRST_SENTENCE {
                    self.release_first_clause();
                }
            }
        }
    }

    /// Adds a token, with one space between words and none before a comma or a stop.
    fn add_spaced(&mut self, token: Token) {
        if self.normalize {
            let last = self.pending.last();
            if token.kind == Kind::Space && last.is_none_or(|last| last.kind == Kind::Space) {
                return;
            }
            let is_rewritten = |token: &Token| matches!(token.kind, Kind::Rewritten | Kind::Number);
            let runs_on = last.is_some_and(|last| {
                (is_rewritten(last) || is_rewritten(&token))
                    && last.spoken.ends_with(|end| is_word_part(end) || ",:)".contains(end))
                    && token.spoken.starts_with(is_word_part)
            });
            if runs_on {
                self.add(Token {
                    kind: Kind::Space,
                    spoken: " ".into(),
                    source: token.source.start..token.source.start,
                });
            } else if token.kind != Kind::Mark && is_closing(&token.spoken) {
                self.drop_last_space();
            }
        }
        if self.limit.weigh(&token.spoken) <= self.limit.max_weight {
            return self.add(token);
        }
        // Too heavy for any piece: it goes in word by word, or failing that letter by letter.
        for word in token.spoken.split_word_bounds() {
            let fits = self.limit.weigh(word) <= self.limit.max_weight;
            for part in word.split_inclusive(|_| !fits) {
                let kind = if part.trim().is_empty() { Kind::Space } else { token.kind };
                self.add(Token { kind, spoken: part.into(), source: token.source.clone() });
            }
        }
    }

    fn add(&mut self, token: Token) {
        self.weight = self.weight.saturating_add(self.limit.weigh(&token.spoken));
        self.pending.push(token);
        while self.weight > self.limit.max_weight && self.pending.len() > 1 {
            let best = self.boundaries().max_by_key(|&(index, weight, boundary)| {
                // A good boundary is worth a short piece, but not a scrap.
                let is_scrap = weight < self.limit.max_weight / 4;
                (if is_scrap { boundary.min(Boundary::Word) } else { boundary }, index)
            });
            self.cut(best.map_or(1, |(index, ..)| index));
        }
    }

    fn drop_last_space(&mut self) {
        if let Some(space) = self.pending.pop_if(|last| last.kind == Kind::Space) {
            self.weight = self.weight.saturating_sub(self.limit.weigh(&space.spoken));
        }
    }

    /// Each place to cut the pending tokens: the index after it, the weight before it, and how good it is.
    fn boundaries(&self) -> impl Iterator<Item = (usize, usize, Boundary)> {
        let mut weight = 0_usize;
        let mut last_visible = Kind::Space;
        self.pending.iter().zip(self.pending.iter().skip(1)).enumerate().map(move |(index, (before, after))| {
            weight = weight.saturating_add(self.limit.weigh(&before.spoken));
            if before.kind != Kind::Space {
                last_visible = before.kind;
            }
            let at_gap = before.kind == Kind::Space || after.kind == Kind::Space;
            let boundary = match last_visible {
                _ if is_closing(&after.spoken) => Boundary::BeforeMark,
                Kind::Stop => Boundary::Sentence,
                Kind::Break => Boundary::Break,
                Kind::Comma => Boundary::Comma,
                _ if at_gap && is_listed(CONJUNCTIONS, &after.spoken) => Boundary::Conjunction,
                _ if at_gap || after.spoken.starts_with(is_unspaced) => Boundary::Word,
                _ => Boundary::InsideWord,
            };
            (index + 1, weight, boundary)
        })
    }

    fn release_first_clause(&mut self) {
        let is_clause = |&(index, weight, boundary): &(usize, usize, Boundary)| {
            boundary >= Boundary::Comma && weight >= SHORTEST_CLAUSE && self.pending[index].kind != Kind::Space
        };
        let clause = self.boundaries().find(is_clause);
        if let Some((index, ..)) = clause {
            self.cut(index);
        }
    }

    /// Releases the tokens before `index`, which is inside the pending ones.
    fn cut(&mut self, index: usize) {
        let end = self.pending[index].source.start;
        if self.pending[index].kind == Kind::Space {
            self.pending.remove(index);
        }
        self.release(index, end, None);
    }

    /// Ends the piece with a full stop if it has no punctuation, so that a heading or an item sounds finished.
    fn end_block(&mut self, end: usize) {
        if self.normalize {
            self.drop_last_space();
            if let Some(last) = self.pending.last().filter(|last| last.kind.is_word())
                && self.weight < self.limit.max_weight
            {
                let stop = if last.spoken.ends_with(is_unspaced) { "。" } else { "." };
                self.pending.push(Token { kind: Kind::Stop, spoken: stop.into(), source: end..end });
            }
        }
        self.release(self.pending.len(), end, Some(Cut::Paragraph));
    }

    /// A pause is a silent piece of its own, so that it is heard even where nothing was said before it.
    fn pause(&mut self, seconds: f32, tag: Range<usize>) {
        self.release(self.pending.len(), tag.start, None);
        self.release(0, tag.end, Some(Cut::Pause(seconds)));
    }

    /// Makes a piece of the first `count` pending tokens and the source up to byte `end`. Without a `cut`, their last
    /// mark decides it.
    fn release(&mut self, count: usize, end: usize, cut: Option<Cut>) {
        let mut tokens: Vec<Token> = self.pending.drain(..count).collect();
        self.weight = self.pending.iter().map(|token| self.limit.weigh(&token.spoken)).fold(0, usize::saturating_add);
        if self.normalize {
            tokens.pop_if(|last| last.kind == Kind::Space);
        }
        let cut = cut.unwrap_or_else(|| cut_after(&tokens));
        let has_speech = tokens.iter().any(|token| token.kind.is_word() || token.kind == Kind::Tag);
        if !has_speech {
            tokens.clear();
        }
        let (spoken, words) = self.join(&tokens);
        let (source, warnings) = self.take_source(end);
        // A sentence leaves at its stop, before it is known to end a paragraph. An empty piece then tells of that.
        let is_news = has_speech || cut > self.last_cut;
        if is_news {
            self.last_cut = cut;
        }
        if is_news || !source.is_empty() {
            self.has_spoken |= has_speech;
            let (spans, style) = (spans(&tokens), self.style.clone());
            self.ready.push_back(Piece { source, spoken, spans, style, cut, words, warnings });
        }
    }

    fn join(&self, tokens: &[Token]) -> (String, Vec<Word>) {
        let mut text = String::new();
        // Bytes of the source and of `text`. Tokens that touch, as in "MP3", are one word.
        let mut places: Vec<(Range<usize>, Range<usize>)> = Vec::new();
        let mut last_is_unspaced = false;
        for token in tokens {
            let start = text.len();
            text.push_str(&token.spoken);
            if !token.kind.is_word() {
                continue;
            }
            let is_unspaced = self.source_text(token.source.clone()).starts_with(is_unspaced);
            let may_touch = !is_unspaced && !last_is_unspaced;
            match places.last_mut() {
                Some((source, spoken)) if token.source.start < source.end + usize::from(may_touch) => {
                    (source.end, spoken.end) = (token.source.end, text.len());
                }
                _ => places.push((token.source.clone(), start..text.len())),
            }
            last_is_unspaced = is_unspaced;
        }
        let (mut byte, mut unit) = (self.released, self.released_units);
        let mut to_units = |next: usize| {
            unit += self.source_text(byte..next).encode_utf16().count();
            byte = next;
            unit
        };
        let words = places.into_iter().map(|(source, spoken)| Word {
            source: to_units(source.start)..to_units(source.end),
            text: self.source_text(source).into(),
            spoken,
            phonemes: 0..0,
        });
        let words = words.collect();
        (text, words)
    }

    /// The caller's text up to byte `end`, and the warnings about it.
    fn take_source(&mut self, end: usize) -> (String, Vec<String>) {
        let source = self.source_text(self.released..end).to_owned();
        self.released = end;
        self.released_units += source.encode_utf16().count();
        let mut warnings = Vec::new();
        while let Some((_, warning)) = self.cleaner.warnings.pop_front_if(|(position, _)| *position < end) {
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        (source, warnings)
    }
}

fn cut_after(tokens: &[Token]) -> Cut {
    match tokens.iter().map(|token| token.kind).rfind(|kind| !matches!(kind, Kind::Space | Kind::Mark)) {
        Some(Kind::Stop) => Cut::Sentence,
        Some(Kind::Comma | Kind::Break) => Cut::Clause,
        _ => Cut::Word,
    }
}

/// Each tag, and the text between them.
fn spans(tokens: &[Token]) -> Vec<Span> {
    let groups = tokens.chunk_by(|left, right| left.kind != Kind::Tag && right.kind != Kind::Tag);
    let span = |group: &[Token]| {
        let text = group.iter().map(|token| token.spoken.as_str()).collect();
        if group[0].kind == Kind::Tag { Span::Tag(text) } else { Span::Text(text) }
    };
    groups.map(span).collect()
}
