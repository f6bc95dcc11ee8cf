"""Stores of every released format, kept as SQL text, must open in every later release."""

import re
from collections import Counter

import pytest

from sqlmine.store.formats import CURRENT
from tests.support import FIXTURES, heard, opened, rule_texts

NEW_LOANS = (
    "INSERT INTO loans VALUES (101, 1, 'very very high', 30, 20, 'yes'), (102, 3, '35', 10, 0, 'no'),"
    " (103, 2, 'low', 50, 40, 'yes'), (104, 4, 'high', 90, 0, 'no')"
)


@pytest.fixture
def format_1(site):
    with opened(site, 1) as db:
        yield db


pytestmark = pytest.mark.parametrize(
    "site",
    [pytest.param(name, marks=getattr(pytest.mark, name)) for name in ("duckdb", "sqlite")],
    indirect=True,
)


def test_todays_format_has_a_fixture_and_can_be_written_beside_it(format_1):
    assert (FIXTURES / f"store_format_{CURRENT.version}.sql").exists()
    assert sorted(format_1.store.names()) == ["dependencies", "rules", "selection", "tree"]
    assert format_1.tree("loans", target="granted", folds=0).name == "loans_granted_1"
    for name in format_1.store.names():
        assert " in loans?" in format_1.show(name)
        format_1.drop(name)
    assert not [table for table in format_1.engine.tables() if table.name.startswith("sqlmine_copy")]


@pytest.mark.parametrize("version", [1, 8, 9, "9_segments", "9_blocks", "9_comparisons", "9_features"])
def test_every_result_is_written_as_it_was_stored(site, version):
    """Reading loses nothing. Only the conditions' words and SQL are written anew, for today's engine."""
    with opened(site, version) as db:
        models = [db.model(name).model for name in db.store.names()]
        present = {table.name for table in db.engine.tables()}
        for table, columns in CURRENT.tables.items():
            if table not in present:  # a later format added it
                assert [row for one in models for row in CURRENT.records(one, table)] == []
                continue
            _, *names = db.engine.column_names(f"SELECT * FROM {table}")
            assert names == [name for name in columns if name in names]
            kept = [
                name
                for name in names
                if not name.startswith(("condition_", "line_text", "points_sql", "format_version"))
            ]
            stored = db.engine.rows(
                f"SELECT model, {', '.join(map(db.engine.dialect.quote, kept))} FROM {table}"
            )
            written = [
                (one.name, *map(row.get, kept)) for one in models for row in CURRENT.records(one, table)
            ]
            assert Counter(written) == Counter(stored)


def test_format_1_keeps_its_exact_shares_as_probabilities_through_the_migration(format_1):
    before = {name: format_1.model(name).model for name in format_1.store.names()}
    for rule in (*before["tree"].rules, *before["rules"].rules):
        assert rule.outcome.probabilities == (rule.outcome.rate(0), rule.outcome.rate(1))
    format_1.tree("loans", target="granted", folds=0)
    assert format_1.engine.rows("SELECT DISTINCT format_version FROM sqlmine_models") == [(CURRENT.version,)]
    assert format_1.engine.row("SELECT COUNT(*) - COUNT(probability) FROM sqlmine_classes") == (0,)
    assert {name: format_1.model(name).model for name in before} == before


def test_a_tree_opens_whole(format_1):
    tree = format_1.model("tree")
    assert rule_texts(tree) == [
        ("debt <= 10 and region.coast <> 'west' and income <= 40 (low or below)", "no", 9),
        ("debt <= 10 and region.coast <> 'west' and income > 40 (high or above)", "yes", 9),
        ("debt <= 10 and region.coast = 'west'", "yes", 18),
        ("debt > 10", "no", 12),
    ]
    assert len(tree.terms) == 80
    assert list(tree.terms.query("row_count > 0")["term"]) == ["very low", "low", "high", "very high"]
    assert [join.parent for join in tree.model.joins] == [("regions",)]
    assert (tree.model.row_count, len(tree.nodes)) == (48, 7)
    assert tree.validation.confusion.cells == ((21, 0), (1, 26))


