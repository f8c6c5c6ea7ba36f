//! Memory for a graph's description, in chunks from the thread's cache, so that no graph is too large for it.

use breeze_error::Result;
use ggml_sys::*;

use crate::registry::{Generation, Scratch};

pub type Raw = *mut ggml_tensor;

const CHUNK_BYTES: usize = 128 << 10;
/// The most that one call into ggml creates.
const TENSORS_PER_OPERATION: usize = 4;

struct Chunk {
    context: *mut ggml_context,
    memory: Scratch,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and its memory is freed only afterwards.
        unsafe { ggml_free(self.context) };
    }
}

pub struct Arena {
    generation: Generation,
    chunks: Vec<Chunk>,
}

impl Arena {
    pub fn new(generation: Generation) -> Self {
        Self { generation, chunks: Vec::new() }
    }

    pub fn bytes(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.memory.len()).sum()
    }

    pub fn context_for_operation(&mut self) -> Result<*mut ggml_context> {
        // SAFETY: no preconditions.
        self.context_with_room(TENSORS_PER_OPERATION * unsafe { ggml_tensor_overhead() })
    }

    /// An empty graph with room for the results of this many operations.
    pub fn new_graph(&mut self, operations: usize) -> Result<*mut ggml_cgraph> {
        let capacity = operations * TENSORS_PER_OPERATION + 1;
        // SAFETY: the context has the room that ggml says such a graph needs.
        unsafe {
            Ok(ggml_new_graph_custom(
                self.context_with_room(ggml_graph_overhead_custom(capacity, false))?,
                capacity,
                false,
            ))
        }
    }

    fn context_with_room(&mut self, bytes: usize) -> Result<*mut ggml_context> {
        // SAFETY: the context is live.
        let has_room = |chunk: &&Chunk| unsafe { ggml_used_mem(chunk.context) } + bytes <= chunk.memory.len();
        if let Some(chunk) = self.chunks.last().filter(has_room) {
            return Ok(chunk.context);
        }
        let mut memory = Scratch::take(self.generation, bytes.max(CHUNK_BYTES))?;
        let parameters =
            ggml_init_params { mem_size: memory.len(), mem_buffer: memory.as_mut_ptr().cast(), no_alloc: true };
        // SAFETY: the memory is page-aligned, and the chunk keeps it for the context's life.
        let context = unsafe { ggml_init(parameters) };
        self.chunks.push(Chunk { context, memory });
        Ok(context)
    }
}
