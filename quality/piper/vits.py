"""The multi-speaker miniature on transformers' VitsModel. Its file has no whole graph for ONNX Runtime to run."""

import re

import onnx
import torch
from numpy.typing import NDArray
from onnx import numpy_helper
from piper.voice import Voice
from torch.nn.utils import parametrize
from transformers import VitsConfig, VitsModel

MINIATURE = VitsConfig(
    vocab_size=256,
    hidden_size=32,
    num_hidden_layers=2,
    ffn_dim=128,
    flow_size=32,
    num_speakers=3,
    speaker_embedding_size=16,
    upsample_initial_channel=64,
    upsample_rates=[8, 8, 4],
    upsample_kernel_sizes=[16, 16, 8],
    resblock_kernel_sizes=[3, 5, 7],
    resblock_dilation_sizes=[[1, 2], [2, 6], [3, 12]],
    noise_scale=0.0,
    noise_scale_duration=0.0,
)

# From the names of Piper's tensors to those of transformers, applied in order.
RENAMINGS = [
    (r"^emb_g", "embed_speaker"),
    (r"^enc_p\.emb", "text_encoder.embed_tokens"),
    (r"^enc_p\.proj", "text_encoder.project"),
    (r"^enc_p", "text_encoder"),
    (r"attn_layers\.(\d)", r"layers.\1.attention"),
    (r"conv_([qkv])\.", r"\1_proj."),
    (r"conv_o\.", "out_proj."),
    (r"ffn_layers\.(\d)", r"layers.\1.feed_forward"),
    (r"norm_layers_1\.(\d)", r"layers.\1.layer_norm"),
    (r"norm_layers_2\.(\d)", r"layers.\1.final_layer_norm"),
    (r"gamma$", "weight"),
    (r"beta$", "bias"),
    # Piper counts the flips between couplings as flows.
    (r"flows\.(\d)", lambda match: f"flows.{(int(match[1]) + 1) // 2}"),
    (r"\.(pre|proj|post)\.", r".conv_\1."),
    (r"convs\.convs_sep", "conv_dds.convs_dilated"),
    (r"convs\.convs_1x1", "conv_dds.convs_pointwise"),
    (r"convs\.norms", "conv_dds.norms"),
    (r"\.m$", ".translate"),
    (r"\.logs$", ".log_scale"),
    (r"^dp", "duration_predictor"),
    (r"\.enc\.", ".wavenet."),
    (r"^dec", "decoder"),
    (r"\.ups\.", ".upsampler."),
]
TRAINING_ONLY = ("posterior_encoder.", "duration_predictor.post_", "duration_predictor.flows.1.")


class LightBlock(torch.nn.Module):
    """HiFi-GAN's second kind of residual block, which transformers lacks: the first less its plain convolutions."""

    def __init__(self, convolutions: torch.nn.ModuleList) -> None:
        super().__init__()
        self.convs = convolutions

    def forward(self, signal: torch.Tensor) -> torch.Tensor:
        for convolution in self.convs:
            signal = signal + convolution(torch.nn.functional.leaky_relu(signal, MINIATURE.leaky_relu_slope))
        return signal


class Vits:
    def __init__(self, voice: Voice) -> None:
        torch.set_num_threads(1)
        self.voice, self.model = voice, VitsModel(MINIATURE).eval()
        decoder = self.model.decoder
        decoder.resblocks = torch.nn.ModuleList(LightBlock(block.convs1) for block in decoder.resblocks)
        for module in list(self.model.modules()):
            if parametrize.is_parametrized(module):
                parametrize.remove_parametrizations(module, "weight")
        weights = {}
        for tensor in onnx.load(voice.path).graph.initializer:
            name = tensor.name
            for pattern, replacement in RENAMINGS:
                name = re.sub(pattern, replacement, name)
            values = torch.tensor(numpy_helper.to_array(tensor))
            # Piper's attention has convolutions of one tap where transformers has matrices.
            weights[name] = values.squeeze(-1) if name.endswith("_proj.weight") and ".attention." in name else values
        missing, unused = self.model.load_state_dict(weights, strict=False)
        if unmatched := unused + [name for name in missing if not name.startswith(TRAINING_ONLY)]:
            raise ValueError(f"The miniature and VitsModel do not share these tensors: {unmatched}")

    def __call__(self, text: str, voice: str, speed: float = 1) -> NDArray:
        speaker = self.voice.settings["speaker_id_map"][voice]
        with torch.no_grad():
            ids = torch.tensor([self.voice.ids(text)])
            return self.model(ids, speaker_id=speaker, speaking_rate=speed).waveform[0].numpy()
