"""Our parsers take every valid text, and give an answer or a `SqlmineError` for whatever else is typed."""

import math
from contextlib import nullcontext, suppress
from dataclasses import fields
from datetime import date, datetime
from pathlib import Path
from urllib.parse import quote

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import sqlmine
from sqlmine import SqlmineError
from sqlmine.api.options import (
    DiffOptions,
    FdsOptions,
    RulesOptions,
    ScorecardOptions,
    SelectOptions,
    TermsOptions,
)
from sqlmine.base.addresses import local_path, refused, scheme_of, shown_address
from sqlmine.base.options import ConnectOptions
from sqlmine.data.class_weights import read_class_weights
from sqlmine.engines.mysql_address import url_arguments
from sqlmine.hedges import HedgeAlgebra, Vocabulary, load_vocabulary
from sqlmine.hedges.language import read_language
from sqlmine.hedges.ranges import RangeReader
from sqlmine.source.derived.cutoff import checked_moment

pytestmark = pytest.mark.slow

# "\udcff" is what Python makes of a byte of the command line that is not UTF-8.
ODD = ["", " ", "\n", "\0", "\udcff", "'", '"', "\\", "%", "²", "٣", "İ", "ổ", "9" * 400]
NUMBERS = ["0", "1", "25", "-", ".", ".5", "e", "1e999", "nan", "inf"]
VOCABULARY = load_vocabulary()


def texts(*pieces, most=7):
    """Near misses: a grammar's own pieces and some odd characters, in any order."""
    return st.lists(st.sampled_from([*pieces, *pieces, *ODD]), max_size=most).map("".join)


class Valid(str):
    """A text that must be taken."""


def refusal_allowed(text):
    return nullcontext() if isinstance(text, Valid) else suppress(SqlmineError)


def damaged(*valid):
    """A valid text as it is, or with a stretch of it replaced."""
    patches = texts(",", ".", "=", "-", ">", "(", ")", ":", "x", most=2)
    return st.sampled_from(list(map(Valid, valid))) | st.builds(
        lambda text, at, length, patch: text[: at % len(text)] + patch + text[at % len(text) + length :],
        st.sampled_from(valid),
        st.integers(0, 60),
        st.integers(0, 4),
        patches,
    )


@pytest.fixture(scope="module")
def db():
    with duckdb.connect() as connection:
        connection.execute("CREATE TABLE p AS SELECT range AS id, range % 2 AS kind FROM range(4)")
        connection.execute(
            "CREATE TABLE t AS SELECT range % 4 AS x, range % 3 AS z, range % 4 < 2 AS y,"
            " DATE '2024-01-01' + CAST(range AS INTEGER) AS day FROM range(40)"
        )
        with sqlmine.connect(connection) as connected:
            yield connected


# Words, ranges and vocabularies


@given(texts("very", "more", "little", "possibly", "high", "low", "medium", "rất", "cao", "lắm", "_", "-"))
def test_words(text):
    if reading := VOCABULARY.read(text):
        assert 0 <= HedgeAlgebra().point(reading.word) <= 1
        assert VOCABULARY.read(reading.text).word == reading.word


@settings(max_examples=300)
@given(texts(*NUMBERS, "..", "to", ">", "<=", "+", "over", "or less", "đến", "k", "$", ",", " years", most=4))
def test_ranges(text):
    if interval := RangeReader().read(text):
        assert interval.low < interval.high
        assert math.isfinite(interval.low) or math.isfinite(interval.high)


TOML_KEYS = [
    *("neutral", "hedges", "hedges.so", "hedges_after.plus", "words", "words.top", 'words."-"', "other"),
    *("scales", "scales.s", "scales.s.low", "scales.s.high", "columns", "columns.c"),
    *(f"columns.c.{setting}" for setting in ("range", "w", "mu", "mu.very")),
]
TOML_VALUES = st.recursive(
    st.sampled_from(["'very'", "'top'", "'so top'", "''", "0", "0.25", "nan", "-inf", "true", "2024-01-01"]),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | inner.map("{{low = {}}}".format)
    ),
    max_leaves=3,
)
TOML = st.dictionaries(st.sampled_from(TOML_KEYS), TOML_VALUES, max_size=3).map(
    lambda entries: "\n".join(f"{key} = {value}" for key, value in entries.items())
)


@settings(max_examples=200)
@given(TOML | damaged("[scales.s]\nlow = ['thin']\n[words]\ntop = 'thin'"))
@example("columns.c.w = " + "9" * 5000)
@example("neutral = " + "[" * 5000)
def test_vocabularies(text):
    with refusal_allowed(text):
        language = read_language(text)
        vocabulary = Vocabulary([language])
        list(vocabulary.relatives([vocabulary.read(word) for word in language.generators]))


# Option values


@given(texts("a=", "b=", "<=50K=", ",", "=", *NUMBERS) | st.dictionaries(st.sampled_from("ab"), st.floats()))
@example(Valid("a=2,<=50K=0.5"))
@example("a=--1")
@example({"a": 1e308, "b": 1e308})
def test_class_weights(option):
    with refusal_allowed(option):
        rows = np.array([30.0, 9.0, 1.0])
        assert read_class_weights(option, ["a", "b", "<=50K"])(rows) @ rows == pytest.approx(40)


