"""One vocabulary file, checked. docs/methods/words.md gives the format."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlmine.base.errors import SqlmineError, find_name
from sqlmine.base.limits import MAX_HEDGES, MAX_WORD_LENGTH
from sqlmine.hedges.algebra import HIGH, LOW, NEUTRAL, HedgeAlgebra
from sqlmine.hedges.intervals import Interval

AValue = TypeVar("AValue")

SECTIONS = ("neutral", "off_scale", "hedges", "hedges_after", "scales", "words", "columns")
BASIC_HEDGES = tuple(HedgeAlgebra().shares)
SIDES = {"low": LOW, "middle": NEUTRAL, "high": HIGH}
LARGEST_END = 1e100


@dataclass(frozen=True)
class StatedScale:
    """What a user has fixed about a column's scale."""

    range: Interval | None = None
    algebra: HedgeAlgebra | None = None


@dataclass(frozen=True)
class Language:
    """The words and hedges of one vocabulary file, and what it states of columns."""

    neutral: tuple[str, ...]
    off_scale: tuple[str, ...]
    """Answers such as "don't know"."""
    hedges: Mapping[str, tuple[str, ...]]
    hedges_after: Mapping[str, tuple[str, ...]]
    generators: Mapping[str, tuple[str, int]]
    """For each generator, the name of its scale, and LOW, NEUTRAL or HIGH."""
    words: Mapping[str, str]
    """Further words, each with the known word that it means."""
    columns: Mapping[str, StatedScale]


def read_language(text: str) -> Language:
    """Parse the TOML of a vocabulary file, and refuse whatever is not in its format."""
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:  # also of a number or nesting too large for Python
        raise SqlmineError(f"It is not valid TOML: {error}") from error
    _only(document, SECTIONS, "section")

    def section(name: str) -> dict[str, Any]:
        return _typed(document.get(name, {}), dict, f"[{name}]", "a table")

    def hedges(name: str) -> dict[str, tuple[str, ...]]:
        return {_word(hedge, name): _chain(hedge, chain) for hedge, chain in section(name).items()}

    generators: dict[str, tuple[str, int]] = {}
    for scale, ends in section("scales").items():
        _only(_typed(ends, dict, f"The scale {scale}", "a table with low and high"), tuple(SIDES), "end")
        for end, side in SIDES.items():
            generators |= dict.fromkeys(_words(ends.get(end, []), f"{scale}.{end}"), (scale, side))
    return Language(
        _words(document.get("neutral", []), "neutral"),
        _words(document.get("off_scale", []), "off_scale"),
        hedges("hedges"),
        hedges("hedges_after"),
        generators,
        {_word(word, "words"): _word(meaning, "words") for word, meaning in section("words").items()},
        {column: _stated(column, settings) for column, settings in section("columns").items()},
    )


def _typed(value: object, kind: type[AValue], where: str, described: str) -> AValue:
    """The value, which is refused unless it is of this kind."""
    if not isinstance(value, kind):
        raise SqlmineError(f"{where} must be {described}.")
    return value


def _only(table: Mapping[str, Any], keys: tuple[str, ...], kind: str) -> None:
    """Refuse a table that has any other keys than these."""
    for key in table:
        if key not in keys:
            raise SqlmineError(f"The {kind} '{key}' must be spelt '{find_name(kind, key, keys)}'.")


def _word(value: object, where: str) -> str:
    word = _typed(value, str, f"Each entry of {where}", "text")
    if len(word) > MAX_WORD_LENGTH or not any(map(str.isalpha, word)):
        raise SqlmineError(f"A word in {where} needs a letter, and at most {MAX_WORD_LENGTH} characters.")
    return word


def _words(value: object, where: str) -> tuple[str, ...]:
    listed = [value] if isinstance(value, str) else _typed(value, list, where, "a list of words")
    return tuple(_word(word, where) for word in listed)


def _chain(hedge: str, value: object) -> tuple[str, ...]:
    """The basic hedges that a hedge of the language stands for."""
    chain = tuple(_typed(value, str, f"The hedge '{hedge}'", "text").split())
    if not 0 < len(chain) <= MAX_HEDGES or not set(chain) <= set(BASIC_HEDGES):
        raise SqlmineError(f"The hedge '{hedge}' must be 1 to {MAX_HEDGES} of: {', '.join(BASIC_HEDGES)}.")
    return chain


def _number(value: object, where: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) < LARGEST_END:
        raise SqlmineError(f"{where} must be a number.")
    return float(value)


def _stated(column: str, value: object) -> StatedScale:
    """The range and the algebra that a column's table of settings gives."""
    settings = _typed(value, dict, f"[columns.{column}]", "a table")
    _only(settings, ("range", "w", "mu"), "setting")
    stated_range = algebra = None
    if "range" in settings:
        where = f"The range of {column}"
        ends = [
            _number(end, f"Each end of the range of {column}")
            for end in _typed(settings["range"], list, where, "a list")
        ]
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise SqlmineError(f"{where} must be [least, greatest].")
        stated_range = Interval(*ends)
    if "w" in settings or "mu" in settings:
        default = HedgeAlgebra()
        shares = _typed(settings.get("mu", default.shares), dict, f"mu of {column}", "a table")
        _only(shares, BASIC_HEDGES, "hedge")
        weakening, strengthening = (
            {hedge: _number(shares.get(hedge), f"mu.{hedge} of {column}") for hedge in group}
            for group in (default.weakening, default.strengthening)
        )
        w = _number(settings.get("w", default.w), f"w of {column}")
        algebra = HedgeAlgebra(w, weakening, strengthening)
    return StatedScale(stated_range, algebra)
