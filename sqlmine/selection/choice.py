"""The running decision on every column: what the user stated, and what has been dropped since."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from sqlmine.errors import SqlmineError
from sqlmine.model.findings import ColumnRole, Dependency, Role
from sqlmine.options import ProfileOptions
from sqlmine.table.coded import Treatment
from sqlmine.table.mixed import Mixed
from sqlmine.table.profile import Profile
from sqlmine.table.shapes import Shape, has_overlong_value, shape_of
from sqlmine.table.summary import Summary

EXCLUDED = "left out by --exclude"

Reserved = Mapping[str, tuple[Role, str]]
"""Columns with another job than being learned from, each with its role and reason."""


class Choice:
    def __init__(
        self, profile: Profile, options: ProfileOptions, reserved: Reserved, tentative: Collection[str]
    ) -> None:
        """`tentative` are the columns that were derived unasked."""
        source = profile.source
        self.profile = profile
        self.shapes = {
            name: Shape.ORDERED if name in profile.mixed else shape_of(column, source.keys)
            for name, column in profile.columns.items()
        }
        self.tentative = tentative
        self.considered: list[str] = []
        """The columns that a method may choose from."""
        self.dependencies: list[Dependency] = []
        self.notes: list[str] = []
        self.identifiers: list[str] = []
        """Repeated identifiers, by which rows may belong together."""

        self._nominal, self._numeric = set(source.named(options.nominal)), set(source.named(options.numeric))
        included, excluded = set(source.named(options.include)), set(source.named(options.exclude))
        self._check_statements(included & excluded)
        self.insisted = included | self._nominal | self._numeric
        """Columns that the user asked for, which no rule of thumb may drop."""

        set_aside = {
            name: (Role.EXCLUDED, "not in --include")
            for name in source.names
            if included and name not in included
        }
        set_aside |= dict.fromkeys(excluded, (Role.EXCLUDED, EXCLUDED))
        set_aside |= reserved
        for name in profile.target_reads:
            is_target = profile.target and profile.target.name == name
            set_aside[name] = (Role.TARGET, "the target" if is_target else "the target is computed from it")

        self.columns: dict[str, ColumnRole] = {}
        for column in source.columns:
            if summary := profile.columns.get(column.name):
                self.columns[column.name] = self._first_role(summary)
            else:
                reason = f"values of type {column.declared_type} cannot be compared"
                self.columns[column.name] = ColumnRole(column.name, column.type, Role.MEMO, False, reason)
        for name, (role, reason) in set_aside.items():
            self.overrule(name, role, reason)

    @property
    def kept(self) -> list[Summary]:
        return [self.profile.columns[name] for name, column in self.columns.items() if column.used]

    @property
    def many_values(self) -> int:
        """The thesis's (m - 1)·|Y|. A nominal column with more values is a distinct attribute."""
        target, names = self.profile.target, self.profile.source.names
        others = len(names) - len(self.tentative) - (1 if target is None or target.name in names else 0)
        return others * (target.groups if target else 2)

    def is_ordered(self, name: str) -> bool:
        """Whether the database itself can order the column's values, and that order means something."""
        if name in self._nominal | self._numeric:
            return name in self._numeric and name not in self.profile.mixed
        labelled = self.shapes[name] in (Shape.NOMINAL, Shape.IDENTIFIER, Shape.CONTACT)
        return self.profile.columns[name].type.is_ordered and not labelled

    def treatments(self, *, words: bool) -> dict[str, Treatment]:
        """How to code each kept column, for a method that does or does not place `words` among numbers."""

        def treatment(name: str) -> Treatment:
            if (mixed := self.profile.mixed.get(name)) is None:
                return Treatment.ORDERED if self.is_ordered(name) else Treatment.NOMINAL
            if words:
                return Treatment.MIXED
            return Treatment.NUMBERS_ONLY if mixed.numbers.present else Treatment.NOMINAL

        return {column.name: treatment(column.name) for column in self.kept}

    def drop(self, name: str, role: Role, reason: str) -> None:
        if self.columns[name].used and name not in self.insisted:
            self.overrule(name, role, reason)

    def overrule(self, name: str, role: Role, reason: str) -> None:
        """Drop a column, even one that the user asked for."""
        self.columns[name] = replace(self.columns[name], role=role, used=False, reason=reason)

    def keep_only(self, names: Collection[str], reason: str) -> None:
        for column in self.kept:
            if column.name not in names:
                self.overrule(column.name, self.columns[column.name].role, reason)

    def _check_statements(self, included_and_excluded: set[str]) -> None:
        if included_and_excluded:
            raise SqlmineError(f"{min(included_and_excluded)} is in both --include and --exclude.")
        if both := self._nominal & self._numeric:
            raise SqlmineError(f"{min(both)} is in both --nominal and --numeric.")
        for name in sorted(self._numeric):
            if not self.profile.source.column(name).type.is_ordered and name not in self.profile.mixed:
                raise SqlmineError(f"--numeric {name}: it does not hold numbers. Cast it in a SELECT.")

    def _first_role(self, column: Summary) -> ColumnRole:
        name, shape, used = column.name, self.shapes[column.name], True
        if mixed := self.profile.mixed.get(name):
            role, missing = (
                Role.WORDS if mixed.is_all_words else Role.MIXED,
                column.missing + mixed.unplaced_rows,
            )
            return ColumnRole(name, column.type, role, used, _mixed_reason(mixed), column.distinct, missing)
        if shape in (Shape.EMPTY, Shape.CONSTANT):
            reason = "NULL in every row" if shape is Shape.EMPTY else "the same value in every row"
            role, used = Role.CONSTANT, False
        elif has_overlong_value(column):
            role, used, reason = Role.MEMO, False, "free text, too long to compare"
        elif self.is_ordered(name):
            role, reason = Role.ORDERED, "numbers" if column.type.is_number else "dates or times"
        elif column.groups - bool(column.missing) > self.many_values:
            role, reason = Role.DISTINCT, "categories, too many for one branch each"
        else:
            role, reason = Role.NOMINAL, "codes, not amounts" if column.type.is_number else "categories"
        return ColumnRole(name, column.type, role, used, reason, column.distinct, column.missing)


def _mixed_reason(mixed: Mixed) -> str:
    rows = {
        "numbers": mixed.numbers.present,
        "words": mixed.rows_of(words=True),
        "ranges": mixed.rows_of(words=False),
    }
    return "amounts written as " + ", ".join(f"{kind} ({count:,})" for kind, count in rows.items() if count)
