"""What a column's name suggests. Names only settle what the values leave open."""

import re

IDENTIFIER_ENDINGS = frozenset({"id", "uuid", "guid", "key", "no", "nr", "number", "ref", "sku"})
CODE_WORDS = frozenset({"code", "zip", "zipcode", "postcode", "postal", "ean", "gtin", "isbn", "upc"})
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
TIME_WORDS = frozenset(
    {"at", "day", "dt", "month", "on", "period", "quarter", "step", "t", "time", "ts", "week"}
)
PARTS_OF_DATE = {"year": "year", "yr": "year", "month": "month", "mo": "month", "mnth": "month", "day": "day"}
MEASURE_WORDS = frozenset(
    {"amount", "balance", "cost", "fee", "income", "price", "revenue", "salary", "total", "value"}
    | {"age", "day", "days", "duration", "hours", "minutes", "seconds", "time", "year", "years"}
    | {"distance", "height", "length", "size", "speed", "temperature", "weight", "width"}
    | {"count", "qty", "quantity", "rate", "score"}
)
SIGNED_WORDS = frozenset(
    {"balance", "change", "delay", "delta", "diff", "gain", "growth", "margin", "net", "profit", "return"}
)
BOUNDS = (
    *(("min", "max"), ("minimum", "maximum"), ("low", "high"), ("lower", "upper"), ("first", "last")),
    *(("start", "end"), ("from", "to"), ("net", "gross"), ("cost", "price"), ("paid", "total")),
)
CLOCK_WORDS = frozenset({"hour", "minute", "second"})
QUANTITY_WORDS = frozenset(
    {"amount", "balance", "cost", "fee", "income", "price", "revenue", "salary", "total"}
    | {"count", "qty", "quantity"}
)
"""The measures that are money or a count, and so never a rating."""
MONEY_WORDS = frozenset(
    {"amount", "gmv", "profit", "revenue", "sales", "spend", "total", "turnover", "value"}
)
COUNT_PREFIXES = frozenset({"n", "num", "number"})
CLASS_WORDS = frozenset(
    {
        "category",
        "class",
        "cluster",
        "digit",
        "group",
        "kind",
        "label",
        "segment",
        "species",
        "status",
        "type",
    }
)


