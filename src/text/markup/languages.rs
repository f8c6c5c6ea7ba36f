//! Which language the text is in at each point: the one that SSML declares, or else the one that it shows.

use super::{step::Step, tags::Tag};
use crate::{
    Abilities, Style,
    characters::{is_line_end, is_wide},
    detection::{Stage, detect},
    languages::base_of,
    punctuation::split_final_stop,
    scanner::{Scanner, require},
};

/// Bytes of text that are looked at. If they do not show the language, more would hardly.
const LONGEST_SAMPLE: usize = 240;
/// The language is judged at each punctuation mark, and after this many words without one.
const WORDS_BETWEEN_JUDGEMENTS: usize = 6;
/// Less of a sentence is too little to judge.
const SHORTEST_SAMPLE: usize = 20;

/// Follows the language from sentence to sentence. It stays as it was until a sentence clearly shows another.
#[derive(Default)]
pub struct Tracker {
    /// Whether a sentence has started, and has not been looked at.
    pub is_due: bool,
    /// The base of the last language that was clear.
    present: Option<String>,
    /// Bytes of the present sample that were too few, so that a stream need not judge them again.
    judged: usize,
}

impl Tracker {
    pub fn new() -> Self {
        Self { is_due: true, ..Self::default() }
    }

    /// Looks at the sentence that starts here. Until a language has been clear, it looks at those after it too.
    pub fn look(&mut self, scanner: &mut Scanner, abilities: &Abilities) -> Option<String> {
        let candidates: Vec<String> = abilities.languages.iter().map(|known| base_of(&known.language.tag)).collect();
        let (mut sample, mut words) = (String::new(), 0);
        loop {
            let next = take_visible(scanner).filter(|_| sample.len() < LONGEST_SAMPLE);
            require(!scanner.lacks_text())?;
            sample.extend(next);
            let is_gap = next.is_none_or(|next| next.is_whitespace() || "。！？，；：।".contains(next));
            let ends_sentence =
                is_gap && (next.is_none_or(is_line_end) || split_final_stop(sample.trim_end()).is_some());
            words += usize::from(is_gap || next.is_some_and(is_wide));
            let ends_clause = is_gap && sample.trim_end().ends_with([',', ':', ';', '，', '；', '：']);
            if ends_sentence || (sample.len() >= SHORTEST_SAMPLE && (ends_clause || words >= WORDS_BETWEEN_JUDGEMENTS))
            {
                words = 0;
                let is_new = sample.len() > self.judged || next.is_none();
                let opening = if next.is_none() { Stage::Last } else { Stage::Opening };
                let stage = self.present.as_deref().map_or(opening, Stage::After);
                let found = is_new.then(|| detect(&sample, &candidates, stage)).flatten();
                if found.is_some() || next.is_none() || (ends_sentence && self.present.is_some()) {
                    return found;
                }
                self.judged = self.judged.max(sample.len());
            }
        }
    }

    /// Takes the result of a look that had all the text it needed, and gives it back if it is news.
    pub fn settle(&mut self, found: Option<String>) -> Option<&str> {
        (self.is_due, self.judged) = (false, 0);
        let news = found.filter(|found| self.present.as_ref() != Some(found))?;
        Some(self.present.insert(news))
    }
}

/// The next character outside tags, addresses and code.
fn take_visible(scanner: &mut Scanner) -> Option<char> {
    let skip = |scanner: &mut Scanner| {
        let closer = match scanner.take()? {
            '<' if scanner.sees(|next| next.is_ascii_alphabetic() || next == '/') => '>',
            ']' if scanner.eat('(') => ')',
            '`' => '`',
            '&' if scanner.sees(|next| next.is_ascii_alphabetic() || next == '#') => ';',
            'h' if scanner.eat_text("ttp") => ' ',
            _ => return None,
        };
        scanner.take_up_to(if closer == ';' { 8 } else { 400 }, |next| next != closer && !is_line_end(next));
        require(closer == ' ' || scanner.eat(closer))
    };
    while scanner.attempt(skip).is_some() {}
    scanner.take()
}

impl Step<'_> {
    /// Gives the style the language that the element declares, if it does and the model speaks it.
    pub fn declare_language(&mut self, tag: &Tag, style: &mut Style) {
        let is_inline = tag.name == "lang";
        let declared =
            tag.get("xml:lang").or_else(|| tag.get("language")).or_else(|| tag.get("lang").filter(|_| is_inline));
        let Some(wanted) = declared else { return };
        let (own, abilities) = (style.language.tag.clone(), &self.options.abilities);
        let is_same = base_of(&wanted) == base_of(&own);
        // A document's usual `en-US` does not overrule a British voice.
        let changes = !is_same || (is_inline && wanted.contains('-'));
        let has_changed = changes && abilities.switch(style, &wanted, !is_inline);
        self.output.declares_language = has_changed || is_same;
        if !self.output.declares_language && own != "und" {
            self.warn(format!("ignored the language \"{wanted}\" of <{}>: its text is read as {own}", tag.name));
        }
    }
}
