"""One walk over the keys, nearest tables first, which finds each table whose rows can be measured.

The way up is that of the source's joins. From the source and from each ancestor it leads down, and through
a link table up and down again.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from heapq import heappop, heappush
from itertools import count

from sqlmine.base import naming
from sqlmine.engines.catalog import TableEntry
from sqlmine.source.derived import ChildAggregates, Computed, Cutoff
from sqlmine.source.derived.measures import Function, Measure
from sqlmine.source.features.dating import Dating, dating_by_year, dating_of, is_named_as_part
from sqlmine.source.features.paths import Hop, Path
from sqlmine.source.features.timing import NeedsCutoff, NotCounted, Timing, without_coinciding
from sqlmine.source.joins import key_names
from sqlmine.source.joins.aliases import ColumnNames
from sqlmine.source.joins.joining import MOST_STEPS, Ancestor, Joined, join_parents
from sqlmine.source.joins.links import KeyPair, Link, has_repeats
from sqlmine.source.joins.relatives import distinct_values
from sqlmine.source.recipe import Recipe
from sqlmine.source.tables import OWN_PREFIX, Source

MOST_MEASURED = 12
MOST_EXAMINED = 40
"""The most paths whose tables are measured, and the most whose rows are looked at to decide that."""
MOST_PAIRS = 30_000_000
PAIRS_PER_ROW = 20
"""A table's rows may be read so often in all, or else so often each, for the source's rows."""
FEWEST_PARENTS = 10
"""The children of fewer parents say no more than the parent's name does."""
MOST_UNLISTED = 2
"""The most keys without a table of their own from which the walk leads down."""
MOST_NAMED = 8
"""The most tables that one note names."""
DATE = f"{OWN_PREFIX}date"
BY_KEY = "_as_"
"""It stands between a table and one of its several keys, as in `transfers_as_to_account`."""


@dataclass(frozen=True)
class Branch:
    """A table whose rows are measured for each of the source's, and the path that leads to it."""

    path: Path
    rows: Source
    """The table with the columns of its parents, and with those that tie it to the source."""
    aggregates: ChildAggregates
    """How its rows are tied to the source's and dated, as yet without measures."""
    dating: Dating | None
    is_own: bool = False
    """Whether its rows are the source's own earlier ones."""
    rows_each: float = 0.0
    """The mean number of its rows for one of the source's, at any time."""
    name: str = ""
    """What its measures' names start with."""

    @property
    def table(self) -> Source:
        """The measured table."""
        return self.path.table

    @property
    def is_single(self) -> bool:
        """Whether it has at most one row for each of the source's."""
        return all(hop.link.overlap.keys == hop.link.overlap.rows for hop in self.path.hops)


@dataclass
class Walk:
    """The tables that are measured, and notes on those that are not or that need a check."""

    branches: list[Branch] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    needing_cutoff: list[str] = field(default_factory=list)
    """The tables that would be measured if there were a cutoff."""


def walk(source: Source, timing: Timing) -> Walk:
    """Find the tables to measure. `source` has the joined columns, and any that a cutoff needs."""
    return _Walker(source, timing).walk()