def words(name: str) -> list[str]:
    """The words of a column's name, in lower case: `customer.HomePhone` gives home and phone."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name.rpartition(".")[2] or name)
    return re.findall(r"[^\W\d_]+", spaced.lower())


def names_identifier(name: str) -> bool:
    """Whether a name suggests an identifier, such as `order_no` or `id_customer`."""
    parts = words(name)
    return bool(parts) and (parts[-1] in IDENTIFIER_ENDINGS or parts[0] == "id")


def names_code(name: str) -> bool:
    """Whether a name ends in a word for a code, such as `zip`."""
    return not CODE_WORDS.isdisjoint(words(name)[-1:])


def names_postcode(name: str) -> bool:
    """Whether a name suggests a postal code."""
    return not {"zip", "zipcode", "postcode", "postal"}.isdisjoint(words(name))


def names_contact(name: str) -> bool:
    """Whether a name ends in a word for a way to reach someone, such as `phone`."""
    return not CONTACT_WORDS.isdisjoint(words(name)[-1:])


def names_label(name: str) -> bool:
    """Whether a name suggests an identifier, a code or a contact, whose digits are no quantity."""
    return names_identifier(name) or names_code(name) or names_contact(name)


def names_date(name: str) -> bool:
    """Whether a name suggests a date, such as `order_date`, but not `days_to_date`."""
    return not DATE_WORDS.isdisjoint(words(name)) and {"days", "to", "since"}.isdisjoint(words(name))


def names_time(name: str) -> bool:
    """Whether a name suggests when a row came about, such as `order_date`, `created_at` or `week`."""
    return names_date(name) or not TIME_WORDS.isdisjoint(words(name)[-1:])


def names_event_time(name: str) -> bool:
    """Whether a name suggests a time, or the event that happened then, such as `created`."""
    return names_time(name) or any(
        re.fullmatch(".{2,}ed|.*(time|epoch|unix)|ts", word) for word in words(name)
    )


def names_part_of_date(name: str) -> str | None:
    """Which of "year", "month" and "day" a name ends in, if any."""
    return next((PARTS_OF_DATE.get(word) for word in words(name)[-1:]), None)


def names_measure(name: str) -> bool:
    """Whether a name has a word for a quantity, such as `price` or `age`."""
    return not MEASURE_WORDS.isdisjoint(words(name))


def names_quantity(name: str) -> bool:
    """Whether a name suggests money or a count, such as `unit_price` or `n_children`."""
    parts = words(name)
    return not QUANTITY_WORDS.isdisjoint(parts) or (len(parts) > 1 and parts[0] in COUNT_PREFIXES)


def names_units(name: str) -> bool:
    """Whether a name suggests how many pieces a row has, such as `quantity` or `units_sold`."""
    return not {"qty", "quantity", "units"}.isdisjoint(words(name)) and {"per", "stock"}.isdisjoint(
        words(name)
    )


def names_money(name: str) -> bool:
    """Whether a name suggests a sum of money that grows with the pieces sold, such as `net_sales`."""
    return not MONEY_WORDS.isdisjoint(words(name))


def names_price(name: str) -> bool:
    """Whether a name suggests the price of one piece, such as `unit_price`."""
    return words(name)[-1:] == ["price"] and "total" not in words(name)


def names_signed(name: str) -> bool:
    """Whether a name suggests an amount that may well be negative, such as `profit`."""
    return not SIGNED_WORDS.isdisjoint(words(name))


def names_bounds(lesser: str, greater: str) -> bool:
    """Whether two names suggest that the first is never the greater, as `min_age` and `max_age` do."""
    return any(low in words(lesser) and high in words(greater) for low, high in BOUNDS)


def names_plural(name: str) -> bool:
    """Whether a name ends in an English plural, as that of a count does: `visits`, but not `diagnosis`."""
    return any(re.fullmatch(r".{2,}[^isu]s", word) for word in words(name)[-1:])


def plural(noun: str) -> str:
    """The regular English plural of a noun."""
    if re.search(r"[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if re.search(r"(s|x|ch|sh)$", noun) else f"{noun}s"


def names_clock(name: str) -> bool:
    """Whether a name ends in a part of the time of day, such as `minute`."""
    return not CLOCK_WORDS.isdisjoint(words(name)[-1:])


def names_class(name: str) -> bool:
    """Whether a name suggests that its numbers stand for classes, such as `price_group` or `store_id`."""
    parts = words(name)
    # These measure something: `n_species`, `pupils_per_class`, `mach_number`.
    if not parts or not {*COUNT_PREFIXES, "per", "by"}.isdisjoint(parts):
        return False
    last = parts[-1]
    is_class = not CLASS_WORDS.isdisjoint({last, last.removesuffix("s"), last.removesuffix("es")})
    return is_class or names_identifier(name) or names_code(name)


def names_plan(name: str) -> bool:
    """Whether a name suggests a date that is set in advance, so that it is known before it comes."""
    return not PLAN_WORDS.isdisjoint(words(name))


def names_state(name: str) -> bool:
    """Whether a name suggests a state that changes over time, such as `status` or `churned`."""
    return not STATE_WORDS.isdisjoint(words(name))


def names_update(name: str) -> bool:
    """Whether a name suggests the time at which a row last changed."""
    return not {"changed", "modified", "update", "updated"}.isdisjoint(words(name))


def names_cutoff(name: str) -> bool:
    """Whether a name suggests the moment from which an outcome is foretold, such as `cutoff` or `as_of`."""
    return bool(re.search(r"cut_?off|(^|_)as_?of|prediction", "_".join(words(name))))


def names_birth(name: str) -> bool:
    """Whether a name suggests a date of birth."""
    return not {"birth", "birthdate", "birthday", "born", "dob"}.isdisjoint(words(name))
