use std::collections::BTreeSet;

use crate::{Locale, short_code, table::Table};

/// What ICU says, from `quality/icu_numbers.py`, which also describes it.
const ICU: &str = include_str!("../../__test__/fixtures/numbers/icu.tsv");

/// The same as that script's.
fn numbers() -> impl Iterator<Item = u64> {
    let scattered =
        (1..=600_u64).map(|index| index.wrapping_mul(0x9E37_79B9_7F4A_7C15) % 10_u64.pow(4 + index as u32 % 12));
    let round = (3..15).flat_map(|exponent| [1, 2, 3, 5, 11, 21].map(|factor| factor * 10_u64.pow(exponent)));
    (0..=2200).chain(scattered).chain(round.flat_map(|number| [number, number + 1, number + 100]))
}

fn spelling_sets(locale: &Locale) -> impl Iterator<Item = String> {
    locale.rules.starting_with("spellout-").map(|(rest, _)| format!("spellout-{rest}"))
}

#[test]
fn every_rule_set_of_every_language_spells_as_icu_does() {
    let expected: BTreeSet<&str> = ICU.lines().collect();
    let (mut wrong, mut checked) = (Vec::new(), 0);
    for locale in Locale::all().iter().filter(|locale| !locale.tag.starts_with("es-")) {
        for set in spelling_sets(locale) {
            let lines: String = numbers().map(|number| locale.spell(&set, number).unwrap_or_default() + "\n").collect();
            let row = format!("{}\t{set}\t{:08x}", locale.tag, crc32fast::hash(lines.as_bytes()));
            checked += 1;
            if !expected.contains(row.as_str()) {
                wrong.push(row);
            }
        }
    }
    assert!(wrong.is_empty() && checked > 300, "of {checked}: {wrong:#?}");
}

#[test]
fn every_language_has_what_a_reading_needs() {
    for locale in Locale::all() {
        let words = [
            locale.minus(),
            locale.named_decimal(1, "5").map_or(locale.mark_word(','), |_| "named"),
            locale.per_pattern(),
            locale.money_pattern(),
        ];
        assert!(words.iter().all(|word| !word.is_empty() && !word.contains(['=', '%'])), "{}: {words:?}", locale.tag);
        assert!(locale.month(12).is_some() && locale.date_pattern().contains('y'), "{}", locale.tag);
        assert!(locale.unit("km", "2").is_some() && locale.currency("EUR", "2").is_some(), "{}", locale.tag);
    }
}

#[test]
fn a_word_takes_the_plural_form_of_its_number() {
    let polish = Locale::find("pl-PL").unwrap();
    let hours = ["1", "22", "25"].map(|count| polish.unit("h", count).unwrap());
    assert_eq!(hours, ["{0} godzina", "{0} godziny", "{0} godzin"]);
    assert_eq!(Locale::find("fr").unwrap().unit("m", "1.5"), Some("{0} mètre"));
}

/// As ICU gives them.
#[test]
fn some_languages_name_their_tenths() {
    let say = |tag, whole, digits| Locale::find(tag).unwrap().named_decimal(whole, digits);
    assert_eq!(say("ru", 21, "05").unwrap(), "двадцать одна целая пять сотых");
    assert_eq!(say("lt", 3, "5").unwrap(), "trys ir penkios dešimtosios");
    assert_eq!(say("kk", 3, "25").unwrap(), "үш бүтін жүзден жиырма бес");
    assert_eq!(say("pl", 3, "5"), None);
}

#[test]
fn a_region_has_its_own_data_or_its_language_s() {
    assert_eq!(["es-mx", "es-ES"].map(|tag| Locale::find(tag).unwrap().decimal_mark()), ['.', ',']);
    assert!(Locale::find("tlh").is_none());
    assert_eq!(["deu", "cmn"].map(short_code), [Some("de"), Some("zh")]);
}

#[test]
fn a_table_finds_whole_keys_and_prefixes() {
    let table = Table("a\t1\nab\t2\nb\t\nb c\t4\né\t5\n");
    assert_eq!(
        ["a", "ab", "b", "é", "", "c", "ü"].map(|key| table.get(key)),
        [Some("1"), Some("2"), Some(""), Some("5"), None, None, None]
    );
    assert_eq!(table.starting_with("b").collect::<Vec<_>>(), [("", ""), (" c", "4")]);
}
