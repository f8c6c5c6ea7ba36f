//! The numbers that stand for names in the makers' exports.

use breeze_models::supertonic::convert::source::STAGES;

/// The weight of each linear layer that the exporter renames to `onnx::MatMul_N`, with the `N` of versions 1 and 2
/// (which have no key layers in the text encoder) and of version 3.
pub fn numbered_matrices(groups: usize) -> Vec<(&'static str, String, Option<usize>, usize)> {
    const PARTS: [&str; 4] = ["W_query", "W_key", "W_value", "out_fc"];
    let mut matrices = Vec::new();
    for (index, part) in PARTS.into_iter().cycle().take(8).enumerate() {
        let name = format!("tts.ttl.speech_prompted_text_encoder.attention{}.{part}.linear.weight", 1 + index / 4);
        matrices.push((STAGES[1], name, (part != "W_key").then_some(3678 + index), 3680 + index));
    }
    for group in 0..groups {
        let text = PARTS.into_iter().zip([6, 7, 8, 15]).map(|(part, offset)| (3, format!("attn.{part}"), offset));
        let style = PARTS.into_iter().zip(21..).map(|(part, offset)| (5, format!("attention.{part}"), offset));
        for (block, part, offset) in [(1, "linear".to_owned(), 0)].into_iter().chain(text).chain(style) {
            let name = format!("tts.ttl.vector_field.main_blocks.{}.{part}.linear.weight", 6 * group + block);
            matrices.push((STAGES[2], name, Some(3095 + 45 * group + offset), 3384 + 45 * group + offset));
        }
    }
    matrices
}
