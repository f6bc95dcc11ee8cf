"""The SQL that names the blocks of a scorecard which count most for a row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from sqlmine.base.text import number_text
from sqlmine.base.values import ValueType
from sqlmine.engines import Dialect
from sqlmine.model.blocks import Block
from sqlmine.model.conditions import Columns
from sqlmine.model.lines import Line
from sqlmine.source.tables import OWN_PREFIX

REASONS = 3
ABOVE, BELOW, UNKNOWN = 1, 2, 2
"""Among a block's prefixes, from 1: above the mean, below it, and what an unknown value adds."""
TEXTS_PER_BLOCK = 4
STRENGTH_STEPS = 10**12
PLAIN_DIGITS = 11
"""A reason with points beyond these, before or after the decimal point, has only their sign."""


@dataclass(frozen=True)
class Reasons:
    """Writes a row's strongest blocks, each with its points against the average row.

    A block's key is an integer: the size of those points, and in its last digits the place of its words.
    """

    base: Line
    blocks: Sequence[Block]
    prefixes: Sequence[str]
    """TEXTS_PER_BLOCK texts for each block: see `wording.models`."""
    in_percent: bool
    """Whether points are logarithms, which are written as a change in percent."""
    dialect: Dialect

    def added_to(self, relation: str, columns: Columns) -> tuple[str, str]:
        """The relation with a row's strongest keys, and the text that names their blocks."""
        dialect = self.dialect
        if not self.blocks:
            return relation, dialect.unbounded_text(dialect.string(""))
        deviations = {
            f"{OWN_PREFIX}block_{place}": block.deviation_sql(dialect, columns)
            for place, block in enumerate(self.blocks)
        }
        keys = {
            f"{points}_key": self._key_sql(place, points, columns) for place, points in enumerate(deviations)
        }
        relation = self._adding(self._adding(relation, deviations), keys)
        reasons = []
        last = ""
        for rank in range(min(REASONS, len(keys))):
            weaker = [f"CASE WHEN {name} < {last} THEN {name} ELSE 0 END" if last else name for name in keys]
            last = f"{OWN_PREFIX}reason_{rank}"
            relation = self._adding(relation, {last: dialect.greatest(weaker)})
            reasons.append(self._reason_sql(last, "; " if rank else ""))
        return relation, dialect.unbounded_text(dialect.concatenated(reasons))

    @cached_property
    def _largest(self) -> float:
        return max(block.reach for block in self.blocks)

    @cached_property
    def _decimals(self) -> int:
        """Those of the base and the tests, and at least enough for two digits of the largest points."""
        if self.in_percent:
            return max(-1 - math.floor(math.log10(self._largest)), 0)
        tests = (line for block in self.blocks for line in block.lines if not line.slope)
        steps = (Decimal(number_text(line.points)).normalize() for line in (self.base, *tests))
        return max(
            *(-int(step.as_tuple().exponent) for step in steps), 1 - math.floor(math.log10(self._largest)), 0
        )

    def _key_sql(self, place: int, points: str, columns: Columns) -> str:
        dialect, block = self.dialect, self.blocks[place]
        size = dialect.floor(
            f"ABS({points}) * {dialect.double(STRENGTH_STEPS / self._largest)} + {dialect.double(0.5)}"
        )
        words = f"{TEXTS_PER_BLOCK * place} + CASE WHEN {points} > 0 THEN {ABOVE} ELSE {BELOW} END"
        if block.lines[0].averages:
            words += f" + CASE WHEN {block.lines[0].known_sql(dialect, columns)} THEN 0 ELSE {UNKNOWN} END"
        return f"{size} * {len(self.prefixes) + 1} + {words}"

    def _reason_sql(self, key: str, separator: str) -> str:
        """The text for a key. It is empty where the points would be written as 0."""
        dialect = self.dialect
        texts = ["", *(separator + prefix for prefix in self.prefixes)]
        place = dialect.remainder_sql.format(key, len(texts))
        size = f"{dialect.divide(key, len(texts))} * {dialect.double(self._largest / STRENGTH_STEPS)}"
        if self.in_percent:
            side = dialect.remainder_sql.format(place, 2)
            size = f"ABS(EXP(CASE WHEN {side} = {ABOVE} THEN 1 ELSE -1 END * {size}) - 1) * 100"
        is_plain = self._decimals <= PLAIN_DIGITS and self._largest < 10**PLAIN_DIGITS
        parts = [
            dialect.nth([dialect.literal(text, ValueType.TEXT) for text in texts], f"({place} + 1)"),
            dialect.fixed_point(size, self._decimals) if is_plain else dialect.string(""),
            dialect.literal("%)" if self.in_percent else ")", ValueType.TEXT),
        ]
        # A line without a mean is named as soon as it adds anything.
        unit = self._largest / STRENGTH_STEPS if self.base.mean_points is None else 10.0**-self._decimals
        least = dialect.double(unit / 2)
        return f"CASE WHEN {size} < {least} THEN {dialect.string('')} ELSE {dialect.concatenated(parts)} END"

    def _adding(self, relation: str, columns: dict[str, str]) -> str:
        added = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
        return f"(SELECT *, {added} FROM {relation}{self.dialect.fence_sql}) AS explained"
