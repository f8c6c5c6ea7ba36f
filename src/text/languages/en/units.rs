//! Units of measure after a number.

use super::{
    abbreviations::take_period_unless,
    amount::{Amount, is_plural},
};
use crate::{
    characters::is_capitalized,
    context::Context,
    scanner::{Scanner, is_listed, require},
};

/// The ways to write a unit, and its name as `spell::noun` takes it.
const UNITS: &[(&str, &str)] = &[
    ("% ％ pct", "percent|percent"),
    ("‰", "per mille|per mille"),
    ("°C ºC", "degree Celsius|degrees Celsius"),
    ("°F ºF", "degree Fahrenheit|degrees Fahrenheit"),
    ("°N", "degree north|degrees north"),
    ("°S", "degree south|degrees south"),
    ("°E", "degree east|degrees east"),
    ("°W", "degree west|degrees west"),
    ("° deg", "degree"),
    ("nm", "nanometer"),
    ("µm μm", "micrometer"),
    ("mm", "millimeter"),
    ("cm", "centimeter"),
    ("m", "meter"),
    ("km KM", "kilometer"),
    ("in", "inch|inches"),
    ("ft", "foot|feet"),
    ("yd yds", "yard"),
    ("mi", "mile"),
    ("cm² cm2", "square centimeter"),
    ("m² m2 sqm", "square meter"),
    ("km² km2", "square kilometer"),
    ("ft² sqft", "square foot|square feet"),
    ("mi²", "square mile"),
    ("ha", "hectare"),
    ("cm³ cm3 cc", "cubic centimeter"),
    ("m³ m3", "cubic meter"),
    ("km³ km3", "cubic kilometer"),
    ("ft³", "cubic foot|cubic feet"),
    ("in²", "square inch|square inches"),
    ("ml mL", "milliliter"),
    ("dl dL", "deciliter"),
    ("l L", "liter"),
    ("gal", "gallon"),
    ("qt", "quart"),
    ("tsp", "teaspoon"),
    ("tbsp Tbsp", "tablespoon"),
    ("µg μg mcg", "microgram"),
    ("mg", "milligram"),
    ("g", "gram"),
    ("kg kgs KG Kg", "kilogram"),
    ("oz", "ounce"),
    ("lb lbs", "pound"),
    ("ns", "nanosecond"),
    ("µs μs", "microsecond"),
    ("ms", "millisecond"),
    ("s sec secs", "second"),
    ("min mins", "minute"),
    ("h hr hrs", "hour"),
    ("wk wks", "week"),
    ("mo mos", "month"),
    ("yr yrs", "year"),
    ("mph MPH", "mile per hour|miles per hour"),
    ("kph kmh", "kilometer per hour|kilometers per hour"),
    ("mpg", "mile per gallon|miles per gallon"),
    ("rpm", "R P M|R P M"),
    ("bpm", "beat per minute|beats per minute"),
    ("fps", "frame per second|frames per second"),
    ("ppm", "part per million|parts per million"),
    ("psi", "P S I|P S I"),
    ("Hz", "hertz|hertz"),
    ("kHz", "kilohertz|kilohertz"),
    ("MHz", "megahertz|megahertz"),
    ("GHz", "gigahertz|gigahertz"),
    ("kB KB kb", "kilobyte"),
    ("MB mb", "megabyte"),
    ("GB gb", "gigabyte"),
    ("TB tb", "terabyte"),
    ("PB", "petabyte"),
    ("KiB", "kibibyte"),
    ("MiB", "mebibyte"),
    ("GiB", "gibibyte"),
    ("kbps Kbps", "kilobit per second|kilobits per second"),
    ("Mbps mbps", "megabit per second|megabits per second"),
    ("Gbps gbps", "gigabit per second|gigabits per second"),
    ("px", "pixel"),
    ("MP", "megapixel"),
    ("W", "watt"),
    ("kW", "kilowatt"),
    ("MW", "megawatt"),
    ("GW", "gigawatt"),
    ("Wh", "watt hour"),
    ("kWh", "kilowatt hour"),
    ("MWh", "megawatt hour"),
    ("mV", "millivolt"),
    ("V", "volt"),
    ("kV", "kilovolt"),
    ("mA", "milliamp"),
    ("mAh", "milliamp hour"),
    ("Ω", "ohm"),
    ("kJ", "kilojoule"),
    ("cal", "calorie"),
    ("kcal", "kilocalorie"),
    ("hp", "horsepower|horsepower"),
    ("Pa", "pascal"),
    ("hPa", "hectopascal"),
    ("kPa", "kilopascal"),
    ("mmHg", "millimeter of mercury|millimeters of mercury"),
    ("mol", "mole"),
    ("mmol", "millimole"),
    ("dB", "decibel"),
    ("pts", "point"),
];
/// Units of two words, without their periods.
const TWO_WORD_UNITS: [(&str, &str, &str); 7] = [
    ("sq", "ft", "square foot|square feet"),
    ("sq", "mi", "square mile"),
    ("sq", "km", "square kilometer"),
    ("sq", "m", "square meter"),
    ("fl", "oz", "fluid ounce"),
    ("°", "C", "degree Celsius|degrees Celsius"),
    ("°", "F", "degree Fahrenheit|degrees Fahrenheit"),
];
/// Units that are often written with a period.
const DOTTED: &str = "in ft yd yds mi gal qt tsp tbsp oz lb lbs sec secs min mins hr hrs wk wks mo mos yr yrs";
const DURATION_CUES: &str =
    "about after every for in lasted lasts take takes than timeout took under wait waited within";

