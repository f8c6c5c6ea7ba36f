"""Records the symbols that misaki, Kokoro's own front end, gives each syllable of Mandarin in the third tone.

pip install "misaki[zh]==0.9.4"
python quality/kokoro/syllables.py > __test__/fixtures/kokoro/syllables.txt
"""

import textwrap

from misaki.zh import ZHG2P
from pypinyin import lazy_pinyin

syllables = sorted({reading for code in range(0x4E00, 0xA000) for reading in lazy_pinyin(chr(code), errors="ignore")})
pairs = (f"{syllable}3={ZHG2P.py2ipa(f'{syllable}3')}".replace("\u032f", "") for syllable in syllables)
print(textwrap.fill(" ".join(pairs), 120))
