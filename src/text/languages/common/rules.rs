//! What the common rules ask of a language: CLDR's data, and the habits that CLDR does not record.

use breeze_cldr::Locale;

use crate::{characters::is_capitalized, context::Context, scanner::Scanner};

#[derive(Clone, Copy)]
pub struct Rules {
    pub locale: &'static Locale,
    pub habits: &'static dyn Habits,
}

/// A language's fixed words. Lists have spaces between their words, and pairs are `written=spoken` with `;` between them.
/// What is empty is left as it was written.
pub struct Vocabulary {
    /// Articles, prepositions and conjunctions: a phrase does not end with one.
    pub leading_words: &'static str,
    /// Other frequent words that are no nouns. With those above, they tell the language of a short text.
    pub small_words: &'static str,
    /// Pairs whose stop never ends a sentence. A space in the written form may be left out.
    pub titles: &'static str,
    /// Pairs whose stop may also end the sentence.
    pub abbreviations: &'static str,
    /// Pairs for single characters.
    pub symbols: &'static str,
    /// The names of the marks in an address: see [`crate::languages::addresses::words`].
    pub address_marks: &'static str,
    /// Pairs of what is written after an ordinal's digits, and the end of its rule set's name.
    pub ordinal_suffixes: &'static str,
    /// Words that show a Roman numeral to follow.
    pub numeral_cues: &'static str,
    /// Between the numbers of a range, and of a score.
    pub range: &'static str,
    pub score: &'static str,
    /// Between a whole number and a fraction.
    pub and: &'static str,
    /// Between two numbers that make no simple fraction.
    pub over: &'static str,
    /// Between a fraction and its unit.
    pub of: &'static str,
    /// After a whole number; and alone before a masculine, a feminine and a neuter noun.
    pub half: [&'static str; 4],
    /// Between an amount and its cents.
    pub with_cents: &'static str,
    /// Up to this many digits after the decimal mark are read as one number.
    pub decimals_as_number: usize,
}

impl Vocabulary {
    pub const NONE: Self = Self {
        leading_words: "",
        small_words: "",
        titles: "",
        abbreviations: "",
        symbols: "",
        address_marks: "",
        ordinal_suffixes: "",
        numeral_cues: "",
        range: "",
        score: "",
        and: "",
        over: "",
        of: "",
        half: [""; 4],
        with_cents: "",
        decimals_as_number: 0,
    };
}

/// The defaults suit a language of which only CLDR's data is known. A form is the end of a rule set's name, such as
/// `feminine`.
pub trait Habits: Sync {
    fn vocabulary(&self) -> &'static Vocabulary {
        &Vocabulary::NONE
    }

    /// A rule for what starts with a digit, which comes before the common ones.
    fn number(&self, _rules: Rules, _scanner: &mut Scanner, _context: &Context) -> Option<String> {
        None
    }

    /// The form of a number that counts this noun.
    fn form_before(&self, _noun: &str) -> Option<&'static str> {
        None
    }

    /// Rewrites a number's words for the noun that follows them, as "un millón" gains "de".
    fn join(&self, number: String, _noun: &str) -> String {
        number
    }

    /// Whether a full stop before this word ends a sentence, where it might also be an abbreviation's.
    fn opens_sentence(&self, word: &str) -> bool {
        is_capitalized(word)
    }

    /// What people call a currency whose sign they see, given CLDR's full name for it.
    fn short_currency(&self, name: &'static str) -> &'static str {
        name
    }

    /// The hundredth of a currency. `has_whole` if an amount of the currency itself comes before it.
    fn cents(&self, _code: &str, _count: u64, _has_whole: bool) -> Option<&'static str> {
        None
    }

    fn fraction(&self, _rules: Rules, _above: u64, _below: u64) -> Option<String> {
        None
    }

    /// The day in a date, if it is not what CLDR's pattern gives.
    fn day(&self, _rules: Rules, _day: u64, _context: &Context) -> Option<String> {
        None
    }

    fn clock(&self, _rules: Rules, _hour: u64, _minute: u64) -> Option<String> {
        None
    }

    /// A Roman numeral after a cue such as "century", or after the name of a ruler.
    fn numeral(&self, _rules: Rules, _value: u64, _context: &Context) -> Option<String> {
        None
    }

    /// One group of a telephone number, if it is not read digit by digit.
    fn telephone(&self, _rules: Rules, _group: &str) -> Option<String> {
        None
    }

    /// Whether four digits from 1100 to 1999 are a year, given the word after them.
    fn is_year(&self, _next_word: &str, _context: &Context) -> bool {
        true
    }

    fn leads_on(&self, word: &str) -> bool {
        has_word(self.vocabulary().leading_words, word)
    }

    fn is_small_word(&self, word: &str) -> bool {
        self.leads_on(word) || has_word(self.vocabulary().small_words, word)
    }
}

