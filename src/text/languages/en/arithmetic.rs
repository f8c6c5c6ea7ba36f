//! Arithmetic and algebra in plain text, whose signs all have other uses: a hyphen is also a range or a dash.

use super::{
    abbreviations::LABELLED,
    amount::{Amount, starts_number},
    currency::Currency,
    notation, spell,
};
use crate::{
    characters::{SUPERSCRIPTS, is_capitalized},
    context::{Context, Role},
    scanner::{Scanner, is_listed, look_up, require},
};

/// Words that show a sentence to be about a calculation.
const MATHS_CUES: &str = "solve solving calculate calculating compute evaluate simplify subtract subtracting subtraction \
    equation expression derivative integral polynomial factor expand formula difference equals function";
const RANGE_CUES: &str = "page pages pp pp. ages aged age from between chapters verses lines years days weeks steps items \
    rows serves seats open hours works about around approximately roughly takes take range ranges";
const SCORE_CUES: &str = "score scored won win wins lost loses beat beats defeated led lead leads trailed drew draw tied \
    victory defeat voted vote final record ended finished";
/// Letters that are unknowns more often than anything else.
const UNKNOWNS: &str = "xyzn";
/// What may follow the variable "a" and not the article.
const AFTER_VARIABLE: &str = "is and or equals for when where if then";
const SIGNS: &str = "+-−–*/×÷·^=<>≤≥≠≈";

/// Whether a number that was just taken is part of a calculation.
pub fn is_in_calculation(scanner: &Scanner, context: &Context) -> bool {
    context.last == Role::Operator || scanner.look(calculation_follows)
}

/// The same, or in a sentence about one.
pub fn is_maths(scanner: &Scanner, context: &Context) -> bool {
    context.has_arithmetic || context.has_recent(usize::MAX, MATHS_CUES) || is_in_calculation(scanner, context)
}

/// After an operand: whether operators and operands lead to a sign that only arithmetic has.
fn calculation_follows(scanner: &mut Scanner) -> bool {
    for _ in 0..8 {
        scanner.take_up_to(4, |next| next == ')' || next == '%' || SUPERSCRIPTS.contains(next));
        // A unit, as in "12 eggs - 3 eggs = 9".
        let has_unit = scanner.attempt(|at| require(at.eat(' ') && at.take_letters().len() > 1)).is_some();
        let is_spaced = scanner.eat(' ');
        let Some(sign) = scanner.take_any(SIGNS).or_else(|| scanner.take_any("x").filter(|_| is_spaced)) else {
            return false;
        };
        scanner.take_any("*=");
        scanner.eat(' ');
        if sign == '=' {
            return true;
        } else if !take_operand(scanner) {
            return false;
        } else if "+*×÷^≤≥≠".contains(sign) && !has_unit {
            return true;
        }
    }
    false
}

/// Takes a number, a variable or a product such as `2ab`, with any brackets that open before it.
fn take_operand(scanner: &mut Scanner) -> bool {
    scanner.take_up_to(4, |next| "(-−√".contains(next));
    scanner.attempt(|scanner| Currency::take(scanner).filter(|_| scanner.sees_digit()));
    let has_number = scanner.attempt(Amount::take).is_some();
    let letters = scanner.take_letters();
    match letters.chars().count() {
        0 => has_number,
        1 if has_number => true,
        1 => !scanner.sees(|next| next == '\'') && (!"aAI".contains(letters) || is_after_variable(scanner)),
        2 | 3 if has_number => true,
        _ => {
            is_listed("sqrt sin cos tan log ln exp abs pi", letters)
                || (letters.len() == 2 && scanner.next_visible().is_some_and(|next| "+=^".contains(next)))
        }
    }
}

fn is_after_variable(scanner: &Scanner) -> bool {
    let next = scanner.next_word();
    is_listed(AFTER_VARIABLE, next)
        || (next.is_empty() && !scanner.look(|ahead| ahead.eat(' ') && starts_number(ahead)))
}

