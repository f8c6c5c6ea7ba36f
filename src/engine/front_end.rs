//! From the caller's text to pieces that one model can read. Speech, previews and dry runs all get theirs here.

use std::collections::VecDeque;

use breeze_error::{Result, ensure};
use breeze_models::{Context, Model, Reader, SpeechOptions};
use breeze_runtime::Session;
use breeze_task::Pause;
use breeze_text::{
    Abilities, Cut, Flush, Piece, Pronunciations, Span, Splitter, Style, TextOptions, phonemes::Alphabet,
};
use serde::Deserialize;

use crate::scheduling::mailbox::{Input, Mailbox};

/// Far above any model's own limit, which an endless stream would never get to.
const MOST_PHONEME_BYTES: usize = 1 << 16;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Options {
    skip_code: bool,
}

enum Source {
    Text(Box<Splitter>),
    /// They are one piece, whatever their length, up to a flush or the end.
    Phonemes {
        unfinished: String,
        ready: VecDeque<Piece>,
    },
}

pub struct FrontEnd<'a> {
    session: &'a Session,
    reader: Box<dyn Reader + 'a>,
    alphabet: Option<Alphabet>,
    style: Style,
    source: Source,
    has_all_text: bool,
    /// For the first piece.
    warning: Option<String>,
}

impl<'a> FrontEnd<'a> {
    pub async fn new(
        model: &'a dyn Model,
        options: &'a SpeechOptions,
        pronunciations: Pronunciations,
        context: &'a Context,
    ) -> Result<Self> {
        let (reader, info) = (model.reader(options, context).await?, model.info());
        let rules = reader.rules();
        let style = Style { speed: options.speed, ..Style::plain(rules.language) };
        let warning = (options.phonemes && !pronunciations.is_empty())
            .then(|| "ignored pronunciations, as the text is phonemes".into());
        let source = if options.phonemes {
            Source::Phonemes { unfinished: String::new(), ready: VecDeque::new() }
        } else {
            Source::Text(Box::new(Splitter::new(TextOptions {
                normalize: options.normalize.unwrap_or(true),
                style: style.clone(),
                limit: rules.limit,
                tags: rules.tags,
                pronunciations,
                skips_code: options.read::<Options>()?.skip_code,
                cuts_at_clauses: options.pauses().is_some_and(|pauses| pauses.clause.is_some()),
                abilities: Abilities { reads_phonemes: rules.alphabet.is_some(), voices: info.voices.clone() },
            })))
        };
        let (session, alphabet) = (&context.session, rules.alphabet);
        Ok(Self { session, reader, alphabet, style, source, has_all_text: false, warning })
    }

    /// Waits for as much text as the next piece needs. `None` after the last.
    pub async fn next_piece(&mut self, mailbox: &Mailbox) -> Result<Option<Piece>> {
        loop {
            let input = std::mem::take(&mut *mailbox.input.lock());
            input.into_iter().try_for_each(|input| self.take(input))?;
            let piece = match &mut self.source {
                Source::Text(splitter) => self.session.timed("text", || splitter.next_piece()),
                Source::Phonemes { ready, .. } => ready.pop_front(),
            };
            if let Some(mut piece) = piece {
                piece.warnings.extend(self.warning.take());
                return self.prepare(piece).map(Some);
            } else if self.has_all_text {
                return Ok(None);
            }
            self.session.pacer().pause(Pause::NeedsText).await?;
        }
    }

    /// The longest piece that the model is given, made by repeating `filler`.
    pub fn longest_piece(&self, filler: &str) -> Result<Piece> {
        let text = filler.chars().cycle().take(self.reader.rules().limit.max_weight).collect();
        let span = if matches!(self.source, Source::Text(_)) { Span::Text(text) } else { Span::Phonemes(text) };
        self.prepare(Piece::verbatim(span, self.style.clone()))
    }

    fn take(&mut self, input: Input) -> Result<()> {
        self.has_all_text |= matches!(input, Input::End);
        match (&mut self.source, input) {
            (Source::Text(splitter), Input::Text(text)) => splitter.push(&text),
            (Source::Text(splitter), Input::Flush(flush)) => splitter.flush(flush),
            (Source::Text(splitter), Input::End) => splitter.finish(),
            (Source::Phonemes { unfinished, .. }, Input::Text(symbols)) => {
                let fits = unfinished.len() + symbols.len() <= MOST_PHONEME_BYTES;
                ensure!(fits, Limit, "Phonemes are spoken as one piece, and these are far too many");
                unfinished.push_str(&symbols);
            }
            (Source::Phonemes { .. }, Input::Flush(Flush::Sentence)) => {}
            (Source::Phonemes { unfinished, ready }, _) => {
                let piece = Piece::verbatim(Span::Phonemes(std::mem::take(unfinished)), self.style.clone());
                ready.push_back(Piece { cut: if self.has_all_text { Cut::Paragraph } else { Cut::Sentence }, ..piece });
            }
        }
        Ok(())
    }

    fn prepare(&self, mut piece: Piece) -> Result<Piece> {
        if let Some(language) = piece.style.voice.as_ref().and_then(|name| self.reader.language_of_voice(name)) {
            piece.style.language = language;
        }
        match self.alphabet {
            Some(alphabet) => self.session.timed("phonemes", || piece.transcribe(alphabet)),
            None => piece.warn_of_given_phonemes(),
        }
        if !piece.is_silent() {
            self.session.timed("text", || self.reader.fit(&mut piece))?;
        }
        Ok(piece)
    }
}
