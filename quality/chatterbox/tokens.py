"""The tokens that the makers' code gives T3, on the synthetic tokenizers, GPT-2's and the English model's.

Two of their steps are replaced. Chinese is not cut into words, as when their segmenter is absent. And their reader of
kanji, which is under the GPL, gives way to MeCab with the small dictionary that `build_dictionary` compiles.
"""

import tempfile
import unicodedata
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import fugashi
import ipadic
from chatterbox import mtl_tts, tts, tts_turbo
from chatterbox.models.tokenizers import tokenizer
from transformers import AutoTokenizer

from engine import ROOT

DICTIONARY = ROOT / "__test__" / "fixtures" / "chatterbox" / "kanji"
ENGLISH = [
    "hello there",
    "wait... what; really - no: “yes” – it’s… fine — ‘ok’ ,",
    "  I'm  sure\tthey'll   pay $12.50 for 3rd_class (don't ASK'S)! ",
    "well [laugh] that's odd[sigh], [clear throat] [unknown] <|endoftext|> [START]",
    "éclair, naïve café ½ ²; 😀 你好 ßeta",
]
# For the real tokenizers, besides those above.
VARIED = [
    "The ferry left the harbour at six, just as the first shops were raising their shutters.",
    "WHO'S THERE? McDonald's iPhone-15 costs £1,299.99 (or 50% off) @ www.example.org/a_b?c=d#e",
    "Antidisestablishmentarianism, rhythms & strengths: aaaaaah, hmmmm... zzz!!!",
    "\"Don't,\" she said; 'we've 3 o'clock, they'd 10:45 - I'll go.'",
    "Zoë's señor ordered crème brûlée in São Paulo, øl and Straße.",
    "[laughter] well [sigh] then [UH] x + y = {z} ~ a*b ^ c | d \\ e",
    "line one\nline two\r\n\ttabbed\u00a0and  spaced   out",
    "1234567890 3.14159 1st 22nd 1/2 007",
]
REAL_ENGLISH = ROOT.parent / "shared" / "sets" / "chatterbox" / "tokenizer.json"
MULTILINGUAL = {
    "ar": "مرحبا بالعالم؟",
    "da": "Rødgrød med fløde på æbler",
    "de": "Größe ändert Übermut!",
    "el": "ΟΔΟΣ και θάλασσα",
    "en": "ﬁne; Ｗide… text",
    "es": "¿Cómo estás, niño?",
    "fi": "Hyvää päivää",
    "fr": "Où est l’hôtel : là-bas",
    "he": "שָׁלוֹם עולם",
    "hi": "नमस्ते दुनिया। क़िला",
    "it": "Perché è così?",
    "ja": "私は花が好きです。ガラスの部屋で今日は本を読んだ、鬱！",
    "ko": "안녕하세요, 읽다",
    "ms": "Selamat pagi, kanak-kanak",
    "nl": "Ĳs en reeën",
    "no": "Blåbær og smør",
    "pl": "Zażółć gęślą jaźń",
    "pt": "Ação e coração",
    "ru": "Ёжик идёт домой",
    "sv": "Räksmörgås",
    "sw": "Habari za ng'ombe",
    "tr": "İstanbul ılık, ağaç",
    "zh": "一丁你好，世界 PDF 龥凨々の㐀。",
}
JAPANESE = [
    "今日は天気が良いので、日本橋へ行った。",
    "彼は昨日、東京の大学で音声合成の研究を発表しました。",
    "人々は一日中雨の中を歩き続けた",
    "ニュースによると、2024年のGDPは3%上昇したそうです！",
    "生ビールと生卵を生徒に出すな。",
    "囧という字は辞書に無い",
]
# Written form, kind, cost and reading. The kinds are 1 for a noun, 2 for a particle and 3 for the rest.
WORDS = """
私 1 300 ワタシ; 花 1 300 ハナ; 好き 3 300 スキ; 部屋 1 300 ヘヤ; 部 1 200 ブ; 屋 1 200 ヤ; 今日 1 300 キョウ; 今日は 3 350 コンニチハ
今 1 300 イマ; 日 1 300 ヒ; 本 1 300 ホン; 本 3 250 モト; 日本 1 300 ニッポン; 読ん 3 300 ヨン; 行っ 3 300 イッ; だ 3 100 ダ
た 3 100 タ; です 3 100 デス; は 2 100 ハ; が 2 100 ガ; の 2 100 ノ; で 2 100 デ; を 2 100 ヲ; へ 2 100 ヘ
"""
JOINS = [[0, 0, 500, 100], [0, 200, -200, 100], [100, -100, 400, 0], [0, 300, 200, -50]]
CLASSES = "DEFAULT 0 1 0\nSPACE 0 1 0\nKANJI 0 0 2\nKATAKANA 1 1 2\n0x0020 SPACE\n0x4E00..0x9FA5 KANJI\n0x30A1..0x30FF KATAKANA\n"


