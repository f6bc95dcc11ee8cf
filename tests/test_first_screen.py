"""The answer comes first, and the detail cannot be misread. UPDATE_SNAPSHOTS=1 rewrites tests/snapshots."""

import json
import os
import random
from pathlib import Path

import pandas as pd
import pytest

import sqlmine
from sqlmine.display.document import percent

SNAPSHOTS = Path(__file__).parent / "snapshots"
CONTRACTS = ["Month-to-month", "One year", "Two year"]


def customers(label, rows=2000):
    draw = random.Random(0)
    table = pd.DataFrame(
        {
            "contract": draw.choices(CONTRACTS, [5, 3, 2], k=rows),
            "age": [draw.randrange(18, 80) for _ in range(rows)],
            "senior": [int(draw.random() < 0.3) for _ in range(rows)],
            "tickets": [draw.randrange(10) for _ in range(rows)],
        }
    )
    return table.assign(y=[label(row, draw.random()) for row in table.itertuples()])


def churn(row, chance):
    is_monthly = row.contract == CONTRACTS[0]
    return chance < (
        0.85 if is_monthly and 30 < row.age <= 45 else 0.7 if row.senior and row.tickets > 6 else 0.1
    )


def plan(row, chance):
    if chance < 0.1:
        return "family"
    return "student" if row.age <= 28 else "support" if row.tickets > 6 else "care" if row.senior else "basic"


SHAPES = {
    "two_classes": ("churned", churn, 2000),
    "many_classes": ("plan", plan, 2000),
    "rare_class": (
        "status",
        lambda row, chance: "fraud" if chance < (0.15 if row.tickets > 7 else 0.005) else "ok",
        4000,
    ),
    "noise": ("won", lambda _, chance: "yes" if chance < 0.4 else "no", 1000),
}


@pytest.fixture(scope="module")
def results():
    found = {}
    for shape, (target, label, rows) in SHAPES.items():
        with sqlmine.connect(customers(label, rows).rename(columns={"y": target})) as db:
            found[shape] = db.tree(target=target, folds=3)
    return found


@pytest.fixture
def telco(duck):
    duck.load("t", customers(churn).rename(columns={"y": "churned"}).to_dict("list"))
    return duck


@pytest.mark.parametrize("width", [80, 120])
@pytest.mark.parametrize("shape", SHAPES)
def test_the_first_screen(results, monkeypatch, shape, width):
    monkeypatch.setenv("COLUMNS", str(width))
    report, snapshot = str(results[shape]), SNAPSHOTS / f"{shape}_{width}.txt"
    screen = report.partition("\n\nThe tree")[0] + "\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot.write_text(screen, encoding="utf-8")
    assert screen == snapshot.read_text(encoding="utf-8")
    assert len(screen.splitlines()) <= 24
    assert max(map(len, report.splitlines())) <= width


@pytest.mark.parametrize("verb", ["tree", "rules"])
def test_a_segments_sql_gives_the_rows_that_it_counts(telco, verb):
    with telco.connect() as db:
        result = getattr(db, verb)("t", target="churned", folds=0)
        found = result.segments
        counted = (
            "SELECT COUNT(*), AVG(churned::INT), SUM(churned::INT) / (SELECT SUM(churned::INT) FROM t) FROM t"
        )
        for one in found.itertuples():
            assert db.engine.row(f"{counted} WHERE {one.condition_sql}") == pytest.approx(
                (one.support, one.rate, one.share)
            )
        [outside] = db.engine.row(f"SELECT COUNT(*) FROM t WHERE NOT ({' OR '.join(found['condition_sql'])})")
        assert result.model.overview.rest.support == outside
    assert list(found["excess"]) == sorted(found["excess"], reverse=True)
    assert found["condition_text"][0].count("30 < age <= 45") == 1 < len(found)


