"""The steps that all verbs share, from a source to its chosen columns."""

from dataclasses import replace
from typing import Any

from sqlmine.api.sourcing import sourced
from sqlmine.errors import SqlmineError
from sqlmine.learn.algorithms import Algorithm
from sqlmine.model.findings import Role
from sqlmine.model.result import Model
from sqlmine.options import ProfileOptions
from sqlmine.selection.audit import audit
from sqlmine.selection.characteristic import choose_columns, drop_keys
from sqlmine.selection.choice import Choice
from sqlmine.table.coded import CodedTable, Treatment, choose_codings
from sqlmine.table.codes import Coding
from sqlmine.table.profile import check_classes, profile_source
from sqlmine.table.source import Source
from sqlmine.table.summary import Summary

JOBS = {
    "weight": (Role.WEIGHT, "weighs the rows"),
    "fold_column": (Role.FOLD, "gives the folds"),
    "time": (Role.TIME, "orders the rows in time"),
    "group_by": (Role.FOLD, "keeps rows together in folds"),
}
"""The options that name a column for another job than being learned from."""


class Study:
    """A profiled source with its columns chosen. It lives inside the engine's workspace."""

    def __init__(
        self,
        source: Source,
        target: str | None,
        options: ProfileOptions,
        *,
        exact: bool = False,
        classes: bool = True,
    ) -> None:
        """With `exact`, the values of measurements are counted too. Without `classes`, any target will do."""
        self._settings = options.changed()
        self._sourced = found = sourced(source, target, options, deriving=classes)
        self.source = source = found.source
        self._jobs = {job: source.column(self._settings[job]).name for job in JOBS if job in self._settings}
        self.profile = profile_source(
            source, found.target, options, exact=exact or options.selection == "published"
        )
        if self.profile.target and classes:
            declared_nominal = not set(source.named(options.nominal)).isdisjoint(self.profile.target_reads)
            check_classes(self.profile.target, source, declared_nominal=declared_nominal)
        reserved = {name: JOBS[job] for job, name in self._jobs.items()}
        self.choice = Choice(self.profile, options, reserved, found.tentative)
        for name, (role, reason) in found.withheld().items():
            self.choice.drop(name, role, reason)
        choose_columns(self.choice, options.selection)
        if self._settings.get("method") == "rough":
            drop_keys(self.choice)  # whatever --selection says, or a key would be the whole reduct

    def audit(self, table: CodedTable) -> None:
        audit(self.choice, table, self._sourced.later, self._sourced.cutoff)

    def require_columns(self) -> None:
        if not self.choice.kept:
            raise SqlmineError(
                "No column is left to choose from. `sqlmine profile` says why each was dropped."
            )

    def codings(self, algorithm: Algorithm) -> list[Coding]:
        treatments = self.choice.treatments(words=algorithm.words is not None)
        for name, treatment in treatments.items():
            if treatment is Treatment.NUMBERS_ONLY and self.profile.mixed[name].terms:
                self.choice.notes.append(
                    f"This algorithm counts the words in {name} as missing. The default places them."
                )
        return choose_codings(self.profile, treatments)

    def model(
        self, kind: str, algorithm: str, importances: dict[str, float] | None = None, **parts: Any
    ) -> Model:
        """What was found about the source, with the `parts` that a method adds."""
        snapshot, target, own = self.profile.snapshot, self.profile.target, self._sourced.own
        columns = (
            replace(one, importance=(importances or {}).get(one.name)) for one in self.choice.columns.values()
        )
        found = Model(
            kind=kind,
            algorithm=algorithm,
            source=self.source.name,
            source_table=own.table.path if own.table else None,
            source_sql=self.source.sql,
            recipe=self._sourced.recipe,
            dialect=self.source.engine.dialect.name,
            target=target.name if target else None,
            target_type=target.type if target else None,
            row_count=snapshot.rows,
            skipped_rows=snapshot.skipped_rows,
            settings=self._settings,
            columns=tuple(columns),
            dependencies=tuple(self.choice.dependencies),
            notes=(*self._sourced.notes, *self.choice.notes),
        )
        return self._without_idle_columns(replace(found, **parts))

    def column_for(self, job: str) -> Summary | None:
        if job not in self._jobs:
            return None
        if self._jobs[job] not in self.profile.columns:
            raise SqlmineError(f"--{job.replace('_', '-')} {self._jobs[job]}: its values cannot be compared.")
        return self.profile.columns[self._jobs[job]]

    def _without_idle_columns(self, model: Model) -> Model:
        """Forget what was derived unasked and is not needed, so that the model's SQL stays plain."""
        needed = model.tested_columns if model.rules else self.choice.considered
        idle = self._sourced.tentative - {*needed, *(one.name for one in model.columns if one.warning)}
        columns = tuple(one for one in model.columns if one.name not in idle)
        recipe = model.recipe.leading_to([one.name for one in columns], present=())
        tried = [one.name for one in model.columns if one.name in idle and one.used]
        return replace(
            model,
            columns=columns,
            recipe=recipe,
            source_sql=recipe.sql(self.source.engine.dialect, self._sourced.own.sql),
            notes=(
                *model.notes,
                *([f"Derived and tried, but not needed: {', '.join(tried)}."] if tried else []),
            ),
        )
