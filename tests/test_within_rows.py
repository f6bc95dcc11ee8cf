"""Columns that are made within a row: found where they pay, and the same in SQL as in Python."""

from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

import sqlmine
from benchmarks.events import stored
from benchmarks.known.within_rows import CAUSES, offers
from sqlmine.source.derived import Computed, Formula
from sqlmine.source.recipe import Recipe
from sqlmine.source.tables import open_source
from tests.support import assert_consistent, roles


@pytest.mark.parametrize("cause", CAUSES)
def test_a_planted_combination_is_found(cause):
    with sqlmine.connect(stored({"t": offers(cause, seed=0)})) as db:
        result = db.tree("t", target="y")
        assert_consistent(db, db.model(result.name))
    assert result.model.importances[cause] > 0.9
    assert result.validation.verdict == "predicts"


def test_a_combination_is_found_for_one_of_several_classes():
    table = offers("debt / income", seed=0)
    table["y"] = np.where(table["y"], "late", np.random.default_rng(0).choice(["early", "due"], len(table)))
    with sqlmine.connect(stored({"t": table})) as db:
        assert next(iter(db.tree("t", target="y", folds=0).model.importances)) == "debt / income"


def test_nothing_is_made_where_the_columns_suffice():
    table = offers("debt / income", seed=0)
    table["y"] = np.random.default_rng(0).random(len(table)) < np.where(table["our_price"] > 50, 0.6, 0.2)
    with sqlmine.connect(stored({"t": table})) as db:
        names = roles(db.tree("t", target="y", folds=0))
    assert [name for name in names if " " in name] == []


@pytest.mark.parametrize("option", [{"exclude": "debt"}, {"exclude": "debt / income"}, {"no_derive": True}])
def test_what_is_left_out_is_not_combined(option):
    with sqlmine.connect(stored({"t": offers("debt / income", seed=0)})) as db:
        assert "debt / income" not in db.tree("t", target="y", folds=0, **option).model.tested_columns


def test_new_rows_need_only_the_columns_that_were_combined():
    with sqlmine.connect(stored({"t": offers("services has tv", seed=0)})) as db:
        result = db.tree("t", target="y", folds=0, max_leaves=2)
        scored = result.predict(pd.DataFrame({"services": ["radio; tv", "tv box;fax", "tv"]}))
    assert scored["prediction"].tolist() == [True, False, True]


@pytest.mark.spark_in_ci
@pytest.mark.only_reads
def test_every_formula_equals_python(site):
    moments = [datetime(2024, 2, 29, 0, 0, 1), datetime(1999, 12, 31, 23, 59, 59), None]
    seconds = [moment and (moment - datetime(1970, 1, 1)) // timedelta(seconds=1) for moment in moments]
    table = {
        "id": [0, 1, 2],
        "a": [0.3, -7.0, None],
        "b": [0.2, 0.0, 1.0],
        "home": ["UK", "uk", None],
        "away": ["UK", "UK", "UK"],
        "list": ["fax; t'v%", "T'V%;t'v%s", None],
        "moment": moments,
        "digits": [20240229, 20241301, 0],
        "seconds": seconds,
    }
    expected = {
        Computed("c0", Formula.DIFFERENCE, ("a", "b")): [0.1, -7.0, None],
        Computed("c1", Formula.QUOTIENT, ("a", "b")): [0.3 / 0.2, None, None],
        Computed("c2", Formula.EQUALITY, ("home", "away")): ["same", "different", None],
        Computed("c3", Formula.ITEM, ("list",), item="t'v%", delimiter=";"): ["yes", "no", "no"],
        Computed("c4", Formula.HOUR, ("moment",)): [0, 23, None],
        Computed("c5", Formula.DIGITS_DATE, ("digits",)): [date(2024, 2, 29), None, None],
        Computed("c6", Formula.UNIX_SECONDS, ("seconds",)): moments,
    }
    with site.holding(table) as db:
        _, source = Recipe(tuple(expected)).fitted(open_source(db.engine, "t"))
        names = ", ".join(column.name for column in expected)
        found = db.engine.rows(f"SELECT {names} FROM ({source.sql}) AS computed ORDER BY id")
    assert [list(map(str, values)) for values in zip(*found, strict=True)] == [
        list(map(str, values)) for values in expected.values()
    ]
