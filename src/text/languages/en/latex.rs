//! Reads a formula in LaTeX as a teacher would say it. Anything that it does not know is read by its letters.

use super::{amount::Amount, money, notation, spell, units};
use crate::{
    characters::single_spaced,
    context::Context,
    scanner::{Scanner, is_listed, look_up, require, scan},
};

/// Groups inside one another. Deeper ones are read flat, which bounds the stack.
const DEEPEST_GROUP: usize = 24;
const FRACTIONS: &str = "frac dfrac tfrac cfrac";
/// Their argument is words.
const TEXTS: &str = "text textbf textit textrm mathrm mbox operatorname texttt";
/// They change only how their argument, or what follows, looks.
const LOOKS: &str = "left right big bigl bigr bigg biggl biggr displaystyle textstyle limits nolimits quad qquad boxed \
    mathbf mathit mathcal mathsf mathbb boldsymbol bm underline underbrace overbrace hline nonumber langle rangle";
/// Their argument is not to be read.
const UNREAD: &str = "begin end label tag hspace vspace color phantom";
const ACCENTS: [(&str, &str); 8] = [
    ("bar", "bar"),
    ("overline", "bar"),
    ("hat", "hat"),
    ("widehat", "hat"),
    ("tilde", "tilde"),
    ("dot", "dot"),
    ("ddot", "double dot"),
    ("vec", "vector"),
];
const LARGE_OPERATORS: [(&str, &str); 6] = [
    ("sum", "the sum"),
    ("prod", "the product"),
    ("int", "the integral"),
    ("iint", "the double integral"),
    ("oint", "the contour integral"),
    ("lim", "the limit"),
];
const BRACKETS: [(&str, &str); 6] = [
    ("lfloor", "the floor of"),
    ("lceil", "the ceiling of"),
    ("lvert", "the absolute value of"),
    ("rfloor", ""),
    ("rceil", ""),
    ("rvert", ""),
];

pub fn is_command(name: &str) -> bool {
    // "\in", "\to" and "\dot" are too much like the folders of a path.
    let is_known =
        notation::command(name).is_some() || look_up(&LARGE_OPERATORS, name).is_some() || is_listed(FRACTIONS, name);
    is_listed("sqrt boxed binom text textbf mathbf overline sin cos tan ln", name)
        || (is_known && !is_listed("in to not mid mod", name))
}

pub fn read(source: &str) -> String {
    let words = scan(source, true, |scanner| Some(sequence(scanner, None, 0).words))
        .map(|(words, _)| words)
        .unwrap_or_default();
    let spaced = single_spaced(&words);
    let tidy = spaced.replace(" ,", ",").replace(" .", ".").replace(",,", ",").replace(",.", ".");
    // A comma that is written last belongs to the sentence.
    let ending = if source.trim_end().ends_with(',') && !source.trim_end().ends_with("\\,") { "," } else { "" };
    format!("{}{ending}", tidy.trim_matches([',', ' ']))
}

/// What has been read of a formula or of a group in it.
#[derive(Default)]
struct Phrase {
    words: String,
    /// Its value, if it is one whole number.
    integer: Option<u64>,
    /// Whether it has an operator outside brackets, so that a listener must be told where it ends.
    is_compound: bool,
    last: Last,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Last {
    #[default]
    Operator,
    Operand,
    /// A letter such as f, or a name such as sin.
    Function,
}

impl Phrase {
    fn add(&mut self, words: &str, last: Last) {
        self.is_compound |= last == Last::Operator && !self.words.is_empty();
        self.words.extend([" ", words]);
        (self.integer, self.last) = (None, last);
    }

