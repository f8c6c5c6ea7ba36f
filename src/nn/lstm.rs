//! One LSTM layer. What the input adds to the gates is a dense layer on the engine's device. The recurrence is many
//! small steps, which a GPU does badly, so it runs on the CPU.

use breeze_error::{Result, ensure};
use breeze_kernels::{GATES, RecurrenceKernel, simd::NARROW};
use breeze_runtime::{Array, Session, Tensor, Weight};
use breeze_weights::Loader;

use crate::Linear;

pub struct Lstm {
    input: Linear,
    recurrent: Weight,
    hidden: usize,
    directions: usize,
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
        let weights = loader.tensor("recurrent", &shape)?;
        let pack = move |packed: &mut [f32]| RecurrenceKernel::pack(hidden, &weights.to_vec(), packed);
        let recurrent = on_cpu.current_stage().computed(&shape, pack)?;
        let input = Linear::load_for_sequences(&loader.at("input"), inputs, GATES * hidden * directions)?;
        Ok(Self { input, recurrent, hidden, directions })
    }

    pub fn outputs(&self) -> usize {
        self.hidden * self.directions
    }

    /// From `[inputs, time, batch]` to what [`Self::recur`] takes.
    pub fn gates<'g>(&self, x: Tensor<'g>) -> Tensor<'g> {
        self.input.apply(x)
    }

    /// Gives `[outputs, time, batch]`, from a state of zeros. The time counts towards the stage `name`.
    pub async fn recur(&self, session: &Session, name: &'static str, gates: &Array) -> Result<Array> {
        let ([width, time, batch, _], &Self { hidden, directions, .. }) = (gates.shape, self);
        ensure!(width == GATES * self.outputs(), Internal, "These are not the gates of this LSTM");
        let kernel = RecurrenceKernel { hidden, directions, time, batch };
        let [output] = (session.on_cpu()?)
            .run(name, [gates.input()], |graph, [gates]| {
                [graph.kernel(kernel, &[gates, graph.weight(&self.recurrent)], [self.outputs(), time, batch, 1])]
            })
            .await?;
        Ok(output)
    }
}
