use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg32;

use super::{espeak, espeak::Answers, hanzi, mandarin, pinyin::Syllable};
use crate::phonemes::{Alphabet, Given, Transcription};

/// Every syllable in the third tone with misaki's symbols for it, from `quality/kokoro/syllables.py`.
const MISAKI: &str = include_str!("../../../../__test__/fixtures/kokoro/syllables.txt");

fn in_symbols(pinyin: &str) -> String {
    pinyin.split(' ').map(|numbered| Syllable::parse(numbered).unwrap().symbols().unwrap()).collect()
}

fn by_espeak(text: &str, ipa: &[&str], are_tied: bool, alphabet: Alphabet) -> Transcription {
    assert_eq!(espeak::clauses(text, &[], alphabet).len(), ipa.len(), "{text}");
    let ipa = ipa.iter().map(|clause| clause.replace('^', "\u{200D}")).collect::<Vec<_>>().into_iter();
    espeak::transcribe(text, &[], alphabet, &mut Answers { ipa, are_tied })
}

fn words(text: &str, transcription: &Transcription) -> String {
    let symbols: Vec<char> = transcription.symbols.chars().collect();
    let pairs = transcription
        .words
        .iter()
        .map(|word| format!("{}={}", &text[word.text.clone()], String::from_iter(&symbols[word.symbols.clone()])));
    pairs.collect::<Vec<_>>().join("|")
}

#[test]
fn every_syllable_has_the_symbols_that_misaki_gives_it() {
    let pairs: Vec<_> = MISAKI.split_whitespace().filter_map(|pair| pair.split_once('=')).collect();
    assert!(pairs.len() > 400);
    // It takes "yo" for "wo".
    for (pinyin, symbols) in pairs.into_iter().filter(|(pinyin, _)| *pinyin != "yo3") {
        assert_eq!(in_symbols(pinyin), symbols, "{pinyin}");
    }
    let lacking =
        ('\u{4E00}'..='\u{9FFF}').filter_map(hanzi::reading_of).filter(|syllable| syllable.symbols().is_none());
    assert_eq!(lacking.map(|syllable| syllable.letters).collect::<Vec<_>>(), [""; 0]);
}

/// The pinyin is model-labelled.
#[test]
fn words_have_their_own_readings_and_tones_change() {
    for (text, pinyin) in [
        ("银行", "yin2 hang2"),
        ("行走", "xing2 zou3"),
        ("音乐很快乐", "yin1 yue4 hen3 kuai4 le4"),
        ("重庆很重要", "chong2 qing4 hen3 zhong4 yao4"),
        ("路很长", "lu4 hen3 chang2"),
        ("慢慢地走", "man4 man4 de5 zou3"),
        ("你好", "ni2 hao3"),
        ("展览馆", "zhan2 lan2 guan3"),
        ("不是不好", "bu2 shi4 bu4 hao3"),
        ("一个一天", "yi2 ge4 yi4 tian1"),
        ("第一名", "di4 yi1 ming2"),
        ("一九一一", "yi1 jiu3 yi1 yi1"),
        ("看一看", "kan4 yi5 kan4"),
    ] {
        assert_eq!(mandarin::transcribe(text, &[]).symbols.replace(' ', ""), in_symbols(pinyin), "{text}");
    }
}

#[test]
fn mandarin_keeps_punctuation_english_and_given_pinyin() {
    let text = "你好，发email给我。";
    let transcription = mandarin::transcribe(text, &[]);
    assert_eq!(transcription.symbols, "ni↗xau↓, fa→ ˈimˌAl kei↗ wo↓.");
    assert_eq!(words(text, &transcription), "你=ni↗|好=xau↓|发=fa→|email=ˈimˌAl|给=kei↗|我=wo↓");
    assert_eq!(mandarin::transcribe("行", &[Given { bytes: 0..3, ipa: "hang2".into() }]).symbols, "xa↗ŋ");
    assert_eq!(mandarin::transcribe("好ありがとう", &[]).skipped, ["ありがとう"]);
}