fn take_symbol<'a>(scanner: &mut Scanner<'a>) -> &'a str {
    let start = *scanner;
    if scanner.take_any("%％‰").is_none() {
        scanner.take_any("°");
        scanner.take_up_to(5, |next| next.is_ascii_alphabetic() || "ºµμΩ".contains(next));
        scanner.attempt(|scanner| require(scanner.take_any("²³23").is_some() && scanner.at_word_end()));
    }
    scanner.since(start)
}

/// Takes a unit's symbol, and gives it with the unit's name.
pub fn take_name<'a>(scanner: &mut Scanner<'a>) -> Option<(&'a str, &'static str)> {
    let symbol = take_symbol(scanner);
    require(!symbol.is_empty() && (!scanner.sees(char::is_alphabetic) || !symbol.ends_with(char::is_alphabetic)))?;
    let two_words = scanner.attempt(|scanner| {
        require(TWO_WORD_UNITS.iter().any(|unit| unit.0 == symbol))?;
        scanner.eat('.');
        require(scanner.eat(' '))?;
        let last = scanner.take_letters();
        TWO_WORD_UNITS.iter().find(|unit| (unit.0, unit.1) == (symbol, last)).map(|unit| (last, unit.2))
    });
    two_words.or_else(|| Some((symbol, name(symbol)?)))
}

/// As `spell::noun` takes it.
pub fn name(symbol: &str) -> Option<&'static str> {
    UNITS.iter().find(|(forms, _)| forms.split(' ').any(|form| form == symbol)).map(|&(_, name)| name)
}

pub fn is_dotted(symbol: &str) -> bool {
    is_listed(DOTTED, symbol)
}

/// Takes the unit after `amount`, and gives its name.
pub fn take(scanner: &mut Scanner, amount: &Amount, context: &Context) -> Option<&'static str> {
    let gap = scanner.take_any(" -");
    let (symbol, name) = take_name(scanner)?;
    let is_duration =
        is_listed(DURATION_CUES, &context.previous) || is_listed("ago left remaining later", scanner.next_word());
    if symbol == "m"
        && gap.is_none()
        && is_duration
        && !is_listed("about for than under within", &context.previous)
        && !is_plural(scanner.next_word())
    {
        return Some("minute");
    }
    let is_unit = match symbol {
        // "1 in 5", but "a 12 in. pan".
        "in" if gap.is_some() => scanner.look(|ahead| ahead.eat_text(". ") && ahead.sees(char::is_lowercase)),
        // "In her 20s" and "B-52s" are plurals.
        "s" if gap.is_none() && amount.decimals.is_empty() => {
            is_duration && amount.whole.len() < 4
                || !(amount.whole.ends_with('0') || context.after_name || context.before == '-')
        }
        // "5m users".
        "m" if gap.is_none() => !is_plural(scanner.next_word()),
        // "120 W 42nd St" and "12 V. Smith".
        "W" | "V" | "L" if gap.is_some() => {
            !scanner.next_visible().is_some_and(|next| next.is_uppercase() || next.is_ascii_digit())
        }
        _ => true,
    };
    let runs_on = symbol.ends_with(char::is_alphabetic) && scanner.sees(|next| next.is_ascii_digit() || next == '\'');
    require(is_unit && !runs_on)?;
    if is_dotted(symbol) {
        take_period_unless(scanner, is_capitalized);
    }
    Some(name)
}
