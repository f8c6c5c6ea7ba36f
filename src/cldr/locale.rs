//! One language's data. A `count` is a number as `1` or `2.50`, and chooses a word's plural form.

use icu_plurals::PluralRuleType;

use crate::{plural, spelling, table::Table};

pub struct Locale {
    pub tag: &'static str,
    pub(crate) rules: Table,
    words: Table,
}

include!(concat!(env!("OUT_DIR"), "/locales.rs"));

/// `de` for `deu`.
pub fn short_code(long: &str) -> Option<&'static str> {
    SHORT_CODES.get(long)
}

impl Locale {
    /// For a BCP 47 tag in any case. A region that has no data of its own gets its language's.
    pub fn find(tag: &str) -> Option<&'static Self> {
        let exactly = |tag: &str| LOCALES.iter().find(|locale| locale.tag.eq_ignore_ascii_case(tag));
        exactly(tag).or_else(|| exactly(tag.split('-').next()?))
    }

    /// By a rule set such as `spellout-cardinal-feminine`. `None` if there is no such set, or it has no words for the number.
    pub fn spell(&self, set: &str, number: u64) -> Option<String> {
        self.format(set, number).filter(|words| !words.contains(|letter: char| letter.is_ascii_digit()))
    }

    /// In a language that names tenths and hundredths. `digits` are those after the mark.
    pub fn named_decimal(&self, whole: u64, digits: &str) -> Option<String> {
        let parts = self.spell(&format!("decimal-{}", digits.len()), digits.parse().ok()?)?;
        Some(self.spell("decimal-0", whole)? + &parts)
    }

    /// Each way to write this ordinal in digits, such as `3e`, with the rule set that spells it. The plainest come first.
    pub fn written_ordinals(&self, number: u64) -> Vec<(String, String)> {
        let mut kinds: Vec<_> = self.rules.starting_with("digits-ordinal").map(|(kind, _)| kind).collect();
        kinds.sort_by_key(|kind| (kind.matches('-').count(), !kind.contains("masculine")));
        let written = |kind| self.format(&format!("digits-ordinal{kind}"), number);
        kinds.into_iter().filter_map(|kind| Some((written(kind)?, format!("spellout-ordinal{kind}")))).collect()
    }

    pub(crate) fn format(&self, set: &str, number: u64) -> Option<String> {
        spelling::spell(self.tag, self.rules, set, number)
    }

    /// `.` or `,`.
    pub fn decimal_mark(&self) -> char {
        if self.word("decimal") == "," { ',' } else { '.' }
    }

    /// The word for a decimal mark. Most languages have one for both, and those with [`Self::named_decimal`] none.
    pub fn mark_word(&self, mark: char) -> &'static str {
        self.words.get(&format!("mark {mark}")).unwrap_or_else(|| self.word("mark ."))
    }

    pub fn minus(&self) -> &'static str {
        self.word("minus")
    }

    /// The words and abbreviations for powers of ten, in lower case, each with its exponent.
    pub fn scales(&self) -> impl Iterator<Item = (&'static str, u32)> {
        self.words.starting_with("scale ").filter_map(|(written, exponent)| Some((written, exponent.parse().ok()?)))
    }

    pub fn scale_name(&self, exponent: u32, count: &str) -> Option<&'static str> {
        self.form(&format!("power {exponent}"), count)
    }

    /// A pattern such as `d 'de' MMMM 'de' y`.
    pub fn date_pattern(&self) -> &'static str {
        self.word("date")
    }

    /// A pattern such as `H時mm分ss秒 zzzz`.
    pub fn time_pattern(&self) -> &'static str {
        self.word("time")
    }

    pub fn puts_year_first(&self) -> bool {
        self.word("short date").starts_with('y')
    }

    /// As it is inside a date. January is 1.
    pub fn month(&self, month: u64) -> Option<&'static str> {
        self.words.get(&format!("month {month}"))
    }

    /// By its name or its abbreviation, in any case and without a stop.
    pub fn month_named(&self, name: &str) -> Option<u64> {
        self.words.get(&format!("named {}", name.to_lowercase()))?.parse().ok()
    }

    /// The ways to write a unit that start with this character, each without it and with the unit's international symbol.
    pub fn unit_symbols(&self, first: char) -> Vec<(&'static str, &'static str)> {
        self.words.starting_with(&format!("symbol {first}")).collect()
    }

    /// A pattern such as `{0} Stunden`.
    pub fn unit(&self, symbol: &str, count: &str) -> Option<&'static str> {
        self.form(&format!("unit {symbol}"), count)
    }

    /// Such as `feminine`.
    pub fn unit_gender(&self, symbol: &str) -> Option<&'static str> {
        self.words.get(&format!("gender {symbol}"))
    }

    /// A pattern such as `{0} pro {1}`.
    pub fn per_pattern(&self) -> &'static str {
        self.word("per")
    }

    /// The currency signs that start with this character, each without it and with its ISO 4217 code.
    pub fn currency_signs(&self, first: char) -> Vec<(&'static str, &'static str)> {
        self.words.starting_with(&format!("sign {first}")).collect()
    }

    pub fn currency(&self, code: &str, count: &str) -> Option<&'static str> {
        self.form(&format!("currency {code}"), count)
    }

    /// Whether two digits after the decimal mark are a coin of their own.
    pub fn has_cents(&self, code: &str) -> bool {
        self.words.get(&format!("centless {code}")).is_none()
    }

    /// A pattern of the number, `{0}`, and the currency's name, `{1}`.
    pub fn money_pattern(&self) -> &'static str {
        self.word("money")
    }

    fn word(&self, key: &str) -> &'static str {
        self.words.get(key).unwrap_or_default()
    }

    fn form(&self, key: &str, count: &str) -> Option<&'static str> {
        let mut forms = self.words.get(key)?.split('|');
        let usual = forms.next()?;
        let applies = |(name, _): &(&str, &str)| plural::is_in(name, count, self.tag, PluralRuleType::Cardinal);
        Some(forms.filter_map(|form| form.split_once(':')).find(applies).map_or(usual, |(_, form)| form))
    }

    #[cfg(test)]
    pub(crate) fn all() -> &'static [Self] {
        LOCALES
    }
}
