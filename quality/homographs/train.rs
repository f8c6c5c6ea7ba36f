//! Trains the homograph classifier, and writes `src/text/build/words/homographs.txt`.
//!
//!     cargo run --release -p breeze-text --example train-homographs -- FOLDER
//!
//! FOLDER holds `train.tsv` of the Wikipedia homograph data (Gorman, Mazovetskiy and Nikolaev, 2018; Apache-2.0). Every
//! tenth sentence is left out, for `npm run sets` to measure. An encyclopedia has few commands and no small talk, so
//! `sentences.txt` and [`FRAMES`] add those. Both are model-labelled.

use std::{collections::BTreeMap, error::Error, fmt::Write, fs, path::Path};

use breeze_text::{
    Splitter, TextOptions,
    phonemes::homographs::{self, OTHER_PAIRS, VERB_PAIRS},
};

const HELD_OUT_INTERVAL: usize = 10;
const FOLDS: usize = 5;
const ROUNDS: usize = 400;
const LEARNING_RATE: f32 = 0.5;
/// Penalties on a weight's size, and on its square. The first sets the number of weights.
const SPARSITY: f32 = 0.08;
const SHRINKAGE: f32 = 0.15;
/// Steps of a stored weight in one nat.
const WEIGHT_STEPS: f32 = 12.0;

/// Senses that are a word's second reading, besides those of the verb pairs whose names hold "vrb".
const SECOND_SENSES: &str = "affect aged_adj august_adj axes_nou-vrb bass_corp blessed_adj bologna bow_nou-ship \
    celtic_adj-nou-sports compress content_adj-nou-vrb invalid_nou isolate jesus_es job_bible lead_nou learned_adj \
    mate_nou minute_adj mobile_geo nestle_nam pasty_nou polish_geo ravel_nam read_past reading_geo row_2 rodeo_geo \
    sake_jp sow_nou transform";
/// Places where any verb pair is a verb (`@/2`), or is none (`@/1`).
const FRAMES: [&str; 14] = [
    "Please @/2 it.",
    "@/2 the first one.",
    "@/2 your own now!",
    "I @/2 them every day.",
    "Can you @/2 this for me?",
    "We @/2.",
    "Don't @/2 that.",
    "They will @/2 soon.",
    "Let's @/2 now.",
    "I want to @/2 it.",
    "The @/1 is here.",
    "That was a good @/1.",
    "Is this your @/1?",
    "Thanks for the @/1.",
];
/// A frame is repeated for every word, so each counts for little.
const FRAME_WEIGHT: f32 = 0.3;
const OWN_SENTENCE_WEIGHT: f32 = 2.0;

struct Example {
    features: Vec<String>,
    is_second: bool,
    weight: f32,
}

fn is_verb_pair(word: &str) -> bool {
    VERB_PAIRS.split(' ').any(|pair| pair == word)
}

/// The features of the word at byte `start`, in the text as it is spoken.
fn features_at(text: &str, start: usize) -> Option<Vec<String>> {
    let mut splitter = Splitter::new(TextOptions::default());
    splitter.push(text);
    splitter.finish();
    let start = text.get(..start)?.encode_utf16().count();
    std::iter::from_fn(|| splitter.next_piece()).find_map(|piece| {
        let word = piece.words.iter().find(|word| word.source.start == start)?;
        Some(homographs::features(&piece.spoken, word.spoken.start)).filter(|features| !features.is_empty())
    })
}

fn wikipedia(folder: &Path) -> Result<Vec<Example>, Box<dyn Error>> {
    let mut examples = Vec::new();
    for (row, line) in fs::read_to_string(folder.join("train.tsv"))?.lines().skip(1).enumerate() {
        let unquote = |field: &str| {
            field.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(field).replace("\"\"", "\"")
        };
        let [word, sense, sentence, start, _] = &line.split('\t').map(unquote).collect::<Vec<_>>()[..] else {
            return Err(format!("train.tsv: row {row} does not have five fields").into());
        };
        let is_verb = is_verb_pair(word) && sense.contains("vrb") && sense != "wound_nou-vrb";
        let is_second = is_verb || SECOND_SENSES.split(' ').any(|second| second == sense);
        // Inside a word with a hyphen, the classifier is not asked.
        let features = features_at(sentence, start.parse()?).filter(|features| features.contains(word));
        if let Some(features) = features.filter(|_| row % HELD_OUT_INTERVAL != 0) {
            examples.push(Example { features, is_second, weight: 1.0 });
        }
    }
    Ok(examples)
}

