//! The last stage: groups tokens into pieces, and cuts at the best boundary where a sentence is over the limit.

mod assembly;
mod boundaries;

use std::{collections::VecDeque, ops::Range};

use assembly::Source;
use unicode_segmentation::UnicodeSegmentation;

use crate::{
    Cut, Piece, PieceLimit, Style, TextOptions,
    characters::{is_unspaced, is_word_part},
    lexer::Lexer,
    markup::Cleaner,
    punctuation::{is_closing, split_final_stop},
    token::{Kind, Token},
};

/// The lightest clause that sounds natural alone.
const SHORTEST_CLAUSE: usize = 20;
/// A first sentence of this weight, which is about five seconds, is worth a pause that its writer did not ask for.
const LONG_OPENING: usize = 80;
/// Ends a piece whose source is nearly all markup.
const MAX_SOURCE_BYTES: usize = 8 * 1024;

/// A request to release what is held, without waiting for the text that would settle it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flush {
    All,
    /// Only if it ends with a stop that is sure to end a sentence, or nearly so.
    Sentence,
}

/// Splits text into pieces. The pieces are the same however the text is divided between calls to `push`.
pub struct Splitter {
    normalize: bool,
    cuts_at_clauses: bool,
    /// For speech at the request's own speed.
    limit: PieceLimit,
    cleaner: Cleaner,
    lexer: Lexer,
    source: Source,
    finished: bool,
    /// Each with the byte of the caller's text that it follows.
    flushes: VecDeque<(usize, Flush)>,
    /// Whether the first of them has been found due.
    is_flushing: bool,
    /// The tokens of the next piece, their weight and their style.
    pending: Vec<Token>,
    weight: usize,
    style: Style,
    /// A style that starts with the next word, so that the punctuation before it stays with its own words.
    next_style: Option<Style>,
    /// Whether a listener has something to hear. Until then a clause is worth releasing.
    has_spoken: bool,
    /// The strongest since the last speech.
    last_cut: Cut,
    ready: VecDeque<Piece>,
}

impl Splitter {
    pub fn new(options: TextOptions) -> Self {
        Self {
            normalize: options.normalize,
            cuts_at_clauses: options.cuts_at_clauses,
            limit: options.limit,
            style: options.style.clone(),
            lexer: Lexer::new(&options),
            cleaner: Cleaner::new(options),
            source: Source::default(),
            finished: false,
            flushes: VecDeque::new(),
            is_flushing: false,
            pending: Vec::new(),
            weight: 0,
            next_style: None,
            has_spoken: false,
            last_cut: Cut::Heading,
            ready: VecDeque::new(),
        }
    }

    /// Adds text. It is only buffered: the work is done by [`Self::next_piece`].
    pub fn push(&mut self, text: &str) {
        self.source.push(text);
    }

    /// Applies to the text pushed so far. More may follow.
    pub fn flush(&mut self, flush: Flush) {
        self.flushes.push_back((self.source.end(), flush));
    }

    /// Says that no more text will come.
    pub fn finish(&mut self) {
        self.finished = true;
    }

    /// Bytes pushed and not yet in a piece.
    #[cfg(test)]
    pub fn buffered_bytes(&self) -> usize {
        self.source.end() - self.source.released
    }

    /// The next piece. `None` means that more text is needed or, after [`Self::finish`], that there are no more.
    pub fn next_piece(&mut self) -> Option<Piece> {
        while self.ready.is_empty() && self.advance() {}
        self.ready.pop_front()
    }

