//! A made-up vocabulary.

/// `count` strings of two or more of the letters, shortest first, and their merges, about
/// two each, as real vocabularies have.
pub fn made_up_words(letters: &str, count: usize) -> (Vec<String>, Vec<String>) {
    let (mut words, mut merges): (Vec<String>, _) = (letters.chars().map(String::from).collect(), Vec::new());
    let letter_count = words.len();
    for index in 0..count {
        let word = format!("{}{}", words[index / letter_count], words[index % letter_count]);
        let cuts = word.char_indices().skip(1).map(|(at, _)| word.split_at(at));
        merges.extend(cuts.take(2).map(|(left, right)| format!("{left} {right}")));
        words.push(word);
    }
    (words.split_off(letter_count), merges)
}
