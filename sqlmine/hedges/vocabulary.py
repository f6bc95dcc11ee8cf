"""Everyday words as words of the algebra."""

import re
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import product
from pathlib import Path

from sqlmine.base.addresses import local_path
from sqlmine.base.errors import SqlmineError
from sqlmine.base.limits import MAX_HEDGES, MAX_WORD_LENGTH
from sqlmine.hedges.algebra import NEUTRAL, Word
from sqlmine.hedges.language import BASIC_HEDGES, Language, StatedScale, read_language

BUILT_IN = ("english.toml", "vietnamese.toml")
NOTHING = frozenset({"nil", "none"})
"""No value, unless it is the lowest of ordered answers."""
BLANKS = NOTHING | {"", "?", ".", "na", "n/a", "#n/a", "nan", "null", "missing", "unknown", "khôngrõ"}
"""Squeezed spellings of "no value". They say nothing about what kind of column holds them."""
ANSWER_SCALES = frozenset({"agreement", "frequency", "satisfaction", "likelihood", "importance"})
"""Their words answer a question, and are no size of just any amount, as "high" is."""
_LABEL = r"([^\W\d_][^\d()]*)"
_NUMBER_FIRST = re.compile(rf"[(\[]?([-+]?[0-9]{{1,3}})(?:[-–—=:.)\]\s]+{_LABEL}|\s*\({_LABEL}\))")
_NUMBER_LAST = re.compile(rf"{_LABEL}(?<=\S)\s*[(\[]([-+]?[0-9]{{1,3}})[)\]]")


@dataclass(frozen=True)
class WordReading:
    """An everyday word, with the word of the algebra that it means."""

    text: str
    """In the vocabulary's own spelling."""
    word: Word
    scale: str | None
    """None for a neutral word, which fits every scale."""
    language: int
    """The place of its language among those of the vocabulary."""


def squeezed(text: str) -> str:
    """The text without what does not matter: letter case, spacing, `_`, `-`, apostrophes and Unicode form."""
    return re.sub(r"[\s_\-'\u2019]+", "", unicodedata.normalize("NFKC", text).casefold())


def numbered(text: str) -> tuple[int, str] | None:
    """The number and the label of an answer such as `4 - Agree` or `Agree (4)`."""
    if len(text) > MAX_WORD_LENGTH:
        return None
    if match := _NUMBER_FIRST.fullmatch(text.strip()):
        return int(match[1]), match[2] or match[3]
    match = _NUMBER_LAST.fullmatch(text.strip())
    return (int(match[2]), match[1]) if match else None


@dataclass(frozen=True)
class VocabularyFile:
    """A user's file with its text, which a stored selection keeps in case the file moves."""

    path: str
    text: str

    @classmethod
    def at(cls, path: "str | Path | VocabularyFile") -> "VocabularyFile":
        """Read the file at a path. A file that has been read already is given back as it is."""
        if isinstance(path, VocabularyFile):
            return path
        try:
            return cls(str(path), local_path(path).read_text("utf-8-sig"))
        except (OSError, UnicodeError) as error:
            raise _unusable(path, getattr(error, "strerror", error)) from error