    /// False if nothing more can be done with the text so far.
    fn advance(&mut self) -> bool {
        let flush = self.flushes.front().copied();
        let (end, is_complete) =
            flush.map_or((self.source.end(), self.finished), |(end, flush)| (end, flush == Flush::All));
        let all_clean = is_complete && self.cleaner.position() == end;
        if all_clean && flush.is_none() {
            self.cleaner.finish();
        }
        if let Some(style) = self.cleaner.take_started_style() {
            self.lexer.turn_to(&style.language);
            self.next_style = Some(style);
        }
        if let Some(token) = self.lexer.next_token(&mut self.cleaner, all_clean || self.is_flushing) {
            self.accept(token);
        } else if all_clean && flush.is_none() {
            self.end_block(end, Cut::Paragraph);
            return false;
        } else if all_clean || self.is_flushing {
            self.release_held(if all_clean { end } else { self.cleaner.position() });
            self.has_spoken &= !all_clean;
            (self.is_flushing, _) = (false, self.flushes.pop_front());
        } else if !self.clean(end, is_complete, flush.is_some()) {
            let held = self.pending.iter().rfind(|token| token.kind != Kind::Space);
            let has_stopped =
                held.is_some_and(|token| token.kind == Kind::Stop) && self.cleaner.text().trim().is_empty();
            self.is_flushing = flush.is_some() && (has_stopped || self.lexer.ends_sentence(self.cleaner.text()));
            return self.is_flushing || self.flushes.pop_front().is_some();
        }
        true
    }

    /// False if the cleaner needs more than the text up to byte `end`.
    fn clean(&mut self, end: usize, is_complete: bool, is_flushed: bool) -> bool {
        let source = self.source.get(self.cleaner.position()..end);
        self.cleaner.advance(source, is_complete, is_flushed && split_final_stop(source.trim_end()).is_some())
    }

    fn release_held(&mut self, end: usize) {
        if self.pending.iter().any(Token::is_speech) {
            self.release(self.pending.len(), end, None);
        }
    }

    /// Slower speech gets shorter pieces, since a model's memory goes by their duration.
    fn limit(&self) -> PieceLimit {
        let slowed = (self.limit.max_weight as f64 * f64::from(self.style.rate)) as usize;
        PieceLimit { max_weight: if self.style.rate < 1.0 { slowed } else { self.limit.max_weight }, ..self.limit }
    }

    fn accept(&mut self, mut token: Token) {
        // One written character can become several tokens, and an earlier piece may have taken it.
        token.source = token.source.start.max(self.source.released)..token.source.end.max(self.source.released);
        let (kind, source) = (token.kind, token.source.clone());
        if let Some(style) = self.next_style.take_if(|_| token.is_speech()).filter(|style| *style != self.style) {
            self.release_held(source.start);
            self.style = style;
        }
        match kind {
            Kind::End(cut) => self.end_block(source.end, cut),
            Kind::Pause(seconds) => self.pause(seconds, source),
            _ => {
                self.add_spaced(token);
                self.cut_long_opening();
                let is_eager = !self.limit.joins_sentences;
                let is_first_clause = is_eager && !self.has_spoken && self.weight >= SHORTEST_CLAUSE;
                let is_due = match kind {
                    Kind::Stop => is_eager,
                    Kind::Comma | Kind::Break => self.cuts_at_clauses || is_first_clause,
                    _ => false,
                };
                let is_due = is_due || source.end - self.source.released > MAX_SOURCE_BYTES;
                if self.normalize && is_due && !self.cleaner.has_text_before(source.end) {
                    self.release(self.pending.len(), source.end, None);
                }
            }
        }
    }

    fn cut_long_opening(&mut self) {
        let is_due = self.limit.opens_short && self.normalize && !self.has_spoken && self.weight >= LONG_OPENING;
        // The words that open a clause are English ones: in French, "but" is a noun.
        let is_due = is_due && crate::languages::base_of(&self.style.language.tag) == "en";
        let found = is_due.then(|| boundaries::first_clause_start(&self.pending, self.limit, SHORTEST_CLAUSE));
        let Some(space) = found.flatten() else { return };
        // With a comma, the voice does not fall as at the end of a sentence.
        let end = self.pending[space].source.start;
        self.pending.insert(space, Token::new(Kind::Comma, ",", end..end));
        self.cut(space + 1);
    }

