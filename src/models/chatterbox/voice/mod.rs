//! A voice: what T3 and S3Gen are told of a speaker, and the files that hold it.
//!
//! Ours is a safetensors file of five F32 tensors, whose metadata gives the version of the format. The makers'
//! `conds.pt` and tts-cpp's folders of `.npy` files hold the same five.

pub mod choice;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, path::Path};

use breeze_error::{Error, ErrorCode, Result, bail, ensure, error};
use breeze_runtime::DType;
use breeze_system::read_at_most;
use breeze_weights::{
    Loader,
    formats::{
        gguf::{Gguf, GgufWriter},
        npy, open_tensors,
    },
    source::SourceTensor,
};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};

use super::config::{MEL_BINS, SOUND_TOKENS};

pub const BUILT_IN: &str = "default";
pub const SPEAKER_SIZE: usize = 256;
pub const X_VECTOR_SIZE: usize = 192;
const VERSION_KEY: &str = "chatterbox-voice";
const VERSION: &str = "1";
/// 40 s. The makers keep 10 or 15.
const MOST_TOKENS: usize = 1000;
const MOST_VALUES: usize = (2 * MOST_TOKENS + 1) * MEL_BINS;
const MOST_FILE_BYTES: u64 = 1 << 20;

/// One of the five tensors.
struct Part {
    name: &'static str,
    /// The dictionary of `conds.pt` that holds it.
    stage: &'static str,
    makers_name: &'static str,
}

const PARTS: [Part; 5] = [
    Part { name: "speaker", stage: "t3", makers_name: "speaker_emb" },
    Part { name: "t3_tokens", stage: "t3", makers_name: "cond_prompt_speech_tokens" },
    Part { name: "flow_tokens", stage: "gen", makers_name: "prompt_token" },
    Part { name: "mel", stage: "gen", makers_name: "prompt_feat" },
    Part { name: "x_vector", stage: "gen", makers_name: "embedding" },
];

#[derive(Clone, Debug, PartialEq)]
pub struct Voice {
    /// The voice encoder's embedding, for T3.
    pub speaker: Vec<f32>,
    pub t3_tokens: Vec<usize>,
    pub flow_tokens: Vec<usize>,
    /// Frame by frame: two for each of `flow_tokens`, and perhaps one more.
    pub mel: Vec<f32>,
    /// CAMPPlus's embedding, for S3Gen.
    pub x_vector: Vec<f32>,
}

impl Voice {
    /// A saved voice, a `conds.pt`, or a folder that tts-cpp saved.
    pub fn open(path: &Path) -> Result<Self> {
        let named = |error: Error| error.within(path.display());
        if path.is_dir() {
            return Self::gather(|part| npy::open(&path.join(format!("{}.npy", part.makers_name)))).map_err(named);
        }
        let not_a_voice = |cause: Error| match cause.code {
            ErrorCode::ModelInvalid => {
                error!(ModelInvalid, "{cause} (A voice is made with createVoice; a clip goes in reference)")
            }
            _ => cause,
        };
        let file = open_tensors(path).map_err(not_a_voice)?;
        if file.is_torch() {
            return Self::gather(|part| file.tensor(&format!("{}.{}", part.stage, part.makers_name))).map_err(named);
        }
        let bytes = read_at_most(path, MOST_FILE_BYTES + 1)?;
        ensure!(bytes.len() as u64 <= MOST_FILE_BYTES, ModelInvalid, "{} is too large for a voice", path.display());
        Self::parse(&bytes).map_err(named)
    }