class Vocabulary:
    """The words of several languages, by which text is read as words of the algebra."""

    def __init__(self, languages: Sequence[Language]) -> None:
        """Where languages disagree, the later one holds."""
        self._languages = languages
        self.columns: dict[str, StatedScale] = {}
        self._bare: dict[str, WordReading] = {}
        self._off_scale = {squeezed(text) for language in languages for text in language.off_scale}
        self._before: dict[str, tuple[str, tuple[str, ...]]] = {}
        self._after: dict[str, tuple[str, tuple[str, ...]]] = {}
        for place, language in enumerate(languages):
            self.columns |= language.columns
            self._before |= {squeezed(text): (text, chain) for text, chain in language.hedges.items()}
            self._after |= {squeezed(text): (text, chain) for text, chain in language.hedges_after.items()}
            for text in language.neutral:
                self._bare[squeezed(text)] = WordReading(text, Word(NEUTRAL), None, place)
            for text, (scale, side) in language.generators.items():
                self._bare[squeezed(text)] = WordReading(text, Word(side), scale, place)
            for text, meaning in language.words.items():
                if (meant := self.read(meaning)) is None:
                    raise SqlmineError(f"'{text}' is said to mean '{meaning}', which is not a known word.")
                if len(meant.word.hedges) > MAX_HEDGES:
                    raise SqlmineError(f"'{text}' comes to over {MAX_HEDGES} hedges. Give it fewer.")
                self._bare[squeezed(text)] = replace(meant, text=text)

    def read(self, text: str) -> WordReading | None:
        """The word that a text spells, or None unless it is a known one under at most MAX_HEDGES hedges."""
        return self._read(squeezed(text), MAX_HEDGES) if len(text) <= MAX_WORD_LENGTH else None

    def is_off_scale(self, text: str) -> bool:
        """Whether an answer is on no scale, like `9 - Don't know`, `99 - N/A` or `Don't know / Not sure`."""
        if number_and_label := numbered(text):
            _, label = number_and_label
            known = self._off_scale | (BLANKS - NOTHING)
        else:
            label = text
            known = self._off_scale
        parts = {squeezed(part) for part in label.split("/")}
        return not self.read(label) and (squeezed(label) in known or parts <= known)

    def is_no_value(self, text: str) -> bool:
        """Whether a text spells a missing value, or an answer that is on no scale."""
        return squeezed(text) in BLANKS or self.is_off_scale(text)

    def relatives(self, seen: Collection[WordReading]) -> Iterator[WordReading]:
        """What else a column with these words may come to hold: their scales' words under hedges."""
        scales = {reading.scale for reading in seen}
        user_languages = set(range(len(BUILT_IN), len(self._languages)))
        spoken = {reading.language for reading in seen} | user_languages
        for bare in self._bare.values():
            if bare.language in spoken and (bare.scale is None or bare.scale in scales):
                yield bare
                if bare.word.generator and not bare.word.hedges:
                    # A user's own words take the hedges of the first language.
                    main_lender = 0 if bare.language in user_languages else bare.language
                    lenders = {main_lender} | user_languages
                    forms = _hedged_forms(bare.text, [self._languages[place] for place in sorted(lenders)])
                    yield from filter(None, map(self.read, forms))

    def _read(self, key: str, hedges_left: int) -> WordReading | None:
        """Read squeezed text by taking one hedge at a time off its start or its end."""
        if key in self._bare or hedges_left == 0:
            return self._bare.get(key)
        for hedge, (text, chain) in self._before.items():
            if key.startswith(hedge) and (inner := self._read(key[len(hedge) :], hedges_left - 1)):
                return replace(inner, text=f"{text} {inner.text}", word=inner.word.under(*chain))
        for hedge, (text, chain) in self._after.items():
            if key.endswith(hedge) and (inner := self._read(key[: -len(hedge)], hedges_left - 1)):
                return replace(inner, text=f"{inner.text} {text}", word=inner.word.under(*chain))
        return None


def _hedged_forms(generator: str, languages: Sequence[Language]) -> Iterator[str]:
    for language in languages:
        yield from (f"{hedge} {generator}" for hedge in language.hedges)
        yield from (f"{generator} {hedge}" for hedge in language.hedges_after)
        # All pairs of hedges would make the SQL too long, so only the basic ones are paired.
        names = {chain: hedge for hedge, chain in reversed(list(language.hedges.items()))}
        basic = [names[hedge,] for hedge in BASIC_HEDGES if (hedge,) in names]
        yield from (f"{outer} {inner} {generator}" for outer, inner in product(basic, repeat=2))


def load_vocabulary(path: str | Path | VocabularyFile | None = None) -> Vocabulary:
    """Load the vocabulary of English and Vietnamese, with what the TOML file at `path` adds."""
    languages = [read_language(files(__package__).joinpath(name).read_text("utf-8")) for name in BUILT_IN]
    if path is None:
        return Vocabulary(languages)
    file = VocabularyFile.at(path)
    try:
        return Vocabulary([*languages, read_language(file.text)])
    except SqlmineError as error:
        raise _unusable(file.path, error) from error


def _unusable(path: str | Path, reason: object) -> SqlmineError:
    return SqlmineError(f"Cannot use the vocabulary {path}. {reason}")
