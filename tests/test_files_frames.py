"""A DataFrame as a table."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest

import sqlmine
from sqlmine.base.errors import SqlmineError
from tests.support import assert_consistent


def read(frame):
    with sqlmine.connect(frame) as db:
        names = [column.name for column in db.engine.describe("SELECT * FROM data")]
        return dict(
            zip(names, map(list, zip(*db.engine.rows("SELECT * FROM data"), strict=True)), strict=True)
        )


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1.5, np.nan], [1.5, None]),
        (["01", None, " NA"], ["01", None, " NA"]),
        ([True, False], [True, False]),
        (pd.array([2**53 + 1, None], "Int64"), [2**53 + 1, None]),
        (pd.Categorical(["b", None, "a"]), ["b", None, "a"]),
        (pd.Categorical([3, None]), [3, None]),
        (pd.cut([1, 9], [0, 5]), ["(0, 5]", None]),
        (pd.PeriodIndex(["2024-01", None], freq="M"), ["2024-01", None]),
        (pd.to_datetime(["2024-01-31", None]), [datetime(2024, 1, 31), None]),
        (pd.arrays.SparseArray([0, 1]), [0, 1]),
        ([*range(3000), "very high"], [*map(str, range(3000)), "very high"]),
    ],
)
def test_values_keep_their_type(values, expected):
    assert repr(read(pd.DataFrame({"x": values}))) == repr({"x": expected})


def test_a_named_index_is_a_column_and_names_become_distinct_text():
    frame = pd.DataFrame([[1, 2, 3, 4]] * 2, columns=[0, ("a", "b"), "x", "X"], index=["p", "p"])
    assert list(read(frame)) == ["0", "a_b", "x", "X_2"]
    assert read(frame.rename_axis("key"))["key"] == ["p", "p"]


def test_results_stay_in_memory_and_the_frame_is_copied(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(
        {"sky": pd.Categorical(["sun", "rain"] * 10), "play": ["yes", "no"] * 9 + ["no", "yes"]}
    )
    with sqlmine.connect(frame) as db:
        frame["play"] = "changed"
        result = db.tree(target="play")
        assert_consistent(db, result)
        assert list(db.predict(result)["prediction"]) == ["yes", "no"] * 10
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        ([1], "type list"),
        (None, "type NoneType"),
        (pd.Series([1]), "type Series"),
        (pd.DataFrame(), "no columns"),
    ],
)
def test_anything_else_is_refused(thing, message):
    with pytest.raises(SqlmineError, match=message):
        sqlmine.connect(thing)
