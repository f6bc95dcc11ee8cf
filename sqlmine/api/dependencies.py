"""The search for dependencies, from a source to a model."""

from dataclasses import replace

from sqlmine.api.study import Study
from sqlmine.dependencies.search import Found, Search
from sqlmine.model.findings import Role
from sqlmine.model.result import Model
from sqlmine.options import FdsOptions
from sqlmine.table.coded import code_table
from sqlmine.table.codes import raw_coding
from sqlmine.table.source import Source


def mine_dependencies(source: Source, target: str | None, options: FdsOptions) -> Model:
    study = Study(source, target, options, classes=False)
    profile, choice = study.profile, study.choice
    columns = [*choice.kept, *([profile.target] if profile.target else [])]
    lefts = range(len(choice.kept))
    found = Found()
    if columns:
        table = code_table(replace(profile, target=None), [raw_coding(column) for column in columns])
        search = Search(table, lefts, [len(lefts)] if profile.target else lefts, options.max_error)
        found = search.run(options.max_lhs, options.budget)
    for name, g3 in found.constants.items():
        if name in choice.columns:
            choice.overrule(name, Role.CONSTANT, f"the same value in {1 - g3:.2%} of the rows")
    choice.notes += found.notes
    return study.model("dependencies", "g3", dependencies=tuple(found.dependencies), keys=tuple(found.keys))
