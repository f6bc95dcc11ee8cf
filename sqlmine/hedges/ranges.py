"""Ranges as people write them: `30-40`, `Under $25,000`, `6 months to 1 year`, `10-20 triệu`."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

from sqlmine.hedges.intervals import Interval

LONGEST_RANGE = 60
MULTIPLES = {
    **dict.fromkeys(["k", "thousand", "nghìn", "ngàn"], 1e3),
    **dict.fromkeys(["million", "mn", "triệu", "tr"], 1e6),
    **dict.fromkeys(["billion", "bn", "tỷ", "tỉ"], 1e9),
}
_DAYS = {
    "minute min phút": 1 / 1440,
    "hour hr h giờ tiếng": 1 / 24,
    "day ngày": 1,
    "week wk tuần": 7,
    "month mo tháng": 365.25 / 12,
    "quarter quý": 365.25 / 4,
    "year yr năm tuổi": 365.25,
}
PERIODS = {name: size for names, size in _DAYS.items() for name in names.split()}
CONVERTIBLE = (
    PERIODS,
    {"cm": 0.01, "m": 1, "km": 1000},
    {"g": 1, "kg": 1000},
)
"""Units of one kind, each with its size."""
CURRENCY_SIGNS = {"usd": "$", "eur": "€", "gbp": "£", **dict.fromkeys(["vnd", "vnđ", "đồng", "đ"], "₫")}

RATE_WORDS = {
    "never|không bao giờ|chưa bao giờ": "0 times",
    "once or twice": "1-2 times",
    "once|một lần": "1 time",
    "twice|hai lần": "2 times",
    "a few times|several times|vài lần": "3 times",
    "^daily": "1 time a day",
    "^(week|month|quarter|year)ly": r"1 time a \1",
    "^(?:every|hàng|mỗi) (\\w+)$": r"1 time a \1",
}
"""Among bands such as `2-3 times a week`, these are numbers of times too."""

_CURRENCY = rf"[$€£¥₫₹]|(?<![^\W\d])(?:{'|'.join(CURRENCY_SIGNS)})(?![^\W\d])"
_AMOUNT = re.compile(
    rf"(-?(?:0|[1-9]\d*)(?:[.,]\d+)*) ?(?:({'|'.join(MULTIPLES)})\b)? ?([^\W\d_]+(?: [^\W\d_]+){{0,3}})?"
)
_TO = r"(?:-|–|—|\.\.|~|to|and|đến|tới)(?: ?(?:under|less than|dưới|<))?"
_BETWEEN = re.compile(rf"(?:from|between|từ|over|trên)? ?(-?\d(?:[\d.,]*\d)?\D*?) ?{_TO} ?(-?\d.*)")
_PER = {"a", "an", "per", "each", "every", "mỗi", "một"}
_BRACKETS = re.compile(r"[(\[](.+), (.+)[)\]]")
_ABOVE = re.compile(
    r"(?:>=?|≥|over|above|more than|greater than|at least|trên|hơn) ?(.+)"
    r"|(?:từ )?(.+?) ?(?:\+|(?:or|and|&) ?(?:more|over|above|older|up|greater|higher)\b|trở lên)(.*)"
)
_BELOW = re.compile(
    r"(?:<=?|≤|under|below|less than|fewer than|up to|at most|dưới|ít hơn) ?(.+)"
    r"|(?:từ )?(.+?) ?(?:(?:or|and|&) ?(?:less|fewer|under|below|younger|lower)\b|trở xuống)(.*)"
)
_COMMA_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
_DOT_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+")
_SURE_THOUSANDS = re.compile(r".*\..*\..*|.*\.(000|999|001)")
_ROUND_THOUSANDS = re.compile(r".*\.(\d00|\d99|\d01)")


class _End(NamedTuple):
    """One end of a range, as it was written."""

    digits: str
    multiple: float | None
    unit: str
    period: str
    """The week of `hours a week`."""


@dataclass(frozen=True)
class _Written:
    """A range as it was written. An end is None where it is open, and a single amount is both ends."""

    low: _End | None
    high: _End | None
    currency: str

    @property
    def ends(self) -> list[_End]:
        """The ends that are not open."""
        return [end for end in (self.low, self.high) if end]

    @property
    def is_single(self) -> bool:
        """Whether the text is one amount, and no range."""
        return self.low is self.high


@dataclass(frozen=True)
class RangeReader:
    """Reads one column's ranges, in the unit and currency that most of them have."""

    unit: str = ""
    currency: str = ""
    period: str = ""
    has_millions: bool = False
    """Whether `m` is a million, and not a metre."""
    has_dot_fractions: bool = False
    """Whether 1.250 is one and a quarter."""

    @classmethod
    def of(cls, texts: Iterable[tuple[str, int]]) -> Self:
        """Make the reader that suits a column's texts, each of which comes with its number of rows."""
        units: Counter[str] = Counter()
        currencies: Counter[str] = Counter()
        periods: Counter[str] = Counter()
        has_millions = False
        dotted: list[str] = []
        for text, rows in sorted(texts):
            written = _written(text)
            if written is None or written.is_single:
                continue
            units.update({end.unit: rows for end in written.ends if end.unit})
            periods.update({end.period: rows for end in written.ends if end.period})
            if written.currency:
                currencies[written.currency] += rows
            if written.currency or any(end.multiple for end in written.ends):
                has_millions = True
            dotted += [end.digits for end in written.ends if "." in end.digits]
        if has_millions:
            del units["m"]
        unit, currency, period = (
            max(counts, key=counts.__getitem__, default="") for counts in (units, currencies, periods)
        )
        return cls(unit, currency, period, has_millions, _are_fractions(dotted))

    def read(self, text: str) -> Interval | None:
        """The interval that a text stands for, in which an open end is infinite.

        None for other text, and for a unit that does not fit the column's.
        """
        counts_times = self.unit == "time" and self.period
        written = _written(_with_rates(text) if counts_times else text)
        if written is None or (self.currency and written.currency not in ("", self.currency)):
            return None
        if written.is_single and not (self.unit and written.ends[0].unit):
            return None
        least = 0 if counts_times else -math.inf
        low = self._number(written.low) if written.low else least
        high = self._number(written.high) if written.high else math.inf
        if written.low and written.high and not (written.low.multiple or written.low.unit):
            # In 10-20k the first end shares the k. In 500-1k it cannot.
            shared = low * self._size(written.high)
            low = shared if shared < high else low
        return Interval(low, high) if low < high or (written.is_single and low == high) else None

    def _number(self, end: _End) -> float:
        """An end's amount in the column's unit, or NaN if it cannot be read."""
        if _COMMA_THOUSANDS.fullmatch(end.digits):
            digits = end.digits.replace(",", "")
        elif _DOT_THOUSANDS.fullmatch(end.digits) and not self.has_dot_fractions:
            digits = end.digits.replace(".", "")
        else:
            digits = end.digits.replace(",", ".")
        return float(digits) * self._size(end) if digits.count(".") <= 1 else math.nan

    def _size(self, end: _End) -> float:
        """The size of the end's unit in that of the column. NaN if they are of different kinds."""
        if end.period and self.period:
            return self._size(end._replace(period="")) * PERIODS[self.period] / PERIODS[end.period]
        if end.unit == "m" and self.has_millions:
            return MULTIPLES["million"]
        if not (end.unit and self.unit) or end.unit == self.unit:
            return end.multiple or 1
        for sizes in CONVERTIBLE:
            if end.unit in sizes and self.unit in sizes:
                return (end.multiple or 1) * (sizes[end.unit] / sizes[self.unit])
        return math.nan


