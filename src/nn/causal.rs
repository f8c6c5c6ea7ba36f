//! Convolutions over a signal that arrives in chunks. With the last rows of each layer's input kept in a state, the
//! chunks give what the whole signal would.

use breeze_error::Result;
use breeze_runtime::{DType, Session, Shape, State, Tensor};
use breeze_weights::Loader;

use crate::{Conv1d, ConvSpec, Fusion};

/// The rows that the layers of a network keep, collected as they are loaded.
#[derive(Default)]
pub struct Histories(Vec<(DType, Shape)>);

/// One layer's place among them, if it keeps any rows.
pub struct History(Option<usize>);

impl Histories {
    pub fn add(&mut self, channels: usize, rows: usize) -> History {
        History((rows > 0).then(|| {
            self.0.push((DType::F32, [channels, rows, 1, 1]));
            self.0.len() - 1
        }))
    }

    /// The state at the start of a signal.
    pub fn lease(&self, session: &Session) -> Result<State> {
        session.state(&self.0)
    }
}

impl History {
    /// For a layer that pads a signal's start with its first row, in place of zeros. Call it on the first chunk.
    pub fn start_with_edge(&self, chunk: Tensor<'_>, state: &State) {
        if let Some(kept) = self.0.map(|index| chunk.graph().state(state, index)) {
            chunk.slice(1, 0..1).repeat(&kept.shape()).store(kept);
        }
    }

    /// The kept rows followed by the chunk, whose end is kept in turn.
    pub fn before<'g>(&self, chunk: Tensor<'g>, state: &State) -> Tensor<'g> {
        let Some(index) = self.0 else { return chunk };
        let kept = chunk.graph().state(state, index);
        let joined = kept.concat(chunk, 1);
        joined.slice(1, chunk.len(1)..joined.len(1)).store(kept);
        joined
    }
}

pub struct CausalConv1d {
    convolution: Conv1d,
    history: History,
}

impl CausalConv1d {
    /// The spec's padding is not used.
    pub fn load(loader: &Loader, spec: ConvSpec, histories: &mut Histories) -> Result<Self> {
        let convolution = Conv1d::load(loader, spec)?;
        let shape = convolution.shape();
        Ok(Self { convolution, history: histories.add(shape.inputs, shape.span().saturating_sub(shape.stride)) })
    }

    /// `fusion.before` must keep zero at zero. Only a signal's last chunk may end within a stride, which zeros fill.
    pub fn apply<'g>(&self, chunk: Tensor<'g>, state: &State, fusion: Fusion<Tensor<'g>>) -> Tensor<'g> {
        let filling = chunk.len(1).next_multiple_of(self.convolution.shape().stride) - chunk.len(1);
        self.convolution.padded(self.history.before(chunk, state), [0, filling], fusion)
    }
}
