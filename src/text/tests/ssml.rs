//! SSML, and pronunciations in IPA.

use super::{TextOptions, check, check_phrases, check_with, other_language, split, warnings};
use crate::{Abilities, Cut, Piece, Pronunciations, phonemes::Alphabet};

fn with_voices() -> TextOptions {
    let mut options = TextOptions::default();
    options.abilities.voices = ["ann", "bob"].map(String::from).into();
    options
}

fn spoken(text: &str, options: &TextOptions) -> Vec<Piece> {
    split(text, options).into_iter().filter(|piece| !piece.is_silent()).collect()
}

fn phonemes(text: &str, options: &TextOptions, alphabet: Alphabet) -> String {
    let mut piece = spoken(text, options).remove(0);
    piece.transcribe(alphabet);
    assert_eq!(piece.warnings, [""; 0]);
    piece.reading()
}

#[test]
fn sentences_paragraphs_and_aliases_are_honoured() {
    check(&[
        ("<s>One</s><s>Two</s>", "One.|Two."),
        (
            "<?xml version=\"1.0\"?>\n<speak version=\"1.1\" xml:lang=\"en-US\">\n  Hello\n  There <s>Two</s>\n</speak>",
            "Hello There.|Two.",
        ),
        ("<speak><p>One</p><p>Two</p></speak>", "One.|Two."),
        (
            "The <sub alias=\"World Wide Web\">WWW</sub>, <sub alias='2 &amp; 3'>x</sub>.",
            "The World Wide Web, two and three.",
        ),
        ("H<sub>2</sub>O", "H two O."),
    ]);
    let words = spoken("The <sub alias=\"World Wide Web\"> WWW</sub> grew.", &TextOptions::default()).remove(0).words;
    assert_eq!(Vec::from_iter(words.iter().map(|word| &*word.text)), ["The", "WWW", "grew"]);
}

#[test]
fn say_as_decides_how_a_text_is_read() {
    for (attributes, text, expected) in [
        ("\"characters\"", "NASA", "N A S A"),
        ("\"spell-out\"", "a1-b", "A one dash B"),
        ("\"digits\"", "1984", "one nine eight four"),
        ("\"cardinal\"", "1984", "one thousand nine hundred eighty-four"),
        ("\"number\"", "XIV", "fourteen"),
        ("\"ordinal\"", "21", "twenty-first"),
        ("\"fraction\"", "3+1/2", "three and a half"),
        ("\"fraction\"", "9/11", "nine elevenths"),
        ("\"telephone\"", "555 1000", "five five five, one zero zero zero"),
        ("\"date\" format=\"dmy\"", "3/4/2020", "April third, twenty twenty"),
        ("\"date\" format=\"md\"", "3/4", "March fourth"),
        ("\"date\" format=\"yyyymmdd\"", "1960-09-10", "September tenth, nineteen sixty"),
        ("\"date\"", "20200304", "March fourth, twenty twenty"),
        ("\"time\"", "2:30pm", "two thirty P M"),
        ("\"time\"", "1'21\"", "one minute twenty-one seconds"),
        ("\"duration\"", "2:30", "two minutes and thirty seconds"),
        ("\"unit\"", "10 ft", "ten feet"),
        ("\"currency\"", "$4.20", "four dollars and twenty cents"),
    ] {
        let element = format!("<say-as interpret-as={attributes}>{text}</say-as>");
        check_phrases(&[(&element, expected)]);
        assert_eq!(warnings(&element), [""; 0]);
    }
    check_with(&other_language(), &[("<say-as interpret-as=\"digits\">42</say-as>", "4 2.")]);
}

#[test]
fn prosody_and_voices_set_the_style_of_their_words() {
    let text = "One <prosody rate=\"50%\" volume=\"-6dB\">two <voice name=\"bob\"><prosody rate=\"+100%\" volume=\"-2dB\">\
        three</prosody></voice></prosody>, four. <voice name=\"ann\">Five.</voice>";
    let pieces = spoken(text, &with_voices());
    let styles =
        pieces.iter().map(|Piece { spoken, style, .. }| (&**spoken, style.rate, style.volume, style.voice.as_deref()));
    let expected = [
        ("One", 1.0, 0.0, None),
        ("two", 0.5, -6.0, None),
        ("three,", 1.0, -8.0, Some("bob")),
        ("four.", 1.0, 0.0, None),
        ("Five.", 1.0, 0.0, Some("ann")),
    ];
    assert_eq!(Vec::from_iter(styles), expected);
    assert_eq!([pieces[0].cut, pieces[2].cut], [Cut::Word, Cut::Clause]);
}

#[test]
fn slow_speech_gets_shorter_pieces() {
    let pieces =
        spoken(&format!("<prosody rate=\"x-slow\">{}</prosody>", "word ".repeat(200)), &TextOptions::default());
    assert_eq!(pieces.iter().map(|piece| piece.spoken.len() / 10).max(), Some(14));
}

#[test]
fn a_voice_is_never_a_path() {
    for name in ["/etc/passwd", "../ann", "ann.bin", "ANN", ""] {
        let pieces = spoken(&format!("<voice name=\"{name}\">Hi</voice>"), &with_voices());
        assert_eq!((&*pieces[0].spoken, &pieces[0].style.voice), ("Hi.", &None));
        assert!(pieces[0].warnings[0].contains("info.voices"));
    }
}