    /// The bytes of a saved voice.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let foreign = || error!(ModelInvalid, "This is not a whole Chatterbox voice. Make one with createVoice");
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|_| foreign())?;
        let version = header.metadata().as_ref().and_then(|keys| keys.get(VERSION_KEY)).ok_or_else(foreign)?;
        ensure!(
            version == VERSION,
            ModelInvalid,
            "The voice's format is version {version:.16}. Update breeze-tts to open it"
        );
        let tensors = SafeTensors::deserialize(bytes).map_err(|_| foreign())?;
        Self::gather(|part| {
            let tensor =
                tensors.tensor(part.name).ok().filter(|tensor| tensor.dtype() == Dtype::F32).ok_or_else(foreign)?;
            let values = tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
            Ok(SourceTensor::from_vec(tensor.shape(), values))
        })
    }

    /// The one built into a pair of tts-cpp's files.
    pub fn from_tts_cpp(t3: &Gguf, s3gen: &Gguf) -> Result<Self> {
        Self::gather(|part| {
            let (file, prefix) = if part.stage == "t3" { (t3, "chatterbox") } else { (s3gen, "s3gen") };
            file.source_named(&format!("{prefix}/builtin/{}", part.makers_name))
        })
    }

    /// The one that [`Self::store`] put into a model, if any.
    pub fn load(loader: &Loader) -> Result<Option<Self>> {
        let loader = loader.at("voice");
        let read = |part: &Part| {
            let mut shape = loader.shape(part.name)?;
            let tensor = loader.tensor(part.name, &shape)?;
            shape.reverse();
            Ok(SourceTensor::computed(shape, move || Ok(tensor.to_vec())))
        };
        PARTS.iter().any(|part| loader.has(part.name)).then(|| Self::gather(read)).transpose()
    }

    pub fn store(&self, writer: &mut GgufWriter) {
        for (part, (shape, values)) in PARTS.iter().zip(self.tensors()) {
            writer.add(format!("voice.{}", part.name), SourceTensor::from_vec(shape, values), DType::F32);
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let encode = |values: Vec<f32>| values.into_iter().flat_map(f32::to_le_bytes).collect::<Vec<u8>>();
        let tensors = self.tensors().map(|(shape, values)| (shape, encode(values)));
        let views = PARTS.iter().zip(&tensors).flat_map(|(part, (shape, bytes))| {
            TensorView::new(Dtype::F32, shape.clone(), bytes).map(|view| (part.name, view))
        });
        // Nothing fails for a voice that passed `gather`, and `parse` refuses what would come of any other.
        safetensors::serialize(views, Some(HashMap::from([(VERSION_KEY.into(), VERSION.into())]))).unwrap_or_default()
    }

    /// Shapes and values, in the order of [`PARTS`].
    fn tensors(&self) -> [(Vec<usize>, Vec<f32>); 5] {
        let flat = |values: Vec<f32>| (vec![values.len()], values);
        let ids = |tokens: &[usize]| flat(tokens.iter().map(|&token| token as f32).collect());
        let mel = (vec![self.mel.len() / MEL_BINS, MEL_BINS], self.mel.clone());
        [flat(self.speaker.clone()), ids(&self.t3_tokens), ids(&self.flow_tokens), mel, flat(self.x_vector.clone())]
    }

    /// Reads and checks the five tensors, whatever holds them.
    fn gather(find: impl Fn(&Part) -> Result<SourceTensor>) -> Result<Self> {
        let read = |part: &Part| {
            let tensor = find(part)?;
            let (shape, name) = (tensor.shape(), part.makers_name);
            let count = shape.iter().fold(1_usize, |count, &len| count.saturating_mul(len));
            let row_len = if part.name == "mel" { MEL_BINS } else { count };
            let fits = count <= MOST_VALUES && shape.last() == Some(&row_len);
            ensure!(fits, ModelInvalid, "The voice's {name} has the impossible shape {shape:?}");
            tensor.to_vec()
        };
        let tokens = |part: &Part| {
            let values = read(part)?;
            ensure!(
                values.iter().all(|id| id.fract() == 0.0 && *id >= 0.0),
                ModelInvalid,
                "The voice's tokens are damaged"
            );
            Ok(values.into_iter().map(|id| id as usize).collect())
        };
        let [speaker, t3_tokens, flow_tokens, mel, x_vector] = &PARTS;
        let (speaker, t3_tokens, flow_tokens) = (read(speaker)?, tokens(t3_tokens)?, tokens(flow_tokens)?);
        Self { speaker, t3_tokens, flow_tokens, mel: read(mel)?, x_vector: read(x_vector)? }.checked()
    }

    pub fn checked(self) -> Result<Self> {
        let token_lists = [&self.t3_tokens, &self.flow_tokens];
        let fault = if (self.speaker.len(), self.x_vector.len()) != (SPEAKER_SIZE, X_VECTOR_SIZE) {
            "its embeddings have the wrong sizes"
        } else if token_lists.iter().any(|tokens| !(1..=MOST_TOKENS).contains(&tokens.len())) {
            "its prompt is empty, or over 40 s long"
        } else if token_lists.into_iter().flatten().any(|&token| token >= SOUND_TOKENS) {
            "it has tokens that stand for no sound"
        } else if self.mel.len() / MEL_BINS / 2 != self.flow_tokens.len() {
            "its spectrogram and its tokens differ in length"
        } else if ![&self.speaker, &self.mel, &self.x_vector].into_iter().flatten().all(|value| value.is_finite()) {
            "some of its values are not numbers"
        } else {
            return Ok(self);
        };
        bail!(ModelInvalid, "The voice is damaged: {fault}. Create it again")
    }
}

/// What must hold for any bytes at all, for the mutation test and the fuzz target. Gives whether they are a voice.
#[cfg(any(test, fuzzing))]
pub fn exercise(bytes: &[u8]) -> bool {
    let parsed = Voice::parse(bytes);
    match &parsed {
        Ok(voice) => assert_eq!(Voice::parse(&voice.to_bytes()), parsed),
        Err(error) => assert_eq!(error.code, ErrorCode::ModelInvalid),
    }
    parsed.is_ok()
}
