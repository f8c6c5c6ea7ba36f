//! `synthetic NAME FOLDER [--miniature]`, which `npm run synthetic` starts.

use std::{env, path::Path, process::ExitCode};

use breeze_models::model_names;
use breeze_synthetic::{Size, write};

fn main() -> ExitCode {
    let mut words: Vec<_> = env::args_os().skip(1).collect();
    let is_miniature = words.extract_if(.., |word| word == "--miniature").count() > 0;
    let [name, folder] = &words[..] else {
        eprintln!("Usage: npm run synthetic -- {} DIR [--miniature]", model_names().join("|"));
        return ExitCode::from(2);
    };
    match write(&name.to_string_lossy(), if is_miniature { Size::Miniature } else { Size::Real }, Path::new(folder)) {
        Ok(()) => {
            println!("Wrote {}. Its weights are random: it makes noise, not speech.", folder.display());
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
