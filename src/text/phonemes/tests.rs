use std::ops::Range;

use super::{
    Alphabet::{Espeak, Misaki},
    Dialect::{American, British},
    *,
};

const OWN_WORDS: &str = concat!(
    include_str!("../build/words/corrections.txt"),
    include_str!("../build/words/names.txt"),
    include_str!("../build/words/terms.txt")
);

fn american(text: &str) -> String {
    transcribe(text, &[], American, Misaki).symbols
}

/// The phonemes of each word, without stress marks and with one kind of schwa.
fn words(text: &str) -> Vec<String> {
    let Transcription { symbols, words, .. } = transcribe(text, &[], American, Misaki);
    let sounds = |range: Range<usize>| symbols.chars().take(range.end).skip(range.start).collect::<String>();
    words.into_iter().map(|word| sounds(word.symbols).replace(['ˈ', 'ˌ'], "").replace('ᵊ', "ə")).collect()
}

/// Checks the word that a star marks in each text.
fn assert_marked(cases: &[(&str, &str)]) {
    let mismatch = |&(text, expected): &(&str, &str)| {
        let (before, after) = text.split_once('*').unwrap();
        let actual = words(&format!("{before}{after}")).remove(words(before).len());
        (actual != expected).then(|| format!("{text}: {actual}, not {expected}"))
    };
    assert_eq!(cases.iter().filter_map(mismatch).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn the_dictionary_finds_its_entries_and_nothing_else() {
    for (word, sounds) in
        include_str!(concat!(env!("OUT_DIR"), "/us.gold-held-out")).lines().flat_map(|line| line.split_once(' '))
    {
        let name = word[..1].to_uppercase() + &word[1..];
        let found = [word, &name].map(|key| dictionary::find(key, American));
        let corrected = OWN_WORDS.to_lowercase().contains(&format!("\n{word} "));
        assert!(corrected || found.contains(&Some(sounds.to_owned())), "{word}: {found:?}");
        assert_eq!(dictionary::find(&format!("{word}qq"), American), None);
    }
    assert_eq!([dictionary::find("", British), dictionary::find("~", British)], [None, None]);
}

#[test]
fn heteronyms_follow_their_context() {
    assert_marked(&[
        ("I *live near a live wire", "lɪv"),
        ("I live near a *live wire", "lIv"),
        ("they *record a record", "ɹəkɔɹd"),
        ("they record a *record", "ɹɛkəɹd"),
        ("Maria *lives in Rome", "lɪvz"),
        ("their *lives in Rome", "lIvz"),
        ("I have never *read it", "ɹɛd"),
        ("She *read the book", "ɹɛd"),
        ("Did she *read the book?", "ɹid"),
        ("a *lead pipe", "lɛd"),
        ("they *lead the way", "lid"),
        ("*Close the door", "klOz"),
        ("a *close friend", "klOs"),
        ("it is very *close", "klOs"),
        ("we *use it", "juz"),
        ("*Use caution", "juz"),
        ("the file *uses memory", "juzᵻz"),
        ("it has many *uses", "jusᵻz"),
        ("the *use of force", "jus"),
        ("I *used to swim", "just"),
        ("it is *used to cut wood", "juzd"),
        ("the *wind blows", "wɪnd"),
        ("*wind the clock", "wInd"),
        ("don't *tear it", "tɛɹ"),
        ("a *tear fell", "tɪɹ"),
        ("let me *present my case", "pɹizɛnt"),
        ("a birthday *present", "pɹɛzənt"),
        ("I strongly *object", "əbʤɛkt"),
        ("a heavy *object", "ɑbʤəkt"),
        ("a *minute later", "mɪnət"),
        ("in *minute detail", "mInut"),
        ("he *wound it", "wWnd"),
        ("a deep *wound", "wund"),
    ]);
}

#[test]
fn function_words_are_weak_and_fit_the_next_sound() {
    assert_marked(&[
        ("*the apple", "ði"),
        ("*the \"hour\"", "ði"),
        ("*the union", "ðə"),
        ("*to eat", "tʊ"),
        ("*to go", "tə"),
        ("where *to?", "tu"),
        ("*A dog barked", "ɐ"),
        ("*an egg", "ɐn"),
    ]);
    assert_eq!(american("It is."), "ɪt ˈɪz.");
}

#[test]
fn regular_endings_agree_with_the_stem() {
    assert_marked(&[
        ("*cat's", "kæts"),
        ("*Henry's", "hɛnɹiz"),
        ("*churches", "ʧɜɹʧᵻz"),
        ("*lived", "lɪvd"),
        ("*hoped", "hOpt"),
        ("*hopped", "hɑpt"),
        ("*waited", "wATᵻd"),
        ("*John'll", "ʤɑnəl"),
    ]);
}

#[test]
fn capitals_are_words_or_letters() {
    assert_marked(&[
        ("at *NASA", "næsə"),
        ("on *GPUs", "ʤipijuz"),
        ("on G P *Us", "juz"),
        ("the *FBI's case", "ɛfbiIz"),
        ("the *US economy", "juɛs"),
        ("PLEASE HELP *US", "ʌs"),
        ("do *NOT touch", "nɑt"),
        ("an *HDMI cable", "AʧdiɛmI"),
        ("run *npm", "ɛnpiɛm"),
        ("the U S *A team", "A"),
        ("nine *A M", "A"),
        ("nine *AM sharp", "Aɛm"),
        ("plan *A failed", "A"),
    ]);
    assert_eq!(transcribe("Z", &[], British, Misaki).symbols, "zˈɛd");
}

#[test]
fn typed_forms_sound_like_the_clean_text() {
    for (typed, clean) in [
        ("I LIVE NEAR A LIVE WIRE, AND IT'S FINE.", "I live near a live wire, and it's fine."),
        ("don’t\u{a0}go\r\n", "don't go"),
        ("\u{feff}pine\u{200b}apple\0pie", "pineapple pie"),
        ("nai\u{308}ve re\u{301}sume\u{301}", "naïve résumé"),
        ("ﬁne ｗｏｒｋ", "fine work"),
        ("parseHTMLPage", "parse HTML page"),
        ("purple-spotted", "purple spotted"),
        ("\"yes\"", "“yes”"),
        ("room 407", "room four zero seven"),
    ] {
        assert_eq!(american(typed), american(clean), "{typed}");
    }
    assert_ne!(american("résumé"), american("we resume").replace("wi ", ""));
}

#[test]
fn unknown_words_are_sounded_out() {
    assert_marked(&[
        ("*frobnicator", "fɹɑbnɪkATəɹ"),
        ("*blick", "blɪk"),
        ("*webhooks", "wɛbhʊks"),
        ("*uncacheable", "ʌnkæʃəbəl"),
        ("*snorps", "snɔɹps"),
    ]);
}

#[test]
fn homographs_follow_their_part_of_speech() {
    // None of these is among the classifier's training sentences.
    assert_marked(&[
        ("The contract was judged *invalid", "ɪnvælɪd"),
        ("tariffs that *affect farmers", "əfɛkt"),
        ("the FBI *use AI", "juz"),
        ("Critics *object that it is slow", "əbʤɛkt"),
        ("Would you *permit a question?", "pəɹmɪt"),
        ("She lost her parking *permit", "pɜɹmɪt"),
        ("He will never *desert us", "dəzɜɹt"),
        ("They crossed the *desert at night", "dɛzəɹt"),
        ("We flew to a *Polish town", "pOlɪʃ"),
        ("*Polish the silver", "pɑlɪʃ"),
        ("It opens in *August", "ɔɡəst"),
    ]);
}

#[test]
fn names_and_products_are_said_as_people_say_them() {
    assert_marked(&[
        ("*Simon met Margaret", "sImən"),
        ("Simon met *Margaret", "mɑɹɡɹət"),
        ("and *Sean", "ʃɔn"),
        ("*Juan flew", "wɑn"),
        ("to *Puerto Rico", "pwɛɹTO"),
        ("*Maria's dog", "məɹiəz"),
        ("ask *SIOBHAN", "ʃɪvɔn"),
        ("an *Xbox", "ɛksbɑks"),
        ("the *WiFi", "wIfI"),
        ("run *nginx", "ɛnʤənɛks"),
        ("run *NGINX", "ɛnʤənɛks"),
        ("in *JSON", "ʤAsən"),
        ("the *SEC", "ɛsisi"),
    ]);
}

/// Only CMUdict, which is American, has these.
#[test]
fn names_have_a_british_form() {
    for (name, expected) in [
        ("Robert", "ɹˈɒbət"),
        ("Martha", "mˈɑːθə"),
        ("Gary", "ɡˈaɹi"),
        ("Stewart", "stjˈuːət"),
        ("Joan", "ʤˈQn"),
        ("Betty", "bˈɛti"),
    ] {
        assert_eq!(transcribe(name, &[], British, Misaki).symbols, expected);
    }
}

#[test]
fn noises_and_stammers_are_sounds() {
    assert_marked(&[
        ("*Shhh", "ʃ"),
        ("*shh", "ʃ"),
        ("*brrr", "bɜɹ"),
        ("*Grrrrr", "ɡɜɹ"),
        ("*Hmmmm", "həm"),
        ("*Psst", "pst"),
        ("*Nooo", "nO"),
        ("so *goood", "ɡʊd"),
        ("*WHAAAT", "wʌt"),
        ("*W-w-what?", "wə wə wʌt"),
        ("*b-but", "bə bʌt"),
        ("*Th-th-thanks", "θə θə θæŋks"),
        ("a *T-test", "ti tɛst"),
        ("*AAA batteries", "AAA"),
    ]);
}

#[test]
fn given_ipa_is_written_in_the_models_alphabet() {
    for (ipa, dialect, alphabet, expected) in [
        ("ʃɪˈvɔːn", American, Espeak, "ʃɪvˈɔːn"),
        ("ʃɪˈvɔːn", American, Misaki, "ʃɪvˈɔn"),
        ("ʃɪˈvɔːn", British, Misaki, "ʃɪvˈɔːn"),
        ("tə.ˈmeɪ.toʊ", American, Misaki, "təmˈAtO"),
        ("'d͡ʒɝ:nəl", American, Misaki, "ʤˈɜɹnəl"),
        ("kˈOkəɹO", American, Misaki, "kˈOkəɹO"),
        ("kˈOkəɹO", American, Espeak, "kˈoʊkəɹoʊ"),
        ("bˈætmæn", American, Espeak, "bˈætmæn"),
        ("ɡrəʊ", British, Misaki, "ɡɹˈQ"),
        ("red", British, Misaki, "ɹˈɛd"),
    ] {
        let given = [Given { bytes: 0..1, ipa: ipa.into() }];
        assert_eq!(transcribe("x", &given, dialect, alphabet).symbols, expected);
    }
    let before_vowel = transcribe("the Xyz.", &[Given { bytes: 4..7, ipa: "ˈæp".into() }], American, Misaki);
    assert_eq!(before_vowel.symbols, "ði ˈæp.");
}

#[test]
fn what_cannot_be_spoken_is_reported() {
    let transcription = transcribe("请在3点前把PDF发到 Slack + -4 да нет", &[], American, Misaki);
    assert_eq!(transcription.skipped, ["请在", "点前把", "发到", "+ -", "да нет"]);
    assert_eq!(transcription.symbols, american("three PDF Slack four"));
    for text in ["", "  ", "\"", "?!...", "😀"] {
        assert_eq!(american(text), "");
    }
}

#[test]
fn words_point_into_the_text_and_the_symbols() {
    let text = "“Café,” he said.";
    let transcription = transcribe(text, &[], American, Misaki);
    assert_eq!(transcription.symbols, "“kæfˈA,” hi sˈɛd.");
    let places: Vec<_> = transcription.words.into_iter().map(|word| (&text[word.text], word.symbols)).collect();
    assert_eq!(places, [("Café", 1..6), ("he", 9..11), ("said", 12..16)]);
}

/// The expected phonemes are what `espeak-ng --ipa` 1.51 prints with its voices `en` and `en-us`.
#[test]
fn the_espeak_alphabet_matches_espeak() {
    for (dialect, text, expected) in [
        (British, "the happy little button", "ðə hˈapi lˈɪtəl bˈʌtən"),
        (British, "the fire in our city", "ðə fˈaɪəɹ ɪn ˌaʊə sˈɪti"),
        (British, "I communicate the special dance again", "aɪ kəmjˈuːnɪkˌeɪt ðə spˈɛʃəl dˈans ɐɡˈɛn"),
        (British, "a year to eat the air", "ɐ jˈiə tʊ ˈiːt ðɪ ˈeə"),
        (American, "the happy little button", "ðə hˈæpi lˈɪɾəl bˈʌʔn̩"),
        (American, "we heard a new teacher talk", "wiː hˈɜːd ɐ nˈuː tˈiːtʃɚ tˈɔːk"),
    ] {
        assert_eq!(transcribe(text, &[], dialect, Espeak).symbols, expected);
    }
}

#[test]
fn piper_gets_one_mark_after_each_clause() {
    let symbols = transcribe("“Yes” (no) -- maybe... Why?!", &[], British, Espeak).symbols;
    assert_eq!(symbols.chars().filter(|symbol| !symbol.is_alphabetic()).collect::<String>(), ", , . ?");
}

#[test]
fn any_text_gives_sound_for_every_word() {
    let pieces =
        ["a", "I", "Qu", "e", "é", "s", "'", "-", "ed", "ing", "n't", "X", "Mc", " ", ".", "7", "語", "\u{301}"];
    let count = pieces.len();
    let short = (0..count.pow(3)).map(|n| [n, n / count, n / count / count].map(|n| pieces[n % count]).concat());
    let long = ["blah", "z", "aB", "a's", "x-", "A "].map(|piece| piece.repeat(2500));
    for (index, text) in short.chain(long).enumerate() {
        let (dialect, alphabet) = [(American, Misaki), (British, Espeak)][index % 2];
        let Transcription { symbols, words, .. } = transcribe(&text, &[], dialect, alphabet);
        let length = symbols.chars().count();
        assert!(words.iter().all(|word| !word.symbols.is_empty() && word.symbols.end <= length), "{text}");
        let spoken: String = words.into_iter().map(|word| &text[word.text]).collect();
        assert!(
            spoken.matches(|c: char| c.is_ascii_alphanumeric()).eq(text.matches(|c: char| c.is_ascii_alphanumeric()))
        );
    }
}
