//! A number as a language writes it: its sign, groups of digits, decimals, a fraction, and a word such as "million".

use unicode_normalization::UnicodeNormalization;

use super::{rules::Rules, words::eat_written};
use crate::{
    characters::is_word_part,
    context::Context,
    scanner::{Scanner, require},
};

#[derive(Clone, Default)]
pub struct Amount {
    pub is_negative: bool,
    /// Empty before a lone fraction.
    pub whole: String,
    pub is_grouped: bool,
    /// The decimal mark, and the digits after it.
    pub decimals: Option<(char, String)>,
    pub fraction: Option<(u64, u64)>,
    /// A power of ten that was written as a word.
    pub scale: Option<u32>,
}

impl Amount {
    pub fn take(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<Self> {
        let may_be_signed = !is_word_part(context.before) && !context.after_number && !")%".contains(context.before);
        let is_negative = may_be_signed && scanner.eat('-');
        if let Some(fraction) = scanner.attempt(|scanner| fraction(rules, scanner).filter(|_| context.before != '/')) {
            return Some(Self { is_negative, fraction: Some(fraction), ..Self::default() });
        }
        let mut amount = Self { is_negative, ..Self::take_whole(rules, scanner)? };
        amount.decimals = scanner.attempt(|scanner| {
            let (mark, digits) = (scanner.take_any(".,")?, scanner.take_digits());
            // "1,2,3" is a list.
            let goes_on = scanner.look(|ahead| ahead.eat(mark) && ahead.sees_digit());
            (!digits.is_empty() && !goes_on && context.before != mark).then(|| (mark, digits.into()))
        });
        if amount.decimals.is_none() {
            amount.fraction = scanner.attempt(|scanner| {
                scanner.eat(' ');
                fraction(rules, scanner).filter(|(above, below)| above < below)
            });
        }
        amount.scale = scanner.attempt(|scanner| scale(rules, scanner));
        Some(amount)
    }

    /// Digits, with any marks between their groups.
    pub fn take_whole(rules: Rules, scanner: &mut Scanner) -> Option<Self> {
        let first = scanner.take_digits();
        require(!first.is_empty())?;
        let groups = |scanner: &mut Scanner| {
            let mark =
                scanner.look(|ahead| ahead.take_any(".,' ")).filter(|_| first.len() <= 3 && !first.starts_with('0'))?;
            let mut groups = Vec::new();
            while let Some(group) = scanner.attempt(|scanner| take_group(scanner, mark, groups.len())) {
                groups.push(group);
            }
            // Text that was written for another language gives itself away by a second group.
            let is_decimal = mark == rules.locale.decimal_mark() && groups.len() == 1;
            (groups.last()?.len() == 3 && !is_decimal).then(|| groups.concat())
        };
        let rest = scanner.attempt(groups);
        Some(Self {
            is_grouped: rest.is_some(),
            whole: first.to_owned() + &rest.unwrap_or_default(),
            ..Self::default()
        })
    }

    /// Its value, if it is only digits.
    pub fn plain(&self) -> Option<u64> {
        require(!self.is_negative && self.decimals.is_none() && self.fraction.is_none() && self.scale.is_none())?;
        self.whole.parse().ok()
    }

    /// What chooses the plural form of the noun after it.
    pub fn count(&self) -> String {
        match (self.scale, self.fraction) {
            (Some(_), _) => "1000000".into(),
            (_, Some(_)) => if self.whole.is_empty() { "1" } else { "2" }.into(),
            _ => self.digits(),
        }
    }

    fn digits(&self) -> String {
        self.decimals.as_ref().map_or_else(|| self.whole.clone(), |(_, digits)| format!("{}.{digits}", self.whole))
    }

    /// `form` is that of the noun that it counts.
    pub fn words(&self, rules: Rules, form: Option<&str>) -> String {
        let scale =
            self.scale.and_then(|exponent| rules.locale.scale_name(exponent, &self.digits())).unwrap_or_default();
        let form = if scale.is_empty() { form } else { rules.habits.form_before(scale) };
        let sign = if self.is_negative { rules.locale.minus() } else { "" };
        if let Some(named) =
            self.decimals.as_ref().and_then(|(_, digits)| rules.locale.named_decimal(self.whole.parse().ok()?, digits))
        {
            return rules.phrase([sign, &named, scale]);
        }
        let whole = match self.whole.parse() {
            _ if self.whole.len() > 1 && self.whole.starts_with('0') => rules.digits(&self.whole),
            // German alone says "ein einhalb".
            Ok(1) if self.fraction.is_some() && rules.vocabulary().and.is_empty() => rules.cardinal(1, Some("neuter")),
            Ok(number) => rules.cardinal(number, form.filter(|_| self.decimals.is_none() && self.fraction.is_none())),
            Err(_) => rules.digits(&self.whole),
        };
        let (mark, decimals) = self.decimals.as_ref().map_or_else(Default::default, |(mark, digits)| {
            (rules.locale.mark_word(*mark), decimal_words(rules, digits))
        });
        rules.phrase([sign, &whole, mark, &decimals, &self.fraction_words(rules, form).unwrap_or_default(), scale])
    }

    fn fraction_words(&self, rules: Rules, form: Option<&str>) -> Option<String> {
        let ((above, below), vocabulary) = (self.fraction?, rules.vocabulary());
        let gender = ["masculine", "feminine", "neuter"].iter().position(|&gender| Some(gender) == form);
        let half = if self.whole.is_empty() {
            gender.map(|gender| vocabulary.half[gender + 1])
        } else {
            Some(vocabulary.half[0])
        };
        if let Some(half) = half.filter(|half| (above, below) == (1, 2) && !half.is_empty()) {
            return Some(half.into());
        }
        let [before, after] =
            if self.whole.is_empty() { ["", gender.map_or("", |_| vocabulary.of)] } else { [vocabulary.and, ""] };
        Some(rules.phrase([before, &rules.habits.fraction(rules, above, below)?, after]))
    }
}

/// India has groups of two before the last.
fn take_group<'a>(scanner: &mut Scanner<'a>, mark: char, taken: usize) -> Option<&'a str> {
    require(taken < 10 && scanner.eat(mark))?;
    let digits = scanner.take_digits();
    let goes_on = || scanner.look(|ahead| ahead.eat(mark) && ahead.sees_digit());
    let is_above = || scanner.look(|ahead| ahead.take_any("/:").is_some() && ahead.sees_digit());
    ((digits.len() == 3 && !(mark == ' ' && is_above())) || (digits.len() == 2 && mark == ',' && goes_on()))
        .then_some(digits)
}

