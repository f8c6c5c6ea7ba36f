//! From what the caller calls a model (a name, a hub repository or a path) to its files on disk.

use std::path::{Path, PathBuf};

use breeze_error::{Result, bail, error};
use breeze_hub::{Hub, Published, Repository};
use breeze_models::{Checkpoint, FAMILIES, Family, Location, model_names};
use breeze_system::log;
use breeze_task::Control;
use breeze_weights::{explain_unrecognised, formats::gguf::Gguf, quantize::QuantizationType};

pub enum Files {
    Checkpoint(&'static dyn Family, Checkpoint),
    Gguf(PathBuf),
}

impl Files {
    /// A file that cannot be opened is left for loading to explain.
    fn of_gguf(path: PathBuf) -> Result<Self> {
        let foreign = |file: Gguf| FAMILIES.iter().find(|family| family.converts(&file)).map(|&family| (family, file));
        let Some((family, file)) = Gguf::open(&path).ok().and_then(foreign) else { return Ok(Self::Gguf(path)) };
        let paths = std::iter::once(path).chain(family.companions(&file)?);
        Ok(Self::Checkpoint(family, Checkpoint { files: paths.map(|path| ("model.gguf".into(), path)).collect() }))
    }
}

pub struct Source {
    pub files: Files,
    pub location: Location,
    /// What a model that was named by name is quantized to by default.
    pub quantization: Option<QuantizationType>,
}

impl Source {
    /// For a model that was named by path.
    pub fn folder(&self) -> Option<PathBuf> {
        if let Location::Folder { root, .. } = &self.location { Some(root.clone()) } else { None }
    }

    /// The files, each with its name on the hub if it is a download.
    pub fn paths(&self, hub: &Hub) -> Vec<(&Path, Option<Published>)> {
        let paths = match &self.files {
            Files::Checkpoint(_, checkpoint) => checkpoint.files.iter().map(|(_, path)| path.as_path()).collect(),
            Files::Gguf(path) => vec![path.as_path()],
        };
        let published = |path| match &self.location {
            Location::Hub { repository, .. } => hub.published_as(repository, path),
            Location::Folder { .. } => None,
        };
        paths.into_iter().map(|path| (path, published(path))).collect()
    }

    /// Downloads the files that are not in the cache.
    pub fn ensure_present(&self, control: &Control) -> Result<()> {
        let Location::Hub { hub, .. } = &self.location else { return Ok(()) };
        let mut downloads = self.paths(hub).into_iter().filter_map(|(_, published)| published);
        downloads.try_for_each(|file| hub.fetch(&file.repository, &file.file, control).map(drop))
    }

