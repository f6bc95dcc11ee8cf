"""The scans that a verb would send, as far as they are known before any has run."""

from sqlmine.base.dry_runs import Scan
from sqlmine.engines.dialect import select
from sqlmine.source.census import census_sql
from sqlmine.source.sampling import sample_size
from sqlmine.source.snapshot import Snapshot
from sqlmine.source.withholding import Withholding


def planned_scans(rows: Snapshot, seed: int, *, is_sampled: bool) -> list[Scan]:
    """The scans of rows that have not been counted yet."""
    dialect = rows.engine.dialect
    read = select(rows.expressions | Withholding.of(rows).exported(), rows.origin)
    if not is_sampled:
        return [Scan("Read all the rows, once.", dialect.statement(read))]
    size = f"{sample_size(rows):,}"
    drawn = f"{read} WHERE {dialect.uniform(rows.identity, seed)} < :share"
    return [
        Scan("Count the rows, the classes and the missing values.", dialect.statement(census_sql(rows))),
        Scan(
            f"Fetch about {size} rows, by a :share that follows from the count. Of a smaller table, all.",
            dialect.statement(drawn),
        ),
        Scan(
            "Count what the search finds on all the rows, in about four queries that return few rows."
            " They read only the columns that it names, so their SQL depends on the result."
        ),
    ]
