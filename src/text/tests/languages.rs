//! Languages other than English. The expected readings are model-written.

use super::{render, split};
use crate::{Abilities, Flush, KnownLanguage, Language, Piece, Splitter, Style, TextOptions, other_language};

fn in_language(tag: &str) -> TextOptions {
    TextOptions { style: Style::plain(Language::of(tag)), ..TextOptions::default() }
}

/// Each line is a text, ` => `, and its reading, in which letter case and an added full stop do not count.
fn check(tag: &str, cases: &str) {
    let plain = |text: &str| {
        text.to_lowercase()
            .trim_end_matches(['.', '。'])
            .replace(",|", ", ")
            .replace("，|", "，")
            .replace("、|", "、")
            .replace('|', " | ")
            .replace("  ", " ")
    };
    for (text, expected) in cases.lines().filter_map(|line| line.trim().split_once(" => ")) {
        assert_eq!(plain(&render(&split(&text.replace('⏎', "\n"), &in_language(tag)))), plain(expected), "{text}");
    }
}

#[test]
fn german() {
    check(
        "de",
        "Der Zug kommt um 8 Uhr. => Der Zug kommt um acht Uhr.
        um 1 Uhr, 14.30 Uhr oder 08:05 => um ein Uhr, vierzehn Uhr dreißig oder acht Uhr fünf
        Am 3. Mai kostet es z. B. 12,50 €. => Am dritten Mai kostet es zum Beispiel zwölf Euro fünfzig.
        3. Mai 2024 => dritter Mai zweitausendvierundzwanzig
        am 3. 5. 1984 => am dritten Mai neunzehnhundertvierundachtzig
        Er wurde 3. Dann ging er. => Er wurde drei. | Dann ging er.
        Der 2. Weltkrieg, in der 2. Etage, ihr 1. Kind => Der zweite Weltkrieg, in der zweiten Etage, ihr erstes Kind
        1. Milch⏎2. Eier => eins, Milch. | zwei, Eier
        1.500 Menschen seit 1500 => eintausendfünfhundert Menschen seit fünfzehnhundert
        5 Mio. Euro usw. Das ist gut. => fünf Millionen Euro und so weiter. | Das ist gut.
        1 h, -5 °C, 3,5 %, 1/2 l => eine Stunde, minus fünf Grad Celsius, drei Komma fünf Prozent, ein halber Liter
        3:2, Seite 10-12 => drei zu zwei, Seite zehn bis zwölf
        Ludwig XIV. war König. => Ludwig der Vierzehnte war König.
        Die TOP 10 => Die TOP zehn
        Tel. 030 123456 => Telefon null drei null, eins zwei drei vier fünf sechs",
    );
}

#[test]
fn spanish() {
    check(
        "es",
        "Cuesta 12,50 €. => Cuesta doce euros con cincuenta céntimos.
        ¿Tienes 21 años y 1 casa? Son 200 personas. => ¿Tienes veintiún años y una casa? | Son doscientas personas.
        El Dr. Pérez vive en EE. UU. Tiene 25. Ya. => El doctor Pérez vive en Estados Unidos. | Tiene veinticinco. | Ya.
        1.000.000 € => un millón de euros
        el 1.er día, la 2.ª vez, a la 1:00 => el primer día, la segunda vez, a la una
        Felipe VI, siglo XX, 30/01/1968 => Felipe sexto, siglo veinte, treinta de enero de mil novecientos sesenta y ocho
        1/2 h y 3/4 kg => media hora y tres cuartos de kilogramo
        10 - 4 = 6 => diez menos cuatro igual a seis
        ana@ejemplo.com => ana arroba ejemplo punto com",
    );
    check("es-MX", "1,250.5 => mil doscientos cincuenta punto cinco");
}

