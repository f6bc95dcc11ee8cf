"""`show --format html`, read as text and worked in a real browser."""

import base64
import hashlib
import html
import json
import os
import random
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from sqlmine.display import show
from sqlmine.display.html.charts import axis
from sqlmine.results.conditions import Condition
from sqlmine.results.rules import Outcome, TreeNode, leaf_rules
from sqlmine.text import printable
from sqlmine.values import ValueType
from tests.sites import DuckDBSite
from tests.support import missing

AWKWARD = ["</script><script>alert(1)</script>", 'a"b\\', "O'Brien &amp;", "\x1b[1m\r\n", "tuổi", "x" * 900]
BROWSER_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1200,900",
]
HELPERS = """
const visible = (selector) => all(selector).filter((one) => one.checkVisibility());
const rules = () => visible("#rules tbody tr").map((row) => Number(row.cells[0].textContent));
function enter(id, value, event) {
  byId(id).value = value;
  byId(id).dispatchEvent(new Event(event));
  return rules();
}
"""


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
    site.load("awkward", {"<b>": AWKWARD * 20, "<i>": [f"<u>{value}" for value in AWKWARD] * 20})
    with site.connect() as database:
        yield database


@pytest.fixture(scope="module")
def tree(db):
    return db.tree("people", target="buys", folds=3).model


