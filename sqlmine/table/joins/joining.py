"""From a source to the same rows with their parents' columns."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlmine.engines.catalog import ForeignKey
from sqlmine.table.joins.join import Join
from sqlmine.table.joins.roles import ColumnNames, short_name
from sqlmine.table.joins.walk import Place, Step, Walk
from sqlmine.table.recipe import Recipe
from sqlmine.table.shapes import NEAR_KEY_SHARE
from sqlmine.table.source import OWN_PREFIX, Source

NOTHING_JOINED = "No parent table was joined. If a column refers to one, state that with --key."


@dataclass(frozen=True)
class Joined:
    source: Source
    recipe: Recipe = field(default_factory=Recipe)
    notes: Sequence[str] = ()


def join_parents(source: Source, stated: Sequence[str]) -> Joined:
    """Call inside the engine's workspace, so that what is checked about the keys stays true."""
    source.engine.observer.progress("Following the keys")
    walk = Walk(source, stated)
    if not walk.steps:
        return Joined(source, notes=[*walk.notes, NOTHING_JOINED])

    roles = [short_name(step.path, (one.path for one in walk.steps)) for step in walk.steps]
    free = ColumnNames(source.names)
    names = {Place((), name): name for name in source.names} | {
        Place(step.path, column.name): free.new(role, column.name)
        for step, role in zip(walk.steps, roles, strict=True)
        for column in step.columns
    }
    joins = [_join(step, role, names) for step, role in zip(walk.steps, roles, strict=True)]
    recipe = Recipe(tuple(_with_shares(joins, source)))
    added = [
        replace(column, name=names[Place(step.path, column.name)])
        for step in walk.steps
        for column in step.columns
    ]
    keys = replace(source.keys, foreign=(*source.keys.foreign, *_identifiers(walk, names)))
    return Joined(replace(recipe.extend(source, added), keys=keys), recipe, walk.notes)


def _join(step: Step, role: str, names: Mapping[Place, str]) -> Join:
    link = step.link
    pairs = (replace(pair, column=names[place]) for pair, place in zip(link.pairs, step.reads, strict=True))
    columns = {names[Place(step.path, column.name)]: column.name for column in step.columns}
    return Join(role, link.parent_table.path, tuple(pairs), link.known, columns)


def _with_shares(joins: Sequence[Join], source: Source) -> list[Join]:
    """Count the matched rows of all joins in one scan. A parent's key is NULL just where it is not met."""
    engine = source.engine
    probes = {f"{OWN_PREFIX}met_{number}": join for number, join in enumerate(joins)}
    recipe = Recipe(
        tuple(
            replace(join, columns={**join.columns, name: join.parent_columns[0]})
            for name, join in probes.items()
        )
    )
    counts = ", ".join(f"COUNT({name})" for name in probes)
    probed = recipe.leading_to(probes, present=()).sql(engine.dialect, source.sql)
    rows, *matched = engine.row(f"SELECT COUNT(*), {counts} FROM ({probed}) AS joined")
    return [replace(join, matched=met / (rows or 1)) for join, met in zip(joins, matched, strict=True)]


def _identifiers(walk: Walk, names: Mapping[Place, str]) -> Iterator[ForeignKey]:
    """The columns of the joined rows that name a row of another table."""
    for (places, _), link in walk.keys.items():
        yield ForeignKey(tuple(names[place] for place in places), link.parent_table.path, link.parent_columns)
    # Once joined, a company's name repeats like a category. Only its own table shows it to be a key.
    parents = {step.link.parent.name: step.link.parent for step in walk.steps}
    near_keys = {name: _near_keys(parent) for name, parent in parents.items()}
    for step in walk.steps:
        for column in step.columns:
            if column.name in near_keys[step.link.parent.name]:
                yield ForeignKey(
                    (names[Place(step.path, column.name)],), step.link.parent_table.path, (column.name,)
                )


def _near_keys(table: Source) -> set[str]:
    """The text columns in which nearly every row has a value of its own."""
    dialect = table.engine.dialect
    texts = [column for column in table.columns if column.type.is_text]
    values = (dialect.comparable(dialect.quote(column.name), column.type) for column in texts)
    counted = table.engine.rows_of_all(
        [
            f"SELECT {place}, COUNT(DISTINCT {value}), COUNT({value}) FROM ({table.sql}) AS parent"
            for place, value in enumerate(values)
        ]
    )
    return {texts[place].name for place, distinct, present in counted if distinct >= NEAR_KEY_SHARE * present}
