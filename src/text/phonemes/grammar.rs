//! Tells from its neighbours which reading of a word is meant.
//!
//! Word lists are strings with a space between words.

const DETERMINERS: &str =
    "a an the my your his her its our their whose every each another any some no these those many several such";
const SUBJECTS: &str = "i you we they he she who nobody everybody everyone somebody someone people";
const OBJECTS: &str = "me you him her it us them this that myself yourself himself herself itself ourselves themselves \
    something anything everything nothing what how all";
const BEFORE_VERB: &str = "to will would shall should can could may might must do does did don't doesn't didn't won't \
    wouldn't shouldn't can't cannot couldn't mustn't please let's gonna i'll you'll he'll she'll we'll they'll it'll \
    i'd you'd he'd she'd we'd they'd";
const BE: &str = "am is are was were be been being isn't aren't wasn't weren't i'm you're we're they're it's he's \
    she's that's get gets got getting";
const HAVE: &str = "have has had having haven't hasn't hadn't i've you've we've they've";
const BEFORE_ADJECTIVE: &str =
    "very so too quite rather pretty how feel feels felt seem seems seemed look looks looked stay stays stayed well";
const PREPOSITIONS: &str =
    "of in on at by for with from into onto about over under without through between against during after before near";
const PARTICLES: &str = "up down out off away apart back";
const ADVERBS: &str = "not never always also just often still even ever now then sometimes seldom already soon";
const CONJUNCTIONS: &str = "and or but if when because while than as that which";
const OPERATORS: &str = "plus minus times equals squared cubed over divided sub does factorial prime dot";
const CLOSED_CLASSES: [(&str, &str); 10] = [
    (DETERMINERS, "DETERMINER"),
    (SUBJECTS, "SUBJECT"),
    (OBJECTS, "OBJECT"),
    (BEFORE_VERB, "MODAL"),
    (BE, "BE"),
    (HAVE, "HAVE"),
    (PREPOSITIONS, "PREPOSITION"),
    (PARTICLES, "PARTICLE"),
    (ADVERBS, "ADVERB"),
    (CONJUNCTIONS, "CONJUNCTION"),
];
const PAST_TIMES: &str = "yesterday ago last earlier was were had said";

/// Readings that go with certain neighbours: the words, the tag, words just before, words just after.
const COLLOCATIONS: [(&str, &str, &str, &str); 15] = [
    ("bass", "OTHER", "sea striped largemouth caught", "fishing"),
    ("bow", "OTHER", "port starboard deep final", "of down"),
    ("close", "ADJ", "come came comes hold held", "to by enough together call friend friends"),
    ("content", "VERB", "perfectly", "with"),
    (
        "lead",
        "OTHER",
        "of contain contains containing molten toxic like",
        "pipe pipes paint poisoning pencil pencils acid weight weights shot bullet bullets exposure levels balloon",
    ),
    ("learned", "OTHER", "a most", ""),
    ("live", "ADJ", "go goes going went gone broadcast streamed", "music stream streaming broadcast coverage"),
    ("live", "VERB", "long", "in with here there alone together near"),
    ("lives", "NOUN", "save saves saved saving lost of daily human", ""),
    ("lives", "VERB", "", "in with here there alone near on at next"),
    ("minute", "OTHER", "", "detail details amount amounts quantity quantities particles traces differences"),
    ("row", "OTHER", "blazing furious", "erupted"),
    ("tear tears", "NOUN", "in into shed", "gas"),
    ("tear tears", "VERB", "", "apart down off open"),
    ("wound", "OTHER", "tightly", "up down around its"),
];

/// The lower-case words of a clause, and a place among them.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub words: &'a [&'a str],
    pub index: usize,
}

pub fn is_among(word: &str, list: &str) -> bool {
    !word.is_empty() && list.split(' ').any(|entry| entry == word)
}

pub fn is_function_word(word: &str) -> bool {
    closed_class(word).is_some()
}

/// The name of the list that has this word.
pub fn closed_class(word: &str) -> Option<&'static str> {
    CLOSED_CLASSES.iter().find(|(list, _)| is_among(word, list)).map(|&(_, name)| name)
}

/// Whether this word could not follow the article "a".
pub fn ends_noun_phrase(word: &str) -> bool {
    word.is_empty() || is_among(word, "is was has and or to for in of") || is_among(word, OPERATORS)
}