#[test]
fn what_is_not_honoured_keeps_its_text_and_warns() {
    for (open, close, about) in [
        ("<amazon:effect name=\"whispered\">", "</amazon:effect>", "<amazon:effect>"),
        ("<shout>", "</shout>", "<shout>"),
        ("<emphasis level=\"strong\">", "</emphasis>", "<emphasis>"),
        ("<prosody pitch=\"220Hz\">", "</prosody>", "pitch"),
        ("<prosody pitch=\"-99st\">", "</prosody>", "limited to -12 semitones"),
        ("<prosody rate=\"soon\">", "</prosody>", "rate"),
        ("<prosody rate=\"9000%\">", "</prosody>", "limited to 400%"),
        ("<prosody volume=\"+99dB\">", "</prosody>", "limited to +12 dB"),
        ("<lang xml:lang=\"fr-FR\">", "</lang>", "fr-FR"),
        ("<voice gender=\"male\">", "</voice>", "no name"),
        ("<audio src=\"https://a.com/b.mp3\">", "</audio>", "<audio>"),
        ("<say-as interpret-as=\"expletive\">", "</say-as>", "expletive"),
        ("<say-as interpret-as=\"ordinal\">", "</say-as>", "ordinal"),
        ("<phoneme alphabet=\"x-sampa\" ph=\"w3:d\">", "</phoneme>", "not IPA"),
        ("<sub alias=\"other\">", "", "not closed"),
    ] {
        let text = format!("A {open}word{close} here.");
        let said: Vec<_> = spoken(&text, &TextOptions::default()).into_iter().map(|piece| piece.spoken).collect();
        assert_eq!(said.join(" "), "A word here.");
        assert!(matches!(&warnings(&text)[..], [warning] if warning.contains(about)), "{text}: {:?}", warnings(&text));
    }
    assert_eq!(warnings("<speak xml:lang=\"en-GB\"><lang xml:lang=\"en\">Hi</lang></speak>"), [""; 0]);
}

#[test]
fn pitch_is_in_semitones_and_a_change_adds_to_that_around_it() {
    for (value, semitones) in
        [("+2st", 3.0), ("-3.5st", -2.5), ("+100%", 12.0), ("-50%", -11.0), ("low", -2.0), ("default", 0.0)]
    {
        let text = format!("<prosody pitch=\"+1st\"><prosody pitch=\"{value}\">Hi</prosody></prosody>");
        assert_eq!(spoken(&text, &TextOptions::default())[0].style.pitch, semitones, "{value}");
    }
}

#[test]
fn a_caption_is_what_was_written_without_its_markup() {
    for (text, caption) in [
        ("Wow — Dr. Lee paid “$5”?!", "Wow — Dr. Lee paid “$5”?!"),
        (
            "<speak><sub alias=\"World Wide Web\">WWW</sub>, <say-as interpret-as=\"digits\">12</say-as></speak>",
            "WWW, 12.",
        ),
        ("- Caf&eacute; *au* [lait](http://a.b/c),\n  too [1].", "Café au lait, too."),
        ("<think>No.</think>AT&T<!-- a --> won.", "AT&T won."),
    ] {
        let captions: Vec<_> = spoken(text, &TextOptions::default()).into_iter().map(|piece| piece.caption).collect();
        assert_eq!(captions, [caption]);
    }
}

#[test]
fn a_mark_knows_the_words_before_it() {
    let pieces = spoken(
        "<mark name=\"a\"/>Dr. <mark name=\"b\"/>Lee left<mark name=\"c\"/>. <mark>Go</mark>.",
        &TextOptions::default(),
    );
    let marks = pieces.iter().flat_map(|piece| &piece.marks).map(|mark| (&*mark.name, mark.word));
    assert_eq!((Vec::from_iter(marks), &*pieces[0].spoken), (vec![("a", 0), ("b", 1), ("c", 3)], "Doctor Lee left."));
}

#[test]
fn ipa_may_be_given_in_four_ways() {
    let pronunciations = Pronunciations::new(vec![("Zyx".into(), "/ʃɪˈvɔːn/".into())]);
    let options = TextOptions { pronunciations, ..TextOptions::default() };
    for text in [
        "Ask Zyx now.",
        "Ask <phoneme alphabet=\"ipa\" ph=\"ʃɪˈvɔːn\">her name</phoneme> now.",
        "Ask <phoneme ph=\"ʃɪˈvɔːn\"/> now.",
        "Ask [[ ʃɪvˈɔːn ]] now.",
        "Ask [Ann](/ʃɪˈvɔːn/) now.",
    ] {
        assert_eq!(phonemes(text, &options, Alphabet::Espeak), "ˈæsk ʃɪvˈɔːn nˈaʊ.");
        assert_eq!(phonemes(text, &options, Alphabet::Misaki), "ˈæsk ʃɪvˈɔn nˈW.");
    }
    assert_eq!(phonemes("Zyx's", &options, Alphabet::Espeak), "ʃɪvˈɔːnz.");
    check(&[("See [[Main Page]] and [docs](/guide/).", "See Main Page and docs.")]);
}

#[test]
fn a_model_that_reads_letters_says_the_written_word() {
    let options = TextOptions { abilities: Abilities::default(), ..TextOptions::default() };
    let mut piece = spoken("Ask [Ann](/ʃɪˈvɔːn/) [[ nˈaʊ ]].", &options).remove(0);
    piece.warn_of_given_phonemes();
    assert_eq!(piece.spoken, "Ask Ann.");
    assert!(piece.warnings[0].contains("nˈaʊ") && piece.warnings[1].contains("\"Ann\""), "{:?}", piece.warnings);
}
