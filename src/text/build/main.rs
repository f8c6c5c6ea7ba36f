//! Compiles the misaki dictionaries into the tables that `phonemes/` embeds.

mod alignment;
mod dictionary;
mod encoding;
#[path = "../phonemes/format.rs"]
mod format;
#[path = "../phonemes/inflection.rs"]
mod inflection;
mod sound_model;
#[path = "../phonemes/table.rs"]
mod table;

use std::{
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
};

use format::Dialect;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// One word in this many is kept from the sound model's training, for its accuracy test.
const HELD_OUT_INTERVAL: usize = 50;

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build");
    let source = pinned_source::locate("misaki-rs")?.join("data");
    let output = PathBuf::from(env::var("OUT_DIR")?);
    compile_dialect(Dialect::American, "us", &source, &output)?;
    compile_dialect(Dialect::British, "gb", &source, &output)
}

fn compile_dialect(dialect: Dialect, name: &str, source: &Path, output: &Path) -> Result<()> {
    let gold = dictionary::read(&source.join(format!("{name}_gold.json")))?;
    let silver = dictionary::read(&source.join(format!("{name}_silver.json")))?;

    // Only the gold entries teach: the silver ones are themselves the output of rules.
    let mut training = Vec::new();
    let mut held_out = String::new();
    for (index, (word, sounds)) in dictionary::plain_words(&gold).into_iter().enumerate() {
        if index % HELD_OUT_INTERVAL == 0 {
            held_out += &format!("{word} {sounds}\n");
        } else {
            training.push((word, sounds));
        }
    }
    let (graphones, model) = sound_model::train(&alignment::align(&training)?)?;
    fs::write(output.join(format!("{name}.graphones")), graphones)?;
    fs::write(output.join(format!("{name}.ngrams")), model)?;
    fs::write(output.join(format!("{name}.held-out")), held_out)?;

    let (codes, entries) = encoding::encode(&dictionary::merge(gold, silver, dialect)?)?;
    fs::write(output.join(format!("{name}.codes")), codes)?;
    Ok(fs::write(output.join(format!("{name}.dictionary")), entries)?)
}
