//! Mandarin's syllables, and the symbols that Kokoro knows them by.

#[rustfmt::skip]
const INITIALS: [(&str, &str); 21] = [
    ("zh", "ꭧ"), ("ch", "ꭧʰ"), ("sh", "ʂ"), ("b", "p"), ("p", "pʰ"), ("m", "m"), ("f", "f"), ("d", "t"), ("t", "tʰ"),
    ("n", "n"), ("l", "l"), ("g", "k"), ("k", "kʰ"), ("h", "x"), ("j", "ʨ"), ("q", "ʨʰ"), ("x", "ɕ"), ("r", "ɻ"),
    ("z", "ʦ"), ("c", "ʦʰ"), ("s", "s"),
];
/// With `v` for `ü`. A nasal at the end comes after the tone.
#[rustfmt::skip]
const FINALS: [(&str, &str); 40] = [
    ("a", "a"), ("ai", "ai"), ("an", "an"), ("ang", "aŋ"), ("ao", "au"), ("e", "ɤ"), ("ei", "ei"), ("en", "ən"), ("eng", "əŋ"),
    ("er", "ɚ"), ("i", "i"), ("ia", "ja"), ("ian", "jɛn"), ("iang", "jaŋ"), ("iao", "jau"), ("ie", "je"), ("in", "in"),
    ("ing", "iŋ"), ("io", "jɔ"), ("iong", "jʊŋ"), ("iou", "jou"), ("iu", "jou"), ("o", "wo"), ("ong", "ʊŋ"), ("ou", "ou"),
    ("u", "u"), ("ua", "wa"), ("uai", "wai"), ("uan", "wan"), ("uang", "waŋ"), ("uei", "wei"), ("ui", "wei"), ("uen", "wən"),
    ("un", "wən"), ("ueng", "wəŋ"), ("uo", "wo"), ("v", "y"), ("ve", "ɥe"), ("van", "ɥɛn"), ("vn", "yn"),
];
const TONES: [&str; 5] = ["→", "↗", "↓", "↘", ""];

#[derive(Clone, Copy, PartialEq)]
pub struct Syllable<'a> {
    pub letters: &'a str,
    /// From 1 to 4, or 5 for the neutral one.
    pub tone: u8,
}

impl<'a> Syllable<'a> {
    /// Such as `hao3`.
    pub fn parse(numbered: &'a str) -> Option<Self> {
        let letters = numbered.strip_suffix(['1', '2', '3', '4', '5'])?;
        Some(Self { letters, tone: numbered.as_bytes()[letters.len()] - b'0' })
    }

    /// `None` if Mandarin has no such syllable.
    pub fn symbols(self) -> Option<String> {
        let tone = TONES.get(usize::from(self.tone).checked_sub(1)?)?;
        let sounds = match self.letters {
            "o" => "ɔ".into(),
            "m" | "n" | "ng" | "hm" | "hng" => return Some(self.letters.replace("ng", "ŋ") + tone),
            letters => sounds(&letters.replace('ü', "v"))?,
        };
        let (open, nasal) = sounds.split_at(sounds.trim_end_matches(['n', 'ŋ']).len());
        Some(format!("{open}{tone}{nasal}"))
    }
}

fn sounds(letters: &str) -> Option<String> {
    let (initial, sound) = INITIALS.into_iter().find(|(initial, _)| letters.starts_with(initial)).unwrap_or(("", ""));
    let rest = &letters[initial.len()..];
    // Spelling hides a `ü` after four letters, and writes `y` and `w` where there is no initial.
    let rewritten = [("yu", "v"), ("yi", "i"), ("y", "i"), ("wu", "u"), ("w", "u")];
    let rest = match rewritten.iter().find(|(start, _)| rest.starts_with(start)) {
        Some((start, meant)) => rest.replacen(start, meant, 1),
        None if ["j", "q", "x"].contains(&initial) && rest.starts_with('u') => rest.replacen('u', "v", 1),
        None if rest == "i" && ["zh", "ch", "sh", "r", "z", "c", "s"].contains(&initial) => {
            return Some(format!("{sound}ɨ"));
        }
        None => rest.replace("ue", "ve"),
    };
    FINALS.iter().find(|(written, _)| *written == rest).map(|(_, ending)| format!("{sound}{ending}"))
}