def test_a_tree_predicts(format_1):
    format_1.engine.execute(NEW_LOANS)
    scored = format_1.predict("tree", "loans").set_index("loan_id").loc[101:104]
    assert list(scored["prediction"]) == ["yes", "no", "yes", "no"]
    assert list(scored["rule"]) == [2, 1, 3, 4]
    assert format_1.evaluate("tree", "loans").accuracy == 1


def test_a_rule_set_opens_and_predicts(format_1):
    rules = rule_texts(format_1.model("rules"))
    assert (len(rules), rules[6], rules[-1]) == (18, ("region_id = 3", "no", 10), ("any other row", "yes", 0))
    assert format_1.evaluate("rules", "loans").accuracy == pytest.approx(34 / 48)


def test_dependencies_open(format_1):
    model = format_1.model("dependencies").model
    assert [(one.lhs, one.rhs, one.g3) for one in model.dependencies] == [
        (("owed",), "paid", 0.0625),
        (("paid",), "owed", 0.25),
    ]
    assert model.keys == (("loan_id",),)


def test_a_tracked_selection_refreshes(format_1):
    unchanged = format_1.refresh("selection")
    assert unchanged.selected == ["owed", "income", "paid"]
    assert list(unchanged.steps["score"]) == pytest.approx([0.442425, 0.408248, 0.388114], abs=1e-6)
    assert (unchanged.changes.added, unchanged.changes.removed, unchanged.changes.changed) == (0, 0, 0)

    format_1.engine.execute(NEW_LOANS)
    format_1.engine.execute("DELETE FROM loans WHERE loan_id = 1")
    refreshed = format_1.refresh("selection")
    assert (refreshed.changes.added, refreshed.changes.removed, refreshed.model.row_count) == (4, 1, 51)


def test_format_8_keeps_its_units(site):
    with opened(site, 8) as db:
        assert db.model("units").model.units == {"price": "$", "load": "kg"}


def test_format_8_keeps_its_amounts_totals_and_changes(site):
    with opened(site, 8) as db:
        tree, change = db.model("amounts"), db.model("diff")
    assert (tree.validation.verdict, tree.model.warnings[0].split()[0]) == ("predicts", "Extreme")
    assert (tree.rules["low"] < tree.rules["high"]).all()
    assert tree.rules["total_share"].sum() == pytest.approx(1)
    assert (change.model.change.finding, list(change.segments["is_real"])) == ("in segments", [True, False])


def test_format_8_keeps_its_backtest_and_features(site):
    with opened(site, 8) as db:
        result = db.model("backtest")
    assert (result.model.backtest.horizon, len(result.model.backtest.cutoffs)) == (90, 6)
    assert re.search(r"JOIN .products.*'wine'|'wine'.*JOIN .products", result.show("query"), re.DOTALL)


def test_format_8_keeps_its_lines(site):
    with opened(site, 8) as db:
        db.engine.execute("CREATE TABLE t AS SELECT 30 AS age, 500 AS debt, 'rent' AS home, 9 AS calls")
        risk, cost = (db.predict(name, "t").iloc[0] for name in ("risk", "cost"))
    assert (risk["points"], cost["prediction"]) == pytest.approx((76.42, 239.92))
    assert cost["low"] < cost["prediction"] < cost["high"]


def test_format_8_shows_and_explains_its_lines_as_they_were_stored(site):
    with opened(site, 8) as db:
        db.engine.execute("CREATE TABLE t AS SELECT 30 AS age, 500 AS debt, 'rent' AS home, 9 AS calls")
        stored = db.engine.rows("SELECT line_text, points FROM sqlmine_lines WHERE model = 'risk'")
        shown = " ".join(db.show("risk").split())
        [reason] = db.predict("risk", "t", explain=True)["reason"]
        assert "Score a case" in db.show("cost", "html")
    assert all(f"{text} {points:+g}" in shown for text, points in stored)
    assert (
        reason == "age below 74 (+62); home not in ('own', 'other') and calls > 6 (+59); debt above 470 (+1)"
    )


