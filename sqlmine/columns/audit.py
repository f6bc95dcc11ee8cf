"""The leak audit: signs that a column is only filled in once the target is known."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from sqlmine.base.arrays import Floats
from sqlmine.base.messages import flag
from sqlmine.base.significance import PURE_ROWS_LEVEL
from sqlmine.columns.class_counts import FEWEST_GROUPS, gives_away
from sqlmine.columns.clustering import design_effect
from sqlmine.columns.profiling import Profile
from sqlmine.columns.roles import ColumnRoles, Role
from sqlmine.columns.summaries import common_values
from sqlmine.engines import Dialect
from sqlmine.engines.steps import Steps, select_lines
from sqlmine.source.snapshot import LABEL, Field

STANDS_OUT = 0.1
"""A suspect's AUC is at least the target's `leak_auc`, and this much above the median of the next best."""
PURE = 0.98
BESIDE_PURE = 0.5
"""A suspect has a level that is PURE in a rarer class, beside one with at most this share of it."""
FEWEST_PURE_ROWS = 10
MOST_SUSPECTS = 3
MOST_ALIKE = 2 * MOST_SUSPECTS
"""Where more columns than this tell the target, that is the table's nature and no leak."""
FEW_CLASSES = 5
"""Among more classes than this, it is usual for a level to mark one of them."""
FEWEST_UNLABELLED = 5
NULL_WITH_TARGET = 0.8
NULL_WITHOUT = 0.01
"""A suspect is NULL in NULL_WITH_TARGET of the unlabelled rows, and in at most this share of the others."""


@dataclass(frozen=True)
class LevelCounts:
    """A column's rows by level and class. Both have shape (levels, classes)."""

    ordered: Floats
    unordered: Floats
    """NULL, and categories."""

    @property
    def levels(self) -> Floats:
        """The rows of all levels by class, with the ordered levels first."""
        return np.concatenate([self.ordered, self.unordered])


@dataclass(frozen=True)
class _PureLevel:
    """A level of a column whose rows nearly all have one of the rarer classes."""

    column: str
    rows: float
    label: str
    is_range: bool

    @property
    def sign(self) -> str:
        return f"marks {self.rows:,.0f} rows that are nearly all '{self.label}', unlike the rows beside them"


def audit(roles: ColumnRoles, by_level: Mapping[str, LevelCounts], classes: Sequence[str]) -> ColumnRoles:
    """Add each column's AUC by itself, where it is known, and a warning to every suspect.

    A sign that a true cause often shows too is no warning, and gets only a note.
    """
    effects = {name: design_effect(roles.evidence.clusterings, {name: 1}) for name in by_level}
    auc_alone = {name: gives_away(counts.levels, effects[name]) for name, counts in by_level.items()}
    target = roles.profile.target_profile
    assert target is not None
    pure = _largest_pure(by_level, effects, classes) if target.purity_is_suspect else []
    is_unusual = len(classes) <= FEW_CLASSES and len({level.column for level in pure}) <= MOST_ALIKE
    records = [level for level in pure if is_unusual and _may_record_outcome(roles.profile, level)]
    suspects = {level.column: level.sign for level in records[:MOST_SUSPECTS]}
    suspects |= _nearly_telling(auc_alone, target.leak_auc)
    noted = {level.column: level.sign for level in pure[:MOST_SUSPECTS]}
    noted |= _nearly_telling(auc_alone, target.strong_auc)
    auc_alone = {**roles.evidence.lookups, **auc_alone}
    extended = roles.profile.extended
    if extended.backtest:
        # What is derived ends at the cutoff, and looking a row up by its parent would see its future.
        auc_alone = {name: area for name, area in auc_alone.items() if name in by_level}
        suspects = {name: why for name, why in suspects.items() if name not in extended.known_at_cutoff}
        noted = {name: why for name, why in noted.items() if name not in extended.known_at_cutoff}
    warnings = [
        *suspects.items(),
        *((name, "is NULL just where the target is") for name in _null_with_target(roles)),
        *(
            (name, f"is later than {extended.moment} in {_percent(share)} of the rows")
            for name, share in extended.later.items()
            if roles.columns[name].used or not extended.backtest
        ),
    ]
    for name, column in roles.columns.items():
        reasons = [
            warning for suspect, warning in warnings if suspect == name and column.role is not Role.TARGET
        ]
        roles = roles.updating(name, auc_alone=auc_alone.get(name), warning="; ".join(reasons) or None)
    signs = [f"{name} {why}" for name, why in noted.items() if not roles.columns[name].warning]
    if not signs:
        return roles
    return roles.noting(
        f"{'; '.join(signs)}. A strong cause can do that."
        f" Leave a column out with {flag('exclude')} if it is only known after the outcome."
    )


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"


