"""Everything that is counted about a source before any column is chosen."""

from dataclasses import dataclass

from sqlmine.errors import SqlmineError
from sqlmine.limits import MAX_CLASSES
from sqlmine.options import ProfileOptions
from sqlmine.table import naming, shapes
from sqlmine.table.mixed import Mixed, find_mixed
from sqlmine.table.sample import Sample
from sqlmine.table.snapshot import Snapshot, take_snapshot
from sqlmine.table.source import Expression, Source
from sqlmine.table.summary import Summary, summarise
from sqlmine.values import ValueType

FEW_CLASSES = 20
"""Up to this many numbers can be class labels, whatever they look like."""
ROWS_PER_NUMBERED_CLASS = 10
MOST_NUMBERED_CLASSES = 200


@dataclass(frozen=True)
class Profile:
    snapshot: Snapshot
    sample: Sample
    columns: dict[str, Summary]
    """The source's comparable columns, by name."""
    target: Summary | None
    target_reads: tuple[str, ...]
    mixed: dict[str, Mixed]
    """The text columns that hold amounts, as numbers, ranges or words."""

    @property
    def source(self) -> Source:
        return self.snapshot.source


def profile_source(
    source: Source, target: Expression | None, options: ProfileOptions, *, exact: bool = False
) -> Profile:
    """Call inside the engine's workspace. With `exact`, the values of measurements are counted too."""
    source.engine.observer.progress("Profiling the columns")
    snapshot = take_snapshot(source, target)
    fields = [*snapshot.fields.values(), *([snapshot.target] if snapshot.target else [])]
    sample = Sample(snapshot, fields)
    summaries = summarise(snapshot, fields, sample, exact=exact)
    label = summaries.pop() if target else None
    columns = {summary.name: summary for summary in summaries}
    snapshot, mixed = find_mixed(snapshot, summaries, options)
    return Profile(snapshot, sample, columns, label, target.reads if target else (), mixed)


def check_classes(target: Summary, source: Source, *, declared_nominal: bool) -> None:
    """Refuse a target whose values are not classes."""
    if target.distinct == 1:
        raise SqlmineError(
            f"The target {target.name} has one class only ('{target.values[0].text}'), "
            "so there is nothing to tell apart."
        )
    if not declared_nominal and target.groups > 2 and shapes.is_key(target, source.keys):
        raise SqlmineError(
            f"The target {target.name} is a key: nearly every row has a value of its own. "
            "Choose a column with a few classes."
        )
    if not declared_nominal and _is_measurement(target):
        raise SqlmineError(
            f"The target {target.name} is a measurement, not a set of classes. Band it: "
            f'--target "{_banding(target, source)}", or use CASE in a SELECT. '
            f"If its values are classes, add --nominal {target.name}."
        )
    if not target.is_listed or target.groups > MAX_CLASSES or shapes.has_overlong_value(target):
        raise SqlmineError(
            f"The target {target.name} has over {MAX_CLASSES:,} classes, or labels that are too long. "
            "Merge them with CASE in a SELECT."
        )


def _is_measurement(target: Summary) -> bool:
    if not target.type.is_ordered:
        return False
    if target.groups <= FEW_CLASSES:
        return target.groups == target.present > 2
    return (
        target.type is not ValueType.INTEGER
        or naming.names_measure(target.name)
        or target.groups > min(MOST_NUMBERED_CLASSES, target.present / ROWS_PER_NUMBERED_CLASS)
    )


def _banding(target: Summary, source: Source) -> str:
    assert target.extent is not None
    dialect = source.engine.dialect
    middle = target.values[len(target.values) // 2] if target.is_listed else target.extent[0]
    quoted = target.name in source.names and not target.name.isidentifier()
    name = dialect.quote(target.name).replace('"', '\\"') if quoted else target.name
    return f"{name} > {middle.text if target.type.is_number else dialect.string(middle.text)}"