#[test]
fn french() {
    check(
        "fr",
        "M. Dupont a payé 1\u{202F}250,50 € => monsieur Dupont a payé mille deux cent cinquante euros cinquante
        à 14 h 30, le 1er mai, au XIXe siècle => à quatorze heures trente, le premier mai, au dix-neuvième siècle
        3 000 000 €, 21 personnes => trois millions d'euros, vingt-et-une personnes
        06 12 34 56 78 => zéro six, douze, trente-quatre, cinquante-six, soixante-dix-huit
        Le vin a 15/20 en 1984. => Le vin a quinze sur vingt en mille neuf cent quatre-vingt-quatre.",
    );
}

#[test]
fn italian_and_portuguese() {
    check(
        "it",
        "Il 3° posto, 25° all'ombra => Il terzo posto, venticinque gradi all'ombra
        1 studente, 1 casa, 3 l'anno => uno studente, una casa, tre l'anno
        Il sig. Rossi paga € 3,50 alle 8:15. => Il signor Rossi paga tre euro e cinquanta centesimi alle otto e quindici.",
    );
    check(
        "pt-BR",
        "2 casas e 200 pessoas => duas casas e duzentas pessoas
        R$ 1.500,00 às 14h30 => mil e quinhentos reais às catorze horas e trinta
        a 1ª vez, R$ 2 milhões => a primeira vez, dois milhões de reais",
    );
}

#[test]
fn chinese() {
    check(
        "zh",
        "2024年2月2日下午2:30。我买了2个。 => 二零二四年二月二日下午两点三十分。 | 我买了两个。
        ¥12.50，涨了3.5%，-5°C => 十二点五元，涨了百分之三点五，零下五摄氏度
        第2名，2000人，10-12岁 => 第二名，两千人，十到十二岁
        13812345678 => 幺三八，幺二三四，五六七八
        1/3，120km/h => 三分之一，每小时一百二十公里",
    );
}

#[test]
fn languages_of_which_only_cldr_is_known() {
    check(
        "ru",
        "21 км, 2 ч, 1 мин, 5-й => двадцать один километр, два часа, одна минута, пятый\n3,5 => три целых пять десятых",
    );
    check("pl", "22 km, 3,5 => dwadzieścia dwa kilometry, trzy przecinek pięć");
    check("nl", "€ 12,50, 3e, 1984, 10:30 => twaalf euro vijftig, derde, negentienvierentachtig, tien dertig");
    check("tr", "%20, 3. sınıf => yüzde yirmi, üçüncü sınıf");
    check("cs", "5 s mlékem => pět s mlékem");
    check("ja", "2024年3月5日、14:30、1.5km => 二千二十四年三月五日、十四時三十分、一点五キロメートル");
    check("ko", "3개, 3개월, 0 => 세 개, 삼 개월, 영");
    check("hi", "१२३, 1,00,000, 8वां => एक सौ तेईस, एक लाख, आठवाँ");
    check("eu", "12 etxe => 12 etxe");
}

#[test]
fn say_as_follows_the_language() {
    let text = "<speak><say-as interpret-as='ordinal'>3</say-as> <say-as interpret-as='digits'>42</say-as></speak>";
    assert_eq!(render(&split(text, &in_language("es"))), "tercero cuatro dos.");
}

/// As for a model whose every language has a voice of its own.
pub fn detecting() -> TextOptions {
    let known = |tag: &str| KnownLanguage { language: Language::of(tag), voice: Some(format!("{tag}-voice")) };
    let languages = ["en", "de", "es", "fr", "it", "ja", "nl", "pt", "ru", "zh"].map(known).into();
    let abilities = Abilities { reads_phonemes: true, languages, ..Abilities::default() };
    TextOptions { detects_language: true, abilities, ..TextOptions::default() }
}

