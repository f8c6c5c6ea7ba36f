//! An EPUB's text in reading order, divided by its table of contents.

use std::{collections::HashMap, path::Path};

use breeze_error::{Result, ensure, error};
use breeze_task::Control;
use breeze_text::outline::{Heading, Outline, Place};
use encoding_rs::Encoding;
use rbook::{Epub, epub::manifest::EpubManifestEntry};

use crate::{
    archive::{self, MOST_TEXT_BYTES, damaged},
    chapters::{Book, Start, chapter_starts, divide},
};

/// The files of a book, one after the other.
#[derive(Default)]
struct Joined {
    text: String,
    /// By their paths: where each starts, and its anchors from there.
    files: HashMap<String, (usize, HashMap<String, Place>)>,
    headings: Vec<Heading>,
    warnings: Vec<String>,
}

/// `encoding` is for files that have no byte-order mark.
pub fn read_epub(path: &Path, encoding: &'static Encoding, control: &Control) -> Result<Book> {
    let read = || {
        let epub = open(path, control)?;
        let joined = join(&epub, encoding, control)?;
        let choices = [listed_starts(&epub, &joined), chapter_starts(&joined.headings)];
        let by_file = || joined.files.values().map(|&(byte, _)| (Place { byte, is_in_page: true }, None)).collect();
        let starts =
            choices.into_iter().find(|starts| starts.len() > 1 || joined.files.len() == 1 && starts.len() == 1);
        let metadata = epub.metadata();
        let is_author = |role: Option<&str>| role.is_none_or(|role| role == "aut");
        let authors = metadata.creators().filter(|creator| is_author(creator.main_role().map(|role| role.code())));
        let authors: Vec<_> = authors.map(|creator| creator.value()).collect();
        Ok(Book {
            title: metadata.title().map(|title| title.value().into()),
            author: (!authors.is_empty()).then(|| authors.join(", ")),
            chapters: divide(&joined.text, starts.unwrap_or_else(by_file)),
            warnings: joined.warnings,
        })
    };
    read().map_err(|error: breeze_error::Error| error.within(path.display()))
}

pub fn read_cover(path: &Path, control: &Control) -> Result<Option<Vec<u8>>> {
    let epub = open(path, control)?;
    Ok(epub.manifest().cover_image().and_then(|image| read_file(&image).ok()))
}

fn open(path: &Path, control: &Control) -> Result<Epub> {
    Epub::options().strict(false).read(archive::open(path, control)?).map_err(damaged)
}

fn read_file(entry: &EpubManifestEntry) -> Result<Vec<u8>> {
    let size = entry.copy_bytes(&mut std::io::sink()).map_err(damaged)?;
    ensure!(
        size <= MOST_TEXT_BYTES,
        Limit,
        "The EPUB is too large: a file in it is over {} MiB",
        MOST_TEXT_BYTES >> 20
    );
    entry.read_bytes().map_err(damaged)
}

fn join(epub: &Epub, encoding: &'static Encoding, control: &Control) -> Result<Joined> {
    let mut joined = Joined::default();
    ensure!(!epub.spine().is_empty(), Io, "{}", damaged("it lists no text").message);
    for item in epub.spine().iter() {
        control.check()?;
        let entry = item.manifest_entry().ok_or_else(|| damaged(format!("it lacks its part '{}'", item.idref())))?;
        let name = entry.href().path().decode().into_owned();
        if entry.properties().has_property("nav") || entry.kind().is_image() || joined.files.contains_key(&name) {
            continue;
        }
        let bytes = read_file(&entry)?;
        let (text, _, has_errors) = encoding.decode(&bytes);
        if has_errors || text.contains('\0') {
            let advice = "It may be encrypted, or in another encoding, which --encoding can name";
            return Err(error!(Io, "{name} in the EPUB is not text in {}. {advice}", encoding.name()));
        }
        joined.add(name, &text, item.is_linear());
        let fits = joined.text.len() as u64 <= MOST_TEXT_BYTES;
        ensure!(fits, Limit, "The EPUB is too large: its text is over {} MiB", MOST_TEXT_BYTES >> 20);
    }
    Ok(joined)
}

impl Joined {
    fn add(&mut self, name: String, text: &str, is_linear: bool) {
        let (start, text) = (self.text.len(), format!("<body>{text}\n"));
        let Outline { headings, anchors, has_text } = Outline::of(&text);
        if !is_linear {
            let warning = || format!("left out {name}, which the book keeps outside its reading order");
            return self.warnings.extend(has_text.then(warning));
        }
        self.headings
            .extend(headings.into_iter().map(|heading| Heading { place: in_page(start, heading.place), ..heading }));
        self.files.insert(name, (start, anchors));
        self.text += &text;
    }
}

/// An entry whose anchor is missing stands for the start of its file, unless another does.
fn listed_starts(epub: &Epub, joined: &Joined) -> Vec<Start> {
    let (mut starts, contents) = (Vec::<Start>::new(), epub.toc().contents());
    for entry in contents.iter().flat_map(|contents| contents.flatten()) {
        let Some(href) = entry.href() else { continue };
        let Some((start, anchors)) = joined.files.get(&*href.path().decode()) else { continue };
        let decoded = href.decode();
        let anchor = decoded.split_once('#').map(|(_, name)| anchors.get(name));
        if anchor == Some(None) && starts.last().is_some_and(|(last, _)| last.byte >= *start) {
            continue;
        }
        let title = entry.label().split_whitespace().collect::<Vec<_>>().join(" ");
        let place = in_page(*start, anchor.flatten().copied().unwrap_or_default());
        starts.push((place, Some(title).filter(|title| !title.is_empty())));
    }
    starts
}

fn in_page(file_start: usize, place: Place) -> Place {
    Place { byte: file_start + place.byte, is_in_page: true }
}
