"""A broken feed stops the job, and honest rows never do."""

import json

import pytest

import sqlmine
from tests.feeds import BREAKS, SUBSETS, customers
from tests.support import heard

pytestmark = pytest.mark.thorough


@pytest.fixture(scope="module")
def model():
    with sqlmine.connect(customers(0, 6000)) as db:
        result = db.tree(target="churned", folds=3)
        assert set(result.model.tested_columns) >= {"plan", "spend", "tickets", "score"}
        yield result


@pytest.mark.parametrize("name", BREAKS)
def test_a_gross_change_stops_predict_and_names_the_column(model, name):
    column, change = BREAKS[name]
    broken = change(customers(1, 500))
    with pytest.raises(sqlmine.DriftError, match=rf"looks broken.* {column}\b.*`allow_drift`"):
        model.predict(broken)
    scored, notices = heard(model.predict, broken, allow_drift=True)
    assert (len(scored), column in notices, model.evaluate(broken).holds) == (500, True, False)
    assert len(model.predict(broken.head(1))) == 1


@pytest.mark.parametrize("subset", SUBSETS)
def test_an_honest_subset_is_at_most_a_notice(model, subset):
    rows = customers(2, 30_000).query(subset)
    assert len(heard(model.predict, rows)[0]) == len(rows) > 100


@pytest.mark.parametrize("rows", [1, 7, 20, 60, 500, 15_000])
def test_fresh_rows_are_scored_in_silence_and_the_model_holds(model, rows):
    fresh = customers(rows, rows)
    assert heard(model.predict, fresh)[1] == ""
    assert (model.evaluate(fresh).holds, model.evaluate(fresh.drop(columns="churned")).holds) == (True, True)


def test_a_flag_that_is_set_or_null_does_not_make_a_broken_feed_a_subset():
    def flagged(rows):
        return rows.assign(promo=["yes" if at % 3 else None for at in range(len(rows))])

    with sqlmine.connect(flagged(customers(0, 3000))) as db, pytest.raises(sqlmine.DriftError, match="score"):
        db.tree(target="churned", folds=0).predict(flagged(customers(1, 500)).assign(score=None))


def test_a_milder_change_is_a_notice(model):
    fresh = customers(3, 2000)
    fresh.loc[:400, "tickets"] = None
    notices = heard(model.predict, fresh.assign(score=fresh["score"] - 10))[1]
    assert "tickets is missing in 20% of the rows, against 0% in training." in notices
    assert "The distribution of score differs" in notices


def test_the_summary_has_the_shares_of_the_training_rows(model):
    rows, summaries = customers(0, 6000), model.model.summaries
    assert summaries["plan"].values == pytest.approx(rows["plan"].value_counts(normalize=True).to_dict())
    assert summaries["score"].missing == pytest.approx(rows["score"].isna().mean())
    below = 0
    for top, share in list(summaries["spend"].blocks.items())[1:]:
        assert (rows["spend"] <= top).mean() == pytest.approx(below := below + share)


@pytest.mark.spark_in_ci
def test_every_engine_finds_a_broken_feed_and_writes_nothing(site):
    rows = customers(0, 1500)[["plan", "tickets", "churned"]]
    with site.holding({name: column.tolist() for name, column in rows.items()}) as db:
        result = db.tree("t", target="churned", folds=0)
        assert heard(result.predict, "t")[1] == ""
        for broken in ("REPLACE(plan, 'trial', 'free') AS plan, tickets", "plan, tickets * 100 AS tickets"):
            with pytest.raises(sqlmine.DriftError):
                result.predict(f"SELECT {broken} FROM t", into="scores")
        assert list(db.tables()["table"]) == ["t"]


def test_a_new_month_is_no_drift(duck):
    rows = (
        "SELECT DATE '2024-01-01' + CAST(r % 180 AS INT) AS day, month(day) = 3 AS y FROM range(2000) AS q(r)"
    )
    with duck.connect() as db:
        result = db.tree(rows, target="y", include="day.month", folds=0)
        july = "SELECT DATE '2024-07-01' AS day FROM range(500)"
        assert (heard(result.predict, july)[1], result.evaluate(july).holds) == ("", True)


def test_a_model_no_longer_holds_once_its_rule_for_a_rare_class_fails(duck):
    def rows(seed, rule):
        noise = f"hash(r, {seed}) % 100 < 8"
        return f"SELECT r % 100 AS x, ({rule} AND x >= 98) OR {noise} AS y FROM range(2000) AS q(r)"

    with duck.connect() as db:
        result = db.tree(rows(1, True), target="y", folds=3)
        same, failed = (result.evaluate(rows(2, rule)) for rule in (True, False))
    assert (same.holds, failed.holds) == (True, False)
    assert failed.failures[0].startswith("Rule 2 is right in")


