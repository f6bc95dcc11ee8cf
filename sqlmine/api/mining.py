"""The methods, each from a source to a model."""

from dataclasses import replace

from sqlmine.api.study import Study
from sqlmine.errors import SqlmineError
from sqlmine.learn.algorithms import ALGORITHMS
from sqlmine.learn.decoding import decode_tree, importances, scales
from sqlmine.learn.grower import grow_trees
from sqlmine.learn.placement import place_terms
from sqlmine.learn.validation import validation_of
from sqlmine.model.result import Model
from sqlmine.model.rules import leaf_rules
from sqlmine.options import LearnOptions, ProfileOptions
from sqlmine.table.coded import code_table
from sqlmine.table.counts import count_by
from sqlmine.table.frontier import Share
from sqlmine.table.source import Source


def mine_profile(source: Source, target: str | None, options: ProfileOptions) -> Model:
    return Study(source, target, options, exact=True).model("profile", options.selection)


def mine_tree(source: Source, target: str, options: LearnOptions) -> Model:
    study = Study(source, target, options)
    training = study.prepare(options)
    table, plan = training.table, training.plan
    whole, *tested = grow_trees(table, [Share(), *(plan.shares if plan else ())], training.learner)
    tree = decode_tree(whole, table)
    return study.model(
        "tree",
        options.algorithm,
        importances(whole, table),
        classes=tuple(table.classes),
        scales=scales(whole.soil.placements),
        tree=tree,
        rules=leaf_rules(tree),
        validation=validation_of(plan, tested, table) if plan else None,
    )


def mine_terms(source: Source, column: str, target: str | None, options: LearnOptions) -> Model:
    """The scale of one column, as a tree on all the rows would place it."""
    algorithm = ALGORITHMS[options.algorithm]
    if algorithm.words is None:
        raise SqlmineError(f"{options.algorithm} does not place words. Choose auto, fmixc45 or hac45.")
    study = Study(source, target, replace(options, include=[column], numeric=[column]))
    if not study.profile.mixed.keys() & study.source.named([column]) or not study.choice.kept:
        raise SqlmineError(f"{column} is not a text column to learn from, so it has no words to place.")
    table = code_table(study.profile, study.codings(algorithm))
    [counts] = count_by(table, table.name, "node", [0], [0], table.snapshot.rows).values()
    return study.model("terms", options.algorithm, scales=scales(place_terms(table, algorithm.words, counts)))
