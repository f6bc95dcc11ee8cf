"""Text columns that hold amounts as numbers, ranges and words: finding them, and their terms in SQL."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError, match_name
from sqlmine.base.options import Names
from sqlmine.base.values import ValueType
from sqlmine.columns import shapes
from sqlmine.columns.summaries import Sample, Summary, Value, summarise
from sqlmine.engines import Dialect
from sqlmine.engines.catalog import Column
from sqlmine.engines.dialect import NUMBER, WITH_THOUSANDS
from sqlmine.hedges import Interval, Vocabulary, Word
from sqlmine.hedges.answers import AnswerReader
from sqlmine.hedges.language import StatedScale
from sqlmine.hedges.vocabulary import NOTHING, WordReading, squeezed
from sqlmine.source.snapshot import Field, Snapshot

FEWEST_VALUES = 3
MANY_NUMBERS = 10
PLACED_AMONG_NUMBERS = 0.75
"""The share of its other rows that must be placed, in a column with MANY_NUMBERS different numbers."""
PLACED_OTHERWISE = 0.95
MOST_RANGES = 255
"""Rarer ones count as missing."""
PADDED_SHARE = 0.05
"""If more of the values have leading zeros, they are codes."""
ACCOUNT_DIGITS = 9
CODE_DIGITS = 4
NUMBER_WITH_COMMA = re.compile(r" *[-+]?[\d.]*\d,\d[\d.,]* *")
THOUSANDS = "thousands"
"""The stored convention of a column of text in which commas part the thousands."""
BARE_RANGE = re.compile(r"\d+-\d+")


@dataclass(frozen=True)
class Term:
    """A word or a range that stands for an amount, with the ways in which the table spells it."""

    text: str
    is_word: bool
    """If not, it is matched as it is spelt: a range, a numbered answer, or a value of a declared order."""
    spellings: tuple[str, ...] = ()
    """As the table has it; none for a word that it might have had."""
    rows: int = 0

    @cached_property
    def keys(self) -> list[str]:
        """What `key_sql` may give for this term, on any engine."""
        if not self.is_word:
            return list(self.spellings)
        cases = (self.text, self.text.upper(), self.text.title())
        forms = [unicodedata.normalize(form, text) for text in cases for form in ("NFC", "NFD")]
        # Some engines lower only ASCII letters.
        lowered = (lower(text) for text in (*forms, *self.spellings) for lower in (str.lower, _lower_ascii))
        return list(dict.fromkeys(re.sub("[ _-]", "", text) for text in lowered))


def key_sql(dialect: Dialect, column: str, *, words: bool) -> str:
    """The SQL of a column's text as it is matched with the keys of words, or of other terms.

    A range keeps its spelling, since its dashes matter.
    """
    return dialect.squeezed(column) if words else dialect.exact_text(column)


def among_terms(dialect: Dialect, column: str, terms: Iterable[Term]) -> list[str]:
    """Tests of which one holds if the column has one of the terms."""
    terms = list(terms)
    tests = []
    for words in (True, False):
        if keys := [key for term in terms if term.is_word == words for key in term.keys]:
            listed = ", ".join(dialect.literal(key, ValueType.TEXT) for key in keys)
            tests.append(f"{key_sql(dialect, column, words=words)} IN ({listed})")
    return tests


def number_sql(dialect: Dialect, column: str, *, has_thousands: bool) -> str:
    """The number that a column's text spells, or NULL."""
    if not has_thousands:
        return dialect.number_in(column)
    text = dialect.text(column)
    without_commas = f"REPLACE({text}, ',', {dialect.string('')})"
    return dialect.number_in(f"CASE WHEN {dialect.has_thousands(text)} THEN {without_commas} ELSE {text} END")


def _has_thousands(column: Summary) -> bool:
    """Whether it has numbers with commas, and none of those commas can be only a decimal mark."""
    with_commas = [value.text for value in column.values if NUMBER_WITH_COMMA.fullmatch(value.text)]
    return bool(with_commas) and all(re.fullmatch(WITH_THOUSANDS, text) for text in with_commas)


def _lower_ascii(text: str) -> str:
    return text.encode().lower().decode()


@dataclass(frozen=True)
class Meaning:
    """A term, and the word of the hedge algebra or the interval that it stands for."""

    term: Term
    value: Word | Interval


