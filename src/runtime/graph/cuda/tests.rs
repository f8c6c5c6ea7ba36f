//! Our CUDA kernels against plain loops or the CPU's. They are left out unless asked for:
//! `BREEZE_TEST_GPU_MODULE=prebuilds/linux-x64/gpu/libbreeze-ggml-cuda.so cargo test --release --lib -- --include-ignored`.

use breeze_kernels::{Activation, ConvShape, Fusion, Pointwise, RecurrenceKernel};
use breeze_task::run_to_end;

use super::{CachedAttention, Dense};
use crate::{
    Array, Attended, DType, Graph, Input, Norm, Residency, Session, Stage, Tensor, Weight,
    testing::{assert_close, device_under_test, session, session_on, wave},
};

fn gpu() -> Session {
    let device = device_under_test();
    assert_eq!(device.info().backend, "CUDA");
    session_on(device)
}

/// Values like [`wave`]'s, which differ by `seed`.
fn varied(row_len: usize, rows: usize, seed: usize) -> Array {
    Array::from_rows(row_len, wave(1, row_len * rows + seed).values.split_off(seed))
}

/// Also gives the values that the type holds.
fn weight(session: &Session, dtype: DType, mut array: Array) -> (Weight, Array) {
    let mut bytes = vec![0; dtype.byte_len(array.values.len()).unwrap()];
    dtype.encode(&array.values, array.shape[0], &mut bytes);
    dtype.decode(&bytes, &mut array.values);
    let stage = Stage::new("test", session.device(), Residency::Preloaded);
    (stage.derived(dtype, &array.shape, move |target| target.copy_from_slice(&bytes)).unwrap(), array)
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>() as f32
}

fn normed(row: &[f32], scale: &[f32], shift: Option<&[f32]>) -> Vec<f32> {
    let mean = shift.map_or(0.0, |_| row.iter().sum::<f32>() / row.len() as f32);
    let centred: Vec<f32> = row.iter().map(|value| value - mean).collect();
    let deviation = (dot(&centred, &centred) / row.len() as f32 + 1e-5).sqrt();
    (0..row.len()).map(|at| centred[at] / deviation * scale[at] + shift.map_or(0.0, |shift| shift[at])).collect()
}

#[test]
#[ignore = "needs CUDA"]
fn the_product_matches_plain_loops_and_gives_a_token_the_same_in_any_batch() {
    let session = gpu();
    // Every number of tiles, and outputs that end within one.
    for (depth, outputs, is_gated, centres) in [
        (256, 13, false, None),
        (8192, 1024, false, None),
        (1024, 3072, false, Some(true)),
        (2048, 4099, false, Some(false)),
        (768, 21, true, Some(true)),
        (1024, 8192, true, Some(false)),
    ] {
        let [matrix, gate] = [1, 2].map(|seed| weight(&session, DType::Q8_0, varied(depth, outputs, seed)));
        let [bias, scale, shift] = [(outputs, 3), (depth, 4), (depth, 5)]
            .map(|(len, seed)| weight(&session, DType::F32, varied(len, 1, seed)));
        let (mut x, residual) = (varied(depth, 45, 77_777), varied(outputs, 45, 7));
        x.values.iter_mut().for_each(|value| *value += 0.5);
        let expected = (0..45).flat_map(|token| {
            let row = x.row(token);
            let row =
                centres.map_or(row.into(), |centres| normed(row, &scale.1.values, centres.then_some(&shift.1.values)));
            let value = |output: usize| {
                let (product, gate) =
                    (dot(&row, matrix.1.row(output)) + bias.1.values[output], dot(&row, gate.1.row(output)));
                let silu = |x: f32| x / (1.0 + (-x).exp());
                residual.row(token)[output] + if is_gated { silu(gate) * product } else { silu(product) }
            };
            (0..outputs).map(value).collect::<Vec<_>>()
        });
        let run = |tokens: usize| {
            let inputs = [&x, &residual].map(|array| array.input_rows(0..tokens));
            let [result] = run_to_end(session.run("test", inputs, |graph, [x, residual]| {
                let [matrix, gate, bias, scale, shift] =
                    [&matrix, &gate, &bias, &scale, &shift].map(|(weight, _)| graph.weight(weight));
                let norm = centres.map(|centres| Norm { scale, shift: centres.then_some(shift), epsilon: 1e-5 });
                let (gate, activation) = (is_gated.then_some(gate), Activation::Silu);
                [x.dense_on_cuda(Dense { norm, matrix, gate, bias: Some(bias), activation, residual: Some(residual) })
                    .unwrap()]
            }))
            .unwrap();
            result.values
        };
        let all = run(45);
        // Rounding the input to 8 bits costs about 0.4% in each product.
        assert_close(&all, &expected.collect::<Vec<_>>(), 1e-2);
        for tokens in [1, 2, 3, 8, 13, 19] {
            assert!(run(tokens) == all[..tokens * outputs], "{tokens} tokens of {depth} by {outputs}");
        }
    }
}

