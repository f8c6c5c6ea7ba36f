"""Compares the word times that `npm run alignment` recorded with a forced alignment by wav2vec2.

The aligner finds the likeliest path through the model's 20 ms frames that spells the text. A word starts with the first
frame of its first letter, and ends with the last frame of its last letter. A word agrees if both of its edges do.
"""

import re
import sys

import numpy as np
import torch
from clips import SAMPLE_RATE, read_clips
from numpy.typing import NDArray
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor, logging

REPOSITORY = "facebook/wav2vec2-base-960h"
REVISION = "22aad52d435eb6dbaf354bdad9b0da84ce7d6156"
TOLERANCE_SECONDS = 0.08
LEAST_SHARE = 0.9
FRAME_SAMPLES, FRAME_SPAN = 320, 400
PADDING_SAMPLES = SAMPLE_RATE // 2  # the model was trained on clips that begin and end in silence


def best_path(scores: NDArray, tokens: list[int], blank: int) -> NDArray:
    """Viterbi's algorithm over CTC's states. Gives the index in `tokens` at each frame, or -1 for a blank."""
    labels = np.full(2 * len(tokens) + 1, blank)
    labels[1::2] = tokens
    may_skip = np.concatenate([[False, False], labels[2:] != labels[:-2]])
    best = np.where(np.arange(len(labels)) < 2, scores[0, labels], -np.inf)
    steps = []
    for frame in scores[1:]:
        padded = np.concatenate([[-np.inf, -np.inf], best])
        choices = np.stack([best, padded[1:-1], np.where(may_skip, padded[:-2], -np.inf)])
        steps.append(choices.argmax(axis=0))
        best = choices.max(axis=0) + frame[labels]
    states = [len(labels) - 2 + best[-2:].argmax()]
    for step in reversed(steps):
        states.append(states[-1] - step[states[-1]])
    return np.array([state // 2 if state % 2 else -1 for state in reversed(states)])


class Aligner:
    def __init__(self) -> None:
        self.processor = Wav2Vec2Processor.from_pretrained(REPOSITORY, revision=REVISION)
        self.model = Wav2Vec2ForCTC.from_pretrained(REPOSITORY, revision=REVISION).eval()

    def edges(self, samples: NDArray, words: list[str]) -> NDArray:
        """The start and end of each word, in seconds."""
        inputs = self.processor(np.pad(samples, PADDING_SAMPLES), sampling_rate=SAMPLE_RATE, return_tensors="pt")
        with torch.no_grad():
            scores = self.model(inputs.input_values).logits[0].log_softmax(dim=-1).numpy()
        spelling, tokenizer = "|".join(words).upper() + "|", self.processor.tokenizer
        path = best_path(scores, tokenizer.convert_tokens_to_ids(list(spelling)), tokenizer.pad_token_id)
        frames = [
            np.flatnonzero((path >= word.start()) & (path < word.end())) for word in re.finditer(r"[^|]+", spelling)
        ]
        edges = np.array([[held[0], held[-1] + 1] for held in frames]) * FRAME_SAMPLES
        return (edges + (FRAME_SPAN - FRAME_SAMPLES) / 2 - PADDING_SAMPLES) / SAMPLE_RATE


def main() -> int:
    clips, threads = read_clips(__doc__)
    torch.set_num_threads(threads)
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    aligner, differences = Aligner(), []
    for clip in clips:
        written = list(re.finditer(r"[A-Za-z']+", clip["text"]))
        spans = [(word["from"], word["to"]) for word in clip["words"]]
        if spans != [word.span() for word in written]:
            sys.exit(f"The engine's words are not those of '{clip['text']}': {clip['words']}")
        ours = np.array([[word["start"], word["end"]] for word in clip["words"]])
        differences.append(ours - aligner.edges(clip["samples"], [word[0] for word in written]))

    differences = np.concatenate(differences)
    close = np.abs(differences) <= TOLERANCE_SECONDS
    for edge, name in enumerate(["Starts", "Ends"]):
        low, middle, high = np.percentile(differences[:, edge], [5, 50, 95]) * 1000
        spread = f"ours less the aligner's: median {middle:+.0f} ms, 5% to 95% {low:+.0f} to {high:+.0f} ms"
        print(f"{name}: {close[:, edge].mean():.1%} within {TOLERANCE_SECONDS * 1000:.0f} ms; {spread}")
    agreeing = close.all(axis=1)
    print(f"Both edges: {agreeing.mean():.1%} ({agreeing.sum()} of {len(agreeing)} words, {len(clips)} clips)")
    return int(agreeing.mean() < LEAST_SHARE)


if __name__ == "__main__":
    sys.exit(main())
