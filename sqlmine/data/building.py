"""Choosing each kept column's encoding, and coding the source's rows into a dataset."""

from collections.abc import Mapping
from dataclasses import replace

from sqlmine.columns.clustering import Clustering
from sqlmine.columns.mixed import Mixed
from sqlmine.columns.roles import ColumnRoles
from sqlmine.data.bins import ordered_encodings
from sqlmine.data.dataset import FIRST_PIECE, Dataset, Encodings
from sqlmine.data.encodings import (
    Encoding,
    MixedEncoding,
    NominalEncoding,
    OffScaleEncoding,
    class_encoding,
    nominal_encodings,
    unless_null,
)
from sqlmine.data.folds import FoldAssignment
from sqlmine.data.frontier import MOST_NODES
from sqlmine.data.sums import Key
from sqlmine.data.weights import HEAVIEST, Weights, draw_weights, in_pieces, integer_weights
from sqlmine.engines import Dialect
from sqlmine.engines.dialect import select
from sqlmine.source.snapshot import Field, Snapshot


def choose_encodings(roles: ColumnRoles, places_words: bool = True) -> Encodings:
    """Choose the encodings of the kept columns, the classes and the weights.

    Unless the method `places_words`, words count as missing among numbers, and as categories by themselves.
    """
    profile = roles.profile
    snapshot = profile.snapshot
    mixed = _mixed_columns(roles, places_words)
    numbers = [column for column in roles.kept if column.name in roles.ordered]
    numbers += [parts.numbers for parts in mixed.values() if parts.numbers.present]
    ordered = ordered_encodings(snapshot, numbers)

    chosen: dict[str, Encoding] = dict(ordered)
    for field, parts in mixed.items():
        chosen[field.name] = MixedEncoding(field, parts, ordered.get(field.name))
    for column in roles.kept:
        if column.name in roles.evidence.null_indicators:
            chosen[column.name] = NominalEncoding(column.field, (), is_complete=False)
    chosen |= nominal_encodings(snapshot, [column for column in roles.kept if column.name not in chosen])

    classes = class_encoding(profile.classes or profile.target) if profile.target else None
    weights = integer_weights(snapshot, profile.weighting) if profile.weighting else draw_weights(snapshot)
    return Encodings([chosen[column.name] for column in roles.kept], classes, weights)


def _mixed_columns(roles: ColumnRoles, places_words: bool) -> dict[Field, Mixed]:
    """The kept columns that get a `MixedEncoding`, each with the parts of it that are coded."""
    mixed = {}
    for column in roles.kept:
        parts = roles.profile.mixed.get(column.name)
        if parts and places_words:
            mixed[column.field] = parts
        elif parts and parts.numbers.present:
            mixed[column.field] = replace(parts, terms=())
    return mixed


def with_off_scale(encodings: Encodings) -> Encodings:
    """Add features, after those of the columns, by which a rule can name an answer off a scale."""
    off_scale = (
        OffScaleEncoding(encoding.field, encoding.column.off_scale, is_complete=False)
        for encoding in encodings.features
        if isinstance(encoding, MixedEncoding) and encoding.column.off_scale
    )
    return replace(encodings, features=[*encodings.features, *off_scale])


def build_dataset(
    snapshot: Snapshot,
    encodings: Encodings,
    folds: FoldAssignment | None,
    clustering: Clustering | None,
) -> Dataset:
    """Code the snapshot's rows into a work table, each with its fold and how much it counts as evidence."""
    engine = snapshot.workspace
    dialect = engine.dialect
    if not (encodings.features or encodings.classes):
        # With nothing to code no work table is made, which a profile may have no right to do.
        return Dataset(engine, "", snapshot.rows, encodings, folds, snapshot)
    relation, ranks = _with_ranks(snapshot, encodings)
    inputs, codes = _code_columns(dialect, encodings, ranks)
    columns = dict(codes)
    cluster_weight = None
    if clustering and clustering.cap:
        steps = encodings.cluster_weight_steps
        cluster_weight = Key("cluster_weight", range(steps + 1))
        inputs["grp"] = clustering.grouping.field.sql
        weight_sql = _cluster_weight_sql(dialect, clustering.cap, steps, encodings.weights)
        columns[cluster_weight.sql] = (weight_sql, steps)
    fold_keys = folds.keys(dialect) if folds else {}
    selected = _narrowed(dialect, columns) | {name: name for name in fold_keys}
    query = select(selected, f"({select(inputs | fold_keys, relation)}) AS raw")

    kept = {"node": ("0", MOST_NODES)} | {name: (name, largest) for name, (_, largest) in columns.items()}
    splits_counts = bool(folds and not fold_keys and encodings.weights and encodings.weights.are_counts)
    if splits_counts:
        query = in_pieces(dialect, query, list(selected), snapshot.rows)
        kept[FIRST_PIECE.sql] = ("CASE WHEN piece = 0 THEN 1 ELSE 0 END", 1)
    if folds:
        # A binned feature has so many values that few rows are equal, which spares a large table a sort.
        may_repeat = all(feature.steps == 1 for feature in encodings.features)
        unhashed = {f"a{place}" for place, extra in enumerate(encodings.extra_codes) if not extra.sets_folds}
        identity = [name for name in codes if name not in unhashed]
        if splits_counts:
            identity.append("piece")
        query = folds.assign(engine, query, list(selected), identity, snapshot.rows, may_repeat=may_repeat)
        kept["fold"] = ("fold", folds.count)

    query = select(_narrowed(dialect, kept), f"({query}) AS coded")
    engine, table = engine.materialize_for_search(query)
    rows = engine.row(f"SELECT COUNT(*) FROM {table}")[0] if splits_counts else snapshot.rows
    row_term = (FIRST_PIECE,) if splits_counts else ()
    return Dataset(engine, table, rows, encodings, folds, snapshot, row_term, cluster_weight)


