"""The candidates of each related table, and the choice of those that are computed for all rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sqlmine.base.arrays import Integers
from sqlmine.base.errors import match_name
from sqlmine.base.limits import MAX_COLUMNS
from sqlmine.base.significance import DETAIL_NATS
from sqlmine.base.values import ValueType
from sqlmine.source.derived import ChildAggregates
from sqlmine.source.derived.measures import Function, Measure
from sqlmine.source.extended import ExtendedSource
from sqlmine.source.features import screen
from sqlmine.source.features.candidates import Candidate, Candidates, Tier
from sqlmine.source.features.samples import drawn_sql
from sqlmine.source.features.screen import Coded, Screen
from sqlmine.source.features.walk import Branch
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.recipe import Recipe
from sqlmine.source.snapshot import LABEL, Snapshot

MOST_ROWS = 12_000
FEWEST_ROWS = 1_500
MOST_WORK = 300_000_000
"""The sample is smaller if its rows' related rows times their candidates would exceed this."""
MOST_TOGETHER = 24
MOST_ALONE = 16
"""So many are chosen for what each adds, and so many alone: a leak among the first hides all others."""


@dataclass(frozen=True)
class Offer:
    """A branch with its candidates, by the names of their columns."""

    branch: Branch
    candidates: Mapping[str, Candidate]
    notes: Sequence[str] = ()

    @classmethod
    def of(cls, candidates: Candidates, names: ColumnNames) -> Self:
        """Give each candidate a free name."""
        contents = candidates.contents
        branch = contents.branch
        notes = [
            f"{branch.name}.{name} is left out: it is a total as of today, so it counts later rows."
            for name in contents.running_totals
        ]
        return cls(
            branch, {names.new(branch.name, candidate.name): candidate for candidate in candidates}, notes
        )

    @property
    def basic(self) -> set[str]:
        """The names of the candidates that are computed in any case."""
        return {name for name, candidate in self.candidates.items() if candidate.tier is Tier.BASIC}

    def measures(self, names: Collection[str]) -> dict[str, Measure]:
        """The measures of those of its candidates that have these names."""
        return {name: candidate.measure for name, candidate in self.candidates.items() if name in names}

    def aggregates(self, names: Collection[str]) -> ChildAggregates:
        """The addition of those measures."""
        return self.branch.aggregates.measuring(self.measures(names))


@dataclass(frozen=True)
class FeatureOptions:
    """What the user's options say of the candidates."""

    named: Collection[str] = ()
    """All that the options call columns. A candidate that is named is computed."""
    excluded: Collection[str] = ()
    keeps_all: bool = False
    may_fetch: bool = True
    """Whether a sample may leave the source's engine."""


