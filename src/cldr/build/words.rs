//! A locale's marks, months, units and currencies, under the keys that `locale.rs` asks for.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::{
    packages::{Packages, Result, entries, text},
    rules::word_in,
};

/// CLDR's name for each unit, and its international symbols. The first is its key.
#[rustfmt::skip]
const UNITS: [(&str, &str); 56] = [
    ("concentr-percent", "% ％ ٪"), ("concentr-permille", "‰"), ("angle-degree", "°"),
    ("temperature-celsius", "°C ºC °c"), ("temperature-fahrenheit", "°F ºF"),
    ("length-kilometer", "km Km"), ("length-meter", "m"), ("length-centimeter", "cm"), ("length-millimeter", "mm"),
    ("length-micrometer", "µm μm"), ("length-nanometer", "nm"), ("length-foot", "ft"),
    ("area-square-kilometer", "km² km2"), ("area-square-meter", "m² m2"), ("area-square-centimeter", "cm² cm2"),
    ("area-hectare", "ha"), ("volume-cubic-meter", "m³ m3"), ("volume-cubic-centimeter", "cm³ cm3"),
    ("volume-liter", "l L"), ("volume-deciliter", "dl"), ("volume-centiliter", "cl"), ("volume-milliliter", "ml mL"),
    ("mass-tonne", "t"), ("mass-kilogram", "kg Kg"), ("mass-gram", "g"), ("mass-milligram", "mg"),
    ("mass-microgram", "µg μg"), ("mass-pound", "lb lbs"),
    ("duration-hour", "h"), ("duration-minute", "min"), ("duration-second", "s"), ("duration-millisecond", "ms"),
    ("speed-kilometer-per-hour", "km/h Km/h kmh"), ("speed-meter-per-second", "m/s"), ("speed-mile-per-hour", "mph"),
    ("power-watt", "W"), ("power-kilowatt", "kW kw"), ("power-megawatt", "MW"), ("power-gigawatt", "GW"),
    ("energy-kilowatt-hour", "kWh kwh"), ("energy-kilocalorie", "kcal"), ("energy-kilojoule", "kJ"),
    ("electric-volt", "V"), ("electric-ampere", "A"), ("electric-milliampere", "mA"), ("pressure-hectopascal", "hPa"),
    ("frequency-hertz", "Hz"), ("frequency-kilohertz", "kHz"), ("frequency-megahertz", "MHz"), ("frequency-gigahertz", "GHz"),
    ("digital-kilobyte", "kB KB"), ("digital-megabyte", "MB"), ("digital-gigabyte", "GB"), ("digital-terabyte", "TB"),
    ("digital-megabit", "Mbit"), ("digital-gigabit", "Gbit"),
];
/// Every locale names these, and its own. The first to have a sign keeps it.
const COMMON_CURRENCIES: &str = "USD EUR GBP JPY CNY INR RUB KRW BRL CHF CAD AUD MXN TRY UAH PLN ILS";
/// These name every currency in use.
const WITH_ALL_CURRENCIES: [&str; 6] = ["de", "es", "fr", "it", "pt", "zh"];

type Words = BTreeMap<String, String>;

pub fn compile(packages: &Packages, tag: &str, rules_tag: &str) -> Result<Words> {
    let mut words = Words::new();
    let numbers = packages.of_locale("numbers", tag, "numbers", "numbers")?;
    words.insert("decimal".into(), text(&numbers["symbols-numberSystem-latn"]["decimal"]));
    for (key, descriptor) in [("minus", "-x"), ("mark .", "x.x"), ("mark ,", "x,x")] {
        words.extend(word_in(packages, rules_tag, descriptor)?.map(|word| (key.into(), word)));
    }
    scales(&numbers["decimalFormats-numberSystem-latn"], &mut words);
    calendar(&packages.of_locale("dates", tag, "ca-gregorian", "dates/calendars/gregorian")?, &mut words);
    units(&packages.of_locale("units", tag, "units", "units")?, &mut words);
    currencies(packages, tag, &numbers["currencyFormats-numberSystem-latn"], &mut words)?;
    Ok(words)
}

/// The plural forms under the keys that start with `prefix`: the usual one, then `|category:form` for each that differs.
fn forms(object: &Value, prefix: &str, rewrite: impl Fn(String) -> String) -> Option<String> {
    let other = rewrite(text(object.get(format!("{prefix}other"))?));
    let all = entries(object).filter_map(|(key, form)| Some((key.strip_prefix(prefix)?, rewrite(text(form)))));
    let differing = all.filter(|(category, form)| *form != other && category.chars().all(char::is_alphabetic));
    Some(differing.fold(other.clone(), |forms, (category, form)| format!("{forms}|{category}:{form}")))
}

fn each_form(forms: &str) -> impl Iterator<Item = &str> {
    forms.split('|').filter_map(|form| form.rsplit(':').next())
}

/// Words such as "million", and their abbreviations.
fn scales(formats: &Value, words: &mut Words) {
    for exponent in 3..=12 {
        let prefix = format!("1{}-count-", "0".repeat(exponent));
        let word = |pattern: String| pattern.strip_prefix('0').unwrap_or("0").replace('\'', "").trim().to_owned();
        let [long, short] = ["long", "short"].map(|width| forms(&formats[width]["decimalFormat"], &prefix, word));
        let Some(long) = long.filter(|long| !long.is_empty() && !long.contains('0')) else { continue };
        // One or two letters could as well be a unit or a word.
        let short = short.iter().flat_map(|short| each_form(short)).filter(|short| short.chars().count() > 2);
        for written in each_form(&long).chain(short).filter(|written| !written.is_empty() && !written.contains('0')) {
            words.entry(format!("scale {}", written.to_lowercase())).or_insert(exponent.to_string());
        }
        words.insert(format!("power {exponent}"), long);
    }
}

