//! Releasing what is held while a source is waiting.

use super::{Splitter, TextOptions, drain, other_language, render, split, verbatim};
use crate::Flush;

/// What a flush after `text` releases, and then what `rest` gives. Together they must account for all the text.
fn flushed(options: TextOptions, text: &str, flush: Flush, rest: &str) -> [String; 2] {
    let mut splitter = Splitter::new(options);
    splitter.push(text);
    let mut early = drain(&mut splitter);
    splitter.flush(flush);
    early.extend(drain(&mut splitter));
    splitter.push(rest);
    splitter.finish();
    let late = drain(&mut splitter);
    assert_eq!(early.iter().chain(&late).map(|piece| &*piece.source).collect::<String>(), format!("{text}{rest}"));
    [render(&early), render(&late)]
}

#[test]
fn a_flush_releases_all_that_is_held() {
    for (text, rest, expected) in [
        ("Let me see", " what I find.", ["Let me see", "what I find."]),
        ("It costs $3.", " Pay now.", ["It costs three dollars.", "Pay now."]),
        ("", "Hi.", ["", "Hi."]),
        ("<think>Hm", " more</think>Hi.", ["", "Hi."]),
    ] {
        assert_eq!(flushed(TextOptions::default(), text, Flush::All, rest), expected);
    }
    assert_eq!(flushed(verbatim(), "One $5", Flush::All, " two"), ["One $5", " two"]);
}

#[test]
fn a_flush_applies_to_the_text_before_it_alone() {
    let mut splitter = Splitter::new(TextOptions::default());
    for part in ["One", "two", "three"] {
        splitter.push(part);
        splitter.flush(Flush::All);
    }
    splitter.push("four");
    assert_eq!(render(&drain(&mut splitter)), "One|two|three");
}

#[test]
fn waiting_releases_a_sentence_and_changes_nothing_that_is_said() {
    for text in [
        "Let me check that for you.",
        "One moment!",
        "Is it 5?",
        "He said \"wait.\"",
        "**Let me log you in.**",
        "Let me see...",
        "It costs $5 a day.",
        "The answer is no.",
        "Checking.<think>Hm, so",
    ] {
        let rest = if text.contains("think") { "</think> Done." } else { " Done." };
        let [early, late] = flushed(TextOptions::default(), text, Flush::Sentence, rest);
        assert_eq!(late, "Done.", "{text}");
        assert_eq!(format!("{early}|{late}"), render(&split(&format!("{text}{rest}"), &TextOptions::default())));
    }
    assert_eq!(flushed(other_language(), "Einen Moment. ", Flush::Sentence, "Gut."), ["Einen Moment.", "Gut."]);
    assert_eq!(flushed(verbatim(), "One. ", Flush::Sentence, "Two."), ["One. ", "Two."]);
}

#[test]
fn waiting_never_cuts_after_a_digit_or_an_abbreviation() {
    for (text, rest) in [
        ("It costs $3.", "50 now."),
        ("It is version 2.", "1."),
        ("Ask Dr.", " Lee."),
        ("Ask Mrs. ", "Lee."),
        ("Ask J.", " Smith."),
        ("In the U.S.", " Army."),
        ("At 9 a.m.", " sharp."),
        ("On Jan.", " 5."),
        ("Tea, e.g.", " green."),
        ("A 12 in.", " pan."),
        ("See No.", " 5."),
        ("See www.", "example.com."),
        ("Let me see", " that."),
        ("Well,", " no."),
        ("The <sub alias=\"U.S.", "\">US</sub>."),
        ("The [map](https://example.", "com)."),
    ] {
        let whole = render(&split(&format!("{text}{rest}"), &TextOptions::default()));
        assert_eq!(flushed(TextOptions::default(), text, Flush::Sentence, rest), ["", &whole]);
    }
    assert_eq!(flushed(other_language(), "Am 3.", Flush::Sentence, " Mai."), ["", "Am 3. Mai."]);
}
