"""The stated limits. Input past one is refused at once; docs/limits.md lists them."""

MAX_COLUMNS = 1000
MAX_CLASSES = 1000
MAX_DEPTH = 128
MAX_FOLDS = 100
MAX_NAME_LENGTH = 128
MAX_VALUE_LENGTH = 1000
MAX_WORD_LENGTH = 100
MAX_HEDGES = 6
MAX_REDUCT_GROUPS = 50_000
