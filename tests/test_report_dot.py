"""`show --format dot`, drawn by Graphviz itself."""

import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from sqlmine.base.errors import SqlmineError
from sqlmine.display import show
from sqlmine.model.rules import visits
from tests.support import missing

VALUES = ['a"b\\', "\\N &amp;", "<script>", "a\nb\x1b", "tuổi"]


@pytest.fixture
def db(duck):
    duck.load("t", {'x"': VALUES * 20, "y": [f"is {value}" for value in VALUES] * 20})
    with duck.connect() as database:
        yield database


def drawn(source):
    """The lines of text in each node and in each edge."""
    if not shutil.which("dot"):
        missing("Graphviz")
    done = subprocess.run(["dot", "-Tsvg"], input=source.encode(), capture_output=True, check=True)
    picture = ElementTree.fromstring(done.stdout)
    return [
        [[text.text for text in one.findall("{*}text")] for one in picture.findall(f".//*[@class='{kind}']")]
        for kind in ("node", "edge")
    ]


def test_a_tree_is_drawn_with_its_text_as_it_is(db):
    result = db.tree("t", target="y", folds=0, selection="none")
    nodes, edges = drawn(result.show("dot"))
    assert len(nodes) == len(edges) + 1 == len(list(visits(result.model.structure.root)))
    answers = {lines[0].partition(": is ")[2] for lines in nodes if lines[0].startswith("rule")}
    assert answers == {'a"b\\', "\\N &amp;", "<script>", "a\\nb\\x1b", "tuổi"}


def test_a_rule_set_is_a_chain_of_tests(db):
    result = db.rules("t", target="y", folds=0, selection="none")
    nodes, edges = drawn(result.show("dot"))
    tests = len(result.model.rules) - 1
    assert (len(nodes), len(edges)) == (2 * tests + 1, 2 * tests)


def test_a_long_value_is_cut_short(db):
    model = db.tree("t", target="y", folds=0, selection="none").model
    classes = replace(model.objective, names=("long " * 9000, *model.objective.names[1:]))
    nodes, _ = drawn(show(replace(model, objective=classes), "dot"))
    assert any(line.endswith("…") for lines in nodes for line in lines)


def test_what_cannot_be_drawn_is_refused(db):
    with pytest.raises(SqlmineError, match=r"trees and rule sets.*html"):
        db.profile("t").show("dot")
    with pytest.raises(SqlmineError, match="`dialect`"):
        db.tree("t", target="y", folds=0).show("dot", "sqlite")
