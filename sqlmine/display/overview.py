"""The overview on a first screen: the columns that matter most, and then the segments."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property

from sqlmine.base.messages import flag
from sqlmine.display.document import (
    Bar,
    Listing,
    ListingRow,
    NumberFormat,
    SectionPart,
    aside,
    count,
    percent,
)
from sqlmine.display.targets.class_names import ClassNames
from sqlmine.display.units import summed_text, target_unit
from sqlmine.engines import Dialect
from sqlmine.model.segments import Effect, Overview, Segment, Segmented, Statistic
from sqlmine.store.schema.segments import effect_records, segment_records
from sqlmine.store.schema.tables import Record
from sqlmine.wording.conditions import Wording

FEW_ROWS = 30
"""With fewer, a segment's rate is often off by over 10 points."""


@dataclass(frozen=True)
class OverviewView:
    """Shows a result's overview. `classes` are all those of its target, as far as they are known."""

    model: Segmented
    overview: Overview
    dialect: Dialect
    classes: Collection[str] = ()
    offered_sql: Callable[[str], str] = str
    """Turns a condition on the rows that were learned from into the one that a reader is given."""

    def parts(self) -> Iterator[SectionPart]:
        """The two listings, and what a reader must know of them."""
        overview = self.overview
        if overview.effects:
            yield self._effect_listing()
        if not overview.segments:
            return
        yield self._segment_listing()
        if any(max(segment.support, self._cases(segment)) < FEW_ROWS for segment in overview.segments):
            yield aside(f"A segment of under {FEW_ROWS} rows may stand out less in new data.")
        if any(segment.only_names_groups for segment in overview.segments):
            yield aside("* It holds for the values that it names, but such values differ as much in general.")
        if self._has_several_classes:
            yield aside(f"For the report on one class, add {flag('positive')} CLASS.")

    def segment_records(self) -> list[Record]:
        """The stored row of each segment, with the number of any rule that it is."""
        records = segment_records(self.overview, self.model)
        segments = self.overview.segments
        return [record | {"rule": segment.rule} for record, segment in zip(records, segments, strict=True)]

    def effect_records(self) -> list[Record]:
        """The stored rows of the columns' effects."""
        return [record for record in effect_records(self.overview, self.model) if record["column_name"]]

    def figure(self, segment: Segment) -> str:
        """A segment's statistic, as it is written."""
        return self._written(segment.figure(self.overview.statistic))

    @cached_property
    def names(self) -> ClassNames:
        """What the classes are called."""
        return ClassNames(
            self.model, self.classes or [str(whole.class_name) for whole in self.overview.wholes]
        )

    @cached_property
    def levels(self) -> NumberFormat:
        """The format of its means or ratios."""
        return NumberFormat.like([segment.level for segment in self._all_segments], target_unit(self.model))

    @cached_property
    def totals(self) -> NumberFormat:
        """The format of its totals."""
        return NumberFormat.like(
            [0, *(segment.numerator for segment in self._all_segments)], target_unit(self.model)
        )

    @property
    def _all_segments(self) -> list[Segment]:
        overview = self.overview
        sides = (side for effect in overview.effects for side in effect.sides)
        return [*overview.wholes, *overview.segments, *sides]

    @property
    def _has_several_classes(self) -> bool:
        return len(self.overview.wholes) > 1

    @cached_property
    def _wording(self) -> Wording:
        return Wording.of_result(self.model)

    def _cases(self, segment: Segment) -> float:
        """How many rows a segment stands for, where a column counts them. Otherwise 0."""
        return segment.denominator if self.model.settings.get("weight_kind") == "count" else 0

    def _written(self, figure: float | None) -> str:
        statistic = self.overview.statistic
        if statistic is Statistic.RATE:
            return percent(figure)
        return self.totals(figure) if statistic is Statistic.TOTAL else self.levels(figure)

    def _effect_listing(self) -> Listing:
        by_class = ["Class"] if self._has_several_classes else []
        title = "Per row" if self._compares_rows else self.overview.statistic.capitalize()
        header = ["What matters most", "", *by_class, title, "Against"]
        rows = [ListingRow(self._effect_cells(effect, len(header))) for effect in self.overview.effects]
        return Listing(header, rows, [len(header) - 2])

    def _effect_cells(self, effect: Effect, columns: int) -> list[str]:
        if not effect.sides:
            return [effect.column, "only together with other columns", *[""] * (columns - 2)]
        first, *others = effect.sides
        by_class = [str(first.class_name)] if self._has_several_classes else []
        against = "; ".join(f"{self._side_figure(side)} for {self._side_words(side)}" for side in others)
        return [effect.column, self._side_words(first), *by_class, self._side_figure(first), against]

    @cached_property
    def _compares_rows(self) -> bool:
        """Whether a sum's effects are means. Totals of unequal groups say little, unless they are losses."""
        overview = self.overview
        whole = overview.wholes[0].numerator
        are_losses = all(effect.sides[0].numerator * whole < 0 for effect in overview.effects if effect.sides)
        return overview.statistic is Statistic.TOTAL and not are_losses

    def _side_figure(self, side: Segment) -> str:
        return self.levels(side.level) if self._compares_rows else self.figure(side)

    def _side_words(self, side: Segment) -> str:
        return self._wording.values_of(side.conditions[0]) if side.conditions else "others"

    def _segment_listing(self) -> Listing:
        overview = self.overview
        rows = [self._segment_row(self._segment_words(segment), segment) for segment in overview.segments]
        if overview.rest:
            rows.append(self._segment_row("all other rows", overview.rest))
        gathered = {segment.class_name for segment in overview.segments}
        rows += [
            self._segment_row("nowhere in particular: all rows", whole)
            for whole in overview.wholes
            if whole.class_name not in gathered
        ]
        names = list(self._segment_cells(overview.segments[0]))
        numbers = [place for place, name in enumerate(names, 1) if name != "Class"]
        bar_title = overview.statistic.capitalize()
        if self._has_several_classes or overview.statistic is Statistic.TOTAL:
            return Listing([self._heading, *names], rows, numbers, bar_title=bar_title)
        [whole] = overview.wholes
        bar_title += f". Dashed: the average, {self.figure(whole)}"
        return Listing([self._heading, *names], rows, numbers, whole.level, bar_title)

    @property
    def _heading(self) -> str:
        overview = self.overview
        are_high = {segment.excess(overview.whole(segment)) > 0 for segment in overview.segments}
        if overview.statistic is Statistic.RATE:
            subject = f'"{self.names.of(str(overview.wholes[0].class_name))}"'
            subject = "each class" if self._has_several_classes else subject
            return f"Where {subject} is {'most' if True in are_high else 'least'} common"
        ways = " or ".join(way for way, is_high in (("high", True), ("low", False)) if is_high in are_high)
        return f"Where {self.model.target} is {ways}"

    def _segment_words(self, segment: Segment) -> str:
        words = self._wording.plain(segment.conditions, groups=True)
        if segment.rule:
            order = ", if no earlier rule matches" if segment.follows_rules else ""
            return f"rule {segment.rule}: {words}{order}"
        if segment.only_names_groups:
            return f"{words} *"
        return f"{words} (could be chance)" if segment.could_be_chance else words

    def _segment_row(self, words: str, segment: Segment) -> ListingRow:
        return ListingRow(
            [words, *self._segment_cells(segment).values()],
            is_muted=not segment.conditions or segment.could_be_chance,
            bar=Bar(0, segment.figure(self.overview.statistic) or 0),
            sql=self.offered_sql(self.model.segment_sql(segment, self.dialect))
            if segment.conditions
            else None,
        )

    def _segment_cells(self, segment: Segment) -> dict[str, str]:
        """By their titles, the figures of a segment."""
        overview, statistic = self.overview, self.overview.statistic
        cells = {"Rows": count(segment.support)}
        if self._has_several_classes:
            cells["Class"] = str(segment.class_name)
        cells[statistic.capitalize()] = self.figure(segment)
        if any(other.held_out is not None for other in overview.segments):
            cells["Unseen"] = self._written(segment.held_out) if segment.conditions else ""
        cells |= self._stake_cells(segment, overview.whole(segment))
        if segment.summed is not None:
            cells[f"Total {self.model.settings['sum']}"] = summed_text(
                self.model, segment.summed, overview.wholes[0].summed
            )
        return cells

    def _stake_cells(self, segment: Segment, whole: Segment) -> dict[str, str]:
        statistic = self.overview.statistic
        if statistic is Statistic.RATE:
            share = percent(self.overview.share(segment), 0)
            if self._has_several_classes or self.model.is_weighted:
                return {"Of the class" if self._has_several_classes else "Of all cases": share}
            return {f"Of all {count(whole.numerator)}": f"{count(segment.numerator)} ({share})"}
        if statistic is Statistic.TOTAL:
            return {"Per row": self.levels(segment.level)}
        if statistic is Statistic.RATIO:
            return {"At stake": self.totals(segment.excess(whole), "+")}
        numerators = [other.numerator for other in self._all_segments]
        # Gains and losses add up to something. Prices or ages do not.
        if min(numerators) < 0 < max(numerators):
            return {"Total": self.totals(segment.numerator)}
        difference = None if segment.level is None or whole.level is None else segment.level - whole.level
        return {"Vs. average": self.levels(difference, "+")}
