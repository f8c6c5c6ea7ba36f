//! Tries a GPU on small graphs whose answers the CPU knows, for the operations and types that a model needs.

mod probes;

use std::{collections::HashSet, sync::Arc};

use breeze_error::{Error, Result, error};
use breeze_system::log;
use probes::{OF_ANY_TYPE, OF_FLOATS, Operands, Probe, ROUNDED, ROWS, WIDTH};

use crate::{Array, Compute, DType, Demand, Device, Input, Residency, Session, Stage, Weight, graph::needs::Needs};

/// What `gpu` gets wrong of all that the dry run in `demand` asked of it. `None` if it gets everything right.
pub async fn find_fault(gpu: &Session, demand: &Demand) -> Result<Option<String>> {
    // An engine uses its states again, and each stays on the device that first used it.
    let cpu = Session::new(Arc::new(Compute::new(Device::cpu()?, 1)?), gpu.pacer().clone());
    let needs = &demand.rehearsal.needs;
    let dtypes: HashSet<DType> = needs.iter().map(|need| need.dtype).collect();
    let typed = dtypes.into_iter().flat_map(|dtype| OF_ANY_TYPE.iter().map(move |probe| (probe, dtype)));
    let probes: Vec<_> = typed.chain(OF_FLOATS.iter().map(|probe| (probe, DType::F32))).collect();
    let mut untried = needs.clone();
    for (probe, dtype) in probes {
        let is_needed = |own: &Needs| own.is_subset(needs) && own.iter().any(|need| need.dtype == dtype);
        let Some((actual, tried)) = run(gpu, probe, dtype, is_needed).await? else { continue };
        let expected = run(&cpu, probe, dtype, |_| true).await?;
        let (expected, _) = expected.ok_or_else(|| error!(Internal, "The CPU has no answer to the {}", probe.name))?;
        let is_exact = dtype == DType::F32 && !gpu.device().was_asked_to_round();
        let (error, tolerance) =
            (relative_error(&actual.values, &expected.values), if is_exact { probe.tolerance } else { ROUNDED });
        if error.is_nan() || error > tolerance {
            let (name, dtype) = (probe.name, dtype.name());
            return Ok(Some(format!("its {name} in {dtype} is off by {error:.1e}, and {tolerance:.0e} is allowed")));
        }
        untried.retain(|need| !tried.contains(need));
    }
    untried.iter().for_each(|need| log!("no known answer tries {need}"));
    Ok(None)
}

/// The probe's result and what it asked of the device. `None` if the device refuses its graph, or it is not needed.
async fn run(
    session: &Session,
    probe: &Probe,
    dtype: DType,
    is_needed: impl Fn(&Needs) -> bool,
) -> Result<Option<(Array, Needs)>> {
    let stage = Stage::new("check", session.device(), Residency::OnDemand);
    let matrix = matrix(&stage, dtype)?;
    let row = stage.computed(&[WIDTH], |row| {
        fill(row, 1);
        row.iter_mut().for_each(|value| *value += 2.0);
    })?;
    let cache_type = if dtype.is_quantized() { DType::F32 } else { dtype };
    let state = session.state(&[(cache_type, [ROWS, ROWS, 1, 1]); 2])?;
    let mut signal = Array::from_rows(WIDTH, vec![0.0; WIDTH * ROWS]);
    fill(&mut signal.values, 2);
    let order: Vec<i32> = (0..2).chain((2..ROWS as i32).rev()).collect();

    let mut tried = None;
    let outcome = session.run("check", [signal.input(), Input::indices(&order, &[ROWS])], |graph, [x, order]| {
        let (matrix, row) = (graph.weight(&matrix), graph.weight(&row));
        let result = (probe.build)(Operands { x, order, matrix, row, cache: [0, 1].map(|at| graph.state(&state, at)) });
        tried = graph.needs().filter(&is_needed);
        [if tried.is_some() { result } else { graph.fail(Error::aborted()) }]
    });
    let outcome = outcome.await;
    session.checkpoint().await?;
    tried.map(|tried| outcome.map(|[result]| (result, tried))).transpose()
}

fn matrix(stage: &Arc<Stage>, dtype: DType) -> Result<Weight> {
    stage.derived(dtype, &[WIDTH, ROWS], move |bytes| {
        let mut values = vec![0.0; WIDTH * ROWS];
        fill(&mut values, 3);
        dtype.encode(&values, WIDTH, bytes);
    })
}

/// With irregular values between -1 and 1, which no two phases share and F16 cannot hold.
fn fill(values: &mut [f32], phase: usize) {
    for (index, value) in values.iter_mut().enumerate() {
        *value = ((index * (index + phase)) as f64 * 0.731 + phase as f64).sin() as f32;
    }
}

/// The length of the difference over that of `expected`.
pub fn relative_error(actual: &[f32], expected: &[f32]) -> f64 {
    assert_eq!(actual.len(), expected.len());
    let error: f64 = actual.iter().zip(expected).map(|(&a, &e)| (f64::from(a) - f64::from(e)).powi(2)).sum();
    (error / expected.iter().map(|&e| f64::from(e).powi(2)).sum::<f64>()).sqrt()
}

#[test]
fn the_cpu_has_an_answer_to_every_probe_that_an_error_can_be_measured_against() {
    let cpu = crate::testing::session();
    let typed = [DType::F32, DType::F16].map(|dtype| (OF_ANY_TYPE, dtype));
    for (probes, dtype) in typed.into_iter().chain([(OF_FLOATS, DType::F32)]) {
        for probe in probes {
            let answer = breeze_task::run_to_end(run(&cpu, probe, dtype, |_| true)).unwrap();
            let values = answer.unwrap_or_else(|| panic!("the {} is refused", probe.name)).0.values;
            assert_eq!(relative_error(&values, &values), 0.0, "{}", probe.name);
        }
    }
}
