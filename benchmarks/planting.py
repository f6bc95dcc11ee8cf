"""Errors of every kind that `check` looks for, planted in a real table."""

import random
import re
import string
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd

SHARE = 0.01
Planter = Callable[[int], object]
"""Gives the wrong value for a row."""


@dataclass(frozen=True)
class Known:
    """What a reader of a table knows of its columns."""

    amounts: str
    """Positive measurements."""
    dependencies: str = ""
    """Such as `city>country`."""
    orders: str = ""
    """Such as `ordered<shipped`."""
    key: str | None = None


def typo(text: str, draw: random.Random) -> str:
    """The text with one letter dropped, doubled, replaced, or swapped with the next."""
    at = draw.choice([letter.start() for letter in re.finditer("[A-Za-z]", text)])
    letters = string.ascii_uppercase if text[at].isupper() else string.ascii_lowercase
    head, letter, tail = text[:at], text[at], text[at + 1 :]
    return head + draw.choice(
        [tail, 2 * letter + tail, draw.choice(letters) + tail, tail[:1] + letter + tail[1:]]
    )


def spoilers(values: pd.Series, draw: random.Random) -> Iterator[tuple[str, Callable[[str], object]]]:
    """Each kind of error that a column of texts or dates could have, with what it makes of a value."""
    if pd.api.types.is_datetime64_any_dtype(values):
        yield "blank", lambda _: pd.Timestamp("1900-01-01")
    if not pd.api.types.is_string_dtype(values) or values.nunique() < 2:
        return
    yield "blank", lambda _: draw.choice(["n/a", "N/A", "?", "-", "null"])
    if values.str.contains(r"\d").mean() > 0.9 and values.str.len().std() < 1 and values.nunique() >= 20:
        yield "format", lambda text: draw.choice([f"#{text}", re.sub(r"\d", "O", text, count=1)])
    elif values.nunique() <= len(values) / 10 and values.str.contains("[A-Za-z]{3}").mean() > 0.9:
        yield "typo", lambda text: typo(text, draw) if re.search("[A-Za-z]", text) else text
        yield "case", lambda text: draw.choice([text.upper(), text.lower(), f"{text} "])


def planters(rows: pd.DataFrame, known: Known, draw: random.Random) -> Iterator[tuple[str, str, Planter]]:
    """Each kind of error with each column that could have it."""

    def changing(kind: str, name: str, change: Callable[[object], object]) -> tuple[str, str, Planter]:
        return kind, name, lambda row: change(rows[name].iat[row])

    def another(name: str) -> Callable[[object], object]:
        return lambda _: rows[name].iat[draw.randrange(len(rows))]

    for name in rows.columns.drop(known.key or []):
        yield from (changing(kind, name, change) for kind, change in spoilers(rows[name].dropna(), draw))
    for name in known.amounts.split():
        factor = draw.choice([100, 1000, 0.01])
        yield changing("unit", name, lambda amount, factor=factor: amount * factor)
        yield changing("sign", name, lambda amount: -amount)
        yield changing("blank", name, lambda _: -999)
    for _, name in (pair.split(">") for pair in known.dependencies.split()):
        yield changing("dependency", name, another(name))
    for earlier, later in (pair.split("<") for pair in known.orders.split()):
        yield (
            "order",
            later,
            lambda row, name=earlier: rows[name].iat[row] - pd.Timedelta(days=draw.randint(1, 30)),
        )
    if known.key:
        yield changing("key", known.key, another(known.key))


def planted(
    rows: pd.DataFrame, known: Known, seed: int
) -> tuple[pd.DataFrame, dict[tuple[int, str | None], str]]:
    """The table with 1% of its cells changed and 1% of its rows repeated, and the kind of each error.

    An error is known by its row and its column, which is None for a repeat.
    """
    draw = random.Random(seed)
    rows = rows.astype(dict.fromkeys(known.amounts.split(), float))
    by_column: dict[str, list[tuple[str, Planter]]] = {}
    for kind, name, planter in planters(rows, known, draw):
        by_column.setdefault(name, []).append((kind, planter))
    dirty, errors = rows.copy(), {}
    while len(errors) < SHARE * rows.size:
        row, name = draw.randrange(len(rows)), draw.choice(list(by_column))
        kind, planter = draw.choice(by_column[name])
        old = rows[name].iat[row]
        if pd.notna(old) and (row, name) not in errors and pd.notna(new := planter(row)) and new != old:
            dirty.loc[row, name] = new
            errors[row, name] = kind
    clean_rows = sorted({*range(len(rows))} - {row for row, _ in errors})
    copies = dirty.iloc[draw.sample(clean_rows, round(SHARE * len(rows)))]
    errors |= {(len(rows) + place, None): "repeat" for place in range(len(copies))}
    return pd.concat([dirty, copies], ignore_index=True), errors
