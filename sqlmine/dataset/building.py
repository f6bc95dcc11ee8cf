"""Choosing each kept column's encoding, and coding the source's rows into a dataset."""

from dataclasses import replace

from sqlmine.dataset.bins import ordered_encodings
from sqlmine.dataset.dataset import Dataset, Encodings
from sqlmine.dataset.encodings import Encoding, MixedEncoding, RankEncoding, class_encoding, nominal_encodings
from sqlmine.dataset.folds import FoldAssignment
from sqlmine.dataset.frontier import MOST_NODES
from sqlmine.dataset.weights import HEAVIEST, read_weights
from sqlmine.engines import Dialect, Engine
from sqlmine.engines.dialect import select
from sqlmine.profile.roles import ColumnRoles
from sqlmine.source.snapshot import Field, Snapshot


def choose_encodings(roles: ColumnRoles, places_words: bool = True, weight: str | None = None) -> Encodings:
    """The encodings of the kept columns, the classes and the weights.

    Unless the method `places_words`, words count as missing among numbers, and as categories by themselves.
    """
    profile, snapshot, target = roles.profile, roles.profile.snapshot, roles.profile.target
    mixed = {
        column: parts if places_words else replace(parts, terms=())
        for column in (one.field for one in roles.kept)
        if (parts := profile.mixed.get(column.name)) and (places_words or parts.numbers.present)
    }
    numbers = [column for column in roles.kept if column.name in roles.ordered]
    numbers += [parts.numbers for parts in mixed.values() if parts.numbers.present]
    ordered = ordered_encodings(snapshot, numbers)
    chosen: dict[str, Encoding] = dict(ordered)
    chosen |= {one.name: MixedEncoding(one, parts, ordered.get(one.name)) for one, parts in mixed.items()}
    chosen |= nominal_encodings(snapshot, [column for column in roles.kept if column.name not in chosen])
    classes = class_encoding(target) if target else None
    weights = None if weight is None else read_weights(snapshot, profile.column_for("--weight", weight))
    return Encodings([chosen[column.name] for column in roles.kept], classes, weights)


def build_dataset(
    snapshot: Snapshot,
    encodings: Encodings,
    folds: FoldAssignment | None,
    group: Field | None,
    engine: Engine,
) -> Dataset:
    """The source's engine computes the codes. `engine`, which may be the same, keeps them."""
    source, dialect = snapshot.engine, snapshot.engine.dialect
    if not (encodings.features or encodings.classes):
        # With nothing to code no work table is made, which a profile may have no right to do.
        return Dataset(engine, "", snapshot.rows, encodings, folds, snapshot)
    source.observer.progress("Coding the table")
    inputs, codes = _code_columns(dialect, encodings)
    items = {name: dialect.narrow(sql, most) for name, (sql, most) in codes.items()}
    largest = {"node": MOST_NODES} | {name: most for name, (_, most) in codes.items()}
    if group:
        # Only integers cross to another engine. Ranking takes a sort, so it is done only then.
        rank = f"NULLIF({RankEncoding(group, snapshot.rows).sql(dialect)}, 0)"
        inputs["grp"] = group.sql if engine is source else rank
        items["grp"], largest["grp"] = "grp", snapshot.rows
    kept = {"node": dialect.narrow("0", MOST_NODES)} | {name: name for name in items}
    if folds and (fold_key := folds.key_sql(dialect)):
        inputs["fold_key"], items["fold_key"] = fold_key, "fold_key"
    query = select(items, f"({select(inputs, snapshot.whole)}) AS raw")
    if folds:
        query = folds.assign(dialect, query, list(codes), snapshot.rows)
        kept["fold"], largest["fold"] = dialect.narrow("fold", folds.count), folds.count
    query = select(kept, f"({query}) AS coded")
    table = (
        source.materialize(query) if engine is source else engine.load_integers(largest, source.stream(query))
    )
    return Dataset(engine, table, snapshot.rows, encodings, folds, snapshot)


def _code_columns(
    dialect: Dialect, encodings: Encodings
) -> tuple[dict[str, str], dict[str, tuple[str, int]]]:
    """Named expressions over the snapshot; and each coded column's SQL over those, with its largest value."""
    classes = encodings.classes
    inputs = {"class": f"{classes.sql(dialect) if classes else 1} - 1"}
    columns = {"class": ("class", classes.largest if classes else 0)}
    for prefix, group in (("f", encodings.features), ("a", encodings.extra_codes)):
        for place, encoding in enumerate(group):
            name, steps = f"{prefix}{place}", encoding.steps
            inputs[fine := f"fine_{name}"] = encoding.sql(dialect)
            columns[name] = (dialect.divide(fine, steps) if steps > 1 else fine, encoding.largest)
            if steps > 1 and prefix == "f":
                columns[f"r{place}"] = (f"{fine} % {steps}", steps - 1)
    if encodings.weights:
        inputs["weight"], columns["weight"] = encodings.weights.sql(dialect), ("weight", HEAVIEST)
    return inputs, columns
