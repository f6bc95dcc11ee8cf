"""Other spellings of a common value: in case or spacing, and by a slip of the hand."""

import re
from collections.abc import Iterator, Sequence
from statistics import fmean, median

from sqlmine.base.text import spelling_variants
from sqlmine.checks.suspicions import Guess
from sqlmine.columns.summaries import Value
from sqlmine.engines import Reader

RARER = 5
"""A slip has at most one row for so many of the value that was meant."""
MOST_COMMON = 2000
LETTERS_PER_SLIP = 5
LONG_WORD = 8
"""Two real words of this length are seldom one slip apart, as Iran and Iraq are."""
CROWDED = 0.1
"""If more of the real values are a slip apart, being close says little in this column."""
MOST_SHARE = 0.1
"""The greatest share of a column's rows that may be slips."""
FEWEST_SLIPS = 3
BEYOND_CHANCE = 5
"""Rare values are slips if they are close to a common one this many times as often as real values are."""
SHORT_CODE = 4
SHORTEST_WORD = 3
"""A shorter word with another letter is another word, unless it is the whole value."""
WORD = re.compile(r"[^\W_]+")


def variants(values: Sequence[Value]) -> Iterator[Guess]:
    """The values that differ from a commoner one only in case, spacing or punctuation."""
    rows = {value.text: value.rows for value in values}
    for (usual, *others), are_same in spelling_variants(rows.items()):
        for other in others:
            is_rare = RARER * rows[other] <= rows[usual]
            if are_same or is_rare:
                reason = f"{rows[usual]:,} of the rows spell it so"
                is_tidy = usual == " ".join(usual.split())
                yield Guess(other, usual, reason, rows[other], {}, are_same and is_rare and is_tidy)


def slips(engine: Reader, values: Sequence[Value]) -> Iterator[Guess]:
    """The rare values that are a few letters from a common one. `values` has the commonest first.

    A long word shows a slip by itself. A short one does so only in a column where slips are plainly made.
    """
    common = sum(value.rows >= RARER for value in values[:MOST_COMMON])
    close: dict[Value, list[Value]] = {}
    for value, other in _close_pairs(engine, values, common) if common else ():
        close.setdefault(value, []).append(other)
    suspects = [value for value, others in close.items() if RARER * value.rows <= others[0].rows]
    if not suspects:
        return
    usual_slip_rows = median(suspect.rows for suspect in suspects)
    most_rows = RARER * usual_slip_rows + 1
    rare_are_close = [value in close for value in values if value.rows <= most_rows]
    real_are_close = [value in close for value in values[:common] if value.rows > most_rows]
    chance = (sum(real_are_close) + 1) / (len(real_are_close) + 2)
    are_slips_made = (
        len(suspects) >= FEWEST_SLIPS
        and fmean(rare_are_close) >= min(BEYOND_CHANCE * chance, 0.5)
        and sum(suspect.rows for suspect in suspects) <= MOST_SHARE * sum(value.rows for value in values)
    )
    is_crowded = sum(real_are_close) > CROWDED * len(real_are_close)
    for suspect in suspects:
        usual, *rivals = close[suspect]
        word = _changed_word(usual.text, suspect.text)
        is_plain = len(word) >= LONG_WORD and 2 * RARER * suspect.rows <= usual.rows and not is_crowded
        is_like_others = are_slips_made and suspect.rows <= most_rows and _may_be_mistyped(word)
        if is_plain or is_like_others:
            is_certain = is_plain and is_like_others and all(rival.rows <= most_rows for rival in rivals)
            reason = f"{usual.rows:,} of the rows spell it so"
            yield Guess(suspect.text, usual.text, reason, suspect.rows, {}, is_certain)


def _may_be_mistyped(word: str) -> bool:
    """Whether it is a word, and not a code, of which real ones are often a letter apart."""
    return len(word) > 1 and word.isalpha() and not (word.isupper() and len(word) <= SHORT_CODE)


def _close_pairs(engine: Reader, values: Sequence[Value], common: int) -> Iterator[tuple[Value, Value]]:
    """Pair each value with those before it, among the first `common`, that are a few slips away.

    Values with other digits name other things.
    """
    listed = engine.dialect.inline_table(
        "listed", ["place", "text"], [(place, value.text.casefold()) for place, value in enumerate(values)]
    )
    pairs = engine.rows(
        "WITH spelt AS (SELECT *, length(text) AS letters, regexp_replace(text, '[^0-9]', '', 'g') AS digits"
        f" FROM {listed})"
        " SELECT own.place, other.place FROM spelt AS own JOIN spelt AS other ON own.digits = other.digits"
        f" WHERE other.place < least(own.place, {common}) AND abs(own.letters - other.letters) <= 2"
        " AND CASE WHEN jaro_similarity(own.text, other.text) >= 0.75 OR own.letters <= 4"
        " THEN damerau_levenshtein(own.text, other.text)"
        f" <= greatest(other.letters // {LETTERS_PER_SLIP}, 1) END"
        " ORDER BY ALL"
    )
    return (
        (values[own], values[other]) for own, other in pairs if _is_slip(values[other].text, values[own].text)
    )


def _is_slip(usual: str, text: str) -> bool:
    """Whether the words differ within, and none is simply another or a further one, as in Class B."""
    usual_words, words = (WORD.findall(spelt.casefold()) for spelt in (usual, text))
    added_letters = len("".join(words)) - len("".join(usual_words))
    if len(words) != len(usual_words):
        return -1 <= added_letters <= (len(words) < len(usual_words))
    shortest = SHORTEST_WORD if len(words) > 1 else 2
    return all(_is_word_slip(*pair, shortest) for pair in zip(usual_words, words, strict=True))


def _is_word_slip(usual: str, word: str, shortest: int) -> bool:
    if len(usual) != len(word):
        short, long = sorted((usual, word), key=len)
        return any(long[:place] + long[place + 1 :] == short for place in range(len(long)))
    changed = sum(first != second for first, second in zip(usual, word, strict=True))
    return sorted(usual) == sorted(word) or (len(usual) >= shortest and changed <= max(len(usual) // 4, 1))


def _changed_word(usual: str, text: str) -> str:
    """The word of the usual text in which the other first departs from it."""
    differences = (first != second for first, second in zip(usual.lower(), text.lower(), strict=False))
    place = next((place for place, differs in enumerate(differences) if differs), min(len(usual), len(text)))
    words = (word[0] for word in WORD.finditer(usual) if word.end() >= place)
    return next(words, "")
