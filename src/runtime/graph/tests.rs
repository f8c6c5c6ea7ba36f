use std::sync::Arc;

use breeze_error::{ErrorCode, Result};
use breeze_kernels::{Activation, ConvScheme, ConvShape, Fusion, Io, Kernel, Pointwise, Precision};
use breeze_task::{Pause, run_to_end};

use crate::{
    Array, DType, Device, Graph, Input, Residency, Stage, Tensor, Weight,
    testing::{assert_close, session, wave},
};

/// Runs `build` on the matrix with rows `[0, 1, 2]` and `[3, 4, 5]`.
fn on_matrix(build: impl for<'g> FnOnce(&'g Graph, Tensor<'g>) -> Tensor<'g>) -> Result<Array> {
    let matrix = Array::from_rows(3, vec![0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    run_to_end(session().run("test", [matrix.input()], |graph, [x]| [build(graph, x)])).map(|[output]| output)
}

#[test]
fn layout_operations_move_values_where_they_say() {
    let values = |output: Result<Array>| output.unwrap().values;
    assert_eq!(values(on_matrix(|_, x| x.transpose())), [0.0, 3.0, 1.0, 4.0, 2.0, 5.0]);
    assert_eq!(values(on_matrix(|_, x| x.slice(0, 1..3))), [1.0, 2.0, 4.0, 5.0]);
    assert_eq!(values(on_matrix(|_, x| x.transpose().slice(0, 1..2))), [3.0, 4.0, 5.0]);
    assert_eq!(values(on_matrix(|_, x| x.slice(1, 1..2).pad(0, 1, 0))), [0.0, 3.0, 4.0, 5.0]);
    assert_eq!(values(on_matrix(|_, x| x.slice(1, 1..2).pad_with_edges(0, 2, 1))), [3.0, 3.0, 3.0, 4.0, 5.0, 5.0]);
    assert_eq!(values(on_matrix(|_, x| x.restride([1, 2, 1, 1], [4, 0, 0], 1))), [1.0, 5.0]);
    assert_eq!(values(on_matrix(|_, x| x.slice(1, 1..2) * 2.0)), [6.0, 8.0, 10.0]);
    assert_eq!(values(on_matrix(|_, x| x.slice(0, 1..2).unfold(3))), [0.0, 1.0, 4.0, 1.0, 4.0, 0.0]);
    assert_eq!(values(on_matrix(|_, x| x.matmul(x))), [5.0, 14.0, 14.0, 50.0]);
    assert_eq!(values(on_matrix(|_, x| x.top_indices(2))), [2.0, 1.0, 2.0, 1.0]);
    assert_eq!(on_matrix(|_, x| x.reshape(&[1, 2, 3]).permute([2, 0, 1, 3])).unwrap().shape, [3, 1, 2, 1]);
}

#[test]
fn operands_that_ggml_would_assert_on_are_errors() {
    type Build = for<'g> fn(&'g Graph, Tensor<'g>) -> Tensor<'g>;
    let builds: [Build; 11] = [
        |_, x| x + x.transpose(),
        |_, x| x.matmul(x.transpose()),
        |_, x| x.reshape(&[4]),
        |_, x| x.slice(1, 1..3),
        |_, x| x.slice(0, 2..2),
        |_, x| x.concat(x.transpose(), 0),
        |_, x| x.repeat(&[4, 2]),
        |_, x| x.restride([3, 2, 1, 1], [4, 0, 0], 0),
        |_, x| x.softmax(1.0, Some(x.transpose())),
        |_, x| x.rows_at(x.argmax()),
        |_, x| (x.permute([0, 0, 1, 2]).sqrt() * x).matmul(x).sum(),
    ];
    for (case, build) in builds.into_iter().enumerate() {
        assert_eq!(on_matrix(build).unwrap_err().code, ErrorCode::ModelInvalid, "case {case}");
    }
    assert_eq!(on_matrix(|_, x| x.repeat(&[3 << 20, 2 << 20])).unwrap_err().code, ErrorCode::Limit);
}

#[test]
fn ids_are_checked_against_their_table_on_every_replay() {
    let (session, table) = (session(), wave(4, 3));
    let look_up =
        |id: i32| {
            let ids = [id];
            run_to_end(session.replay("test", &[], [table.input(), Input::indices(&ids, &[1])], |_, [table, ids]| {
                [table.rows_at(ids)]
            }))
        };
    assert_eq!(look_up(2).unwrap()[0].values, table.row(2));
    assert!(look_up(3).unwrap_err().message.contains("outside a table of 3 rows"));
    assert!(look_up(-1).is_err());
    assert_eq!(look_up(0).unwrap()[0].values, table.row(0));
}

#[test]
fn state_carries_over_between_replays_and_is_zero_when_leased_again() {
    let (session, step) = (session(), Array::from_rows(2, vec![-1.0, 2.0]));
    let mut builds = 0;
    for _ in 0..2 {
        let state = session.state(&[(DType::F32, [2, 1, 1, 1])]).unwrap();
        for count in [1.0, 2.0, 3.0] {
            let [total] = run_to_end(session.replay("test", &[state.id()], [step.input()], |graph, [step]| {
                builds += 1;
                let total = graph.state(&state, 0);
                (total + step.activate(Activation::RELU)).store(total);
                [total]
            }))
            .unwrap();
            assert_eq!(total.values, [0.0, 2.0 * count]);
        }
    }
    assert_eq!(builds, 1);
}

#[test]
fn a_graph_pauses_between_blocks_and_stops_there_when_cancelled() {
    let (session, input) = (session(), wave(4, 4));
    let mut work = std::pin::pin!(session.run("test", [input.input()], |_, [x]| [(x + x).end_block() + x]));
    let mut poll = || work.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    session.pacer().begin_slice(std::time::Duration::ZERO);
    assert!(poll().is_pending() && poll().is_pending());
    assert_eq!(session.pacer().last_pause(), Pause::MidGraph);
    session.pacer().control().cancel();
    assert!(matches!(poll(), std::task::Poll::Ready(Err(error)) if error.code == ErrorCode::Aborted));
}

#[test]
fn an_on_demand_stage_is_loaded_for_each_use_and_a_preloaded_one_once() {
    for (residency, expected_loads) in [(Residency::OnDemand, 2), (Residency::Preloaded, 1)] {
        let (session, loads) = (session(), Arc::new(std::sync::atomic::AtomicUsize::new(0)));
        let counter = loads.clone();
        let weight = Stage::new("test", session.device(), residency).computed(&[2], move |values| {
            counter.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            values.fill(7.0);
        });
        let weight = weight.unwrap();
        for _ in 0..2 {
            assert_eq!(
                run_to_end(session.run("test", [], |graph, []| [graph.weight(&weight)])).unwrap()[0].values,
                [7.0; 2]
            );
        }
        assert_eq!(loads.load(std::sync::atomic::Ordering::Relaxed), expected_loads);
    }
}

#[test]
fn the_gpu_forms_agree_with_our_kernels() {
    use Activation::*;
    let (session, channels) = (session(), 16);
    let (signal, factors) = (wave(channels, 80), wave(channels, 7));
    let signal = Input::floats(&signal.values, &[channels, 40, 2]);
    for activation in [LeakyRelu(0.1), Tanh, Sigmoid, Silu, Elu, Mish, Gelu] {
        let [ours, stock] = run_to_end(session.run("test", [signal, factors.input()], |_, [x, factors]| {
            let [a, b, c, d] = factors.slice(1, 0..4).split(1);
            let function = Pointwise { affine: Some([a, b]), snake: Some([c, d]), activation };
            [x.activate(function), x.activate_with_stock_operations(function)]
        }))
        .unwrap();
        assert_close(&ours.values, &stock.values, 1e-5);
    }

    for edges in [false, true] {
        let [ours, stock] = run_to_end(session.run("test", [signal, factors.input()], |_, [x, weights]| {
            let layer = [weights, weights.slice(1, 0..1)];
            [x.convolve_depthwise(layer, 2, [9, 1], edges), x.depthwise_with_stock_operations(layer, 2, [9, 1], edges)]
        }))
        .unwrap();
        assert_close(&ours.values, &stock.values, 1e-5);
    }

    for (taps, dilation, stride, padding) in [(1, 1, 1, [0, 0]), (7, 3, 1, [9, 9]), (4, 1, 2, [3, 1])] {
        let shape = ConvShape { inputs: channels, outputs: 24, taps, dilation, stride };
        let (scheme, matrix) = (ConvScheme::fewest_multiplications(shape, Precision::Exact), wave(channels * taps, 24));
        let mut packed = vec![0.0; scheme.packed_len()];
        scheme.pack(&mut packed, |output, filter| {
            filter
                .iter_mut()
                .enumerate()
                .for_each(|(at, value)| *value = matrix.row(output)[at % taps * channels + at / taps]);
        });
        let inputs = [signal, matrix.input(), Input::floats(&packed, &[packed.len()])];
        let [ours, stock] = run_to_end(session.run("test", inputs, |_, [x, matrix, packed]| {
            let (bias, fusion) = (Some(packed.slice(0, 0..24)), Fusion { scale: 0.5, ..Fusion::before(Elu) });
            [
                x.convolve_packed(&scheme, packed, bias, padding, fusion),
                x.convolve_by_matmul(&shape, matrix, bias, padding, fusion),
            ]
        }))
        .unwrap();
        assert_eq!(ours.shape, stock.shape);
        assert_close(&ours.values, &stock.values, 1e-5);
    }
}

#[test]
fn our_attention_agrees_with_the_gpu_form_for_shared_heads_masks_and_batches() {
    let (size, queries, keys) = (20, 29, 37);
    let (query_rows, key_rows, mut mask) =
        (wave(size, 4 * queries * 2), wave(size, 2 * 2 * keys * 2), wave(keys, queries * 2));
    mask.values.iter_mut().step_by(3).for_each(|value| *value = f32::NEG_INFINITY);
    let inputs = [
        Input::floats(&query_rows.values, &[size, 4, queries, 2]),
        Input::floats(&key_rows.values, &[size, 4, keys, 2]),
        Input::floats(&mask.values, &[keys, queries, 1, 2]),
    ];
    let [ours, stock] = run_to_end(session().run("test", inputs, |_, [queries, both, mask]| {
        let [keys, values] = both.split(1);
        let attended =
            super::Attended { keys, values, scale: 0.7, mask: Some(mask), relative: None, precision: Precision::Exact };
        [queries.attend(attended), queries.attend_with_stock_operations(attended)]
    }))
    .unwrap();
    assert_eq!(ours.shape, stock.shape);
    assert_close(&ours.values, &stock.values, 1e-5);
}

/// Adds the middle input row to the residual, through a filter of three taps.
fn identity_filter(channels: usize) -> (ConvScheme, Weight) {
    let scheme =
        ConvScheme::direct(ConvShape { taps: 3, ..ConvShape::pointwise(channels, channels) }, Precision::Exact);
    let (packer, stage) = (scheme.clone(), Stage::new("test", Device::cpu().unwrap(), Residency::Preloaded));
    let pack = move |packed: &mut [f32]| {
        packer.pack(packed, |output, filter| {
            filter.fill(0.0);
            filter[3 * output + 1] = 1.0;
        });
    };
    let weights = stage.computed(&[scheme.packed_len()], pack).unwrap();
    (scheme, weights)
}

#[test]
fn a_residual_is_overwritten_only_once_nothing_needs_it() {
    let ((scheme, weights), signal) = (identity_filter(20), wave(20, 500));
    let outputs = run_to_end(session().run("test", [signal.input()], |graph, [x]| {
        let add = |signal, residual| {
            Tensor::convolve_packed(signal, &scheme, graph.weight(&weights), None, [1, 1], Fusion::residual(residual))
        };
        let twice = add(x, x);
        let viewed = twice.reshape(&[10_000]);
        let fourfold = add(x, add(x, twice));
        let eightfold = add(fourfold, fourfold);
        let tenfold = add(x, add(x, eightfold));
        let elevenfold = add(x, tenfold);
        [viewed * 1.0, eightfold, add(x, elevenfold).reshape(&[10_000]) * 1.0]
    }));
    for (output, factor) in outputs.unwrap().iter().zip([2.0, 8.0, 12.0]) {
        assert_close(&output.values, &signal.values.iter().map(|value| value * factor).collect::<Vec<_>>(), 1e-6);
    }
}

#[test]
fn a_long_kernel_pauses_between_its_tasks_and_runs_each_once() {
    struct Slow;
    impl Kernel for Slow {
        fn tasks(&self, _threads: usize) -> usize {
            8
        }
        fn is_long(&self) -> bool {
            true
        }
        fn overwritable_input(&self) -> Option<usize> {
            Some(0)
        }
        fn run(&self, task: usize, io: &Io<'_>, _scratch: &mut [f32]) {
            assert!(io.input(0).is_empty());
            std::thread::sleep(std::time::Duration::from_millis(11));
            // SAFETY: each task has one value.
            let output = unsafe { io.output(task..task + 1) };
            output[0] += 10.0;
        }
    }
    let (session, signal) = (session(), Array::from_rows(8, vec![0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]));
    for _ in 0..2 {
        let mut work =
            std::pin::pin!(session.replay("test", &[], [signal.input()], |graph, [x]| {
                [graph.kernel(Slow, &[x * 2.0], x.shape()) + 1.0]
            }));
        let (mut context, mut pauses) = (std::task::Context::from_waker(std::task::Waker::noop()), 0);
        let [output] = loop {
            match work.as_mut().poll(&mut context) {
                std::task::Poll::Ready(outputs) => break outputs.unwrap(),
                std::task::Poll::Pending => pauses += usize::from(session.pacer().last_pause() == Pause::MidGraph),
            }
        };
        assert_eq!(output.values, [11.0, 13.0, 15.0, 17.0, 19.0, 21.0, 23.0, 25.0]);
        // Two threads do two tasks in an instalment at most.
        assert!(pauses >= 3, "{pauses}");
    }
}