pub fn starts_operand(scanner: &Scanner) -> bool {
    scanner.look(|ahead| {
        ahead.eat(' ');
        take_operand(ahead)
    })
}

pub fn follows_operand(context: &Context) -> bool {
    matches!(context.last, Role::Number | Role::Letter | Role::Closer)
}

/// A hyphen, an en dash or a minus sign, which has been taken. `None` if it is punctuation.
pub fn dash(sign: char, scanner: &Scanner, context: &Context) -> Option<&'static str> {
    let (space_before, space_after) = (context.before == ' ', scanner.sees(|next| next == ' '));
    let is_calculated = || {
        context.has_arithmetic
            || context.has_recent(usize::MAX, MATHS_CUES)
            || scanner.look(|ahead| {
                ahead.eat(' ');
                take_operand(ahead) && (calculation_follows(&mut { *ahead }) || states_result(ahead))
            })
    };
    let before_number = scanner.look(|ahead| {
        ahead.eat(' ');
        ahead.take_any("-−");
        starts_number(ahead)
    });
    let is_unary = !space_after && (" \n([=/:~,*^×÷<>+?\"".contains(context.before) || context.last == Role::Operator);
    if context.after_number && before_number && !(is_unary && space_before) {
        // In "978-0" it parts the groups of a number.
        let parts_groups = context.previous.len() == 3
            && context.previous.parse::<u16>().is_ok()
            && scanner.look(|ahead| ahead.take_digits().len() == 1 && ahead.at_word_end());
        return if is_subtraction(sign, scanner, context, is_calculated) {
            Some("minus")
        } else {
            (!parts_groups).then_some("to")
        };
    }
    let before_unknown = scanner.look(|ahead| ahead.take_any(UNKNOWNS).is_some() && ahead.at_word_end());
    let is_minus = if sign == '−' {
        starts_operand(scanner) || follows_operand(context) || is_calculated()
    } else if is_unary || (space_after && context.last == Role::Operator) {
        starts_number(scanner) || (starts_operand(scanner) && (before_unknown || is_calculated()))
    } else if follows_operand(context) && starts_operand(scanner) {
        let after_unknown = context.previous.ends_with(|last| UNKNOWNS.contains(last)) && context.last != Role::Other;
        let after_variable = context.last == Role::Letter
            && !is_capitalized(&context.previous)
            && !is_listed(LABELLED, context.recent.get(1).map_or("", String::as_str));
        let is_plain = !is_capitalized(&context.previous) && !scanner.next_visible().is_some_and(char::is_uppercase);
        // "x-y plane" and "a-z" have no spaces, and "Plan B - 5 steps" has a capital.
        is_calculated()
            || (after_unknown && before_number)
            || (space_before && is_plain && (after_variable || (!before_number && context.last != Role::Closer)))
    } else {
        // "Profit = Revenue - Cost".
        let next = scanner.next_word();
        let between_terms = space_before
            && space_after
            && !context.previous.is_empty()
            && !is_listed("the that this it so which and but i we you", next);
        between_terms
            && ((context.has_equals && (starts_operand(scanner) || !context.after_number || is_capitalized(next)))
                || is_calculation_with_words(scanner, context))
    };
    is_minus.then_some("minus")
}

/// "12 eggs - 3 eggs = 9" and "Revenue - Cost = Profit".
fn is_calculation_with_words(scanner: &Scanner, context: &Context) -> bool {
    let counts = context.recent.iter().take(3).any(|word| word.contains(|digit: char| digit.is_ascii_digit()));
    scanner.look(|ahead| {
        let rest = ahead.take_up_to(40, |next| next.is_alphanumeric() || " $€£%-".contains(next));
        let has_number = rest.trim_start().starts_with(|first: char| !first.is_alphabetic());
        let terms = rest.split('-').all(|term| (1..=3).contains(&term.split_whitespace().count()));
        ahead.take_any("=+*×").is_some() && terms && (has_number || (!counts && rest.trim().len() > 1))
    })
}