def chosen_features(
    extended: ExtendedSource, offers: Sequence[Offer], options: FeatureOptions
) -> tuple[set[str], list[str]]:
    """The names of the candidates to compute for all rows, and notes on the choice.

    `extended` has the target, and all that the offers read.
    """
    notes = [note for offer in offers for note in offer.notes]
    tiers = {name: candidate.tier for offer in offers for name, candidate in offer.candidates.items()}
    named = {match_name(typed, tiers) for typed in options.named}
    read = extended.target.reads if extended.target else ()
    required = {name for name, tier in tiers.items() if tier is Tier.BASIC or name in named or name in read}
    others = sorted((name for name in tiers if name not in required), key=tiers.__getitem__)
    if options.keeps_all or not options.may_fetch:
        room = max(MAX_COLUMNS // 2 - len(extended.source.columns) - len(required), 0)
        return required.union(
            [name for name in others if options.keeps_all or tiers[name] is Tier.PLAIN][:room]
        ), notes
    if not others:
        return required, notes
    excluded = {match_name(typed, tiers) for typed in options.excluded}
    sample = _Sample(extended, offers)
    screened = sample.screened({name for name in tiers if name not in excluded}, required)
    tables = ", ".join(offer.branch.name for offer in offers)
    note = (
        f"{len(others):,} further features of {tables} were tried on {sample.size:,} rows,"
        f" and {len(screened) or 'none'} beat chance."
    )
    return required | screened, [*notes, note]


class _Sample:
    """Some of the rows with their target, for which all the candidates can be fetched."""

    def __init__(self, extended: ExtendedSource, offers: Sequence[Offer]) -> None:
        assert extended.target is not None
        self._extended = extended
        self._offers = offers
        self._engine = extended.source.engine
        self._rows_sql = self._drawn_rows()
        dialect = self._engine.dialect
        target = extended.target
        reads = list(dict.fromkeys(name for offer in offers for name in offer.branch.aggregates.reads))
        self._time = extended.cutoff.column if extended.cutoff else None
        times = [extended.source.column(self._time)] if self._time else []
        label = dialect.value(target.sql, target.type)
        items = [
            self._fetched(label, target.type),
            *(self._fetched(dialect.quote(time.name), time.type) for time in times),
            *(dialect.text(dialect.quote(name)) for name in reads),
        ]
        filtering = extended.backtest.reads if extended.backtest else []
        rows = self._with(
            extended.recipe, [*target.reads, *reads, *filtering, *(time.name for time in times)]
        )
        if extended.backtest:
            rows = extended.backtest.kept_rows(dialect, rows)
        fetched = self._engine.rows(
            f"SELECT {', '.join(items)} FROM ({rows}) AS drawn WHERE {label} IS NOT NULL"
        )
        self.size = len(fetched)
        columns = list(zip(*fetched, strict=True)) or [()] * len(items)
        self._target = columns[0]
        self._periods = [Coded(screen.ranges(np.array(columns[1], float)), True, None)] if times else []
        self._keys = dict(zip(reads, columns[1 + len(times) :], strict=True))

    def screened(self, names: Collection[str], required: Collection[str]) -> set[str]:
        """Those of the named candidates that pay, beyond the `required` ones and beyond telling the time."""
        assert self._extended.target is not None
        targets = screen.outcomes(self._target, is_ordered=self._extended.target.type.is_ordered)
        if not targets:
            return set()
        columns = list(self._periods)
        subjects: list[tuple[str, object]] = [("", None)] * len(columns)
        for offer in self._offers:
            for name, levels in self._levels(offer, names):
                _, measure, tier = offer.candidates[name]
                surcharge = None if name in required else DETAIL_NATS * (tier - Tier.PLAIN)
                columns.append(Coded(levels, measure.type.is_number, surcharge))
                subjects.append((name, (offer.branch.name, measure.inputs)))
        chooser = Screen(columns, targets, list(map(screen.groups, self._keys.values())))
        settled = range(len(self._periods))
        together = [choice.place for choice in chooser.together(MOST_TOGETHER, settled)]
        # By itself, a count of different values mostly restates the count of rows, at a far higher cost.
        distinct_counts = {
            name
            for offer in self._offers
            for name, candidate in offer.candidates.items()
            if candidate.measure.function is Function.DISTINCT
        }
        alone: dict[object, int] = {}
        for place in chooser.alone(settled):
            if subjects[place][0] not in distinct_counts:
                alone.setdefault(subjects[place][1], place)
            if len(alone) == MOST_ALONE:
                break
        return {subjects[place][0] for place in (*together, *alone.values())}

    def _levels(self, offer: Offer, names: Collection[str]) -> Iterator[tuple[str, Integers]]:
        """The levels of an offer's candidates in the sampled rows, from one scan of its table."""
        dialect = self._engine.dialect
        aggregates, _ = offer.aggregates(names).fitted(self._extended.source)
        recipe = Recipe((*self._extended.recipe.leading_to(aggregates.reads, ()).additions, aggregates))
        keys = [dialect.text(dialect.quote(name)) for name in aggregates.reads]
        items = ", ".join([*keys, *map(dialect.quote, aggregates.adds)])
        fetched = self._engine.rows(f"SELECT {items} FROM ({self._with(recipe, aggregates.adds)}) AS drawn")
        by_key = {tuple(row[: len(keys)]): row[len(keys) :] for row in fetched}
        # A query may give other rows each time that it runs.
        absent = (None,) * len(aggregates.adds)
        rows = (
            by_key.get(key, absent)
            for key in zip(*(self._keys[name] for name in aggregates.reads), strict=True)
        )
        for (name, measure), values in zip(aggregates.measures.items(), zip(*rows, strict=True), strict=True):
            yield (
                name,
                screen.ranges(np.array(values, float))
                if measure.type.is_number
                else screen.categories(values),
            )

    def _with(self, recipe: Recipe, names: Collection[str]) -> str:
        """A query for the sampled rows with some columns of a recipe."""
        additions = (
            replace(addition, is_for_few_rows=True) if isinstance(addition, ChildAggregates) else addition
            for addition in recipe.leading_to(names, ()).additions
        )
        return Recipe(tuple(additions)).sql(self._engine.dialect, self._rows_sql)

    def _fetched(self, sql: str, value_type: ValueType) -> str:
        dialect = self._engine.dialect
        return dialect.position(sql, value_type) if value_type.is_ordered else dialect.text(sql)

    def _drawn_rows(self) -> str:
        """A query for a sample of the user's own rows. A backtest takes each of them at every cutoff."""
        extended = self._extended
        table = extended.original
        target = extended.target
        assert target is not None
        work = sum(offer.branch.rows_each * len(offer.candidates) for offer in self._offers)
        size = int(np.clip(MOST_WORK / max(work, 1), FEWEST_ROWS, MOST_ROWS))
        if backtest := extended.backtest:
            size = int(size / len(backtest.cutoffs) / backtest.kept_share)
        if not table.has_more_rows(size):
            return table.sql
        is_own = {*target.reads} <= {*table.names}
        rows = Snapshot.of(table, target if is_own else None)
        class_rows = rows.counted().class_rows if is_own and not target.type.is_float else None
        drawn = drawn_sql(
            self._engine.dialect, rows.identity, size, table.count(), rows.expressions[LABEL], class_rows
        )
        return f"SELECT * FROM ({table.sql}) AS source WHERE {drawn}"
