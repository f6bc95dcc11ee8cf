"""`show --format html`, read as text. test_browser.py works it in Chromium."""

import html
import random
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from sqlmine.display import show
from sqlmine.display.charts import axis
from tests.sites import DuckDBSite


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    site = DuckDBSite(tmp_path_factory.mktemp("report"))
    draw = random.Random(0)
    ages = [draw.randrange(18, 80) for _ in range(300)]
    towns = [draw.choice("abcd") for _ in ages]
    site.load(
        "people",
        {
            "id": list(range(len(ages))),
            "age": ages,
            "town": towns,
            "region": ["north" if town in "ab" else "south" for town in towns],
            "income": [draw.choice(["low", "high", *map(str, range(10, 20))]) for _ in ages],
            "buys": [
                "yes" if age > 50 and town == "a" else "no" for age, town in zip(ages, towns, strict=True)
            ],
        },
    )
    with site.connect() as database:
        yield database


@pytest.fixture(scope="module")
def tree(db):
    return db.tree("people", target="buys", folds=3).model


def sections(page):
    return set(re.findall(r'<section id="(\w+)"', page))


def test_a_page_is_whole_and_asks_for_nothing(tree):
    page = show(tree, "html")
    assert {"gains", "tree", "rules", "confusion", "importance", "dropped", "scales", "source"} <= sections(
        page
    )
    assert "It predicts." in page
    assert "default-src 'none'" in page
    assert not re.search(r'src=|href="[^#]|url\(|@import|https?:', page)


@pytest.mark.parametrize(
    ("verb", "options", "section", "said"),
    [
        ("tree", {"folds": 0}, "tree", "not tested"),
        ("tree", {"include": ["income"], "folds": 2}, "tree", "no better than guessing"),
        ("rules", {"folds": 2}, "rules", "rows that earlier rules left"),
        ("select", {"method": "g3", "folds": 2}, "selection", "Accuracy, against: Number of columns"),
        ("select", {"method": "rough", "wrapper": "none", "folds": 0}, "selection", "settle the class"),
        ("profile", {}, "columns", "AUC alone"),
        ("fds", {"target": None}, "dependencies", "town &#8594; region"),
    ],
)
def test_every_kind_of_result_has_a_page(db, verb, options, section, said):
    result = getattr(db, verb)("people", **{"target": "buys", **options}, name="kind", replace=True)
    page = db.show(result.name, "html")
    assert section in sections(page)
    assert said in page


@pytest.mark.parametrize("method", ["g3", "rough", "fuzzy-dependency", "fuzzy-distance"])
def test_an_untested_selection_does_not_say_that_its_columns_matter(db, method):
    result = db.select("people", target="buys", method=method, wrapper="none", folds=0)
    for text in (result.show("text"), html.unescape(result.show("html"))):
        assert "not tested on unseen rows" in text
        assert not re.search("columns matter|[ξγμ]", text)


def test_a_page_gives_the_facts_without_advice_on_options(db):
    model = db.tree("people", target="buys", exclude=["region"], folds=0).model
    suspect = replace(model.column("age"), warning="it tells too much")
    model = replace(model, columns=tuple(suspect if old.name == "age" else old for old in model.columns))
    assert {"--exclude", "--numeric"} <= set(re.findall(r"--\w+", show(model, "text")))
    body = show(model, "html").partition("<body>")[2].partition("<script>")[0]
    assert not re.search(r"\s--\w", body)
    assert all(fact in body for fact in ("an identifier", "left out on request", "age may be a leak"))


def test_a_scale_without_placed_words_is_not_drawn(db):
    assert "scales" not in sections(db.tree("people", target="buys", algorithm="c45", folds=0).show("html"))


def test_leaks_and_notes_are_told(tree):
    columns = (replace(tree.columns[0], warning="it tells too much"), *tree.columns[1:])
    page = show(replace(tree, columns=columns, notes=("Mind <this>.",)), "html")
    assert "it tells too much" in page
    assert "Mind &lt;this&gt;." in page


def test_rules_that_only_rank_show_the_rarest_class(tree):
    structure = tree.structure.with_outcomes(replace(rule.outcome, prediction=0) for rule in tree.rules)
    assert "share of &#34;yes&#34;" in show(replace(tree, structure=structure), "html")


def test_a_hundred_classes_are_listed_and_not_crossed(duck):
    duck.load("many", {"x": list(range(100)) * 6, "y": [f"c{place}" for place in range(100)] * 6})
    with duck.connect() as database:
        page = database.tree("many", target="y", folds=2, selection="none", max_leaves=12).show("html")
    assert "other classes" in page
    assert "Most often taken for" in page


@pytest.mark.parametrize("values", [[0], [1, 1], [0.71, 0.93], [-5, 1e12], [3, 9, float("inf")]])
def test_an_axis_spans_its_values(values):
    drawn = axis(values)
    assert 2 <= len(drawn.ticks) <= 8
    assert drawn.ticks[0] <= values[0] <= drawn.ticks[-1]
    assert all(0 <= drawn.place(value) <= 1 for value in values)


def test_only_a_page_imports_jinja(duck):
    duck.load("t", {"x": [1, 2] * 10, "y": ["a", "b"] * 10})
    script = (
        "import sys, sqlmine; result = sqlmine.connect(sys.argv[1]).tree(target='y', folds=0)\n"
        "for format in ('text', 'sql', 'html'): result.show(format); print('jinja2' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, duck.address], text=True)
    assert printed.split() == ["False", "False", "True"]
