//! Fetches the IPA of languages whose phonemes are not built in: from the caller's function, or from eSpeak NG.

mod espeak;

use breeze_error::{Result, ensure};
use breeze_task::{Pacer, Pause};
use breeze_text::phonemes::Answers;
use espeak::Espeak;

use crate::scheduling::mailbox::{Mailbox, Question};

/// No clause has more, and a model's time and memory go by them.
const MOST_BYTES_OF_IPA: usize = 32 << 10;

pub enum PhonemeSource {
    /// The host has a function for it, and is asked through the task's mailbox.
    Host,
    Program(Espeak),
}

impl PhonemeSource {
    /// Starts nothing.
    pub fn new(host_has_function: bool) -> Self {
        if host_has_function { Self::Host } else { Self::Program(Espeak::new(MOST_BYTES_OF_IPA)) }
    }

    /// `voice` is eSpeak NG's name for the language.
    pub async fn ask(&self, voice: &str, clauses: Vec<String>, mailbox: &Mailbox, pacer: &Pacer) -> Result<Answers> {
        let mut ipa = Vec::new();
        for text in clauses {
            ipa.push(match self {
                Self::Host => ask_host(Question { text, language: voice.into() }, mailbox, pacer).await?,
                Self::Program(espeak) => espeak.ask(voice, &text, pacer).await?,
            });
        }
        Ok(Answers { ipa: ipa.into_iter(), are_tied: matches!(self, Self::Program(_)) })
    }
}

async fn ask_host(question: Question, mailbox: &Mailbox, pacer: &Pacer) -> Result<String> {
    *mailbox.question.lock() = Some(question);
    loop {
        pacer.pause(Pause::NeedsPhonemes).await?;
        if let Some(ipa) = mailbox.answer.lock().take() {
            ensure!(
                ipa.len() <= MOST_BYTES_OF_IPA,
                Phonemizer,
                "The phonemizer gave {} bytes for one clause",
                ipa.len()
            );
            return Ok(ipa);
        }
    }
}
