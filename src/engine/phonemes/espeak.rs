//! The user's own eSpeak NG, which is GPL and so stays a separate program. One process serves each language.
//!
//! It answers a line of text with any number of lines of IPA. So each question is followed by a line of raw phonemes,
//! whose echo ends the answer. No request holds a process while it waits: whoever comes by reads what has arrived.

use std::{
    env,
    ffi::OsString,
    io::{self, ErrorKind},
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use breeze_error::{Error, Result, ensure, error};
use breeze_system::child::{Conversation, Heard};
use breeze_task::{Pacer, Pause};
use parking_lot::Mutex;

const VARIABLE: &str = "BREEZE_ESPEAK";
/// Quiet, in UTF-8, with joiners inside a sound. It makes samples even so, and makes fewest at this speed.
const ARGUMENTS: [&str; 8] = ["-q", "-b", "1", "--ipa", "--tie=z", "-s", "449", "-v"];
/// No text sounds like it, and a clause has no brackets.
const END_MARK: &str = "[[mksmsk]]\n";
/// The least recently used one is ended to make room.
const MOST_PROCESSES: usize = 4;
/// A clause takes it a few milliseconds, for which the slice waits.
const PATIENCE: Duration = Duration::from_millis(8);
const POLL: Duration = Duration::from_millis(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(10);
const INSTALLING: &str = if cfg!(windows) {
    "winget install eSpeak-NG.eSpeak-NG"
} else if cfg!(target_os = "macos") {
    "brew install espeak-ng"
} else if cfg!(target_env = "musl") {
    "apk add espeak-ng"
} else {
    "sudo apt install espeak-ng, or the same with dnf or pacman"
};

type Slot = Arc<OnceLock<Result<String>>>;

pub struct Espeak {
    /// From the environment.
    chosen: Option<OsString>,
    most_bytes: usize,
    /// The latest to be asked comes last.
    processes: Mutex<Vec<Process>>,
}

struct Process {
    voice: String,
    conversation: Conversation,
    heard: Vec<u8>,
    /// Its own spelling of [`END_MARK`], with the line's end. It is the first thing that it says.
    end_mark: Option<Vec<u8>>,
    /// Where the answer that it owes goes, and when it was asked.
    owed: Option<(Slot, Instant)>,
}

/// A question that is dropped unanswered ends its process, which may be stuck on it.
struct Asking<'a> {
    espeak: &'a Espeak,
    slot: Slot,
    is_sent: bool,
}

impl Espeak {
    pub fn new(most_bytes: usize) -> Self {
        Self { chosen: env::var_os(VARIABLE).filter(|path| !path.is_empty()), most_bytes, processes: Mutex::default() }
    }

    /// `line` is a clause of at most 1,000 bytes, with no control character or square bracket.
    pub async fn ask(&self, voice: &str, line: &str, pacer: &Pacer) -> Result<String> {
        let mut asking = Asking { espeak: self, slot: Slot::default(), is_sent: false };
        loop {
            asking.advance(voice, line)?;
            if let Some(answer) = asking.slot.get() {
                pacer.checkpoint(Pause::Ready).await?;
                return answer.clone();
            }
            pacer.pause(Pause::Waiting(POLL)).await?;
        }
    }

    fn start(&self, voice: &str) -> Result<Process> {
        // The name may come from a model's file, and eSpeak NG would take a path too.
        let is_name = voice.starts_with(|first: char| first.is_ascii_alphabetic())
            && voice.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_+".contains(letter));
        ensure!(is_name, ModelInvalid, "{voice:?} is not the name of a language in eSpeak NG");
        // Since 1.51 its plain Mandarin reads the pinyin in its own dictionary as English.
        let arguments = [&ARGUMENTS[..], &[if voice == "cmn" { "cmn-latn-pinyin" } else { voice }]].concat();
        let started = Conversation::start(self.chosen.as_deref().unwrap_or("espeak-ng".as_ref()), &arguments);
        let mut conversation = started.map_err(|cause| self.cannot_start(voice, &cause))?;
        conversation.say(END_MARK.as_bytes()).map_err(|cause| self.cannot_start(voice, &cause))?;
        Ok(Process { voice: voice.into(), conversation, heard: Vec::new(), end_mark: None, owed: None })
    }

    fn cannot_start(&self, voice: &str, cause: &io::Error) -> Error {
        match &self.chosen {
            Some(path) => error!(Phonemizer, "Cannot start {}, which {VARIABLE} names: {cause}", path.display()),
            None if cause.kind() == ErrorKind::NotFound => error!(
                Phonemizer,
                "The language '{voice}' needs the program eSpeak NG, and espeak-ng is not on the PATH. Install it \
                 ({INSTALLING}), set {VARIABLE} to its path, or give Engine.load a phonemizer"
            ),
            None => error!(Phonemizer, "Cannot start espeak-ng: {cause}"),
        }
    }
}

impl Asking<'_> {
    /// Sends the question if the process is free, and listens for a moment.
    fn advance(&mut self, voice: &str, line: &str) -> Result<()> {
        let mut processes = self.espeak.processes.lock();
        if self.slot.get().is_some() {
            return Ok(());
        }
        let mut found =
            processes.iter().position(|process| process.voice == voice).map(|index| processes.remove(index));
        // One that ended while nobody needed it is no fault of this request's.
        found.take_if(|process| process.owed.is_none() && process.has_ended());
        let mut process = found.map_or_else(|| self.espeak.start(voice), Ok)?;
        let sent = if process.owed.is_none() && !std::mem::replace(&mut self.is_sent, true) {
            process.owed = Some((self.slot.clone(), Instant::now()));
            process.conversation.say(format!("{line}\n{END_MARK}").as_bytes()).map_err(|cause| cause.to_string())
        } else {
            Ok(())
        };
        match sent.and_then(|()| process.listen(self.espeak.most_bytes)) {
            Ok(()) => processes.push(process),
            Err(fault) => process.fail(&fault),
        }
        let idle = processes.iter().position(|process| process.owed.is_none());
        if let Some(oldest) = idle.filter(|_| processes.len() > MOST_PROCESSES) {
            processes.remove(oldest);
        }
        Ok(())
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let owes_this =
            |process: &Process| process.owed.as_ref().is_some_and(|(slot, _)| Arc::ptr_eq(slot, &self.slot));
        self.espeak.processes.lock().retain(|process| !owes_this(process));
    }
}