#[test]
#[ignore = "needs CUDA"]
fn a_pair_of_products_gives_what_they_give_one_by_one() {
    let session = gpu();
    // The last has an inner width that ends within the pairs that are in flight, and a second layer of several tiles.
    for (width, inner, outputs, is_gated) in
        [(1024, 8192, 1024, true), (1024, 4096, 1024, false), (256, 4352, 2051, true)]
    {
        let weights = [(width, inner, 1), (width, inner, 2), (inner, outputs, 3)]
            .map(|(depth, rows, seed)| weight(&session, DType::Q8_0, varied(depth, rows, seed)).0);
        for tokens in [1, 2, 3, 8, 19, 70] {
            let x = varied(width, tokens, 77_777);
            let [together, apart] = run_to_end(session.run("test", [x.input()], |graph, [x]| {
                let [up, gate, down] = weights.each_ref().map(|weight| graph.weight(weight));
                let activation = Activation::Identity;
                let second = Dense { norm: None, matrix: down, gate: None, bias: None, activation, residual: None };
                let first =
                    Dense { matrix: up, gate: is_gated.then_some(gate), activation: Activation::Silu, ..second };
                let apart = x.dense_on_cuda(first).unwrap().dense_on_cuda(second).unwrap();
                [x.dense_pair_on_cuda(first, second).unwrap(), apart]
            }))
            .unwrap();
            assert!(apart.values.iter().any(|value| value.abs() > 1.0));
            assert!(together.values == apart.values, "{tokens} tokens through {inner}");
        }
    }
}

