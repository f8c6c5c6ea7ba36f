//! Titles, abbreviations and initials, and whether their period also ends the sentence.

use super::spell;
use crate::{
    characters::is_capitalized,
    context::Context,
    markup::GIVEN,
    scanner::{Scanner, is_listed, require},
};

/// Words that have a capital only because they start a sentence.
const SENTENCE_STARTERS: &str = "a an the i he she it we they you this that these those there here his her its our \
    their my your but and or so yet then now however also still if when while after before because although as at in \
    on for from with to by what why how who where which is are was were do does did can could would should please \
    let no not yes some many most all each every one next today tomorrow see don thanks thank bring be";
const SAINTS: &str = "Andrew Andrews Anne Anthony Augustine Francis George Helens James John Joseph Jude Kitts \
    Lawrence Louis Lucia Luke Mark Martin Mary Michael Moritz Nicholas Patrick Paul Peter Petersburg Thomas Valentine";

/// Words whose next letter or number is a label, as in "plan B" and "room 12B".
pub const LABELLED: &str = "a an answer apartment apt. appendix choice class exhibit figure fig. flat gate grade group \
    is letter model option plan point room row seat section series suite table type unit vitamin";

/// When the letters are an abbreviation, and what their period means.
#[derive(Clone, Copy)]
enum Usage {
    /// Leads into what follows, with or without a period.
    Leading,
    /// The same, but without the period it is an ordinary word or a name.
    LeadingDotted,
    /// Only before a name.
    BeforeName,
    BeforeNumber,
    /// May end a sentence.
    Trailing,
    /// The same, but only with the period.
    TrailingDotted,
}
use Usage::*;

/// An entry with a capital needs that capital.
const ABBREVIATIONS: &[(&str, &str, Usage)] = &[
    ("mr", "Mister", Leading),
    ("mrs", "Missus", Leading),
    ("Ms", "Miz", BeforeName),
    ("Mx", "Mix", BeforeName),
    ("Messrs", "Messers", Leading),
    ("Prof", "Professor", BeforeName),
    ("Rev", "Reverend", BeforeName),
    ("Fr", "Father", BeforeName),
    ("Hon", "Honorable", BeforeName),
    ("Pres", "President", BeforeName),
    ("Gov", "Governor", BeforeName),
    ("Sen", "Senator", BeforeName),
    ("Rep", "Representative", BeforeName),
    ("Gen", "General", BeforeName),
    ("Col", "Colonel", BeforeName),
    ("Maj", "Major", BeforeName),
    ("Capt", "Captain", Leading),
    ("Cmdr", "Commander", Leading),
    ("Lt", "Lieutenant", BeforeName),
    ("Sgt", "Sergeant", Leading),
    ("Cpl", "Corporal", BeforeName),
    ("Adm", "Admiral", BeforeName),
    ("Det", "Detective", BeforeName),
    ("Supt", "Superintendent", Leading),
    ("Mt", "Mount", BeforeName),
    ("Ft", "Fort", BeforeName),
    ("Jr", "Junior", Trailing),
    ("Sr", "Senior", Trailing),
    ("Esq", "Esquire", Trailing),
    ("Ph.D", "P H D", Trailing),
    ("PhD", "P H D", Trailing),
    ("Hwy", "Highway", Trailing),
    ("apt", "apartment", BeforeNumber),
    ("Ste", "Suite", BeforeNumber),
    ("Fl", "Floor", BeforeNumber),
    ("Rm", "Room", BeforeNumber),
    ("Inc", "Incorporated", Trailing),
    ("Ltd", "Limited", Trailing),
    ("Corp", "Corporation", TrailingDotted),
    ("Co", "Company", TrailingDotted),
    ("Bros", "Brothers", TrailingDotted),
    ("Univ", "University", TrailingDotted),
    ("Assn", "Association", Trailing),
    ("dept", "department", Trailing),
    ("govt", "government", Trailing),
    ("misc", "miscellaneous", Trailing),
    ("etc", "et cetera", Trailing),
    ("et al", "and others", Trailing),
    ("e.g", "for example", Leading),
    ("i.e", "that is", Leading),
    ("a.k.a", "also known as", Leading),
    ("vs", "versus", Leading),
    ("cf", "compare", LeadingDotted),
    ("viz", "namely", LeadingDotted),
    ("approx", "approximately", Leading),
    ("incl", "including", LeadingDotted),
    ("excl", "excluding", LeadingDotted),
    ("esp", "especially", LeadingDotted),
    ("avg", "average", Trailing),
    ("w/o", "without", Leading),
    ("w/", "with", Leading),
    ("and/or", "and or", Leading),
    ("n/a", "N A", Trailing),
    ("No", "Number", BeforeNumber),
    ("Nos", "Numbers", BeforeNumber),
    ("vol", "volume", BeforeNumber),
    ("ch", "chapter", BeforeNumber),
    ("fig", "figure", BeforeNumber),
    ("eq", "equation", BeforeNumber),
    ("sec", "section", BeforeNumber),
    ("p", "page", BeforeNumber),
    ("pp", "pages", BeforeNumber),
    ("ext", "extension", BeforeNumber),
    ("tel", "telephone", BeforeNumber),
    ("est", "established", BeforeNumber),
    ("ca", "circa", BeforeNumber),
];

