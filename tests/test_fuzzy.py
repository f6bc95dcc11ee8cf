import json
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlmine import SqlmineError
from sqlmine.observer import Observer
from sqlmine.reducts.fuzzy import filter as fuzzy_filter
from sqlmine.reducts.fuzzy import pairs
from sqlmine.reducts.fuzzy.local_pairs import LocalPairs
from tests.support import data_file, read_data
from tests.test_mixed_columns import salaries

pytestmark = pytest.mark.thorough

FILTER = {"target": "y", "wrapper": "none", "selection": "none"}


def similarity(table, columns, ranges=None):
    """The whole matrix, which sqlmine must never hold."""
    alike = np.ones((len(table["y"]),) * 2)
    for name in columns:
        values = np.array(table[name], object)
        own = (values[:, None] == values).astype(float)
        if any(isinstance(value, float) for value in values):
            numbers = values.astype(float)
            low, high = (ranges or {}).get(name) or (np.nanmin(numbers), np.nanmax(numbers))
            own = np.fmax(own, 1 - 4 * abs(numbers[:, None] - numbers) / (high - low))
        alike = np.minimum(alike, own)
    return alike


def naive_score(table, columns, method, published, ranges=None):
    alike, labels = similarity(table, columns, ranges), np.array(table["y"])
    apart, rows = labels[:, None] != labels, len(labels)
    if method == "fuzzy-distance":
        by_chance = rows * apart.sum() / (rows * (rows - 1))
        return (
            (alike * apart).sum() / rows**2
            if published
            else ((alike * apart).sum() + by_chance) / alike.sum()
        )
    miss, hit = ((alike * mask).max(axis=1) for mask in (apart, ~apart & ~np.eye(rows, dtype=bool)))
    return (
        np.mean(1 - miss)
        if published
        else np.where(np.isclose(hit, miss), (~apart).mean(axis=1), hit > miss).mean()
    )


def random_rows(draw, rows):
    """Numbers are multiples of a power of two, so that ties are ties in any arithmetic."""
    table = {
        "p": [0.0, 1.0, *(draw.randrange(65) / 64 for _ in range(rows - 2))],
        "q": [0.0, 8.0, *(draw.choice([None, *map(float, range(9))]) for _ in range(rows - 2))],
        "r": [draw.choice([None, "a", "A", "b"]) for _ in range(rows)],
        "s": [draw.choice("uv") for _ in range(rows)],
    }
    labels = [
        draw.choice("xyz") if draw.random() < 0.1 else "xyz"[(p > 0.5) + (r == "a")]
        for p, r in zip(table["p"], table["r"], strict=True)
    ]
    return table | {"y": ["x", "y", *labels[2:]]}


def assert_scores(result, table, method, published, ranges=None):
    order = [step.column for step in result.model.steps]
    expected = [
        naive_score(table, order[: size + 1], method, published, ranges) for size in range(len(order))
    ]
    assert [step.score for step in result.model.steps] == pytest.approx(expected, abs=1e-6)


def copies(db):
    return [table.name for table in db.store.engine.tables() if "copy" in table.name]


@pytest.mark.parametrize(
    ("name", "method", "steps", "last"),
    [
        ("wine", "distance", {"flavanoids": 0.117005, "alcohol": 0.026904, "hue": 0.012123}, 0.000114),
        (
            "wine",
            "dependency",
            {"proline": 0.165887, "color_intensity": 0.490448, "flavanoids": 0.662525},
            0.983691,
        ),
        ("heart_cleveland", "distance", {"cp": 0.126349, "thal": 0.039931, "ca": 0.013593}, 0.000073),
        pytest.param(
            "magic04",
            "distance",
            {"f_alpha": 0.094797, "f_conc": 0.038861, "f_dist": 0.022642},
            0.015931,
            marks=pytest.mark.slow,
        ),
    ],
)
def test_worked_values(duck, name, method, steps, last):
    with duck.holding(read_data(f"uci/{name}.csv")) as db:
        found = db.select(
            target="class", method=f"fuzzy-{method}", wrapper="none", published=True, tolerance=0, exact=True
        ).model.steps
    assert {step.column: round(step.score, 6) for step in found[:3]} == steps
    assert round(found[-1].score, 6) == last