def build_dictionary() -> None:
    entries = [entry.split() for entry in WORDS.strip().replace("\n", ";").split(";")]
    sources = {
        "words.csv": "".join(f"{w},{k},{k},{cost},*,*,*,*,*,*,{w},{read},{read}\n" for w, k, cost, read in entries),
        "matrix.def": "4 4\n" + "".join(f"{a} {b} {JOINS[a][b]}\n" for a in range(4) for b in range(4)),
        "unk.def": "".join(f"{name},1,1,900,*,*,*,*,*,*,*\n" for name in ["DEFAULT", "SPACE", "KANJI", "KATAKANA"]),
        "char.def": CLASSES,
        "dicrc": "cost-factor = 800\nbos-feature = BOS/EOS,*,*,*,*,*,*,*,*\n",
    }
    DICTIONARY.mkdir(exist_ok=True)
    (DICTIONARY / "dicrc").write_text(sources["dicrc"], encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder:
        for name, text in sources.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        fugashi.build_dictionary(f'index -d "{folder}" -o "{DICTIONARY}" -f utf8 -t utf8')


def words(dictionary: Path | str, text: str) -> list[dict[str, str]]:
    """As the makers' reader gives them."""
    tagger = fugashi.GenericTagger(f'-r "{Path(dictionary, "dicrc")}" -d "{dictionary}"')
    hiragana = {code: code - ord("ァ") + ord("ぁ") for code in range(ord("ァ"), ord("ヶ") + 1)}
    return [
        {"orig": word.surface, "hira": word.surface if word.is_unk else word.feature[7].translate(hiragana)}
        for word in tagger(unicodedata.normalize("NFC", text))
    ]


def gpt2_cases(source: Path | str, texts: list[str]) -> list[dict[str, Any]]:
    encode = AutoTokenizer.from_pretrained(source)
    return [{"text": text, "ids": encode(tts_turbo.punc_norm(text)).input_ids} for text in texts]


def english_cases(file: Path, texts: list[str]) -> list[dict[str, Any]]:
    encode = tokenizer.EnTokenizer(str(file)).encode
    return [{"text": text, "ids": [255, *encode(tts.punc_norm(text)), 0]} for text in texts]


def results(name: str, folder: Path) -> dict[str, Any]:
    if name.endswith("turbo"):
        return {"cases": gpt2_cases(folder, ENGLISH), "gpt2": gpt2_cases("openai-community/gpt2", ENGLISH + VARIED)}
    if not name.endswith("multilingual"):
        real = english_cases(REAL_ENGLISH, ENGLISH + VARIED)
        return {"cases": english_cases(folder / "tokenizer.json", ENGLISH), "real": real}

    reader = SimpleNamespace(convert=lambda text: words(DICTIONARY, text))
    table = patch.object(tokenizer, "hf_hub_download", lambda **_place: folder / "Cangjie5_TC.json")
    with table, patch.object(tokenizer, "_kakasi", reader), patch.object(tokenizer, "logger"):
        encode = tokenizer.MTLTokenizer(str(folder / "grapheme_mtl_merged_expanded_v1.json")).encode
        cases = [
            {"text": text, "language": language, "ids": [255, *encode(mtl_tts.punc_norm(text), language), 0]}
            for language, text in MULTILINGUAL.items()
        ]

    def spoken(word: dict[str, str]) -> str:
        return word["hira"] if any(map(tokenizer.is_kanji, word["orig"])) else word["orig"]

    return {"cases": cases, "ipadic": {text: "".join(map(spoken, words(ipadic.DICDIR, text))) for text in JAPANESE}}


if __name__ == "__main__":
    build_dictionary()