/// Whether the letters, before a full stop, may be an abbreviation.
pub fn is_known(word: &str) -> bool {
    let is_written =
        |written: &str| written.eq_ignore_ascii_case(word) && (is_capitalized(word) || !is_capitalized(written));
    is_listed("dr st al", word) || ABBREVIATIONS.iter().any(|(written, ..)| is_written(written))
}

pub fn starts_sentences(word: &str) -> bool {
    is_capitalized(word) && is_listed(SENTENCE_STARTERS, word)
}

/// Takes the period after an abbreviation, unless it also ends the sentence.
pub fn take_period(scanner: &mut Scanner) {
    take_period_unless(scanner, starts_sentences);
}

pub fn take_period_unless(scanner: &mut Scanner, starts_sentence: impl Fn(&str) -> bool) {
    scanner.attempt(|scanner| {
        require(scanner.eat('.') && !scanner.sees(|next| next == '.'))?;
        let ends_sentence = scanner.look(|ahead| {
            ahead.take_up_to(3, |next| "\"')".contains(next));
            ahead.eat(' ');
            ahead.take_up_to(3, |next| "\"'(".contains(next));
            let at_end = ahead.peek().is_none_or(char::is_control);
            let word = ahead.take_letters();
            // In "J. A. Smith" the A is no article.
            at_end || (starts_sentence(word) && !(word.len() == 1 && ahead.eat('.')))
        });
        require(!ends_sentence)
    });
}

/// The name after an optional period and a space.
fn name_after<'a>(scanner: &Scanner<'a>) -> Option<&'a str> {
    scanner.look(|ahead| {
        ahead.take_any(".").and(ahead.take_any(" ")).or_else(|| ahead.take_any(" "));
        ahead.eat(GIVEN);
        let word = ahead.take_letters();
        (is_capitalized(word) && (!starts_sentences(word) || ahead.eat('.'))).then_some(word)
    })
}

pub fn listed(scanner: &mut Scanner, context: &Context) -> Option<String> {
    require(!context.before.is_alphanumeric())?;
    if let Some(words) = scanner.attempt(|scanner| title_or_street(scanner, context)) {
        return Some(words.into());
    }
    let first = scanner.peek()?;
    let candidates =
        ABBREVIATIONS.iter().filter(|(written, ..)| written.starts_with([first, first.to_ascii_lowercase()]));
    let mut words: String = candidates
        .into_iter()
        .find_map(|&(written, words, usage)| scanner.attempt(|at| take(at, written, usage)).map(|()| words))?
        .into();
    if first.is_ascii_uppercase() {
        words.get_mut(..1)?.make_ascii_uppercase();
    }
    Some(words)
}

