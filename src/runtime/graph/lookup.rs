//! Operations that make or follow indices. An index can never leave its table: those of inputs are checked before
//! each run, and computed ones carry a bound.

use breeze_kernels::RankingKernel;
use ggml_sys::*;

use super::{Tensor, layout::is_float};
use crate::DType;

impl Tensor<'_> {
    /// Rows of the table `[row_len, rows, planes]` at the indices `[count, planes]`, as F32 `[row_len, count, planes]`.
    pub fn rows_at(self, indices: Self) -> Self {
        let [count, planes, volumes, extra] = indices.shape();
        let fits = [planes, volumes, extra] == [self.len(2), self.len(3), 1];
        if !fits || self.dtype() == DType::I64 || !indices.stay_below(self.len(1)) {
            return self.mismatch("lookup", &[indices]);
        }
        let (table, indices) = (self.with_contiguous_rows(), indices.with_contiguous_rows());
        let dtype = if self.dtype() == DType::I32 { DType::I32 } else { DType::F32 };
        // SAFETY: the shapes fit and the indices stay within the table.
        let rows = self.graph.record(dtype, [self.len(0), count, planes, volumes], |context| unsafe {
            ggml_get_rows(context, table.raw, indices.raw)
        });
        rows.bounded_by(self.index_bound())
    }

    /// Writes `rows`, `[row_len, count, planes]`, into this state at the distinct indices `[count, planes or 1]`.
    pub fn set_rows(self, indices: Self, rows: Self) {
        let [row_len, _, planes, volumes] = self.shape();
        let fits = rows.shape() == [row_len, indices.len(0), planes, volumes]
            && indices.broadcasts_to([indices.len(0), planes, volumes, 1]);
        let writable = self.is_state() && is_float(self.dtype()) && self.with_contiguous_rows().raw == self.raw;
        if !(fits && writable && indices.stay_below(self.len(1))) {
            self.mismatch("row update", &[indices, rows]);
            return;
        }
        let (rows, indices) = (rows.to(DType::F32).with_contiguous_rows(), indices.with_contiguous_rows());
        // SAFETY: the shapes fit, the target is writable, and the indices stay within it.
        self.graph.record(self.dtype(), self.shape(), |context| unsafe {
            ggml_set_rows(context, self.raw, rows.raw, indices.raw)
        });
    }

    /// The index of the largest value in each row of `[row_len, rows]`, as `[rows]`.
    pub fn argmax(self) -> Self {
        let [row_len, rows, 1, 1] = self.shape() else { return self.mismatch("argmax", &[]) };
        // A GPU answers -1 for a row with nothing above the lowest float; clamping also turns NaN into a number there.
        let source = self.clamp(-1e30, 1e30);
        // SAFETY: the source is a contiguous F32 matrix.
        let indices =
            self.graph.record(DType::I32, [rows, 1, 1, 1], |context| unsafe { ggml_argmax(context, source.raw) });
        indices.bounded_by(Some(row_len))
    }

    /// The indices of the `count` largest values of each row, largest first.
    pub fn top_indices(self, count: usize) -> Self {
        let [row_len, rows, planes, volumes] = self.shape();
        if count > row_len {
            return self.mismatch(&format!("top {count}"), &[]);
        }
        if let Some(order) = self.top_indices_on_cuda(count) {
            return order.bounded_by(Some(row_len));
        }
        if self.graph.device().is_cpu() {
            let kernel = Box::new(RankingKernel { row_len, rows: self.rows(), count });
            let order = self.graph.boxed_kernel(kernel, &[self], DType::I32, [count, rows, planes, volumes]);
            return order.bounded_by(Some(row_len));
        }
        // Clamping turns NaN, which no sort can place, into a number.
        let source = self.clamp(-1e30, 1e30);
        // SAFETY: the source is contiguous F32, and its rows have at least `count` values.
        let order = self.graph.record(DType::I32, [count, rows, planes, volumes], |context| unsafe {
            ggml_argsort_top_k(context, source.raw, count as i32)
        });
        order.bounded_by(Some(row_len))
    }

    pub(super) fn index_bound(self) -> Option<usize> {
        self.graph.builder.borrow().index_bounds.get(&self.root_raw()).copied()
    }

    pub(super) fn bounded_by(self, bound: Option<usize>) -> Self {
        if let Some(bound) = bound {
            self.graph.builder.borrow_mut().index_bounds.insert(self.root_raw(), bound);
        }
        self
    }

    /// Whether these are indices below `limit`. For an input, this arranges for the check.
    fn stay_below(self, limit: usize) -> bool {
        if self.dtype() != DType::I32 {
            return false;
        }
        if let Some(bound) = self.index_bound() {
            return bound <= limit;
        }
        let inputs = &mut self.graph.builder.borrow_mut().recording.inputs;
        let Some(input) = inputs.iter_mut().find(|input| input.raw == self.root_raw()) else { return false };
        // SAFETY: the tensor is live.
        let (start, bytes) = (self.fields().view_offs, unsafe { ggml_nbytes(self.raw) });
        let check = (start / size_of::<i32>()..(start + bytes) / size_of::<i32>(), limit);
        if !input.index_limits.contains(&check) {
            input.index_limits.push(check);
        }
        true
    }
}
