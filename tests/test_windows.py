"""Windows over all rows, which Spark counts in ranges so that no partition takes them all."""

import random
import re
from datetime import date, timedelta

import pytest

from sqlmine.engines.spark_dialect import SparkDialect
from sqlmine.engines.windows import Window

pytestmark = pytest.mark.spark


@pytest.fixture
def in_ranges(spark, monkeypatch):
    """Spark, with every window counted in three ranges."""
    monkeypatch.setattr(SparkDialect, "one_partition_rows", 0)
    before = spark.session.conf.get("spark.sql.shuffle.partitions")
    spark.session.conf.set("spark.sql.shuffle.partitions", "3")
    yield spark
    spark.session.conf.set("spark.sql.shuffle.partitions", before)


def test_ranges_give_what_one_sort_would(in_ranges):
    draw = random.Random(0)
    rows = [(at, draw.choice("abcdefghij"), draw.randrange(5)) for at in range(200)]
    windows = [Window.dense_rank(["k"]), Window.row_number(["k", "-id"]), Window.running_total("n", ["k"])]
    table = {name: [row[at] for row in rows] for at, name in enumerate(["id", "k", "n"])}
    with in_ranges.holding(table) as db, db.engine.workspace():
        relation, columns = db.engine.with_windows("t", windows, len(rows))
        found = db.engine.rows(f"SELECT {', '.join(columns)} FROM {relation} ORDER BY id")
    assert found == [
        (
            len({other for _, other, _ in rows if other <= key}),
            sum((other, -place) <= (key, -at) for place, other, _ in rows),
            sum(n for _, other, n in rows if other <= key),
        )
        for at, key, _ in rows
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"target": "y", "group_by": "shop", "folds": 2, "include": "x,twice,code"},
        {"target": "twice", "time": "day", "include": "y"},
    ],
    ids=["groups", "amount in time"],
)
def test_a_search_in_place_has_no_window_over_all_rows(in_ranges, duck, monkeypatch, options):
    draw = random.Random(0)
    xs = [draw.randrange(400) for _ in range(1200)]
    table = {
        "x": xs,
        "twice": [2.5 * one for one in xs],
        "code": [f"p{draw.randrange(300)}" for _ in xs],
        "shop": [draw.randrange(30) for _ in xs],
        "day": [date(2024, 1, 1) + timedelta(draw.randrange(90)) for _ in xs],
        "y": [(one > 150) == (draw.random() < 0.9) for one in xs],
    }
    sent, sql, results = [], in_ranges.session.sql, []
    for site in (in_ranges, duck):
        with site.holding(table) as db:
            monkeypatch.setattr(in_ranges.session, "sql", lambda text: sent.append(text) or sql(text))
            results.append(db.tree("t", in_place=True, max_depth=1, **options))
    assert any("REPARTITION_BY_RANGE" in text for text in sent)
    assert [text for text in sent if re.search(r"OVER \((?!PARTITION)", text)] == []
    ours, theirs = (one.rules[["condition_text", "support"]].to_dict() for one in results)
    assert ours == theirs
    assert results[0].validation.auc == results[1].validation.auc
