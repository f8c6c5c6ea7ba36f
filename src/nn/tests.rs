use std::sync::Arc;

use breeze_runtime::{
    Assignment, DType, Device, Residency,
    testing::{assert_close, session, wave},
};
use breeze_task::{Control, Phase, run_to_end};
use breeze_weights::{
    Loader,
    formats::gguf::{Gguf, GgufWriter},
    random::seeded,
};

use super::*;
use crate::attention::*;

/// A file of seeded tensors with these PyTorch shapes, and their values.
pub fn loader_with(tensors: &[(&str, &[usize])]) -> (Loader, Vec<Vec<f32>>) {
    let (mut writer, mut values) = (GgufWriter::new(), Vec::new());
    for &(name, shape) in tensors {
        let tensor = seeded(1, name, shape, 0.0, 0.5);
        values.push(tensor.to_vec().unwrap());
        writer.add(name, tensor, DType::F32);
    }
    (loader_of(&writer, Device::cpu().unwrap()), values)
}

pub fn loader_of(writer: &GgufWriter, device: Device) -> Loader {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("layer.gguf");
    writer.write(&path, Phase::Convert, &Control::default()).unwrap();
    Loader::new(Arc::new(Gguf::open(&path).unwrap()), device).stage("test", Residency::Preloaded)
}

#[test]
fn transposed_convolution_matches_scattering_each_row() {
    let (inputs, outputs, time) = (8, 5, 30);
    for (taps, stride, trim) in [(16, 8, [4, 4]), (7, 3, [0, 0]), (10, 5, [5, 5]), (2, 2, [0, 0]), (11, 2, [7, 1])] {
        let (loader, values) = loader_with(&[("weight", &[inputs, outputs, taps]), ("bias", &[outputs])]);
        let layer = ConvTranspose1d::load(&loader, ConvSpec::new(inputs, outputs, taps).stride(stride)).unwrap();
        let signal = wave(inputs, time);
        let rows = (time - 1) * stride + taps;
        let mut expected = values[1].repeat(rows);
        for (at, value) in signal.values.iter().enumerate() {
            for (index, weight) in values[0][at % inputs * outputs * taps..][..outputs * taps].iter().enumerate() {
                expected[(at / inputs * stride + index % taps) * outputs + index / taps] += value * weight;
            }
        }
        let [actual] =
            run_to_end(session().run("test", [signal.input()], |_, [x]| [layer.apply(x, trim, Fusion::default())]))
                .unwrap();
        assert_close(&actual.values, &expected[trim[0] * outputs..(rows - trim[1]) * outputs], 1e-5);
    }
}

#[test]
fn filters_that_the_graph_arranges_equal_those_that_the_host_does() {
    let (channels, signal) = ([8, 5], wave(8, 30));
    for (taps, stride) in [(1, 1), (2, 2), (6, 3), (12, 4), (7, 3)] {
        let (loader, _) = loader_with(&[("plain.weight", &[5, 8, taps]), ("transposed.weight", &[8, 5, taps])]);
        let [expected, actual] = [false, true].map(|uploads_often| {
            let assignment = Assignment { uploads_often, ..Device::cpu().unwrap().into() };
            let loader = Loader::new(loader.file().clone(), assignment);
            let spec = ConvSpec::new(channels[0], channels[1], taps).stride(stride);
            let plain = Conv1d::load(&loader.at("plain"), spec).unwrap();
            let transposed = ConvTranspose1d::load(&loader.at("transposed"), spec).unwrap();
            run_to_end(session().run("test", [signal.input()], |_, [x]| {
                [plain.apply(x), transposed.apply(x, [0, 0], Fusion::default())]
            }))
            .unwrap()
        });
        actual
            .iter()
            .zip(&expected)
            .for_each(|(actual, expected)| assert_close(&actual.values, &expected.values, 1e-5));
    }
}

#[test]
fn relative_attention_matches_plain_loops_at_lengths_around_the_window() {
    let (size, heads, window) = (4, 2, 3);
    for time in [1, 2, 4, 7, 8, 53] {
        let (loader, tables) = loader_with(&[("keys", &[7, size]), ("values", &[7, size])]);
        let relative = RelativePositions::load(&loader, ["keys", "values"], size).unwrap();
        let input = wave(3 * heads * size, time);
        let part = |which: usize, step: usize, head: usize| &input.row(step)[(which * heads + head) * size..][..size];
        let with_distance = |which: usize, query: usize, key: usize, head: usize, at: usize| {
            let distance = (key + window).checked_sub(query).filter(|&distance| distance <= 2 * window);
            part(which, key, head)[at] + distance.map_or(0.0, |distance| tables[which - 1][distance * size + at])
        };
        let mut expected = Vec::new();
        for (query, head) in (0..time * heads).map(|index| (index / heads, index % heads)) {
            let score = |key| {
                (0..size).map(|at| part(0, query, head)[at] * with_distance(1, query, key, head, at)).sum::<f32>()
            };
            let weights: Vec<f32> = (0..time).map(|key| (score(key) / 2.0).exp()).collect();
            let mix = |at| (0..time).map(|key| weights[key] * with_distance(2, query, key, head, at)).sum::<f32>();
            expected.extend((0..size).map(|at| mix(at) / weights.iter().sum::<f32>()));
        }
        let [actual] = run_to_end(session().run("test", [input.input()], |_, [x]| {
            let options = AttentionOptions { relative: Some(&relative), ..Default::default() };
            [attend(x.split(0).map(|part| part.split_heads(heads)), options)]
        }))
        .unwrap();
        assert_close(&actual.values, &expected, 1e-5);
    }
}

#[test]
fn a_missing_misshapen_or_unused_tensor_is_named() {
    let (loader, _) = loader_with(&[("layer.weight", &[4, 3]), ("extra", &[2])]);
    let message = |inputs, name| Linear::load(&loader.at(name), inputs, 4).err().unwrap().message;
    assert_eq!(message(3, "other"), "the tensor other.weight is missing");
    assert_eq!(message(5, "layer"), "the tensor layer.weight has the shape [3, 4], not [5, 4]");
    Linear::load(&loader.at("layer"), 3, 4).unwrap();
    assert_eq!(loader.finish().err().unwrap().message, "the tensor extra is not part of this model");
}

#[test]
fn noise_is_normal_and_differs_by_seed_and_position() {
    let draw = |seed, position| Noise::new(seed).at(position).normal().take(4).collect::<Vec<_>>();
    assert_eq!(draw(1, 2), draw(1, 2));
    assert!(draw(1, 2) != draw(2, 1) && draw(1, 2) != draw(1, 3) && draw(1, 2) != draw(0, 3));
    let values: Vec<f32> = (0..10_000).flat_map(|position| draw(7, position)).collect();
    let moment = |power| values.iter().map(|value| value.powi(power)).sum::<f32>() / values.len() as f32;
    assert!(moment(1).abs() < 0.02 && (moment(2) - 1.0).abs() < 0.03 && (moment(4) - 3.0).abs() < 0.2);
}
