"""One dependency's poll: each group's usual value, who dissents, and whether that looks like slips."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlmine.base import naming
from sqlmine.base.arrays import Floats, Integers, Mask
from sqlmine.base.significance import SYSTEMATIC_NATS
from sqlmine.checks.codes import CodedRows
from sqlmine.columns import shapes
from sqlmine.columns.exact import EVIDENCE_BITS
from sqlmine.data.agreement import Agreement
from sqlmine.reducts.dependencies.cells import Cells

MOST_ERROR = 0.08
"""The greatest share of a dependency's tests that may fail, if it is to outvote a cell."""
MOST_SWAPS = 0.035
"""The same, among the values that are no typos."""
LEAST_MU = 0.85
FEWEST_GROUPS = 3
FEW_GAPS = 0.05
"""If the left side names no thing, more gaps than this have a cause of their own."""
LOOSE_ERROR = 0.55
"""The greatest share of its tests that may fail, if it is only to show where a text is missing."""
LOOSE_CHANCE = 0.05
"""For that, any two of the texts must be this unlikely to agree."""
MOST_FORETOLD = 1 / 3
"""If another column tells more of the dissenting rows, the left side is not the whole story."""
LUCKY_TWINS = 3
"""So many slips may happen to repeat another."""
FEW_GROUPS = 0.02
"""A text that is fixed in all but this share of the groups should be so in those too."""
NO_VALUE = -1


