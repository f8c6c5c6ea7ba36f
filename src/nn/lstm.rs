//! One LSTM layer. What the input adds to the gates is a dense layer on the engine's device. The recurrence is many
//! small steps, so it runs on the CPU unless that device has a kernel for it.

use breeze_error::{Result, ensure};
use breeze_kernels::{GATES, RecurrenceKernel, simd::NARROW};
use breeze_runtime::{Array, Session, Tensor, Weight};
use breeze_weights::Loader;

use crate::Linear;

pub struct Lstm {
    input: Linear,
    recurrent: Recurrent,
    hidden: usize,
    directions: usize,
}

enum Recurrent {
    OnCpu(Weight),
    OnCuda(Weight),
}

impl Lstm {
    /// Reads the dense layer `input`, whose bias is the sum of PyTorch's two, and `recurrent`,
    /// `[hidden, 4 * hidden, directions]`. Gates are in PyTorch's order, one direction after the other. `on_cpu` is any
    /// loader of a [`Loader::cpu_stage`].
    pub fn load(loader: &Loader, on_cpu: &Loader, inputs: usize) -> Result<Self> {
        let [hidden, _, directions, _] = loader.shape("recurrent")?;
        let possible = hidden.is_multiple_of(NARROW) && directions <= 2;
        ensure!(possible, ModelInvalid, "an LSTM has {hidden} units and {directions} directions");
        let shape = [hidden, hidden.saturating_mul(GATES), directions];
        let recurrent = if loader.current_stage().device().has_recurrence(hidden, directions) {
            Recurrent::OnCuda(loader.floats("recurrent", &shape)?)
        } else {
            let weights = loader.tensor("recurrent", &shape)?;
            let pack = move |packed: &mut [f32]| RecurrenceKernel::pack(hidden, &weights.to_vec(), packed);
            Recurrent::OnCpu(on_cpu.current_stage().computed(&shape, pack)?)
        };
        let input = Linear::load_for_sequences(&loader.at("input"), inputs, GATES * hidden * directions)?;
        Ok(Self { input, recurrent, hidden, directions })
    }

    pub fn outputs(&self) -> usize {
        self.hidden * self.directions
    }

    /// From `[inputs, time, batch]` to what [`Self::finish`] takes: all that the graph's own device can do.
    pub fn begin<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.after_gates(self.input.apply(x))
    }

    /// The same for the sequence of these `rows` of `x`, each of which is projected only once.
    pub fn begin_with_rows<'g>(&self, x: Tensor<'g>, rows: Tensor<'g>) -> Tensor<'g> {
        self.after_gates(self.input.apply(x).rows_at(rows))
    }

    fn after_gates<'g>(&self, gates: Tensor<'g>) -> Tensor<'g> {
        match &self.recurrent {
            Recurrent::OnCpu(_) => gates,
            Recurrent::OnCuda(weights) => gates.recur_on_cuda(gates.graph().weight(weights)),
        }
    }

    /// Gives `[outputs, time, batch]`, from a state of zeros. The time counts towards the stage `name`.
    pub async fn finish(&self, session: &Session, name: &'static str, begun: Array) -> Result<Array> {
        let Recurrent::OnCpu(weights) = &self.recurrent else { return Ok(begun) };
        let ([width, time, batch, _], &Self { hidden, directions, .. }) = (begun.shape, self);
        ensure!(width == GATES * self.outputs(), Internal, "These are not the gates of this LSTM");
        let kernel = RecurrenceKernel { hidden, directions, time, batch };
        let [output] = (session.on_cpu()?)
            .run(name, [begun.input()], |graph, [gates]| {
                [graph.kernel(kernel, &[gates, graph.weight(weights)], [self.outputs(), time, batch, 1])]
            })
            .await?;
        Ok(output)
    }
}
