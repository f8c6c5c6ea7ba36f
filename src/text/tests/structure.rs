//! Lines, lists, headings, citations and broken words. The readings are model-labelled.

use super::{TextOptions, check, check_with, compare, other_language, split};
use crate::Cut;

#[test]
fn a_line_without_a_stop_is_a_piece() {
    check(&[
        ("Name: Ana\nAge: 31", "Name: Ana.|Age: thirty-one."),
        ("name: Ana\nage: 31", "name: Ana.|age: thirty-one."),
        ("Shopping list\nMilk\nEggs", "Shopping list.|Milk.|Eggs."),
        ("Shopping list:\r\nmilk\r\nbrown eggs\r\n", "Shopping list:|milk.|brown eggs."),
        ("Ana Smith\nProduct Manager\nAcme Corp", "Ana Smith.|Product Manager.|Acme Corp."),
        ("Introduction\nThe house was dark.", "Introduction.|The house was dark."),
        ("Meeting notes\nAna will send the report.", "Meeting notes.|Ana will send the report."),
        ("Best regards,\nTom Smith\nCEO", "Best regards, Tom Smith.|CEO."),
        ("2 cups flour\n3 eggs", "Two cups flour.|Three eggs."),
        (
            "Finish the quarterly report for the finance team\nCall the dentist",
            "Finish the quarterly report for the finance team.|Call the dentist.",
        ),
        ("2x = 10\nx = 5", "Two x equals ten.|x equals five."),
        ("购物清单\n牛奶", "购物清单。|牛奶。"),
    ]);
}

#[test]
fn wrapped_prose_stays_one_sentence() {
    for text in [
        "The committee met on a cold morning and it welcomed\nMargaret as its new chair.",
        "Yesterday the committee visited\nParis and Rome.",
        "They flew home to the United\nStates last week.",
        "She wrote a letter to\nThe Times.",
        "It was the best of times, it was the worst of times,\nAnd nobody knew it.",
        "When the long meeting was finally over and done with\nI went home.",
        "THIS SOFTWARE IS PROVIDED BY THE HOLDERS WITHOUT ANY\nEXPRESS WARRANTY.",
        "We waited\nfor hours.",
    ] {
        check(&[(text, &text.replace('\n', " "))]);
    }
}

#[test]
fn letters_and_numerals_count_the_items_of_a_list() {
    check(&[
        ("A. Paris\nB. London", "A, Paris.|B, London."),
        ("Which is it\na) Paris\nb) London\nc) Rome", "Which is it.|A, Paris.|B, London.|C, Rome."),
        ("(a) one thing\n(b) another", "A, one thing.|B, another."),
        ("I. Introduction\nII. Methods", "One, Introduction.|Two, Methods."),
        ("I. Paris\n\nII. London", "One, Paris.|Two, London."),
        ("iii. Mix\niv. Bake\nv. Serve", "Three, Mix.|Four, Bake.|Five, Serve."),
        ("g) Go\nh) Hop\ni) Idle", "G, Go.|H, Hop.|I, Idle."),
        ("## IV. The Return", "Four, The Return."),
        ("- **1.** Mix", "One, Mix."),
        ("I. Asimov wrote it.", "I.|Asimov wrote it."),
        ("J. Smith wrote it.", "J Smith wrote it."),
    ]);
}

#[test]
fn a_numeral_alone_is_a_number() {
    check(&[
        ("II\n\nThe house was dark.", "Two.|The house was dark."),
        ("I\n\nIt began.", "One.|It began."),
        ("End.\n\nXIV.\n\nIt began.", "End.|Fourteen.|It began."),
        ("# III", "Three."),
        ("# I", "One."),
        ("## IX: The Return", "Nine: The Return."),
        ("<h2>V</h2>", "Five."),
        ("I", "I."),
        ("I know.", "I know."),
    ]);
}

#[test]
fn a_word_that_a_line_breaks_is_whole_again() {
    for hyphen in ["-\n", "-\r\n", "- \n  ", "\u{AD}\n", "\u{AD}", "\u{FFFE}", "\u{FFFE}\n", "‐\n"] {
        check(&[(&format!("It was a deci{hyphen}sion."), "It was a decision.")]);
    }
    check(&[
        ("We must re-\ncover the infor-\nmation from Mar-\ngaret.", "We must recover the information from Margaret."),
        ("A well-\nknown, self-\nmade, blue-\neyed man.", "A well-known, self-made, blue-eyed man."),
        ("A well\u{FFFE}known anti-\nAmerican.", "A well-known anti-American."),
    ]);
    check_with(&other_language(), &[("Eine Entschei-\ndung.", "Eine Entscheidung.")]);
}

#[test]
fn citations_are_not_spoken() {
    check(&[
        ("It rose last spring [1].", "It rose last spring."),
        ("Prices fell[^2] in May[^note].", "Prices fell in May."),
        ("It rose.[3][4] It fell [5, 6] and rose [7–9].", "It rose.|It fell and rose."),
        ("It ended in 1906[12] there.[citation needed]", "It ended in nineteen oh six there."),
        ("It is true [[1]](https://a.com/b)【4:0†source】.", "It is true."),
        ("It is true.¹ So is this².", "It is true.|So is this."),
        ("Paris[2][3] reported[4] it [5]-[7].", "Paris reported it."),
        ("[^2]: A note.", "A note."),
        ("Read array[1] and m[2][3].", "Read array one and m two three."),
        ("See [1] or the list [1, 2].", "See one or the list one, two."),
        ("So x = [3], in [0, 1].", "So x equals three, in zero, one."),
    ]);
}

#[test]
fn code_is_read_as_written_or_skipped() {
    let text = "Run:\n```html\n<script>\n# go\n```\nThen `<b>` it.<pre>more\nlines</pre>";
    check(&[(text, "Run:|script.|go.|Then b it.|more.|lines.")]);
    check_with(&TextOptions { skips_code: true, ..TextOptions::default() }, &[(text, "Run:|Then b it.")]);
}

#[test]
fn each_kind_of_end_has_its_cut() {
    let cuts = |text: &str| {
        let mut cuts: Vec<Cut> = Vec::new();
        for piece in split(text, &TextOptions::default()) {
            match cuts.last_mut() {
                Some(last) if piece.is_silent() => *last = if piece.cut > *last { piece.cut } else { *last },
                _ => cuts.extend((!piece.is_silent()).then_some(piece.cut)),
            }
        }
        format!("{cuts:?}")
    };
    compare(
        &[
            ("# Title\nOne. Two.\n\nThree.", "[Heading, Sentence, Paragraph, Paragraph]"),
            ("Title\n=====\nOne.\n\n---\nTwo.", "[Heading, Paragraph, Paragraph]"),
            ("Chapter One\n\nIt began.", "[Heading, Paragraph]"),
            ("**Summary**\nAll well.", "[Heading, Paragraph]"),
            ("- One\n- Two\n\nEnd.", "[Sentence, Paragraph, Paragraph]"),
            ("Milk\nEggs\n\nEnd.", "[Sentence, Paragraph, Paragraph]"),
            ("<h1>Title</h1><p>One.<br>Two</p><p>End.</p>", "[Heading, Sentence, Paragraph, Paragraph]"),
            ("<speak><p><s>One</s><s>Two</s></p><p>End</p></speak>", "[Sentence, Paragraph, Paragraph]"),
        ],
        cuts,
    );
}
