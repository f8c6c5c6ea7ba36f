//! The headings, anchors, title and author of a whole document, be it HTML, Markdown or plain text.

use std::collections::HashMap;

use crate::{
    TextOptions,
    characters::single_spaced,
    markup::{BLOCK_END, Cleaner, GIVEN, HEADING_END, Landmark, PAUSE, Tag, gap_strength, plain_text},
    scanner::scan,
};

/// In bytes. The rest of a longer heading is left out of its title.
const LONGEST_TITLE: usize = 200;
/// Of a line such as "Chapter 3" in plain text, which is below any level that markup has.
const UNMARKED_LEVEL: usize = 7;
/// Bytes at the start of a document in which its title and author are looked for.
const LONGEST_HEAD: usize = 1 << 16;

/// Where a document can be divided.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Place {
    pub byte: usize,
    /// What follows is HTML, and is read as such only after a `<body>`.
    pub is_in_page: bool,
}

#[derive(Debug)]
pub struct Heading {
    pub place: Place,
    /// From 1.
    pub level: usize,
    pub title: String,
    /// Whether any text stands between it and the next heading.
    pub has_body: bool,
}

#[derive(Debug, Default)]
pub struct Outline {
    pub headings: Vec<Heading>,
    pub anchors: HashMap<String, Place>,
    pub has_text: bool,
}

/// The line of clean text that is being read.
#[derive(Default)]
struct Line {
    /// No more than a title takes.
    text: String,
    /// In the document.
    start: usize,
    /// The last element that opened, until any text follows it.
    opening: Option<Place>,
    /// Whether the last heading still takes text for its title.
    is_heading: bool,
}

impl Outline {
    pub fn of(document: &str) -> Self {
        let (mut outline, mut line) = (Self::default(), Line::default());
        let mut cleaner = Cleaner::new(TextOptions::default());
        while cleaner.advance(&document[cleaner.position()..], true, false) {
            for (byte, is_in_page, landmark) in std::mem::take(&mut cleaner.landmarks) {
                outline.read(&mut cleaner, byte, &mut line, document);
                outline.note(Place { byte, is_in_page }, landmark, &mut line, document);
            }
            outline.read(&mut cleaner, usize::MAX, &mut line, document);
        }
        outline.end_line(BLOCK_END, &mut line, document);
        outline.headings.retain(|heading| !heading.title.is_empty());
        outline
    }

    /// Takes the clean text that stands for the document before the byte `end`.
    fn read(&mut self, cleaner: &mut Cleaner, end: usize, line: &mut Line, document: &str) {
        while let Some(character) = cleaner.text().chars().next().filter(|_| cleaner.has_text_before(end)) {
            let origin = cleaner.consume(character.len_utf8());
            if gap_strength(character) > Some(0) {
                self.end_line(character, line, document);
            } else if ![GIVEN, PAUSE].contains(&character) && (character != ' ' || !line.text.is_empty()) {
                line.start = if line.text.is_empty() { origin.start } else { line.start };
                line.text.extend((line.text.len() < LONGEST_TITLE).then_some(character));
                line.opening = None;
            }
        }
    }

    fn note(&mut self, place: Place, landmark: Landmark, line: &mut Line, document: &str) {
        match landmark {
            Landmark::Block => line.opening = Some(place),
            Landmark::Anchor(name) => drop(self.anchors.entry(name).or_insert(line.opening.unwrap_or(place))),
            Landmark::Heading(level) => {
                self.end_line(BLOCK_END, line, document);
                self.open_heading(place, level, line);
            }
            Landmark::HeadingEnd => {
                self.end_line(HEADING_END, line, document);
                line.is_heading = false;
            }
            Landmark::Underline(level) if !line.text.is_empty() && !line.is_heading => {
                self.open_heading(line.place(document), level, line);
            }
            Landmark::Underline(_) => {}
        }
    }

    fn open_heading(&mut self, place: Place, level: usize, line: &mut Line) {
        self.headings.push(Heading { place, level, title: String::new(), has_body: false });
        (line.opening, line.is_heading) = (Some(place), true);
    }

    fn end_line(&mut self, gap: char, line: &mut Line, document: &str) {
        let ends_block = [BLOCK_END, HEADING_END].contains(&gap);
        if ends_block && !line.is_heading && names_a_chapter(&line.text) {
            self.open_heading(line.opening.unwrap_or(line.place(document)), UNMARKED_LEVEL, line);
        }
        let text = std::mem::take(&mut line.text);
        let has_text = text.contains(char::is_alphanumeric);
        self.has_text |= has_text;
        match self.headings.last_mut() {
            Some(heading) if line.is_heading => {
                if heading.title.len() < LONGEST_TITLE {
                    heading.title = single_spaced(&format!("{} {text}", heading.title));
                }
                line.is_heading = !ends_block || heading.title.is_empty();
            }
            Some(heading) => heading.has_body |= has_text,
            None => {}
        }
    }
}

impl Line {
    /// The start of the document's own line, which may open with markup.
    fn place(&self, document: &str) -> Place {
        let marks = |mark: char| "*_ \t".contains(mark);
        Place { byte: document[..self.start].trim_end_matches(marks).len(), is_in_page: false }
    }
}

/// "Chapter 3", or "CHAPTER THREE. The Storm", but not a sentence that starts so.
fn names_a_chapter(line: &str) -> bool {
    let mut words = line.split(' ');
    let is_chapter = words.next().is_some_and(|word| word == "Chapter" || word == "CHAPTER");
    is_chapter && words.next().is_some() && words.next().is_none_or(|third| !third.starts_with(char::is_lowercase))
}

/// What a web page's head, or a Markdown file's front matter, gives for `title` or `author`.
pub fn property(document: &str, name: &str) -> Option<String> {
    let head = document[..document.floor_char_boundary(LONGEST_HEAD)].trim_start_matches('\u{feff}');
    let value = match head.strip_prefix("---") {
        Some(matter) => {
            let mut lines = matter.lines().skip(1).take_while(|line| !line.starts_with("---"));
            lines.find_map(|line| line.strip_prefix(name)?.strip_prefix(':'))?.trim().trim_matches(['"', '\'']).into()
        }
        None => head.match_indices('<').find_map(|(start, _)| {
            let (value, _) = scan(&head[start..], true, |scanner| match Tag::take(scanner, true)? {
                tag if tag.name == name && !tag.is_closing => tag.take_content(scanner).map(plain_text),
                tag if tag.name == "meta" && tag.get("name")?.eq_ignore_ascii_case(name) => tag.get("content"),
                _ => None,
            })?;
            Some(value)
        })?,
    };
    Some(single_spaced(&value)).filter(|value| !value.is_empty())
}
