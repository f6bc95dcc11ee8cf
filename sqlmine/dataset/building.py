"""Choosing each kept column's encoding, and coding the source's rows into a dataset."""

from collections.abc import Mapping
from dataclasses import replace

from sqlmine.dataset.bins import ordered_encodings
from sqlmine.dataset.dataset import FIRST_PIECE, Dataset, Encodings
from sqlmine.dataset.encodings import (
    Encoding,
    MixedEncoding,
    NominalEncoding,
    OffScaleEncoding,
    class_encoding,
    nominal_encodings,
    unless_null,
)
from sqlmine.dataset.folds import FoldAssignment
from sqlmine.dataset.frontier import MOST_NODES
from sqlmine.dataset.sums import Key
from sqlmine.dataset.weights import HEAVIEST, Weights, draw_weights, in_pieces, integer_weights
from sqlmine.engines import Dialect
from sqlmine.engines.dialect import select
from sqlmine.profile.clustering import Clustering
from sqlmine.profile.roles import ColumnRoles
from sqlmine.source.snapshot import Field, Snapshot


def choose_encodings(roles: ColumnRoles, places_words: bool = True) -> Encodings:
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
    flags = (one.field for one in roles.kept if one.name in roles.evidence.null_indicators)
    chosen |= {one.name: NominalEncoding(one, (), is_complete=False) for one in flags}
    chosen |= nominal_encodings(snapshot, [column for column in roles.kept if column.name not in chosen])
    classes = class_encoding(profile.classes or target) if target else None
    weights = integer_weights(snapshot, profile.weighting) if profile.weighting else draw_weights(snapshot)
    return Encodings([chosen[column.name] for column in roles.kept], classes, weights)


def with_off_scale(encodings: Encodings) -> Encodings:
    """With further features, after those of the columns, by which a rule can name an answer off a scale."""
    further = (
        OffScaleEncoding(one.field, one.column.off_scale, is_complete=False)
        for one in encodings.features
        if isinstance(one, MixedEncoding) and one.column.off_scale
    )
    return replace(encodings, features=[*encodings.features, *further])


def build_dataset(
    snapshot: Snapshot,
    encodings: Encodings,
    folds: FoldAssignment | None,
    clustering: Clustering | None,
) -> Dataset:
    engine, dialect = snapshot.engine, snapshot.engine.dialect
    if not (encodings.features or encodings.classes):
        # With nothing to code no work table is made, which a profile may have no right to do.
        return Dataset(engine, "", snapshot.rows, encodings, folds, snapshot)
    engine.observer.progress("Coding the table")
    relation, ranks = _with_ranks(snapshot, encodings)
    inputs, codes = _code_columns(dialect, encodings, ranks)
    columns, cluster_weight = dict(codes), None
    if clustering and clustering.cap:
        steps = encodings.cluster_weight_steps
        cluster_weight, inputs["grp"] = Key("cluster_weight", range(steps + 1)), clustering.grouping.field.sql
        columns[cluster_weight.sql] = (
            _cluster_weight_sql(dialect, clustering.cap, steps, encodings.weights),
            steps,
        )
    keys = folds.keys(dialect) if folds else {}
    items = {name: dialect.narrow(*column) for name, column in columns.items()} | {key: key for key in keys}
    query = select(items, f"({select(inputs | keys, relation)}) AS raw")

    kept = {"node": ("0", MOST_NODES)} | {name: (name, most) for name, (_, most) in columns.items()}
    splits_counts = bool(folds and not keys and encodings.weights and encodings.weights.are_counts)
    if splits_counts:
        query = in_pieces(dialect, query, list(items), snapshot.rows)
        kept[FIRST_PIECE.sql] = ("CASE WHEN piece = 0 THEN 1 ELSE 0 END", 1)
    if folds:
        # A binned feature has so many values that few rows are equal, which spares a large table a sort.
        may_repeat = all(feature.steps == 1 for feature in encodings.features)
        unhashed = {f"a{at}" for at, one in enumerate(encodings.extra_codes) if not one.sets_folds}
        identity = [*(name for name in codes if name not in unhashed), *["piece"] * splits_counts]
        query = folds.assign(engine, query, identity, snapshot.rows, may_repeat=may_repeat)
        kept["fold"] = ("fold", folds.count)

    query = select({name: dialect.narrow(*column) for name, column in kept.items()}, f"({query}) AS coded")
    engine, table = engine.materialize_for_search(query)
    rows = engine.row(f"SELECT COUNT(*) FROM {table}")[0] if splits_counts else snapshot.rows
    row_term = (FIRST_PIECE,) if splits_counts else ()
    return Dataset(engine, table, rows, encodings, folds, snapshot, row_term, cluster_weight)


def _cluster_weight_sql(dialect: Dialect, cap: float, steps: int, weights: Weights | None) -> str:
    """From 1 to `steps`, so that no group's rows add up to more than `cap`."""
    rows = f"weight * {dialect.double(weights.unit)}" if weights and weights.are_counts else dialect.double(1)
    size = f"SUM({rows}) OVER (PARTITION BY grp)"
    share = dialect.floor(f"{dialect.double(cap * (steps - 1))} / {size} + 1")
    return f"CASE WHEN grp IS NOT NULL AND {size} > {dialect.double(cap)} THEN {share} ELSE {steps} END"


def _with_ranks(snapshot: Snapshot, encodings: Encodings) -> tuple[str, dict[Field, str]]:
    """The rows, to follow FROM, and the code over them of each field that is coded by its rank."""
    every = (*encodings.features, *encodings.extra_codes)
    fields = list(dict.fromkeys(one.field for one in every if one.is_ranked))
    windows = [snapshot.engine.dialect.rank([(one.sql, one.type)]) for one in fields]
    relation, ranks = snapshot.engine.with_windows(snapshot.whole, windows, snapshot.rows)
    return relation, {one: unless_null(one, rank) for one, rank in zip(fields, ranks, strict=True)}


def _code_columns(
    dialect: Dialect, encodings: Encodings, ranks: Mapping[Field, str]
) -> tuple[dict[str, str], dict[str, tuple[str, int]]]:
    """Named expressions over the snapshot; and each coded column's SQL over those, with its largest value."""
    classes = encodings.classes
    inputs = {"class": f"{classes.sql(dialect) if classes else 1} - 1"}
    columns = {"class": ("class", classes.largest if classes else 0)}
    for prefix, group in (("f", encodings.features), ("a", encodings.extra_codes)):
        for place, encoding in enumerate(group):
            name, steps = f"{prefix}{place}", encoding.steps
            fine = f"fine_{name}"
            inputs[fine] = ranks[encoding.field] if encoding.is_ranked else encoding.sql(dialect)
            columns[name] = (dialect.divide(fine, steps) if steps > 1 else fine, encoding.largest)
            if steps > 1 and prefix == "f":
                columns[f"r{place}"] = (f"{fine} % {steps}", steps - 1)
    if encodings.weights:
        inputs["weight"], columns["weight"] = encodings.weights.sql(dialect), ("weight", HEAVIEST)
    return inputs, columns