@settings(max_examples=30)
@given(
    st.integers(0, 10**6),
    st.integers(10, 120),
    st.sampled_from(["fuzzy-distance", "fuzzy-dependency"]),
    st.booleans(),
)
@pytest.mark.slow
def test_the_measures_agree_with_numpy(duck, monkeypatch, seed, rows, method, published):
    monkeypatch.setattr("sqlmine.reducts.fuzzy.local_pairs.PAIRS_AT_ONCE", 200)
    monkeypatch.setattr(pairs, "ROWS_PER_STRIP", 15)
    monkeypatch.setattr("sqlmine.reducts.fuzzy.filter.LocalPairs", LocalPairs if seed % 3 else pairs.Pairs)
    table = random_rows(random.Random(seed), rows)
    table = {name: values * (1 + seed % 2) for name, values in table.items()}
    with duck.holding(table) as db:
        result = db.select("t", method=method, published=published, tolerance=0, **FILTER)
    assert_scores(result, table, method, published)
    if published:
        whole = pytest.approx(naive_score(table, "pqrs", method, True), abs=1e-9)
        assert naive_score(table, result.selected, method, True) == whole
        assert all(
            naive_score(table, set(result.selected) - {one}, method, True) != whole for one in result.selected
        )


@pytest.mark.parametrize(
    ("method", "published"),
    [("fuzzy-distance", False), ("fuzzy-dependency", False), ("fuzzy-dependency", True)],
)
def test_the_measures_on_every_engine(site, method, published):
    table = random_rows(random.Random(0), 60)
    with site.holding(table) as db:
        result = db.select("t", method=method, published=published, **FILTER)
    assert {"p", "r"} <= set(result.selected)
    assert_scores(result, table, method, published)


def test_a_weight_of_two_is_the_row_twice(duck):
    table = random_rows(random.Random(1), 50)
    doubled = {name: values + values[:20] for name, values in table.items()}
    with duck.holding(table | {"w": [2] * 20 + [1] * 30}) as db:
        assert_scores(
            db.select(method="fuzzy-distance", weight="w", weight_kind="count", **FILTER),
            doubled,
            "fuzzy-distance",
            False,
        )


@pytest.mark.parametrize("method", ["fuzzy-distance", "fuzzy-dependency"])
def test_by_default_noise_columns_do_not_come_first(duck, method):
    duck.run("SET VARIABLE row_count = 2000", data_file("../baselines/mixed_table.sql").read_text())
    with duck.connect() as db:
        selected = db.select("mixed", target="y", method=method, wrapper="none").selected
    assert selected[0] in {"n0", "n1", "n2", "n3", "n4", "c1", "c3"}
    assert method == "fuzzy-dependency" or selected == ["c1", "n1", "n0", "n2"]


def test_the_wrapper_and_a_tree_using_it_on_a_mixed_column(duck):
    table = salaries(200) | {"noise": [random.Random(at).random() for at in range(200)]}
    with duck.holding(table) as db:
        selection = db.select("t", target="y", method="fuzzy-distance", folds=3)
        assert selection.selected == ["salary"]
        assert db.tree("t", target="y", using=selection.name, folds=3).validation.accuracy > 0.95


