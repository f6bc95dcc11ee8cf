"""From a study to a coded table, a learner and a plan for testing it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sqlmine.api.study import Study
from sqlmine.learn.algorithms import ALGORITHMS
from sqlmine.learn.class_weights import class_weighing
from sqlmine.learn.grouping import Grouping
from sqlmine.learn.grower import Learner
from sqlmine.learn.plans import CROSS_VALIDATED_ROWS, plan_by_column, plan_by_time, plan_folds
from sqlmine.learn.validation import Plan, Trial
from sqlmine.learn.verdicts import validation_of
from sqlmine.model.scores import Validation
from sqlmine.options import LearnOptions, SelectOptions
from sqlmine.selection.wrapper import WRAPPED_ROWS, Filter
from sqlmine.table.clusters import Clustering, clusterings, day_fields, strongest
from sqlmine.table.coded import CodedTable, code_table
from sqlmine.table.frontier import Share
from sqlmine.table.weights import read_weights


@dataclass(frozen=True)
class Training:
    study: Study
    table: CodedTable
    plan: Plan | None
    clustering: Clustering | None
    grouping: Grouping

    @property
    def shares(self) -> Sequence[Share]:
        return self.plan.shares if self.plan else ()

    def learner(self, options: LearnOptions) -> Learner:
        algorithm = ALGORITHMS[options.algorithm]
        return Learner(
            algorithm,
            options.many_values or self.study.choice.many_values,
            class_weighing(options.class_weight, self.table.classes),
            options.min_leaf or algorithm.habits.min_leaf,
            options.max_depth,
            options.max_leaves,
            self.grouping if algorithm.weighs_evidence else None,
        )

    def sampled_for(self, options: SelectOptions) -> CodedTable:
        """The rows on which a selection's wrapper tests its many candidates."""
        is_wrapped = self.plan and options.classifier != "none" and not options.exact
        return self.table.thinned(WRAPPED_ROWS, options.seed) if is_wrapped else self.table

    def validation(self, trials: Sequence[Trial]) -> Validation | None:
        inflation = self.clustering.inflation if self.clustering else 1.0
        return validation_of(self.plan, trials, self.table, inflation) if self.plan else None

    def by_row(self, options: LearnOptions) -> "Training | None":
        """The same with folds that ignore the groups, if it was sqlmine that noticed these."""
        if not (self.plan and self.plan.folds.group) or options.group_by:
            return None
        plan = plan_folds(self.table.rows, options, None, CROSS_VALIDATED_ROWS)
        table = code_table(self.study.profile, self.table.features, self.table.weights, plan.folds)
        return replace(self, table=table, plan=plan)


def prepare(
    study: Study,
    options: LearnOptions,
    method: Filter | None = None,
    cross_validated_rows: int = CROSS_VALIDATED_ROWS,
) -> Training:
    """Code the chosen columns, and what a selection `method` needs."""
    clustering = _clustering(study)
    profile, weight = study.profile, study.column_for("weight")
    plan = _plan(study, options, clustering, cross_validated_rows)
    features = study.codings(ALGORITHMS[options.algorithm])
    weights = read_weights(profile.snapshot, weight) if weight else None
    aides = method.aides(profile, features) if method else ()
    table = code_table(profile, features, weights, plan.folds if plan else None, aides)
    return Training(study, table, plan, clustering, Grouping.of(table, clustering))


def _plan(
    study: Study, options: LearnOptions, clustering: Clustering | None, cross_validated_rows: int
) -> Plan | None:
    if options.folds == 0:
        return None
    if column := study.column_for("fold_column"):
        return plan_by_column(column)
    if time := study.column_for("time"):
        return plan_by_time(study.profile.snapshot, time, options.folds)
    return plan_folds(study.profile.snapshot.rows, options, clustering, cross_validated_rows)


def _clustering(study: Study) -> Clustering | None:
    """By the column that the user names, or else the parent or day in which the target clusters most."""
    profile = study.profile
    assert profile.target is not None
    if stated := study.column_for("group_by"):
        [found] = clusterings(profile.snapshot, profile.target, [stated.field])
        return replace(found, groups=stated.groups)
    days = day_fields(
        profile.snapshot, [one for one in profile.columns.values() if one.name not in profile.target_reads]
    )
    study.profile = profile = replace(profile, snapshot=profile.snapshot.adding(days))
    assert profile.target is not None
    fields = [*(profile.columns[name].field for name in study.choice.identifiers), *days]
    if noticed := strongest(clusterings(profile.snapshot, profile.target, fields)):
        study.choice.notes.append(
            f"Rows with the same {noticed.field.name} tend to share their class, so the"
            f" {noticed.groups:,} groups are the cases that count."
        )
    return noticed
