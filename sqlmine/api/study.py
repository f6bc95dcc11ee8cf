"""The steps that all verbs share, from a source to its chosen columns and its coded table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlmine.errors import SqlmineError
from sqlmine.learn.algorithms import ALGORITHMS, Algorithm
from sqlmine.learn.class_weights import class_weighing
from sqlmine.learn.grower import Learner
from sqlmine.learn.validation import CROSS_VALIDATED_ROWS, Plan, Trial, plan_validation, validation_of
from sqlmine.model.findings import Role
from sqlmine.model.result import Model
from sqlmine.model.scores import Validation
from sqlmine.options import LearnOptions, ProfileOptions
from sqlmine.selection.characteristic import choose_columns, drop_keys
from sqlmine.selection.choice import Choice
from sqlmine.selection.wrapper import Filter
from sqlmine.table.clusters import strongest_clustering
from sqlmine.table.coded import CodedTable, Treatment, choose_codings, code_table
from sqlmine.table.codes import Coding
from sqlmine.table.frontier import Share
from sqlmine.table.joins import Joined, join_parents
from sqlmine.table.profile import check_classes, profile_source
from sqlmine.table.source import Source
from sqlmine.table.summary import Summary
from sqlmine.table.weights import read_weights

JOBS = {
    "weight": (Role.WEIGHT, "weighs the rows"),
    "fold_column": (Role.FOLD, "gives the folds"),
    "group_by": (Role.FOLD, "keeps rows together in folds"),
}
"""The options that name a column for another job than being learned from."""


@dataclass(frozen=True)
class Training:
    table: CodedTable
    learner: Learner
    plan: Plan | None

    @property
    def shares(self) -> Sequence[Share]:
        return self.plan.shares if self.plan else ()

    def validation(self, trials: Sequence[Trial]) -> Validation | None:
        return validation_of(self.plan, trials, self.table) if self.plan else None


def joined(source: Source, options: ProfileOptions) -> Joined:
    return (
        join_parents(source, options.stated_keys) if options.join or options.stated_keys else Joined(source)
    )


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
        self._table, self._settings = source.table, options.changed()
        self._joined = joined(source, options)
        self.source = source = self._joined.source
        self._jobs = {job: source.column(self._settings[job]).name for job in JOBS if job in self._settings}
        expression = source.expression(target) if target is not None else None
        self.profile = profile_source(
            source, expression, options, exact=exact or options.selection == "published"
        )
        if self.profile.target and classes:
            declared_nominal = not set(source.named(options.nominal)).isdisjoint(self.profile.target_reads)
            check_classes(self.profile.target, source, declared_nominal=declared_nominal)
        reserved = {name: JOBS[job] for job, name in self._jobs.items()}
        self.choice: Choice = choose_columns(self.profile, options, reserved)
        if self._settings.get("method") == "rough":
            drop_keys(self.choice)  # whatever --selection says, or a key would be the whole reduct

    def require_columns(self) -> None:
        if not self.choice.kept:
            raise SqlmineError(
                "No column is left to choose from. `sqlmine profile` says why each was dropped."
            )

    def prepare(
        self,
        options: LearnOptions,
        method: Filter | None = None,
        cross_validated_rows: int = CROSS_VALIDATED_ROWS,
    ) -> Training:
        """Code the chosen columns, and what a selection `method` needs; plan how to test what is learned."""
        snapshot, weight = self.profile.snapshot, self._column_for("weight")
        stated = self._column_for("fold_column")
        group = self._column_for("group_by") or (
            None if stated or options.folds == 0 else self._natural_group()
        )
        plan = plan_validation(snapshot.rows, options, group, stated, cross_validated_rows)
        learner = self.learner(options)
        weights = read_weights(snapshot, weight) if weight else None
        features = self.codings(learner.algorithm)
        aides = method.aides(self.profile, features) if method else ()
        return Training(
            code_table(self.profile, features, weights, plan.folds if plan else None, aides), learner, plan
        )

    def learner(self, options: LearnOptions) -> Learner:
        assert self.profile.target is not None
        return Learner(
            ALGORITHMS[options.algorithm],
            options.many_values or self.choice.many_values,
            class_weighing(options.class_weight, [value.text for value in self.profile.target.values]),
            options.min_leaf,
            options.max_depth,
            options.max_leaves,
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
        snapshot, target = self.profile.snapshot, self.profile.target
        columns = (
            replace(one, importance=(importances or {}).get(one.name)) for one in self.choice.columns.values()
        )
        found = Model(
            kind=kind,
            algorithm=algorithm,
            source=self.source.name,
            source_table=self._table.path if self._table else None,
            source_sql=self.source.sql,
            recipe=self._joined.recipe,
            dialect=self.source.engine.dialect.name,
            target=target.name if target else None,
            target_type=target.type if target else None,
            row_count=snapshot.rows,
            skipped_rows=snapshot.skipped_rows,
            settings=self._settings,
            columns=tuple(columns),
            dependencies=tuple(self.choice.dependencies),
            notes=(*self._joined.notes, *self.choice.notes),
        )
        return replace(found, **parts)

    def _column_for(self, job: str) -> Summary | None:
        if job not in self._jobs:
            return None
        if self._jobs[job] not in self.profile.columns:
            raise SqlmineError(f"--{job.replace('_', '-')} {self._jobs[job]}: its values cannot be compared.")
        return self.profile.columns[self._jobs[job]]

    def _natural_group(self) -> Summary | None:
        """The repeated identifier within which the target clusters, if there is one."""
        assert self.profile.target is not None
        fields = [self.profile.columns[name].field for name in self.choice.identifiers]
        found = strongest_clustering(self.profile.snapshot, self.profile.target, fields)
        if found is None:
            return None
        self.choice.notes.append(
            f"Rows with the same {found.field.name} tend to share their class, so they stay in one fold. "
            "Folds by row would flatter the model."
        )
        return self.profile.columns[found.field.name]