class _Walker:
    def __init__(self, source: Source, timing: Timing) -> None:
        self._source = source
        self._timing = timing
        self._relatives = timing.relatives
        self._schema = timing.relatives.schema
        self._found = Walk()
        self._queue: list[tuple[int, bool, int, Path, Branch | None]] = []
        self._turns = count()
        self._examined = 0
        self._read = {ancestor.table.table for ancestor in self._relatives.joined.ancestors}
        """The tables that are joined, to the source or to a measured table, and those that are measured."""
        self._left_out: dict[TableEntry | None, str] = {}

    def walk(self) -> Walk:
        relatives = self._relatives
        itself = Ancestor(relatives.base or relatives.source, {name: name for name in relatives.source.names})
        self._go_down(Path(itself), relatives.children)
        for ancestor in relatives.joined.ancestors:
            self._go_down(Path(ancestor))
        for ancestor, links in self._unlisted_parents():
            self._go_down(Path(ancestor), links)
        while self._queue:
            *_, path, above = heappop(self._queue)
            if not self._is_repeat(path):
                self._visit(path, above)
        branches = self._found.branches
        self._found.branches = [replace(branch, name=_name(branch, branches)) for branch in branches]
        self._found.notes += self._unreached_notes()
        return self._found

    def _go_down(self, start: Path, links: Sequence[Link] | None = None, above: Branch | None = None) -> None:
        """Queue the children of a path's last table, which `above` measures. The target's come first."""
        for link in self._schema.keys_to(start.table) if links is None else links:
            path = start.then(Hop(link))
            if {*path.hops[0].link.parent_columns} <= path.ancestor.names.keys():
                heappush(
                    self._queue,
                    (path.length, not self._timing.is_counted(path), next(self._turns), path, above),
                )

    def _unlisted_parents(self) -> Iterator[tuple[Ancestor, list[Link]]]:
        """For rows with a time: each repeated key that leads to no table, with the tables that have it."""
        source = self._relatives.source
        cutoff = self._timing.cutoff
        if cutoff is None or cutoff.column is None:
            return
        taken = {*key_names.own_keys(source), *self._timing.outcomes}
        taken.update(name for link in self._schema.keys_from(source)[0] for name in link.columns)
        keys = [name for name in source.names if naming.names_identifier(name) and name not in taken]
        for key in [name for name in keys if has_repeats(source, [KeyPair(name, name)])][:MOST_UNLISTED]:
            values = replace(distinct_values(source, [key]), name=key, table=None)
            links = list(self._schema.keys_named(values, [key], beside=source))
            if links:
                up = Link(source, values, (KeyPair(key, key),), links[0].known)
                yield Ancestor(values, {key: key}, (up,)), links

    def _is_repeat(self, path: Path) -> bool:
        """Whether the path's table is on it already, or is read by a shorter way."""
        table = path.table.table
        if path.is_direct:
            return False
        if self._timing.is_own(path):
            return self._timing.earlier_rows(path) is None
        joined = (ancestor.table for ancestor in self._relatives.joined.ancestors)
        if any(table == other.table for other in (*path.tables[:-1], *joined)):
            return True
        return any(_is_shortcut(branch.path, path) for branch in self._found.branches)

    def _visit(self, path: Path, above: Branch | None) -> None:
        try:
            self._require_room(path)
            self._examined += 1
            joined = self._with_parents(path)
            branch = self._branch(path, joined, above)
            branch = replace(branch, rows_each=self._rows_each(branch))
        except NotCounted as refusal:
            self._left_out.setdefault(path.table.table, str(refusal))
            if self._timing.is_own(path):
                key = ", ".join(path.source_key)
                self._found.notes.append(f"Earlier rows with the same {key} are not counted: {refusal}.")
            if isinstance(refusal, NeedsCutoff):
                self._found.needing_cutoff.append(path.table.name)
            return
        if path.is_shared:
            branch = replace(
                branch, aggregates=without_coinciding(branch.aggregates, branch.rows, self._source)
            )
        self._found.branches.append(branch)
        self._read |= {path.table.table, *(parent.table.table for parent in joined.ancestors)}
        if (note := self._dating_note(branch)) and note not in self._found.notes:
            self._found.notes.append(note)
        if branch.is_own:
            return
        self._go_down(path, above=branch)
        if branch.dating is None and all(hop.is_down for hop in path.hops):
            for parent in joined.ancestors:
                if len(parent.via) == 1:
                    self._go_down(path.then(Hop(parent.via[0], is_down=False)))

    def _dating_note(self, branch: Branch) -> str | None:
        path, dating = branch.path, branch.dating
        if dating and dating.formula and dating.hop_index == len(path.hops) - 1:
            return f"The integers in {path.table.name}.{dating.column} are read as the dates of its rows."
        if not (dating or is_named_as_part(path.link) or self._timing.is_counted(path)):
            return (
                f"{path.table.name} has no date, so all its rows count. Check that they precede the outcome."
            )
        return None

    def _require_room(self, path: Path) -> None:
        if path.length > MOST_STEPS:
            raise NotCounted(f"the limit is {MOST_STEPS} steps")
        if not self._timing.is_counted(path):
            if len(self._found.branches) >= MOST_MEASURED:
                raise NotCounted(f"the limit is {MOST_MEASURED} tables")
            if self._examined >= MOST_EXAMINED:
                raise NotCounted(f"the limit is {MOST_EXAMINED} tables examined")

    def _with_parents(self, path: Path) -> Joined:
        """The path's last table with its parents, except those that the path came from."""
        base = self._relatives.base
        avoided = [table.table for table in (*path.tables[:-1], *([base] if base else []))]
        return join_parents(path.table, self._schema, avoided=avoided, counts_matches=False)

    def _branch(self, path: Path, joined: Joined, above: Branch | None) -> Branch:
        """Date a table's rows and tie them to the source's. Raise `NotCounted` if they may not count."""
        is_own = self._timing.is_own(path)
        cutoff: Cutoff | None
        if is_own and (cutoff := self._timing.earlier_rows(path)):
            dating: Dating | None = Dating(str(cutoff.column), 0)
        else:
            dating = dating_of(path, joined, above.dating if above else None)
            if dating is None and self._timing.has_time and not is_named_as_part(path.link):
                dating = dating_by_year(path)
            cutoff = self._timing.cutoff_for(path, dating, above.aggregates.cutoff if above else None)
        wanted = {dating.hop_index: dating.column} if dating and dating.hop_index is not None else {}
        route = path.route(ColumnNames(joined.source.names), wanted)
        recipe = Recipe((*joined.recipe.additions, *route.joins))
        date = route.brought.get(dating.column, dating.column) if dating and cutoff else None
        if date and dating and dating.formula:
            recipe = Recipe((*recipe.additions, Computed(DATE, dating.formula, (date,))))
            date = DATE
        rows = joined.source if recipe == joined.recipe else recipe.fitted(path.table)[1]
        assert path.table.table is not None
        aggregates = ChildAggregates(path.table.table.path, route.pairs, {}, date, cutoff, recipe)
        return Branch(path, replace(rows, keys=joined.source.keys), aggregates, dating, is_own)

    def _rows_each(self, branch: Branch) -> float:
        """The mean of the table's rows for one of the source's. Raise `NotCounted` if it is out of bounds."""
        path = branch.path
        link = path.link
        cutoff = branch.aggregates.cutoff
        has_own_cutoffs = cutoff is not None and cutoff.column is not None
        if path.is_direct and not has_own_cutoffs:
            return link.overlap.rows / max(link.overlap.keys, 1)
        most = max(MOST_PAIRS, PAIRS_PER_ROW * link.overlap.rows)
        if not all(hop.is_down for hop in path.hops) and branch.rows.has_more_rows(most):
            raise NotCounted("too many rows share each of its own")
        rows, pairs, parents = _count_pairs(self._source, branch.aggregates)
        if not pairs:
            raise NotCounted(f"none of its rows belongs to one of {self._source.name}")
        if (
            path.ancestor.is_shared
            and len(path.source_key) == 1
            and parents < FEWEST_PARENTS < rows / parents
        ):
            raise NotCounted(f"{path.source_key[0]} has only {parents} values, which a rule can name")
        if has_own_cutoffs and pairs > most:
            raise NotCounted(
                f"each row of {self._source.name} has {pairs / rows:,.0f} of its rows, which is too many"
            )
        return pairs / rows

    def _unreached_notes(self) -> Iterator[str]:
        """A note for each reason for which tables beside the source are neither joined nor measured."""
        relatives = self._relatives
        own = relatives.base or relatives.source
        by_reason = defaultdict(list)
        for table in dict.fromkeys([*filter(None, self._left_out), *self._schema.beside(own)]):
            is_read = table in self._read and not (table in self._left_out and self._is_child(table))
            if not is_read and table not in (own.table, relatives.source.table):
                reason = self._left_out.get(table) or self._schema.refusals.get(table)
                by_reason[reason and reason.removesuffix(".")].append(table.name)
        for reason, names in by_reason.items():
            listed = ", ".join(names[:MOST_NAMED])
            if len(names) > MOST_NAMED:
                listed += f" and {len(names) - MOST_NAMED:,} more"
            verb = "are" if len(names) > 1 else "is"
            if reason:
                yield f"{listed} {verb} not counted: {reason}."
            else:
                yield (
                    f"{listed} {verb} not reached:"
                    f" no chain of keys gives each row of {own.name} its own rows there."
                )

    def _is_child(self, table: TableEntry) -> bool:
        """Whether a table is a child of the source that is not measured, though it may be joined."""
        is_measured = any(branch.table.table == table for branch in self._found.branches)
        return not is_measured and any(link.child.table == table for link in self._relatives.children)


