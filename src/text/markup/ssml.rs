//! The elements of SSML. Whatever is not honoured gives a warning, and keeps its text.

use super::{
    BLOCK_END, LINE_END, PAUSE,
    state::Document,
    step::{Restyle, Step},
    tags::{Tag, plain_text},
};
use crate::{
    Style, WIDEST_PITCH,
    scanner::{Scanner, is_listed, look_up},
};

/// In seconds.
const DEFAULT_PAUSE: f32 = 0.5;
const LONGEST_PAUSE: f32 = 60.0;
const PAUSE_STRENGTHS: [(&str, f32); 6] =
    [("none", 0.0), ("x-weak", 0.1), ("weak", 0.25), ("medium", DEFAULT_PAUSE), ("strong", 0.75), ("x-strong", 1.25)];
const RATES: [(&str, f32); 6] =
    [("x-slow", 0.5), ("slow", 0.75), ("medium", 1.0), ("default", 1.0), ("fast", 1.25), ("x-fast", 1.75)];
const RATE_RANGE: (f32, f32) = (0.25, 4.0);
/// In decibels.
const VOLUMES: [(&str, f32); 7] = [
    ("silent", f32::NEG_INFINITY),
    ("x-soft", -12.0),
    ("soft", -6.0),
    ("medium", 0.0),
    ("default", 0.0),
    ("loud", 4.0),
    ("x-loud", 8.0),
];
const LOUDEST: f32 = 12.0;
/// In semitones.
const PITCHES: [(&str, f32); 6] =
    [("x-low", -4.0), ("low", -2.0), ("medium", 0.0), ("default", 0.0), ("high", 2.0), ("x-high", 4.0)];
/// Kinds of `<say-as>` whose text is read that way in any case.
const PLAIN_KINDS: &str = "address currency interjection measure name net number unit";

