"""Records how ICU, the reference implementation of CLDR's rules, spells about 3,000 numbers by each rule set.

    micromamba create -p .venv/icu -c conda-forge pyicu=2.16.2 icu=78.3
    .venv/icu/bin/python quality/icu_numbers.py > __test__/fixtures/numbers/icu.tsv

A row is a locale, a rule set and the CRC-32 of its spellings, a line each. Given a locale and a rule set, this prints the
spellings. ICU must have the CLDR version that package.json pins.
"""

import re
import sys
import zlib

import icu

TAGS = (
    "af ar bg ca cs cy da de el es et fa fi fr gu he hi hr hu hy id is it ja ka kk ko lb lt lv ms ne nl no pl pt pt-PT "
    "ro ru sk sl sq sr sv sw ta th tr uk vi zh"
)
SCATTERED = [index * 0x9E3779B97F4A7C15 % 2**64 % 10 ** (4 + index % 12) for index in range(1, 601)]
ROUND = [factor * 10**exponent for exponent in range(3, 15) for factor in (1, 2, 3, 5, 11, 21)]
NUMBERS = [*range(2201), *SCATTERED, *(number + added for number in ROUND for added in (0, 1, 100))]


def speller(tag: str) -> icu.RuleBasedNumberFormat:
    return icu.RuleBasedNumberFormat(icu.URBNFRuleSetTag.SPELLOUT, icu.Locale.forLanguageTag(tag))


def spellings(tag: str, rule_set: str) -> str:
    """Without invisible marks. A number that the rules leave in digits is an empty line."""
    rules = speller(tag)
    rules.setDefaultRuleSet(f"%{rule_set}")
    lines = [rules.format(icu.Formattable(number)) for number in NUMBERS]
    text = "".join(("" if re.search(r"\d", line) else line) + "\n" for line in lines)
    return re.sub("[\u2019\u02bc]", "'", re.sub("[\u00ad\u200b\u200e\u200f]", "", text)).replace("\u00a0", " ")


def main() -> None:
    if sys.argv[1:]:
        print(spellings(*sys.argv[1:]), end="")
        return
    for tag in TAGS.split():
        rules = speller(tag)
        for index in range(rules.getNumberOfRuleSetNames()):
            rule_set = rules.getRuleSetName(index).removeprefix("%")
            print(f"{tag}\t{rule_set}\t{zlib.crc32(spellings(tag, rule_set).encode()):08x}")


if __name__ == "__main__":
    main()