def test_strict_has_a_status_of_its_own_with_or_without_the_target(duck, cli):
    fresh = customers(4, 3000)
    tables = {
        "t": customers(0, 3000),
        "fresh": fresh,
        "unlabelled": fresh.drop(columns="churned"),
        "not_yet_labelled": fresh.assign(churned=None),
        "other_reasons": fresh.assign(churned=fresh["churned"].to_numpy()[::-1]),
        "more_tickets": fresh.drop(columns="churned").assign(tickets=fresh["tickets"] + 2),
    }
    for name, rows in tables.items():
        duck.load(name, {column: values.tolist() for column, values in rows.items()})
    cli("tree", duck.address, "t", "--target", "churned", "--name", "m", "--folds", 3)
    for name in ("fresh", "unlabelled", "not_yet_labelled"):
        cli("evaluate", duck.address, "m", name, "--strict")
    assert (
        "Its accuracy is" in cli("evaluate", duck.address, "m", "other_reasons", "--strict", status=3).stdout
    )
    assert "no longer holds" in cli("evaluate", duck.address, "m", "more_tickets").stdout
    report = json.loads(
        cli("evaluate", duck.address, "m", "more_tickets", "--strict", "--json", status=3).stdout
    )
    assert (report["holds"], report["accuracy"], report["rows"]) == (False, None, 3000)
    assert [one["column"] for one in report["columns"] if one["change"] != "none"] == ["tickets"]
    assert any(rule["support_changed"] for rule in report["rules"])


@pytest.fixture
def nightly(duck):
    """A model `m`, whose scores of 2,000 customers are in the table `scores`."""
    with duck.connect() as db:
        db.engine.connection.from_df(customers(0, 2000)).create("t")
        db.tree("t", target="churned", name="m", folds=0)
        db.predict("m", "t", into="scores")
        yield db


def stored_scores(db):
    return db.engine.row("SELECT COUNT(*) FROM scores")[0]


SMALL_BREAKS = [
    "NULL AS country, NULL AS plan, NULL AS spend, NULL AS tickets, NULL AS score",
    "* REPLACE (NULL AS spend)",
    "* REPLACE (0 AS spend)",
    "* REPLACE (upper(plan) AS plan)",
    "* REPLACE (score * 1000 AS score)",
]


@pytest.mark.parametrize("output", ["replace", "append"])
def test_a_few_broken_rows_do_not_reach_the_stored_scores(nightly, output):
    for columns in SMALL_BREAKS:
        feed = f"SELECT {columns} FROM t WHERE score IS NOT NULL LIMIT 3"
        with pytest.raises(sqlmine.DriftError, match="looks broken"):
            nightly.predict("m", feed, into="scores", **{output: True})
        scored, notices = heard(nightly.predict, "m", feed)
        assert (len(scored), "training" in notices, stored_scores(nightly)) == (3, True, 2000)
    heard(nightly.predict, "m", feed, into="scores", allow_drift=True, **{output: True})
    assert stored_scores(nightly) == (3 if output == "replace" else 2003)


@pytest.mark.parametrize(
    "engine",
    ["duck", "sqlite", *(pytest.param(name, marks=pytest.mark.slow) for name in ("postgresql", "mysql"))],
)
def test_empty_rows_replace_no_scores_even_if_training_had_gaps(request, engine):
    site = request.getfixturevalue(engine)
    xs = [at % 10 if at % 3 else None for at in range(300)]
    with site.holding({"x": xs, "y": ["p" if x and x > 4 else "q" for x in xs]}) as db:
        db.tree("t", target="y", name="m", folds=0).predict("t", into="scores")
        for rows in (1, 3):
            with pytest.raises(sqlmine.DriftError, match="No row has a value of x"):
                db.predict("m", f"SELECT * FROM t WHERE x IS NULL LIMIT {rows}", into="scores", replace=True)
        assert stored_scores(db) == 300


@pytest.mark.parametrize("rows", [1, 2, 3, 8, 19])
def test_an_honest_small_batch_replaces_the_scores_even_with_a_null(nightly, rows):
    for seed in range(4):
        fresh = customers(seed + 1, rows)
        if seed == 0:
            fresh.loc[0, "spend"] = None
        heard(nightly.predict, "m", fresh, into="scores", replace=True)
        assert stored_scores(nightly) == rows


def test_a_few_rows_of_a_country_that_has_no_score_replace_the_scores(nightly):
    heard(nightly.predict, "m", "SELECT * FROM t WHERE country = 'NZ' LIMIT 5", into="scores", replace=True)
    assert stored_scores(nightly) == 5


@pytest.mark.parametrize("rows", [1, 5, 500, 100_000])
def test_one_null_where_training_had_none_gets_a_notice(model, rows):
    fresh = customers(5, rows)
    fresh.loc[0, ["spend", "score"]] = None
    scored, notices = heard(model.predict, fresh)
    assert len(scored) == rows
    assert (
        notices
        == "spend is missing in 1 of the rows and never was in training, so their scores are less sure."
    )
