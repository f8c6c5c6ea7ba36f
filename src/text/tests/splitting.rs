use super::{
    Splitter, TextOptions, characters, check, check_with, drain, limited, other_language, render, split, split_parts,
    verbatim,
};
use crate::{Language, PieceLimit, Style};

#[test]
fn a_piece_is_a_sentence() {
    check(&[
        ("One. Two? Three?! (Four.) \"Five.\" six", "One.|Two?|Three?!|(Four.)|\"Five.\" six."),
        ("\"Stop!\" he said. Well... maybe... No.", "\"Stop!\" he said.|Well... maybe...|No."),
    ]);
}

#[test]
fn joined_sentences_fill_a_piece_up_to_the_limit_or_the_paragraph() {
    let mut options = limited(40, TextOptions::default());
    options.limit.joins_sentences = true;
    check_with(
        &options,
        &[
            (
                "Yes. **It costs $3.**  Why? Nobody knows, it seems.",
                "Yes. It costs three dollars. Why?|Nobody knows, it seems.",
            ),
            ("One. Two.\n\nThree. Four", "One. Two.|Three. Four."),
            ("你好。再见。", "你好。再见。"),
        ],
    );
}

#[test]
fn digits_can_weigh_more_than_letters() {
    let mut options = limited(20, other_language());
    check_with(&options, &[("Il a 12, ou 345 ans.", "Il a 12, ou 345 ans.")]);
    options.limit.digit_weight = 3;
    check_with(&options, &[("Il a 12, ou 345 ans.", "Il a 12,|ou 345 ans.")]);
}

#[test]
fn a_sentence_is_released_as_soon_as_it_is_certain() {
    let mut splitter = Splitter::new(TextOptions::default());
    for (text, expected) in [
        ("It costs $3.", ""),
        ("50. ", "It costs three dollars and fifty cents."),
        ("Ask Dr. ", ""),
        ("Lee!\n", "Ask Doctor Lee!"),
        ("# MemoryPlan\n", "MemoryPlan."),
    ] {
        splitter.push(text);
        assert_eq!(render(&drain(&mut splitter)), expected, "after {text:?}");
    }
}

#[test]
fn an_unfinished_stream_is_spoken_when_it_ends() {
    for parts in [&["see you soon"][..], &["see ", "you ", "soon"]] {
        assert_eq!(render(&split_parts(parts.iter().copied(), &TextOptions::default())), "see you soon.");
    }
}

#[test]
fn a_first_clause_is_released_at_its_comma() {
    let mut splitter = Splitter::new(TextOptions::default());
    for (text, expected) in [
        ("Well, ", ""),
        ("when the storm had passed, ", "Well, when the storm had passed,"),
        ("we went down to the harbour, and waited. ", "we went down to the harbour, and waited."),
        ("Later on that same evening, it rained. ", "Later on that same evening, it rained."),
    ] {
        splitter.push(text);
        assert_eq!(render(&drain(&mut splitter)), expected, "after {text:?}");
    }
}

#[test]
fn a_long_first_sentence_without_a_comma_is_cut_where_a_clause_opens() {
    let options = TextOptions { limit: PieceLimit::new(500, 3).opening_short(), ..TextOptions::default() };
    let long = "The old ferry left the harbour early because the captain feared a storm would reach the coast by noon.";
    let cut = "The old ferry left the harbour early,|because the captain feared a storm would reach the coast by noon.";
    let uncut = [
        "The old ferry left the harbour early because of a storm.",
        "The old ferry carried bread and cheese and apples and pears to that island in which nobody could grow food.",
    ];
    check_with(&options, &uncut.map(|text| (text, text)));
    check_with(
        &options,
        &[
            (long, cut),
            (&format!("{long} {long}"), &format!("{cut}|{long}")),
            (
                "They had walked for most of the day and we could see that none of them would reach the hut before dark.",
                "They had walked for most of the day,|and we could see that none of them would reach the hut before dark.",
            ),
        ],
    );
    let french = "Il nous a longuement expliqué le but de son voyage dans les montagnes du nord pendant tout le dîner.";
    check_with(&TextOptions { style: Style::plain(Language::of("fr")), ..options.clone() }, &[(french, french)]);
    check_with(&TextOptions { normalize: false, ..options }, &[(long, long)]);
    check_with(&limited(500, TextOptions::default()), &[(long, long)]);
}

#[test]
fn every_clause_can_be_a_piece() {
    let options = TextOptions { cuts_at_clauses: true, ..TextOptions::default() };
    check_with(&options, &[("So, on May 3, 2020: 1,000 came.", "So,|on May third, twenty twenty:|one thousand came.")]);
}