def _is_shortcut(short: Path, long: Path) -> bool:
    """Whether a path reaches the table of a longer one, and leaves that nothing to add."""
    if short.table.table != long.table.table or short.length >= long.length:
        return False
    # What a row has of a table, and what its parent has of it by another key, are two things.
    is_parents_view = short.is_direct and len(long.hops) == 1 and short.link.columns != long.link.columns
    return not is_parents_view


def _count_pairs(source: Source, aggregates: ChildAggregates) -> tuple[int, int, int]:
    """The source's rows, their related rows at any time, and the different values of their key."""
    dialect = source.engine.dialect
    each = f"{OWN_PREFIX}each"
    counting = aggregates.at(None).measuring({each: Measure(Function.COUNT)})
    key = dialect.quote(aggregates.pairs[0].parent_column)
    rows, pairs, parents = source.engine.row(
        f"SELECT COUNT(*), SUM({dialect.quote(each)}), COUNT(DISTINCT {key})"
        f" FROM ({Recipe((counting,)).sql(dialect, source.sql)}) AS counted"
    )
    return rows, int(pairs or 0), parents


def _name(branch: Branch, branches: Sequence[Branch]) -> str:
    """A branch's table, with the keys that tell it from the other branches to that table."""
    path, table = branch.path, branch.aggregates.child[-1]
    if branch.is_own:
        return f"{_role(path.source_key)}.earlier_{table}"
    alike = [other.path for other in branches if other.aggregates.child[-1] == table]
    same_start = sum(other.source_key == path.source_key for other in alike)
    if same_start > 1 and not (path is alike[0] and path.is_direct):
        table = f"{table}{BY_KEY}{_role(path.link.columns)}"
    return table if path.is_direct or same_start == len(alike) else f"{_role(path.source_key)}.{table}"


def _role(key: Sequence[str]) -> str:
    """What some key columns call their parent: `home_team` for `home_team_id`."""
    return "_".join(key_names.subject(name.rpartition(".")[2]) or name for name in key)
