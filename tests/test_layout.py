"""What import-linter cannot see: who asks which kind of target or result it has."""

import ast
from pathlib import Path

import sqlmine
from sqlmine.display.kinds import VIEWS
from sqlmine.display.targets import TARGET_VIEWS
from sqlmine.model.links import PointsLink
from sqlmine.model.models import Model
from sqlmine.model.structure import Structure
from sqlmine.objectives.change.objective import MetricChange
from sqlmine.objectives.objective import Objective
from sqlmine.objectives.outcomes import Outcome
from sqlmine.objectives.scores import Scores
from sqlmine.store.schema.kinds import LAYOUTS
from sqlmine.store.schema.objectives import OBJECTIVE_STORAGES

PACKAGE = Path(sqlmine.__file__).parent
OWNERS = ("model", "objectives")


def family(base):
    return {base.__name__}.union(*map(family, base.__subclasses__()))


KINDS = set().union(*map(family, (Model, Objective, Outcome, PointsLink, Scores, Structure)))
NAMES = {*LAYOUTS, *OBJECTIVE_STORAGES}


def asks_for_a_kind(node):
    if isinstance(node, ast.Call) and ast.unparse(node.func) == "isinstance":
        return any(isinstance(name, ast.Name) and name.id in KINDS for name in ast.walk(node.args[1]))
    if isinstance(node, ast.MatchClass):
        return ast.unparse(node.cls) in KINDS
    if isinstance(node, ast.Compare) and ast.unparse(node.left).endswith((".kind", "objective.name")):
        return any(isinstance(value, ast.Constant) and value.value in NAMES for value in ast.walk(node))
    return False


def questions(source):
    return [ast.unparse(node) for node in ast.walk(ast.parse(source)) if asks_for_a_kind(node)]


def test_the_search_for_such_questions_finds_them():
    assert MetricChange.__name__ in KINDS
    text = "isinstance(m, Tree | int), isinstance(m, int), m.kind in ('rules',), m.objective.name == 'amount'"
    assert len(questions(text)) == 3


def test_only_models_and_objectives_ask_which_kind_they_are():
    paths = [path for path in PACKAGE.rglob("*.py") if path.relative_to(PACKAGE).parts[0] not in OWNERS]
    assert [(path.name, asked) for path in paths for asked in questions(path.read_text("utf-8"))] == []


def test_every_kind_that_is_stored_can_be_shown():
    assert set(LAYOUTS) == set(VIEWS)
    assert set(OBJECTIVE_STORAGES) == set(TARGET_VIEWS)