#[test]
#[ignore = "needs CUDA"]
fn attention_matches_plain_loops_over_caches_of_different_sizes() {
    const HEADS: usize = 4;
    const KEY_HEADS: usize = 2;
    let session = gpu();
    // The last three have only short caches, and so a kernel of their own.
    for (size, dtype, count, longest, tolerance) in [
        (128, DType::F32, 2, 300, 1e-4),
        (64, DType::F32, 1, 300, 1e-4),
        (128, DType::F16, 1, 300, 1e-3),
        (64, DType::F16, 2, 300, 1e-3),
        (128, DType::F32, 1, 16, 1e-4),
        (128, DType::F32, 2, 16, 1e-4),
        (64, DType::F32, 2, 16, 1e-4),
    ] {
        let (lengths, all_heads) = ([longest, 14], HEADS + 2 * KEY_HEADS);
        let capacities = lengths.map(|length: usize| length.next_multiple_of(16));
        let states = capacities.map(|capacity| {
            session.state(&[(dtype, [size, capacity, KEY_HEADS, 1]), (dtype, [capacity, size, KEY_HEADS, 1])]).unwrap()
        });
        let weights = [
            varied(size, 1, 1),
            varied(size, 1, 2),
            Array::from_rows(size / 2, (0..size / 2).map(|pair| 1.0 + pair as f32 / 8.0).collect()),
        ]
        .map(|array| weight(&session, DType::F32, array));
        let sequences = [0, 1].map(|slot| varied(size, all_heads * lengths[slot], 1000 * slot));
        let turned = |slot: usize, position: usize, head: usize| {
            let x = normed(
                sequences[slot].row(position * all_heads + head),
                &weights[usize::from(head >= HEADS)].1.values,
                None,
            );
            let element = |at: usize| {
                let (pair, half) = (at % (size / 2), size / 2);
                let angle =
                    position as f64 * 1e4_f64.powf(-(pair as f64) / half as f64) / f64::from(weights[2].1.values[pair]);
                let other = if at < half { -x[at + half] } else { x[at - half] };
                x[at] * angle.cos() as f32 + other * angle.sin() as f32
            };
            (0..size).map(element).collect::<Vec<_>>()
        };
        let mixed = |slot: usize, position: usize, head: usize| {
            let (query, key_head) = (turned(slot, position, head), HEADS + head / (HEADS / KEY_HEADS));
            let shares: Vec<f32> = (0..=position)
                .map(|place| (dot(&query, &turned(slot, place, key_head)) / (size as f32).sqrt()).exp())
                .collect();
            let values = |at| {
                (0..=position)
                    .map(|place| sequences[slot].row(place * all_heads + key_head + KEY_HEADS)[at])
                    .collect::<Vec<_>>()
            };
            (0..size).map(|at| dot(&shares, &values(at)) / shares.iter().sum::<f32>()).collect::<Vec<_>>()
        };
        // The short slot starts again at its end, over what it has stored.
        for step in (0..lengths[0]).step_by(count) {
            let tokens: Vec<_> =
                (0..2).flat_map(|slot| (step..step + count).map(move |at| (slot, at % lengths[slot]))).collect();
            let rows = |&(slot, position): &(usize, usize)| {
                &sequences[slot].values[position * all_heads * size..][..all_heads * size]
            };
            let heads: Vec<f32> = tokens.iter().flat_map(rows).copied().collect();
            let positions: Vec<i32> = tokens.iter().map(|&(_, position)| position as i32).collect();
            let inputs =
                [Input::floats(&heads, &[size, all_heads, tokens.len()]), Input::indices(&positions, &[tokens.len()])];
            let [actual] = run_to_end(session.replay(
                "test",
                &[states[0].id(), states[1].id()],
                inputs,
                |graph, [heads, positions]| {
                    let [queries, keys, divisors] = weights.each_ref().map(|(weight, _)| graph.weight(weight));
                    let caches = states.iter().map(|state| [0, 1].map(|part| graph.state(state, part))).collect();
                    let (head_norms, rotary) = (Some(([queries, keys], 1e-5)), Some((1e4, Some(divisors))));
                    [heads.attend_on_cuda(CachedAttention { positions, head_norms, rotary, caches }).unwrap()]
                },
            ))
            .unwrap();
            if !(20..=290).contains(&step) {
                let pairs = tokens.iter().flat_map(|&token| (0..HEADS).map(move |head| (token, head)));
                let expected: Vec<f32> =
                    pairs.flat_map(|((slot, position), head)| mixed(slot, position, head)).collect();
                assert_close(&actual.values, &expected, tolerance);
            }
        }
    }
}

