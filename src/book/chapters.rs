//! From a document and the places where its chapters start, to the chapters.

use breeze_text::outline::{self, Heading, Outline, Place};
use serde::Serialize;

/// A heading that opens with one of these holds chapters, and is none itself.
const DIVISIONS: [&str; 3] = ["part", "book", "volume"];

#[derive(Debug, Default, Serialize)]
pub struct Book {
    pub title: Option<String>,
    pub author: Option<String>,
    /// Each has something to say.
    pub chapters: Vec<Chapter>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Chapter {
    /// `None` for text that has no heading.
    pub title: Option<String>,
    /// With its markup.
    pub text: String,
}

/// Where a chapter starts, and its title.
pub type Start = (Place, Option<String>);

impl Book {
    /// HTML, Markdown or plain text, divided at its headings.
    pub fn from_document(document: &str) -> Self {
        let Outline { headings, .. } = Outline::of(document);
        let is_above_the_rest = |first: &&Heading| headings[1..].iter().all(|other| other.level > first.level);
        let lone_heading = headings.first().filter(is_above_the_rest).map(|heading| heading.title.clone());
        Self {
            title: outline::property(document, "title").or(lone_heading),
            author: outline::property(document, "author"),
            chapters: divide(document, chapter_starts(&headings)),
            warnings: Vec::new(),
        }
    }
}

/// Chapters are at the highest level that has two headings or more, other than parts.
pub fn chapter_starts(headings: &[Heading]) -> Vec<Start> {
    let is_division = |heading: &Heading| {
        let first_word = heading.title.split(' ').next().unwrap_or_default();
        DIVISIONS.iter().any(|word| first_word.eq_ignore_ascii_case(word))
    };
    let deepest = headings.iter().map(|heading| heading.level).max().unwrap_or(0);
    let has_chapters =
        |level: &usize| headings.iter().filter(|heading| heading.level == *level && !is_division(heading)).count() > 1;
    let level = (1..deepest).find(has_chapters).unwrap_or(deepest);

    let (mut starts, mut waiting) = (Vec::new(), None);
    for (index, heading) in headings.iter().enumerate().filter(|(_, heading)| heading.level <= level) {
        let place = waiting.take().unwrap_or(heading.place);
        // A title or a part's name with no text of its own is spoken with the chapter after it.
        let leads_in = |next: &Heading| (heading.level + 1..=level).contains(&next.level);
        if !heading.has_body && headings.get(index + 1).is_some_and(leads_in) {
            waiting = Some(place);
        } else {
            starts.push((place, Some(heading.title.clone())));
        }
    }
    starts
}

/// Of several starts at one place, the last counts. What has nothing to say is left out.
pub fn divide(document: &str, mut starts: Vec<Start>) -> Vec<Chapter> {
    starts.insert(0, (Place::default(), None));
    starts.sort_by_key(|(place, _)| place.byte);
    let ends: Vec<_> = starts[1..].iter().map(|(place, _)| place.byte).chain([document.len()]).collect();
    let chapters = starts.into_iter().zip(ends).map(|((Place { byte, is_in_page }, title), end)| Chapter {
        title,
        text: [if is_in_page { "<body>" } else { "" }, &document[byte..end]].concat(),
    });
    chapters.filter(|chapter| Outline::of(&chapter.text).has_text).collect()
}
