//! Web and mail addresses. A bare `example.com` needs no rule: `symbols` reads its dot.

use super::spell;
use crate::{context::Context, languages::addresses, scanner::Scanner};

const MARKS: &str = "dot,slash,at,dash,underscore,colon,question mark,equals,and,hash,plus,percent,tilde";

pub fn url(scanner: &mut Scanner, _: &Context) -> Option<String> {
    addresses::url(scanner).map(words)
}

pub fn email(scanner: &mut Scanner, context: &Context) -> Option<String> {
    addresses::email(scanner, context).map(words)
}

fn words(address: &str) -> String {
    addresses::words(address, MARKS, spell::digits, spell::letters)
}
