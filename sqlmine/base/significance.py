"""How much evidence each statistical test asks for.

A level is the chance that a test finds something where there is nothing. Each constant says what its test
finds. A few state the evidence in another unit, which their names give.
"""

# Samples

SAMPLE_SIZE_STANDARD_ERRORS = 5
"""That a sample's size is not as chance would have it, so that it must be drawn again."""

# The roles of columns

CLASS_RATES_LEVEL = 1e-4
"""That class rates differ between a column's values, or over time. Strict, since every column is tested."""
MOVING_TARGET_LEVEL = 0.01
"""That they change along what is surely time. Lenient, since a needless test on later rows is still fair."""
ASSOCIATION_STANDARD_ERRORS = 3.5
"""That the rows of one value agree on their class, or that neighbouring values go together."""
DECLARED_ORDER_LEVEL = 0.01
"""That a class's rate has a trend along a column's declared order, and that it turns back from the trend."""
OUTLYING_WORD_LEVEL = 0.01
"""That a word's rows differ in their classes from the numbers at its end of the scale."""

# Derived columns

FEATURE_LEVEL = 0.02
"""That any of the candidates for a derived column makes held-out rows likelier. It is shared among them."""
DETAIL_NATS = 2.0
"""What a candidate must gain beyond a plainer one."""
FREE_COLUMN_NATS = 2.0
"""That a column which is there anyway explains something, so that no candidate gets the credit for it."""

# Columns that know the future

FADING_LEVEL = 0.002
"""That the events of some group fade towards the end of the data. It is shared among a column's groups."""
STOPPING_LEVEL = 0.025
"""That the events of a fading group stop altogether. It is shared among the groups that fade."""
PURE_ROWS_LEVEL = 1e-9
"""That the rows at some value of a column are all of a rarer class, which makes the column a suspect."""

# Learning

BETWEEN_VALUES_STANDARD_ERRORS = 3
"""That the target varies between a feature's values. With less, that variance counts as none."""
EXCESS_STANDARD_ERRORS = 2
"""That some rows get more of the extreme amounts than the others."""
SHRINKING_STANDARD_ERRORS = 1.645
"""That shrinking lowers the held-out error. The test is one-sided, and nominally at 5%."""

# Scorecards

EXCEPTION_NATS = 4.0
"""That a turn, an offset or a line on two columns makes held-out rows likelier."""
JUMP_CHI_SQUARE = 10.0
"""That a column which has a slope also jumps at some threshold."""
PRODUCT_NATS = 2.0
"""That effects which multiply do so, against effects which add."""

# Segments

SEGMENT_NATS = 3.0
"""That a segment beats chance, beyond what the best of all that were tried would have by chance."""
FURTHER_TEST_NATS = 2.0
"""That each of its tests is needed, given the others. It is beyond the search for that test."""
SEGMENT_HOLDS_NATS = 1.35
"""That it also stands out on unseen rows. The test is one-sided, and nominally at 5%."""

# Scores

SCORE_STANDARD_ERRORS = 1.96
"""That a model beats guessing. It is also the reach of a score's interval, which is thus at 95%."""
CONTRADICTED_RANKING_STANDARD_ERRORS = 3.0
"""That a model ranks amounts, although it is further off than their mean is."""

# Changes between periods

CHANGED_SEGMENT_NATS = 5.5
"""That a segment's change beats chance, beyond its search, which has several aspects and directions."""
CELL_STANDARD_ERRORS = 3.0
"""That the change varies more between some cells than their rows explain. Twice this, that it varies less."""
STILL_RELATED_STANDARD_ERRORS = 2.0
"""That such cells still do, once segments have explained what they can."""
NEW_VALUE_NATS = 9.0
"""That a value, or the end of a range, is in one period only."""
MISSING_CHANGE_LEVEL = 0.01
"""That one period or arm lacks more of the amounts than another."""

# Experiments

BALANCE_LEVEL = 0.01
"""That any column differs between the arms. It is shared among the columns."""
UNEVEN_EFFECT_LEVEL = 0.03
"""That an arm's effect differs in any segment. It is shared among those that are tried on unseen rows."""

# Faults in a table

DETACHED_NATS = 7.0
"""That a trough sets some amounts apart from the tail of the others."""
SYSTEMATIC_NATS = 7.0
"""That the rows which break a dependency are not scattered over its groups and values, as slips are."""

# New rows

MODEL_FAILURE_LEVEL = 0.005
"""That a model no longer holds. Each test of that has this level."""
RULE_DRIFT_LEVEL = 0.05
"""That any rule has changed since training. It is shared among the rules."""
DRIFT_LEVEL = 0.01
"""That any column of new rows has changed since training. It is shared among the columns."""
BROKEN_FEED_LEVEL = 1e-4
"""Each sign of a broken feed must be less likely than this."""
SMALL_SUBSET_LEVEL = 0.1
"""A few rows cannot prove that they are a subset, so it is enough that chance is this unlikely."""


# Held-out loss

EVIDENT_BITS = 3.0
"""What a split or rule must gain, beyond its search, where no held-out rows can judge it."""
BEYOND_DOUBT_BITS = 10.0
"""That a split is no accident of a few clusters, or that the target jumps at its very cut."""
OVERTURNED_NATS = 10.0
"""That a period's rows contradict what came before: a constant fits them so much better than any model."""
ANY_PATTERN_NATS = 3.0
"""That a model knows anything: the log of how much likelier it makes held-out rows than their average does.

Chance gives a likelihood ratio of 20 at most once in 20 times.
"""
ANY_TEST_NATS = 2 * ANY_PATTERN_NATS
"""That a model should have any test. As in the verdict, cross-validated rows count half."""
