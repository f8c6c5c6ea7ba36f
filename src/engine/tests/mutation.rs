//! Well-formed GGUF files that lie about their model. Any coded error will do; a panic, a hang or an abort will not.
//!
//! `BREEZE_MUTATIONS` sets how many are tried for each model name, and `BREEZE_LOG=1` names each before it runs.

use std::{path::Path, sync::mpsc, thread, time::Duration};

use breeze_error::{ErrorCode, Result};
use breeze_models::model_names;
use breeze_runtime::DType;
use breeze_system::log;
use breeze_task::{Control, Phase};
use breeze_weights::{
    formats::gguf::{Gguf, GgufWriter, Metadata, TensorInfo, Value},
    random::seeded,
};
use rand::{RngExt, SeedableRng, seq::IndexedRandom};
use rand_pcg::Pcg64;

use super::miniature_gguf;
use crate::{Step, testing};

const DEFAULT_MUTATIONS: u64 = 200;
/// A file may ask for minutes of speech. It is cancelled after this many slices, and must then stop.
const MOST_SLICES: usize = 30;
const HANG: Duration = Duration::from_secs(120);
const MOST_ELEMENTS: usize = 1 << 22;

/// What a mutation leaves of a file, besides the tensors that it does not touch.
#[derive(Default)]
struct Changes {
    /// `None` removes the key.
    values: Vec<(String, Option<Value>)>,
    /// `None` removes the tensor.
    tensors: Vec<(String, Option<Replacement>)>,
}

#[derive(Debug)]
struct Replacement {
    shape: Vec<usize>,
    dtype: DType,
    mean: f32,
}

impl Replacement {
    fn like(tensor: &TensorInfo) -> Self {
        Self { shape: tensor.shape.clone(), dtype: tensor.dtype, mean: 0.0 }
    }
}

fn pick<T: Clone>(random: &mut Pcg64, choices: &[T]) -> T {
    choices.choose(random).unwrap().clone()
}

fn odd_integer(random: &mut Pcg64, was: i64) -> i64 {
    let near = [was.wrapping_sub(1), was.wrapping_add(1), was.wrapping_mul(2), was / 2];
    let far = [-1, 0, 1, 2, 3, 255, 4096, 1 << 20, i32::MAX.into(), u32::MAX.into(), i64::MAX];
    if random.random() { pick(random, &near) } else { pick(random, &far) }
}

fn odd_float(random: &mut Pcg64) -> f32 {
    pick(random, &[0.0, -1.0, 1e-30, 100.0, 1e30, -1e30, f32::INFINITY, f32::NAN])
}

fn odd_list<T: Clone>(random: &mut Pcg64, mut items: Vec<T>, odd: impl FnOnce(&mut Pcg64, &T) -> T) -> Vec<T> {
    let index = random.random_range(0..items.len().max(1));
    match random.random_range(0..6) {
        _ if items.is_empty() => {}
        0 => items.clear(),
        1 => drop(items.remove(index)),
        2 => items.push(items[index].clone()),
        _ => items[index] = odd(random, &items[index]),
    }
    items
}

/// Changes a number in the text, which may be JSON, or else one of its characters.
fn odd_text(random: &mut Pcg64, text: &str) -> String {
    let digits: Vec<_> = text.match_indices(|letter: char| letter.is_ascii_digit()).collect();
    match digits.choose(random).filter(|_| random.random()) {
        Some(&(at, _)) => format!("{}{}{}", &text[..at], odd_integer(random, 4), &text[at + 1..]),
        None => String::from_iter(odd_list(random, text.chars().collect(), |_, _| '語')),
    }
}

fn odd_value(random: &mut Pcg64, metadata: &Metadata, key: &str) -> Option<Value> {
    if random.random_ratio(1, 8) {
        return pick(random, &[None, Some("1".into()), Some(1.5f32.into()), Some(vec![1i32].into())]);
    }
    Some(if let Ok(was) = metadata.get::<i64>(key) {
        odd_integer(random, was).into()
    } else if let Ok(was) = metadata.get::<&str>(key) {
        odd_text(random, was).into()
    } else if let Ok(was) = metadata.get::<Vec<i64>>(key) {
        odd_list(random, was, |random, &was| odd_integer(random, was)).into()
    } else if let Ok(was) = metadata.get::<Vec<String>>(key) {
        odd_list(random, was, |random, was| odd_text(random, was)).into()
    } else if let Ok(was) = metadata.get::<Vec<f32>>(key) {
        odd_list(random, was, |random, _| odd_float(random)).into()
    } else {
        odd_float(random).into()
    })
}

fn odd_length(random: &mut Pcg64, was: usize) -> usize {
    pick(random, &[0, 1, 2, 3, was - 1, was + 1, was / 2, was * 2])
}

fn odd_tensor(random: &mut Pcg64, tensor: &TensorInfo) -> Option<Replacement> {
    use DType::*;
    let same = Replacement::like(tensor);
    Some(match random.random_range(0..10) {
        0 => return None,
        1 => Replacement { shape: same.shape.iter().rev().copied().collect(), ..same },
        2..=4 => Replacement { shape: odd_list(random, same.shape, |random, &was| odd_length(random, was)), ..same },
        5..=7 => Replacement { dtype: pick(random, &[F32, F16, BF16, Q4_0, Q8_0, Q4K, I32, I64]), ..same },
        _ => Replacement { mean: pick(random, &[-1e30, -100.0, 100.0, 1e30]), ..same },
    })
}

