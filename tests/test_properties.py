"""What holds of every tree, on random tables with NULLs and odd names."""

import random
from datetime import date, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import assert_consistent

NAMES = [
    "Sepal Length",
    "order",
    'a"b',
    "tuổi",
    "a.b",
    "a_b",
    "node",
    "rule",
    "prediction",
    "class",
    "f0",
    "label",
]
TEXTS = [
    "a,b",
    "O'Brien",
    "a\\b",
    "50%",
    "",
    " ",
    "x\ny",
    "<script>",
    "[bold]",
    "=1+1",
    "\x1b[31m",
    "A",
    "a",
    "a ",
]
DRAWS = [
    lambda draw: draw.choice(TEXTS),
    lambda draw: draw.randrange(-5, 6),
    lambda draw: draw.gauss(0, 1),
    lambda draw: draw.random() < 0.5,
    lambda draw: date(2020, 1, 1) + timedelta(draw.randrange(40)),
]


def random_table(seed, rows):
    """Each class leans on every column, so that trees have something to find."""
    draw = random.Random(seed)
    table = {}
    for name in draw.sample(NAMES, 4):
        value, gaps = draw.choice(DRAWS), draw.choice([0, 0.1, 0.4])
        table[name] = [None if draw.random() < gaps else value(draw) for _ in range(rows)]
    leans = [
        sum(value > 0.3 if isinstance(value, float) else sum(repr(value).encode()) % 2 for value in row)
        for row in zip(*table.values(), strict=True)
    ]
    table["y"] = [
        "p",
        "q",
        *(draw.choice([None, "p", "q"]) if draw.random() < 0.1 else "pqr"[lean % 3] for lean in leans[2:]),
    ]
    return table


@settings(max_examples=15)
@given(seed=st.integers(0, 10**6), algorithm=st.sampled_from(["auto", "c45", "mixc45"]))
def test_every_row_has_one_rule_and_all_ways_of_scoring_agree(site, seed, algorithm):
    with site.holding(random_table(seed, 150)) as db:
        assert_consistent(db, db.tree("t", target="y", algorithm=algorithm, folds=0))


@pytest.mark.parametrize(
    ("seed", "rows", "algorithm"),
    [
        *((1, 200, "c45"), (2, 200, "mixc45"), (3, 200, "auto"), (4, 6000, "auto")),
        pytest.param(5, 6000, "auto", marks=pytest.mark.slow),
    ],
)
def test_row_order_changes_nothing(duck, seed, rows, algorithm):
    table = random_table(seed, rows)
    order = random.Random(seed).sample(range(rows), rows)
    duck.load("shuffled", {name: [values[at] for at in order] for name, values in table.items()})
    with duck.holding(table) as db:
        first, second = (
            db.tree(name, target="y", folds=3, algorithm=algorithm) for name in ("t", "shuffled")
        )
        assert len(first.model.rules) > 1
        assert (first.model.structure.root, first.validation) == (
            second.model.structure.root,
            second.validation,
        )
        assert_consistent(db, first)