    /// With a comma after it if it needs one.
    fn closed(&self) -> String {
        format!("{}{}", self.words.trim(), if self.is_compound { "," } else { "" })
    }
}

/// Reads up to `closer`, and takes that.
fn sequence(scanner: &mut Scanner, closer: Option<char>, depth: usize) -> Phrase {
    let mut phrase = Phrase::default();
    let closes = |next: char| Some(next) == closer || (closer == Some(')') && next == ']');
    while scanner.peek().is_some() && scanner.take_if(closes).is_none() {
        item(scanner, &mut phrase, depth);
    }
    phrase
}

/// A group in braces, or else one character or command.
fn argument(scanner: &mut Scanner, depth: usize) -> Phrase {
    scanner.take_while(char::is_whitespace);
    let mut phrase = Phrase::default();
    if depth >= DEEPEST_GROUP {
    } else if scanner.eat('{') {
        phrase = sequence(scanner, Some('}'), depth + 1);
    } else if let Some(digit) = scanner.take_if(|next| next.is_ascii_digit()) {
        (phrase.words, phrase.integer) = (spell::digits(&digit.to_string()), digit.to_digit(10).map(u64::from));
    } else if let Some(letter) = scanner.take_if(|next| next.is_ascii_alphabetic()) {
        phrase.words = variable(letter);
    } else if !scanner.sees(|next| next == '}') {
        item(scanner, &mut phrase, depth + 1);
    }
    phrase
}

/// Takes at least one character, if there is one.
fn item(scanner: &mut Scanner, phrase: &mut Phrase, depth: usize) {
    if scanner.attempt(|scanner| number(scanner, phrase)).is_some() {
        return;
    }
    let letters = scanner.take_up_to(32, |next| next.is_ascii_alphabetic());
    if !letters.is_empty() {
        return name(letters, phrase);
    }
    let Some(character) = scanner.take() else { return };
    let may_nest = depth < DEEPEST_GROUP;
    match character {
        '\\' => command(scanner, phrase, depth),
        '{' if may_nest => {
            let group = sequence(scanner, Some('}'), depth + 1);
            phrase.add(&group.words, if group.words.is_empty() { phrase.last } else { Last::Operand });
        }
        '(' | '[' if may_nest => brackets(&sequence(scanner, Some(')'), depth + 1), phrase),
        '|' if may_nest && phrase.last != Last::Operand => {
            phrase.add(
                &format!("the absolute value of {}", sequence(scanner, Some('|'), depth + 1).closed()),
                Last::Operand,
            );
        }
        '^' => exponent(scanner, phrase, depth),
        '_' => {
            let link = if phrase.words.ends_with("log") { "base" } else { "sub" };
            phrase.add(&format!("{link} {}", argument(scanner, depth).closed()), phrase.last);
        }
        '!' if !scanner.eat('=') => phrase.add("factorial", Last::Operand),
        '\'' => phrase.add(if scanner.eat('\'') { "double prime" } else { "prime" }, phrase.last),
        '%' => phrase.add("percent", Last::Operand),
        '°' => phrase.add("degrees", Last::Operand),
        '²' | '³' => phrase.add(&notation::power(if character == '²' { "two" } else { "three" }), phrase.last),
        '.' if scanner.eat_text("..") => phrase.add("and so on", Last::Operand),
        '.' => phrase.words.push('.'),
        '&' if !scanner.look(|ahead| {
            ahead.take_while(char::is_whitespace).len() < 8 && ahead.sees(|next| "=\\<>".contains(next))
        }) =>
        {
            phrase.add(",", Last::Operator)
        }
        _ if character.is_whitespace() || "&~{}()[]$".contains(character) => {}
        _ => match (operator(character, scanner), notation::greek_letter(character)) {
            (Some(words), _) => phrase.add(words, Last::Operator),
            (_, Some(letter)) => phrase.add(letter, Last::Operand),
            _ => phrase.add(&character.to_string(), Last::Operand),
        },
    }
}

fn operator(sign: char, scanner: &mut Scanner) -> Option<&'static str> {
    Some(match sign {
        '+' => "plus",
        '-' | '−' | '–' => "minus",
        '*' | '·' => "times",
        '/' => "over",
        '=' => "equals",
        '<' if scanner.eat('=') => "less than or equal to",
        '>' if scanner.eat('=') => "greater than or equal to",
        '<' => "less than",
        '>' => "greater than",
        '!' => "does not equal",
        ':' if scanner.eat('=') => "is defined as",
        ':' => "to",
        '|' => "given",
        ',' | ';' => ",",
        _ => return notation::sign(sign),
    })
}

