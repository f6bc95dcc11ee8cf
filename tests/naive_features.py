"""What a feature's name means, computed with pandas from the name alone."""

import re

import numpy as np
import pandas as pd

WINDOW = re.compile(r"(.+?)(?:_(last|trend|ratio)_(\d+)d)?")
ZERO_IF_EMPTY = ("count", "total", "distinct")


def with_ages(pairs, date, cutoff):
    """The pairs of a row and an event, with the event's `moment`, and its `age` in days at the cutoff."""
    moment, end = pd.to_datetime(pairs[date]), pd.to_datetime(pairs[cutoff])
    return pairs.assign(moment=moment, age=(end.dt.normalize() - moment.dt.normalize()).dt.days)


def feature(name, events, rows):
    """A feature of each of the `rows`. `events` are those that count, with their row in the column `row`."""
    measure, kind, days = WINDOW.fullmatch(name).groups()
    if kind is None:
        return _measure(measure, events, rows)
    recent, before = (_measure(measure, events[events["age"] // int(days) == back], rows) for back in (0, 1))
    if kind == "last":
        return recent
    return recent - before if kind == "trend" else recent / before.replace(0, np.nan)


def _measure(name, events, rows):
    values = _by_row(name, events).reindex(rows)
    return values.fillna(0) if name.startswith(ZERO_IF_EMPTY) else values


def _by_row(name, events):
    by_row = events.groupby("row")
    function, _, column = name.partition("_")
    if name == "count":
        return by_row.size()
    if name in events:
        return by_row[name].max()
    if function == "days":
        first, last = by_row["age"].max(), by_row["age"].min()
        return {"since_first": first, "since_last": last, "active": first - last}[column]
    if function == "latest":
        return events[events["moment"] == by_row["moment"].transform("max")].groupby("row")[column].max()
    if function == "share":
        return _is_counted(column, events).groupby(events["row"]).mean()
    return by_row[column].agg({"total": "sum", "distinct": "nunique"}.get(function, function))


def _is_counted(words, events):
    if words.startswith(("with_", "without_")):
        side, _, column = words.partition("_")
        return events[column].notna() == (side == "with")
    column = max((name for name in events if words.startswith(f"{name}_")), key=len)
    spelt = events[column].map(lambda value: str(value).replace("'", "_"))
    return spelt == words.removeprefix(f"{column}_")


def assert_same(found, expected, name):
    """Numbers agree to the four decimals that features have, and texts exactly."""
    found, expected = (values.reset_index(drop=True) for values in (found, expected))
    if any(isinstance(value, str) for value in expected):
        assert found.fillna("").tolist() == expected.fillna("").tolist(), name
    else:
        np.testing.assert_allclose(found.astype(float), expected.astype(float), atol=1.1e-4, err_msg=name)