#[test]
fn a_sentence_over_the_limit_is_cut_at_the_best_boundary() {
    check_with(
        &limited(40, TextOptions::default()),
        &[
            (
                "So. We packed the car; it rained, so we all stayed in.",
                "So.|We packed the car;|it rained, so we all stayed in.",
            ),
            (
                "We packed the car, then it rained and we stayed in.",
                "We packed the car,|then it rained and we stayed in.",
            ),
            (
                "We packed the little car because it was going to rain.",
                "We packed the little car|because it was going to rain.",
            ),
            (
                "So, we packed the little blue car with all our bags.",
                "So, we packed the little blue car with|all our bags.",
            ),
            ("今天天气很好，我们一起去公园散步吧。", "今天天气很好，|我们一起去公园散步吧。"),
        ],
    );
    check_with(&limited(20, TextOptions::default()), &[("$777,000", "Seven hundred|seventy-seven|thousand dollars.")]);
}

#[test]
fn without_normalizing_text_within_the_limit_is_one_untouched_piece() {
    let text = " **Dr.** Lee paid $5.\n\n<break time=\"1s\"/> “Fine” 🎉 ";
    check_with(&verbatim(), &[(text, text)]);
    check_with(&limited(24, verbatim()), &[("One two. Three. Four, five six.", "One two. Three. |Four, five six.")]);
}

#[test]
fn long_text_is_spoken_to_the_last_word() {
    let text = "Six plain words make this sentence. ".repeat(100) + "The last word is pineapple.";
    let pieces = split(&text, &TextOptions::default());
    assert_eq!(pieces.iter().filter(|piece| !piece.is_silent()).count(), 101);
    assert!(render(&pieces).ends_with("|The last word is pineapple."));
}

#[test]
fn text_without_punctuation_is_all_spoken() {
    let words = "word ".repeat(500);
    assert_eq!(render(&split(&words, &TextOptions::default())).replace(['|', '.'], " "), words);
    for text in ["字".repeat(700), "x".repeat(2500), "กิ".repeat(700)] {
        assert_eq!(render(&split(&text, &other_language())).replace(['|', '.', '。'], ""), text);
    }
}

#[test]
fn words_map_back_to_the_source() {
    let pieces = split("🎉 Hi. **Dr.** Zoë's MP3 cost $5 million, 好吧", &TextOptions::default());
    let words: Vec<_> = pieces
        .iter()
        .flat_map(|piece| {
            piece.words.iter().map(|word| (&*word.text, word.source.start, &piece.spoken[word.spoken.clone()]))
        })
        .collect();
    let expected = [
        ("Hi", 3, "Hi"),
        ("Dr.", 9, "Doctor"),
        ("Zoë's", 15, "Zoë's"),
        ("MP3", 21, "MP three"),
        ("cost", 25, "cost"),
        ("$5 million", 30, "five million dollars"),
        ("好", 42, "好"),
        ("吧", 43, "吧"),
    ];
    assert_eq!(words, expected);
}

const ENDLESS: [(&str, &str); 24] = [
    ("", "word "),
    ("", "a"),
    ("", "7"),
    ("", "字"),
    ("Hi", " "),
    ("Hi", "\n"),
    ("Hi", "*"),
    ("", "."),
    ("", "🎉"),
    ("e", "\u{301}"),
    ("```\n", "code "),
    ("[a](", "x"),
    ("<break time=\"", "1"),
    ("https://", "a/"),
    ("<think>", "hm "),
    ("<!--", "-"),
    ("<img src=\"", "A"),
    ("Hi", "<mark name=\"a\"/>"),
    ("Hi", "<prosody rate=\"slow\">"),
    ("<sub alias=\"a\">", "b"),
    ("$", "x+"),
    ("$$", "{"),
    ("", "1 - "),
    ("", "a\n"),
];
const MOST_BUFFERED_BYTES: usize = 16 * 1024;

#[test]
fn an_endless_stream_keeps_a_bounded_buffer() {
    for options in [TextOptions::default(), verbatim()] {
        for (start, repeated) in ENDLESS {
            let mut splitter = Splitter::new(options.clone());
            for character in
                characters(&(start.to_owned() + &repeated.repeat(2 * MOST_BUFFERED_BYTES / repeated.len())))
            {
                splitter.push(character);
                drain(&mut splitter);
                assert!(splitter.buffered_bytes() < MOST_BUFFERED_BYTES, "{start:?} then {repeated:?}");
            }
        }
    }
}

#[test]
fn one_piece_takes_a_bounded_part_of_a_huge_text() {
    for (start, repeated) in ENDLESS {
        let mut splitter = Splitter::new(TextOptions::default());
        splitter.push(&(start.to_owned() + &repeated.repeat(1_000_000)));
        assert!(splitter.next_piece().unwrap().source.len() < MOST_BUFFERED_BYTES, "{start:?} then {repeated:?}");
    }
}