def test_format_9_keeps_its_blocks(site):
    with opened(site, "9_blocks") as db:
        db.engine.execute("CREATE TABLE t AS SELECT 120 AS area, -999 AS age, 'good' AS state, 'bay' AS town")
        [scored] = db.predict("price", "t", explain=True).itertuples()
    assert (scored.prediction, scored.reason) == (
        pytest.approx(5060 * 0.54 * 1.183 * 1.44),
        "age (-41%); town (+33%); state (+18%)",
    )


def test_format_8_keeps_answers_off_the_scale_and_mu_plus(site):
    with opened(site, 8) as db:
        db.engine.execute("CREATE TABLE t AS SELECT 'Don''t know' AS service, 'Under $25,000' AS income")
        [reason] = db.predict("tree", "t", explain=True)["reason"]
        steps = db.model("selection").model.steps
    assert "or above or 'Don''t know' or missing" in reason
    assert steps[0].mu_plus > steps[-1].mu_plus


def test_format_8_keeps_its_zone_and_summaries(site):
    with opened(site, 8) as db:
        model = db.model("zoned").model
    assert (model.time_zone, model.derived[0].zoned, model.column("sent").is_zoned) == (
        "Asia/Tokyo",
        ("sent",),
        True,
    )
    assert (model.summaries["load"].missing, list(model.summaries["carrier"].values)) == (
        0.027027027,
        ["bike", "van", "post"],
    )


def test_migrating_format_8_changes_no_result(site):
    with opened(site, 8) as db:
        before = {name: db.model(name).model for name in db.store.names()}
        db.store.save(before["tree"], "copy", overwrite=False)
        assert db.engine.rows("SELECT DISTINCT format_version FROM sqlmine_models") == [(CURRENT.version,)]
        assert {name: db.model(name).model for name in before} == before


def test_format_9_keeps_its_averages_and_its_thousands(site):
    with opened(site, 9) as db:
        db.engine.execute(
            "CREATE TABLE t AS SELECT CAST(NULL AS INT) AS age, 'boat' AS home, '1,400' AS spend"
        )
        (risk, _), (premium, _) = (heard(db.predict, name, "t") for name in ("risk", "tree"))
    assert risk["probability"][0] == pytest.approx(0.2293, abs=1e-4)
    assert premium["prediction"][0]


def test_format_9_keeps_its_segments(site):
    with opened(site, "9_segments") as db:
        for name in ("losses", "tree"):
            [segment] = db.model(name).segments.itertuples()
            assert (segment.condition_text, segment.is_real, segment.rule) == ("discount > 0.2", True, None)
            assert "What matters most" in db.show(name)


def test_a_model_stored_without_segments_shows_its_leading_rules(format_1):
    tree = format_1.model("tree")
    assert list(tree.segments["rule"]) == [4, 1]
    for segment in tree.segments.itertuples():
        counted = f"SELECT COUNT(*) FROM ({tree.model.source_sql}) AS t WHERE {segment.condition_sql}"
        assert format_1.engine.row(counted) == (segment.support,)


def test_format_9_keeps_its_changes_and_experiments(site):
    with opened(site, "9_comparisons") as db:
        change, trial = (db.model(name).model for name in ("change", "trial"))
    assert [factor.name for factor in change.factors] == ["rows", "units per row", "price"]
    assert sum(line.contribution for line in change.breakdown) == pytest.approx(change.change.difference)
    assert (change.segments[0].factors[-1].name, change.change.low > 0) == ("price", True)
    assert [arm.arm for arm in trial.arms] == ["none", "call", "letter"]
    assert (
        trial.arms[2].low < trial.arms[2].effect == pytest.approx(trial.arms[2].value - trial.arms[0].value)
    )
    assert "plan = 'pro'" in [segment.condition_text for segment in trial.segments]


def test_format_9_keeps_its_features_and_labels(site):
    with opened(site, "9_features") as db:
        assert sorted(db.model("risk").model.tested_columns) == ["entries.min_amount", "services has tv"]
        assert heard(db.evaluate, "risk", "accounts")[0].accuracy == 1
        assert heard(db.evaluate, "calls", "entries")[0].accuracy == pytest.approx(0.7)
