//! From the caller's text to pieces that one model can read. Speech, previews and dry runs all get theirs here.

use breeze_error::{Result, ensure};
use breeze_models::{Context, Model, Reader, SpeechOptions};
use breeze_runtime::Session;
use breeze_task::Pause;
use breeze_text::{Piece, Pronunciations, Span, Splitter, Style, TextOptions, phonemes::Alphabet};

use crate::scheduling::mailbox::Mailbox;

/// Far above any model's own limit, which an endless stream would never get to.
const MOST_PHONEME_BYTES: usize = 1 << 16;

enum Source {
    Text(Box<Splitter>),
    /// They are one piece, whatever their length. `None` once it is handed out.
    Phonemes(Option<String>),
}

pub struct FrontEnd<'a> {
    session: &'a Session,
    reader: Box<dyn Reader + 'a>,
    alphabet: Option<Alphabet>,
    style: Style,
    source: Source,
    has_all_text: bool,
}

impl<'a> FrontEnd<'a> {
    pub async fn new(
        model: &'a dyn Model,
        options: &'a SpeechOptions,
        pronunciations: Pronunciations,
        context: &'a Context,
    ) -> Result<Self> {
        let reader = model.reader(options, context).await?;
        let rules = reader.rules();
        let style = Style { language: rules.language, speed: options.speed };
        let source = if options.phonemes {
            Source::Phonemes(Some(String::new()))
        } else {
            Source::Text(Box::new(Splitter::new(TextOptions {
                normalize: options.normalize.unwrap_or(true),
                style: style.clone(),
                limit: rules.limit,
                tags: rules.tags,
                pronunciations,
            })))
        };
        Ok(Self { session: &context.session, reader, alphabet: rules.alphabet, style, source, has_all_text: false })
    }

    /// Waits for as much text as the next piece needs. `None` after the last.
    pub async fn next_piece(&mut self, mailbox: &Mailbox) -> Result<Option<Piece>> {
        loop {
            self.take_text(mailbox)?;
            let piece = match &mut self.source {
                Source::Text(splitter) => self.session.timed("text", || splitter.next_piece()),
                Source::Phonemes(symbols) => symbols
                    .take_if(|_| self.has_all_text)
                    .map(|symbols| Piece::verbatim(Span::Phonemes(symbols), self.style.clone())),
            };
            if piece.is_some() || self.has_all_text {
                return piece.map(|piece| self.prepare(piece)).transpose();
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

    fn take_text(&mut self, mailbox: &Mailbox) -> Result<()> {
        let (text, is_last) = std::mem::take(&mut *mailbox.text.lock());
        self.has_all_text |= is_last;
        match &mut self.source {
            Source::Text(splitter) => {
                splitter.push(&text);
                if is_last {
                    splitter.finish();
                }
            }
            Source::Phonemes(Some(symbols)) => {
                let fits = symbols.len() + text.len() <= MOST_PHONEME_BYTES;
                ensure!(fits, Limit, "Phonemes are spoken as one piece, and these are far too many");
                symbols.push_str(&text);
            }
            Source::Phonemes(None) => {}
        }
        Ok(())
    }

    fn prepare(&self, mut piece: Piece) -> Result<Piece> {
        if let Some(alphabet) = self.alphabet {
            self.session.timed("phonemes", || piece.transcribe(alphabet));
        }
        if !piece.is_silent() {
            self.session.timed("text", || self.reader.fit(&mut piece))?;
        }
        Ok(piece)
    }
}