def _are_fractions(dotted: list[str]) -> bool:
    """Whether the dots in a column's numbers are decimal points. Bands of thousands have round ends."""
    if not all(map(_DOT_THOUSANDS.fullmatch, dotted)):
        return not any(digits.count(".") > 1 for digits in dotted)
    return not (any(map(_SURE_THOUSANDS.fullmatch, dotted)) or all(map(_ROUND_THOUSANDS.fullmatch, dotted)))


def _with_rates(text: str) -> str:
    """The text with words such as `twice` and `weekly` written as numbers of times."""
    text = unicodedata.normalize("NFKC", text).lower().strip()
    for words, rate in RATE_WORDS.items():
        text = re.sub(rf"\b(?:{words})\b", rate, text)
    return text


def _written(text: str) -> _Written | None:
    """Parse a range or a single amount. None for other text."""
    if len(text) > LONGEST_RANGE:
        return None
    lowered = unicodedata.normalize("NFKC", text).lower().replace("%", " percent")
    currency = next((CURRENCY_SIGNS.get(sign, sign) for sign in re.findall(_CURRENCY, lowered)), "")
    plain = " ".join(re.sub(_CURRENCY, " ", lowered).split())
    if match := _BETWEEN.fullmatch(plain) or _BRACKETS.fullmatch(plain):
        low, high = _end(match[1]), _end(match[2])
        return _Written(low, high, currency) if low and high else None
    for pattern in (_ABOVE, _BELOW):
        match = pattern.fullmatch(plain)
        if match is None:
            continue
        if end := _end(match[1] or f"{match[2]} {match[3]}"):
            return _Written(end, None, currency) if pattern is _ABOVE else _Written(None, end, currency)
    amount = _end(plain)
    return _Written(amount, amount, currency) if amount else None


def _end(text: str) -> _End | None:
    """Parse one end of a range. Of `years old` and `hours a week`, the first word is the unit."""
    spaced = " ".join(text.replace("/", " per ").split())
    match = _AMOUNT.fullmatch(spaced)
    if match is None:
        return None
    digits, multiple, unit_words = match.groups()
    words = (unit_words or "").replace("lần", "time").split() or [""]
    unit = "" if words[0] in _PER else words[0].removesuffix("s") or words[0]
    period = words[-1] if words[-1] in PERIODS and not _PER.isdisjoint(words) else ""
    return _End(digits, MULTIPLES.get(multiple), unit, period)
