"""Everything that is counted about a source before any column is chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from sqlmine.base import naming
from sqlmine.base.errors import SqlmineError
from sqlmine.base.limits import MAX_CLASSES
from sqlmine.base.options import Names
from sqlmine.columns import shapes
from sqlmine.columns.amounts import Spread, halves_of, spread_of
from sqlmine.columns.declared import declared_orders
from sqlmine.columns.grouping import Grouper
from sqlmine.columns.mixed import Mixed, find_mixed
from sqlmine.columns.summaries import Sample, Summary, summarise
from sqlmine.columns.weighting import Weighting, read_weighting
from sqlmine.hedges import load_vocabulary
from sqlmine.hedges.vocabulary import VocabularyFile
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.measurements import is_measurement
from sqlmine.source.snapshot import Snapshot
from sqlmine.source.tables import Source


@dataclass(frozen=True)
class ProfileSettings:
    """The options that decide how the columns, the target and the weights are read."""

    vocabulary: str | Path | VocabularyFile | None = None
    numeric: Names = ()
    nominal: Names = ()
    weight: str | None = None
    weight_kind: str | None = None
    counts_all_values: bool = False
    """Whether to count the distinct values of measurements too, which takes a scan of each."""
    needs_classes: bool = True
    """Whether to refuse a target whose values are neither classes nor, where `is_amount` allows, amounts."""
    is_amount: bool | None = False
    """Whether the target is an amount, or None if its values must decide."""


@dataclass(frozen=True)
class Profile:
    """What is known of a snapshot's columns and target before any column is chosen."""

    extended: ExtendedSource
    snapshot: Snapshot
    sample: Sample
    columns: Mapping[str, Summary]
    """The source's comparable columns, by name."""
    target: Summary | None
    mixed: Mapping[str, Mixed]
    """The text columns that hold amounts, as numbers, ranges or words."""
    classes: Summary | None
    """The target, if its values are classes; the halves of an amount."""
    spread: Spread | None = None
    """Where the target's values lie, if it is an amount."""
    weighting: Weighting | None = None

    @property
    def source(self) -> Source:
        """The table or query whose rows were profiled."""
        return self.snapshot.source

    @property
    def target_reads(self) -> tuple[str, ...]:
        """The names of the columns that the target is, or is computed from."""
        return self.extended.target.reads if self.extended.target else ()

    def column_for(self, option: str, typed: str) -> Summary:
        """The column that an option such as --weight names."""
        if (name := self.source.column(typed).name) not in self.columns:
            raise SqlmineError(f"{option} {name}: its values cannot be compared.")
        return self.columns[name]


def profile_source(extended: ExtendedSource, snapshot: Snapshot, settings: ProfileSettings) -> Profile:
    """Summarise every column, find those that hold amounts as text, and check the target and the weights."""
    source = extended.source
    reads = extended.target.reads if extended.target else ()
    source.engine.observer.progress("Profiling the columns")
    fields = [*snapshot.fields.values(), *([snapshot.target] if snapshot.target else [])]
    sample = Sample(snapshot, fields)
    summaries = summarise(snapshot, fields, sample, exact=settings.counts_all_values)
    target = summaries.pop() if snapshot.target else None
    vocabulary = load_vocabulary(settings.vocabulary)
    snapshot, mixed = find_mixed(snapshot, summaries, vocabulary, settings.numeric, settings.nominal)
    classes = target if settings.needs_classes else None
    spread = None
    if target and _is_amount(target, stated=settings.is_amount):
        spread = _checked_spread(target, snapshot)
        snapshot, classes = halves_of(snapshot, spread)
    elif classes:
        is_nominal = not set(source.named(settings.nominal)).isdisjoint(reads)
        _check_classes(classes, snapshot, declared_nominal=is_nominal)
    columns = {summary.name: summary for summary in summaries}
    settled = {*mixed, *source.named(settings.nominal), *reads, *snapshot.withheld}
    others = {name: column for name, column in columns.items() if name not in settled}
    required = set(source.named(settings.numeric))
    mixed |= declared_orders(Grouper(snapshot, classes), others, required, vocabulary)
    profile = Profile(extended, snapshot, sample, columns, target, mixed, classes, spread)
    return profile if settings.weight is None else _weighted(profile, settings.weight, settings.weight_kind)


def _weighted(profile: Profile, typed: str, kind: str | None) -> Profile:
    column = profile.column_for("--weight", typed)
    aside = {column.name, *profile.target_reads, *profile.extended.automatic}
    others = [
        other for other in profile.columns.values() if other.name not in aside and not _names_rows(other)
    ]
    if profile.target:
        others.append(profile.target)
    weighting = read_weighting(profile.snapshot, column, kind, others)
    spread = profile.spread
    if spread and profile.target and weighting.are_counts:  # a row that counts for many is not alone
        spread = _checked_spread(profile.target, profile.snapshot, weighting)
    return replace(profile, weighting=weighting, spread=spread)


def _names_rows(column: Summary) -> bool:
    return shapes.is_sequence(column) or (column.type.is_text and shapes.is_near_unique(column))


def _is_key(target: Summary) -> bool:
    return target.groups > 2 and _names_rows(target) and not naming.names_measure(target.name)


def _is_amount(target: Summary, *, stated: bool | None) -> bool:
    if stated is not None:
        return stated
    return is_measurement(target.field, target.groups, target.present) and not _is_key(target)


def _checked_spread(target: Summary, snapshot: Snapshot, weighting: Weighting | None = None) -> Spread:
    position = snapshot.engine.dialect.position(target.field.sql, target.type)
    spread = spread_of(snapshot, target.field, position, weighting)
    if spread.least == spread.greatest:
        raise SqlmineError(
            f"The target {target.name} is {spread.least:g} in every row, so there is nothing to explain."
        )
    return spread


def _check_classes(target: Summary, snapshot: Snapshot, *, declared_nominal: bool) -> None:
    source = snapshot.source
    classes = snapshot.population.classes if snapshot.population else target.groups
    if target.distinct == 1:
        raise SqlmineError(
            f"The target {target.name} has one class only ('{target.values[0].text}'), "
            "so there is nothing to tell apart."
        )
    if not declared_nominal and _is_key(target):
        advice = f" If it is an amount, add --numeric {target.name}." if target.type.is_number else ""
        raise SqlmineError(
            f"The target {target.name} is a key: nearly every row has a value of its own. "
            f"Choose a column with a few classes.{advice}"
        )
    if not declared_nominal and is_measurement(target.field, target.groups, target.present):
        raise SqlmineError(
            f"The target {target.name} is a measurement, and this needs classes. Band it: "
            f'--target "{_banding(target, source)}", or use CASE in a SELECT. '
            f"If its values are classes, add --nominal {target.name}."
        )
    if not target.is_listed or classes > MAX_CLASSES or shapes.has_overlong_value(target):
        raise SqlmineError(
            f"The target {target.name} has over {MAX_CLASSES:,} classes, or labels that are too long. "
            "Merge them with CASE in a SELECT."
        )


def _banding(target: Summary, source: Source) -> str:
    """An example of a --target that parts a measurement into two classes."""
    assert target.extent is not None
    dialect = source.engine.dialect
    middle = target.values[len(target.values) // 2] if target.is_listed else target.extent[0]
    quoted = target.name in source.names and not target.name.isidentifier()
    name = dialect.quote(target.name).replace('"', '\\"') if quoted else target.name
    return f"{name} > {middle.text if target.type.is_number else dialect.string(middle.text)}"
