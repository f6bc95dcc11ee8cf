"""Users' text: made safe for a terminal, spelt in several ways, or the unit of a number."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlmine.limits import MAX_WORD_LENGTH

# Control characters, line separators, and the marks that reorder text.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
CURRENCY = (
    r"(?:[A-Z]{1,2})?[$€£¥₫₹₩₽₺₪฿₦₱]|USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|VND|đ|BRL|SEK|NOK|DKK|PLN|R[ps]\.?"
)
PLAIN_PUNCTUATION = str.maketrans("‘’“”–—", "''\"\"--")
VALUES_NAMED = 3
SHORT_WORDS = {"no", "ok", "ja", "si", "sí", "có"}


def printable(text: str) -> str:
    """The text with whatever a terminal would act on written out, as `\\n` or `\\x1b`."""
    return UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def shortened(text: str) -> str:
    """A value in quotes, for a message."""
    return f"'{text[:MAX_WORD_LENGTH]}'"


def commonest_listed(texts: Sequence[tuple[str, int]]) -> str:
    shown = ", ".join(f"{shortened(text)} ({rows:,})" for text, rows in texts[:VALUES_NAMED])
    return shown + ", ..." * (len(texts) > VALUES_NAMED)


def is_currency(unit: str) -> bool:
    return bool(re.fullmatch(CURRENCY, unit))


def same_unit(first: str, second: str) -> bool:
    """Such as `day` and `Days`. In a short one, case and a final s count: mW is not MW, and ms is not m."""
    first, second = (
        one.lower().removesuffix("s") if len(one) > 2 or one.lower() == "kg" else one
        for one in (first, second)
    )
    return first == second


def with_unit(number: str, unit: str | None) -> str:
    if unit is None:
        return number
    if is_currency(unit) and not unit.isalpha():
        return f"-{unit}{number[1:]}" if number.startswith("-") else unit + number
    return f"{number} {unit}" if unit[0].isalpha() else number + unit


def spelling_variants(counts: Iterable[Sequence[Any]]) -> Iterator[tuple[list[str], bool]]:
    """Each set of values that differ only in case, width or punctuation, with the commonest first.

    `counts` has each text with its rows. With a set comes whether its values surely mean the same: codes such
    as `a` and `A`, or `mW` and `MW`, may not.
    """
    groups = defaultdict(list)
    for text, _ in sorted(counts, key=lambda one: (-one[1], one[0].swapcase())):
        groups[_plain(text).casefold()].append(text)
    are_answers = groups.keys() in ({"y", "n"}, {"t", "f"}, {"m", "f"})
    for key, group in groups.items():
        is_word = are_answers or key in SHORT_WORDS or bool(re.search(r"[^\W\d]{3}", key))
        forms = set(map(_plain, group))
        are_usual = all(
            one in (key, one.upper(), one.title(), one.capitalize()) for one in forms - {_plain(group[0])}
        )
        if len(group) > 1:
            yield group, len(forms) == 1 or (is_word and are_usual)


def _plain(text: str) -> str:
    # Only a change of width is undone: NFKC would also take m² for m2.
    wide = re.sub("[\uff01-\uff5e]", lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return re.sub(r"(?<=[^\W\d]{2})\.$", "", " ".join(wide.translate(PLAIN_PUNCTUATION).split()))