pub struct Unknown;

impl Habits for Unknown {}

impl Rules {
    pub fn vocabulary(self) -> &'static Vocabulary {
        self.habits.vocabulary()
    }

    /// Without a form, it is the number as one counts.
    pub fn cardinal(self, number: u64, form: Option<&str>) -> String {
        let formed = form.and_then(|form| self.locale.spell(&format!("spellout-cardinal-{form}"), number));
        // Where a language has one cardinal, its plain numbering may be for lists, as the Chinese 〇 is.
        let plain = || {
            ["spellout-cardinal", "spellout-cardinal-sinokorean", "spellout-numbering"]
                .iter()
                .find_map(|set| self.locale.spell(set, number))
        };
        formed.or_else(plain).unwrap_or_else(|| self.digits(&number.to_string()))
    }

    pub fn count(self, number: u64) -> String {
        self.cardinal(number, None)
    }

    /// In the usual form if the language lacks this one, and `None` if it lacks ordinals.
    pub fn ordinal(self, number: u64, form: &str) -> Option<String> {
        let sets = [form, "masculine", "common"].map(|form| format!("spellout-ordinal-{form}"));
        let [formed, masculine, common] = sets.each_ref().map(String::as_str);
        [formed, "spellout-ordinal", masculine, common].iter().find_map(|set| self.locale.spell(set, number))
    }

    pub fn year(self, year: u64) -> String {
        let spelled = self.locale.spell("spellout-numbering-year", year);
        spelled.map_or_else(|| self.count(year), |words| words.replace('〇', "零"))
    }

    /// One by one.
    pub fn digits(self, digits: &str) -> String {
        self.phrase(digits.chars().filter_map(|digit| Some(self.count(digit.to_digit(10)?.into()))))
    }

    /// Joins the words that are not empty, with spaces if the language has them.
    pub fn phrase<T: AsRef<str>>(self, words: impl IntoIterator<Item = T>) -> String {
        let words: Vec<T> = words.into_iter().filter(|word| !word.as_ref().is_empty()).collect();
        words.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(if self.has_spaces() { " " } else { "" })
    }

    pub fn has_spaces(self) -> bool {
        !matches!(self.locale.tag, "zh" | "ja")
    }

    /// The word for a character, if the vocabulary has one.
    pub fn symbol(self, symbol: char) -> Option<&'static str> {
        pairs(self.vocabulary().symbols).find(|(written, _)| written.starts_with(symbol)).map(|(_, spoken)| spoken)
    }
}

/// In any case.
pub fn has_word(list: &str, word: &str) -> bool {
    let word = word.to_lowercase();
    list.split_ascii_whitespace().any(|listed| listed == word)
}

pub fn has_ending(endings: &str, word: &str) -> bool {
    endings.split_ascii_whitespace().any(|ending| word.ends_with(ending))
}

pub fn pairs(list: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    list.split(';').filter_map(|pair| pair.trim_start().rsplit_once('='))
}
