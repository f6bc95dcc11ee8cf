"""The stated limits. Input past one is refused at once; docs/reference/limits.md lists them."""

MAX_COLUMNS = 1000
MAX_CLASSES = 1000
MAX_CLASS_WEIGHT = 1_000_000_000
MAX_NESTING = 30
MAX_SQL_LENGTH = 1_000_000
MAX_DEPTH = 128
MAX_FOLDS = 100
MAX_NAME_LENGTH = 128
MAX_VALUE_LENGTH = 1000
MAX_WORD_LENGTH = 100
MAX_HEDGES = 6
MAX_REDUCT_GROUPS = 50_000
MAX_NEW_TERMS = 10_000
MAX_AMOUNT_DIGITS = 60
"""An amount's digits before the point. The fourth power of such an amount still fits a double."""
MAX_HORIZON = 36_500
MAX_ARMS = 50
MAX_LINES = 100
MAX_SEGMENTS = 20
MAX_SEGMENT_TESTS = 6
"""The most that the options `top` and `max_tests` may ask for."""


MOST_TERMS = 64
TERMS_PER_CLASS = 3
"""A default tree or rule set has at most MOST_TERMS terms, or so many for each class if that is more."""
SHORT_LIST = 5
"""A list of more values is shown as a group, and must earn its place by a wide margin."""
FEWEST_SEGMENT_ROWS = 20
MOST_SEGMENT_TERMS = 6
"""The bounds and values that a segment may name in all."""
