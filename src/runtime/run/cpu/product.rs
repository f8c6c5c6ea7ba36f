//! ggml's matrix product, cut into tiles that are each a whole product for one thread.
//!
//! ggml's threads would meet at barriers inside it: after rounding the input, and after each plane.

use std::ops::Range;

use breeze_error::{Result, error};
use breeze_kernels::MOST_STEP_ROWS;
use breeze_task::Team;
use ggml_sys::*;

use super::stock::{Node, run_whole};
use crate::{
    DType,
    ggml::cpu::CpuFunctions,
    registry::{Generation, Scratch},
};

/// A smaller tile takes less time than handing it to another thread.
const FEWEST_MULTIPLICATIONS: usize = 1 << 16;
/// ggml picks a kernel, and so an order of summing, by what the number of outputs is divisible by. So tiles have a
/// multiple of this many, and the rest is always a tile of its own. Results then do not depend on the thread count.
const OUTPUT_UNIT: usize = 64;
/// It also picks by the number of input rows, which is why they are cut without regard to threads.
const MOST_ROWS: usize = 256;
const TILES_PER_THREAD: usize = 4;
const ROWS_PER_ROUNDING: usize = 16;

/// The parts of a result `[outputs, rows, planes]`.
#[derive(Clone, Copy, Debug)]
struct Tiling {
    outputs: usize,
    rows: usize,
    planes: usize,
    /// Of the whole units of outputs.
    output_blocks: usize,
    row_blocks: usize,
}

impl Tiling {
    fn new([outputs, rows, planes]: [usize; 3], depth: usize, threads: usize) -> Self {
        let row_blocks = rows.div_ceil(MOST_ROWS);
        let wanted = if threads == 1 { 1 } else { (TILES_PER_THREAD * threads).div_ceil(planes * row_blocks) };
        let worthwhile = (outputs * depth * rows / row_blocks / FEWEST_MULTIPLICATIONS).max(1);
        Self { outputs, rows, planes, output_blocks: wanted.min(worthwhile).min(outputs / OUTPUT_UNIT), row_blocks }
    }

    fn across_outputs(self) -> usize {
        self.output_blocks + usize::from(!self.outputs.is_multiple_of(OUTPUT_UNIT))
    }

    fn tiles(self) -> usize {
        self.across_outputs() * self.row_blocks * self.planes
    }

    /// Its outputs, its rows and its plane.
    fn tile(self, number: usize) -> (Range<usize>, Range<usize>, usize) {
        let (across, rest) = (number % self.across_outputs(), number / self.across_outputs());
        let units = self.outputs / OUTPUT_UNIT;
        let outputs = if across < self.output_blocks {
            let [start, end] = [across, across + 1].map(|block| units * block / self.output_blocks * OUTPUT_UNIT);
            start..end
        } else {
            units * OUTPUT_UNIT..self.outputs
        };
        let down = rest % self.row_blocks;
        let [start, end] = [down, down + 1].map(|block| self.rows * block / self.row_blocks);
        (outputs, start..end, rest / self.row_blocks)
    }
}

/// # Safety
/// The node is a matrix product that the CPU supports. It and its sources have live memory that nothing else is using.
pub unsafe fn run(team: &mut Team, ggml: CpuFunctions, generation: Generation, node: *mut ggml_tensor) -> Result<()> {
    // SAFETY: the caller's promise.
    let (matrix, mut input, shape) = unsafe { (&*(*node).src[0], *(*node).src[1], (*node).ne.map(|len| len as usize)) };
    let depth = matrix.ne[0] as usize;
    // In a step that requests share, each row must get the sums that it would alone.
    let rows_at_once = if shape[1] <= MOST_STEP_ROWS { 1 } else { shape[1] };
    if shape.iter().product::<usize>() * depth < 2 * FEWEST_MULTIPLICATIONS && rows_at_once == shape[1] {
        // SAFETY: the caller's promise.
        return unsafe { run_whole(ggml, generation, node) };
    }
    let is_quantized = DType::from_id(matrix.type_).is_some_and(DType::is_quantized);
    // SAFETY: the input is F32 with contiguous rows, as long as the matrix's, which are whole blocks.
    let _rounded =
        is_quantized.then(|| unsafe { round(team, ggml, generation, matrix.type_, &mut input) }).transpose()?;
    let tiling = Tiling::new([shape[0], shape[1], shape[2] * shape[3]], depth, team.active());
    let (node, input) = (Node(node), Node(&raw mut input));
    let outcome = team.run(0..tiling.tiles(), None, &|tasks| {
        // SAFETY: the caller's promise, and the input outlives the job. A tile lies within its tensors, and no other
        // has any of its results.
        unsafe {
            let (whole, input) = (&*node.raw(), &*input.raw());
            let matrix = &*whole.src[0];
            let sharers = [2, 3].map(|axis| (input.ne[axis] / matrix.ne[axis]) as usize);
            let tiles = tasks.map(|number| tiling.tile(number)).flat_map(|(outputs, rows, plane)| {
                let starts = rows.clone().step_by(rows_at_once);
                starts.map(move |start| (outputs.clone(), start..rows.end.min(start + rows_at_once), plane))
            });
            for (outputs, rows, plane) in tiles {
                let plane = [plane % shape[2], plane / shape[2]];
                let mut matrix = part_of(matrix, &outputs, [plane[0] / sharers[0], plane[1] / sharers[1]]);
                let (mut input, mut result) = (part_of(input, &rows, plane), part_of(whole, &rows, plane));
                result.ne[0] = outputs.len() as i64;
                result.data = result.data.byte_add(outputs.start * size_of::<f32>());
                result.src[..2].copy_from_slice(&[&raw mut matrix, &raw mut input]);
                run_whole(ggml, generation, &raw mut result)?;
            }
        }
        Ok(())
    });
    outcome.map(drop)
}