#[test]
#[ignore = "needs CUDA"]
fn the_ranking_is_a_stable_sort_that_puts_nan_last() {
    let (session, mut logits) = (gpu(), wave(2051, 5));
    logits.values.iter_mut().for_each(|value| *value = (*value * 500.0).round() + 0.5);
    logits.values[7] = f32::NAN;
    let (settling, _) = weight(&session, DType::F32, wave(1, 1));
    for (count, rows) in [(50, 3), (2051, 3), (1, 5), (50, 5), (128, 5)] {
        let [actual] = run_to_end(session.run("test", [logits.input_rows(0..rows)], |graph, [logits]| {
            graph.weight(&settling);
            [logits.top_indices_on_cuda(count).unwrap()]
        }))
        .unwrap();
        for row in 0..rows {
            let (mut order, value) = ((0..2051).collect::<Vec<_>>(), |index: usize| logits.row(row)[index].max(-1e30));
            order.sort_by(|&a, &b| value(b).total_cmp(&value(a)));
            assert!(actual.row(row).iter().map(|&index| index as usize).eq(order.into_iter().take(count)));
        }
    }
}

#[test]
#[ignore = "needs CUDA"]
fn the_best_with_draws_is_that_of_a_sort() {
    let session = gpu();
    let (settling, _) = weight(&session, DType::F32, wave(1, 1));
    // Rows that leave some warps without values, and more places than values in a warp.
    for (len, places) in [(2051, 50), (4096, 128), (40, 40), (300, 9), (3, 2)] {
        let (logits, draws) = (varied(len, 20, 1), varied(places, 20, 77_777));
        let [actual] = run_to_end(session.run("test", [logits.input(), draws.input()], |graph, [logits, draws]| {
            graph.weight(&settling);
            [logits.best_with_draws_on_cuda(draws).unwrap()]
        }))
        .unwrap();
        let expected = (0..20).map(|row| {
            let (logits, mut order) = (logits.row(row), (0..len).collect::<Vec<_>>());
            order.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
            let scores = order.into_iter().zip(draws.row(row)).map(|(index, draw)| (index, logits[index] + draw));
            scores.min_by(|a, b| b.1.total_cmp(&a.1)).unwrap().0 as f32
        });
        assert_eq!(actual.values, expected.collect::<Vec<_>>(), "{places} of {len}");
    }
}

