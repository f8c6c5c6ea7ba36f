//! What the elements of HTML mean to a listener.

use super::{
    BLOCK_END, HEADING_END, LINE_END,
    state::{Document, Hidden, LineKind},
    step::{Landmark, Step},
    tags::{Tag, plain_text},
};
use crate::{
    characters::is_line_end,
    scanner::{Scanner, is_listed, require},
};

const PARAGRAPHS: &str = "address article aside blockquote body center details dialog dir div dl fieldset figure footer form \
    header hgroup hr html main menu nav ol p pre search section table ul";
const HEADINGS: &str = "h1 h2 h3 h4 h5 h6";
const LINES: &str = "br caption dd dt figcaption legend li optgroup option summary tbody tfoot thead tr";
/// Their text is wrapped by the browser, so the line breaks of the source are spaces.
const FLOWING: &str = "blockquote caption dd dt figcaption h1 h2 h3 h4 h5 h6 li p td th";
/// Parted from their neighbours by a space.
const BOXES: &str = "button img input label meter output progress";
const INLINE: &str = "a abbr acronym b bdi bdo big cite code colgroup data dfn em font i ins kbd mark nobr picture q rb ruby \
    s samp slot small span strong sub sup time tt u var math mi mn mo mrow msup msub mfrac mtext semantics";
/// They have no closing tag.
const VOID: &str = "area base br col embed hr img input link meta param source track wbr";
/// Not shown, struck out, or a chat model's thoughts.
const UNSEEN: &str = "head title style script template noscript svg canvas iframe object video map datalist select textarea \
    rp rt del strike annotation annotation-xml desc metadata think thinking thought reasoning";
/// What an e-book calls a footnote's number and a printed page's.
const UNREAD_ROLES: &str = "noteref doc-noteref pagebreak doc-pagebreak";
const DEEPEST_LIST: usize = 16;