/// A number, with its currency or its unit.
fn number(scanner: &mut Scanner, phrase: &mut Phrase) -> Option<()> {
    let is_money = scanner.eat_text("\\$");
    let start = *scanner;
    require(scanner.sees_digit() || scanner.look(|ahead| ahead.eat('.') && ahead.sees_digit()))?;
    let group = |scanner: &mut Scanner| {
        require(
            [",", "{,}", ",\\!", "\\,"].iter().rev().any(|comma| scanner.eat_text(comma))
                && scanner.take_digits().len() == 3,
        )
    };
    if scanner.take_digits().len() <= 3 {
        while scanner.attempt(group).is_some() {}
    }
    let whole: String = scanner.since(start).matches(|digit: char| digit.is_ascii_digit()).collect();
    let decimals = scanner.attempt(|scanner| {
        Some(scanner.take_any(".").map(|_| scanner.take_digits())?).filter(|digits| !digits.is_empty())
    });
    let amount = Amount { whole, decimals: decimals.unwrap_or_default(), fraction: None };
    let integer = amount.whole.parse().ok().filter(|_| decimals.is_none() && !is_money && phrase.words.is_empty());
    let mut words = amount.words();
    if let Some(repeated) = scanner.attempt(|scanner| repeating_digits(scanner, decimals.is_some())) {
        words =
            format!("{words} {}{} repeating", if decimals.is_some() { "" } else { "point " }, spell::digits(repeated));
    } else if is_money {
        let written = format!("${}.{}", amount.whole, amount.decimals);
        words = scan(&written, true, |scanner| money::prefixed(scanner, &Context::new()))?.0;
    } else if let Some(unit) = scanner.attempt(unit) {
        phrase.add(&format!("{words} {}", spell::noun(unit, amount.is_one())), Last::Operand);
        return Some(());
    } else if decimals.is_none() && scanner.attempt(ordinal_ending).is_some() {
        words = spell::ordinal(amount.whole.parse().ok()?);
    } else if let Some(fraction) = scanner.attempt(|scanner| mixed_fraction(scanner).filter(|_| decimals.is_none())) {
        phrase.add(&Amount { fraction: Some(fraction), ..amount }.words(), Last::Operand);
        return Some(());
    }
    phrase.add(&words, Last::Operand);
    phrase.integer = integer;
    Some(())
}

/// The rest of `0.\overline{3}`.
fn repeating_digits<'a>(scanner: &mut Scanner<'a>, has_point: bool) -> Option<&'a str> {
    require((has_point || scanner.eat('.')) && scanner.eat_text("\\overline{"))?;
    Some(scanner.take_digits()).filter(|_| scanner.eat('}'))
}

/// `\text{ cm}` or `\,\mathrm{cm}^2`.
fn unit(scanner: &mut Scanner) -> Option<&'static str> {
    while scanner.take_any(" ~").is_some()
        || scanner.attempt(|at| require(at.eat('\\') && at.take_any(", ;").is_some())).is_some()
    {}
    require(scanner.eat('\\') && is_listed(TEXTS, scanner.take_letters()) && scanner.eat('{'))?;
    let symbol = scanner.take_up_to(8, |next| next != '}').trim();
    require(scanner.eat('}'))?;
    let raised =
        [("^2", "²"), ("^{2}", "²"), ("^3", "³"), ("^{3}", "³")].iter().find(|(written, _)| scanner.eat_text(written));
    units::name(&format!("{symbol}{}", raised.map_or("", |(_, raised)| raised)))
}

/// The rest of `5^{th}` or `5^{\text{th}}`.
fn ordinal_ending(scanner: &mut Scanner) -> Option<()> {
    require(scanner.eat_text("^{"))?;
    let is_text = scanner.eat_text("\\text{");
    require(is_listed("st nd rd th", scanner.take_letters()) && scanner.eat('}') && (!is_text || scanner.eat('}')))
}

/// The rest of `2\frac{1}{2}`.
fn mixed_fraction(scanner: &mut Scanner) -> Option<(u64, u64)> {
    scanner.eat(' ');
    require(scanner.eat('\\') && is_listed(FRACTIONS, scanner.take_letters()))?;
    let mut part =
        || require(scanner.eat('{')).and_then(|()| scanner.take_digits().parse().ok()).filter(|_| scanner.eat('}'));
    Some((part()?, part()?)).filter(|&(numerator, denominator)| (1..denominator).contains(&numerator))
}

