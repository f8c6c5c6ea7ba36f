use super::{TextOptions, check, check_with, split, verbatim, warnings};

#[test]
fn markdown_is_not_read_aloud() {
    check(&[
        ("## MemoryPlan\n- **Pack** the [map](https://example.com/a_b)", "MemoryPlan.|Pack the map."),
        ("# Title #\nText\n\nOther\n=====\n***\nEnd", "Title.|Text.|Other.|End."),
        ("*One*, __two__, ~~three~~, `four` and un**believ**able", "One, two, four and unbelievable."),
        ("Steps:\n1. Mix\n2) Bake it\n   well\nServe", "Steps:|One, Mix.|Two, Bake it well.|Serve."),
        ("- [ ] open\n  * [x] done", "open.|done."),
        ("✅ Fast\n✅ Small", "Fast.|Small."),
        ("**Summary**  \nAll well", "Summary.|All well."),
        ("**Name:** Ada\n**Town:** Bath", "Name: Ada.|Town: Bath."),
        ("> Quoted\n> text\n>\n> - item", "Quoted text.|item."),
        ("| Name | Age |\n|:--|--:|\n| Ada | 36 |", "Name, Age.|Ada, thirty-six."),
        ("Name | Town\n--- | ---\nAda | Bath\nBo | York", "Name, Town.|Ada, Bath.|Bo, York."),
        ("Run:\n```sh\nnpm install\nnpm test\n```\nDone", "Run:|npm install.|npm test.|Done."),
        ("![A cat](cat_(big).png \"title\") and [a note]", "A cat and a note."),
        ("<p>Tom &amp; <a href=\"x\">Jo</a></p>Next<br/>line", "Tom and Jo.|Next.|line."),
        ("snake_case and a \\*star\\*", "snake case and a star."),
        ("It costs **$5** or *6* kg", "It costs five dollars or six kilograms."),
    ]);
}

#[test]
fn unclosed_markup_loses_no_words() {
    check(&[
        ("```\nstill here", "still here."),
        ("**bold and [open", "bold and open."),
        ("[text](still here", "text(still here."),
        ("if a <b and c> d", "if a less than b and c d."),
        ("wait <break for it", "wait break for it."),
    ]);
}

#[test]
fn text_with_nothing_to_say_has_no_speech() {
    for options in [TextOptions::default(), verbatim()] {
        for text in ["", "  \n\t", "\"", "?!...", "🎉", "👩‍👩‍👧", "---", "** **", "\0", "\u{FEFF}", "。"]
        {
            assert!(split(text, &options).iter().all(|piece| piece.is_silent()), "{text:?}");
        }
    }
}

#[test]
fn controls_and_emoji_do_not_stop_the_rest() {
    for noise in ["\0", "\u{FFFD}", "\u{FEFF}", "\u{200B}", "\u{AD}", "\u{1}", "\u{202E}"] {
        check(&[(&format!("{noise}The re{noise}st {noise}is here{noise}.{noise} Yes"), "The rest is here.|Yes.")]);
    }
    check(&[("Great 🎉! Go👍🏽now, 1️⃣ time", "Great!|Go now, one time.")]);
    assert_eq!(
        warnings("a 🎉 b 🎉 c\u{FFFD}"),
        ["skipped \"🎉\", which has no spoken form", "skipped a broken character (U+FFFD)"]
    );
}

#[test]
fn typed_forms_read_as_the_clean_text() {
    let clean = "\"It's a well-known café,\" she said.|Five kilograms is fine.";
    for text in [
        "\"It's a well-known café,\" she said. 5 kg is fine.",
        "“It’s a well‑known cafe\u{301},” she said.\u{A0}5\u{202F}kg is ﬁne.",
        "\"It's a well-\r\nknown café,\"\r\nshe said.  5\r\nkg is\tfine.\r\n",
        "  \"It's a\rwell-known café,\" she\nsaid.\n\n\n５ kg is 𝐟𝐢𝐧𝐞\n\n",
    ] {
        check(&[(text, clean)]);
    }
    check(&[
        ("It was in\n1906. Then\nParis fell.", "It was in nineteen oh six.|Then Paris fell."),
        ("He was\n12. Then he left.", "He was twelve.|Then he left."),
        ("One\r\n\r\nTwo", "One.|Two."),
    ]);
}

#[test]
fn a_break_is_a_pause() {
    check(&[
        ("Ready <break time=\"1.5s\"/> go", "Ready|<1.5>|go."),
        ("One.<break time='250ms' />Two.", "One.|<0.25>|Two."),
        ("<BREAK TIME=“2s”></break><break/>", "<2>|<0.5>"),
        ("<speak>Hi <break strength=\"strong\"/></speak>", "Hi|<0.75>"),
        ("<break time=\"1e9s\"/>", "<60>"),
        ("<break time=\"-1s\"/><break time=\"NaN\"/>", "<0.5>|<0.5>"),
    ]);
    assert_eq!(warnings("<break time=\"61s\"/>"), ["a pause of 61 s was shortened to 60 s"]);
    assert!(warnings("<break time=\"soon\"/>")[0].contains("needs a time"));
    assert!(warnings("<break time=\"60s\"/>").is_empty());
}

#[test]
fn only_the_models_tags_survive() {
    let options = TextOptions { tags: &["(clears throat)", "[laugh]", "[笑]"], ..TextOptions::default() };
    check_with(
        &options,
        &[
            (
                "Well (clears throat) 2 [laugh]. [cough] Yes![laugh]",
                "Well (clears throat) two [laugh].|cough Yes![laugh]",
            ),
            ("[laugh]", "[laugh]"),
            ("好[笑]。", "好[笑]。"),
        ],
    );
}

#[test]
fn pronunciations_replace_whole_words_and_phrases() {
    let pairs = [
        ("Siobhan", "shiv awn"),
        ("New", "noo"),
        ("New York", "noo york"),
        ("US", "you ess"),
        ("C#", "see sharp"),
        ("St. John", "sinjin"),
        ("重庆", "崇庆"),
        ("", "x"),
    ];
    let pronunciations =
        crate::Pronunciations::new(pairs.map(|(written, spoken)| (written.into(), spoken.into())).to_vec());
    let options = TextOptions { pronunciations, ..TextOptions::default() };
    check_with(
        &options,
        &[
            ("Ask **Siobhan**, SIOBHAN or Siobhan’s son.", "Ask shiv awn, shiv awn or shiv awn's son."),
            ("Renew news in New\nYork.", "Renew news in noo york."),
            ("Tell us of US C# and St. John.", "Tell us of you ess see sharp and sinjin."),
            ("去重庆吧。", "去崇庆吧。"),
        ],
    );
    check_with(&TextOptions { normalize: false, ..options }, &[("Siobhan has $5", "shiv awn has $5")]);
}
