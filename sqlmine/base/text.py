"""Users' text: made safe for a terminal, spelt in several ways, or the unit of a number."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sqlmine.base.limits import MAX_WORD_LENGTH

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
    return UNPRINTABLE.sub(lambda character: character[0].encode("unicode_escape").decode(), text)


def printable_lines(text: str) -> str:
    """The text made `printable`, except that its line breaks stay."""
    return "\n".join(map(printable, text.split("\n")))


def shortened(text: str) -> str:
    """A value in quotes for a message, cut short if it is long."""
    return f"'{text[:MAX_WORD_LENGTH]}'"


def commonest_listed(texts: Sequence[tuple[str, int]]) -> str:
    """The first few texts with their rows, for a message. The commonest must come first."""
    shown = ", ".join(f"{shortened(text)} ({rows:,})" for text, rows in texts[:VALUES_NAMED])
    return f"{shown}, ..." if len(texts) > VALUES_NAMED else shown


def is_currency(unit: str) -> bool:
    """Whether a unit is the sign or the code of a currency."""
    return bool(re.fullmatch(CURRENCY, unit))


def same_unit(first: str, second: str) -> bool:
    """Whether two spellings mean one unit, such as `day` and `Days`."""
    return _folded_unit(first) == _folded_unit(second)


def _folded_unit(unit: str) -> str:
    # In a short unit, case and a final s count: mW is not MW, and ms is not m.
    if len(unit) > 2 or unit.lower() == "kg":
        return unit.lower().removesuffix("s")
    return unit


def with_unit(number: str, unit: str | None) -> str:
    """A number with its unit where that is usually written: `$5`, `5 kg` or `5%`."""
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
    for text, _ in sorted(counts, key=lambda counted: (-counted[1], counted[0].swapcase())):
        groups[_plain(text).casefold()].append(text)
    are_answers = groups.keys() in ({"y", "n"}, {"t", "f"}, {"m", "f"})
    for key, group in groups.items():
        is_word = are_answers or key in SHORT_WORDS or bool(re.search(r"[^\W\d]{3}", key))
        forms = set(map(_plain, group))
        are_usual = all(
            form in (key, form.upper(), form.title(), form.capitalize())
            for form in forms - {_plain(group[0])}
        )
        if len(group) > 1:
            yield group, len(forms) == 1 or (is_word and are_usual)


def _plain(text: str) -> str:
    """The text with plain widths, punctuation and spaces, and without a full stop after its last word."""
    # Only a change of width is undone: NFKC would also take m² for m2.
    narrow = re.sub("[\uff01-\uff5e]", lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    evenly_spaced = " ".join(narrow.translate(PLAIN_PUNCTUATION).split())
    return re.sub(r"(?<=[^\W\d]{2})\.$", "", evenly_spaced)


def number_text(number: float) -> str:
    """The exact spelling of a threshold, without the `.0` that the column's text would not have."""
    return repr(float(number) + 0.0).removesuffix(".0")
