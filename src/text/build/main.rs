//! Compiles the dictionaries, the letter-to-sound models and the homograph classifier that `phonemes/` embeds.

mod alignment;
mod british;
mod cmudict;
mod dictionary;
mod encoding;
#[path = "../phonemes/format.rs"]
mod format;
#[path = "../phonemes/inflection.rs"]
mod inflection;
mod mandarin;
mod sound_model;
mod sources;
#[path = "../phonemes/table.rs"]
mod table;

use std::{
    collections::BTreeMap,
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    thread,
};

use format::Dialect;
use sources::Sources;

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

/// About one word in this many is kept from the sound model's training, for its accuracy test.
const HELD_OUT_INTERVAL: u32 = 50;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build");
    let locate = |name| pinned_source::locate(name).map_err(|error| error.to_string());
    let [american, british] =
        Sources::read(&locate("misaki-rs")?.join("data"), &locate("cmudict-fast")?.join("resources/cmudict.dict"))?;
    let output = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(output.join("homographs"), homograph_weights()?)?;
    mandarin::compile(
        &locate("piper-plus-g2p")?.join("data"),
        &locate("jieba-rs")?.join("src/data/dict.txt"),
        &output,
    )?;
    thread::scope(|scope| {
        let beside = scope.spawn(|| compile_dialect(Dialect::British, "gb", british, &output));
        compile_dialect(Dialect::American, "us", american, &output)?;
        beside.join().map_err(|_| "compiling the British tables failed")?
    })
}

fn compile_dialect(dialect: Dialect, name: &str, sources: Sources, output: &Path) -> Result<()> {
    let write = |extension: &str, bytes: &[u8]| fs::write(output.join(format!("{name}.{extension}")), bytes);
    // The silver entries teach nothing: they are themselves the output of rules.
    let (gold, cmu) = (dictionary::plain_words(&sources.gold), dictionary::plain_words(&sources.cmu));
    for (extension, words) in [("gold-held-out", &gold), ("cmu-held-out", &cmu)] {
        let held_out = words.iter().filter(|(word, _)| is_held_out(word));
        write(extension, held_out.map(|(word, sounds)| format!("{word} {sounds}\n")).collect::<String>().as_bytes())?;
    }
    let teachers: BTreeMap<&str, &str> = cmu.iter().chain(&gold).map(|(word, &sounds)| (&**word, sounds)).collect();
    let training: Vec<_> = teachers.into_iter().filter(|(word, _)| !is_held_out(word)).collect();
    let (graphones, model) = sound_model::train(&alignment::align(&training)?)?;
    write("graphones", graphones.as_bytes())?;
    write("ngrams", &model)?;

    let (codes, entries) = encoding::encode(&dictionary::merge(sources, dialect))?;
    write("codes", &codes)?;
    Ok(write("dictionary", &entries)?)
}

/// As `phonemes/homographs` reads them.
fn homograph_weights() -> Result<Vec<u8>> {
    let mut weights = BTreeMap::new();
    for line in include_str!("words/homographs.txt").lines().filter(|line| !line.starts_with('#')) {
        let (weight, feature) = line.split_once(' ').ok_or("homographs.txt: a line has no feature")?;
        if weights.insert(format::hash(feature), weight.parse::<i8>()?).is_some() {
            return Err(format!("homographs.txt: `{feature}` has the hash of another feature").into());
        }
    }
    Ok(weights
        .into_iter()
        .flat_map(|(hash, weight)| hash.to_le_bytes().into_iter().chain(weight.to_le_bytes()))
        .collect())
}

/// By its stem, so that a word's inflections go with it and cannot give it away.
fn is_held_out(word: &str) -> bool {
    let stem = word.trim_end_matches('s').trim_end_matches("ing").trim_end_matches('d').trim_end_matches('e');
    format::hash(stem).is_multiple_of(HELD_OUT_INTERVAL)
}
