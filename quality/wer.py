"""Transcribes the clips that `npm run wer` recorded with whisper-base, and reports the word error rate."""

import sys

import jiwer
from clips import read_clips
from recogniser import load_recogniser, transcribe
from whisper_normalizer.english import EnglishTextNormalizer

MOST_ERRORS = 0.03


def differences(expected: str, heard: str) -> list[str]:
    wanted, got = expected.split(), heard.split()
    return [
        f"'{' '.join(wanted[run.ref_start_idx : run.ref_end_idx])}' was heard as "
        f"'{' '.join(got[run.hyp_start_idx : run.hyp_end_idx])}'"
        for run in jiwer.process_words(expected, heard).alignments[0]
        if run.type != "equal"
    ]


def main() -> int:
    clips, threads = read_clips(__doc__)
    recogniser, normaliser = load_recogniser("base", threads), EnglishTextNormalizer()

    def normalise(text: str) -> str:
        """Padded with spaces, so that a phrase matches only whole words."""
        return f" {normaliser(text).strip()} "

    expected, heard, missed = [], [], 0
    for clip in clips:
        expected.append(normalise(clip.get("expected", clip["text"])))
        heard.append(normalise(transcribe(recogniser, clip["samples"])))
        missing = [ways[0] for ways in clip.get("required", []) if all(normalise(way) not in heard[-1] for way in ways)]
        if "ending" in clip and not heard[-1].endswith(normalise(clip["ending"])):
            missing.append(clip["ending"])
        missed += len(missing)
        if notes := differences(expected[-1], heard[-1]) + [f"MISSING: {phrase}" for phrase in missing]:
            print(clip.get("name", clip["text"]), *notes, sep="\n  ", flush=True)

    result = jiwer.process_words(expected, heard)
    errors = result.substitutions + result.deletions + result.insertions
    total = result.hits + result.substitutions + result.deletions
    print(f"Word error rate: {result.wer:.2%} ({errors} of {total} words, {len(clips)} clips)")
    if missed:
        print(f"Required phrases that were not heard: {missed}")
    return int(result.wer > MOST_ERRORS or missed > 0)


if __name__ == "__main__":
    sys.exit(main())