/// The "is 6" of "10 - 4 is 6".
fn states_result(scanner: &mut Scanner) -> bool {
    scanner.eat(' ') && is_listed("is equals gives makes leaves", scanner.take_letters()) && scanner.eat(' ') && {
        scanner.take_any("-−");
        starts_number(scanner)
    }
}

/// Between two numbers, where the sign may also make a range or a score.
fn is_subtraction(sign: char, scanner: &Scanner, context: &Context, is_calculated: impl Fn() -> bool) -> bool {
    let value =
        |text: &str| text.trim_matches(|edge: char| !edge.is_ascii_digit()).replace(',', "").parse::<f64>().ok();
    let mut ahead = *scanner;
    ahead.eat(' ');
    let right = ahead.take_up_to(24, |next| next.is_ascii_digit() || "$€£,.".contains(next));
    let (left, right) = (value(&context.previous), value(right));
    let is_bare = !context.previous.contains(char::is_alphabetic)
        && !ahead.sees(char::is_alphabetic)
        && !ahead.sees(|next| next == ':');
    let is_years = left.zip(right).is_some_and(|(left, right)| {
        (1000.0..2200.0).contains(&left) && (right > left || left % 100.0 < right && right < 100.0)
    });
    let is_falling = is_bare && !is_years && left.zip(right).is_some_and(|(left, right)| left >= right);
    let cue = context.recent.get(1).map_or("", String::as_str);
    let has_equals_ahead = || {
        scanner.look(|ahead| {
            ahead.eat(' ');
            take_operand(ahead) && ahead.next_visible() == Some('=')
        })
    };
    let is_asked = context.has_recent(4, "what what's how")
        && (is_listed("is what's", cue) || context.last == Role::Number && cue.ends_with(char::is_numeric));
    if is_listed(RANGE_CUES, cue) && !has_equals_ahead() && !(is_falling && context.has_arithmetic) {
        return false;
    }
    let is_score = context.has_recent(5, SCORE_CUES) || is_capitalized(ahead.next_word());
    (sign == '−' && !is_years) || is_calculated() || is_asked || (is_falling && context.before == ' ' && !is_score)
}

/// `x²`, `10⁻⁶`, `2^8`, `2**8` and `e^x`. An exponent that is no plain number is left for the next token.
pub fn power(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let (is_negative, digits): (bool, String) = if scanner.eat('^') || scanner.eat_text("**") {
        require(follows_operand(context) || context.before.is_alphabetic())?;
        scanner.eat(' ');
        let number = scanner.attempt(|scanner| {
            let is_braced = scanner.eat('{');
            let (is_negative, digits) = (scanner.take_any("-−").is_some(), scanner.take_digits());
            let has_decimals = scanner.look(|ahead| ahead.eat('.') && ahead.sees_digit());
            (!digits.is_empty() && !has_decimals && (!is_braced || scanner.eat('}')))
                .then(|| (is_negative, digits.into()))
        });
        match number {
            Some(number) => number,
            None => {
                return (starts_operand(scanner) || scanner.sees(|next| next == '{')).then(|| "to the power of".into());
            }
        }
    } else {
        let digit = |raised: char| char::from_digit(SUPERSCRIPTS.chars().position(|known| known == raised)? as u32, 10);
        let is_negative = scanner.eat('⁻');
        let digits: String = scanner.take_up_to(8, |next| digit(next).is_some()).chars().filter_map(digit).collect();
        require(!digits.is_empty())?;
        if !follows_operand(context) && !context.before.is_alphabetic() {
            return Some(spell::integer(&digits));
        }
        (is_negative, digits)
    };
    Some(notation::power(&format!("{}{}", if is_negative { "minus " } else { "" }, spell::integer(&digits))))
}