@dataclass(frozen=True)
class Mixed:
    """A text column, parted into its numbers, its terms and the text that is neither."""

    numbers: Summary
    terms: Sequence[Meaning]
    """The terms in the table, and then related words that new rows may hold."""
    unplaced: Sequence[Value]
    """The commonest of the texts that are neither, and so count as missing."""
    unplaced_rows: int
    stated: StatedScale
    off_scale: Sequence[str] = ()
    """Those of the unplaced texts that are answers, such as "don't know". A rule may name them."""
    is_declared: bool = False
    """Whether the terms are the values of an ENUM, spread evenly over the unit scale."""
    has_thousands: bool = False

    def rows_of(self, *, words: bool) -> int:
        """The number of rows that hold a word, or with `words` false, any other term."""
        return sum(meaning.term.rows for meaning in self.terms if meaning.term.is_word == words)

    def placed_sql(self, dialect: Dialect, column: str) -> str:
        """An expression that is NULL where the column counts as missing, and 1 elsewhere."""
        terms = among_terms(dialect, column, (meaning.term for meaning in self.terms))
        number = number_sql(dialect, column, has_thousands=self.has_thousands)
        return f"CASE WHEN {' OR '.join([f'{number} IS NOT NULL', *terms])} THEN 1 END"

    @property
    def is_all_words(self) -> bool:
        """Whether nothing ties the words to numbers, so that they lie on the unit scale."""
        return self.is_declared or not (
            self.numbers.present or self.rows_of(words=False) or self.stated.range
        )


def find_mixed(
    snapshot: Snapshot, columns: Sequence[Summary], vocabulary: Vocabulary, numeric: Names, nominal: Names
) -> tuple[Snapshot, dict[str, Mixed]]:
    """The mixed columns, and the snapshot with a field for the numbers in each."""
    source = snapshot.source
    dialect = snapshot.engine.dialect
    stated = {}
    for typed, scale in vocabulary.columns.items():
        if name := match_name(typed, source.names):
            stated[name] = scale
    required = {*source.named(numeric), *stated}
    categories = source.named(nominal)
    candidates = [
        column
        for column in columns
        if column.type.is_text and column.present and column.name not in {*categories, *snapshot.withheld}
        if column.name in required or _may_be_mixed(column, vocabulary)
    ]
    parts: dict[Field, str] = {}
    for column in candidates:
        raw = snapshot.expressions[column.field.sql]
        number = number_sql(dialect, raw, has_thousands=_has_thousands(column))
        parts[Field(column.name, ValueType.DOUBLE, f"{column.field.sql}_number")] = number
        parts[Field(column.name, column.type, f"{column.field.sql}_text")] = (
            f"CASE WHEN {number} IS NULL THEN {raw} END"
        )
    if not parts:
        return snapshot, {}
    snapshot = snapshot.adding(parts)
    summaries = summarise(snapshot, list(parts), Sample(snapshot, list(parts)), exact=False)

    mixed_columns = {}
    for column, numbers, texts in zip(candidates, summaries[::2], summaries[1::2], strict=True):
        mixed, readings = _read(column, numbers, texts, vocabulary, stated.get(column.name, StatedScale()))
        is_required = column.name in required and not ordered_levels(source.column(column.name), vocabulary)
        if is_required and mixed.unplaced_rows == column.present:
            raise SqlmineError(f"{column.name} holds no numbers, ranges or known words, so it has no order.")
        if is_required or _is_mixed(column, mixed, readings, vocabulary):
            mixed_columns[column.name] = mixed
    return snapshot, mixed_columns


def _may_be_mixed(column: Summary, vocabulary: Vocabulary) -> bool:
    """A first look at the commonest values, which spares most text columns any query."""
    if naming.names_label(column.name):
        return False
    values = [value for value in column.values if not vocabulary.is_no_value(value.text)]
    padded = sum(bool(re.fullmatch(r"0\d+", value.text)) for value in values)
    if len(values) < FEWEST_VALUES or padded > PADDED_SHARE * len(values):
        return False
    reader = AnswerReader.of(vocabulary, [(value.text, value.rows) for value in values])
    number = f"{NUMBER}|{WITH_THOUSANDS}" if _has_thousands(column) else NUMBER
    unplaced = [value for value in values if not (re.match(number, value.text) or reader.read(value.text))]
    # Only the commonest values are listed, so they are weighed against all rows and also counted.
    return (
        2 * sum(value.rows for value in unplaced) <= column.present
        and len(unplaced) < len(values) * PLACED_OTHERWISE
    )


