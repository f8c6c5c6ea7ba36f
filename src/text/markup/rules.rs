//! Recognises Markdown, HTML and `<break>`. Each rule takes the markup that it finds.

use crate::{
    characters::{is_blank, is_line_end},
    scanner::{Scanner, is_listed, require},
};

const BLOCK_ELEMENTS: &str = "p br hr div li ul ol dl dt dd tr table thead tbody h1 h2 h3 h4 h5 h6 blockquote pre \
    details summary speak";
const INLINE_ELEMENTS: &str = "a b i u s em strong span code kbd mark small sub sup del ins img emphasis prosody \
    say-as voice phoneme lang";
const CELL_ELEMENTS: &str = "td th";
const ENTITIES: [(&str, char); 12] = [
    ("amp", '&'),
    ("lt", '<'),
    ("gt", '>'),
    ("quot", '"'),
    ("apos", '\''),
    ("nbsp", ' '),
    ("ndash", '–'),
    ("mdash", '—'),
    ("hellip", '…'),
    ("rsquo", '\''),
    ("copy", '©'),
    ("deg", '°'),
];
const PAUSE_STRENGTHS: [(&str, f32); 6] =
    [("none", 0.0), ("x-weak", 0.1), ("weak", 0.25), ("medium", DEFAULT_PAUSE), ("strong", 0.75), ("x-strong", 1.25)];
/// Seconds.
pub const DEFAULT_PAUSE: f32 = 0.5;

pub enum Element {
    Inline,
    Block,
    Cell,
    /// Seconds, or `None` when the length cannot be read.
    Break(Option<f32>),
}

pub fn at_line_end(scanner: &Scanner) -> bool {
    scanner.look(|ahead| {
        ahead.take_while(is_blank);
        ahead.peek().is_none_or(is_line_end)
    })
}

/// A code fence and its language label. Gives the fence's character.
pub fn fence(scanner: &mut Scanner) -> Option<char> {
    let mark = scanner.take_any("`~")?;
    require(scanner.take_while(|next| next == mark).len() >= 2)?;
    scanner.take_up_to(24, |next| next.is_ascii_alphanumeric() || "+#-_".contains(next));
    at_line_end(scanner).then_some(mark)
}

/// A horizontal rule, a heading's underline, or the row under a table's header.
pub fn rule(scanner: &mut Scanner) -> Option<()> {
    let line = scanner.take_while(|next| "-*_=|:+".contains(next) || is_blank(next));
    require(line.trim_end().len() >= 3 && at_line_end(scanner))
}

pub fn heading(scanner: &mut Scanner) -> Option<()> {
    require(!scanner.take_up_to(6, |next| next == '#').is_empty() && scanner.sees(is_blank))
}

/// A bullet and its check box.
pub fn bullet(scanner: &mut Scanner) -> Option<()> {
    scanner.take_any("-*+•◦▪‣●")?;
    scanner.take_if(is_blank)?;
    scanner.attempt(|scanner| require(scanner.eat_any_case("[x] ") || scanner.eat_text("[ ] ")));
    Some(())
}

/// The digits of `12.` or `12)` before an item. The mark itself is left.
pub fn item_number<'a>(scanner: &mut Scanner<'a>) -> Option<&'a str> {
    let digits = scanner.take_up_to(3, |next| next.is_ascii_digit());
    require(!digits.is_empty())?;
    scanner.look(|ahead| ahead.take_any(".)").is_some() && ahead.sees(is_blank)).then_some(digits)
}

/// The `(address "title")` after a link's text.
pub fn link_target(scanner: &mut Scanner) -> Option<()> {
    let is_plain = |next: char| !next.is_whitespace() && next != '(' && next != ')';
    require(scanner.eat('('))?;
    scanner.take_while(is_plain);
    while scanner.eat('(') {
        scanner.take_while(is_plain);
        require(scanner.eat(')'))?;
        scanner.take_while(is_plain);
    }
    if scanner.eat_text(" \"") {
        scanner.take_up_to(200, |next| next != '"' && !is_line_end(next));
        require(scanner.eat('"'))?;
    }
    require(scanner.eat(')'))
}

pub fn entity(scanner: &mut Scanner) -> Option<char> {
    require(scanner.eat('&'))?;
    let character = if scanner.eat('#') {
        let radix = if scanner.eat_any_case("x") { 16 } else { 10 };
        char::from_u32(u32::from_str_radix(scanner.take_up_to(7, |next| next.is_digit(radix)), radix).ok()?)?
    } else {
        let name = scanner.take_letters();
        ENTITIES.iter().find(|(known, _)| *known == name)?.1
    };
    scanner.eat(';').then_some(character)
}

/// A known HTML or SSML tag. Every attribute needs a value, so that `a <b and c> d` stays text.
pub fn element(scanner: &mut Scanner) -> Option<Element> {
    let is_name = |next: char| next.is_ascii_alphanumeric() || next == '-' || next == ':';
    require(scanner.eat('<'))?;
    let closing = scanner.eat('/');
    let name = scanner.take_up_to(16, is_name);
    let mut element = match name {
        _ if name.eq_ignore_ascii_case("break") && closing => Element::Inline,
        _ if name.eq_ignore_ascii_case("break") => Element::Break(Some(DEFAULT_PAUSE)),
        _ if is_listed(BLOCK_ELEMENTS, name) => Element::Block,
        _ if is_listed(INLINE_ELEMENTS, name) => Element::Inline,
        _ if is_listed(CELL_ELEMENTS, name) => Element::Cell,
        _ => return None,
    };
    let mut timed = false;
    loop {
        scanner.take_while(char::is_whitespace);
        if scanner.eat('>') || scanner.eat_text("/>") {
            return Some(element);
        }
        let attribute = scanner.take_up_to(32, is_name);
        require(!attribute.is_empty())?;
        let value = attribute_value(scanner)?.trim().to_ascii_lowercase();
        if let Element::Break(seconds) = &mut element {
            if attribute.eq_ignore_ascii_case("time") {
                (*seconds, timed) = (parse_seconds(&value), true);
            } else if !timed {
                *seconds = PAUSE_STRENGTHS.iter().find(|(name, _)| *name == value).map(|&(_, seconds)| seconds);
            }
        }
    }
}

fn attribute_value<'a>(scanner: &mut Scanner<'a>) -> Option<&'a str> {
    const QUOTES: &str = "\"'“”‘’";
    scanner.take_while(is_blank);
    require(scanner.eat('='))?;
    scanner.take_while(is_blank);
    if scanner.take_any(QUOTES).is_none() {
        return Some(scanner.take_while(|next| next.is_ascii_alphanumeric() || next == '.'));
    }
    let value = scanner.take_while(|next| !QUOTES.contains(next) && next != '<' && !is_line_end(next));
    scanner.take_any(QUOTES).map(|_| value)
}

fn parse_seconds(value: &str) -> Option<f32> {
    let (number, per_second) = match value.strip_suffix("ms") {
        Some(number) => (number, 1000.0),
        None => (value.strip_suffix('s').unwrap_or(value), 1.0),
    };
    number.trim().parse::<f32>().ok().filter(|number| *number >= 0.0).map(|number| number / per_second)
}