/// A bracket that multiplies or holds an argument, which has been taken.
pub fn opening_bracket(scanner: &Scanner, context: &Context) -> Option<&'static str> {
    let inside = scanner.look(|ahead| {
        Some(ahead.take_up_to(40, |next| next.is_alphanumeric() || " ,.(".contains(next) || SIGNS.contains(next)))
            .filter(|_| ahead.eat(')'))
    });
    let is_expression = || {
        starts_operand(scanner)
            && inside.is_some_and(|inside| inside.split(|next: char| !next.is_alphabetic()).all(|word| word.len() < 3))
    };
    require(context.before != ' ' && is_expression())?;
    let previous = context.previous.as_str();
    if is_listed("f g h p sin cos tan log ln exp", previous) {
        return Some("of (");
    }
    // "401(k)" and "section 2(a)" are names.
    let has_operator = inside?.contains(|next| SIGNS.contains(next));
    (follows_operand(context)
        && (has_operator
            || context.has_arithmetic
            || context.last == Role::Operator
            || context.has_recent(usize::MAX, MATHS_CUES)))
    .then_some("times (")
}

/// The variable "a", which is not the article; the "x" of `3 x 4`; and the names of functions.
pub fn letter(scanner: &mut Scanner, context: &Context) -> Option<String> {
    let word = scanner.take_letters();
    require(!context.before.is_alphabetic() && !scanner.sees(|next| next == '\''))?;
    let words = match word {
        "x" | "X"
            if matches!(context.last, Role::Number | Role::Closer)
                || (context.before == ' ' && counts_units(context)) =>
        {
            let is_spaced_alike = (context.before == ' ') == scanner.sees(|next| next == ' ');
            let is_product = scanner.look(|ahead| {
                ahead.eat(' ');
                (starts_number(ahead) || (context.before == ' ' && ahead.sees(|next| next == '('))) && is_spaced_alike
            });
            require(is_product)?;
            let is_calculated = scanner.look(|ahead| {
                ahead.eat(' ');
                let is_money = !ahead.sees_digit();
                is_money || (take_operand(ahead) && (calculation_follows(&mut { *ahead }) || states_result(ahead)))
            });
            let is_asked = context.has_recent(3, "what what's") || context.has_recent(usize::MAX, MATHS_CUES);
            if is_calculated || is_asked || context.has_arithmetic || context.last == Role::Closer {
                "times"
            } else {
                "by"
            }
        }
        "a" => {
            let is_product = context.after_number && context.before != ' ';
            let before_sign = scanner.look(|ahead| {
                let is_spaced = ahead.eat(' ');
                ahead.take_any("²³^").is_some()
                    || (ahead.take_any(if is_spaced { "+=<>≤≥≠*×/−-" } else { "+=<>≤≥≠*×/−" }).is_some()
                        && is_spaced == ahead.sees(|next| next == ' ')
                        && starts_operand(ahead))
            });
            require(
                scanner.at_word_end()
                    && (is_product || before_sign || (context.last == Role::Operator && is_after_variable(scanner))),
            )?;
            "A"
        }
        "sqrt" => "the square root of",
        _ => look_up(&notation::FUNCTIONS, word)
            .filter(|_| scanner.sees(|next| "(²".contains(next)) && !scanner.look(|ahead| ahead.eat_text("(s)")))?,
    };
    Some(words.into())
}

/// "4 boxes".
fn counts_units(context: &Context) -> bool {
    context.last == Role::Other
        && !context.previous.is_empty()
        && context.recent.get(1).is_some_and(|word| word.ends_with(char::is_numeric))
}

/// The `!` of `5! = 120`, which has been taken.
pub fn is_factorial(scanner: &Scanner, context: &Context) -> bool {
    let is_attached = context.before != ' ' && follows_operand(context) && context.previous != "I";
    is_attached
        && scanner.look(|ahead| {
            let is_spaced = ahead.eat(' ');
            ahead.take_any("=*×/+").is_some()
                || (!is_spaced && ahead.eat(')') && context.has_arithmetic)
                || (is_spaced
                    && is_listed("is equals", ahead.take_letters())
                    && !ahead.since(*scanner).contains(char::is_uppercase))
        })
}
