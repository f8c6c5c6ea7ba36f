//! Says an American pronunciation the British way. The spelling tells apart the vowels that American speech merges.

use super::{alignment::Graphone, format::is_vowel};

/// One phoneme of a word.
#[derive(Clone, Copy)]
struct Sound<'a> {
    symbol: char,
    stress: Option<char>,
    /// The word's letters, from the first of those that spell this sound.
    letters: &'a str,
    /// The letter before them.
    letter_before: Option<u8>,
}

/// `graphones` are those of `word`, or none if it could not be aligned.
pub fn from_american(word: &str, american: &str, graphones: &[Graphone]) -> String {
    let sounds = sounds_of(word, american, graphones);
    let mut british = String::new();
    let mut rest = &sounds[..];
    while let [sound, after @ ..] = rest {
        // The British dictionary marks no second stress after the main one.
        british.extend(sound.stress.filter(|&stress| stress == 'ˈ' || !british.contains('ˈ')));
        let has_r = is_vowel(sound.symbol) && after.first().is_some_and(|next| next.symbol == 'ɹ');
        let is_r_silent = has_r && !after.get(1).is_some_and(|next| is_vowel(next.symbol));
        let previous = sounds[..sounds.len() - rest.len()].last().map(|previous| previous.symbol);
        let changed = match (is_r_silent, has_r) {
            (true, _) => before_silent_r(sound),
            (_, true) => before_spoken_r(sound).or_else(|| elsewhere(sound, previous, after)),
            _ => elsewhere(sound, previous, after),
        };
        match changed {
            Some(symbols) => british += symbols,
            None => british.push(sound.symbol),
        }
        rest = &after[usize::from(is_r_silent)..];
    }
    british
}

fn sounds_of<'a>(word: &'a str, american: &str, graphones: &[Graphone]) -> Vec<Sound<'a>> {
    let is_stress = |symbol: &char| "ˈˌ".contains(*symbol);
    let count = |sounds: &str| sounds.chars().filter(|symbol| !is_stress(symbol)).count();
    let mut owners = graphones.iter().enumerate().flat_map(|(index, (_, sounds))| vec![index; count(sounds)]);
    let (mut sounds, mut stress) = (Vec::new(), None);
    for symbol in american.chars() {
        if is_stress(&symbol) {
            stress = Some(symbol);
            continue;
        }
        // With no alignment, a word's "o" is taken to spell any vowel that it could.
        let mut start = owners.next().or_else(|| word.find('o')).unwrap_or(0);
        while start > 0
            && graphones.get(start - 1).is_some_and(|&(letter, own)| own.is_empty() && b"aeiou".contains(&letter))
        {
            start -= 1;
        }
        let letter_before = start.checked_sub(1).map(|before| word.as_bytes()[before]);
        sounds.push(Sound { symbol, stress: stress.take(), letters: &word[start..], letter_before });
    }
    sounds
}

impl Sound<'_> {
    fn is_spelled(&self, spellings: &[&str]) -> bool {
        spellings.iter().any(|spelling| self.letters.starts_with(spelling))
    }
}

fn before_silent_r(sound: &Sound) -> Option<&'static str> {
    Some(match sound.symbol {
        'ɑ' | 'æ' => "ɑː",
        'ɔ' | 'O' => "ɔː",
        'ɜ' | 'ʌ' => "ɜː",
        'ɛ' | 'A' => "ɛː",
        'ɪ' | 'i' => "ɪə",
        'ʊ' | 'u' => "ʊə",
        'I' => "Iə",
        'W' => "Wə",
        'Y' => "Yə",
        _ => return None,
    })
}

fn before_spoken_r(sound: &Sound) -> Option<&'static str> {
    Some(match sound.symbol {
        'ɛ' if sound.is_spelled(&["ai", "ea", "ei", "are", "ary", "aria", "ario", "ariu", "arah"]) => "ɛː",
        'ɛ' if sound.is_spelled(&["a"]) => "a",
        'ɜ' if sound.is_spelled(&["urr", "our", "or"]) => "ʌ",
        'ɜ' => "ɜː",
        'ɔ' if sound.is_spelled(&["orr", "arr", "ori"]) && !sound.is_spelled(&["oria", "orie", "orin", "orio"]) => "ɒ",
        'ɔ' => "ɔː",
        'ɪ' | 'i' if sound.stress.is_some() && sound.is_spelled(&["e", "ie"]) => "ɪə",
        'ʊ' => "ʊə",
        _ => return None,
    })
}

fn elsewhere(sound: &Sound, previous: Option<char>, after: &[Sound]) -> Option<&'static str> {
    let next: String = after.iter().take(2).map(|next| next.symbol).collect();
    let before_vowel = next.starts_with(is_vowel);
    let is_stressed = sound.stress.is_some();
    let after_w = previous == Some('w') && sound.letter_before != Some(b'u') || sound.letter_before == Some(b'q');
    Some(match sound.symbol {
        'ɾ' if sound.is_spelled(&["d"]) => "d",
        'ɾ' | 'ʔ' => "t",
        'O' => "Q",
        'ᵻ' => "ɪ",
        'æ' if sound.stress == Some('ˈ') && ["ft", "sk", "st", "nʧ", "θ"].contains(&&*next) => "ɑː",
        'æ' => "a",
        'ɑ' if sound.is_spelled(&["au", "aw"]) => "ɔː",
        'ɑ' if sound.is_spelled(&["o", "en"]) || after_w => "ɒ",
        'ɑ' if sound.stress == Some('ˈ') || next.is_empty() => "ɑː",
        'ɑ' => "a",
        'ɔ' if (sound.is_spelled(&["o"]) && !sound.is_spelled(&["oa", "ough"]))
            || (after_w && next.starts_with(['n', 'ʃ', 'ʧ'])) =>
        {
            "ɒ"
        }
        'ɔ' => "ɔː",
        'u' if matches!(previous, Some('t' | 'd' | 'n')) && sound.is_spelled(&["u", "ew", "eu"]) && is_stressed => {
            "juː"
        }
        'u' if before_vowel && !is_stressed => "ʊ",
        'u' => "uː",
        'i' if is_stressed => "iː",
        'i' if next.is_empty() || next == "z" => "i",
        'i' => "ɪ",
        'ə' if previous == Some('j') && sound.is_spelled(&["u"]) && next != "s" => "ʊ",
        'ə' if sound.is_spelled(&["i", "y"]) && !sound.is_spelled(&["io", "ia", "ie", "ir", "yr"]) => "ɪ",
        'ə' if sound.is_spelled(&["e"]) && !next.starts_with(['l', 'n', 'm', 'ɹ']) && !next.is_empty() => "ɪ",
        _ => return None,
    })
}