@pytest.fixture
def browse(tmp_path):
    """Opens a page, runs the body of a function in it, and gives what that returns."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        missing("Chromium")
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0

    def run(page, body):
        script = f"{HELPERS} document.body.dataset.answer = JSON.stringify((() => {{ {body} }})());"
        # The page's policy stays in force, with this one script added to it.
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        page = page.replace("script-src ", f"script-src 'sha256-{digest}' ", 1)
        path = tmp_path / "page.html"
        path.write_text(page.replace("</body>", f"<script>{script}</script></body>"), encoding="ascii")
        flags = [*BROWSER_FLAGS, f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * is_root]
        done = subprocess.run(
            [chromium, *flags, "--dump-dom", path.as_uri()],
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        answer = re.search('data-answer="([^"]*)"', done.stdout)
        assert answer, done.stderr
        return json.loads(html.unescape(answer[1]))

    return run


def sections(page):
    return set(re.findall(r'<section id="(\w+)"', page))


def comb(model, levels, teeth):
    """The model with a tree that has `teeth` leaves on each of its levels."""

    def leaf(place):
        condition = Condition("age", ValueType.INTEGER, False, at_most=str(place))
        return TreeNode(condition, Outcome(place % 2, (3, 2), (3, 2)))

    below = leaf(levels * teeth)
    for level in reversed(range(levels)):
        children = (*(leaf(level * teeth + tooth) for tooth in range(teeth)), below)
        condition = Condition("age", ValueType.INTEGER, True, above=str(level * teeth)) if level else None
        below = TreeNode(condition, Outcome.total(0, [child.outcome for child in children]), children)
    return replace(model, tree=below, rules=leaf_rules(below))


def test_a_page_is_whole_and_asks_for_nothing(tree):
    page = show(tree, "html")
    assert {"tree", "rules", "confusion", "importance", "dropped", "scales", "source"} <= sections(page)
    assert "It predicts." in page
    assert "default-src 'none'" in page
    assert not re.search(r'src=|href="[^#]|url\(|@import|https?:', page)


@pytest.mark.parametrize(
    ("verb", "options", "section", "said"),
    [
        ("tree", {"folds": 0}, "tree", "not tested"),
        ("tree", {"include": ["income"], "folds": 2}, "tree", "no better than guessing"),
        ("rules", {"folds": 2}, "rules", "the first that matches"),
        ("select", {"method": "g3", "folds": 2}, "selection", "Accuracy against the number of columns"),
        ("select", {"method": "rough", "wrapper": "none", "folds": 0}, "selection", "settle the class"),
        ("profile", {}, "columns", "AUC alone"),
        ("fds", {"target": None}, "dependencies", "<td>region</td>"),
    ],
)
def test_every_kind_of_result_has_a_page(db, verb, options, section, said):
    result = getattr(db, verb)("people", **{"target": "buys", **options}, name="kind", replace=True)
    page = db.show(result.name, "html")
    assert section in sections(page)
    assert said in page


def test_a_scale_without_placed_words_is_not_drawn(db):
    assert "scales" not in sections(db.tree("people", target="buys", algorithm="c45", folds=0).show("html"))


def test_leaks_and_notes_are_told(tree):
    columns = (replace(tree.columns[0], warning="it tells too much"), *tree.columns[1:])
    page = show(replace(tree, columns=columns, notes=("Mind <this>.",)), "html")
    assert "it tells too much" in page
    assert "Mind &lt;this&gt;." in page


def test_rules_that_only_rank_show_the_rarest_class(tree):
    rules = tuple(replace(rule, outcome=replace(rule.outcome, prediction=0)) for rule in tree.rules)
    assert "Rate of yes" in show(replace(tree, rules=rules), "html")


def test_a_hundred_classes_are_listed_and_not_crossed(duck):
    duck.load("many", {"x": list(range(100)) * 6, "y": [f"c{place}" for place in range(100)] * 6})
    with duck.connect() as database:
        page = database.tree("many", target="y", folds=2, selection="none", max_leaves=12).show("html")
    assert "other classes" in page
    assert "Most often taken for" in page


def test_a_large_tree_folds_and_stays_legible(tree, browse):
    seen = browse(
        show(comb(tree, levels=60, teeth=4), "html"),
        """
        const leaves = () => visible("#tree .leaf").length;
        const seen = { first: leaves() };
        dispatchEvent(new Event("beforeprint"));
        seen.printed = leaves();
        dispatchEvent(new Event("afterprint"));
        seen.restored = leaves();
        byId("expand").click();
        seen.expanded = leaves();
        seen.narrowest = Math.min(...all("#tree .words").map((one) => one.offsetWidth));
        seen.overflows = all(".wide").some((one) => one.scrollWidth > one.clientWidth);
        byId("collapse").click();
        seen.collapsed = leaves();
        all("#tree summary")[1].click();
        seen.clicked = leaves();
        return seen;
        """,
    )
    assert seen.pop("narrowest") > 150
    assert seen == {
        "first": 20,
        "printed": 241,
        "restored": 20,
        "expanded": 241,
        "overflows": False,
        "collapsed": 4,
        "clicked": 8,
    }


def test_rules_sort_and_filter(tree, browse):
    seen = browse(
        show(tree, "html"),
        """
        const sort = (place) => (all("#rules thead button")[place].click(), rules());
        return {
          most: sort(3), least: sort(3), numbered: sort(0),
          typed: enter("filter", "TOWN age", "input"), none: enter("filter", "zzz", "input"),
          linked: (all("#tree a")[0].click(), rules()), chosen: enter("class", "1", "change"),
        };
        """,
    )
    supports = {rule.number: rule.outcome.support for rule in tree.rules}
    assert seen == {
        "most": sorted(supports, key=lambda number: -supports[number]),
        "least": sorted(supports, key=supports.get),
        "numbered": list(supports),
        "typed": [rule.number for rule in tree.rules if len(rule.conditions) == 2],
        "none": [],
        "linked": list(supports),
        "chosen": [rule.number for rule in tree.rules if rule.outcome.prediction == 1],
    }


def test_text_stays_text_and_sql_is_copied_exactly(db, browse):
    result = db.tree("awkward", target="<i>", folds=2, selection="none", nominal=["<b>"])
    seen = browse(
        result.show("html"),
        """
        const copied = [];
        navigator.clipboard.writeText = async (text) => copied.push(text);
        all("#rules [data-copy]").forEach((button) => button.click());
        return {
          copied, scripts: all("script").length, markup: all("b, u").length,
          classes: all(".legend .class").map((one) => one.textContent).sort(),
          overflows: document.documentElement.scrollWidth > innerWidth,
        };
        """,
    )
    assert len(seen["copied"]) == len(AWKWARD)
    assert seen == {
        "copied": list(result.rules["condition_sql"]),
        "scripts": 2,
        "markup": 0,
        "classes": sorted(printable(f"<u>{value}") for value in AWKWARD),
        "overflows": False,
    }


@pytest.mark.parametrize("values", [[0], [1, 1], [0.71, 0.93], [-5, 1e12], [3, 9, float("inf")]])
def test_an_axis_spans_its_values(values):
    drawn = axis(values)
    assert 2 <= len(drawn.ticks) <= 8
    assert drawn.ticks[0] <= values[0] <= drawn.ticks[-1]
    assert all(0 <= drawn.place(value) <= 1 for value in values)


def test_only_a_page_imports_jinja():
    subprocess.run(
        [sys.executable, "-c", "import sys, sqlmine.cli; sys.exit('jinja2' in sys.modules)"], check=True
    )