/// A small "a" would be taken for the article.
fn variable(letter: char) -> String {
    if letter == 'a' { "A".into() } else { letter.into() }
}

/// Letters side by side are variables, unless they make a word.
fn name(letters: &str, phrase: &mut Phrase) {
    if let Some(function) = look_up(&notation::FUNCTIONS, letters) {
        return phrase.add(function, Last::Function);
    }
    let is_word = letters.len() > 3
        && letters[1..].bytes().all(|letter| letter.is_ascii_lowercase())
        && crate::phonemes::is_common_word(letters);
    let words = if is_word || letters == "pi" {
        letters.into()
    } else {
        letters.chars().map(variable).collect::<Vec<_>>().join(" ")
    };
    phrase.add(
        &words,
        if matches!(letters, "f" | "g" | "h" | "F" | "G" | "P" | "O" | "E") { Last::Function } else { Last::Operand },
    );
}

fn brackets(inside: &Phrase, phrase: &mut Phrase) {
    let is_list = inside.words.contains(" ,");
    let words = match phrase.last {
        Last::Function => format!("of {}", inside.closed()),
        Last::Operand if inside.words.starts_with(" mod") => inside.closed(),
        Last::Operand if is_list => format!(", {}", inside.closed()),
        Last::Operand if inside.is_compound => format!("times the quantity {}", inside.closed()),
        Last::Operand => format!("times {}", inside.closed()),
        Last::Operator if inside.is_compound && !is_list => format!("the quantity {}", inside.closed()),
        Last::Operator => inside.closed(),
    };
    phrase.add(&words, Last::Operand);
}

fn exponent(scanner: &mut Scanner, phrase: &mut Phrase, depth: usize) {
    let digits = scanner.take_digits();
    let exponent = if digits.is_empty() {
        argument(scanner, depth)
    } else {
        Phrase { words: spell::integer(digits), ..Phrase::default() }
    };
    let words = match exponent.words.trim() {
        "composed with" => "degrees".into(),
        "minus one" if phrase.last == Last::Function => "inverse".into(),
        "T" => "transpose".into(),
        "times" => "star".into(),
        word @ ("prime" | "plus" | "minus") => word.into(),
        _ => notation::power(&exponent.closed()),
    };
    phrase.add(&words, phrase.last);
}

