//! The published voices, from the repository's `voices.json` and each voice's model card.

use std::{collections::BTreeMap, path::Path, thread};

use breeze_error::{ErrorCode, Result, error};
use breeze_hub::{Hub, Repository};
use breeze_system::read_at_most;
use breeze_task::Control;
use serde::Deserialize;

use super::config::{DEFAULT_VOICE, NAME, REPOSITORY};
use crate::{Checkpoint, Gender, Offer, repository_named};

const INDEX: &str = "voices.json";
const CARD: &str = "MODEL_CARD";
/// What matters of the default voice's, which is then known offline too.
const DEFAULT_CARD: &str = "License: public domain\nA female voice";
const LONGEST_CARD: u64 = 64 << 10;
/// There are about 200 cards, and each is a request of its own.
const FETCHED_AT_ONCE: usize = 8;

#[derive(Deserialize)]
struct Entry {
    key: String,
    name: String,
    language: Code,
    #[serde(default)]
    speaker_id_map: BTreeMap<String, usize>,
    files: BTreeMap<String, Size>,
}

#[derive(Deserialize)]
struct Code {
    code: String,
}

#[derive(Deserialize)]
struct Size {
    size_bytes: u64,
}

pub fn list(is_wanted: &(dyn Fn(&str) -> bool + Sync), hub: &Hub, control: &Control) -> Result<Vec<Offer>> {
    let repository = repository_named(REPOSITORY)?;
    let mut entries = match hub.fetch_intact(&repository, INDEX, control) {
        Err(error) if error.code == ErrorCode::ModelNotFound && hub.is_offline() => known_offline(&repository, hub),
        path => Checkpoint { files: vec![(INDEX.into(), path?)] }
            .json::<BTreeMap<String, Entry>>(INDEX)?
            .into_values()
            .collect(),
    };
    entries.retain(|entry| is_wanted(&entry.language.code));
    entries.sort_by_key(|entry| entry.key != DEFAULT_VOICE);
    let describe = |entries: &[Entry]| -> Result<Vec<_>> {
        entries.iter().map(|entry| Ok(offers_of(entry, &card_of(entry, &repository, hub, control)?))).collect()
    };
    thread::scope(|scope| {
        let shares = entries.chunks(entries.len().div_ceil(FETCHED_AT_ONCE).max(1));
        let workers: Vec<_> =
            shares.map(|share| (share, thread::Builder::new().spawn_scoped(scope, || describe(share)))).collect();
        let described = workers.into_iter().map(|(share, worker)| match worker {
            Ok(worker) => worker.join().map_err(|_| error!(Internal, "Reading a model card failed"))?,
            Err(_) => describe(share),
        });
        Ok(described.collect::<Result<Vec<_>>>()?.concat().concat())
    })
}

/// Without the index: the default voice, and those that are in the cache.
fn known_offline(repository: &Repository, hub: &Hub) -> Vec<Entry> {
    let cached = hub.cached_files(repository);
    let keys = cached.iter().filter_map(|file| file.strip_suffix(".onnx.json")?.rsplit('/').next());
    let entry = |key: &str| {
        let (code, rest) = key.split_once('-')?;
        let (name, language) = (rest.split('-').next()?.into(), Code { code: code.into() });
        Some(Entry { key: key.into(), name, language, speaker_id_map: BTreeMap::new(), files: BTreeMap::new() })
    };
    keys.filter(|key| *key != DEFAULT_VOICE).chain([DEFAULT_VOICE]).filter_map(entry).collect()
}

/// Empty if there is none to be had.
fn card_of(entry: &Entry, repository: &Repository, hub: &Hub, control: &Control) -> Result<String> {
    if entry.key == DEFAULT_VOICE {
        return Ok(DEFAULT_CARD.into());
    }
    let Some(file) = entry.files.keys().find(|file| Path::new(file).ends_with(CARD)) else { return Ok(String::new()) };
    match hub.fetch(repository, file, control) {
        Err(error) if error.code == ErrorCode::ModelNotFound => Ok(String::new()),
        path => Ok(String::from_utf8_lossy(&read_at_most(&path?, LONGEST_CARD)?).into()),
    }
}

fn offers_of(entry: &Entry, card: &str) -> Vec<Offer> {
    let license =
        card.lines().find_map(|line| line.trim_start_matches(['*', ' ']).strip_prefix("License:")).map(str::trim);
    let prose = card.to_lowercase();
    let said = ["female", "male"]
        .map(|word| prose.contains(&format!(" {word} voice")) || prose.contains(&format!(" {word} speaker")));
    let gender = match said {
        [true, false] => Some(Gender::Female),
        [false, true] => Some(Gender::Male),
        _ => None,
    };
    let mut speakers: Vec<_> = entry.speaker_id_map.iter().map(|(name, id)| (*id, name)).collect();
    speakers.sort_unstable();
    if speakers.len() < 2 {
        speakers = vec![(0, &entry.name)];
    }
    let weights = entry.files.iter().filter(|(file, _)| !Path::new(file).ends_with(CARD));
    let bytes = weights.map(|(_, size)| size.size_bytes).reduce(u64::saturating_add);
    let offer = |&(_, voice): &(usize, &String)| Offer {
        model: format!("{NAME}/{}", entry.key),
        voice: Some(voice.clone()),
        language: entry.language.code.replace('_', "-"),
        gender: gender.filter(|_| speakers.len() == 1),
        bytes,
        license: license.filter(|license| !license.is_empty()).map(|license| license.replace(char::is_control, " ")),
    };
    speakers.iter().map(offer).collect()
}
