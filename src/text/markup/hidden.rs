//! Passes over what no reader sees, however long it is.

use super::{state::Hidden, step::Step};
use crate::scanner::{Scanner, require};

/// In bytes: a little under what a rule can see. Markup that goes on past this is passed over bit by bit.
pub const LONGEST_MARKUP: usize = 1800;
/// Characters passed over in one step.
const STRIDE: usize = 256;

impl Hidden {
    pub fn unclosed_warning(&self) -> String {
        match self {
            Self::Element(name, _) => format!("skipped the rest of the text, as <{name}> is never closed"),
            Self::Until(closer) => format!("skipped the rest of the text, as markup in it never ends with {closer}"),
            Self::Tag(_) => "skipped the rest of the text, as a tag in it never ends".into(),
        }
    }
}

impl Step<'_> {
    pub fn pass_hidden(&mut self, scanner: &mut Scanner) {
        self.state.hidden = self.state.hidden.take().and_then(|hidden| match hidden {
            Hidden::Element(name, depth) => {
                let depth = pass_element(scanner, &name, depth);
                (depth > 0).then_some(Hidden::Element(name, depth))
            }
            Hidden::Until(closer) if scanner.eat_text(closer) => None,
            Hidden::Until(closer) => {
                pass_up_to(scanner, &closer[..1]);
                Some(hidden)
            }
            Hidden::Tag(quote) => match (quote, scanner.take_any("\"'>")) {
                (None, Some('>')) => None,
                (None, Some(mark)) => Some(Hidden::Tag(Some(mark))),
                (Some(open), Some(mark)) => Some(Hidden::Tag((mark != open).then_some(open))),
                (_, None) => {
                    pass_up_to(scanner, "\"'>");
                    Some(hidden)
                }
            },
        });
    }
}

/// Takes one character, and then any up to the next of `stops`.
fn pass_up_to(scanner: &mut Scanner, stops: &str) {
    scanner.take();
    scanner.take_up_to(STRIDE, |next| !stops.contains(next));
}

/// Gives how many elements of that name are open afterwards.
fn pass_element(scanner: &mut Scanner, name: &str, depth: usize) -> usize {
    let opens = |scanner: &mut Scanner, start: &str, name: &str| {
        require(
            scanner.eat_text(start)
                && scanner.eat_any_case(name)
                && scanner.sees(|next| next.is_whitespace() || next == '>'),
        )
    };
    // A page may leave its head open.
    if name == "head" && scanner.look(|ahead| opens(ahead, "<", "body")).is_some() {
        return 0;
    }
    if scanner.attempt(|scanner| opens(scanner, "</", name)).is_some() {
        scanner.take_up_to(16, char::is_whitespace);
        scanner.eat('>');
        return depth - 1;
    }
    // Scripts and thoughts may mention their own tag.
    let may_nest = !matches!(name, "script" | "style" | "think" | "thinking" | "title" | "textarea");
    let is_nested = may_nest
        && scanner.look(|ahead| {
            opens(ahead, "<", name).is_some() && !ahead.take_up_to(STRIDE, |next| next != '>').ends_with('/')
        });
    pass_up_to(scanner, "<");
    depth + usize::from(is_nested)
}