/// Changes one length wherever it occurs, so that the file agrees with itself and gets past the loader.
fn resized(random: &mut Pcg64, file: &Gguf) -> Changes {
    let shape = pick(random, file.tensors()).shape;
    let was = pick(random, &shape);
    let now = odd_length(random, was);
    let resize =
        |lengths: &[usize]| -> Vec<_> { lengths.iter().map(|&len| if len == was { now } else { len }).collect() };
    let metadata = file.metadata();
    let values = metadata.iter().filter_map(|(key, _)| {
        let single = metadata.get::<usize>(key).ok().filter(|&len| len == was).map(|_| now.into());
        let list = || metadata.get::<Vec<usize>>(key).ok().filter(|list| list.contains(&was));
        Some((key.to_owned(), Some(single.or_else(|| Some(resize(&list()?).into()))?)))
    });
    let tensors = file.tensors().iter().filter(|tensor| tensor.shape.contains(&was)).map(|tensor| {
        (tensor.name.clone(), Some(Replacement { shape: resize(&tensor.shape), ..Replacement::like(tensor) }))
    });
    Changes { values: values.collect(), tensors: tensors.collect() }
}

fn mutation(seed: u64, file: &Gguf) -> Changes {
    let random = &mut Pcg64::seed_from_u64(seed);
    match seed % 4 {
        0 => resized(random, file),
        1 => {
            let tensor = pick(random, file.tensors());
            Changes { tensors: vec![(tensor.name.clone(), odd_tensor(random, &tensor))], ..Default::default() }
        }
        _ => {
            let key = pick(random, &file.metadata().iter().map(|(key, _)| key).collect::<Vec<_>>());
            Changes { values: vec![(key.into(), odd_value(random, file.metadata(), key))], ..Default::default() }
        }
    }
}

/// Fails where the writer cannot store the change, such as a fraction in an integer tensor.
fn write(file: &Gguf, changes: &Changes, path: &Path) -> Result<()> {
    let mut writer = GgufWriter::new();
    for (key, value) in file.metadata().iter() {
        let changed = changes.values.iter().find(|(other, _)| other == key);
        if let Some(value) = changed.map_or(Some(value), |(_, value)| value.as_ref()) {
            writer.metadata_mut().set(key, value.clone());
        }
    }
    for tensor in file.tensors() {
        match changes.tensors.iter().find(|(name, _)| *name == tensor.name) {
            None => writer.copy(&tensor.name, file, tensor),
            Some((_, None)) => {}
            Some((name, Some(Replacement { shape, dtype, mean }))) => {
                breeze_error::ensure!(shape.iter().product::<usize>() <= MOST_ELEMENTS, Limit, "{name} is too large");
                let deviation = if matches!(dtype, DType::I32 | DType::I64) { 0.0 } else { 0.05 };
                let shape: Vec<_> = shape.iter().rev().copied().collect();
                writer.add(name, seeded(1, name, shape, *mean, deviation), *dtype);
            }
        }
    }
    writer.write(path, Phase::Convert, &Control::default())
}

fn load_and_speak(path: &Path) -> Result<()> {
    let engine = testing::load(path, path.parent().unwrap())?;
    let task = engine.speak(crate::Request::default());
    task.mailbox().push_text("Hello there.", true);
    let mut slices = 0;
    while slices < MOST_SLICES {
        match task.step() {
            Step::Finished(outcome) => return outcome.map(drop),
            Step::Paused(_) => slices += 1,
        }
    }
    task.control().cancel();
    task.run_to_end().map(drop).or_else(|error| if error.code == ErrorCode::Aborted { Ok(()) } else { Err(error) })
}

#[test]
fn no_change_to_a_model_file_gets_past_a_coded_error() {
    let count = std::env::var("BREEZE_MUTATIONS").map_or(DEFAULT_MUTATIONS, |count| count.parse().unwrap());
    let mut faults = Vec::new();
    for name in model_names() {
        let folder = tempfile::tempdir().unwrap();
        let file = Gguf::open(&miniature_gguf(name, folder.path())).unwrap();
        let (mut spoken, mut refused) = (0, 0);
        for seed in 0..count {
            let (changes, path) = (mutation(seed, &file), folder.path().join("mutated.gguf"));
            if write(&file, &changes, &path).is_err() {
                continue;
            }
            let case = format!("{name}, seed {seed}: {:?} {:?}", changes.values.first(), changes.tensors.first());
            log!("{case}");
            let (sender, receiver) = mpsc::channel();
            thread::spawn(move || sender.send(load_and_speak(&path)));
            match receiver.recv_timeout(HANG).unwrap_or_else(|cause| panic!("{case}: {cause}")) {
                Ok(()) => spoken += 1,
                Err(error) if error.code == ErrorCode::Internal => faults.push(format!("{case}: {error}")),
                Err(_) => refused += 1,
            }
        }
        log!("{name}: {spoken} spoken, {refused} refused");
        assert!(spoken > count / 20 && refused > count / 20, "{name}: {spoken} spoken, {refused} refused");
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
