"""Everything that is counted about a source before any column is chosen."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlmine.base.errors import SqlmineError
from sqlmine.base.messages import Message
from sqlmine.base.options import Names
from sqlmine.columns import shapes
from sqlmine.columns.declared import declared_orders
from sqlmine.columns.grouping import Grouper
from sqlmine.columns.mixed import Mixed, find_mixed
from sqlmine.columns.summaries import Sample, Summary, summarise
from sqlmine.columns.targets import TargetProfile
from sqlmine.columns.time_axes import TimeAxis, time_axes
from sqlmine.columns.weighting import Weighting, read_weighting
from sqlmine.hedges import load_vocabulary
from sqlmine.hedges.vocabulary import VocabularyFile
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.snapshot import Snapshot
from sqlmine.source.tables import Source

TargetProfiler = Callable[[Summary, Snapshot], tuple[Snapshot, TargetProfile | None]]
"""Checks and measures a target, and adds any field that this needs to the snapshot."""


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
    target_profile: TargetProfile | None
    """None if the columns are not judged against a target."""
    times: Sequence[TimeAxis]
    """What may order the rows in time, the likeliest first."""
    weighting: Weighting | None = None

    @property
    def source(self) -> Source:
        """The table or query whose rows were profiled."""
        return self.snapshot.source

    @property
    def classes(self) -> Summary | None:
        """The classes by whose counts the columns are judged, if there are any."""
        return self.target_profile.classes if self.target_profile else None

    @property
    def target_reads(self) -> tuple[str, ...]:
        """The names of the columns that the target is, or is computed from."""
        return self.extended.target.reads if self.extended.target else ()

    def column_for(self, option: str, typed: str) -> Summary:
        """The column that an option such as `weight` names."""
        if (name := self.source.column(typed).name) not in self.columns:
            raise SqlmineError(
                Message(
                    "{refused} {name}: its values cannot be compared.",
                    refused=Message.option(option),
                    name=name,
                )
            )
        return self.columns[name]


def profile_source(
    extended: ExtendedSource, snapshot: Snapshot, settings: ProfileSettings, profile_target: TargetProfiler
) -> Profile:
    """Summarise every column, find those that hold amounts as text, and check the target and the weights."""
    source = extended.source
    reads = extended.target.reads if extended.target else ()
    fields = [*snapshot.fields.values(), *([snapshot.target] if snapshot.target else [])]
    sample = Sample(snapshot, fields)
    summaries = summarise(snapshot, fields, sample, exact=settings.counts_all_values)
    target = summaries.pop() if snapshot.target else None
    vocabulary = load_vocabulary(settings.vocabulary)
    snapshot, mixed = find_mixed(snapshot, summaries, vocabulary, settings.numeric, settings.nominal)
    snapshot, target_profile = profile_target(target, snapshot) if target else (snapshot, None)
    classes = target_profile.classes if target_profile else None
    columns = {summary.name: summary for summary in summaries}
    settled = {*mixed, *source.named(settings.nominal), *reads, *snapshot.withheld}
    others = {name: column for name, column in columns.items() if name not in settled}
    required = set(source.named(settings.numeric))
    mixed |= declared_orders(Grouper(snapshot, classes), others, required, vocabulary)
    not_times = {*mixed, *reads, *extended.automatic}
    candidates = [column for name, column in columns.items() if name not in not_times] if classes else []
    snapshot, times = time_axes(snapshot, candidates, sample)
    profile = Profile(extended, snapshot, sample, columns, target, mixed, target_profile, times)
    return profile if settings.weight is None else _weighted(profile, settings.weight, settings.weight_kind)


def _weighted(profile: Profile, typed: str, kind: str | None) -> Profile:
    column = profile.column_for("weight", typed)
    aside = {column.name, *profile.target_reads, *profile.extended.automatic}
    others = [
        other
        for other in profile.columns.values()
        if other.name not in aside and not shapes.names_rows(other)
    ]
    if profile.target:
        others.append(profile.target)
    weighting = read_weighting(profile.snapshot, column, kind, others)
    target_profile = profile.target_profile and profile.target_profile.weighted(profile.snapshot, weighting)
    return replace(profile, weighting=weighting, target_profile=target_profile)