@dataclass(frozen=True)
class Poll:
    """The dependency `left` → `right` among the rows that have a value on both sides."""

    rows: CodedRows
    left: tuple[int, ...]
    right: int

    @cached_property
    def key(self) -> Integers:
        """Each row's group."""
        return self.rows.key(self.left)

    @cached_property
    def has_group(self) -> Mask:
        """The rows with all of the left side."""
        has_group: Mask = np.all([self.rows.is_known[place] for place in self.left], axis=0)
        return has_group

    @cached_property
    def _known_rows(self) -> Integers:
        return np.flatnonzero(self.has_group & self.rows.is_known[self.right])

    @cached_property
    def cells(self) -> Cells:
        """The rows of each value in each group."""
        return self.rows.cells(self.key, self.right, self._known_rows)

    @cached_property
    def agreement(self) -> Agreement:
        """How far the left side determines the right."""
        return self.cells.agreement()

    @cached_property
    def _alone(self) -> Agreement:
        return _without_left(self.cells.value, self.cells.rows)

    @property
    def weight(self) -> float:
        """How surprising a failed test is. Few tests cannot show that failures are rare."""
        return math.log((self.agreement.tests + 2) / (self.agreement.violations + 1))

    def beats_chance(self, tried: int) -> bool:
        """Whether so many tests pass that none of the dependencies tried would do so by chance."""
        if not self.agreement.tests:
            return False
        return self.agreement.evidence_bits(self._alone) >= EVIDENCE_BITS + 2 * math.log2(tried)

    @cached_property
    def is_established(self) -> Mask:
        """For each code of the right side, whether it is the usual value of a group of several rows."""
        cells = self.cells
        is_established = np.zeros(self.rows.distinct(self.right), bool)
        is_established[cells.value[cells.is_usual & (cells.rows > 1)]] = True
        return is_established

    @cached_property
    def is_tight(self) -> bool:
        """Whether it fails seldom, in small groups as in large, and far less often than by chance."""
        cells = self.cells
        tests, failures = cells.size - 1, cells.size - cells.modal_rows
        if self.agreement.error > MOST_ERROR or np.count_nonzero(tests) < FEWEST_GROUPS:
            return False
        if np.mean(failures[tests > 0] / tests[tests > 0]) > MOST_ERROR:
            return False
        # Typos would hide how well the real values are determined.
        is_real = (
            self.is_established | (np.bincount(cells.value, cells.rows, len(self.is_established)) > 2)
        )[cells.value]
        values, rows = cells.value[is_real], cells.rows[is_real]
        real = Cells.of(cells.group[is_real], values, rows).agreement()
        if real.error > MOST_SWAPS or real.mu_plus(_without_left(values, rows)) < LEAST_MU:
            return False
        largest = tests.argmax()
        expected = (
            tests[largest] * (failures.sum() - failures[largest]) / max(tests.sum() - tests[largest], 1)
        )
        return bool(failures[largest] > expected / 10 or expected < SYSTEMATIC_NATS)

    @property
    def shows_gaps(self) -> bool:
        """Whether a row without a value is odd, if the others of its group have one."""
        if len(self.left) > 1:
            return False
        is_text = self.rows.columns[self.right].column.type.is_text
        is_loose = is_text and self.agreement.error <= LOOSE_ERROR and self.chance <= LOOSE_CHANCE
        is_gap = (self.usual != NO_VALUE) & ~self.rows.is_known[self.right]
        most_gaps = self.agreement.rows * (1 if self.names_things else FEW_GAPS)
        return (self.is_tight or is_loose) and self.rows.copies[is_gap].sum() <= most_gaps

    @property
    def names_things(self) -> bool:
        """Whether the left side is of labels. Two rows may share a measurement or a time by chance."""
        columns = (self.rows.columns[place].column for place in self.left)
        return all(
            (column.type.is_text and not shapes.is_time_as_text(column)) or naming.names_label(column.name)
            for column in columns
        )

    @property
    def chance(self) -> float:
        """The chance that any two rows agree on the right side."""
        return self._alone.pdep

    @cached_property
    def is_dissent(self) -> Mask:
        """The cells that the usual value of their group outnumbers."""
        has_usual = np.zeros(len(self.cells.size), bool)
        has_usual[self.cells.group[self.cells.is_usual]] = True
        is_dissent: Mask = has_usual[self.cells.group] & ~self.cells.is_usual
        return is_dissent

    @cached_property
    def _expected_rows(self) -> Floats:
        """For each dissenting cell, a generous estimate of the rows that independent slips would give it."""
        cells, is_dissent = self.cells, self.is_dissent
        rows, value = cells.rows[is_dissent], cells.value[is_dissent]
        by_value = np.bincount(value, rows)
        share_elsewhere = (by_value[value] - rows) / np.maximum(rows.sum() - rows, 1)
        share = np.maximum(share_elsewhere, 1 / max(int(np.count_nonzero(by_value)) - 1, 1))
        size, modal_rows = (figure[cells.group[is_dissent]] for figure in (cells.size, cells.modal_rows))
        slips_elsewhere = self.agreement.violations - (size - modal_rows)
        expected: Floats = 2 * size * share * (slips_elsewhere + 1) / (self.agreement.rows - size + 1)
        return expected

    @cached_property
    def is_systematic(self) -> Mask:
        """The dissenting cells that have far more rows than slips would give them."""
        expected = self._expected_rows

        def nats(rows: Integers | int) -> Floats:
            return np.where(rows > expected, rows * np.log(rows / expected) - rows + expected, 0)

        is_systematic = np.zeros(len(self.is_dissent), bool)
        is_systematic[self.is_dissent] = nats(self.cells.rows[self.is_dissent]) - nats(1) > SYSTEMATIC_NATS
        return is_systematic

    @property
    def is_nearly_exact(self) -> bool:
        """Whether a text is fixed in nearly every group, so that even a systematic exception is odd."""
        cells = self.cells
        is_text = self.rows.columns[self.right].column.type.is_text
        split = np.unique(cells.group[self.is_systematic | ~cells.is_usual & (cells.rows > 1)])
        return is_text and len(split) <= FEW_GROUPS * int(np.count_nonzero(cells.size > 1))

    @property
    def systematic_share(self) -> float:
        """How much of the dissent is systematic: in single cells, or as a few rows too many in each."""
        rows = self.cells.rows[self.is_dissent & ~self.is_systematic]
        expected = self._expected_rows[~self.is_systematic[self.is_dissent]]
        surplus = np.maximum(rows - 1 - expected, 0).sum() - LUCKY_TWINS
        return float(
            max(self.is_systematic.sum() / max(self.is_dissent.sum(), 1), surplus / max(rows.sum(), 1))
        )

    def is_dissent_foretold(self) -> bool:
        """Whether another column tells which rows dissent, as it would not tell slips."""
        dissents = self.of_rows(self.is_dissent)
        dissenters = np.flatnonzero(dissents)
        tested = (self.usual != NO_VALUE) & self.rows.is_known[self.right]
        for place in {*range(len(self.rows.columns))} - {*self.left, self.right}:
            codes = self.rows.codes[place]
            peers, dissenting = (
                np.bincount(codes, among)[codes[dissenters]] - 1 for among in (tested, dissents)
            )
            if np.count_nonzero(2 * dissenting > peers) > MOST_FORETOLD * len(dissenters):
                return True
        return False

    def of_groups(self, figure: Integers, default: int) -> Integers:
        """For each row, a figure of its group's usual cell, if that has several rows."""
        cells = self.cells
        leads = cells.is_usual & (cells.rows > 1)
        by_key = np.full(self.key.max() + 1, default, np.int32)
        by_key[self.key[self._known_rows[cells.example[leads]]]] = figure[leads]
        return np.where(self.has_group, by_key[self.key], default)

    @property
    def usual(self) -> Integers:
        """The usual value of each row's group, or NO_VALUE."""
        return self.of_groups(self.cells.value, NO_VALUE)

    def of_rows(self, is_chosen: Mask) -> Mask:
        """The rows of some cells."""
        width = self.rows.distinct(self.right)
        cell = self.key.astype(np.int64) * width + self.rows.codes[self.right]
        return np.isin(cell, cell[self._known_rows[self.cells.example[is_chosen]]])


def _without_left(values: Integers, rows: Integers) -> Agreement:
    return Cells.of(np.zeros(len(values), np.int64), values, rows).agreement()