/// `scanner` is after the backslash.
fn command(scanner: &mut Scanner, phrase: &mut Phrase, depth: usize) {
    let name = scanner.take_up_to(32, |next| next.is_ascii_alphabetic());
    let mut next_argument = || argument(scanner, depth);
    if name.is_empty() {
        match scanner.take() {
            Some('\\') => phrase.add(",", Last::Operator),
            Some('%') => phrase.add("percent", Last::Operand),
            Some('$') => phrase.add("dollars", Last::Operand),
            Some('#') => phrase.add("number", Last::Operator),
            Some(other) if other.is_alphanumeric() => phrase.add(&other.to_string(), Last::Operand),
            _ => {}
        }
    } else if is_listed(FRACTIONS, name) {
        let (above, below) = (next_argument(), next_argument());
        phrase.add(&fraction(&above, &below), Last::Operand);
    } else if is_listed("binom dbinom", name) {
        phrase.add(&format!("{} choose {}", next_argument().closed(), next_argument().closed()), Last::Operand);
    } else if let Some(accent) = look_up(&ACCENTS, name) {
        let base = next_argument();
        phrase.add(
            &if accent == "vector" {
                format!("vector {}", base.closed())
            } else {
                format!("{} {accent}", base.closed())
            },
            Last::Operand,
        );
    } else if name == "sqrt" {
        root(scanner, phrase, depth);
    } else if let Some(operator) = look_up(&LARGE_OPERATORS, name) {
        large_operator(operator, scanner, phrase, depth);
    } else if is_listed(TEXTS, name) {
        scanner.eat(' ');
        let text = scanner.attempt(|at| {
            Some(at.take_any("{").map(|_| at.take_while(|next| !"{}\\".contains(next)))?).filter(|_| at.eat('}'))
        });
        let function = text.and_then(|text| look_up(&notation::FUNCTIONS, text));
        phrase.add(
            function.or(text).unwrap_or_default(),
            if name == "operatorname" || function.is_some() { Last::Function } else { Last::Operand },
        );
    } else if is_listed(UNREAD, name) {
        let mut skip_group = || {
            scanner.attempt(|at| {
                Some(at.take_any("{").map(|_| at.take_up_to(32, |next| next != '}'))?).filter(|_| at.eat('}'))
            })
        };
        match skip_group() {
            Some("array") if name == "begin" => drop(skip_group()),
            Some(environment) if name == "begin" && environment.ends_with("matrix") => {
                phrase.add("the matrix", Last::Operator)
            }
            _ => {}
        }
    } else if is_listed(LOOKS, name) {
        scanner.attempt(|scanner| require(is_listed("left right", name) && scanner.eat('.')));
    } else if let Some(function) = look_up(&notation::FUNCTIONS, name) {
        phrase.add(function, Last::Function);
    } else if let Some(words) = look_up(&BRACKETS, name) {
        phrase.add(words, if words.is_empty() { Last::Operand } else { Last::Function });
    } else {
        let words = notation::command(name).unwrap_or(name);
        let is_operand = words.eq_ignore_ascii_case(name.trim_start_matches("var"))
            && name.len() > 1
            && !is_listed("in to not mod", name)
            || name == "infty";
        phrase.add(words, if is_operand { Last::Operand } else { Last::Operator });
    }
}

fn fraction(above: &Phrase, below: &Phrase) -> String {
    match (above.integer, below.integer) {
        (Some(numerator), Some(denominator)) if spell::has_fraction_name(numerator, denominator) => {
            spell::fraction(numerator, denominator)
        }
        _ if above.words.trim_start().starts_with("d") && below.words.trim_start().starts_with("d ") => {
            format!("{} by {}", above.closed(), below.closed())
        }
        _ if above.is_compound => format!("the quantity {} over {}", above.closed(), below.closed()),
        _ if below.is_compound => format!("{} over the quantity {}", above.closed(), below.closed()),
        _ => format!("{} over {}", above.closed(), below.closed()),
    }
}

fn root(scanner: &mut Scanner, phrase: &mut Phrase, depth: usize) {
    let index = (depth < DEEPEST_GROUP && scanner.eat('[')).then(|| sequence(scanner, Some(']'), depth + 1));
    let kind = match &index {
        None | Some(Phrase { integer: Some(2), .. }) => "square".into(),
        Some(Phrase { integer: Some(3), .. }) => "cube".into(),
        Some(Phrase { integer: Some(value), .. }) => spell::ordinal(*value),
        Some(index) => format!("{}th", index.words.trim()),
    };
    let link = if phrase.last == Last::Operand { "times " } else { "" };
    phrase.add(&format!("{link}the {kind} root of {}", argument(scanner, depth).closed()), Last::Operand);
}

/// A sum, a product, an integral or a limit, with its bounds.
fn large_operator(name: &str, scanner: &mut Scanner, phrase: &mut Phrase, depth: usize) {
    scanner.eat_text("\\limits");
    let mut bounds = [None, None];
    for _ in 0..2 {
        scanner.take_while(char::is_whitespace);
        if let Some(mark) = scanner.take_if(|mark| "_^".contains(mark) && bounds[usize::from(mark == '^')].is_none()) {
            bounds[usize::from(mark == '^')] = Some(argument(scanner, depth).words);
        }
    }
    let bounds = match bounds {
        [Some(lower), None] if name == "the limit" => format!("as {}", lower.replacen(" to ", " approaches ", 1)),
        [Some(lower), Some(upper)] => format!("from {lower} to {upper}"),
        [Some(lower), None] => format!("over {lower}"),
        [None, Some(upper)] => format!("up to {upper}"),
        [None, None] => String::new(),
    };
    phrase.add(&format!("{name} {bounds} of"), Last::Operator);
}