/// In `marked`, `/1` or `/2` follows each homograph and names its reading.
fn labelled(marked: &str, weight: f32) -> Vec<Example> {
    let (mut text, mut places) = (String::new(), Vec::new());
    for (index, part) in marked.split('/').enumerate() {
        if index > 0 {
            places.push((text.trim_end_matches(char::is_alphabetic).len(), part.starts_with('2')));
        }
        text += &part[index.min(1)..];
    }
    let example = |(start, is_second)| Some(Example { features: features_at(&text, start)?, is_second, weight });
    places.into_iter().filter_map(example).collect()
}

fn everyday() -> Vec<Example> {
    let lines = include_str!("sentences.txt").lines().filter(|line| !line.starts_with('#'));
    let mut examples: Vec<_> = lines.flat_map(|line| labelled(line, OWN_SENTENCE_WEIGHT)).collect();
    let is_plain_form =
        |word: &&str| (!word.ends_with('s') || word.ends_with("ss")) && !["dove", "moped", "wound"].contains(word);
    for word in VERB_PAIRS.split(' ').filter(is_plain_form) {
        let capitalized = word[..1].to_uppercase() + &word[1..];
        for frame in FRAMES {
            let text = frame.replace('@', if frame.starts_with('@') { &capitalized } else { word });
            examples.extend(labelled(&text, FRAME_WEIGHT));
        }
    }
    examples
}

/// Logistic regression, by proximal AdaGrad over all the examples at once.
fn train<'a>(examples: &[&'a Example]) -> BTreeMap<&'a str, i8> {
    let mut numbers = BTreeMap::new();
    let mut number = |feature: &'a String| {
        let next = numbers.len();
        *numbers.entry(feature.as_str()).or_insert(next)
    };
    let rows: Vec<Vec<usize>> =
        examples.iter().map(|example| example.features.iter().map(&mut number).collect()).collect();
    let (mut weights, mut squares) = (vec![0.0_f32; numbers.len()], vec![1e-3_f32; numbers.len()]);
    for _ in 0..ROUNDS {
        let mut slopes: Vec<f32> = weights.iter().map(|weight| SHRINKAGE * weight).collect();
        for (example, row) in examples.iter().zip(&rows) {
            let score: f32 = row.iter().map(|&feature| weights[feature]).sum();
            let error = 1.0 / (1.0 + (-score).exp()) - f32::from(example.is_second);
            row.iter().for_each(|&feature| slopes[feature] += example.weight * error);
        }
        for ((weight, square), slope) in weights.iter_mut().zip(&mut squares).zip(slopes) {
            *square += slope * slope;
            let step = LEARNING_RATE / square.sqrt();
            let moved = *weight - step * slope;
            *weight = (moved.abs() - step * SPARSITY).max(0.0).copysign(moved);
        }
    }
    let stored = numbers.into_iter().map(|(feature, number)| (feature, (weights[number] * WEIGHT_STEPS).round() as i8));
    // A word's own entry also says that the classifier knows it.
    let is_word = |feature: &str| is_verb_pair(feature) || OTHER_PAIRS.split(' ').any(|pair| pair == feature);
    stored.filter(|&(feature, weight)| weight.unsigned_abs() > 1 || is_word(feature)).collect()
}

fn is_right(weights: &BTreeMap<&str, i8>, example: &Example) -> bool {
    let score: i32 =
        example.features.iter().filter_map(|feature| weights.get(&**feature)).map(|&weight| i32::from(weight)).sum();
    (score > 0) == example.is_second
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args().nth(1).ok_or("Name the folder that holds train.tsv")?;
    let (public, own) = (wikipedia(Path::new(&folder))?, everyday());
    let mut right = 0;
    for fold in 0..FOLDS {
        let part =
            |is_tested: bool| public.iter().enumerate().filter(move |(index, _)| (index % FOLDS == fold) == is_tested);
        let weights = train(&part(false).map(|(_, example)| example).chain(&own).collect::<Vec<_>>());
        right += part(true).filter(|(_, example)| is_right(&weights, example)).count();
    }
    println!(
        "Cross-validation: {right} of {} right ({:.1}%)",
        public.len(),
        100.0 * right as f64 / public.len() as f64
    );

    let weights = train(&public.iter().chain(&own).collect::<Vec<_>>());
    let mut file = String::from(
        "# The homograph classifier: a weight, then its feature. quality/homographs/train.rs writes this file.\n\
         # Trained on the Wikipedia homograph data (Gorman, Mazovetskiy and Nikolaev, 2018; Apache-2.0).\n",
    );
    weights.iter().try_for_each(|(feature, weight)| writeln!(file, "{weight} {feature}"))?;
    println!("{} weights", weights.len());
    Ok(fs::write(Path::new(env!("CARGO_MANIFEST_DIR")).join("build/words/homographs.txt"), file)?)
}
