"""What a column's name suggests. Names only settle what the values leave open."""

import re

IDENTIFIER_ENDINGS = frozenset({"id", "uuid", "guid", "key", "no", "nr", "number", "ref", "sku"})
CODE_WORDS = frozenset({"code", "zip", "zipcode", "postcode", "postal"})
CONTACT_WORDS = frozenset(
    {"phone", "telephone", "mobile", "fax", "email", "mail", "address", "street", "url", "homepage"}
)
ANSWERS = ("prediction", "confidence", "rule", "probability")
AMOUNT_ANSWERS = ("prediction", "low", "high", "rule")
CARD_ANSWERS, CARD_AMOUNT_ANSWERS = ("prediction", "probability", "points"), ("prediction", "low", "high")
"""The columns that scoring adds to a table, for classes and for an amount: by rules, and by a scorecard."""
PLAN_WORDS = frozenset(
    {"deadline", "due", "expected", "planned", "promised", "required", "sched", "scheduled"}
)
STATE_WORDS = frozenset(
    {"active", "canceled", "cancelled", "churn", "churned", "closed", "inactive", "state", "status"}
)
DATE_WORDS = frozenset({"date", "datetime", "datum", "dob", "fecha", "ngày", "timestamp"})
MEASURE_WORDS = frozenset(
    {"amount", "balance", "cost", "fee", "income", "price", "revenue", "salary", "total", "value"}
    | {"age", "day", "days", "duration", "hours", "minutes", "seconds", "time", "year", "years"}
    | {"distance", "height", "length", "size", "speed", "temperature", "weight", "width"}
    | {"count", "qty", "quantity", "rate", "score"}
)


def words(name: str) -> list[str]:
    """`customer.HomePhone` gives home and phone."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition(".")[2] or name)
    return re.findall(r"[^\W\d_]+", spaced.lower())


def names_identifier(name: str) -> bool:
    found = words(name)
    return bool(found) and (found[-1] in IDENTIFIER_ENDINGS or found[0] == "id")


def names_code(name: str) -> bool:
    return not CODE_WORDS.isdisjoint(words(name)[-1:])


def names_contact(name: str) -> bool:
    return not CONTACT_WORDS.isdisjoint(words(name)[-1:])


def names_label(name: str) -> bool:
    return names_identifier(name) or names_code(name) or names_contact(name)


def names_date(name: str) -> bool:
    """Such as `order_date`, but not `days_to_date`."""
    return not DATE_WORDS.isdisjoint(words(name)) and {"days", "to", "since"}.isdisjoint(words(name))


def names_measure(name: str) -> bool:
    return not MEASURE_WORDS.isdisjoint(words(name))


def names_plan(name: str) -> bool:
    """Whether a date is set in advance, so that it is known before it comes."""
    return not PLAN_WORDS.isdisjoint(words(name))


def names_state(name: str) -> bool:
    return not STATE_WORDS.isdisjoint(words(name))


def names_update(name: str) -> bool:
    return not {"changed", "modified", "update", "updated"}.isdisjoint(words(name))


def names_birth(name: str) -> bool:
    return not {"birth", "birthdate", "birthday", "born", "dob"}.isdisjoint(words(name))