impl Step<'_> {
    pub fn tag(&mut self, scanner: &mut Scanner) -> Option<()> {
        if scanner.attempt(|scanner| self.declaration(scanner)).is_some() {
            return Some(());
        }
        let start = *scanner;
        let tag = Tag::take(scanner, self.state.document == Document::Page)?;
        let is_bare = !tag.is_closing && !tag.is_empty && tag.attribute_names().next().is_none();
        // "The <script> tag" names it.
        let is_mentioned = is_bare
            && self.state.document == Document::Text
            && self.state.before == ' '
            && is_listed("tag tags element elements block", scanner.next_word());
        require(!is_mentioned)?;
        if !self.ssml(&tag, start, scanner) && !self.html(&tag, scanner) {
            require(!is_bare || tag.name.contains(':') || self.is_element(&tag, scanner))?;
            if !tag.is_closing {
                self.warn(format!("ignored the unknown element <{}>, and kept its text", tag.name));
            }
        }
        self.note_landmarks(&tag);
        // In "One.<mark/>Two." the tag stands for the space.
        if ".!?".contains(self.state.last_visible) && self.output.text.is_empty() && scanner.sees(char::is_uppercase) {
            self.say(' ');
        }
        self.state.hidden = self.state.hidden.take().or(tag.rest);
        Some(())
    }

    fn note_landmarks(&mut self, tag: &Tag) {
        let landmarks = &mut self.output.landmarks;
        if !tag.is_closing && [PARAGRAPHS, FLOWING].iter().any(|list| is_listed(list, &tag.name)) {
            let level = HEADINGS.split(' ').position(|name| name == tag.name).filter(|_| self.state.hidden.is_none());
            landmarks.push(level.map_or(Landmark::Block, |index| Landmark::Heading(index + 1)));
        }
        landmarks.extend((tag.is_closing && is_listed(HEADINGS, &tag.name)).then_some(Landmark::HeadingEnd));
        let anchors = [tag.get("id"), tag.get("name").filter(|_| tag.name == "a")];
        landmarks.extend(anchors.into_iter().flatten().map(Landmark::Anchor));
    }

    /// A comment, `<?xml …?>`, `<!DOCTYPE …>`, the start of a CDATA section, or a chat model's `<<2*3=6>>` for its calculator.
    fn declaration(&mut self, scanner: &mut Scanner) -> Option<()> {
        if scanner.eat_text("<<") {
            let sum = scanner.take_up_to(100, |next| next.is_ascii_digit() || "+-*/().,= ".contains(next));
            return require(sum.contains('=') && scanner.eat_text(">>"));
        }
        self.state.hidden = if scanner.eat_text("<!--") {
            Some(Hidden::Until("-->"))
        } else if scanner.eat_text("<?xml") || scanner.eat_text("<?php") {
            Some(Hidden::Until("?>"))
        } else if scanner.eat_any_case("<!doctype") {
            if scanner.look(|ahead| ahead.eat_any_case(" html")) {
                self.state.document = Document::Page;
            }
            Some(Hidden::Tag(None))
        } else {
            return require(scanner.eat_text("<![CDATA["));
        };
        Some(())
    }

    /// Whether an unknown `<name>` is an element, and not a placeholder, a key or a type as in `List<String>`.
    fn is_element(&self, tag: &Tag, scanner: &Scanner) -> bool {
        let opens_line = self.line.width == 0 && !scanner.sees(|next| next == ' ');
        let closes_soon = || {
            scanner.look(|ahead| {
                ahead.take_up_to(300, |next| !"<.!?".contains(next) && !is_line_end(next));
                ahead.take_up_to(3, |next| ".!?".contains(next));
                ahead.eat_text("</") && ahead.eat_any_case(&tag.name)
            })
        };
        self.state.document != Document::Text || opens_line || self.state.before == '>' || closes_soon()
    }

    /// False if HTML has no such element.
    fn html<'a>(&mut self, tag: &Tag<'a>, scanner: &mut Scanner<'a>) -> bool {
        let (name, opens) = (tag.name.as_str(), !tag.is_closing && !tag.is_empty && !is_listed(VOID, &tag.name));
        let is_code = name == "pre" && self.options.skips_code;
        if opens && (is_listed(UNSEEN, name) || name == "s" || is_code || is_unseen(tag)) {
            self.state.hidden = Some(Hidden::Element(name.into(), 1));
            self.output.text.extend(is_code.then_some(BLOCK_END));
            return true;
        }
        if opens && name == "sup" {
            self.superscript(tag, scanner);
        } else if is_listed(HEADINGS, name) {
            self.say(if tag.is_closing && self.state.last_visible != BLOCK_END { HEADING_END } else { BLOCK_END });
        } else if is_listed(PARAGRAPHS, name) {
            let follows_number =
                opens && self.state.last_visible == ',' && matches!(self.state.open_lists.last(), Some(Some(_)));
            self.say(if follows_number { ' ' } else { BLOCK_END });
        } else if is_listed(LINES, name) {
            // Two line breaks part paragraphs on many an old page.
            self.say(if name == "br" && self.state.last_visible == BLOCK_END { BLOCK_END } else { LINE_END });
        } else if matches!(name, "td" | "th") {
            let follows_cell = opens && !"\n,.;:!?".contains(self.state.last_visible);
            self.output.text.push_str(if follows_cell { ", " } else { "" });
        } else if is_listed(BOXES, name) {
            self.say(' ');
        } else if ![INLINE, VOID, UNSEEN, "audio"].iter().any(|list| is_listed(list, name)) {
            return false;
        }
        let state = &mut self.state;
        if let Some(Some(number)) = state.open_lists.last_mut().filter(|_| opens && name == "li") {
            self.output.text += &format!("{number}, ");
            *number = number.saturating_add(1);
        }
        match name {
            "html" | "body" if opens => state.document = Document::Page,
            "html" => state.document = Document::Text,
            "pre" => state.in_preformatted = opens,
            "ol" | "ul" if opens && state.open_lists.len() < DEEPEST_LIST => {
                let first = tag.get("start").and_then(|start| start.parse().ok()).unwrap_or(1);
                state.open_lists.push((name == "ol").then_some(first));
            }
            "ol" | "ul" if tag.is_closing => drop(state.open_lists.pop()),
            _ if is_listed(FLOWING, name) => {
                state.lines_flow = opens;
                // So that "IV. The Return" is a heading with a number.
                state.line = if opens && is_listed(HEADINGS, name) { LineKind::Heading } else { LineKind::Prose };
            }
            _ => {}
        }
        true
    }

    /// A raised number is a power after a number or a variable, and a footnote after a word.
    fn superscript<'a>(&mut self, tag: &Tag<'a>, scanner: &mut Scanner<'a>) {
        let (mut after, base) = (*scanner, self.line.last_word());
        let Some(text) = tag.take_content(&mut after).map(plain_text) else { return };
        let is_year = base.len() == 4 && base.starts_with(['1', '2']);
        let is_base = (base.chars().count() == 1
            || base.ends_with(|last: char| last.is_ascii_digit())
            || is_listed("cm km mm ft mc", base))
            && !is_year;
        let is_number =
            !text.is_empty() && text.chars().all(|character| character.is_ascii_digit() || "-−–, ".contains(character));
        if is_base && !self.line.text.ends_with(' ') && (is_number || text.chars().count() == 1) {
            self.say('^');
        } else if is_number || text.starts_with(['[', '*', '†']) {
            *scanner = after;
        }
    }
}

fn is_unseen(tag: &Tag) -> bool {
    let style = tag.get("style").unwrap_or_default().to_ascii_lowercase().replace(' ', "");
    let has_unread_role =
        |attribute| tag.get(attribute).is_some_and(|roles| roles.split(' ').any(|role| is_listed(UNREAD_ROLES, role)));
    tag.get("hidden").is_some()
        || style.contains("display:none")
        || style.contains("visibility:hidden")
        || has_unread_role("role")
        || has_unread_role("epub:type")
        || tag.get("class").is_some_and(|classes| classes.split(' ').any(|class| class == "pagenum"))
}
