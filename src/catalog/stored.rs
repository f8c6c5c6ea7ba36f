//! The models in the cache: what was downloaded for each, and what was converted from that.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use breeze_error::{Result, ensure, error};
use breeze_hub::{Hub, PinnedFile, Repository};
use breeze_models::{FAMILIES, Family, Location, repository_named};
use breeze_system::real_path;
use breeze_task::Control;
use breeze_weights::formats::gguf::Gguf;
use serde_json::{Value, json};

use crate::{
    cache::{ConversionCache, Entry, Origin},
    prepare::ModelOptions,
    resolve::family_of,
};

#[derive(Default)]
pub struct Stored {
    repository: Option<Repository>,
    /// Files of the repository that conversions are made from.
    originals: Vec<String>,
    /// Files of it that are read as they are: voices, and GGUF files.
    others: Vec<String>,
    /// What its whole family needs.
    extras: &'static [PinnedFile],
    conversions: Vec<Entry>,
}

/// `CachedModel`s of index.d.ts.
pub fn list(options: &ModelOptions) -> Result<Value> {
    let hub = options.hub();
    let describe = |(model, stored): (&String, &Stored)| {
        let [originals, others] = [&stored.originals, &stored.others].map(|files| stored.bytes_of(files, &hub));
        let conversions: u64 = stored.conversions.iter().map(|entry| bytes_at(&entry.model)).sum();
        let paths: Vec<_> = stored.conversions.iter().map(|entry| entry.model.to_string_lossy()).collect();
        let spare = if stored.conversions.is_empty() { 0 } else { originals };
        json!({ "model": model, "bytes": originals + others + conversions, "originalBytes": spare, "conversions": paths })
    };
    Ok(survey(options)?.iter().map(describe).collect())
}

/// Gives the bytes that were freed. A file that another stored model needs stays.
pub fn remove(options: &ModelOptions, originals_only: bool, control: &Control) -> Result<u64> {
    let (hub, mut all) = (options.hub(), survey(options)?);
    let stored = name_in(&all, options.model()).and_then(|name| all.remove(&name));
    let stored = stored.ok_or_else(|| {
        error!(ModelNotFound, "'{}' is not in the cache. `cache.list()` shows what is", options.model())
    })?;
    ensure!(
        !originals_only || !stored.conversions.is_empty(),
        InvalidOption,
        "'{}' has no conversion, so its download is the only copy. Pull it first",
        options.model()
    );
    let neighbours: Vec<_> = all.values().filter(|other| other.repository == stored.repository).collect();
    let mut files: Vec<String> =
        stored.originals.iter().chain(stored.others.iter().filter(|_| !originals_only)).cloned().collect();
    files.retain(|file| !neighbours.iter().any(|other| other.originals.contains(file) || other.others.contains(file)));
    let mut freed = stored.bytes_of(&files, &hub);
    if !originals_only {
        for entry in &stored.conversions {
            freed += bytes_at(&entry.model);
            entry.remove(control)?;
        }
        let is_needed =
            |extra: &PinnedFile| all.values().flat_map(|other| other.extras).any(|other| other.sha256 == extra.sha256);
        for extra in stored.extras.iter().filter(|extra| !is_needed(extra)) {
            freed += if hub.remove_pinned(extra, control)? { extra.size } else { 0 };
        }
    }
    for (file, repository) in files.iter().zip(stored.repository.iter().cycle()) {
        hub.remove(repository, file, control)?;
    }
    Ok(freed)
}

/// The key of `model` in a survey, whichever of its names or paths it is.
pub fn name_in(all: &BTreeMap<String, Stored>, model: &str) -> Option<String> {
    if let Some((family, Ok(named))) = FAMILIES.iter().find_map(|family| Some((family, family.find_named(model)?))) {
        let is_same =
            |name: &&String| family.find_named(name).is_some_and(|other| other.is_ok_and(|other| other == named));
        return all.keys().find(is_same).cloned();
    }
    let path = real_path(Path::new(model)).ok();
    let is_source = |origin: &Origin| matches!(origin, Origin::Local(source, _) if path.as_ref().is_some_and(|path| Path::new(source).starts_with(path)));
    let mut inside =
        all.iter().filter(|(_, stored)| stored.conversions.iter().any(|entry| entry.sources.iter().any(is_source)));
    // A folder names a model only if it holds just one.
    let only = inside.next().filter(|_| inside.next().is_none());
    all.get_key_value(model).or(only).map(|(name, _)| name.clone())
}