impl Process {
    fn has_ended(&mut self) -> bool {
        !matches!(self.conversation.listen(&mut self.heard, Duration::ZERO), Ok(Heard::Nothing))
    }

    /// The error is what the program did wrong.
    fn listen(&mut self, most_bytes: usize) -> std::result::Result<(), String> {
        let start = Instant::now();
        while let Some((slot, asked)) = &self.owed {
            let heard = self.conversation.listen(&mut self.heard, PATIENCE.saturating_sub(start.elapsed()));
            match heard.map_err(|cause| cause.to_string())? {
                Heard::End if self.end_mark.is_none() => {
                    return Err("ended at once, so it may lack that language".into());
                }
                Heard::End => return Err("ended in the middle of a sentence".into()),
                Heard::Nothing if asked.elapsed() > LONGEST_SILENCE => {
                    return Err(format!("gave no answer in {} seconds", LONGEST_SILENCE.as_secs()));
                }
                Heard::Nothing => break,
                Heard::Something if self.heard.len() > most_bytes => return Err("did not stop writing".into()),
                Heard::Something => {}
            }
            if self.end_mark.is_none() {
                let end = self.heard.iter().position(|&byte| byte == b'\n');
                self.end_mark = end.map(|end| self.heard.drain(..=end).collect());
            }
            if let Some(ipa) = self.end_mark.as_ref().and_then(|mark| self.heard.strip_suffix(&mark[..])) {
                let _ = slot.set(Ok(String::from_utf8_lossy(ipa).into()));
                (self.owed, self.heard) = (None, Vec::new());
            }
        }
        Ok(())
    }

    fn fail(self, fault: &str) {
        let status = self.conversation.end().filter(|_| fault.starts_with("ended"));
        let (voice, status) = (self.voice, status.map(|status| format!(" ({status})")).unwrap_or_default());
        if let Some((slot, _)) = self.owed {
            let advice = format!("See what `espeak-ng -v {voice} -q --ipa test` prints");
            let _ = slot.set(Err(error!(Phonemizer, "eSpeak NG, asked for '{voice}', {fault}{status}. {advice}")));
        }
    }
}
