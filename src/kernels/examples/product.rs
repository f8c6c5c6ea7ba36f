//! `product f32|q8_0|q4_k|q6_k exact|fine|coarse ROWS TIMES`: multiplies so many times by a matrix of 512 by 128 weights, for
//! `bench/instructions.js` to count. It prints the multiplications of one time, or 0 where ggml's kernel would run.

use breeze_kernels::{
    ConvExtent, ConvKernel, ConvScheme, ConvShape, Encoding, Fusion, Io, Kernel, Layout, MOST_STEP_ROWS, Precision,
    quantized_product,
};

const INPUTS: usize = 512;
const OUTPUTS: usize = 128;

#[derive(Debug)]
struct Blocks(Layout, usize, usize);

impl Encoding for Blocks {
    fn layout(&self) -> Layout {
        self.0
    }

    fn block(&self) -> (usize, usize) {
        (self.1, self.2)
    }

    fn decode(&self, _: &[u8], _: &mut [f32]) {
        unreachable!("the kernels that are counted read blocks as they are")
    }
}

fn kernel_for(weights: &str, precision: Precision, rows: usize) -> Option<Box<dyn Kernel>> {
    let blocks = match weights {
        "q8_0" => Blocks(Layout::ScaledBytes, 32, 34),
        "q4_k" => Blocks(Layout::Q4K, 256, 144),
        "q6_k" => Blocks(Layout::Q6K, 256, 210),
        _ => Blocks(Layout::Floats, 1, 4),
    };
    let scheme = match (blocks.0, precision) {
        (Layout::Floats, Precision::Exact) => ConvScheme::direct(ConvShape::pointwise(INPUTS, OUTPUTS), precision),
        _ if rows <= MOST_STEP_ROWS => return quantized_product([INPUTS, OUTPUTS, rows], blocks),
        _ => ConvScheme::stored(INPUTS, OUTPUTS, blocks, precision)?,
    };
    let extent = ConvExtent { input_rows: rows, output_rows: rows, padding: 0, batch: 1 };
    Some(Box::new(ConvKernel::new(scheme.packed_in_bytes().unwrap_or(scheme), extent, None, Fusion::default())))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [weights, precision, rows, times] = &arguments[..] else { return Err("Give four arguments".into()) };
    let precision = match precision.as_str() {
        "fine" => Precision::Fine,
        "coarse" => Precision::Coarse,
        _ => Precision::Exact,
    };
    let (rows, times): (usize, usize) = (rows.parse()?, times.parse()?);
    let kernel = kernel_for(weights, precision, rows);
    println!("{}", kernel.as_ref().map_or(0, |_| INPUTS * OUTPUTS * rows));
    let Some(kernel) = kernel else { return Ok(()) };
    // No branch depends on a value, so zeros will do.
    let [signal, matrix, mut output, mut scratch] =
        [INPUTS * rows, INPUTS * OUTPUTS, OUTPUTS * rows, kernel.scratch_len()].map(|len| vec![0.0; len]);
    let inputs = [signal.as_slice(), &matrix];
    // SAFETY: the output is this function's own, and tasks run one at a time.
    let io = unsafe { Io::new(&inputs, output.as_mut_slice(), 1) };
    for _ in 0..times {
        kernel.prepare(&io, &mut scratch);
        (0..kernel.tasks(1)).for_each(|task| kernel.run(task, &io, &mut scratch));
    }
    Ok(())
}