    /// Adds a token, with one space between words and none before a comma or a stop.
    fn add_spaced(&mut self, token: Token) {
        if self.normalize {
            let last = self.pending.last();
            if token.kind == Kind::Space && last.is_none_or(|last| last.kind == Kind::Space) {
                return;
            }
            // What stood between two commas may have been markup.
            let last_visible = self.pending.iter().rfind(|token| token.kind != Kind::Space);
            if token.spoken == "," && last_visible.is_some_and(|last| last.kind == Kind::Comma) {
                return self.drop_last_space();
            }
            let is_rewritten =
                |token: &Token| matches!(token.kind, Kind::Rewritten | Kind::Number) || token.ipa.is_some();
            let runs_on = last.is_some_and(|last| {
                (is_rewritten(last) || is_rewritten(&token))
                    && last.spoken.ends_with(|end| is_word_part(end) || ",:)".contains(end))
                    && (token.spoken.starts_with(is_word_part) || (last.kind == Kind::Rewritten && token.spoken == "("))
            });
            if runs_on {
                self.add(Token::new(Kind::Space, " ", token.source.start..token.source.start));
            } else if token.kind != Kind::Mark && is_closing(&token.spoken) {
                self.drop_last_space();
            }
        }
        if self.limit.weigh(&token.spoken) <= self.limit().max_weight || token.ipa.is_some() {
            return self.add(token);
        }
        // Too heavy for any piece: it goes in word by word, or failing that letter by letter.
        for word in token.spoken.split_word_bounds() {
            let fits = self.limit.weigh(word) <= self.limit().max_weight;
            for part in word.split_inclusive(|_| !fits) {
                let kind = if part.trim().is_empty() { Kind::Space } else { token.kind };
                self.add(Token::new(kind, part, token.source.clone()));
            }
        }
    }

    fn add(&mut self, token: Token) {
        self.weight = self.weight.saturating_add(self.limit.weigh(&token.spoken));
        self.pending.push(token);
        while self.weight > self.limit().max_weight && self.pending.len() > 1 {
            self.cut(boundaries::best_cut(&self.pending, self.limit()));
        }
    }

    fn drop_last_space(&mut self) {
        if let Some(space) = self.pending.pop_if(|last| last.kind == Kind::Space) {
            self.weight = self.weight.saturating_sub(self.limit.weigh(&space.spoken));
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
    fn end_block(&mut self, end: usize, cut: Cut) {
        if self.normalize {
            self.drop_last_space();
            if let Some(last) = self.pending.last().filter(|last| last.kind.is_word())
                && self.weight < self.limit().max_weight
            {
                let stop = if last.spoken.ends_with(is_unspaced) { "。" } else { "." };
                self.pending.push(Token::new(Kind::Stop, stop, end..end));
            }
        }
        self.release(self.pending.len(), end, Some(cut));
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
        let has_speech = tokens.iter().any(Token::is_speech);
        if !has_speech {
            tokens.clear();
        }
        let piece = self.source.take_piece(&tokens, end, &mut self.cleaner, self.style.clone(), cut);
        // A sentence leaves at its stop, before it is known to end a paragraph. An empty piece then tells of that.
        let is_news = has_speech || cut > self.last_cut;
        if is_news {
            self.last_cut = cut;
        }
        if is_news || !piece.source.is_empty() || !piece.warnings.is_empty() {
            self.has_spoken |= has_speech;
            self.ready.push_back(piece);
        }
    }
}

fn cut_after(tokens: &[Token]) -> Cut {
    match tokens.iter().map(|token| token.kind).rfind(|kind| !matches!(kind, Kind::Space | Kind::Mark)) {
        Some(Kind::Stop) => Cut::Sentence,
        Some(Kind::Comma | Kind::Break) => Cut::Clause,
        _ => Cut::Word,
    }
}