/// `build` gets a signal of two planes and four vectors of its channels.
#[track_caller]
fn assert_like_the_cpu(channels: usize, build: impl for<'g> Fn(Tensor<'g>, [Tensor<'g>; 4]) -> Tensor<'g>) {
    let [actual, expected] = [gpu(), session()].map(|session| {
        let signal: Vec<f32> = wave(channels, 74).values.iter().map(|value| 4.0 * value).collect();
        let vectors = [1, 2, 3, 4].map(|seed| weight(&session, DType::F32, varied(channels, 1, seed)).0);
        let [result] =
            run_to_end(session.run("test", [Input::floats(&signal, &[channels, 37, 2])], |graph: &Graph, [x]| {
                let result = build(x, vectors.each_ref().map(|vector| graph.weight(vector)));
                let launches = graph.builder.borrow().recording.parameters.len();
                assert_eq!(launches == 0, graph.device().is_cpu());
                [result]
            }))
            .unwrap();
        result.values
    });
    assert_close(&actual, &expected, 1e-5);
}

#[test]
#[ignore = "needs CUDA"]
fn passes_over_a_signal_match_the_cpu() {
    use Activation::*;
    for channels in [7, 72, 131, 1100] {
        for activation in [Identity, LeakyRelu(0.1), Tanh, Sigmoid, Silu, Elu, Mish, Gelu, GeluTanh] {
            assert_like_the_cpu(channels, |x, [a, b, c, d]| {
                x.activate(Pointwise { affine: Some([a, b]), snake: Some([c, d]), activation })
            });
        }
        assert_like_the_cpu(channels, |x, [scale, shift, ..]| {
            x.normalize(Norm { scale, shift: Some(shift), epsilon: 1e-5 }, Mish)
        });
        assert_like_the_cpu(channels, |x, [a, ..]| (x * a).concat(x, 0).gate([Tanh, Sigmoid]));
        assert_like_the_cpu(channels, |x, [a, b, ..]| {
            let [scale, shift] =
                (x.reshape(&[channels, 74]).repeat(&[channels, 740]) + a * 30.0).instance_norm([a, b], 1e-5);
            scale.concat(shift, 0)
        });
        for repeats_edges in [false, true] {
            assert_like_the_cpu(channels, |x, [a, b, c, d]| {
                x.convolve_depthwise([a.concat(b, 1).concat(c, 1), d], 3, [5, 2], repeats_edges)
            });
        }
        for (stride, dilation, padding) in [(1, 2, [3, 1]), (2, 1, [20, 18])] {
            assert_like_the_cpu(channels, |x, [a, b, c, d]| {
                let shape = ConvShape { inputs: channels, outputs: channels, taps: 3, dilation, stride };
                let matrix =
                    (a.concat(b, 0).concat(c, 0).repeat(&[3 * channels, channels]) * d.reshape(&[1, channels])) * 0.1;
                let before = Pointwise { affine: Some([a, b]), ..Pointwise::snake(c, d) };
                x.convolve_by_matmul(
                    &shape,
                    matrix,
                    Some(a),
                    padding,
                    Fusion { before, after: Elu, residuals: [Some(x), Some(x * b)], scale: 0.5 },
                )
            });
        }
    }
}

#[test]
#[ignore = "needs CUDA"]
fn the_convolution_keeps_the_accuracy_and_range_of_f32_with_any_weights() {
    let session = gpu();
    // Each tiling; sizes that end within a tile; channels that cannot be read four at a time.
    for (inputs, outputs, taps, stride, dilation, time, size) in [
        (128, 136, 11, 1, 5, 5000, 1.0),
        (32, 32, 3, 1, 2, 9001, 1e9),
        (64, 520, 1, 1, 1, 450, 1e-9),
        (2048, 33, 1, 1, 1, 19, 1.0),
        (256, 250, 1, 1, 1, 8000, 1.0),
        (2048, 500, 1, 1, 1, 400, 1.0),
        (2048, 500, 1, 1, 1, 139, 1.0),
        (2048, 500, 1, 1, 1, 100, 1.0),
        (512, 2040, 1, 1, 1, 139, 1.0),
        (512, 2040, 1, 1, 1, 71, 1.0),
        (22, 40, 16, 6, 1, 700, 1.0),
        (1, 5, 3, 2, 1, 9, 1.0),
    ] {
        let (shape, depth) = (ConvShape { inputs, outputs, taps, stride, dilation }, inputs * taps);
        let padding = [shape.span() / 2, shape.span() / 3];
        let rows = (time + padding[0] + padding[1] - shape.span()) / stride + 1;
        let mut x = varied(inputs, 2 * time, 9);
        // Off centre, so that sums grow and would show the tensor cores' rounding.
        x.values.iter_mut().for_each(|value| *value = (*value + 0.5) * size);
        for dtype in
            [DType::F32, DType::F16, DType::Q8_0].into_iter().filter(|&dtype| dtype == DType::F32 || depth % 32 == 0)
        {
            let mut values = varied(depth, outputs, 1);
            values.values.iter_mut().for_each(|value| *value += 0.3);
            let (matrix, values) = weight(&session, dtype, values);
            let [actual] =
                run_to_end(session.run("test", [Input::floats(&x.values, &[inputs, time, 2])], |graph, [x]| {
                    let fusion = Fusion::before(Activation::LeakyRelu(0.1));
                    [x.convolve_on_cuda(&shape, graph.weight(&matrix), None, padding, fusion).unwrap()]
                }))
                .unwrap();
            let checked: Vec<usize> = (0..2 * rows).filter(|row| row % 61 == 0 || (row + 40) % rows < 80).collect();
            let expected = checked.iter().flat_map(|row| {
                let source =
                    |tap: usize| (row % rows * stride + tap * dilation).checked_sub(padding[0]).filter(|&at| at < time);
                let tap = |tap| source(tap).map_or(vec![0.0; inputs], |at| x.row(row / rows * time + at).into());
                let window: Vec<f32> = (0..taps).flat_map(tap).map(|value| value.max(0.1 * value)).collect();
                (0..outputs).map(|output| dot(&window, values.row(output))).collect::<Vec<_>>()
            });
            let actual: Vec<f32> = checked.iter().flat_map(|&row| actual.row(row)).copied().collect();
            assert_close(&actual, &expected.collect::<Vec<_>>(), 1e-6);
        }
    }
}

#[test]
#[ignore = "needs CUDA"]
fn attention_over_sequences_matches_the_cpu() {
    // Fewer keys than one warp takes, and more than all do.
    for (size, key_heads, keys, queries, is_masked, window) in [
        (64, 4, 333, 333, false, None),
        (64, 1, 21, 40, true, None),
        (96, 4, 70, 70, false, Some(4)),
        (32, 4, 3, 3, false, Some(4)),
        (128, 2, 50, 145, true, None),
    ] {
        let [actual, expected] = [gpu(), session()].map(|session| {
            let [asking, answering] =
                [(4, queries), (2 * key_heads, keys)].map(|(heads, time)| varied(heads * size, 2 * time, heads + 1));
            let tables =
                [1, 2].map(|seed| weight(&session, DType::F32, varied(size, 2 * window.unwrap_or(0) + 1, seed)).0);
            let mut mask = varied(keys, queries, 3);
            (0..keys * queries).filter(|at| at % keys > at / keys).for_each(|at| mask.values[at] = f32::NEG_INFINITY);
            let inputs = [
                Input::floats(&asking.values, &[4 * size, queries, 2]),
                Input::floats(&answering.values, &[2 * key_heads * size, keys, 2]),
                mask.input(),
            ];
            let [mixed] = run_to_end(session.run("test", inputs, |graph, [asking, answering, mask]| {
                let tables = tables.each_ref().map(|table| graph.weight(table));
                let [keys, values] = answering.split(0).map(|part| part.split_heads(key_heads));
                let attended = Attended {
                    precision: Default::default(),
                    keys,
                    values,
                    scale: 0.4,
                    mask: is_masked.then_some(mask),
                    relative: window.and(Some(tables)),
                };
                let queries = asking.split_heads(4);
                [if graph.device().is_cpu() {
                    queries.attend(attended)
                } else {
                    queries.attend_to_all_on_cuda(attended).unwrap()
                }]
            }))
            .unwrap();
            mixed.values
        });
        assert_close(&actual, &expected, 1e-5);
    }
}

#[test]
#[ignore = "needs CUDA"]
fn the_recurrence_matches_the_cpu() {
    let (time, batch) = (200, 2);
    for (hidden, directions) in [(256, 2), (48, 1)] {
        let (gpu, cpu, gates) = (gpu(), session(), varied(4 * hidden * directions, time * batch, 1));
        assert!(gpu.device().has_recurrence(hidden, directions));
        let mut weights =
            Array { shape: [hidden, 4 * hidden, directions, 1], ..varied(hidden, 4 * hidden * directions, 2) };
        weights.values.iter_mut().for_each(|value| *value *= 0.1);
        let mut packed = weights.clone();
        RecurrenceKernel::pack(hidden, &weights.values, &mut packed.values);
        let [weights, packed] =
            [(&gpu, weights), (&cpu, packed)].map(|(session, array)| weight(session, DType::F32, array).0);
        let gates = Input::floats(&gates.values, &[gates.shape[0], time, batch]);
        let [actual] =
            run_to_end(gpu.run("test", [gates], |graph, [x]| [x.recur_on_cuda(graph.weight(&weights))])).unwrap();
        let [expected] = run_to_end(cpu.run("test", [gates], |graph, [x]| {
            [graph.kernel(
                RecurrenceKernel { hidden, directions, time, batch },
                &[x, graph.weight(&packed)],
                actual.shape,
            )]
        }))
        .unwrap();
        assert_close(&actual.values, &expected.values, 1e-5);
    }
}
