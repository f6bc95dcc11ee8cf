"""What the names of tables and columns say about keys. Case and separators make no difference."""

import re
from itertools import takewhile

from sqlmine.base.naming import IDENTIFIER_ENDINGS, names_identifier
from sqlmine.engines.catalog import Column, TableEntry
from sqlmine.source.tables import Source

KEY_WORDS = IDENTIFIER_ENDINGS | {"code", "fk", "sk"}
TABLE_PREFIXES = frozenset({"dim", "fact", "tbl"})
PLURALS = (
    ("people", "person"),
    ("ies", "y"),
    ("sses", "ss"),
    ("tuses", "tus"),
    ("xes", "x"),
    ("ches", "ch"),
    ("shes", "sh"),
    ("ss", "ss"),
    ("us", "us"),
    ("s", ""),
)
"""Endings and their singulars. The first that fits is the likeliest."""


def parts(name: str) -> list[str]:
    """The words of a name in lower case: `BillingAddress2ID` gives billing, address2 and id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])", " ", name).lower())


def letters(name: str) -> str:
    """A name in lower case without its separators, so that its spellings compare equal."""
    return "".join(parts(name))


def nouns(table: TableEntry) -> list[str]:
    """What one row of a table may be called, the likeliest first: `category` for `dim_categories`."""
    return singulars(table.path[-1])


def singulars(table_name: str) -> list[str]:
    """As `nouns`, from a table's name."""
    words = parts(table_name)
    if len(words) > 1 and words[0] in TABLE_PREFIXES:
        words = words[1:]
    name = "_".join(words)
    return [
        *(name.removesuffix(plural) + singular for plural, singular in PLURALS if name.endswith(plural)),
        name,
    ]


def has_key_word(column: str) -> bool:
    """Whether a name says that it is a key, as `customer_id`, `id_customer` and `customerid` do."""
    words = parts(column)
    return _without_key_word(words) != words or letters(column).endswith("id")


def mention(column: Column, table: TableEntry) -> int:
    """How many letters of a column's name stand for the table, as `address` does in `billing_address_id`."""
    called = list(map(letters, nouns(table)))
    words = _without_key_word(parts(column.name))
    endings = ["".join(words[start:]) for start in range(len(words))]
    if not (column.type.is_text or has_key_word(column.name)):
        # Counts such as `orders` and `units_on_order` would pass for ids, being small integers too.
        called = called[:1]
        endings = endings[:1]
    subjects = {*endings, *(ending.removesuffix("id") for ending in endings)}
    return max(map(len, subjects.intersection(called)), default=0)


def alias(column: str, table: TableEntry) -> str:
    """What a key column calls its parent: `billing_address` for `BillingAddressID`. Empty for `id`."""
    words = _without_key_word(parts(column))
    if words and words[-1].removesuffix("id") in map(letters, nouns(table)):
        words[-1] = words[-1].removesuffix("id")
    return "_".join(words)


def subject(column: str) -> str:
    """What a key column identifies: `customer` for `CustomerID`. Empty for `id`."""
    return "_".join(_without_key_word(parts(column)))


def own_keys(source: Source) -> list[str]:
    """The columns that are named as the table's key: `id` or `customer_id` in customers."""
    stems = ["", *map(letters, nouns(source.table) if source.table else ())]
    spellings = {name for stem in stems for word in KEY_WORDS for name in (stem + word, word + stem)}
    return [name for name in source.names if letters(name) in spellings]


def likely_key(source: Source) -> tuple[str, ...]:
    """The primary key, or else the columns that a person would take for it."""
    leading = list(takewhile(names_identifier, source.names))
    return source.keys.primary or tuple(own_keys(source)[:1] or leading or source.names[:1])


def natural_key(source: Source) -> tuple[str, ...]:
    """The identifier that follows a bare `id`, by which other tables may know the rows. It may have none."""
    names = source.names
    return (names[1],) if names[1:] and letters(names[0]) == "id" and names_identifier(names[1]) else ()


def _without_key_word(words: list[str]) -> list[str]:
    if words and words[-1] in KEY_WORDS:
        return words[:-1]
    return words[1:] if words and words[0] in ("id", "fk") else words
