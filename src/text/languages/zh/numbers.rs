//! How Mandarin reads numbers.

use crate::{
    characters::is_unspaced,
    context::Context,
    languages::common::{Amount, Habits, Rules, Vocabulary, take_hour, take_minute},
    scanner::{Scanner, require},
};

static VOCABULARY: Vocabulary = Vocabulary {
    symbols: "&=和; +=加; ==等于; ×=乘以; *=乘以; ÷=除以; <=小于; >=大于; ±=正负",
    address_marks: "点,斜杠,艾特,杠,下划线,冒号,问号,等于,和,井号,加,百分号,波浪号",
    range: "到",
    score: "比",
    and: "又",
    ..Vocabulary::NONE
};
/// Before these, 2 is 两.
const MEASURE_WORDS: &str =
    "个位只条张本件台辆次种天周岁名人家块元点小倍份杯瓶双套间座场项部篇首颗支片根把斤米公千万亿百分秒年吨克升";

pub struct Chinese;

impl Habits for Chinese {
    fn vocabulary(&self) -> &'static Vocabulary {
        &VOCABULARY
    }

    fn number(&self, rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
        let own = [year, mobile_number, time].iter().find_map(|rule| scanner.attempt(|scanner| rule(rules, scanner)));
        own.or_else(|| counted(rules, scanner, context))
    }

    fn join(&self, number: String, _: &str) -> String {
        if number == "二" { "两".into() } else { with_two(number) }
    }

    fn short_currency(&self, name: &'static str) -> &'static str {
        if name == "人民币" { "元" } else { name }
    }

    fn fraction(&self, rules: Rules, above: u64, below: u64) -> Option<String> {
        (below > 1).then(|| format!("{}分之{}", rules.count(below), rules.count(above)))
    }

    fn telephone(&self, rules: Rules, group: &str) -> Option<String> {
        Some(rules.digits(group).replace('一', "幺"))
    }
}

/// Digit by digit before 年, also as the first of a range.
fn year(rules: Rules, scanner: &mut Scanner) -> Option<String> {
    let digits = scanner.take_digits();
    let mut ahead = *scanner;
    ahead.attempt(|ahead| require(ahead.take_any("-–~～至到").is_some() && ahead.take_digits().len() == 4));
    ahead.eat(' ');
    // "5000年" is a span of time.
    let is_year = (digits.len() == 4 && (digits < "2200" || !digits.ends_with("00")))
        || (digits.len() == 2 && digits.starts_with('0'));
    (is_year && ahead.eat('年')).then(|| rules.digits(digits))
}

fn mobile_number(rules: Rules, scanner: &mut Scanner) -> Option<String> {
    let digits = scanner.take_digits();
    require(digits.len() == 11 && ("13".."2").contains(&digits) && !digits.ends_with("00000"))?;
    let groups = [&digits[..3], &digits[3..7], &digits[7..]].map(|group| Chinese.telephone(rules, group));
    Some(groups.into_iter().flatten().collect::<Vec<_>>().join("，"))
}

fn time(rules: Rules, scanner: &mut Scanner) -> Option<String> {
    let hour = take_hour(scanner)?;
    let part = |scanner: &mut Scanner| scanner.take_any(":：").and_then(|_| take_minute(scanner));
    let (minute, second) = (part(scanner)?, scanner.attempt(part).unwrap_or(0));
    let part = |value: u64, unit: &str| {
        format!("{}{}{unit}", if (1..10).contains(&value) { "零" } else { "" }, rules.count(value))
    };
    let minute = if minute + second > 0 { part(minute, "分") } else { String::new() };
    let second = if second > 0 { part(second, "秒") } else { String::new() };
    Some(format!("{}点{minute}{second}", Chinese.join(rules.count(hour), "点")))
}

/// A percentage, degrees below zero, or a number before a character.
fn counted(rules: Rules, scanner: &mut Scanner, context: &Context) -> Option<String> {
    let mut amount = Amount::take(rules, scanner, context)?;
    let is_negative = std::mem::take(&mut amount.is_negative);
    let sign = if is_negative { rules.locale.minus() } else { "" };
    if let Some(mark) =
        scanner.attempt(|scanner| scanner.take_any("%％‰").or_else(|| require(scanner.eat_text(" %")).map(|()| '%')))
    {
        return Some(format!("{sign}{}分之{}", if mark == '‰' { '千' } else { '百' }, amount.words(rules, None)));
    }
    if is_negative && scanner.eat_text("°C") {
        return Some(format!("零下{}摄氏度", amount.words(rules, None)));
    }
    let next = scanner.next_visible().filter(|&next| is_unspaced(next));
    require(next.is_some() || amount.scale.is_some())?;
    // The zero of "08月" is only written.
    if amount.whole.len() == 2 && next.is_some_and(|next| "月日号点时".contains(next)) {
        amount.whole = amount.whole.parse::<u64>().ok()?.to_string();
    }
    let is_named = ["分之", "年级"].iter().any(|word| scanner.look(|ahead| ahead.eat_text(word)))
        || "第之".contains(context.before);
    let words = amount.words(rules, None);
    let words = match next {
        _ if is_named => words,
        Some(next) if MEASURE_WORDS.contains(next) => Chinese.join(words, ""),
        _ => with_two(words),
    };
    Some(format!("{sign}{words}"))
}

fn with_two(number: String) -> String {
    let counts_thousands = number.strip_prefix('二').is_some_and(|rest| rest.starts_with(['千', '万', '亿']));
    if counts_thousands { number.replacen('二', "两", 1) } else { number }
}