fn decimal_words(rules: Rules, digits: &str) -> String {
    let rest = digits.trim_start_matches('0');
    match rest.parse().ok().filter(|_| digits.len() <= rules.vocabulary().decimals_as_number) {
        Some(number) => rules.phrase([rules.digits(&digits[..digits.len() - rest.len()]), rules.count(number)]),
        None => rules.digits(digits),
    }
}

/// `3/4` or `¾`, if the language has words for it.
fn fraction(rules: Rules, scanner: &mut Scanner) -> Option<(u64, u64)> {
    let (above, below) = match scanner.take_if(|next| matches!(next, '¼'..='¾' | '⅐'..='⅞')) {
        Some(sign) => {
            let written: String = std::iter::once(sign).nfkc().collect();
            written.split_once('⁄').map(|(above, below)| (above.to_owned(), below.to_owned()))?
        }
        None => {
            let above = scanner.take_digits().to_owned();
            require(!above.is_empty() && scanner.eat('/'))?;
            (above, Amount::take_whole(rules, scanner)?.whole)
        }
    };
    require(!below.starts_with('0') && !scanner.look(|ahead| ahead.take_any("/,").is_some() && ahead.sees_digit()))?;
    let (above, below) = (above.parse().ok()?, below.parse().ok()?);
    rules.habits.fraction(rules, above, below).map(|_| (above, below))
}

fn scale(rules: Rules, scanner: &mut Scanner) -> Option<u32> {
    scanner.eat(' ');
    let start = *scanner;
    let found = rules.locale.scales().filter_map(|(written, exponent)| {
        let mut after = start;
        eat_written(rules, &mut after, written, true).map(|()| (written.len(), exponent, after))
    });
    let (_, exponent, after) = found.max_by_key(|(length, ..)| *length)?;
    *scanner = after;
    Some(exponent)
}