    /// The same, but it also checks the others against their hashes, and replaces any that is damaged.
    pub fn ensure_intact(&self, control: &Control) -> Result<()> {
        let Location::Hub { hub, .. } = &self.location else { return Ok(()) };
        let mut downloads = self.paths(hub).into_iter().filter_map(|(_, published)| published);
        downloads.try_for_each(|file| hub.fetch_intact(&file.repository, &file.file, control).map(drop))
    }
}

/// A checkpoint's files may still have to be downloaded, since a conversion in the cache makes them needless.
/// A name wins over a file of that name, which `./` selects.
pub fn resolve(model: &str, hub: &Hub, control: &Control) -> Result<Source> {
    if let Some((family, named)) = FAMILIES.iter().find_map(|&family| Some((family, family.find_named(model)?))) {
        let named = named?;
        let repository = Repository::parse(named.repository).ok_or_else(|| not_found(model))?;
        let location = Location::Hub { hub: hub.for_named_model(named.commit), repository, files: Vec::new() };
        let checkpoint = locate(&location, named.files, control)?;
        // A caller may do without these, and so only a request that needs one fails for the lack of it.
        for error in family.extras().iter().filter_map(|file| hub.fetch_pinned(file, control).err()) {
            control.check()?;
            log!("{error}");
        }
        return Ok(Source { files: Files::Checkpoint(family, checkpoint), location, quantization: named.quantization });
    }
    if let Some(path) = std::path::absolute(model).ok().filter(|path| path.exists()) {
        let location = Location::of_path(&path);
        return Ok(Source { files: find_files(&location, control)?, location, quantization: None });
    }
    let is_file_name =
        |name: &str| [".gguf", ".onnx", ".json", ".safetensors"].iter().any(|ending| name.ends_with(ending));
    let (repository, file) = match model.match_indices('/').nth(1) {
        Some((slash, _)) if model.ends_with(".gguf") => (&model[..slash], Some(&model[slash + 1..])),
        _ => (model, None),
    };
    let repository =
        Repository::parse(repository).filter(|_| !is_file_name(repository)).ok_or_else(|| not_found(model))?;
    let files = if file.is_some() { Vec::new() } else { hub.list(&repository, control)? };
    let location = Location::Hub { hub: hub.clone(), repository, files };
    let files = match file {
        Some(file) => Files::of_gguf(location.fetch(file, control)?)?,
        None => find_files(&location, control)?,
    };
    Ok(Source { files, location, quantization: None })
}

fn find_files(location: &Location, control: &Control) -> Result<Files> {
    let chosen_gguf = location.chosen().is_some_and(|name| name.ends_with(".gguf"));
    let checkpoint =
        FAMILIES.iter().filter(|_| !chosen_gguf).find_map(|&family| Some((family, family.find_checkpoint(location)?)));
    if let Some((family, names)) = checkpoint {
        return Ok(Files::Checkpoint(family, locate(location, names?, control)?));
    }
    let candidates = location.chosen().map_or_else(|| location.list("", ".gguf"), |chosen| vec![chosen.to_owned()]);
    match candidates.as_slice() {
        [name] if name.ends_with(".onnx") => {
            let path = location.fetch(name, control)?;
            breeze_weights::formats::onnx::Onnx::open(&path).map_err(|_| explain_unrecognised(&path))?;
            bail!(
                ModelInvalid,
                "{location} is not a known model, or the files that came with it (such as {name}.json) are not beside it"
            )
        }
        [name] => Files::of_gguf(location.fetch(name, control)?),
        [] => bail!(ModelNotFound, "{location} holds no GGUF file, and no checkpoint of {}", family_names()),
        _ => bail!(ModelInvalid, "{location} holds several GGUF files. Add one to its name: {}", candidates.join(", ")),
    }
}

/// It downloads only what it takes to pin a repository to a commit.
fn locate(location: &Location, names: Vec<String>, control: &Control) -> Result<Checkpoint> {
    let place = |name: &str| {
        if let Location::Hub { hub, repository, .. } = location { hub.place_of(repository, name) } else { None }
    };
    let files = names
        .into_iter()
        .map(|name| Ok((name.clone(), place(&name).map_or_else(|| location.fetch(&name, control), Ok)?)));
    Ok(Checkpoint { files: files.collect::<Result<_>>()? })
}

pub fn family_of(file: &Gguf) -> Result<&'static dyn Family> {
    if FAMILIES.iter().any(|family| family.converts(file)) {
        bail!(ModelInvalid, "{} is in another program's layout. Convert it first", file.path().display());
    }
    FAMILIES.iter().copied().find(|family| family.opens(file)).ok_or_else(|| {
        let architecture = file.metadata().get::<&str>("general.architecture").unwrap_or("unnamed");
        let (path, families) = (file.path().display(), family_names());
        error!(
            ModelInvalid,
            "{path} is a GGUF file of a '{architecture}' model, not of a speech model that breeze-tts runs ({families})"
        )
    })
}

fn family_names() -> String {
    FAMILIES.iter().map(|family| family.name()).collect::<Vec<_>>().join(", ")
}

fn not_found(model: &str) -> breeze_error::Error {
    error!(
        ModelNotFound,
        "There is no model '{model}'. Give a path, a hub repository (owner/name), or one of: {}",
        model_names().join(", ")
    )
}