impl Step<'_> {
    /// False if the tag is none of SSML's. `start` is before the tag, and `scanner` after it.
    pub fn ssml<'a>(&mut self, tag: &Tag<'a>, start: Scanner<'a>, scanner: &mut Scanner<'a>) -> bool {
        let document = self.state.document;
        match tag.name.as_str() {
            "speak" => {
                self.state.document = if tag.is_closing || tag.is_empty { Document::Text } else { Document::Ssml };
                self.restyle("speak", tag, Self::declare_language);
                self.say(BLOCK_END);
            }
            // In HTML it strikes text out, which it does inside a sentence.
            "s" if document == Document::Ssml
                || (document == Document::Text
                    && (tag.is_closing || "\n.!?\u{1}".contains(self.state.last_visible))) =>
            {
                self.restyle("s", tag, Self::declare_language);
                self.state.lines_flow = !tag.is_closing;
                self.say(LINE_END);
            }
            "p" if document != Document::Page => {
                self.restyle("p", tag, Self::declare_language);
                return false;
            }
            "lang" => self.restyle("lang", tag, Self::declare_language),
            "prosody" => self.restyle("prosody", tag, Self::prosody),
            "voice" => self.restyle("voice", tag, Self::voice),
            "break" | "phoneme" | "say-as" | "emphasis" | "audio" | "lexicon" | "w" | "token" if tag.is_closing => {}
            "break" => self.pause(tag),
            "mark" if tag.get("name").is_some() => self.output.mark = tag.get("name"),
            "sub" if tag.get("alias").is_none() && document != Document::Ssml => return false,
            "sub" | "phoneme" | "say-as" if !tag.is_closing => self.replace_content(tag, start, scanner),
            "emphasis" | "audio" | "lexicon" if document != Document::Page => {
                self.not_honoured(&format!("<{}>", tag.name))
            }
            "w" | "token" if document == Document::Ssml => {
                if tag.get("role").is_some() {
                    self.not_honoured("the role of a word");
                }
            }
            _ => return false,
        }
        true
    }

    fn not_honoured(&mut self, what: &str) {
        self.warn(format!("ignored {what}, which is not supported"));
    }

    fn pause(&mut self, tag: &Tag) {
        let seconds = match (tag.get("time"), tag.get("strength")) {
            (Some(time), _) => parse_seconds(&time.to_ascii_lowercase()),
            (_, Some(strength)) => look_up(&PAUSE_STRENGTHS, &strength.to_ascii_lowercase()),
            _ => Some(DEFAULT_PAUSE).filter(|_| tag.attribute_names().next().is_none()),
        };
        match seconds {
            None => {
                self.warn(format!("a <break> needs a time such as \"1.5s\" or \"300ms\"; paused for {DEFAULT_PAUSE} s"))
            }
            Some(seconds) if seconds > LONGEST_PAUSE => {
                self.warn(format!("a pause of {seconds} s was shortened to {LONGEST_PAUSE} s"))
            }
            Some(_) => {}
        }
        self.output.pause = Some(seconds.unwrap_or(DEFAULT_PAUSE).min(LONGEST_PAUSE));
        self.say(PAUSE);
    }

    fn restyle(&mut self, element: &'static str, tag: &Tag, change: fn(&mut Self, &Tag, &mut Style)) {
        if tag.is_closing {
            self.output.restyle = Some(Restyle::Close(element));
        } else if !tag.is_empty {
            let mut style = self.style.clone();
            change(self, tag, &mut style);
            // A paragraph need not be closed, so it must not stay open for nothing.
            if self.output.declares_language || ["prosody", "voice", "lang"].contains(&element) {
                self.output.restyle = Some(Restyle::Open(element, style));
            }
        }
        // Two voices or languages never share a word.
        self.output.text.extend((["voice", "lang"].contains(&element) && !tag.is_closing).then_some(' '));
    }

    fn prosody(&mut self, tag: &Tag, style: &mut Style) {
        for name in tag.attribute_names() {
            let value = tag.get(name).unwrap_or_default().to_ascii_lowercase();
            let is_honoured = match name {
                "rate" => parse_rate(&value, style.rate).is_some_and(|rate| {
                    style.rate = rate.clamp(RATE_RANGE.0, RATE_RANGE.1);
                    if style.rate != rate {
                        self.warn(format!("the rate \"{value}\" was limited to {}%", 100.0 * style.rate));
                    }
                    true
                }),
                "volume" => parse_volume(&value, style.volume).is_some_and(|volume| {
                    style.volume = volume.min(LOUDEST);
                    if volume > LOUDEST {
                        self.warn(format!("the volume \"{value}\" was limited to +{LOUDEST} dB"));
                    }
                    true
                }),
                "pitch" => parse_pitch(&value, style.pitch).is_some_and(|pitch| {
                    style.pitch = pitch.clamp(-WIDEST_PITCH, WIDEST_PITCH);
                    if style.pitch != pitch {
                        self.warn(format!("the pitch \"{value}\" was limited to {:+} semitones", style.pitch));
                    }
                    true
                }),
                _ => false,
            };
            if !is_honoured && !is_listed("default medium 100% +0% +0st", &value) {
                self.not_honoured(&format!("{name}=\"{value}\" of <prosody>"));
            }
        }
    }

    /// The text may come from a stranger, so a name is never taken for a path.
    fn voice(&mut self, tag: &Tag, style: &mut Style) {
        let abilities = &self.options.abilities;
        let name = tag.get("name").filter(|name| abilities.voices.contains(name));
        if let Some((name, language_of)) = name.as_ref().zip(abilities.language_of_voice) {
            self.output.declares_language = abilities.switch(style, language_of(name), false);
        }
        self.declare_language(tag, style);
        match tag.get("name") {
            Some(_) if name.is_some() => style.voice = name,
            Some(name) => self.warn(format!("ignored the voice \"{name}\", which is not one of info.voices")),
            None if tag.attribute_names().all(|name| name.contains("lang")) => {}
            None => self.warn("ignored a <voice> that has no name from info.voices".into()),
        }
    }

    /// `<sub>`, `<phoneme>` and `<say-as>`, each taken whole with its text.
    fn replace_content<'a>(&mut self, tag: &Tag<'a>, start: Scanner<'a>, scanner: &mut Scanner<'a>) {
        let content_start = scanner.since(start).len();
        let Some(content) = tag.take_content(scanner) else {
            return self.warn(format!("ignored a <{}> that is not closed within 2 KiB, and kept its text", tag.name));
        };
        if !content.trim().is_empty() {
            self.output.origin = Some(
                content_start + content.len() - content.trim_start().len()..content_start + content.trim_end().len(),
            );
        }
        let text = plain_text(content);
        let is_ipa = tag.get("alphabet").is_none_or(|alphabet| alphabet.eq_ignore_ascii_case("ipa"));
        let spoken = match (tag.name.as_str(), tag.get("ph")) {
            ("phoneme", Some(ipa)) if is_ipa && !ipa.is_empty() => return self.say_as_given(&text, &ipa),
            ("phoneme", _) => Err("a <phoneme> whose ph is not IPA".into()),
            ("sub", _) => tag.get("alias").ok_or_else(|| "a <sub> without an alias".into()),
            _ => self.say_as(tag, &text),
        };
        self.output.text.extend(content.starts_with(char::is_whitespace).then_some(' '));
        self.say_text(spoken.as_ref().unwrap_or(&text));
        self.output.text.extend(content.ends_with(char::is_whitespace).then_some(' '));
        if let Err(what) = spoken {
            self.not_honoured(&what);
        }
    }

    /// The words, or else what cannot be honoured.
    fn say_as(&self, tag: &Tag, text: &str) -> Result<String, String> {
        let kind = tag.get("interpret-as").unwrap_or_default().to_ascii_lowercase();
        let format = tag.get("format").unwrap_or_default().to_ascii_lowercase();
        let by_language = self.reading().and_then(|reading| reading.say_as(&kind, &format, text));
        let spaced = || {
            text.chars()
                .filter(|character| !character.is_whitespace())
                .flat_map(|character| [character, ' '])
                .collect::<String>()
        };
        match by_language {
            Some(words) => Ok(words),
            None if is_listed("characters spell-out verbatim digits", &kind) => Ok(spaced().trim_end().into()),
            None if is_listed(PLAIN_KINDS, &kind) => Ok(text.into()),
            None => Err(format!("<say-as interpret-as=\"{kind}\"> for \"{text}\"")),
        }
    }
}

