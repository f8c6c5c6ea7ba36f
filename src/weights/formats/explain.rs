//! Says what a file is, when it is not the model that was hoped for.

use std::path::Path;

use breeze_error::{Error, Result, error};
use breeze_system::MappedFile;

use super::{gguf::Gguf, onnx::Onnx, recognise::Format, safetensors};

/// The error for a path that no model family accepts: what is wrong with the file, or else what it holds.
pub fn explain_unrecognised(path: &Path) -> Error {
    match describe(path) {
        Ok(found) => error!(
            ModelInvalid,
            "{} is {found}, not a speech model that breeze-tts can run. Pass a supported model's name, its GGUF \
             file, or its checkpoint as published.",
            path.display()
        ),
        Err(fault) => fault,
    }
}

fn describe(path: &Path) -> Result<String> {
    if path.is_dir() {
        return Ok("a folder with no known checkpoint in it".into());
    }
    let format = Format::of(MappedFile::open(path)?.as_ref());
    match format {
        Format::Gguf => {
            if let Some(architecture) = Gguf::open(path)?.metadata().optional::<&str>("general.architecture")? {
                return Ok(format!("a GGUF file of the architecture \"{architecture:.64}\""));
            }
        }
        Format::Safetensors => drop(safetensors::open(path)?),
        Format::Onnx => drop(Onnx::open(path)?),
        Format::Zip | Format::Npy | Format::Json | Format::Unknown => {}
    }
    Ok(format.description().into())
}
