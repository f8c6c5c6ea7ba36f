//! Holds clean text, where each character of it came from, and what the markup said about it.

use std::{collections::VecDeque, ops::Range};

use super::{
    BLOCK_END, HEADING_END, gap_strength,
    languages::Tracker,
    state::{Document, LineKind, LineSoFar, State},
    step::{Landmark, Output, Restyle, Step},
};
use crate::{Style, TextOptions, languages::base_of, punctuation::split_final_stop, scanner::scan};

/// Bytes of source with nothing to say after which a block ends, so that they can be let go.
const MAX_SILENT_BYTES: usize = 4096;
/// Bytes of source cleaned at a time.
const BATCH_BYTES: usize = 256;
/// Elements inside one another that each set a style. Deeper ones share the last place.
const DEEPEST_STYLE: usize = 32;

pub struct Cleaner {
    options: TextOptions,
    state: State,
    line: LineSoFar,
    /// The elements that are open, each with the style inside it and whether it declares a language.
    open_styles: Vec<(&'static str, Style, bool)>,
    tracker: Option<Tracker>,
    /// Bytes of the caller's text cleaned so far.
    position: usize,
    silent_bytes: usize,
    last: char,
    /// Clean text that is not yet read.
    text: String,
    /// For each byte of `text`, its bytes in the caller's text.
    origins: VecDeque<Range<usize>>,
    /// The seconds of each `PAUSE` in `text`.
    pub pauses: VecDeque<f32>,
    /// For each `GIVEN` in `text`, the number of characters after it and their IPA.
    pub given: VecDeque<(usize, String)>,
    /// These three are each with the byte of the caller's text where they stand.
    pub warnings: VecDeque<(usize, String)>,
    pub marks: VecDeque<(usize, String)>,
    styles: VecDeque<(usize, Style)>,
    /// Those of the last [`Self::advance`], each with its byte of the caller's text and whether that is in a web page.
    pub landmarks: Vec<(usize, bool, Landmark)>,
}

impl Cleaner {
    pub fn new(options: TextOptions) -> Self {
        Self {
            tracker: (options.detects_language && options.normalize).then(Tracker::new),
            options,
            state: State::default(),
            line: LineSoFar::default(),
            open_styles: Vec::new(),
            position: 0,
            silent_bytes: 0,
            last: HEADING_END,
            text: String::new(),
            origins: VecDeque::new(),
            pauses: VecDeque::new(),
            given: VecDeque::new(),
            warnings: VecDeque::new(),
            marks: VecDeque::new(),
            styles: VecDeque::new(),
            landmarks: Vec::new(),
        }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn reads_markup(&self) -> bool {
        self.options.normalize
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Whether clean text is left that stands for the caller's text before this byte, as the rest of a formula does.
    pub fn has_text_before(&self, position: usize) -> bool {
        self.origins.front().is_some_and(|origin| origin.start < position)
    }

    /// Removes the first `length` bytes of clean text and gives their place in the caller's text.
    pub fn consume(&mut self, length: usize) -> Range<usize> {
        self.text.drain(..length);
        self.origins.drain(..length).reduce(|first, last| first.start..last.end.max(first.end)).unwrap_or_default()
    }

    /// Cleans a little of `source`, the caller's text from [`Self::position`] on. False if it needs more text.
    /// If it `is_hurried`, it does not wait for more to tell the language.
    pub fn advance(&mut self, source: &str, finished: bool, is_hurried: bool) -> bool {
        let (mut taken, mut advanced) = (0, false);
        self.landmarks.clear();
        while taken < BATCH_BYTES {
            let (options, line, style) = (&self.options, &self.line, self.style());
            let mut step = Step { options, line, style, state: self.state.clone(), output: Output::default() };
            let Some(((), length)) = scan(&source[taken..], finished, |scanner| step.take(scanner)) else { break };
            let Step { state, output, .. } = step;
            if self.is_language_due()
                && output.text.contains(|first: char| !first.is_whitespace() && !first.is_control())
            {
                // The step is taken again, in the language that is found.
                if self.follow_language(&source[taken..], finished || is_hurried) { continue } else { break }
            }
            taken += length;
            self.state = state;
            self.state.before = source[taken - length..taken].chars().next_back().unwrap_or(self.state.before);
            self.commit(output, length);
            advanced = true;
        }
        advanced
    }

    /// Ends the text, all of which has been cleaned.
    pub fn finish(&mut self) {
        if let Some(hidden) = self.state.hidden.take() {
            self.warnings.push_back((self.position - 1, hidden.unclosed_warning()));
        }
        if std::mem::take(&mut self.state.line) == LineKind::Heading && self.state.last_visible != BLOCK_END {
            self.append(HEADING_END, &(self.position..self.position));
        }
    }

    /// The styles that start before the first of the clean text.
    pub fn take_started_style(&mut self) -> Option<Style> {
        let start = self.origins.front()?.start;
        std::iter::from_fn(|| self.styles.pop_front_if(|(position, _)| *position <= start))
            .last()
            .map(|(_, style)| style)
    }

    fn style(&self) -> &Style {
        self.open_styles.last().map_or(&self.options.style, |(_, style, _)| style)
    }

    fn is_language_due(&self) -> bool {
        let is_free = self.state.fence.is_none() && !self.open_styles.iter().any(|(.., declares)| *declares);
        is_free && self.tracker.as_ref().is_some_and(|tracker| tracker.is_due)
    }

    /// False if it needs more text.
    fn follow_language(&mut self, source: &str, finished: bool) -> bool {
        let (abilities, Some(tracker)) = (&self.options.abilities, &mut self.tracker) else { return true };
        let Some((found, _)) = scan(source, finished, |scanner| Some(tracker.look(scanner, abilities))) else {
            return false;
        };
        if let Some(base) = tracker.settle(found).filter(|&base| base != base_of(&self.options.style.language.tag)) {
            let open = self.open_styles.iter_mut().map(|(_, style, _)| style);
            open.chain([&mut self.options.style]).for_each(|style| _ = abilities.switch(style, base, true));
            self.styles.push_back((self.position, self.style().clone()));
        }
        true
    }

    fn commit(&mut self, output: Output, length: usize) {
        let start = self.position;
        self.position += length;
        self.pauses.extend(output.pause);
        self.given.extend(output.given);
        self.warnings.extend(output.warnings.into_iter().map(|warning| (start, warning)));
        self.marks.extend(output.mark.map(|name| (start, name)));
        let is_in_page = self.state.document == Document::Page;
        self.landmarks.extend(output.landmarks.into_iter().map(|landmark| (start, is_in_page, landmark)));
        if let Some(restyle) = output.restyle {
            self.restyle(restyle, output.declares_language);
        }
        self.silent_bytes += length;
        let origin = output.origin.map_or(start..self.position, |inner| start + inner.start..start + inner.end);
        for character in output.text.chars() {
            let strength = gap_strength(character).filter(|_| self.options.normalize);
            match strength {
                Some(_) if strength <= gap_strength(self.last) => {}
                // A block ends before the marker that opens the next one.
                Some(1..) => self.append(character, &(start..start)),
                _ => self.append(character, &origin),
            }
        }
        if output.starts_line {
            self.line = LineSoFar { opens_block: gap_strength(self.last) > Some(0), ..LineSoFar::default() };
        }
        if self.silent_bytes > MAX_SILENT_BYTES {
            self.append(BLOCK_END, &(start..self.position));
        }
    }

    fn restyle(&mut self, restyle: Restyle, declares_language: bool) {
        match restyle {
            Restyle::Open(element, style) => {
                self.open_styles.truncate(DEEPEST_STYLE - 1);
                self.open_styles.push((element, style, declares_language));
            }
            Restyle::Close(element) => {
                let open = self.open_styles.iter().rposition(|(name, ..)| *name == element);
                let Some(open) = open else { return };
                self.open_styles.truncate(open);
            }
        }
        self.styles.push_back((self.position, self.style().clone()));
    }

    fn append(&mut self, character: char, origin: &Range<usize>) {
        if let Some(tracker) = &mut self.tracker {
            let after_stop = character == ' ' && split_final_stop(&self.line.text).is_some();
            tracker.is_due |= after_stop || gap_strength(character) > Some(0) || "。！？".contains(character);
        }
        self.text.push(character);
        self.origins.extend(std::iter::repeat_n(origin.clone(), character.len_utf8()));
        self.last = character;
        self.silent_bytes = 0;
        self.line.push(character);
        if character != ' ' {
            self.state.last_visible = if gap_strength(character).is_some() { BLOCK_END } else { character };
        }
    }
}