def test_past_the_budget_a_stratified_sample_is_drawn_and_extended(duck, monkeypatch):
    monkeypatch.setattr(fuzzy_filter, "SAMPLE_ROWS", 100)
    table = random_rows(random.Random(2), 1000)
    with duck.holding(table) as db:
        plain, tracked = (
            db.select("t", method="fuzzy-distance", track=flag, **FILTER) for flag in (False, True)
        )
        assert "sample of 100 of the 1,000 rows" in plain.show()
        assert plain.model.settings["sample_rows"] == tracked.model.settings["sample_rows"] == 100
        assert (
            "sample_rows" not in db.select("t", method="fuzzy-distance", exact=True, **FILTER).model.settings
        )
        drawn = "SELECT * FROM {} WHERE drawn = 1"
        before = db.engine.rows(drawn.format(tracked.model.tracking.copy))
        assert all(
            abs(sum(row[0] == label for row in before) - table["y"].count(label) / 10) <= 1 for label in "xyz"
        )
        db.engine.execute("INSERT INTO t SELECT * FROM t LIMIT 500")
        after = db.refresh(tracked)
        assert after.model.settings["sample_rows"] == 150
        assert set(before) < set(db.engine.rows(drawn.format(after.model.tracking.copy)))


def churn(draw, table, keyed):
    """Delete, change and add some rows, duplicates and values out of range among them."""
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]
    stay = rows[:2] + [row for row in rows[2:] if draw.random() < 0.8]
    changed = draw.sample(stay[2:], min(3, len(stay) - 2))
    for row in changed:
        row["p"] += 0.5
    added = [dict(draw.choice(stay), r=draw.choice(["a", "new"])) for _ in range(draw.randrange(6))]
    for row in added if keyed else ():
        row["id"] = draw.randrange(10**9)
    return {name: [row[name] for row in stay + added] for name in table}, (
        len(added),
        len(rows) - len(stay),
        len(changed),
    )


def assert_refreshes(site, seed, published, keyed, rounds, **connection):
    draw = random.Random(seed)
    table = random_rows(draw, 40) | ({"id": list(range(40))} if keyed else {})
    site.load("t", table)
    with site.connect(**connection) as db:
        db.select(
            "t",
            target="y",
            method="fuzzy-distance",
            wrapper="none",
            published=published,
            track=True,
            name="m",
            replace=True,
        )
    for _ in range(rounds):
        rows = len(table["y"])
        table, (added, removed, changed) = churn(draw, table, keyed)
        site.load("t", table)
        with site.connect(**connection) as db:
            result = db.refresh("m")
            assert db.model("m").model == result.model
            assert copies(db) == [result.model.tracking.copy]
        found = result.changes
        assert found.added - found.removed == len(table["y"]) - rows
        assert (
            (found.added, found.removed, found.changed) == (added, removed, changed)
            if keyed
            else found.changed == 0
        )
        assert_scores(result, table, "fuzzy-distance", published, {"p": (0, 1), "q": (0, 8)})


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.booleans(), st.booleans())
@pytest.mark.slow
def test_refreshed_distances_equal_a_full_recomputation(duck, seed, published, keyed):
    assert_refreshes(duck, seed, published, keyed, 3)


def test_refresh_on_every_engine_and_drop(site):
    assert_refreshes(site, 1, False, True, 1)
    with site.connect() as db:
        db.drop("m")
        assert copies(db) == []


def test_refresh_with_the_copy_in_another_database(sqlite, duck):
    assert_refreshes(sqlite, 2, True, False, 2, store=duck.address)


@pytest.mark.parametrize("wrapper", ["none", "tree"])
def test_a_refresh_gains_a_column_that_new_rows_need_and_loses_it_with_them(duck, cli, wrapper):
    duck.run(
        "CREATE TABLE t AS SELECT r % 2 = 0 AS a, r % 3 = 0 AS b, r % 7 AS c, r % 2 AS y"
        " FROM range(84) AS q(r)"
    )
    cli(
        "select",
        duck.address,
        "--target",
        "y",
        "--method",
        "fuzzy-distance",
        "--track",
        "--name",
        "m",
        "--selection",
        "none",
        "--wrapper",
        wrapper,
        "--published",
    )
    assert (
        "0 added, 0 removed, 0 changed. The selection stays as it was"
        in cli("refresh", duck.address, "m").stdout
    )
    duck.run("INSERT INTO t SELECT a, NULL, c, 2 FROM t")
    grown = json.loads(cli("refresh", duck.address, "m", "--json").stdout)
    assert (grown["added"], grown["gained"], grown["selected"]) == (84, ["b"], ["a", "b"])
    duck.run("DELETE FROM t WHERE y = 2")
    assert "84 removed, 0 changed. The selection lost b" in cli("refresh", duck.address, "m").stdout


