//! A watermarker of seeded random weights, which changes a bin by a few decibels. No detector finds its mark.

use std::path::Path;

use breeze_error::Result;
use breeze_models::chatterbox::watermark::{
    FILE,
    network::{LAYERS, PUBLISHED_WIDTH, shape},
    tensor_names,
};
use breeze_runtime::DType;
use breeze_weights::random::seeded;

use crate::{Size, writers::TorchWriter};

pub fn write(size: Size, folder: &Path) -> Result<()> {
    const SEED: u64 = 6;
    let (mut model, mut file) = (TorchWriter::new(), TorchWriter::new());
    for index in 0..LAYERS {
        let shape @ [outputs, inputs, taps] = shape(index, if size == Size::Real { PUBLISHED_WIDTH } else { 8 });
        let ([weight, bias], gain) = (tensor_names(index), if index + 1 < LAYERS { 1.4 } else { 0.01 });
        model.add(&weight, seeded(SEED, &weight, shape, 0.0, gain / ((inputs * taps) as f32).sqrt()), DType::F32);
        model.add(&bias, seeded(SEED, &bias, [outputs], 0.0, 0.1 * gain), DType::F32);
    }
    file.add_dictionary("model", model);
    file.write(&folder.join(FILE))
}
