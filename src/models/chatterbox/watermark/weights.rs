//! The watermarker's weights: finding the published ones, and building them into a model.

use std::path::{Path, PathBuf};

use breeze_error::{Error, ErrorCode, Result, ensure};
use breeze_hub::PinnedFile;
use breeze_runtime::DType;
use breeze_weights::{
    formats::{gguf::GgufWriter, torch},
    source::SourceTensor,
};

use super::network::LAYERS;
use crate::{Checkpoint, Context};

/// In a checkpoint's folder it is built into the model, whatever its contents.
pub const FILE: &str = "perth_net_250000.pth.tar";
pub const PUBLISHED: PinnedFile = PinnedFile {
    repository: "resemble-ai/Perth@ff1c8ac55a976971245cdd53c18d6131ca00d993",
    path: "src/perth/perth_net/pretrained/implicit/perth_net_250000.pth.tar",
    sha256: "a15bce457ebc53ce5e6c9c3f11df78cf7ee2bf9cdab0a798902135b4c4027670",
    size: 37_429_684,
};

/// Each layer's weight and bias.
pub type Layers = Vec<[SourceTensor; 2]>;

/// From the `chosen` file, or else one beside the model, or else a download. Also gives the path that it verified.
pub async fn find_published(chosen: Option<&Path>, context: &Context) -> Result<(Layers, PathBuf)> {
    let (chosen, hub) = (chosen.map(PathBuf::from), context.hub.clone());
    let beside_model = context.folder.as_ref().map(|folder| folder.join(FILE));
    let find = move |control: &_| {
        let path = match chosen.or(beside_model.filter(|path| path.is_file())) {
            Some(path) => {
                let is_published = PUBLISHED.matches(&path, control)?;
                ensure!(is_published, InvalidOption, "{} is not Perth's {FILE}, or is damaged", path.display());
                path
            }
            None => hub.fetch_pinned_intact(&PUBLISHED, control)?,
        };
        Ok((read_layers(&path)?, path))
    };
    context.session.pacer().in_background(find).await.map_err(with_advice)
}

fn with_advice(error: Error) -> Error {
    if error.code == ErrorCode::Aborted {
        return error;
    }
    let advice = format!(
        "The watermark needs its weights. Set `watermark` to the path of {FILE} (from github.com/resemble-ai/Perth), \
         or speak unmarked with `watermark: false`. The cause"
    );
    error.within(advice)
}

/// Within the checkpoint's dictionary `model`.
pub fn tensor_names(layer: usize) -> [String; 2] {
    ["weight", "bias"].map(|part| format!("encoder.layers.{layer}.conv.{part}"))
}

fn read_layers(path: &Path) -> Result<Layers> {
    let file = torch::open(path)?;
    let layer = |index| {
        let [weight, bias] = tensor_names(index).map(|name| file.tensor(&format!("model.{name}")));
        Ok([weight?, bias?])
    };
    (0..LAYERS).map(layer).collect()
}

/// Builds in the watermarker that lies in a checkpoint's folder, if one does.
pub fn convert(checkpoint: &Checkpoint, writer: &mut GgufWriter) -> Result<()> {
    let layers = checkpoint.path(FILE).ok().map(read_layers).transpose()?;
    for (index, [weight, bias]) in layers.into_iter().flatten().enumerate() {
        writer.add(format!("perth.{index}.weight"), weight, DType::F32);
        writer.add(format!("perth.{index}.bias"), bias, DType::F32);
    }
    Ok(())
}
