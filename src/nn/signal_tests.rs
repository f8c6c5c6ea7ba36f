//! The layers of vocoders and recurrent networks, against their definitions as plain loops.

use std::f64::consts::TAU;

use breeze_runtime::{
    Input, Residency, Stage,
    testing::{assert_close, device_under_test, session, session_on, wave},
};
use breeze_task::run_to_end;

use super::*;
use crate::tests::loader_with;

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn lstm_matches_plain_loops_in_both_directions_of_a_batch() {
    let (inputs, hidden, time, batch) = (5, 16, 7, 3);
    for directions in [1, 2] {
        let gates = 4 * hidden * directions;
        let (loader, values) = loader_with(&[
            ("input.weight", &[gates, inputs]),
            ("input.bias", &[gates]),
            ("recurrent", &[directions, 4 * hidden, hidden]),
        ]);
        let (lstm, signal) = (Lstm::load(&loader, &loader, inputs).unwrap(), wave(inputs, time * batch));
        let mut expected = vec![0.0; hidden * directions * time * batch];
        for (direction, item) in (0..directions * batch).map(|index| (index % directions, index / directions)) {
            let (mut state, mut cells) = (vec![0.0; hidden], vec![0.0; hidden]);
            for row in (0..time).map(|step| item * time + [step, time - 1 - step][direction]) {
                let previous = state.clone();
                for unit in 0..hidden {
                    let [input, forget, candidate, output] = [0, 1, 2, 3].map(|gate| {
                        let at = (direction * 4 + gate) * hidden + unit;
                        let from_input = dot(signal.row(row), &values[0][at * inputs..]) + values[1][at];
                        from_input + dot(&previous, &values[2][at * hidden..])
                    });
                    let sigmoid = |x: f32| 1.0 / (1.0 + (-x).exp());
                    cells[unit] = sigmoid(forget) * cells[unit] + sigmoid(input) * candidate.tanh();
                    state[unit] = sigmoid(output) * cells[unit].tanh();
                }
                expected[(row * directions + direction) * hidden..][..hidden].copy_from_slice(&state);
            }
        }
        let (session, input) = (session(), Input::floats(&signal.values, &[inputs, time, batch]));
        let [begun] = run_to_end(session.run("test", [input], |_, [x]| [lstm.begin(x)])).unwrap();
        assert_close(&run_to_end(lstm.finish(&session, "test", begun)).unwrap().values, &expected, 1e-5);
    }
}

#[test]
fn a_sine_shows_in_its_bin_and_the_inverse_restores_any_signal() {
    let (stft, (loader, _)) = (Stft::new(20, 5).unwrap(), loader_with(&[]));
    let tone: Vec<f32> = (0..101).map(|at| (TAU * 0.2 * f64::from(at)).cos() as f32).collect();
    let mut magnitudes = Vec::new();
    stft.analyze(&tone, 0..usize::MAX, |bins| magnitudes.extend(bins.iter().map(|bin| bin.norm()))).unwrap();
    assert_close(&magnitudes, &[0.0, 0.0, 0.0, 2.5, 5.0, 2.5, 0.0, 0.0, 0.0, 0.0, 0.0].repeat(21), 1e-5);

    let (signal, inverse, mut polar) = (wave(1, 100).values, stft.inverse(&loader).unwrap(), Vec::new());
    stft.analyze(&signal, 0..21, |bins| {
        polar.extend(bins.iter().map(|bin| bin.norm()).chain(bins.iter().map(|bin| bin.arg())));
    })
    .unwrap();
    let [restored] = run_to_end(session().run("test", [Input::floats(&polar, &[22, 21])], |_, [polar]| {
        let [magnitude, phase] = polar.split(0).map(|half| half.contiguous());
        [inverse.overlap_add(magnitude, phase)]
    }))
    .unwrap();
    assert_eq!(restored.values.len(), 100);
    // Away from the ends, the squared windows add up to 1.5.
    let expected: Vec<f32> = signal[10..90].iter().map(|sample| 1.5 * sample).collect();
    assert_close(&restored.values[10..90], &expected, 1e-5);
}

