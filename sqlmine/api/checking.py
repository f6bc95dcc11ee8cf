"""The method of `check`."""

from dataclasses import replace
from functools import partial

from sqlmine.api.options import CheckOptions
from sqlmine.api.pipeline import Fit, Method, Overrides
from sqlmine.base.errors import SqlmineError
from sqlmine.checks.inspection import findings_of, suspicions
from sqlmine.checks.orphans import orphans
from sqlmine.checks.table import CheckedTable
from sqlmine.columns.roles import Role
from sqlmine.data.dataset import Encodings
from sqlmine.engines import Reader
from sqlmine.model.checks import Check
from sqlmine.objectives.objective import Objective
from sqlmine.search.training import Training

MOST_ROWS_FROM_A_SERVER = 1_000_000
"""A sample misses rare faults, so a server's table is copied whole up to this size."""


def check_method(options: CheckOptions, engine: Reader) -> Method:
    """Make the method of `check`, which looks at the table's own columns and codes none in the engine."""

    def fit(training: Training) -> Fit:
        roles, profile = training.roles, training.roles.profile
        columns = [
            column
            for name, column in profile.columns.items()
            if roles.columns[name].role is not Role.EXCLUDED
        ]
        if not columns:
            raise SqlmineError(f"No column of {profile.source.name} is left whose values can be compared.")
        table = CheckedTable(profile.snapshot, columns)
        suspected = list(suspicions(table, training.progress))
        notes: list[str] = []
        if options.join or options.key:
            training.progress("Following the keys")
            unmatched, notes = orphans(table, [options.key] if isinstance(options.key, str) else options.key)
            suspected += unmatched
        training.progress("Counting the findings")
        findings, corrections = findings_of(table, suspected)
        checked = {column.name for column in columns}
        listed = {name: replace(column, used=name in checked) for name, column in roles.columns.items()}
        result = partial(Check, algorithm="votes", findings=findings, corrections=corrections)
        # The roles' own notes are about learning.
        return Fit(
            result, replace(roles, columns=listed, notes=()), notes, counted_on_all_rows="The findings"
        )

    overrides = Overrides(
        join=False,
        key=(),
        no_derive=True,
        selection="none",
        exact=options.exact or not engine.is_server,
        exact_up_to=MOST_ROWS_FROM_A_SERVER,
        needs_duckdb=True,
    )
    return Method(options, lambda *_: Objective(), lambda *_: Encodings(()), fit, overrides=overrides)
