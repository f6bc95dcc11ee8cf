"""Results in Python: reprs, DataFrames, keywords, and a real notebook."""

import inspect
from operator import attrgetter
from typing import get_args, get_type_hints

import nbclient
import nbformat
import pytest

import sqlmine
from tests.feeds import customers

CELLS = {
    "from tests.feeds import customers; import sqlmine\nrows = customers(0, 900)\n"
    "rows = rows.assign(code=rows.plan + '<i>', size=['low', 'high', '5'] * 300)\n"
    "db = sqlmine.connect(rows); db": "database",
    "tree = db.tree(target='churned', folds=2); tree": "What predicts churned",
    "db.rules(target='churned', folds=0, include=['code', 'spend'], max_leaves=3)": "&lt;i&gt;",
    "db.select(target='churned', method='g3', wrapper='none', folds=0)": "Selected by g3",
    "db.profile()": "worth learning from",
    "db.fds()": "hold exactly",
    "db.terms(None, 'size')": "Counts as",
    "tree.evaluate(customers(1, 400).assign(code='', size=''))": "hold on",
    "tree.importance": "column_name",
    "tree.scores": "accuracy",
}


@pytest.fixture(scope="module")
def tree():
    with sqlmine.connect(customers(0, 900)) as db:
        yield db.tree(target="churned", folds=2)


@pytest.mark.slow
def test_a_notebook_shows_the_summary_of_every_result(request):
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS)))
    nbclient.execute(notebook, cwd=request.config.rootpath, timeout=120)
    for cell, said in zip(notebook.cells, CELLS.values(), strict=True):
        shown = cell.outputs[-1].data
        assert said in shown.get("text/html", shown["text/plain"])
        assert len(shown["text/plain"]) < 400


def test_reprs_are_short_and_printing_gives_a_summary(tree):
    evaluation = tree.evaluate(customers(1, 400))
    for one in (tree, tree.model, tree.database, evaluation, tree.database.violations(None, "plan->country")):
        assert len(repr(one)) < 120
    assert str(tree) == tree.show()
    assert f"it is right {evaluation.accuracy:.1%} of the time" in str(evaluation)
    assert len(str(evaluation)) < 4000


def test_the_figures_come_as_frames(tree):
    assert tree.importance["importance"].sum() == pytest.approx(1)
    assert tree.importance["importance"].is_monotonic_decreasing
    accuracy = tree.scores.set_index("measure").loc["accuracy"]
    right = sum(tree.confusion.loc[label, label] for label in tree.confusion)
    assert accuracy["low"] < accuracy["value"] == right / 900 < accuracy["high"]
    assert tree.evaluate(customers(1, 400)).rules["support_now"].sum() == 400


def takes_keywords(member):
    return inspect.isfunction(member) and member.__code__.co_flags & inspect.CO_VARKEYWORDS


MEMBERS = [sqlmine.connect, *vars(sqlmine.Database).values(), *vars(sqlmine.Result).values()]


@pytest.mark.parametrize("function", list(filter(takes_keywords, MEMBERS)), ids=attrgetter("__qualname__"))
def test_the_typed_keywords_are_the_options(function):
    [keywords] = get_args(function.__annotations__["options"])
    declared = {
        name: parameter.annotation
        for name, parameter in inspect.signature(function).parameters.items()
        if name != "self" and name not in function.__annotations__
    }
    assert get_type_hints(keywords) == declared


def test_a_signature_and_an_error_have_the_python_names(tree):
    assert inspect.signature(tree.database.tree).parameters["max_leaves"].annotation == int | None
    with pytest.raises(sqlmine.SqlmineError, match=r"^`max_leaves` takes"):
        tree.database.tree(target="churned", max_leaves=0)
    with pytest.raises(sqlmine.SqlmineError, match=r"^`folds=1` leaves"):
        tree.database.tree(target="churned", folds=1)
    with pytest.raises(sqlmine.SqlmineError, match="no class 'a --b-c'"):
        tree.with_positive("a --b-c")
    assert len(tree.predict(customers(1, 5), positive=True)) == 5
