"""The parents that a stored model joins, as they are when it scores."""

from collections.abc import Iterator

from sqlmine.scoring.batch import Batch
from sqlmine.source.joins import Join, KnownBy
from sqlmine.source.tables import Tables


def joined_predictions(batch: Batch) -> Iterator[str]:
    """A notice for each table of predictions that the model reads, though no one asked for it."""
    model = batch.model
    additions = model.recipe.leading_to(model.tested_columns, batch.given.names).additions
    unasked = [join for join in additions if isinstance(join, Join) and join.known is not KnownBy.STATED]
    if not unasked:
        return
    tables = Tables(batch.given.engine)
    for parent in dict.fromkeys(join.parent_name for join in unasked):
        if tables.open(tables.find(parent)).holds_predictions:
            yield (
                f"'{model.name}' reads {parent}, which holds a model's predictions, so it may be worse than"
                " its test showed. Learn it anew."
            )