fn calendar(calendar: &Value, words: &mut Words) {
    let pattern = |formats: &str, width: &str| {
        let format = &calendar[formats][width];
        text(format.get("_value").unwrap_or(format))
    };
    words.insert("date".into(), pattern("dateFormats", "long"));
    words.insert("time".into(), pattern("timeFormats", "full"));
    words.insert("short date".into(), pattern("dateFormats", "short"));
    for (month, name) in entries(&calendar["months"]["format"]["wide"]) {
        words.insert(format!("month {month}"), text(name));
    }
    for (context, width) in [("format", "wide"), ("format", "abbreviated"), ("stand-alone", "abbreviated")] {
        let names =
            entries(&calendar["months"][context][width]).map(|(month, name)| (month, text(name).to_lowercase()));
        for (month, name) in names.filter(|(_, name)| !name.contains(char::is_numeric)) {
            words.insert(format!("named {}", name.trim_end_matches('.')), month.clone());
        }
    }
}

fn units(units: &Value, words: &mut Words) {
    words.insert("per".into(), text(&units["long"]["per"]["compoundUnitPattern"]));
    for (name, symbols) in UNITS {
        let key = symbols.split(' ').next().unwrap_or(symbols);
        let unit = &units["long"][name];
        let long = forms(unit, "unitPattern-count-", |form| form);
        // Where the long form is only the symbol, the model or eSpeak knows better.
        let is_symbol = |form: &str| symbols.split(' ').any(|symbol| form.replace("{0}", "").trim() == symbol);
        let Some(long) = long.filter(|long| !each_form(long).take(1).any(is_symbol)) else { continue };
        let worded: Vec<_> = long.split('|').filter(|form| !each_form(form).any(is_symbol)).collect();
        words.insert(format!("unit {key}"), worded.join("|"));
        words.extend(unit.get("gender").map(|gender| (format!("gender {key}"), text(gender))));
        words.extend(symbols.split(' ').map(|symbol| (format!("symbol {symbol}"), key.into())));
        let short = forms(&units["short"][name], "unitPattern-count-", |form| form).unwrap_or_default();
        // A short form in plain letters may be an everyday word as well, as "pie" and "Go" are.
        let is_distinct = |own: &&str| !own.is_ascii() || own.contains(['.', '/']) || name.starts_with("digital");
        let own = each_form(&short).filter_map(|form| form.strip_prefix("{0} ")).filter(is_distinct);
        for symbol in own.filter(|_| !["ft", "lb", "A"].contains(&key)) {
            words.entry(format!("symbol {symbol}")).or_insert(key.into());
        }
    }
}

fn currencies(packages: &Packages, tag: &str, formats: &Value, words: &mut Words) -> Result<()> {
    let data = packages.read("cldr-core/supplemental/currencyData", "/supplemental/currencyData")?;
    let in_use = |history: &Value| -> Vec<String> {
        let all = history.as_array().into_iter().flatten().flat_map(entries);
        let current = all.filter(|(_, period)| period.get("_to").is_none() && period["_tender"] != "false");
        current.map(|(code, _)| code.clone()).collect()
    };
    let likely = packages.read("cldr-core/supplemental/likelySubtags", "/supplemental/likelySubtags")?;
    let full_tag = likely.get(tag).map_or(tag.into(), text);
    let local = in_use(&data["region"][full_tag.rsplit('-').next().unwrap_or_default()]);
    let mut codes: Vec<String> = local.iter().cloned().chain(COMMON_CURRENCIES.split(' ').map(String::from)).collect();
    if WITH_ALL_CURRENCIES.iter().any(|language| tag.starts_with(language)) {
        codes.extend(entries(&data["region"]).flat_map(|(_, history)| in_use(history)).collect::<BTreeSet<_>>());
    }

    words.insert(
        "money".into(),
        Some(text(&formats["unitPattern-count-other"])).filter(|own| !own.is_empty()).unwrap_or("{0} {1}".into()),
    );
    let [own, english] = [tag, "en"].map(|tag| packages.of_locale("numbers", tag, "currencies", "numbers/currencies"));
    let (own, english) = (own?, english?);
    for code in &codes {
        let name =
            forms(&own[code], "displayName-count-", |form| form).unwrap_or_else(|| text(&own[code]["displayName"]));
        if name.is_empty() || name == *code {
            continue;
        }
        words.insert(format!("currency {code}"), name);
        if data["fractions"].get(code).is_some_and(|fraction| fraction["_digits"] != "2") {
            words.insert(format!("centless {code}"), String::new());
        }
        for sign in [&own[code]["symbol"], &english[code]["symbol"], &own[code]["symbol-alt-narrow"]].map(text) {
            // "kr" and "R" mean something only at home.
            let is_clear = local.contains(code) || !sign.chars().all(|letter| letter.is_alphabetic() || letter == '.');
            if is_clear && !sign.is_empty() && sign != *code {
                words.entry(format!("sign {sign}")).or_insert(code.clone());
            }
        }
    }
    Ok(())
}
