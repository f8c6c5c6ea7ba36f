//! The syntax of a tag of HTML or SSML.

use super::{hidden::LONGEST_MARKUP, state::Hidden};
use crate::{
    characters::single_spaced,
    scanner::{Scanner, is_listed, require, scan},
};

/// Attributes that need no value. Outside a web page any other must have one, so that `a <b and c> d` stays text.
const FLAGS: &str = "allowfullscreen async autofocus autoplay checked compact controls crossorigin defer disabled download \
    hidden inert itemscope loop multiple muted nomodule noshade novalidate nowrap open readonly required reversed selected";
const CURLY_QUOTES: &str = "“”‘’";

pub struct Tag<'a> {
    /// In lower case.
    pub name: String,
    pub is_closing: bool,
    /// It ends with `/>`.
    pub is_empty: bool,
    attributes: Vec<(&'a str, &'a str)>,
    /// What is left of a tag that is too long to see whole, as one that holds an image is.
    pub rest: Option<Hidden>,
}

impl<'a> Tag<'a> {
    pub fn take(scanner: &mut Scanner<'a>, is_in_page: bool) -> Option<Self> {
        let is_name = |next: char| next.is_ascii_alphanumeric() || "-:_".contains(next);
        let start = *scanner;
        require(scanner.eat('<'))?;
        let is_closing = scanner.eat('/');
        require(scanner.sees(|first| first.is_ascii_alphabetic()))?;
        let name = scanner.take_up_to(40, is_name).to_ascii_lowercase();
        let mut tag = Self { name, is_closing, is_empty: false, attributes: Vec::new(), rest: None };
        let has_room = |scanner: &Scanner| scanner.since(start).len() < LONGEST_MARKUP;
        while has_room(scanner) {
            scanner.take_up_to(128, char::is_whitespace);
            tag.is_empty = scanner.eat_text("/>");
            if tag.is_empty || scanner.eat('>') {
                return Some(tag);
            }
            let attribute = scanner.take_up_to(64, |next| {
                is_name(next) || (is_in_page && !next.is_whitespace() && !"=<>/".contains(next))
            });
            require(!attribute.is_empty())?;
            let equals = |scanner: &mut Scanner| {
                scanner.take_up_to(8, char::is_whitespace);
                require(scanner.eat('=')).map(|()| scanner.take_up_to(8, char::is_whitespace).len())
            };
            if scanner.attempt(equals).is_none() {
                require(is_in_page || is_listed(FLAGS, attribute) || attribute.starts_with("data-"))?;
                tag.attributes.push((attribute, ""));
                continue;
            }
            let quote = scanner.take_if(|next| "\"'".contains(next) || CURLY_QUOTES.contains(next));
            let closes = |next: char| match quote {
                Some(straight @ ('"' | '\'')) => next == straight,
                Some(_) => CURLY_QUOTES.contains(next),
                None => next.is_whitespace() || next == '>',
            };
            let value_start = *scanner;
            let ends_tag = |scanner: &Scanner| quote.is_none() && scanner.look(|ahead| ahead.eat_text("/>"));
            while has_room(scanner) && !ends_tag(scanner) && !scanner.sees(closes) {
                scanner.take_if(|next| is_in_page || next != '<')?;
            }
            tag.attributes.push((attribute, scanner.since(value_start)));
            if quote.is_some() && scanner.take_if(closes).is_none() {
                return Some(Self { rest: Some(Hidden::Tag(quote)), ..tag });
            }
        }
        Some(Self { rest: Some(Hidden::Tag(None)), ..tag })
    }

    /// With its entities decoded.
    pub fn get(&self, name: &str) -> Option<String> {
        let (_, value) = self.attributes.iter().find(|(attribute, _)| attribute.eq_ignore_ascii_case(name))?;
        Some(htmlize::unescape_attribute(value.trim()).into_owned())
    }

    pub fn attribute_names(&self) -> impl Iterator<Item = &'a str> {
        self.attributes.iter().map(|&(name, _)| name)
    }

    /// Takes the text of the element that this tag opens, and its closing tag. Gives the text as written.
    pub fn take_content(&self, scanner: &mut Scanner<'a>) -> Option<&'a str> {
        if self.is_empty {
            return Some("");
        }
        scanner.attempt(|scanner| {
            let start = *scanner;
            loop {
                scanner.take_while(|next| next != '<');
                let content = scanner.since(start);
                match scanner.attempt(|scanner| Self::take(scanner, false)) {
                    Some(tag) if tag.is_closing && tag.name == self.name => return Some(content),
                    Some(_) => {}
                    None => drop(scanner.take()?),
                }
            }
        })
    }
}

/// The content of an element, without the tags inside it and with its entities decoded.
pub fn plain_text(mut content: &str) -> String {
    let mut text = String::new();
    let part = |scanner: &mut Scanner| match scanner.attempt(|scanner| Tag::take(scanner, false)) {
        Some(_) => Some(None),
        None => scanner.take().map(Some),
    };
    while let Some((character, length)) = scan(content, true, part) {
        text.extend(character);
        content = &content[length..];
    }
    single_spaced(&htmlize::unescape(text))
}
