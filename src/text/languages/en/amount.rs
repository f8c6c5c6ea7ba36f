//! A number as it is written, and the words around it that decide how it is read.

use super::{currency::Currency, spell};
use crate::{
    context::Context,
    scanner::{Scanner, is_listed, look_up, require},
};
const FRACTION_SIGNS: [(char, (u64, u64)); 15] = [
    ('½', (1, 2)),
    ('⅓', (1, 3)),
    ('⅔', (2, 3)),
    ('¼', (1, 4)),
    ('¾', (3, 4)),
    ('⅕', (1, 5)),
    ('⅖', (2, 5)),
    ('⅗', (3, 5)),
    ('⅘', (4, 5)),
    ('⅙', (1, 6)),
    ('⅚', (5, 6)),
    ('⅛', (1, 8)),
    ('⅜', (3, 8)),
    ('⅝', (5, 8)),
    ('⅞', (7, 8)),
];
const SCALE_WORDS: &str = "hundred thousand million billion trillion";
/// Words that end in s without being the plural of what a number counts.
const NOT_PLURALS: &str = "was is has as its his this thus plus versus vs marks brings looks seems remains census";

/// A number as written.
#[derive(Default)]
pub struct Amount<'a> {
    /// Digits, without their commas.
    pub whole: String,
    pub decimals: &'a str,
    pub fraction: Option<(u64, u64)>,
}

impl<'a> Amount<'a> {
    pub fn take(scanner: &mut Scanner<'a>) -> Option<Self> {
        if let Some(fraction) = scanner.attempt(fraction) {
            return Some(Self { fraction: Some(fraction), ..Self::default() });
        }
        let mut amount = Self { whole: take_whole(scanner), ..Self::default() };
        if let Some(decimals) = scanner.attempt(|scanner| require(scanner.eat('.')).and_then(|()| digits(scanner))) {
            amount.decimals = decimals;
            return Some(amount);
        }
        require(!amount.whole.is_empty())?;
        amount.fraction = scanner.attempt(|scanner| {
            scanner.take_any(" -");
            scanner
                .attempt(fraction)
                .or_else(|| slashed_pair(scanner).filter(|&(above, below)| above < 10 && (2..5).contains(&below)))
        });
        Some(amount)
    }

    /// Whether a noun after it is singular.
    pub fn is_one(&self) -> bool {
        self.decimals.is_empty() && if self.fraction.is_some() { self.whole.is_empty() } else { self.whole == "1" }
    }

    pub fn words(&self) -> String {
        let whole = spell::integer(&self.whole);
        match self.fraction {
            Some((numerator, denominator)) if whole.is_empty() => spell::fraction(numerator, denominator),
            Some((1, 2)) => format!("{whole} and a half"),
            Some((numerator, denominator)) => format!("{whole} and {}", spell::fraction(numerator, denominator)),
            None if self.decimals.is_empty() => whole,
            None => format!("{whole} point {}", spell::digits(self.decimals)).trim_start().into(),
        }
    }
}

/// Whether a number or a sum of money starts here.
pub fn starts_number(scanner: &Scanner) -> bool {
    scanner.look(|ahead| {
        ahead.attempt(Currency::take);
        Amount::take(ahead).is_some()
    })
}

/// One or more digits.
pub fn digits<'a>(scanner: &mut Scanner<'a>) -> Option<&'a str> {
    Some(scanner.take_digits()).filter(|digits| !digits.is_empty())
}

/// Digits in groups of three, or grouped the Indian way as in 1,50,000.
pub fn take_whole(scanner: &mut Scanner) -> String {
    let groups = |scanner: &mut Scanner, separator: char, length: usize, limit: usize| {
        let group = |scanner: &mut Scanner| require(scanner.eat(separator) && scanner.take_digits().len() == length);
        (0..limit).map_while(|_| scanner.attempt(group)).count()
    };
    let start = *scanner;
    if matches!(scanner.take_digits().len(), 1..=3) && !start.sees(|first| first == '0') {
        let with_commas = scanner.attempt(|scanner| {
            let limit = if groups(scanner, ',', 2, 3) == 0 { 6 } else { 1 };
            require(groups(scanner, ',', 3, limit) > 0)
        });
        if with_commas.is_none() {
            // Spaces may also separate two numbers, but no number is written "000".
            scanner.attempt(|at| require(groups(at, ' ', 3, 6) > 0 && at.since(start).ends_with("000")));
        }
    }
    scanner.since(start).replace([',', ' '], "")
}

/// Only the fractions that are written beside a number or a unit. `quantities::slashed` has the rest.
fn fraction(scanner: &mut Scanner) -> Option<(u64, u64)> {
    if let Some(sign) = scanner.attempt(|scanner| look_up(&FRACTION_SIGNS, scanner.take()?)) {
        return Some(sign);
    }
    let (numerator, denominator) = slashed_pair(scanner)?;
    let is_usual =
        matches!(denominator, 2..=9 | 12 | 16 | 32 | 64) || (numerator == 1 && denominator.is_multiple_of(10));
    require(is_usual && (1..denominator).contains(&numerator) && scanner.next_word() != "stars")?;
    Some((numerator, denominator))
}

pub fn slashed_pair(scanner: &mut Scanner) -> Option<(u64, u64)> {
    let left = digits(scanner)?;
    require(scanner.eat('/'))?;
    let right = digits(scanner)?;
    let goes_on = scanner.look(|ahead| ahead.take_any("/.").is_some() && ahead.sees_digit());
    require(!goes_on && !left.starts_with('0') && !right.starts_with('0'))?;
    Some((left.parse().ok()?, right.parse().ok()?))
}

/// " million", in words.
pub fn scale_word(scanner: &mut Scanner) -> Option<String> {
    scanner.take_any(" -")?;
    Some(scanner.take_letters().to_lowercase()).filter(|word| is_listed(SCALE_WORDS, word))
}

/// Whether the quantity just taken describes the next word, as in "a 5 kg bag", which makes its unit singular.
pub fn is_adjective(scanner: &Scanner, context: &Context) -> bool {
    let next = scanner.next_word();
    is_listed("bill bills note notes coin coins", next) || (is_listed("a an", &context.previous) && !next.is_empty())
}

/// Whether `word` could be what a number counts.
pub fn is_plural(word: &str) -> bool {
    word.starts_with(char::is_lowercase)
        && ((word.ends_with('s') && !is_listed(NOT_PLURALS, word))
            || is_listed("people men women children feet staff personnel sheep fish cattle", word))
}