#[test]
fn the_source_follows_the_phase_that_its_span_defines() {
    let pitch = [210.0, 233.3, -0.4, 4.0, 180.5, 190.0];
    let (loader, values) = loader_with(&[("weight", &[1, 9]), ("bias", &[1])]);
    for (span, len) in [(PitchSpan::OwnFrame, 48), (PitchSpan::UpToCentre, 30), (PitchSpan::UpToCentre, 15)] {
        let turns = |harmonic: f64, at: usize| {
            let step = |frame: usize| (f64::from(pitch[frame]) * harmonic / 24000.0).rem_euclid(1.0);
            if span == PitchSpan::OwnFrame {
                return (0..=at).map(|at| step(at / len)).sum::<f64>();
            }
            let position = ((at as f64 + 0.5) / len as f64 - 0.5).clamp(0.0, 5.0);
            let whole = (0..=position as usize).map(step).sum::<f64>();
            (whole + position.fract() * step(position.ceil() as usize)) * len as f64
        };
        let sample = |at: usize| {
            let sines: Vec<f32> = (1..=9).map(|index| 0.1 * (TAU * turns(index.into(), at)).sin() as f32).collect();
            (f32::from(pitch[at / len] > 10.0) * dot(&sines, &values[0]) + values[1][0]).tanh()
        };
        let source = HarmonicSource::load(&loader, 24000, len, span).unwrap();
        let actual = run_to_end(source.render(&session(), &pitch, Noise::new(1), 0.0)).unwrap();
        assert_close(&actual, &(0..6 * len).map(sample).collect::<Vec<_>>(), 1e-6);
    }
}

#[test]
fn the_source_has_the_noise_of_nine_mixed_harmonics() {
    let (loader, values) = loader_with(&[("weight", &[1, 9]), ("bias", &[1])]);
    let source = HarmonicSource::load(&loader, 24000, 300, PitchSpan::UpToCentre).unwrap();
    for (hertz, level) in [(0.0, 0.1 / 3.0), (200.0, 0.003)] {
        let [clean, noisy] =
            [0.0, 1.0].map(|heat| run_to_end(source.render(&session(), &[hertz; 50], Noise::new(1), heat)).unwrap());
        let added: Vec<f32> = noisy.iter().zip(clean).map(|(noisy, clean)| noisy.atanh() - clean.atanh()).collect();
        let ratio = (dot(&added, &added) / 15000.0 / dot(&values[0], &values[0])).sqrt() / level;
        assert!((ratio - 1.0).abs() < 0.03, "{ratio}");
    }
}

#[test]
fn the_phase_of_a_bin_is_that_of_atan2_all_round_the_circle_and_at_zeros() {
    let round = (0..10_000).map(|step| (step as f32 * 1e-3).sin_cos()).map(|(im, re)| (3.0 * re, 3.0 * im));
    let edges = [0.0, -0.0, 1.0, -1.0_f32];
    for (re, im) in round.chain(edges.iter().flat_map(|&re| edges.map(|im| (re, im)))) {
        let error = f64::from(crate::phase(realfft::num_complex::Complex { re, im })) - f64::from(im).atan2(re.into());
        assert!(error.abs() < 4e-7, "{re} + {im}i is off by {error}");
    }
}

#[test]
#[ignore = "needs CUDA"]
fn cuda_makes_the_spectrum_that_the_host_makes_of_the_source() {
    let (gpu, stft) = (session_on(device_under_test()), Stft::new(20, 5).unwrap());
    let pitch: Vec<f32> = (0..500).map(|frame| 120.0 + 200.0 * (frame as f32 * 0.1).sin()).collect();
    let (loader, _) = loader_with(&[("weight", &[1, 9]), ("bias", &[1])]);
    let source = HarmonicSource::load(&loader, 24000, 300, PitchSpan::UpToCentre).unwrap();
    let (samples, mut expected) =
        (run_to_end(source.render(&session(), &pitch, Noise::new(1), 1.0)).unwrap(), Vec::new());
    stft.analyze(&samples, 0..usize::MAX, |bins| expected.extend_from_slice(bins)).unwrap();

    let (stage, window) = (Stage::new("test", gpu.device(), Residency::Preloaded), stft.window().to_vec());
    let window = stage.computed(&[20], move |values| values.copy_from_slice(&window)).unwrap();
    let parts = source.parts(&pitch, Noise::new(1), 1.0);
    let [actual] = run_to_end(gpu.run("test", parts.each_ref().map(|part| part.input()), |graph, [tones, noise]| {
        [tones.source_spectrum_on_cuda(noise, graph.weight(&window), 5, source.lead())]
    }))
    .unwrap();
    let polar = |at: usize| [0, 11].map(|half| actual.row(at / 11)[half + at % 11]);
    let bins = (0..11 * actual.rows()).map(polar).flat_map(|[size, angle]| [size * angle.cos(), size * angle.sin()]);
    assert_close(
        &bins.collect::<Vec<_>>(),
        &expected.iter().flat_map(|bin| [bin.re, bin.im]).collect::<Vec<_>>(),
        1e-5,
    );
    // A real bin's angle is 0 or pi, and the vocoder would hear minus pi.
    let is_real = |at: &usize| [0, 10].contains(&(at % 11));
    assert!((0..expected.len()).filter(is_real).all(|at| polar(at)[1] >= 0.0 && phase(expected[at]) >= 0.0));
}