/// Some rows of one plane.
fn part_of(whole: &ggml_tensor, rows: &Range<usize>, plane: [usize; 2]) -> ggml_tensor {
    let offset = rows.start * whole.nb[1] + plane[0] * whole.nb[2] + plane[1] * whole.nb[3];
    ggml_tensor { ne: [whole.ne[0], rows.len() as i64, 1, 1], data: whole.data.wrapping_byte_add(offset), ..*whole }
}

/// Quantizes the input as a matrix of this type wants it, once for all tiles, and points `input` at the memory returned.
///
/// # Safety
/// The input is live F32 with contiguous rows, whose length suits the type.
unsafe fn round(
    team: &mut Team,
    ggml: CpuFunctions,
    generation: Generation,
    matrix_type: u32,
    input: &mut ggml_tensor,
) -> Result<Scratch> {
    let ([depth, rows, planes, volumes], mut floats) = (input.ne.map(|len| len as usize), *input);
    // SAFETY: the traits are static.
    let (type_, quantize, block_bytes, row_bytes) = unsafe {
        let type_ = (*(ggml.type_traits)(matrix_type)).vec_dot_type;
        let block = &*ggml_get_type_traits(type_);
        let row_bytes = depth / block.blck_size as usize * block.type_size;
        (type_, (*(ggml.type_traits)(type_)).from_float, block.type_size, row_bytes)
    };
    let quantize = quantize.ok_or_else(|| error!(Internal, "ggml cannot round to the type {type_}"))?;
    let all_rows = rows * planes * volumes;
    let mut memory = Scratch::take(generation, all_rows * row_bytes)?;
    let nb = [block_bytes, row_bytes, row_bytes * rows, row_bytes * rows * planes];
    *input = ggml_tensor { type_, nb, data: memory.as_mut_ptr().cast(), ..floats };
    let (floats, rounded) = (Node(&raw mut floats), Node(input));
    team.run(0..all_rows.div_ceil(ROWS_PER_ROUNDING), None, &|tasks| {
        for row in tasks.flat_map(|task| task * ROWS_PER_ROUNDING..((task + 1) * ROWS_PER_ROUNDING).min(all_rows)) {
            let (within, plane) = (row % rows..row % rows + 1, [row / rows % planes, row / rows / planes]);
            // SAFETY: both tensors have this row, and one task writes it.
            unsafe {
                let [from, to] = [floats, rounded].map(|tensor| part_of(&*tensor.raw(), &within, plane).data);
                quantize(from.cast(), to, depth as i64);
            }
        }
        Ok(())
    })?;
    Ok(memory)
}

#[test]
fn tiles_cover_a_result_once_and_only_whole_units_of_outputs_are_cut_by_the_thread_count() {
    for shape @ [outputs, rows, planes] in [[2051, 1, 1], [63, 700, 2], [64, 257, 3], [1024, 2, 1], [200, 9, 16]] {
        let odd_tiles = [1, 2, 3, 8, 64].map(|threads| {
            let (tiling, mut hits) = (Tiling::new(shape, 512, threads), vec![0; outputs * rows * planes]);
            let tiles: Vec<_> = (0..tiling.tiles()).map(|number| tiling.tile(number)).collect();
            for (across, down, plane) in tiles.clone() {
                down.for_each(|row| {
                    across.clone().for_each(|output| hits[(plane * rows + row) * outputs + output] += 1)
                });
            }
            assert!(hits.iter().all(|&count| count == 1), "{tiling:?}");
            tiles.into_iter().filter(|(across, ..)| !across.len().is_multiple_of(OUTPUT_UNIT)).collect::<Vec<_>>()
        });
        assert!(odd_tiles.iter().all(|tiles| *tiles == odd_tiles[0]), "{shape:?}");
    }
}
