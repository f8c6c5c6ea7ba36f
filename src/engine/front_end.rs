//! From the caller's text to pieces that one model can read. Speech, previews and dry runs all get theirs here.

use std::{collections::VecDeque, sync::atomic::Ordering, time::Instant};

use breeze_error::{Result, ensure};
use breeze_models::{Context, Model, Reader, SpeechOptions};
use breeze_task::Pause;
use breeze_text::{
    Abilities, Cut, Flush, Piece, Pronunciations, Span, Splitter, Style, TextOptions, other_language,
    phonemes::{Alphabet, Answers},
};
use serde::Deserialize;

use crate::{
    phonemes::PhonemeSource,
    scheduling::mailbox::{Input, Mailbox},
};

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
    context: &'a Context,
    reader: Box<dyn Reader + 'a>,
    alphabet: Option<Alphabet>,
    style: Style,
    source: Source,
    has_all_text: bool,
    /// For the first piece.
    warnings: Vec<String>,
    /// Until it has warned once of text in another language than it is read in.
    checks_language: bool,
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
        let ignores_pronunciations = options.phonemes && !pronunciations.is_empty();
        let warnings = ignores_pronunciations.then(|| "ignored pronunciations, as the text is phonemes".into());
        let warnings = warnings.into_iter().chain(rules.warning).collect();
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
                detects_language: rules.languages.len() > 1 && options.language.is_none() && !rules.is_voice_bound,
                abilities: Abilities {
                    reads_phonemes: rules.alphabet.is_some(),
                    voices: context.voices.as_ref().map_or(&info.voices, |published| &published.names).clone(),
                    language_of_voice: rules.language_of_voice,
                    languages: rules.languages,
                },
            })))
        };
        let (alphabet, checks_language) = (rules.alphabet, !options.phonemes);
        Ok(Self { context, reader, alphabet, style, source, has_all_text: false, warnings, checks_language })
    }

    /// Waits for as much text as the next piece needs. `None` after the last.
    pub async fn next_piece(&mut self, mailbox: &Mailbox, phonemes: &PhonemeSource) -> Result<Option<Piece>> {
        loop {
            let piece = self.piece_at_hand(mailbox, phonemes).await?;
            if piece.is_some() || self.has_all_text {
                return Ok(piece);
            }
            self.context.session.pacer().pause(Pause::NeedsText).await?;
        }
    }

    /// The next piece, if the text so far makes one. If not, the host is asked for more.
    pub async fn piece_at_hand(&mut self, mailbox: &Mailbox, phonemes: &PhonemeSource) -> Result<Option<Piece>> {
        let session = &self.context.session;
        let input = std::mem::take(&mut *mailbox.input.lock());
        input.into_iter().try_for_each(|input| self.take(input))?;
        let piece = match &mut self.source {
            Source::Text(splitter) => session.timed("text", || splitter.next_piece()),
            Source::Phonemes { ready, .. } => ready.pop_front(),
        };
        mailbox.lacks_text.store(piece.is_none() && !self.has_all_text, Ordering::Relaxed);
        let Some(mut piece) = piece else { return Ok(None) };
        piece.warnings.append(&mut self.warnings);
        let answers = match self.alphabet.and_then(|alphabet| piece.clauses(alphabet)) {
            Some((voice, clauses)) => {
                let asked = Instant::now();
                let answers = phonemes.ask(voice, clauses, mailbox, session.pacer()).await?;
                session.add_time("phonemes", asked.elapsed());
                answers
            }
            None => Answers::default(),
        };
        session.timed("text", || self.check_language(&mut piece));
        self.prepare(piece, answers).await.map(Some)
    }

    pub fn has_all_text(&self) -> bool {
        self.has_all_text
    }

    /// The longest piece that the model is given, made by repeating `filler`.
    pub async fn longest_piece(&mut self, filler: &str) -> Result<Piece> {
        let text = filler.chars().cycle().take(self.reader.rules().limit.max_weight).collect();
        let span = if matches!(self.source, Source::Text(_)) { Span::Text(text) } else { Span::Phonemes(text) };
        self.piece_of(span).await
    }

    /// For speech that nobody hears.
    pub async fn piece_of(&mut self, span: Span) -> Result<Piece> {
        let piece = Piece::verbatim(span, self.style.clone());
        // A rehearsal must not need eSpeak NG. Letters are as many as their phonemes.
        let clauses = self.alphabet.and_then(|alphabet| piece.clauses(alphabet)).map(|(_, clauses)| clauses);
        self.prepare(piece, Answers { ipa: clauses.unwrap_or_default().into_iter(), are_tied: true }).await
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

    fn check_language(&mut self, piece: &mut Piece) {
        let read_as = &piece.style.language.tag;
        // As it was written: the words for its numbers are in the language that it is read in.
        if let Some(found) = self.checks_language.then(|| other_language(&piece.caption, read_as)).flatten() {
            let advice = "Choose a voice or a language that suits it";
            piece
                .warnings
                .push(format!("The text seems to be in the language '{found}', but is read as '{read_as}'. {advice}"));
            self.checks_language = false;
        }
    }

    async fn prepare(&mut self, mut piece: Piece, answers: Answers) -> Result<Piece> {
        let session = &self.context.session;
        match self.alphabet {
            Some(alphabet) => session.timed("phonemes", || piece.transcribe_with(alphabet, answers)),
            None => piece.warn_of_given_phonemes(),
        }
        if !piece.is_silent() {
            self.reader.turn_to(&piece.style.language, self.context).await?;
            session.timed("text", || self.reader.fit(&mut piece))?;
        }
        Ok(piece)
    }
}