fn languages(pieces: &[Piece]) -> String {
    pieces
        .iter()
        .filter(|piece| !piece.is_silent())
        .map(|piece| &*piece.style.language.tag)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn a_text_shows_its_language_and_keeps_it_through_short_sentences() {
    for (text, expected) in [
        ("Der Zug kommt um 8 Uhr.", "de"),
        ("Hola. ¿Cómo estás? Tengo 3 gatos. OK. Vale.", "es es es es es"),
        ("Bonjour ! Il est 8 h.", "fr fr"),
        ("**Ciao**, come stai?", "it"),
        ("1. Olá, tudo bem?\n2. Tenho gatos.", "pt pt"),
        ("De trein vertrekt om 8 uur van het station.", "nl"),
        ("Поезд прибывает в 8 часов.", "ru"),
        ("请在3点前把PDF发到Slack。", "zh"),
        ("電車は八時に来ます。東京駅発車。", "ja ja"),
        ("<think>The user wants a greeting in Spanish.</think>Hola, ¿qué tal estás?", "es"),
        ("Sure! Der Zug kommt um acht Uhr an. Ja. This is English again, with dogs.", "en de de en"),
    ] {
        assert_eq!(languages(&split(text, &detecting())), expected, "{text}");
    }
    assert_eq!(
        render(&split("3. Mai ist ein schöner Tag für uns.", &detecting())),
        "Dritter Mai ist ein schöner Tag für uns."
    );
}

#[test]
fn what_is_unsure_stays_in_the_default_language() {
    for text in [
        "42",
        "Los Angeles",
        "Los Angeles, La Paz and Rio de Janeiro have 3 ports.",
        "Run npm ci, then git rebase -i HEAD~3.",
        "Die hard fans do so. Pasta al dente is 5 dollars. C'est la vie, he said.",
        "The word 你好 means hello.",
        "Xyzzy plugh frobnitz wibble.",
    ] {
        assert!(languages(&split(text, &detecting())).split(' ').all(|tag| tag == "en"), "{text}");
    }
    assert_eq!(languages(&split("Der Zug kommt um 8 Uhr.", &TextOptions { normalize: false, ..detecting() })), "en");
}

#[test]
fn detection_does_not_hold_up_a_stream() {
    let released = |text: &str, flush: Option<Flush>| {
        let mut splitter = Splitter::new(detecting());
        splitter.push(text);
        flush.inspect(|&flush| splitter.flush(flush));
        render(&super::drain(&mut splitter))
    };
    assert_eq!(released("Sure! ", None), "Sure!");
    assert_eq!(released("Cuando llegues a la estación, ll", None), "Cuando llegues a la estación,");
    assert_eq!(released("Xyzzy!", Some(Flush::Sentence)), "Xyzzy!");
    assert_eq!(released("Xyzzy", Some(Flush::All)), "Xyzzy");
}

#[test]
fn ssml_declares_a_language_and_only_lang_keeps_the_voice() {
    let text = "<speak>I have 2 <lang xml:lang='de'>und 3</lang> and 4.<p xml:lang='fr-FR'>This is 5</p>6</speak>";
    let pieces = split(text, &detecting());
    assert_eq!(render(&pieces), "I have two|und drei|and four.|This is cinq.|Six.");
    let voices: Vec<_> =
        pieces.iter().filter(|piece| !piece.is_silent()).map(|piece| piece.style.voice.as_deref()).collect();
    assert_eq!(voices, [None, None, None, Some("fr-voice"), None]);
    assert!(pieces.iter().all(|piece| piece.warnings.is_empty()));
    assert_eq!(languages(&split("<speak xml:lang='en'>Der Zug kommt um acht Uhr.</speak>", &detecting())), "en");
    assert_eq!(split("<lang xml:lang='tlh'>x</lang>", &detecting())[0].warnings.len(), 1);
}

#[test]
fn text_in_another_language_than_the_voice_s_is_noticed() {
    assert_eq!(other_language("Der Zug kommt um 8 Uhr.", "en-US").as_deref(), Some("de"));
    assert_eq!(other_language("The train leaves at eight in the morning.", "de-DE").as_deref(), Some("en"));
    for (text, tag) in
        [("Der Zug kommt um 8 Uhr.", "de"), ("Hola.", "en"), ("Ech hunn haut eng Kaz an der Stad gesinn.", "lb")]
    {
        assert_eq!(other_language(text, tag), None, "{text}");
    }
}
