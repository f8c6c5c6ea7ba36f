//! Writing that imitates speech: "shhh", "nooo" and "w-w-what".

use super::{
    format::is_vowel,
    grammar::{is_among, is_function_word},
};

/// With each doubled letter written once. The same in both dialects, but for the r.
#[rustfmt::skip]
const NOISES: [(&str, &str); 24] = [
    ("sh", "ʃ"), ("br", "bˈɜɹ"), ("gr", "ɡˈɜɹ"), ("hm", "hˈəm"), ("m", "ˈəm"), ("mhm", "əmhˈəm"), ("pst", "pst"),
    ("pf", "pˈəf"), ("pft", "pˈəft"), ("z", "z"), ("s", "s"), ("bz", "bˈʌz"), ("tsk", "tˈɪsk"), ("psh", "pʃ"),
    ("ah", "ˈɑ"), ("aw", "ˈɔ"), ("ew", "ˈiu"), ("uh", "ˈʌ"), ("um", "ˈʌm"), ("er", "ˈɜɹ"), ("argh", "ˈɑɹɡ"),
    ("ugh", "ˈʌɡ"), ("pr", "pˈɜɹ"), ("hmph", "hˈʌmf"),
];
/// Noises as they are written without a letter three times over.
const SHORT_NOISES: &str = "shh brr grr hm hmm mhm mmhm mhmm psst pff pfft bzz tsk psh pssh aww eww uhh umm hmph";
/// Besides function words, those that people trip over.
const STAMMERED: &str = "why where thank thanks sorry hello hi hey yes yeah stop wait help okay sure well maybe really \
    there here go come look good right leave thought mister";

/// The American phonemes of a noise. `word` is in lower case.
pub fn noise(word: &str) -> Option<&'static str> {
    let is_noise = is_among(word, SHORT_NOISES) || runs(word).any(|run| run.len() > 2);
    let once: String = runs(word).map(|run| char::from(run[0])).collect();
    NOISES.iter().find(|(written, _)| is_noise && *written == once).map(|&(_, sounds)| sounds)
}

/// The words that one with a drawn-out letter may be, likeliest first: "so" for "sooo" and "cool" for "coool".
pub fn undrawn(word: &str) -> Vec<String> {
    if !runs(word).any(|run| run.len() > 2) || runs(word).count() < 2 {
        return Vec::new();
    }
    let shortened = |most: usize| -> String {
        let kept = runs(word).flat_map(|run| &run[..if run.len() > 2 { most } else { run.len() }]);
        kept.copied().map(char::from).collect()
    };
    let ends_drawn = runs(word).last().is_some_and(|run| run.len() > 2 && !b"lsfz".contains(&run[0]));
    let is_doubled_often = runs(word).any(|run| run.len() > 2 && b"oelsfz".contains(&run[0]));
    let order = if is_doubled_often && !ends_drawn && !is_among(&shortened(1), "yes please help stop love what") {
        [2, 1]
    } else {
        [1, 2]
    };
    order.map(shortened).into()
}

fn runs(word: &str) -> impl Iterator<Item = &[u8]> {
    word.as_bytes().chunk_by(u8::eq)
}

/// The number of false starts in a word such as "w-w-what", and the word itself. "T-test" has none.
pub fn stammer(word: &str) -> Option<(usize, &str)> {
    let (starts, whole) = word.rsplit_once('-')?;
    let lower_case = whole.to_ascii_lowercase();
    let is_start = |start: &str| {
        (1..whole.len().min(4)).contains(&start.len()) && lower_case.starts_with(&start.to_ascii_lowercase())
    };
    let count = starts.split('-').count();
    let is_likely = count > 1 || is_function_word(&lower_case) || is_among(&lower_case, STAMMERED);
    (is_likely && starts.split('-').all(is_start)).then_some((count, whole))
}

/// The first sound of a word, said alone.
pub fn false_start(sounds: &str) -> String {
    match sounds.chars().find(|sound| !"ˈˌ".contains(*sound)) {
        Some(first) if !is_vowel(first) => format!("{first}ə"),
        first => first.into_iter().collect(),
    }
}
