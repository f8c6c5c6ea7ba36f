//! For watermark.py: `WEIGHTS CHUNK FILE...` marks files of 24 kHz `f32` samples in place, CHUNK samples at a time.

use std::{error::Error, fs, sync::Arc};

use breeze_hub::{Hub, HubOptions};
use breeze_models::{
    Context,
    chatterbox::watermark::{WatermarkChoice, Watermarker},
};
use breeze_runtime::{Compute, Device, Session};
use breeze_task::{Control, Pacer, Phase, run_to_end};
use breeze_weights::{
    Loader,
    formats::gguf::{Gguf, GgufWriter},
};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [weights, chunk, files @ ..] = &arguments[..] else { return Err("Usage: WEIGHTS CHUNK FILE...".into()) };
    let (folder, cpu, control) = (tempfile::tempdir()?, Device::cpu()?, Control::default());
    let empty_model = folder.path().join("empty.gguf");
    GgufWriter::new().write(&empty_model, Phase::Convert, &control)?;
    let watermarker = Watermarker::load(&Loader::new(Arc::new(Gguf::open(&empty_model)?), cpu))?;
    let session = Session::new(Arc::new(Compute::new(cpu, 1)?), Arc::new(Pacer::new(control)));
    let context =
        Context { session, hub: Hub::new(HubOptions { cache_dir: None, offline: true }), folder: None, voices: None };
    let mut stream = run_to_end(watermarker.stream(Some(&WatermarkChoice::Weights(weights.into())), &context))?;
    for file in files {
        let samples: Vec<f32> = fs::read(file)?.as_chunks().0.iter().copied().map(f32::from_ne_bytes).collect();
        let mut marked = Vec::new();
        for chunk in samples.chunks(chunk.parse()?) {
            marked.extend(run_to_end(stream.push(chunk.into()))?);
        }
        marked.extend(run_to_end(stream.finish())?);
        fs::write(file, bytemuck::cast_slice(&marked))?;
    }
    Ok(())
}
