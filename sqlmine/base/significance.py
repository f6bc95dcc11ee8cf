"""How much evidence each statistical test asks for.

A level is the chance that a test finds something where there is nothing. Each constant says what its test
finds. A few state the evidence in another unit, which their names give.
"""

# The roles of columns

CLASS_RATES_LEVEL = 1e-4
"""That class rates differ between a column's values, or over time. Strict, since every column is tested."""
ASSOCIATION_STANDARD_ERRORS = 3.5
"""That the rows of one value agree on their class, or that neighbouring values go together."""
DECLARED_ORDER_LEVEL = 0.01
"""That a class's rate has a trend along a column's declared order, and that it turns back from the trend."""
OUTLYING_WORD_LEVEL = 0.01
"""That a word's rows differ in their classes from the numbers at its end of the scale."""

# Columns that know the future

FADING_LEVEL = 0.002
"""That the events of some group fade towards the end of the data. It is shared among a column's groups."""
STOPPING_LEVEL = 0.025
"""That the events of a fading group stop altogether. It is shared among the groups that fade."""

# New rows

DRIFT_LEVEL = 0.01
"""That any column of new rows has changed since training. It is shared among the columns."""
BROKEN_FEED_LEVEL = 1e-4
"""Each sign of a broken feed must be less likely than this."""
SMALL_SUBSET_LEVEL = 0.1
"""A few rows cannot prove that they are a subset, so it is enough that chance is this unlikely."""
