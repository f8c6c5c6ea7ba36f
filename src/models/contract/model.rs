//! What a loaded model offers the engine.

use std::{
    ops::{Range, RangeInclusive},
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
use breeze_audio::{Excerpt, SAMPLE_RATES};
use breeze_error::{Error, ErrorCode, Result, bail, ensure, error};
use breeze_hub::{Hub, Repository};
use breeze_runtime::Session;
use breeze_text::{KnownLanguage, Language, Piece, PieceLimit, phonemes::Alphabet};
use breeze_weights::formats::gguf::Metadata;
use serde::Serialize;

use crate::{Reference, SpeechOptions};

/// Immutable, and shared by every engine on the same file and device.
#[async_trait]
pub trait Model: Send + Sync {
    fn info(&self) -> &ModelInfo;

    /// Checks the language, and opens what reading it takes. It runs no graph and fetches no voice: previews use it too.
    async fn reader<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Reader + 'a>>;

    /// Checks the options and prepares the voice. All that changes during an utterance lives in the speaker.
    async fn speaker<'a>(&'a self, options: &'a SpeechOptions, context: &'a Context) -> Result<Box<dyn Speaker + 'a>>;

    /// A cloned voice, as the bytes of its saved file.
    async fn create_voice(&self, _reference: &Reference, _context: &Context) -> Result<Vec<u8>> {
        bail!(InvalidOption, "{} cannot clone voices", self.info().family)
    }

    /// Whether it makes speech in steps that requests can share: see [`breeze_runtime::Seat`].
    fn has_steps(&self) -> bool {
        false
    }

    /// `None` unless its speakers can [`Speaker::convert`].
    fn conversion(&self) -> Option<Conversion> {
        None
    }
}

/// How a model says a recording again in another voice.
pub struct Conversion {
    /// That it listens at.
    pub sample_rate: u32,
    /// Those that it takes besides the ones that every such model does, by their JavaScript names.
    pub options: &'static [&'static str],
}

/// The model's end of the front end: it says what it reads, and has the last word on each piece.
#[async_trait]
pub trait Reader: Send + Sync {
    fn rules(&self) -> TextRules;

    /// Opens what it takes to fit a piece in this language.
    async fn turn_to(&mut self, _language: &Language, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Rewrites the spans as the model was trained to see them, and warns of what it cannot say.
    fn fit(&self, _piece: &mut Piece) -> Result<()> {
        Ok(())
    }
}

/// How text is to be prepared for a voice and language.
#[derive(Clone, Debug)]
pub struct TextRules {
    pub language: Language,
    /// `None` for a model that reads letters.
    pub alphabet: Option<Alphabet>,
    pub limit: PieceLimit,
    /// Such as `(sigh)`; they reach the model unchanged.
    pub tags: &'static [&'static str],
    /// Those that the text may turn to. A model with one language needs none.
    pub languages: Arc<[KnownLanguage]>,
    /// For a model whose voices each have a language.
    pub language_of_voice: Option<fn(&str) -> &'static str>,
    /// Whether the caller's voice has settled the language, so that it is not detected.
    pub is_voice_bound: bool,
    /// Of a choice that is followed, but will not sound right.
    pub warning: Option<String>,
}

impl TextRules {
    /// For a model that reads the letters of one language.
    pub fn new(language: Language, limit: PieceLimit) -> Self {
        let (languages, language_of_voice, is_voice_bound, warning) = Default::default();
        Self { language, alphabet: None, limit, tags: &[], languages, language_of_voice, is_voice_bound, warning }
    }

    /// For a model whose every voice speaks all of these.
    pub fn among(self, languages: impl IntoIterator<Item = Language>) -> Self {
        Self {
            languages: languages.into_iter().map(|language| KnownLanguage { language, voice: None }).collect(),
            ..self
        }
    }
}

/// For a model that takes any text.
impl Reader for TextRules {
    fn rules(&self) -> TextRules {
        self.clone()
    }
}

/// Between pieces it must hold no state and little memory, since any number of requests may wait there: see
/// [`breeze_runtime::State::shelve`] and [`breeze_runtime::Compute::share`].
#[async_trait]
pub trait Speaker: Send {
    /// The piece has been through the model's [`Reader`], and is not silent.
    async fn speak(&mut self, piece: &Piece, output: &mut dyn Output) -> Result<()>;

    /// A speaker for this piece alone, which can run beside others on its own session. This one goes on as if it had
    /// spoken the piece. `None` if the piece depends on those before it.
    async fn fork<'f>(&mut self, _piece: &Piece, _session: &'f Session) -> Result<Option<Box<dyn Speaker + 'f>>>
    where
        Self: 'f,
    {
        Ok(None)
    }

    /// Delivers samples that a fork has made, in their turn. The last call for a piece has none.
    async fn pass_on(&mut self, samples: Vec<f32>, is_last: bool, output: &mut dyn Output) -> Result<()> {
        if is_last { Ok(()) } else { output.audio(samples) }
    }

    /// Says an excerpt again in this voice, with its timing. `words` are about those that it holds, if they are known.
    async fn convert(&mut self, _excerpt: Excerpt, _words: &str, _output: &mut dyn Output) -> Result<()> {
        bail!(Internal, "This model cannot convert voices")
    }

    /// The voice's own, in LUFS, if it has been measured: see `npm run levels`.
    fn usual_loudness(&self) -> Option<f64> {
        None
    }

    /// The speeds that the model's own durations reach and still sound right at. Beyond them its samples are stretched.
    /// `None` if it has no such control.
    fn speeds(&self) -> Option<RangeInclusive<f32>> {
        None
    }
}