def test_the_columns_that_matter_most_have_their_direction_in_plain_rates(telco):
    with telco.connect() as db:
        result = db.tree("t", target="churned", folds=0)
        effects = result.effects
        assert list(effects["column_name"].unique()) == list(result.importance["column_name"])
        for side in effects.query("part == 'values'").itertuples():
            counted = db.engine.row(f"SELECT COUNT(*), AVG(churned::INT) FROM t WHERE {side.condition_sql}")
            assert counted == pytest.approx((side.support, side.rate))
    monthly, others = effects.query("column_name == 'contract'").itertuples()
    assert (monthly.condition_text, others.part) == ("contract = 'Month-to-month'", "other values")
    assert (monthly.support + others.support, monthly.rate > others.rate) == (2000, True)


def test_a_column_that_matters_only_with_another_says_so():
    with sqlmine.connect(customers(lambda row, _: (row.age > 48) != (row.tickets > 2))) as db:
        screen = " ".join(str(db.tree(target="y", folds=3)).split("The tree")[0].split())
    assert screen.count("only together with other columns") == 1


@pytest.mark.parametrize("verb", ["rules", "scorecard"])
def test_every_kind_of_model_opens_with_the_same_segments(results, verb):
    with sqlmine.connect(customers(churn).rename(columns={"y": "churned"})) as db:
        found = getattr(db, verb)(target="churned", folds=3)
        assert db.model(found.name).model.overview == found.model.overview
    assert found.segments.equals(results["two_classes"].segments)
    assert found.segments["is_real"].all()
    assert list(found.effects["column_name"].unique()) != sorted(found.effects["column_name"].unique())


def test_a_rare_class_that_is_never_predicted_has_its_segment():
    def state(row, chance):
        return "fire" if row.age > 76 and chance < 0.25 else "idle" if row.age < 40 else "busy"

    with sqlmine.connect(table := customers(state, 4000)) as db:
        result = db.tree(target="y", folds=3)
    assert set(result.rules["prediction"]) == {"idle", "busy"}
    screen = " ".join(str(result).split("\n\n")[0].split())
    assert ("fire 0%" in screen, 'misses most "fire" rows, but ranks' in screen) == (True, True)
    [fire] = result.segments.query("`class` == 'fire'").itertuples()
    assert (fire.condition_text, fire.support, fire.share) == ("age > 76", sum(table["age"] > 76), 1)


def test_the_rarest_class_has_one_segment_though_a_split_for_the_others_parts_it():
    def outcome(row, chance):
        return "fraud" if row.tickets > 8 and chance < 0.4 else "declined" if row.senior else "paid"

    with sqlmine.connect(customers(outcome, 4000)) as db:
        found = db.tree(target="y", folds=0).segments.query("`class` == 'fraud'")
    assert (list(found["condition_text"]), found["share"].sum()) == (["tickets > 8"], pytest.approx(1))


def test_of_many_classes_the_commonest_and_the_rarest_have_segments():
    codes = [code for code in range(12) for _ in range(20 + code)]
    table = pd.DataFrame({"x": [100 * code + at % 7 for at, code in enumerate(codes)], "y": codes})
    with sqlmine.connect(table) as db:
        found = db.tree(target="y", folds=0).segments
    assert sorted(map(int, found["class"])) == [0, *range(5, 12)]


def test_conditions_are_merged_and_say_what_is_there(results):
    tree = str(results["two_classes"])
    assert all(said in tree for said in ("30 < age <= 45", "senior = 0", "contract = 'Month-to-month'"))
    assert not any(said in tree for said in ("senior <=", "<>", "new value", "true", "false"))


def test_positive_names_the_class_for_the_report_and_for_predict(telco, cli):
    cases = telco.run("SELECT COUNT(*) FROM t WHERE NOT churned")[0][0]
    said = f"not churned: {cases:,} of 2,000, {cases / 2000:.1%}"
    tree = ["tree", telco.address, "t", "--target", "churned", "--folds", 0]
    assert said in cli(*tree, "--positive", "FALSE", "--name", "m").stdout
    assert said in cli("show", telco.address, "m").stdout
    assert said not in cli("show", telco.address, "m", "--positive", "true").stdout
    scored = json.loads(cli("predict", telco.address, "m", "t", "--json").stdout)["predictions"]
    assert all((one["probability"] > 0.5) != one["prediction"] for one in scored)
    assert "no class 'maybe'" in cli(*tree, "--positive", "maybe", status=2).stderr


