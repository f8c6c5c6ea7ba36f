"""Transcribes the clips that `npm run languages` recorded with whisper-small, and reports the character error rates."""

import re
import sys
import unicodedata
from itertools import groupby

import cn2an
import jiwer
from clips import read_clips
from num2words import num2words
from opencc import OpenCC
from recogniser import load_recogniser, transcribe
from unicode_rbnf import RbnfEngine

MOST_ERRORS = {"es": 0.05, "fr": 0.05, "it": 0.05, "pt": 0.05, "zh": 0.10}
SYMBOLS = [r"%", r"€", r"km\b", r"kg\b", r"h\b"]
# For each of those, in order.
WORDS = {
    "es": ["por ciento", "euros", "kilómetros", "kilogramos", "horas"],
    "fr": ["pour cent", "euros", "kilomètres", "kilogrammes", "heures"],
    "it": ["percento", "euro", "chilometri", "chilogrammi", "ore"],
    "pt": ["por cento", "euros", "quilômetros", "quilogramas", "horas"],
    "hi": ["प्रतिशत", "यूरो", "किलोमीटर", "किलोग्राम", "घंटे"],
}


def spell(number: int, language: str) -> str:
    if language == "hi":
        return RbnfEngine.for_language("hi").format_number(number).text
    return num2words(number, lang="pt_BR" if language == "pt" else language)


def normalise(text: str, language: str) -> str:
    """Numbers and units in words, by other libraries than ours, and nothing but letters."""
    if language == "zh":
        text = cn2an.transform(OpenCC("t2s").convert(text), "an2cn").replace("两", "二")
    else:
        text = re.sub(r"R\$ ?(\d+)", r"\1 reais", re.sub(r"(?<=\d)[ .,](?=\d{3}\b)", "", text))
        for symbol, word in zip(SYMBOLS, WORDS[language], strict=True):
            text = re.sub(rf"(?<=\d) ?{symbol}", f" {word}", text)
        text = re.sub(r"\d+", lambda digits: spell(int(digits[0]), language), text)
    letters = unicodedata.normalize("NFC", text.lower())
    return "".join(letter for letter in letters if unicodedata.category(letter)[0] in "LMN")


def main() -> int:
    clips, threads = read_clips(__doc__)
    recogniser, failed = load_recogniser("small", threads), False
    for language, group in groupby(clips, lambda clip: clip["name"]):
        expected, heard = [], []
        for clip in group:
            text = transcribe(recogniser, clip["samples"], language)
            expected.append(normalise(clip["text"], language))
            heard.append(normalise(text, language))
            if expected[-1] != heard[-1] or clip["warnings"]:
                print(f"  {clip['text']}\n  {text.strip()}", *clip["warnings"], flush=True)
        rate = jiwer.cer(expected, heard)
        print(f"{language}: character error rate {rate:.2%} of {sum(map(len, expected))}", flush=True)
        failed |= rate > MOST_ERRORS.get(language, float("inf"))
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
