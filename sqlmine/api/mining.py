"""The methods, each from a source to a model."""

from dataclasses import replace

from sqlmine.api.jobs import plan_jobs
from sqlmine.api.study import Study
from sqlmine.api.training import Training
from sqlmine.errors import SqlmineError
from sqlmine.learn.algorithms import ALGORITHMS
from sqlmine.learn.decoding import decode_tree, importances, scales
from sqlmine.learn.grower import grow_trees
from sqlmine.learn.held_out import with_held_out_lifts
from sqlmine.learn.placement import place_terms
from sqlmine.learn.rule_lists import RuleList
from sqlmine.learn.tree_rules import SAMPLE_ROWS, proposing, rules_from_tree
from sqlmine.learn.validation import Job, accuracy
from sqlmine.learn.value_reduction import minimal_rules
from sqlmine.model.result import Model
from sqlmine.model.rules import leaf_rules
from sqlmine.options import LearnOptions, ProfileOptions, RulesOptions, TreeOptions
from sqlmine.selection.rough import RoughFilter
from sqlmine.selection.wrapper import Selector
from sqlmine.table.coded import code_table
from sqlmine.table.counts import count_part
from sqlmine.table.source import Source


def mine_profile(source: Source, target: str | None, options: ProfileOptions) -> Model:
    study = Study(source, target, options, exact=True)
    if target is not None:
        study.audit(code_table(study.profile, study.codings(ALGORITHMS["auto"])))
    return study.model("profile", options.selection)


def mine_tree(source: Source, target: str, options: TreeOptions, using: Model | None) -> Model:
    training, jobs = plan_jobs(source, target, options, using)
    table, learner = training.table, training.learner(options)
    whole, *tested = grow_trees(table, jobs, learner)
    validation = training.validation([tree.trial() for tree in tested])
    if validation and (by_row := training.by_row(options)):
        again = grow_trees(by_row.table, [replace(jobs[0], share=share) for share in by_row.shares], learner)
        validation = replace(validation, accuracy_by_row=accuracy(tree.trial() for tree in again))
    tree = decode_tree(whole, table)
    first, *others = map(RuleList.of_leaves, (whole, *tested))
    return training.study.model(
        "tree",
        options.algorithm,
        importances(whole, table),
        classes=tuple(table.classes),
        scales=scales(whole.soil.placements),
        tree=tree,
        rules=with_held_out_lifts(leaf_rules(tree), table, first, others, training.shares),
        validation=validation,
    )


def mine_rules(source: Source, target: str, options: RulesOptions, using: Model | None) -> Model:
    training, jobs = plan_jobs(source, target, options, using)
    table = training.table
    if options.method == "tree":
        whole, *tested = _tree_rules(training, jobs, options)
    else:
        whole, *tested = _rough_rules(training, jobs, options, reduce=using is None)
    trials = [one.trial(table, share) for one, share in zip(tested, training.shares, strict=True)]
    return training.study.model(
        "rules",
        options.method,
        classes=tuple(table.classes),
        scales=scales(whole.placements),
        rules=with_held_out_lifts(whole.decode(table), table, whole, tested, training.shares),
        validation=training.validation(trials),
    )


def _tree_rules(training: Training, jobs: list[Job], options: RulesOptions) -> list[RuleList]:
    trees = grow_trees(training.table, jobs, proposing(training.learner(options)))
    training.table.engine.observer.progress("Simplifying the rules")
    sample = training.table.thinned(SAMPLE_ROWS, options.seed)
    return [
        rules_from_tree(sample, job.share.learn, tree, options.max_leaves)
        for job, tree in zip(jobs, trees, strict=True)
    ]


def _rough_rules(
    training: Training, jobs: list[Job], options: RulesOptions, *, reduce: bool
) -> list[RuleList]:
    table, choice = training.table, training.study.choice
    if reduce:
        selector = Selector(RoughFilter(options.minimal, options.budget, leanings=True), None)
        selections = selector.select(table, {job.share.learn: () for job in jobs})
        jobs = [Job(job.share, one.features) for job, one in zip(jobs, selections, strict=True)]
        choice.keep_only([table.features[at].field.name for at in jobs[0].features], "not in the reduct")
        choice.notes += selections[0].ranking.notes
    table.engine.observer.progress("Reducing the rules")
    return [minimal_rules(table, job, training.learner(options).weighing) for job in jobs]


def mine_terms(source: Source, column: str, target: str | None, options: LearnOptions) -> Model:
    """The scale of one column, as a tree on all the rows would place it."""
    algorithm = ALGORITHMS[options.algorithm]
    if algorithm.words is None:
        raise SqlmineError(f"{options.algorithm} does not place words. Choose auto, fmixc45 or hac45.")
    study = Study(source, target, replace(options, include=[column], numeric=[column]))
    if not study.profile.mixed.keys() & study.source.named([column]) or not study.choice.kept:
        raise SqlmineError(f"{column} is not a text column to learn from, so it has no words to place.")
    table = code_table(study.profile, study.codings(algorithm))
    counts = count_part(table, ())
    return study.model("terms", options.algorithm, scales=scales(place_terms(table, algorithm.words, counts)))
