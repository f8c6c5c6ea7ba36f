//! Lets a kernel of ours write over an input that nothing reads afterwards, which ggml's allocator arranges only for
//! its own operations. A chain of residual layers then needs one buffer less.

use std::collections::HashMap;

use super::arena::Raw;

/// ggml's `GGML_TENSOR_FLAG_OUTPUT`.
const OUTPUT_FLAG: i32 = 2;

/// Makes each tensor a view of the source that `overwritable` numbers, if that source is computed, whole, and dead.
///
/// # Safety
/// `tensors` are all the live tensors of a graph that is not yet allocated, in the order in which they run.
pub(super) unsafe fn reuse_inputs(tensors: &[Raw], overwritable: impl Fn(Raw) -> Option<usize>) {
    // SAFETY: the tensors are live, and so are those that they point to.
    unsafe {
        let owner = |tensor: Raw| if (*tensor).view_src.is_null() { tensor } else { (*tensor).view_src };
        let sources = |tensor: Raw| (*tensor).src.into_iter().filter(|source| !source.is_null());
        let last_readers: HashMap<Raw, Raw> =
            tensors.iter().flat_map(|&tensor| sources(tensor).map(move |source| (owner(source), tensor))).collect();
        let replaceable = |&tensor: &Raw| {
            let source = (*tensor).src[overwritable(tensor)?];
            let is_dead = last_readers.get(&source) == Some(&tensor)
                && sources(tensor).filter(|&other| owner(other) == source).count() == 1
                && ((*source).flags | (*tensor).flags) & OUTPUT_FLAG == 0;
            let is_computed = sources(source).next().is_some();
            (is_dead && is_computed && (*source).ne == (*tensor).ne).then_some((tensor, source))
        };
        for (tensor, source) in tensors.iter().filter_map(replaceable).collect::<Vec<_>>() {
            (*tensor).view_src = source;
        }
        // ggml follows one link only, so every view has to name the tensor that owns the memory.
        for &tensor in tensors.iter().filter(|&&tensor| !(*tensor).view_src.is_null()) {
            (*tensor).view_src = owner((*tensor).view_src);
        }
    }
}
