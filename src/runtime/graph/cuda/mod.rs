//! Runs the kernels that our CUDA module adds to ggml's, which are in `vendor/ggml-sys/gpu/cuda`.
//!
//! Each method gives `None` where the device lacks the kernel or the kernel lacks the sizes, and its caller then records
//! stock operations. The structures mirror the kernels' parameters.

mod convolution;
mod decoding;
mod sequences;
mod signals;
mod source;
#[cfg(test)]
mod tests;

use std::{
    ffi::{CStr, c_void},
    ptr::NonNull,
    sync::atomic::{AtomicI32, Ordering},
};

use breeze_kernels::{Activation, ConvExtent, ConvShape};
pub(crate) use decoding::MOST_CUDA_SLOTS;
pub use decoding::{CachedAttention, Dense};
use ggml_sys::*;

use super::{Graph, Norm, Tensor, arena::Raw};
use crate::{DType, Device, Shape};

/// In bytes, of the kernels' widest loads.
const ALIGNMENT: usize = 16;

trait Parameters: Send + 'static {
    /// Ends in the version of the structure's layout.
    const KERNEL: &CStr;
    const OUTPUT: DType = DType::F32;
}

/// The start of the module's description of a kernel.
#[repr(C)]
struct Description {
    accepts: unsafe extern "C" fn(*const c_void) -> bool,
}

/// A tensor, or null for none.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct Operand(Raw);

// SAFETY: it leads into the recording that holds it, which moves between threads as a whole.
unsafe impl Send for Operand {}

impl From<Tensor<'_>> for Operand {
    fn from(tensor: Tensor<'_>) -> Self {
        Self(tensor.raw)
    }
}

impl From<Option<Tensor<'_>>> for Operand {
    fn from(tensor: Option<Tensor<'_>>) -> Self {
        tensor.map_or(Self(std::ptr::null_mut()), Self::from)
    }
}

#[repr(C)]
struct ActivationParameters {
    kind: i32,
    slope: f32,
}

impl From<Activation> for ActivationParameters {
    fn from(activation: Activation) -> Self {
        let (kind, slope) = match activation {
            Activation::Identity => (0, 0.0),
            Activation::LeakyRelu(slope) => (1, slope),
            Activation::Tanh => (2, 0.0),
            Activation::Sigmoid => (3, 0.0),
            Activation::Silu => (4, 0.0),
            Activation::Elu => (5, 0.0),
            Activation::Mish => (6, 0.0),
            Activation::Gelu => (7, 0.0),
            Activation::GeluTanh => (8, 0.0),
        };
        Self { kind, slope }
    }
}

#[repr(C)]
struct NormParameters {
    scale: Operand,
    shift: Operand,
    epsilon: f32,
}

impl From<Option<Norm<Tensor<'_>>>> for NormParameters {
    fn from(norm: Option<Norm<Tensor<'_>>>) -> Self {
        Self {
            scale: norm.map(|norm| norm.scale).into(),
            shift: norm.and_then(|norm| norm.shift).into(),
            epsilon: norm.map_or(0.0, |norm| norm.epsilon.max(0.0)),
        }
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Reach {
    taps: i32,
    stride: i32,
    dilation: i32,
    padding: i32,
}

impl Reach {
    const OWN_ROW: Self = Self { taps: 1, stride: 1, dilation: 1, padding: 0 };

    fn of(shape: &ConvShape, extent: ConvExtent) -> Option<Self> {
        let [taps, stride, dilation, padding] =
            [shape.taps, shape.stride, shape.dilation, extent.padding].map(|value| i32::try_from(value).ok());
        Some(Self { taps: taps?, stride: stride?, dilation: dilation?, padding: padding? })
    }
}

fn accepting_kernel_of<P: Parameters>(device: Device, parameters: &P) -> Option<NonNull<Description>> {
    let kernel = device.export(P::KERNEL)?.cast::<Description>();
    // SAFETY: modules are never unloaded, and the kernel's name vouches for the parameters' layout.
    unsafe { (kernel.as_ref().accepts)((&raw const *parameters).cast()) }.then_some(kernel)
}

impl Graph {
    /// A graph that may yet move to the CPU keeps to stock operations.
    fn find_kernel<P: Parameters>(&self) -> Option<NonNull<Description>> {
        self.is_settled.get().then(|| self.device().export(P::KERNEL))?.map(NonNull::cast)
    }

    fn accepting_kernel<P: Parameters>(&self, parameters: &P) -> Option<NonNull<Description>> {
        self.is_settled.get().then(|| accepting_kernel_of(self.device(), parameters))?
    }

    /// # Safety
    /// The parameters' tensors have the types and shapes that the kernel expects, for an output of this shape.
    /// `inputs` lists all of them but those of states, and at most nine.
    unsafe fn launch<'g, P: Parameters>(
        &'g self,
        parameters: P,
        inputs: impl IntoIterator<Item = Tensor<'g>>,
        shape: Shape,
    ) -> Option<Tensor<'g>> {
        // ggml replays a captured graph if the nodes look the same, and cannot see the parameters. This tells nodes apart.
        static SERIAL: AtomicI32 = AtomicI32::new(0);
        let (kernel, parameters) = (self.accepting_kernel(&parameters)?, Box::new(parameters));
        let address = (&raw const *parameters).cast::<c_void>();
        self.builder.borrow_mut().recording.parameters.push(parameters);
        let mut inputs: Vec<Raw> = inputs.into_iter().map(|input| input.raw).collect();
        let ([a, b, c, d], serial) = (shape.map(|len| len as i64), SERIAL.fetch_add(1, Ordering::Relaxed));
        // SAFETY: the caller's promise, and the recording keeps the parameters. Only our module runs this node, and it
        // takes the function for a description, so that nothing calls it.
        Some(self.record(P::OUTPUT, shape, |context| unsafe {
            let function = std::mem::transmute::<NonNull<Description>, ggml_custom_op_t>(kernel);
            let (sources, count) = (inputs.as_mut_ptr(), inputs.len() as i32);
            ggml_custom_4d(context, P::OUTPUT.id(), a, b, c, d, sources, count, function, serial, address.cast_mut())
        }))
    }
}

impl Tensor<'_> {
    /// Whether it is contiguous, and of this type and shape.
    fn is_plain(self, dtype: DType, shape: Shape) -> bool {
        self.dtype() == dtype && self.shape() == shape && self.is_contiguous()
    }

    /// Whole tensors always are.
    fn is_aligned(self) -> bool {
        self.fields().view_offs.is_multiple_of(ALIGNMENT)
    }

    /// Whether it is a weight or an input, which no kernel writes.
    fn is_given(self) -> bool {
        self.root().op == GGML_OP_NONE && !self.is_state()
    }

    fn is_vector(self, len: usize) -> bool {
        self.is_plain(DType::F32, [len, 1, 1, 1])
    }
}
