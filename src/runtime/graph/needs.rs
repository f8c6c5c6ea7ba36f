//! Which kinds of operation a graph asks of its device.

use std::{collections::HashSet, fmt};

use ggml_sys::*;

use super::{Graph, Recording};
use crate::{DType, ggml::strings::text};

/// These only look at memory in another way.
const VIEWS: [&str; 5] = ["NONE", "VIEW", "RESHAPE", "PERMUTE", "TRANSPOSE"];

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Need {
    /// ggml's name for it.
    operation: String,
    /// The address of a kernel of ours, all of which have one name.
    kernel: usize,
    /// The type of its operand or result that is narrower than F32, or else F32.
    pub dtype: DType,
}

pub type Needs = HashSet<Need>;

impl fmt::Display for Need {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} in {}", self.operation, self.dtype.name())
    }
}

impl Recording {
    pub fn needs(&self) -> Needs {
        // SAFETY: the tensors and their sources live in the arena. A custom node's parameters start with its function.
        let need_of = |&raw: &*mut ggml_tensor| unsafe {
            let operation = Some(text(ggml_op_desc(raw))).filter(|name| !VIEWS.contains(&name.as_str()))?;
            let parameters = (&raw const (*raw).op_params).cast::<usize>();
            let kernel = if operation == "CUSTOM" { parameters.read_unaligned() } else { 0 };
            let tensors = (*raw).src.into_iter().chain([raw]).filter_map(|tensor| tensor.as_ref());
            let mut dtypes = tensors.filter_map(|tensor| DType::from_id(tensor.type_));
            let dtype = dtypes.find(|dtype| ![DType::F32, DType::I32].contains(dtype)).unwrap_or(DType::F32);
            Some(Need { operation, kernel, dtype })
        };
        self.tensors.iter().filter_map(need_of).collect()
    }
}

impl Graph {
    /// Of what has been recorded so far. `None` once an operation has been refused.
    pub(crate) fn needs(&self) -> Option<Needs> {
        let builder = self.builder.borrow();
        builder.failure.is_none().then(|| builder.recording.needs())
    }
}