@given(damaged("2024-06-30", "2024-06-30 12:00:00.5", "20240630T1200", "2024-W01-1"))
@example("0001-01-01")
def test_moments(text):
    with refusal_allowed(text):
        moment = checked_moment(text)
        assert str(datetime.fromisoformat(moment)) == moment


def test_a_moment_keeps_its_time_and_never_loses_a_zone():
    assert checked_moment("20240630T1200") == "2024-06-30 12:00:00"
    with pytest.raises(SqlmineError, match="leave out the time zone"):
        checked_moment("2024-06-30 12:00+07:00")


@settings(max_examples=30)
@given(damaged("500MB", "1.5 GiB"))
def test_memory_limits(text):
    with refusal_allowed(text), duckdb.connect() as connection:
        sqlmine.connect(connection, memory_limit=text).close()


TYPED_OPTIONS = {
    "key": damaged("t.x=p.id", "x,z=p.id,kind"),
    "derive": damaged("w=x+z", "w = CASE WHEN x > 1 THEN 'a' END", "w=round(x / 2, 1)"),
    "target": damaged("x > 1", "t.x IN (1, 2)", "y"),
    "as_of": damaged("day", "2024-01-20"),
    "include": damaged("x,z", "x, day"),
    "nominal": damaged("x,z"),
    "vocabulary": texts("~", "no such user", "words.toml", most=3),
}


@pytest.mark.parametrize("option", TYPED_OPTIONS)
@settings(max_examples=20)
@given(data=st.data())
def test_typed_options(db, option, data):
    text = data.draw(TYPED_OPTIONS[option])
    with refusal_allowed(text):
        db.profile("t", **{option: text})


def test_a_dot_needs_a_column_after_it(db):
    with pytest.raises(SqlmineError, match="Name a column after the dot"):
        db.profile("t", target="t. (1, 2)")


@given(damaged("x,z->y", "x → day"))
@example(",->y")
def test_dependencies(db, text):
    with refusal_allowed(text):
        list(db.violations("t", text).rows())


@settings(max_examples=20)
@given(damaged("SELECT x, y FROM t WHERE z > 0", "WITH s AS (FROM t) SELECT * FROM s;", "main.t"))
def test_tables(db, text):
    with refusal_allowed(text):
        db.profile(text)


# Python values

ODD_VALUES = [True, -1, 1.5, math.nan, 10**30, b"x", "no", [1], [["x"]], {"x": "y"}, Path("x"), object()]


@pytest.mark.parametrize(
    "kind",
    [ConnectOptions, RulesOptions, SelectOptions, FdsOptions, DiffOptions, ScorecardOptions, TermsOptions],
)
def test_options_of_any_type(kind):
    method = {"method": "g3"} if kind is SelectOptions else {}
    for field in fields(kind):
        for value in ODD_VALUES:
            with suppress(SqlmineError):
                kind.of(method | {field.name: value})


@pytest.mark.parametrize("argument", ["table", "target", "name", "seed", "max_leaves", "min_leaf", "weight"])
def test_arguments_of_any_type(db, argument):
    for value in ODD_VALUES:
        with suppress(SqlmineError):
            db.tree(**{"table": "t", "target": "y", "folds": 2, argument: value})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"join": "no"}, "join takes True or False, not 'no'"),
        ({"exclude": [1]}, "exclude takes text or a list of texts"),
        ({"class_weight": {"true": "heavy"}}, "class_weight takes text or a dict of numbers"),
    ],
)
def test_a_wrong_type_is_named(db, options, message):
    with pytest.raises(SqlmineError, match=message):
        db.tree("t", target="y", **options)


def test_values_from_numpy_and_pandas_are_taken(db):
    options = {"include": pd.Index(["x", "z"]), "folds": np.int64(0), "as_of": date(2025, 1, 1)}
    stored = db.model(db.tree("t", target="y", **options).name).model.settings
    assert [stored[name] for name in options] == [["x", "z"], 0, "2025-01-01"]


# Addresses. These are only parsed.


@given(damaged("mysql://ann:pw@host:3306/shop?ssl_ca=a", "mysql://[::1]/shop", "~/shop.duckdb"))
def test_addresses(text):
    scheme_of(text)
    refused(text, ValueError(text))
    for parse in (url_arguments, local_path):
        is_meant = (parse is url_arguments) == text.startswith("mysql:")
        with refusal_allowed(text) if is_meant else suppress(SqlmineError):
            parse(text)


@given(texts("@", ":", "/", "?", "#", "&", "[", "=", most=3), st.booleans())
@example("\n/", False)
def test_a_password_is_never_shown(middle, escaped):
    password = f"opening{quote(middle, errors='replace') if escaped else middle}sesame"
    url = f"mysql://ann:{password}@host/shop"
    shown = shown_address(url)
    try:
        url_arguments(url)
    except SqlmineError as error:
        shown += str(error)
    assert "opening" not in shown
    assert "sesame" not in shown
