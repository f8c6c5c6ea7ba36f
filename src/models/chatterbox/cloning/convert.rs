//! From the makers' files, or tts-cpp's, to the tensors `clone.*`, which are always F32.

use breeze_error::Result;
use breeze_runtime::DType;
use breeze_weights::{
    formats::{gguf::GgufWriter, open_tensors},
    source::{SourceTensor, fold_batch_norm},
};

use super::{
    config::Config,
    layout::{self, Entry, Kind, PREFIXES, VOICE_ENCODER},
};
use crate::{
    Checkpoint,
    chatterbox::source::{Part, Source},
};

/// Adds nothing if the files lack one of the models, as tts-cpp's may.
pub fn convert(checkpoint: &Checkpoint, source: &Source, writer: &mut GgufWriter) -> Result<()> {
    let own_file = checkpoint.path(source.variant.weight_files()[2]).ok();
    let own_file = own_file.map(open_tensors).transpose()?.map(Part::Makers);
    let files = Files { voice_encoder: own_file.as_ref().unwrap_or(&source.t3), s3gen: &source.s3gen };
    let Some(sizes) = files.measure() else { return Ok(()) };
    let config = Config::new(&sizes)?;
    config.store(writer.metadata_mut());
    for Entry { source, target, shape, kind } in &layout::entries(&config) {
        let read = |name: &str| files.shaped(name, shape);
        let tensor = match *kind {
            Kind::Dense | Kind::Scale | Kind::Offset => read(source)?,
            Kind::Depthwise => read(source)?.permute(&[2, 1, 0])?,
            Kind::Planar => read(source)?.permute(&[0, 3, 1, 2])?.reshape([shape[0], shape[3] * shape[1], shape[2]])?,
            Kind::InputBias => {
                SourceTensor::combined([read(source)?, read(&layout::state_bias(source))?], |[a, b]| a + b)?
            }
            Kind::BatchNorm { learns } => {
                let [scale, shift] = folded(|part| read(&format!("{source}.{part}")), learns, files.s3gen)?;
                writer.add(format!("{target}.weight"), scale, DType::F32);
                writer.add(format!("{target}.bias"), shift, DType::F32);
                continue;
            }
        };
        writer.add(target, tensor, DType::F32);
    }
    Ok(())
}

/// A batch norm's scale and shift. tts-cpp has folded the statistics in already.
fn folded(read: impl Fn(&str) -> Result<SourceTensor>, learns: bool, file: &Part) -> Result<[SourceTensor; 2]> {
    if let Part::TtsCpp(_) = file {
        return Ok([read("s")?, read("b")?]);
    }
    let (mean, variance) = (read("running_mean")?, read("running_var")?);
    let learned = if learns { [read("weight")?, read("bias")?] } else { [mean.map(|_| 1.0), mean.map(|_| 0.0)] };
    fold_batch_norm(learned, [mean, variance])
}

struct Files<'a> {
    voice_encoder: &'a Part,
    s3gen: &'a Part,
}

impl Files<'_> {
    fn tensor(&self, name: &str) -> Result<SourceTensor> {
        match if name.starts_with(VOICE_ENCODER) { self.voice_encoder } else { self.s3gen } {
            Part::Makers(file) => file.tensor(name.strip_prefix(VOICE_ENCODER).unwrap_or(name)),
            Part::TtsCpp(file) => {
                let renamed =
                    PREFIXES.iter().find_map(|(ours, theirs)| Some(format!("{theirs}{}", name.strip_prefix(ours)?)));
                file.source_named(&renamed.unwrap_or_default().replace('.', "/"))
            }
        }
    }

    fn shaped(&self, name: &str, shape: &[usize]) -> Result<SourceTensor> {
        self.tensor(name)?.with_shape(shape).map_err(|error| error.within(name))
    }

    /// What [`Config::new`] takes.
    fn measure(&self) -> Option<Vec<usize>> {
        let length = |name: &str, axis: usize| self.tensor(name).ok()?.shape().get(axis).copied();
        let count =
            |name: &dyn Fn(usize) -> String| (0..).take_while(|&index| self.tensor(&name(index)).is_ok()).count();
        let layer = |block: usize, index: usize, name: &str| {
            format!("speaker_encoder.xvector.block{block}.tdnnd{}.{name}.weight", index + 1)
        };
        let block_layers = [1, 2, 3].map(|block| count(&|index| layer(block, index, "linear1")));
        let sizes = [
            length("voice_encoder.proj.weight", 1)?,
            length("tokenizer.encoder.conv1.bias", 0)?,
            count(&|index| format!("tokenizer.encoder.blocks.{index}.mlp_ln.bias")),
            length("speaker_encoder.head.conv1.weight", 0)?,
            length("speaker_encoder.xvector.tdnn.linear.weight", 0)?,
            length(&layer(1, 0, "cam_layer.linear_local"), 0)?,
            length(&layer(1, 0, "linear1"), 0)?,
        ];
        Some([&sizes[..], &block_layers].concat())
    }
}