def _nearly_telling(auc_alone: Mapping[str, float], least: float) -> Iterator[tuple[str, str]]:
    for name in sorted(auc_alone, key=lambda name: -auc_alone[name])[:MOST_SUSPECTS]:
        others = sorted((score for other, score in auc_alone.items() if other != name), reverse=True)
        # A leak may have a few companions, but not a whole table of columns that are nearly as telling.
        if others and auc_alone[name] >= max(least, median(others[: MOST_ALIKE + 1]) + STANDS_OUT):
            yield name, f"nearly tells the target by itself (AUC {auc_alone[name]:.2f})"


def _largest_pure(
    by_level: Mapping[str, LevelCounts], effects: Mapping[str, float], classes: Sequence[str]
) -> list[_PureLevel]:
    """Each column's largest pure range, and its largest other pure level. The largest come first."""
    largest: dict[tuple[str, bool], _PureLevel] = {}
    for name, counts in by_level.items():
        for rows, label, is_range in sorted(_pure_levels(counts, effects[name])):
            largest[name, is_range] = _PureLevel(name, rows, classes[label], is_range)
    return sorted(largest.values(), key=lambda level: -level.rows)


def _may_record_outcome(profile: Profile, level: _PureLevel) -> bool:
    """Whether a pure level looks like a record of the outcome, and not like the far end of a cause.

    A measure that records the outcome has a default, such as a refund of 0. The class then has nearly all the
    rows with that value, or nearly all those without it.
    """
    column = profile.columns[level.column]
    if not level.is_range or column.groups <= FEWEST_GROUPS:
        return True
    snapshot = profile.snapshot
    dialect = snapshot.engine.dialect
    field, target = column.field, snapshot.target
    assert target is not None
    [commonest] = common_values(snapshot, [field], 1)[field]
    steps = Steps()
    flags = {
        "is_default": _is_value_sql(dialect, field, commonest.text),
        "is_class": _is_value_sql(dialect, target, level.label),
    }
    present = f"{snapshot.over(field, target)} WHERE {field.sql} IS NOT NULL"
    flagged = steps.add("flagged", *select_lines(flags, present))
    sides = snapshot.engine.rows(
        steps.query("SELECT COUNT(*), SUM(is_class)", f"FROM {flagged}", "GROUP BY is_default")
    )
    return any(rows >= FEWEST_PURE_ROWS and int(of_class) >= PURE * rows for rows, of_class in sides)


def _is_value_sql(dialect: Dialect, field: Field, text: str) -> str:
    return f"CASE WHEN {dialect.index_in(field.sql, [text], field.type)} IS NULL THEN 0 ELSE 1 END"


def _pure_levels(counts: LevelCounts, effect: float) -> Iterator[tuple[float, int, bool]]:
    """The rows and class of each level that is pure in a rarer class, and whether it is a range.

    Those beside it must be far from pure: along most causes, the class rate changes gradually.
    """
    if len(counts.unordered) > FEWEST_GROUPS:
        return
    levels = counts.levels
    totals = levels.sum(axis=0)
    for place, level in enumerate(levels):
        label = int(level.argmax())
        rows = float(level.sum())
        if label == totals.argmax() or rows < FEWEST_PURE_ROWS or level[label] < PURE * rows:
            continue
        is_sharp = all(
            neighbour[label] <= BESIDE_PURE * neighbour.sum() for neighbour in _beside(counts, place, label)
        )
        if is_sharp and (totals[label] / totals.sum()) ** (rows / effect) < PURE_ROWS_LEVEL:
            yield rows, label, place < len(counts.ordered)


def _beside(counts: LevelCounts, place: int, label: int) -> list[Floats]:
    """A range's neighbours. A category has none, so it is compared with all others that are not pure."""
    neighbours = [counts.ordered[near] for near in (place - 1, place + 1) if 0 <= near < len(counts.ordered)]
    if place < len(counts.ordered) and neighbours:
        return neighbours
    large = (level for level in counts.unordered if level.sum() >= FEWEST_PURE_ROWS)
    rest = counts.levels.sum(axis=0) - counts.levels[place]
    return [rest, *(level for level in large if level[label] < PURE * level.sum())]


def _null_with_target(roles: ColumnRoles) -> list[str]:
    snapshot = roles.profile.snapshot
    full = [column for column in roles.kept if column.missing <= NULL_WITHOUT * snapshot.rows]
    if snapshot.skipped_rows < FEWEST_UNLABELLED or not full:
        return []
    present = snapshot.engine.row(
        f"SELECT {', '.join(f'COUNT({snapshot.expressions[column.field.sql]})' for column in full)}"
        f" FROM {snapshot.origin} WHERE {snapshot.expressions[LABEL]} IS NULL"
    )
    most = (1 - NULL_WITH_TARGET) * snapshot.skipped_rows
    return [column.name for column, count in zip(full, present, strict=True) if count <= most]
