"""The methods, each from a source to a model."""

from sqlmine.api.study import Study
from sqlmine.learn.decoding import decode_tree, importances
from sqlmine.learn.grower import grow_trees
from sqlmine.learn.validation import validation_of
from sqlmine.model.result import Model
from sqlmine.model.rules import leaf_rules
from sqlmine.options import LearnOptions, ProfileOptions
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
        tree=tree,
        rules=leaf_rules(tree),
        validation=validation_of(plan, tested, table) if plan else None,
    )