def ordered_levels(column: Column, vocabulary: Vocabulary) -> list[str]:
    """An ENUM's values, if their declared order can be a scale. Numbers have an order of their own."""
    levels = [
        level
        for place, level in enumerate(column.levels)
        if not vocabulary.is_no_value(level) or (place == 0 and squeezed(level) in NOTHING)
    ]
    if not FEWEST_VALUES <= len(levels) <= MOST_RANGES:
        return []
    return [] if any(re.match(NUMBER, level) for level in levels) else levels


def _read(
    column: Summary, numbers: Summary, texts: Summary, vocabulary: Vocabulary, stated: StatedScale
) -> tuple[Mixed, list[WordReading]]:
    """Read a column's texts as terms. Also give the readings of the words among them."""
    spelt: dict[WordReading | Interval, list[Value]] = defaultdict(list)
    unplaced: list[Value] = []
    reader = AnswerReader.of(
        vocabulary, [(value.text, value.rows) for value in {*column.values, *texts.values}]
    )
    for value in sorted(texts.values, key=lambda value: -value.rows):
        meant = reader.read(value.text)
        if isinstance(meant, Interval) and meant not in spelt and len(spelt) >= MOST_RANGES:
            meant = None
        if meant:
            spelt[meant].append(value)
        else:
            unplaced.append(value)
    readings = [meant for meant in spelt if isinstance(meant, WordReading)]
    for relative in vocabulary.relatives(readings):
        spelt.setdefault(relative, [])

    def meaning(meant: WordReading | Interval, values: list[Value]) -> Meaning:
        spellings = tuple(value.text for value in values)
        rows = sum(value.rows for value in values)
        if isinstance(meant, WordReading):
            return Meaning(Term(meant.text, True, spellings, rows), meant.word)
        return Meaning(Term(spellings[0].strip(), False, spellings, rows), meant)

    terms = [meaning(meant, values) for meant, values in spelt.items()]
    unplaced_rows = texts.present - sum(placed.term.rows for placed in terms)
    off_scale = sorted(value.text for value in unplaced if vocabulary.is_off_scale(value.text))
    mixed = Mixed(
        numbers, terms, unplaced, unplaced_rows, stated, off_scale, has_thousands=_has_thousands(column)
    )
    return mixed, readings


def _is_mixed(column: Summary, mixed: Mixed, readings: Sequence[WordReading], vocabulary: Vocabulary) -> bool:
    numbers = mixed.numbers.groups - bool(mixed.numbers.missing)
    ranges = sum(not meaning.term.is_word for meaning in mixed.terms)
    if numbers + ranges + len({reading.word for reading in readings}) < FEWEST_VALUES:
        return False
    if mixed.is_all_words and len({reading.scale for reading in readings} - {None}) > 1:
        return False  # small, old and cheap are kinds, not degrees
    if ranges > numbers and shapes.is_near_unique(column):
        return False  # phone numbers, say
    if not numbers and _are_codes([meaning for meaning in mixed.terms if meaning.term.rows]):
        return False
    if not mixed.terms and _is_numbering(column, mixed.numbers):
        return False
    blank = sum(value.rows for value in mixed.unplaced if vocabulary.is_no_value(value.text))
    needed = PLACED_AMONG_NUMBERS if numbers >= MANY_NUMBERS else PLACED_OTHERWISE
    return column.present - mixed.unplaced_rows >= needed * (column.present - blank)


def _are_codes(terms: Sequence[Meaning]) -> bool:
    """Whether all are as bare as `10-20`, and do not follow on from each other as bands would."""
    ranges = [
        meaning.value
        for meaning in terms
        if isinstance(meaning.value, Interval) and BARE_RANGE.fullmatch(meaning.term.text)
    ]
    if len(ranges) < len(terms):
        return False
    gaps = [
        after.low - before.high
        for before, after in pairwise(sorted(ranges, key=lambda interval: interval.low))
    ]
    return any(gap < 0 for gap in gaps) or 2 * sum(gap <= 1 for gap in gaps) < len(gaps)


def _is_numbering(column: Summary, numbers: Summary) -> bool:
    """Whether digits name things: a serial number, or a few codes of one length."""
    if naming.names_measure(column.name):
        return False
    if not all(value.text.strip().isdecimal() for value in column.values):
        return False
    lengths = {len(value.text) for value in column.values}
    is_account = len(lengths) == 1 and min(lengths) >= ACCOUNT_DIGITS
    few_codes = len(column.values) < MANY_NUMBERS and len(lengths) == 1 and min(lengths) >= CODE_DIGITS
    return few_codes or (shapes.is_near_unique(column) and (shapes.is_sequence(numbers) or is_account))