fn parse_number(text: &str) -> Option<f32> {
    text.trim().parse::<f32>().ok().filter(|number| number.is_finite())
}

fn parse_seconds(value: &str) -> Option<f32> {
    let (number, per_second) = match value.strip_suffix("ms") {
        Some(number) => (number, 1000.0),
        None => (value.strip_suffix('s').unwrap_or(value), 1.0),
    };
    parse_number(number).filter(|number| *number >= 0.0).map(|number| number / per_second)
}

/// `80%` or `0.8` as that share, and `-20%` as a change.
fn parse_factor(value: &str) -> Option<f32> {
    let factor = match value.strip_suffix('%') {
        Some(percent) => parse_number(percent)? / 100.0 + f32::from(value.starts_with(['+', '-'])),
        None => parse_number(value)?,
    };
    Some(factor).filter(|factor| *factor >= 0.0)
}

/// A name or a share is of the voice's own rate, and a change is of the rate around the element.
fn parse_rate(value: &str, around: f32) -> Option<f32> {
    look_up(&RATES, value)
        .or_else(|| Some(parse_factor(value)? * if value.starts_with(['+', '-']) { around } else { 1.0 }))
}

/// Hertz are not taken, since the voice's own pitch is not known.
fn parse_pitch(value: &str, around: f32) -> Option<f32> {
    let change = || match value.strip_suffix("st") {
        Some(semitones) => parse_number(semitones),
        // Without a sign, a share is a rise.
        None => Some(12.0 * (1.0 + parse_number(value.strip_suffix('%')?)? / 100.0).max(0.0).log2()),
    };
    look_up(&PITCHES, value).or_else(|| Some(around + change()?))
}

fn parse_volume(value: &str, around: f32) -> Option<f32> {
    let change = || match value.strip_suffix("db") {
        Some(decibels) => parse_number(decibels),
        // SSML 1.0 counts from 0 to 100.
        None => Some(20.0 * parse_factor(&format!("{}%", value.trim_end_matches('%')))?.log10()),
    };
    look_up(&VOLUMES, value).or_else(|| Some(around + change()?))
}
