//! Classes of characters.

use unicode_normalization::char::is_combining_mark;

/// The digits from 0 to 9.
pub const SUPERSCRIPTS: &str = "⁰¹²³⁴⁵⁶⁷⁸⁹";

/// Han and kana, which are written without spaces.
pub fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3005}'..='\u{3007}' | '\u{3041}'..='\u{3096}' | '\u{309D}'..='\u{309F}'
        | '\u{30A1}'..='\u{30FA}' | '\u{30FC}'..='\u{30FF}' | '\u{31F0}'..='\u{31FF}' | '\u{3400}'..='\u{4DBF}'
        | '\u{4E00}'..='\u{9FFF}' | '\u{F900}'..='\u{FAFF}' | '\u{FF66}'..='\u{FF9D}' | '\u{20000}'..='\u{323AF}')
}

/// Characters that stand for a syllable or more.
pub fn is_wide(character: char) -> bool {
    is_unspaced(character) || matches!(character, '\u{3131}'..='\u{318E}' | '\u{AC00}'..='\u{D7A3}')
}

/// Whether the character continues a word in a script that has spaces.
pub fn is_word_part(character: char) -> bool {
    (character.is_alphanumeric() && !is_unspaced(character)) || is_attached(character)
}

/// Accents, vowel signs and decomposed hangul, which belong to the letter before them.
pub fn is_attached(character: char) -> bool {
    !character.is_ascii()
        && (is_combining_mark(character) || matches!(character, '\u{1160}'..='\u{11FF}' | '\u{FF9E}' | '\u{FF9F}'))
        && !is_invisible(character)
}

pub fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{B}' | '\u{C}' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub fn is_blank(character: char) -> bool {
    character.is_whitespace() && !is_line_end(character)
}

/// Controls, soft hyphens, joiners, direction marks, variation selectors, the keycap and the byte-order mark.
pub fn is_invisible(character: char) -> bool {
    (character.is_control() && !character.is_whitespace())
        || matches!(character, '\u{AD}' | '\u{34F}' | '\u{61C}' | '\u{180E}' | '\u{200B}'..='\u{200F}'
            | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}' | '\u{20E3}' | '\u{FE00}'..='\u{FE0F}' | '\u{FEFF}'
            | '\u{FFF9}'..='\u{FFFC}' | '\u{FFFE}' | '\u{FFFF}' | '\u{E0000}'..='\u{E01EF}')
}

/// Emoji, dingbats, box drawing and private-use icons.
pub fn is_picture(character: char) -> bool {
    matches!(character, '\u{2139}' | '\u{2194}'..='\u{21AA}' | '\u{2300}'..='\u{23FF}' | '\u{2500}'..='\u{2775}'
        | '\u{2794}'..='\u{27BF}' | '\u{2934}' | '\u{2935}' | '\u{2B00}'..='\u{2BFF}' | '\u{E000}'..='\u{F8FF}'
        | '\u{1F000}'..='\u{1FAFF}')
}

/// Ligatures, Roman numeral signs, and circled, full-width, half-width and mathematical forms of letters and digits.
pub fn is_styled(character: char) -> bool {
    matches!(character, '℃' | '℉' | '\u{2160}'..='\u{217F}' | '\u{2080}'..='\u{2089}' | '\u{2460}'..='\u{24EA}'
        | '\u{FB00}'..='\u{FB06}' | '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' | '\u{FF66}'..='\u{FF9D}'
        | '\u{1D400}'..='\u{1D7FF}')
}

/// The value of a Roman numeral in capitals, up to 89. Larger ones are more often words or acronyms.
pub fn roman_value(numeral: &str) -> Option<u64> {
    const ONES: [&str; 10] = ["", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX"];
    const TENS: [&str; 9] = ["", "X", "XX", "XXX", "XL", "L", "LX", "LXX", "LXXX"];
    let candidates = if numeral.starts_with(['I', 'V', 'X', 'L']) { 1..90 } else { 0..0 };
    candidates
        .into_iter()
        .find(|value| numeral.strip_prefix(TENS[value / 10]) == Some(ONES[value % 10]))
        .map(|value| value as u64)
}

/// From the digits of Arabic, Persian, the Indian scripts and Thai.
pub fn plain_digit(character: char) -> Option<char> {
    let mut zeros = [0x660, 0x6F0, 0xE50].into_iter().chain((0x966..=0xDE6).step_by(0x80));
    zeros.find_map(|zero| char::from_digit(u32::from(character).checked_sub(zero)?, 10))
}

pub fn is_capitalized(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
}

/// With one space between words, and none around them.
pub fn single_spaced(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