def _narrowed(dialect: Dialect, columns: Mapping[str, tuple[str, int]]) -> dict[str, str]:
    """Each column's SQL, in an integer type that holds its largest value."""
    return {name: dialect.narrow(sql, largest) for name, (sql, largest) in columns.items()}


def _cluster_weight_sql(dialect: Dialect, cap: float, steps: int, weights: Weights | None) -> str:
    """SQL for a weight from 1 to `steps`, such that no group's rows add up to more than `cap`."""
    rows = f"weight * {dialect.double(weights.unit)}" if weights and weights.are_counts else dialect.double(1)
    size = f"SUM({rows}) OVER (PARTITION BY grp)"
    share = dialect.floor(f"{dialect.double(cap * (steps - 1))} / {size} + 1")
    return f"CASE WHEN grp IS NOT NULL AND {size} > {dialect.double(cap)} THEN {share} ELSE {steps} END"


def _with_ranks(snapshot: Snapshot, encodings: Encodings) -> tuple[str, dict[Field, str]]:
    """The rows, to follow FROM, and the code over them of each field that is coded by its rank."""
    all_encodings = (*encodings.features, *encodings.extra_codes)
    fields = list(dict.fromkeys(encoding.field for encoding in all_encodings if encoding.is_ranked))
    if snapshot.engine.dialect.ranks_by_join:
        joins = (
            f" LEFT JOIN (SELECT v, ROW_NUMBER() OVER (ORDER BY v NULLS LAST) AS place"
            f" FROM (SELECT DISTINCT {field.sql} AS v FROM {snapshot.over(field)}) AS different)"
            f" AS {field.sql}_ranks ON {field.sql} = {field.sql}_ranks.v"
            for field in fields
        )
        places = {field: unless_null(field, f"{field.sql}_ranks.place") for field in fields}
        return snapshot.whole + "".join(joins), places
    windows = [snapshot.engine.dialect.rank([(field.sql, field.type)]) for field in fields]
    relation, ranks = snapshot.engine.with_windows(snapshot.whole, windows, snapshot.rows)
    return relation, {field: unless_null(field, rank) for field, rank in zip(fields, ranks, strict=True)}


def _code_columns(
    dialect: Dialect, encodings: Encodings, ranks: Mapping[Field, str]
) -> tuple[dict[str, str], dict[str, tuple[str, int]]]:
    """Named expressions over the snapshot; and each coded column's SQL over those, with its largest value."""
    classes = encodings.classes
    inputs = {"class": f"{classes.sql(dialect) if classes else 1} - 1"}
    columns = {"class": ("class", classes.largest if classes else 0)}
    for prefix, group in (("f", encodings.features), ("a", encodings.extra_codes)):
        for place, encoding in enumerate(group):
            name = f"{prefix}{place}"
            steps = encoding.steps
            fine = f"fine_{name}"
            inputs[fine] = ranks[encoding.field] if encoding.is_ranked else encoding.sql(dialect)
            columns[name] = (dialect.divide(fine, steps) if steps > 1 else fine, encoding.largest)
            if steps > 1 and prefix == "f":
                columns[f"r{place}"] = (f"{fine} % {steps}", steps - 1)
    if encodings.weights:
        inputs["weight"] = encodings.weights.sql(dialect)
        columns["weight"] = ("weight", HEAVIEST)
    return inputs, columns