fn take(scanner: &mut Scanner, written: &str, usage: Usage) -> Option<()> {
    let start = *scanner;
    require(scanner.eat_any_case(written) && scanner.at_word_end() && !scanner.sees(|next| next == '\''))?;
    let has_period = scanner.sees(|next| next == '.');
    // MS, CO and VS are acronyms.
    let is_capitals = !scanner.since(start).contains(char::is_lowercase);
    require(!is_capitals || has_period || is_listed("mr mrs etc n/a and/or", written))?;
    // "rev.example" is an address.
    require(!scanner.look(|ahead| ahead.eat('.') && ahead.sees(char::is_lowercase)))?;
    require(match usage {
        Leading | Trailing => true,
        LeadingDotted => has_period && !is_capitals,
        TrailingDotted => has_period && !(is_capitals && written.len() == 2),
        BeforeName => (has_period || is_listed("Ms Mx Prof Mt Lt", written)) && name_after(scanner).is_some(),
        BeforeNumber => {
            scanner.look(|ahead| {
                (ahead.eat('.') || is_listed("apt Ste Rm ext", written))
                    && ahead.next_visible().is_some_and(|next| next.is_ascii_digit())
            }) && (!is_capitals || written.len() > 2)
        }
    })?;
    match usage {
        Trailing if written == "etc" => take_period_unless(scanner, is_capitalized),
        Trailing | TrailingDotted => take_period(scanner),
        _ => take_period_unless(scanner, |_| false),
    }
    Some(())
}

/// `Dr.` and `St.`, which are titles before a name and streets after one.
fn title_or_street(scanner: &mut Scanner, context: &Context) -> Option<&'static str> {
    let written = scanner.take_letters();
    let is_doctor = written.eq_ignore_ascii_case("dr");
    require((is_doctor || matches!(written, "St" | "ST")) && scanner.at_word_end())?;
    require(scanner.sees(|next| next == '.') || written.ends_with(char::is_lowercase))?;
    let after_street_name = context.after_name || context.after_number;
    let is_title = match name_after(scanner) {
        Some(name) => is_doctor || !after_street_name || is_listed(SAINTS, name),
        None => is_doctor && !after_street_name,
    };
    take_period_unless(scanner, |next| starts_sentences(next) || (!is_title && is_capitalized(next)));
    Some(match (is_doctor, is_title) {
        (true, true) => "Doctor",
        (true, false) => "Drive",
        (false, true) => "Saint",
        (false, false) => "Street",
    })
}

/// `U.S.`, `a.m.`, the `J.` of a name, and the `v.` of a lawsuit.
pub fn initials(scanner: &mut Scanner, context: &Context) -> Option<String> {
    require(!context.before.is_alphanumeric() && context.before != '.')?;
    let start = *scanner;
    let letter =
        |scanner: &mut Scanner| require(scanner.take_if(char::is_alphabetic).is_some() && scanner.at_word_end());
    require(scanner.sees(|first| first.is_uppercase() || first.is_lowercase()))?;
    letter(scanner)?;
    let more = (0..8).map_while(|_| scanner.attempt(|at| require(at.eat('.')).and_then(|()| letter(at)))).count();
    let letters = scanner.since(start);
    if more > 0 {
        // "a.c" may be a file.
        require(letters.starts_with(char::is_uppercase) || more > 1 || scanner.sees(|next| next == '.'))?;
        take_period(scanner);
        return Some(spell::letters(letters));
    }
    require(scanner.sees(|next| next == '.'))?;
    let name = name_after(scanner)?;
    let is_versus = letters == "v";
    // "So do I. Mary does not."
    let is_pronoun = letters == "I" && name.len() > 1 && !context.after_name;
    require(is_versus || (is_capitalized(letters) && !is_pronoun && !is_listed(LABELLED, &context.previous)))?;
    scanner.eat('.');
    Some(if is_versus { "versus" } else { letters }.into())
}
