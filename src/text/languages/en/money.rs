//! Sums of money.

use super::{
    amount::{Amount, is_adjective, scale_word, starts_number},
    arithmetic::is_in_calculation,
    currency::Currency,
    spell,
};
use crate::{
    context::Context,
    scanner::{Scanner, is_listed, look_up, require},
};

const SCALE_LETTERS: [(&str, &str); 8] = [
    ("k", "thousand"),
    ("m", "million"),
    ("mm", "million"),
    ("mn", "million"),
    ("b", "billion"),
    ("bn", "billion"),
    ("t", "trillion"),
    ("tn", "trillion"),
];

impl Currency {
    fn words(self, amount: &Amount, scale: Option<String>, is_adjective: bool) -> String {
        if let Some(scale) = scale {
            return format!("{} {scale} {}", amount.words(), spell::noun(self.name, is_adjective));
        }
        let cents = format!("{:0<2}", amount.decimals).parse();
        let (Some(hundredth), 1 | 2, Ok(cents)) = (self.hundredth, amount.decimals.len(), cents) else {
            return format!("{} {}", amount.words(), spell::noun(self.name, amount.is_one() || is_adjective));
        };
        let is_one = amount.whole == "1" || (is_adjective && cents == 0);
        let whole = format!("{} {}", spell::integer(&amount.whole), spell::noun(self.name, is_one));
        let part = format!("{} {}", spell::cardinal(cents), spell::noun(hundredth, cents == 1));
        match (amount.whole.as_str(), cents) {
            ("", _) | ("0", 1..) => part,
            (_, 0) => whole,
            _ => format!("{whole} and {part}"),
        }
    }
}

fn take_scale(scanner: &mut Scanner) -> Option<String> {
    let letters = |scanner: &mut Scanner| {
        scanner.eat(' ');
        let scale = look_up(&SCALE_LETTERS, &scanner.take_letters().to_lowercase())?;
        (scanner.at_word_end() && !scanner.sees(|next| "-'".contains(next))
            || scanner.look(|ahead| ahead.eat('-') && starts_number(ahead)))
        .then(|| scale.into())
    };
    scanner.attempt(scale_word).or_else(|| scanner.attempt(letters))
}

/// `$9.05`, `€5 million`, `USD 20`, `$5-10`.
pub fn prefixed(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let mut currency = Currency::take(scanner)?;
    scanner.eat(' ');
    let mut words = String::from(if scanner.take_any("-−").is_some() { "minus " } else { "" });
    let mut amount = Amount::take(scanner)?;
    let upper = scanner.attempt(|scanner| {
        scanner.take_any("-–")?;
        let has_sign = scanner.attempt(Currency::take).is_some();
        let upper = Amount::take(scanner)?;
        // With two signs they are two sums, unless they share a scale.
        let is_scaled = scanner.look(take_scale).is_some();
        (is_scaled || !(has_sign || is_in_calculation(scanner, context))).then_some((upper, is_scaled))
    });
    if let Some((upper, is_scaled)) = upper {
        let has_cents = !is_scaled && amount.decimals.len() + upper.decimals.len() > 0;
        words = format!("{words}{} to ", if has_cents { currency.words(&amount, None, false) } else { amount.words() });
        amount = upper;
    }
    let scale = take_scale(scanner);
    // "$5 USD" and "$5 million dollars" name the currency twice.
    let repeated = scanner.attempt(|scanner| {
        require(scanner.eat(' ') && scanner.sees(|next| next.is_ascii_alphabetic()))?;
        let is_name = scanner.attempt(|scanner| require(is_listed("dollars euros pounds", scanner.take_letters())));
        let named = is_name.map(|()| currency).or_else(|| Currency::take(scanner))?;
        (scanner.at_word_end() && currency.name.rsplit(' ').next() == named.name.rsplit(' ').next()).then_some(named)
    });
    currency = repeated.unwrap_or(currency);
    Some(words + &currency.words(&amount, scale, is_adjective(scanner, context)))
}

/// What follows the number in `20 €`, `50¢` and `5 million USD`.
pub fn suffixed(scanner: &mut Scanner, amount: &Amount) -> Option<String> {
    let scale = take_scale(scanner);
    let is_spaced = scanner.eat(' ');
    let currency = Currency::take(scanner)?;
    // In "2 $5 bills" the sign belongs to the next number.
    require(scanner.at_word_end() && !(is_spaced && scanner.look(|ahead| ahead.eat('.') && ahead.sees_digit())))?;
    Some(currency.words(amount, scale, false))
}