/// Where the results of a piece go.
pub trait Output: Send {
    /// Delivers a chunk. In a stream the slice ends at the next checkpoint, so that the caller has it at once.
    fn audio(&mut self, samples: Vec<f32>) -> Result<()>;

    /// The most samples that [`Self::audio`] should be given between two checkpoints.
    fn most_at_once(&self) -> usize {
        usize::MAX
    }

    /// The first half of [`Self::audio`]: trimming, tempo and pitch. It is for a model that marks its samples, since
    /// these would erase the mark.
    fn shape(&mut self, samples: Vec<f32>, _is_last: bool) -> Result<Vec<f32>> {
        Ok(samples)
    }

    /// The second half.
    fn shaped_audio(&mut self, samples: Vec<f32>) -> Result<()> {
        self.audio(samples)
    }

    /// When a word, by its index in [`Piece::words`], is spoken: in seconds from the start of the next chunk.
    fn timing(&mut self, word: usize, seconds: Range<f64>);

    /// The same for one of the model's symbols.
    fn phoneme(&mut self, _symbol: char, _seconds: Range<f64>) {}

    fn warn(&mut self, warning: String);
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ModelInfo {
    pub family: &'static str,
    pub sample_rate: u32,
    /// The first is the default.
    pub voices: Arc<[String]>,
    pub languages: Vec<String>,
    pub license: String,
    /// The speech options that it takes besides those that every model does, by their JavaScript names.
    pub options: Vec<&'static str>,
}

impl ModelInfo {
    /// With the voices of the place that the model came from.
    pub fn with_voices(&self, published: Option<&PublishedVoices>) -> Self {
        Self { voices: published.map_or(&self.voices, |published| &published.names).clone(), ..self.clone() }
    }
}

/// Voices that are published apart from the weights, and downloaded when a request first names them.
pub struct PublishedVoices {
    pub repository: Repository,
    /// The first is the default, which `convert` builds into the model.
    pub names: Arc<[String]>,
    pub file_of: fn(&str) -> String,
}

/// What an utterance may use of its engine.
pub struct Context {
    pub session: Session,
    pub hub: Hub,
    /// The folder of the checkpoint or GGUF file that the caller named, where more voices may lie.
    pub folder: Option<PathBuf>,
    pub voices: Option<Arc<PublishedVoices>>,
}

impl Context {
    /// Opens a saved voice in the background: the one at the path `name`, or else, given an `extension`, the one of
    /// that name beside the model. `None` if neither `exists`.
    pub(crate) async fn open_voice<T: Send + 'static>(
        &self,
        name: &str,
        extension: Option<&str>,
        exists: fn(&Path) -> bool,
        open: fn(&Path) -> Result<T>,
    ) -> Result<Option<T>> {
        let beside_model =
            self.folder.as_ref().zip(extension).map(|(folder, end)| folder.join(format!("{name}.{end}")));
        let paths = [Some(PathBuf::from(name)), beside_model];
        let find = move |_: &_| paths.iter().flatten().find(|path| exists(path)).map(|path| open(path)).transpose();
        self.session.pacer().in_background(find).await.map_err(blame_voice)
    }

    /// Reads a file that is needed only now, such as a voice. A cached one that is damaged is downloaded again.
    pub async fn download<T: Send + 'static>(
        &self,
        repository: Repository,
        file: &str,
        read: impl Fn(&Path) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (hub, file) = (self.hub.clone(), file.to_owned());
        self.session.pacer().in_background(move |control| read(&hub.fetch_intact(&repository, &file, control)?)).await
    }
}

/// For a name that is written in this library.
pub fn repository_named(name: &str) -> Result<Repository> {
    Repository::parse(name).ok_or_else(|| error!(Internal, "{name} is no repository"))
}

/// A voice is read as a model is, but its faults are those of the option that gave it.
pub fn blame_voice(error: Error) -> Error {
    match error.code {
        ErrorCode::ModelInvalid | ErrorCode::ModelNotFound => Error { code: ErrorCode::InvalidOption, ..error },
        _ => error,
    }
}

/// A model's own rate in hertz, which must be one that can be resampled.
pub fn read_sample_rate(metadata: &Metadata, key: &str) -> Result<u32> {
    let rate = metadata.get(key)?;
    ensure!(SAMPLE_RATES.contains(&rate), ModelInvalid, "its sample rate of {rate} Hz is impossible");
    Ok(rate)
}