#[test]
fn each_model_gets_espeak_s_answers_as_it_was_trained_on_them() {
    let (text, ipa) = ("«Zug», (ich) – the Ende?", ["t^sˈuːk", "ɪç", "(^e^n)ðə(^d^e)\nˈɛndə-\n"]);
    assert_eq!(by_espeak(text, &ipa, true, Alphabet::Misaki).symbols, "“ʦˈuːk”, (ɪç)— ðə ˈɛndə?");
    assert_eq!(by_espeak(text, &ipa, true, Alphabet::Espeak).symbols, "tsˈuːk, ɪc\u{327}; ðə ˈɛndə-?");
    assert_eq!(by_espeak("x", &["ats"], true, Alphabet::Misaki).symbols, "ats");
    assert_eq!(by_espeak("x.", &["ats."], false, Alphabet::Misaki).symbols, "aʦ.");
    assert_eq!(by_espeak("uno, dos", &["ˈuno", ""], true, Alphabet::Espeak).skipped, ["dos"]);
}

#[test]
fn a_clause_is_a_short_line_that_espeak_cannot_take_for_anything_but_text() {
    assert_eq!(espeak::clauses("a [[b]]\u{1}10S\nDr. X, 3.5", &[], Alphabet::Espeak), ["a b 10S Dr. X,", "3.5"]);
    for text in ["क".repeat(2000), "क़लम ".repeat(400)] {
        let clauses = espeak::clauses(&text, &[], Alphabet::Espeak);
        assert!(clauses.iter().all(|clause| clause.len() < 700));
        assert_eq!(clauses.concat().replace(' ', ""), text.replace(' ', ""));
    }
}

#[test]
fn words_that_espeak_joins_or_spells_out_keep_their_places() {
    let text = "la SNCF vend un week-end à Paris";
    let transcription = by_espeak(text, &["la ˈɛs ˈɛn sˈe ˈɛf vˈɑ̃ œ̃ wiːkˈɛnd a paʁˈi"], true, Alphabet::Misaki);
    assert_eq!(
        words(text, &transcription),
        "la=la|SNCF=ˈɛs ˈɛn sˈe ˈɛf|vend=vˈɑ̃|un=œ̃|week=wiːk|end=ˈɛnd|à=a|Paris=paʁˈi"
    );
}

#[test]
fn any_answer_to_any_text_gives_words_in_order_and_loses_no_symbol() {
    let fragments: Vec<_> = "a|bc|é|字|1| | |,|.|(|)|-|\"|%|。|ˈ|ː|\u{301}|\u{200D}|\n|(en)|t͡s".split('|').collect();
    for seed in 0..2000 {
        let random = &mut Pcg32::seed_from_u64(seed);
        let mut draw =
            || (0..random.random_range(0..20)).map(|_| *fragments.choose(random).unwrap()).collect::<String>();
        let (text, alphabet) = (draw(), if seed % 2 == 0 { Alphabet::Espeak } else { Alphabet::Misaki });
        let ipa: Vec<_> =
            espeak::clauses(&text, &[], alphabet).iter().map(|_| draw().replace(['(', ')'], "")).collect();
        let given = ipa.concat().matches("bc").count();
        let transcription =
            espeak::transcribe(&text, &[], alphabet, &mut Answers { ipa: ipa.into_iter(), are_tied: true });
        assert_eq!(transcription.symbols.matches("bc").count(), given, "{text:?}");
        for Transcription { words, symbols, .. } in [transcription, mandarin::transcribe(&text, &[])] {
            assert!(words.is_sorted_by(
                |left, right| left.text.start <= right.text.start && left.symbols.end <= right.symbols.start
            ));
            assert!(
                words
                    .iter()
                    .all(|word| text.get(word.text.clone()).is_some() && word.symbols.end <= symbols.chars().count())
            );
        }
    }
}
