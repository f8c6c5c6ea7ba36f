//! Finding and converting checkpoints, and tts-cpp's pairs of files.

use std::fs;

use breeze_synthetic::Size;

use super::*;
use crate::chatterbox::tts_cpp::tensor_name;

/// The right-hand names are those of tts-cpp's converters.
#[test]
fn tensors_are_looked_for_under_the_names_that_tts_cpp_gives_them() {
    let pairs = "
        text_emb.weight chatterbox/text_emb
        speech_head.weight chatterbox/speech_head
        speech_head.bias chatterbox/speech_head_bias
        speech_pos_emb.emb.weight chatterbox/speech_pos_emb
        cond_enc.spkr_enc.bias chatterbox/cond_spkr/b
        cond_enc.emotion_adv_fc.weight chatterbox/emotion_adv_fc/w
        cond_enc.perceiver.pre_attention_query chatterbox/perceiver/pre_attention_query
        cond_enc.perceiver.attn.norm.weight chatterbox/perceiver/attn/norm/g
        cond_enc.perceiver.attn.proj_out.weight chatterbox/perceiver/attn/proj_out/w
        tfmr.wpe.weight model/wpe
        tfmr.h.11.ln_2.weight model/h11/ln_2/g
        tfmr.h.0.attn.c_proj.weight model/h0/attn/c_proj/w
        tfmr.ln_f.bias model/ln_f/b
        tfmr.layers.3.self_attn.o_proj.weight model/h3/attn/o/w
        tfmr.layers.3.mlp.gate_proj.weight model/h3/mlp/gate/w
        tfmr.layers.3.post_attention_layernorm.weight model/h3/ln_mlp/g
        tfmr.norm.weight model/norm/g
        flow.input_embedding.weight flow/input_embedding
        flow.spk_embed_affine_layer.weight flow/spk_embed_affine/w
        flow.encoder_proj.bias flow/encoder_proj/b
        flow.encoder.up_embed.out.1.weight flow/encoder/up_embed/norm/w
        flow.encoder.pre_lookahead_layer.conv2.weight flow/encoder/pre_lookahead/conv2/w
        flow.encoder.up_layer.conv.weight flow/encoder/up_layer/conv/w
        flow.encoder.encoders.5.self_attn.linear_out.bias flow/encoder/block5/attn/o/b
        flow.encoder.encoders.5.self_attn.linear_pos.weight flow/encoder/block5/attn/pos/w
        flow.encoder.up_encoders.0.self_attn.pos_bias_u flow/encoder/up_block0/attn/pos_bias_u
        flow.encoder.up_encoders.0.feed_forward.w_2.weight flow/encoder/up_block0/ff/w2/w
        flow.encoder.after_norm.weight flow/encoder/after_norm/w
        flow.decoder.estimator.mid_blocks.2.1.0.ff.net.0.proj.weight cfm/mid_blocks/2/1/0/ff/net/0/proj/weight
        mel2wav.resblocks.4.activations1.0.alpha hift/resblocks/4/activations1/0/alpha
        mel2wav.conv_pre.weight hift/conv_pre/weight";
    for (makers, theirs) in pairs.trim().lines().map(|line| line.trim().split_once(' ').unwrap()) {
        assert_eq!(tensor_name(makers), theirs);
    }
}

#[test]
fn a_folder_with_two_variants_gives_english_unless_a_t3_file_is_named() {
    let folder = miniature(Variant::Multilingual.name());
    breeze_synthetic::write(Variant::English.name(), Size::Miniature, folder.path()).unwrap();
    let t3_of =
        |path: &Path| Chatterbox.find_checkpoint(&Location::of_path(path)).unwrap().map(|files| files[0].clone());
    let later = folder.path().join("t3_mtl23ls_v3.safetensors");
    fs::copy(folder.path().join("t3_mtl23ls_v2.safetensors"), &later).unwrap();
    assert_eq!(t3_of(folder.path()).unwrap(), "t3_cfg.safetensors");
    assert_eq!(t3_of(&later).unwrap(), "t3_mtl23ls_v3.safetensors");
    fs::remove_file(folder.path().join("s3gen.safetensors")).unwrap();
    assert_eq!(t3_of(folder.path()).unwrap(), "t3_mtl23ls_v2.safetensors");
    assert!(t3_of(&folder.path().join("t3_cfg.safetensors")).unwrap_err().message.contains("needs s3gen.safetensors"));
}