@pytest.mark.parametrize("moment", ["CREATE TABLE sqlmine_copy", "INSERT INTO sqlmine_distances"])
def test_an_interrupted_refresh_leaves_the_earlier_state(site, moment):
    class Interrupter(Observer):
        def statement(self, sql):
            if sql.startswith(moment):
                raise KeyboardInterrupt

    with site.holding(random_rows(random.Random(3), 30)) as db:
        before = db.select("t", method="fuzzy-distance", track=True, name="m", **FILTER).model
    site.run("INSERT INTO t VALUES (0.5, 1, 'a', 'u', 'x')")
    with site.connect(observer=Interrupter()) as db, pytest.raises(KeyboardInterrupt):
        db.refresh("m")
    with site.connect() as db:
        assert (db.model("m").model, copies(db)) == (before, [before.tracking.copy])
        assert db.refresh("m").changes.added == 1


def test_a_changed_schema_gets_a_clear_message(duck):
    with duck.holding(random_rows(random.Random(4), 30)) as db:
        db.select("t", method="fuzzy-distance", track=True, name="m", **FILTER)
        db.engine.execute("ALTER TABLE t ADD COLUMN fresh INT")
        assert "New columns are not considered: fresh" in db.refresh("m").show()
        for change, message in (
            ("ALTER q TYPE TEXT", "q was double and is now text"),
            ("DROP p", "p is gone"),
        ):
            db.engine.execute(f"ALTER TABLE t {change}")
            with pytest.raises(SqlmineError, match=message):
                db.refresh("m")
        with pytest.raises(SqlmineError, match="is not tracked"):
            db.refresh(db.tree("t", target="y"))


def test_a_refresh_keeps_to_the_budget_and_clears_old_accuracies(duck, monkeypatch):
    monkeypatch.setattr(fuzzy_filter, "SAMPLE_ROWS", 100)
    with duck.holding(random_rows(random.Random(5), 80)) as db:
        assert db.select("t", target="y", method="fuzzy-distance", track=True, name="m", folds=2).validation
        db.engine.execute("INSERT INTO t SELECT t.* FROM t, range(9)")
        result = db.refresh("m")
    assert (result.changes.added, result.model.settings["sample_rows"], result.validation) == (720, 100, None)


@pytest.mark.parametrize("kind", ["count", "sampling"])
def test_a_weighted_refresh_gives_the_sums_of_starting_over(site, kind):
    draw = random.Random(0)
    x = [0, 100, *(draw.randrange(100) for _ in range(118))]
    table = {"x": x, "w": [draw.randint(1, 5) for _ in x], "y": [int(draw.random() < one / 100) for one in x]}
    given = {"target": "y", "method": "fuzzy-distance", "wrapper": "none", "published": True}
    given |= {"weight": "w", "weight_kind": kind}
    with site.holding(table) as db:
        db.select("t", track=True, name="m", **given)
        db.engine.execute("INSERT INTO t VALUES (50, 9, 1), (10, 2, 1), (70, 0, 0)")
        [refreshed], [anew] = db.refresh("m").model.steps, db.select("t", **given).model.steps
        assert refreshed.score == pytest.approx(anew.score, rel=1e-5)
        db.engine.execute("INSERT INTO t VALUES (50, -1, 1)")
        with pytest.raises(SqlmineError, match="The weights in w must"):
            db.refresh("m")


def test_a_refresh_counts_the_text_that_it_cannot_place(site):
    amounts = [*map(str, range(60)), "high", "soon"]
    with site.holding({"x": amounts, "y": [int(at > 30) for at in range(62)]}) as db:
        db.select("t", target="y", method="fuzzy-distance", wrapper="none", track=True, name="m")
        db.engine.execute("INSERT INTO t VALUES ('soon', 1)")
        assert "counts as missing (2 of the rows): 'soon' (2)." in db.refresh("m").model.notes[0]