impl<'a> Place<'a> {
    /// The word `offset` places on; empty outside the clause.
    pub fn at(self, offset: isize) -> &'a str {
        self.index.checked_add_signed(offset).and_then(|index| self.words.get(index)).copied().unwrap_or_default()
    }

    /// The dictionary tags to try for this word, best first.
    pub fn tags(self) -> Vec<&'static str> {
        let mut tags = Vec::new();
        if self.at(1).is_empty() {
            tags.push("FINAL");
        }
        match self.collocation() {
            Some(tag) => tags.push(tag),
            None => tags.extend(self.part_of_speech()),
        }
        tags
    }

    fn collocation(self) -> Option<&'static str> {
        let (word, previous, next) = (self.at(0), self.at(-1), self.at(1));
        match word {
            // "It is used to cut" is passive, but "is used to it" and "used to live" are not.
            "used" if next == "to" => {
                let habit = is_function_word(self.at(2)) || self.at(2).ends_with("ing");
                let passive = is_among(self.governor(), "is are was were be been being it's");
                return (habit || !passive).then_some("OTHER");
            }
            "that" if is_among(previous, PREPOSITIONS) || ends_noun_phrase(next) => return Some("DT"),
            "bow" if previous == "a" && is_among(self.at(-2), "take takes took taking") => return Some("OTHER"),
            _ => {}
        }
        // "Their lives in Paris" and "they close by noon" outrank the word that follows.
        let settled =
            |tag: &str| if tag == "VERB" { is_among(previous, DETERMINERS) } else { is_among(previous, SUBJECTS) };
        let applies = |&&(words, tag, before, after): &&(&str, &str, &str, &str)| {
            is_among(word, words)
                && (is_among(previous, before) || (is_among(next, after) && (word == "wound" || !settled(tag))))
        };
        COLLOCATIONS.iter().find(applies).map(|&(_, tag, ..)| tag)
    }

    /// The nearest earlier word that is not an adverb.
    pub fn governor(self) -> &'a str {
        let is_adverb = |word: &str| {
            is_among(word, ADVERBS) || (word.len() > 4 && word.ends_with("ly") && !is_among(word, "daily family early"))
        };
        (1..=3).map(|distance| self.at(-distance)).find(|word| !is_adverb(word)).unwrap_or_default()
    }

    fn part_of_speech(self) -> &'static [&'static str] {
        let (word, governor, next) = (self.at(0), self.governor(), self.at(1));
        let after = |list| is_among(governor, list);
        let nominal: &[&str] = if next.is_empty() || is_function_word(next) { &["NOUN"] } else { &["ADJ", "NOUN"] };
        let takes_object = is_among(next, DETERMINERS) || (is_among(next, OBJECTS) && next != "that");
        let precedes_verb = is_among(next, BE) || is_among(next, HAVE) || next == "of";
        let inverted = |auxiliaries| after(SUBJECTS) && is_among(self.at(-2), auxiliaries);

        if after(BE) || after(BEFORE_ADJECTIVE) {
            if takes_object { &["VBN", "VERB"] } else { &["VBN", "ADJ"] }
        } else if after(HAVE) || inverted(HAVE) {
            &["VBN", "NOUN"]
        } else if (after(BEFORE_VERB) && next != "of") || inverted(BEFORE_VERB) {
            &["VERB"]
        } else if after(SUBJECTS) || (after("it which") && !precedes_verb) {
            self.finite_verb(after("he she it"))
        } else if after(DETERMINERS) || after(PREPOSITIONS) || governor.ends_with("'s") || precedes_verb {
            nominal
        } else if governor.is_empty() || after(CONJUNCTIONS) {
            let command =
                is_among(next, PARTICLES) || is_among(next, ADVERBS) || (word == "use" && !next.starts_with("case"));
            if takes_object || command { &["VERB"] } else { nominal }
        } else {
            // A verb agrees with the noun before it, as in "birds object" and "the file uses memory".
            let plural_subject =
                governor.ends_with('s') && !governor.ends_with("ss") && !after("this") && !governor.ends_with("ous");
            let agrees = if word.ends_with('s') {
                !plural_subject && !next.is_empty() && !is_function_word(next)
            } else {
                plural_subject
            };
            if takes_object || agrees { self.finite_verb(!plural_subject) } else { nominal }
        }
    }

    /// After a singular subject, "read" can only be past: the present would be "reads".
    fn finite_verb(self, singular_subject: bool) -> &'static [&'static str] {
        let past_time = (-6..=6).any(|offset| is_among(self.at(offset), PAST_TIMES));
        if singular_subject || past_time { &["VBD", "VERB"] } else { &["VERB"] }
    }
}