def test_a_large_tree_is_folded_and_full_shows_every_leaf(cli, duck):
    draw = random.Random(0)
    rows = [[draw.randrange(2) for _ in range(6)] for _ in range(1500)]
    duck.load(
        "t",
        {f"c{at}": [row[at] for row in rows] for at in range(6)}
        | {"y": [f"k{int(''.join(map(str, row)), 2)}" for row in rows]},
    )
    folded = cli(
        "tree", duck.address, "t", "--target", "y", "--folds", 0, "--selection", "none", "--name", "m"
    ).stdout
    full = cli("show", duck.address, "m", "--full").stdout
    assert [sum("├" in line or "└" in line for line in one.splitlines()) for one in (folded, full)] == [
        28,
        126,
    ]
    assert ("--full shows all" in folded, "--full" in full) == (True, False)


def test_a_leak_is_on_the_first_screen_and_the_target_is_not_a_dropped_column(telco, cli):
    telco.run("CREATE TABLE u AS SELECT *, age + 200 * churned::INT + rowid % 150 AS refund, 1 AS one FROM t")
    report = cli("tree", telco.address, "u", "--target", "churned", "--folds", 2).stdout
    assert "Warning: refund may be a leak" in " ".join(report.splitlines()[:15])
    assert "5 of 6 columns kept" in report


def test_a_file_says_where_its_model_is(cli, tmp_path):
    customers(churn, 200).to_csv(tmp_path / "t.csv", index=False)
    report = cli("tree", "t.csv", "--target", "y", "--folds", 0).stdout
    assert ("Saved as t_y_1 in sqlmine.duckdb." in report, "SELECT" in report) == (True, False)


def test_evaluating_the_training_rows_is_a_warning(telco, cli):
    cli("tree", telco.address, "t", "--target", "churned", "--folds", 0, "--name", "m")
    report = cli("evaluate", telco.address, "m", "SELECT * FROM t").stdout
    assert ("These are the training rows" in report, "changed significantly" in report) == (True, False)
    assert "Warning" not in cli("evaluate", telco.address, "m", "SELECT * FROM t LIMIT 900").stdout
    telco.run("INSERT INTO t FROM t LIMIT 5")
    assert "learned from t" in cli("evaluate", telco.address, "m", "t").stdout


def test_terms_names_its_column_and_a_missing_choice_is_one_line(duck, cli):
    duck.load("t", {"pay": ["1", "2", "high", "9", "low"] * 9, "y": list("aabba") * 9})
    assert "terms of pay in t" in cli("terms", duck.address, "t", "pay", "--target", "y").stdout
    assert "Choose from: g3, rough," in cli("select", duck.address, "t", "--target", "y", status=2).stderr


def test_a_share_never_rounds_to_none_or_all():
    assert list(map(percent, [0, 0.00031, 0.253, 0.99996, 1])) == [
        "0.0%",
        "0.03%",
        "25.3%",
        "99.996%",
        "100.0%",
    ]


def test_a_later_rule_says_that_it_takes_only_what_is_left():
    with sqlmine.connect(customers(plan)) as db:
        screen = " ".join(str(db.rules(target="y").with_positive("care")).split("The rules")[0].split())
    assert ", if no earlier rule matches" in screen


def test_evaluating_a_model_that_only_ranks_gives_its_top_tenth():
    table = customers(lambda row, chance: int(chance < (0.2 if row.tickets > 7 else 0.02)), rows=6000)
    with sqlmine.connect(table[:4000]) as db:
        result = db.tree(target="y", max_leaves=2)
        evaluation, risky = result.evaluate(table[4000:]), table[4000:].query("tickets > 7")
    assert (result.validation.verdict, result.model.leaves) == ("only ranks risk", 2)
    assert evaluation.top_tenth_lift == pytest.approx(risky["y"].mean() / table[4000:]["y"].mean())
    assert f'{risky["y"].mean():.0%} are "y = 1"' in " ".join(str(evaluation).split())
