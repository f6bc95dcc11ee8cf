"""Helpers for tests: the public data sets, and the checks that every model must pass."""

import csv
import os
import sqlite3
import warnings
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import pytest

from sqlmine.api.options import TreeOptions
from sqlmine.api.pipeline import Fit, mine
from sqlmine.api.predicting import tree_method
from sqlmine.model.models import ProfileModel
from sqlmine.observer import Observer, unreported
from sqlmine.source.tables import open_source
from sqlmine.source.working_set import WorkingSet
from sqlmine.wording.models import ModelWording
from tests.servers import program

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
FIXTURES = Path(__file__).parent / "fixtures"


def missing(what):
    """Skip a test for want of something, or in CI fail it."""
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"needs {what}")


def require(what, module, command=None):
    if not find_spec(module) or (command and not program(command)):
        missing(what)


def data_file(name):
    if not (DATA / name).exists():
        missing("the data sets in ../shared/data")
    return DATA / name


def read_data(name):
    """A data set as columns of plain Python values, read without any of sqlmine's code."""
    with data_file(name).open(encoding="utf-8", newline="") as file:
        names, *rows = csv.reader(file)
    return {name: _typed(cells) for name, cells in zip(names, zip(*rows, strict=True), strict=True)}


def _typed(cells):
    for kind in (int, float):
        try:
            return [kind(cell) if cell else None for cell in cells]
        except ValueError:
            continue
    return [cell or None for cell in cells]


def opened(site, version):
    """A connection to a store of a released format."""
    script = (FIXTURES / f"store_format_{version}.sql").read_text(encoding="utf-8")
    if site.name == "sqlite":
        with closing(sqlite3.connect(site.address)) as connection:
            connection.executescript(script)
        # The SQL that these models hold reads the same in both engines.
        site.run("UPDATE sqlmine_models SET dialect = 'sqlite'")
    else:
        site.run(script)
    return site.connect()


def heard(call, *arguments, **options):
    """What a call gives, and its notices."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return call(*arguments, **options), " ".join(str(warning.message) for warning in caught)


class Statements(Observer):
    def __init__(self):
        self.seen = []

    def statement(self, sql):
        self.seen.append(sql)


def rule_texts(result):
    model = result.model
    return [
        (
            ModelWording(model).conditions(rule.conditions),
            model.objective.names[rule.outcome.prediction],
            rule.outcome.support,
        )
        for rule in model.rules
    ]


def roles(result):
    return {column.name: column.role.value for column in result.model.columns}


def kept(result):
    return [column.name for column in result.model.columns if column.used]


def rows_right(result):
    return sum(rule.outcome.rows[rule.outcome.prediction] for rule in result.model.rules)


def assert_consistent(db, result):
    """Training, the stored rows, the stored SQL and `predict` all put each labelled row in the same rule."""
    engine, model = db.engine, result.model
    quote, name = engine.dialect.quote, engine.dialect.string(model.name)
    stored = db.store.engine.rows(
        f"SELECT {quote('rule')}, condition_sql, support FROM sqlmine_rules WHERE model = {name} ORDER BY 1"
    )
    labelled = f"SELECT * FROM ({model.source_sql}) AS s WHERE {quote(model.target)} IS NOT NULL"
    flags = [f"CASE WHEN {condition} THEN 1 ELSE 0 END" for _, condition, _ in stored]
    matches = engine.rows(f"SELECT {', '.join(flags)} FROM ({labelled}) AS t")
    if model.kind == "tree":
        assert {sum(row) for row in matches} == {1}
    supports = {rule: support for rule, _, support in stored if support}
    assert Counter(row.index(1) + 1 for row in matches) == supports

    loaded = db.model(model.name)
    scored = db.scored(loaded, labelled)
    prediction, rule = (quote(scored.names[place]) for place in (-4, -2))
    answers = engine.rows(f"SELECT {rule}, {prediction}, {result.show('sql')} FROM ({scored.sql}) AS p")
    assert Counter(number for number, _, _ in answers) == supports
    assert all(predicted == exported for _, predicted, exported in answers)
    assert db.evaluate(loaded, labelled).accuracy == pytest.approx(rows_right(result) / model.row_count)
    assert (loaded.model.rules, loaded.model.columns) == (model.rules, model.columns)
    assert loaded.show() == result.show()


def training(db, target, **options):
    """What the pipeline hands to a tree learner for the table `t`. Call inside the engine's workspace."""
    checked = TreeOptions(**options)
    handed = []

    def fit(given):
        handed.append(given)
        return Fit(partial(ProfileModel, algorithm="none"), given.roles)

    method = replace(tree_method(checked, None), fit=fit).overriding({"in_place": True})
    mine(open_source(db.engine, "t"), target, method, WorkingSet(db.engine, db.observer), unreported)
    return handed[0]