/// By the name that loads each. A model on disk goes by its largest file.
pub fn survey(options: &ModelOptions) -> Result<BTreeMap<String, Stored>> {
    let (hub, mut conversions) = (options.hub(), ConversionCache::new(options.cache_root()).entries());
    let mut all = BTreeMap::new();
    for &family in FAMILIES {
        named_models(family, &hub, &mut conversions, &mut all)?;
    }
    for entry in conversions {
        let published = entry.sources.iter().filter_map(Origin::published_as);
        let (repositories, originals): (Vec<Repository>, Vec<String>) = published.unzip();
        let local = entry
            .sources
            .iter()
            .filter_map(|origin| if let Origin::Local(path, state) = origin { Some((state.size, path)) } else { None });
        let name = repositories
            .first()
            .map(Repository::to_string)
            .or_else(|| local.max().map(|(_, path)| path.to_string_lossy().into()));
        let stored: &mut Stored = all.entry(name.unwrap_or_default()).or_default();
        stored.repository = repositories.into_iter().next();
        let new: Vec<_> = originals.into_iter().filter(|file| !stored.originals.contains(file)).collect();
        stored.originals.extend(new);
        stored.conversions.push(entry);
    }
    for repository in hub.cached_repositories() {
        let is_ours = |path: PathBuf| Gguf::open(&path).is_ok_and(|file| family_of(&file).is_ok());
        let (files, name) = (hub.cached_files(&repository), repository.to_string());
        let is_model = |file: &String| file.ends_with(".gguf") && hub.cached(&repository, file).is_some_and(is_ours);
        if all.contains_key(&name) || files.iter().any(is_model) {
            let stored = all.entry(name).or_default();
            let is_other =
                |file: &String| !stored.originals.contains(file) && (is_model(file) || file.starts_with("voices/"));
            (stored.others, stored.repository) =
                (files.into_iter().filter(is_other).collect(), Some(repository.clone()));
        }
    }
    Ok(all)
}

/// Takes their conversions out of the list.
fn named_models(
    family: &dyn Family,
    hub: &Hub,
    conversions: &mut Vec<Entry>,
    all: &mut BTreeMap<String, Stored>,
) -> Result<()> {
    let Some(first) = family.model_names().first().and_then(|name| family.find_named(name)) else { return Ok(()) };
    let home = repository_named(first?.repository)?;
    let converted = conversions.iter().flat_map(|entry| &entry.sources).filter_map(Origin::published_as);
    let files =
        hub.cached_files(&home).into_iter().chain(converted.filter(|(own, _)| *own == home).map(|(_, file)| file));
    let names =
        files.filter_map(|file| family.name_of_file(&file)).chain(family.model_names().iter().map(|&name| name.into()));
    let mut models = Vec::new();
    for name in names {
        let named = family.find_named(&name).and_then(Result::ok);
        models.extend(named.filter(|named| !models.iter().any(|(_, other)| other == named)).map(|named| (name, named)));
    }
    for (name, named) in &models {
        let repository = repository_named(named.repository)?;
        let is_own = |entry: &mut Entry| {
            let is_source = |file: &String| {
                entry.sources.iter().any(|origin| origin.published_as() == Some((repository.clone(), file.clone())))
            };
            named.files.iter().all(is_source)
        };
        let conversions: Vec<_> = conversions.extract_if(.., is_own).collect();
        // Two models may share some files, which then show neither.
        let is_shared = |file: &String| {
            models
                .iter()
                .any(|(other, its)| other != name && its.repository == named.repository && its.files.contains(file))
        };
        if conversions.is_empty()
            && !named.files.iter().any(|file| !is_shared(file) && hub.cached(&repository, file).is_some())
        {
            continue;
        }
        let voices = family.published_voices(&Location::Hub {
            hub: hub.clone(),
            repository: repository.clone(),
            files: Vec::new(),
        });
        let others = voices.iter().flat_map(|voices| voices.names.iter().map(|name| (voices.file_of)(name))).collect();
        let (repository, originals, extras) = (Some(repository), named.files.clone(), family.extras());
        all.insert(name.clone(), Stored { repository, originals, others, extras, conversions });
    }
    Ok(())
}

impl Stored {
    /// Whether it loads with no download.
    pub fn is_whole(&self, hub: &Hub) -> bool {
        !self.conversions.is_empty() || self.originals.iter().all(|file| self.has(file, hub))
    }

    pub fn has(&self, file: &str, hub: &Hub) -> bool {
        self.repository.as_ref().is_some_and(|repository| hub.cached(repository, file).is_some())
    }

    fn bytes_of(&self, files: &[String], hub: &Hub) -> u64 {
        files.iter().filter_map(|file| hub.cached(self.repository.as_ref()?, file)).map(|path| bytes_at(&path)).sum()
    }
}

fn bytes_at(path: &Path) -> u64 {
    path.metadata().map_or(0, |status| status.len())
}
