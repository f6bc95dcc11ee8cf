"""Generated tables in which a metric changed as real ones do, each with what `diff` should say of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

REGIONS = ["north", "south", "east", "west"]
CHANNELS = ["web", "shop", "phone"]
CATEGORIES = ["toys", "books", "garden", "food", "sport", "tools"]
PERIODS = {"before": "period = 1", "after": "period = 2"}
MONTHS = {"before": "month(day) = 4", "after": "month(day) = 6"}
"""In 2024 both have 30 days, and June has one more weekend."""


class Draw(NamedTuple):
    """A table, the question, and the right answer."""

    rows: pd.DataFrame
    options: dict[str, str]
    causes: Sequence[str] = ()
    """The SQL of the segments that should be real, in any order. No other should be."""
    finding: str | None = None
    says: str = ""
    """Words that the first screen should have."""


def lines(draw: np.random.Generator, orders: int = 3000, lines_each: float = 1.0) -> pd.DataFrame:
    """Order lines. An order has one period, region and channel, and its lines have like amounts."""
    heads = pd.DataFrame(
        {
            "order_id": np.arange(orders),
            "period": draw.integers(1, 3, orders),
            "region": draw.choice(REGIONS, orders),
            "channel": draw.choice(CHANNELS, orders, p=[0.45, 0.35, 0.2]),
            "buyer": draw.choice(["private", "firm", "school"], orders),
            "scale": draw.lognormal(0, 0.25, orders),
        }
    )
    rows = heads.loc[heads.index.repeat(draw.geometric(1 / lines_each, orders))].reset_index(drop=True)
    rows["category"] = draw.choice(CATEGORIES, len(rows))
    rows["amount"] = (rows.pop("scale") * draw.lognormal(4, 0.4, len(rows))).round(2)
    return rows if lines_each > 1 else rows.drop(columns="order_id")


def later(rows: pd.DataFrame, condition: str) -> pd.Series:
    return (rows["period"] == 2) & rows.eval(condition)


def scaled(rows: pd.DataFrame, condition: str, factor: float, column: str = "amount") -> pd.DataFrame:
    return rows.assign(**{column: (rows[column] * np.where(later(rows, condition), factor, 1)).round(2)})


def thinned(rows: pd.DataFrame, draw: np.random.Generator, condition: str, lost: float) -> pd.DataFrame:
    return rows[~(later(rows, condition) & (draw.random(len(rows)) < lost))]


def stores(draw: np.random.Generator) -> pd.DataFrame:
    """A row for each of 80 stores and 16 weeks. Stores differ in size, and each drifts a little."""
    rows = pd.MultiIndex.from_product([range(1, 81), range(1, 17)], names=["store", "week"]).to_frame(False)
    store = rows["store"] - 1
    rows["period"] = 1 + (rows["week"] > 8)
    rows["region"] = np.array(REGIONS)[store % 4]
    rows["format"] = draw.choice(["mall", "street", "outlet"], 80)[store]
    level = draw.lognormal(9, 0.7, 80)[store] * draw.lognormal(0, 0.03, (80, 2))[store, rows["period"] - 1]
    weeks = draw.lognormal(0, 0.01, 17)[rows["week"]]
    return rows.assign(amount=(level * weeks * draw.lognormal(0, 0.08, len(rows))).round())


def daily_totals(draw: np.random.Generator, factor: float) -> pd.DataFrame:
    days = pd.date_range("2024-03-01", periods=14)
    rows = pd.MultiIndex.from_product([days, REGIONS, CHANNELS], names=["day", "region", "channel"]).to_frame(
        False
    )
    rows["period"] = 1 + (rows["day"] > days[6])
    rows["visits"] = (
        np.tile(draw.uniform(3000, 18_000, 12), 14) * draw.lognormal(0, 0.03, len(rows))
    ).astype(int)
    rates = 0.05 * np.where(later(rows, "region == 'east' and channel == 'web'"), factor, 1)
    return rows.assign(orders=draw.binomial(rows["visits"], rates))


def period_totals(draw: np.random.Generator) -> pd.DataFrame:
    rows = pd.MultiIndex.from_product(
        [[1, 2], REGIONS, CHANNELS], names=["period", "region", "channel"]
    ).to_frame(False)
    return rows.assign(
        amount=(np.tile(draw.uniform(800, 18_000, 12), 2) * draw.lognormal(0, 0.02, 24)).round()
    )


def dated(draw: np.random.Generator, rate: Callable[[pd.DataFrame], np.ndarray]) -> pd.DataFrame:
    """Sales of April and June. `rate` gives the rows to expect of each day, region and channel."""
    days = pd.date_range("2024-04-01", "2024-04-30").append(pd.date_range("2024-06-01", "2024-06-30"))
    cells = pd.MultiIndex.from_product(
        [days, REGIONS, CHANNELS], names=["day", "region", "channel"]
    ).to_frame(False)
    rows = cells.loc[cells.index.repeat(draw.poisson(rate(cells)))].reset_index(drop=True)
    return rows.assign(
        category=draw.choice(CATEGORIES, len(rows)), amount=draw.lognormal(4, 0.5, len(rows)).round(2)
    )


def subscriptions(draw: np.random.Generator) -> pd.DataFrame:
    customers = pd.DataFrame(
        {
            "tenure": 1 + draw.exponential(18, 2000).astype(int),
            "region": draw.choice(REGIONS, 2000),
            "plan": draw.choice(["basic", "plus"], 2000),
        }
    )
    rows = pd.concat([customers.assign(period=1), customers.assign(period=2, tenure=customers["tenure"] + 3)])
    return rows.assign(
        amount=(np.where(rows["plan"] == "plus", 60, 30) * draw.lognormal(0, 0.2, 4000)).round(2)
    )


def priced(draw: np.random.Generator) -> pd.DataFrame:
    rows = lines(draw, 6000).drop(columns="amount")
    product = rows["category"].map(CATEGORIES.index) * 10 + draw.integers(0, 10, len(rows))
    rows = rows.assign(
        quantity=draw.integers(1, 6, len(rows)), unit_price=draw.lognormal(3, 0.5, 60)[product]
    )
    rows = scaled(rows, "category == 'garden'", 1.4, "unit_price")
    return rows.assign(amount=(rows["quantity"] * rows["unit_price"]).round(2))


def three_changes(draw: np.random.Generator) -> pd.DataFrame:
    rows = scaled(scaled(lines(draw, 12_000), "region == 'north'", 0.7), "category == 'toys'", 1.4)
    return thinned(rows, draw, "channel == 'phone'", 0.5)


def shift_to_the_web(draw: np.random.Generator) -> pd.DataFrame:
    rows = lines(draw, 6000)
    rows["channel"] = rows["channel"].mask(
        later(rows, "channel != 'web'") & (draw.random(len(rows)) < 0.3), "web"
    )
    return rows.assign(amount=(rows["amount"] * np.where(rows["channel"] == "web", 0.6, 1)).round(2))


def renamed(draw: np.random.Generator) -> pd.DataFrame:
    rows = scaled(lines(draw), "channel == 'phone'", 0.7)
    return rows.assign(region=rows["region"].mask((rows["period"] == 1) & (rows["region"] == "north"), "N"))


def heavy_tailed(draw: np.random.Generator) -> pd.DataFrame:
    rows = lines(draw, 5000)
    return rows.assign(amount=(20 * (1 + draw.pareto(1.3, len(rows)))).round(2))


def customers(draw: np.random.Generator) -> pd.DataFrame:
    """Customers of very different sizes, each of whom buys more or less from one period to the next."""
    count = 400
    expected = draw.lognormal(1.5, 1, count)[:, None] * draw.lognormal(0, 0.4, (count, 2))
    customer, period = np.divmod(np.repeat(np.arange(2 * count), draw.poisson(expected).ravel()), 2)
    return pd.DataFrame(
        {
            "customer_id": customer,
            "period": period + 1,
            "region": draw.choice(REGIONS, count)[customer],
            "buyer": draw.choice(["private", "firm", "school"], count)[customer],
            "category": draw.choice(CATEGORIES, len(customer)),
            "amount": (draw.lognormal(4, 0.8, count)[customer] * draw.lognormal(0, 0.4, len(customer))).round(
                2
            ),
        }
    )


def cube(draw: np.random.Generator) -> Draw:
    """Totals by five dimensions, in which three conjunctions of one to three values fall or rise."""
    sizes = dict(zip("abcde", (8, 6, 5, 4, 3), strict=True))
    values = [[f"{name}{place}" for place in range(size)] for name, size in sizes.items()]
    cells = pd.MultiIndex.from_product(values, names=list(sizes)).to_frame(False)
    level = draw.lognormal(5, 1, len(cells))
    rows = pd.concat([cells.assign(period=period) for period in (1, 2)], ignore_index=True)
    rows["amount"] = np.tile(level, 2) * draw.lognormal(0, draw.uniform(0.03, 0.2), len(rows))
    causes: list[dict[str, str]] = []
    while len(causes) < 3:
        names = draw.choice(list(sizes), draw.integers(1, 4), replace=False)
        cause = {name: f"{name}{draw.integers(sizes[name])}" for name in names}
        if not any(cause.items() <= other.items() or other.items() <= cause.items() for other in causes):
            causes.append(cause)
    sqls = [" and ".join(f"{name} == '{value}'" for name, value in cause.items()) for cause in causes]
    for sql in sqls:
        rows = scaled(rows, sql, draw.uniform(0.3, 0.7) if draw.random() < 0.8 else draw.uniform(1.4, 2))
    return Draw(rows, SUM, sqls)


SUM = {"metric": "sum(amount)", **PERIODS}
MEAN = {"metric": "avg(amount)", **PERIODS}
DAILY_SUM = {"metric": "sum(amount)", **MONTHS}
CONVERSION = {
    "metric": "sum(orders) / sum(visits)",
    "before": "day < '2024-03-08'",
    "after": "day >= '2024-03-08'",
}

Kind = Callable[[np.random.Generator], Draw]
CHANGES: dict[str, Kind] = {
    "20 of 80 stores fall 15%": lambda draw: Draw(
        scaled(stores(draw), "region == 'north'", 0.85), SUM, ["region == 'north'"]
    ),
    "all 80 stores grow 5%": lambda draw: Draw(
        scaled(stores(draw), "store > 0", 1.05), SUM, (), "spread evenly"
    ),
    "daily totals, one cell's rate falls 30%": lambda draw: Draw(
        daily_totals(draw, 0.7).drop(columns="period"), CONVERSION, ["region == 'east' and channel == 'web'"]
    ),
    "period totals, one region falls 30%": lambda draw: Draw(
        scaled(period_totals(draw), "region == 'east'", 0.7), SUM, ["region == 'east'"]
    ),
    "one region's order lines rise 30%": lambda draw: Draw(
        scaled(lines(draw, 2000, 4), "region == 'west'", 1.3), MEAN, ["region == 'west'"]
    ),
    "one category's prices rise 40%": lambda draw: Draw(
        priced(draw), SUM, ["category == 'garden'"], says="price +"
    ),
    "a month with one more weekend": lambda draw: Draw(
        dated(
            draw,
            lambda cells: np.where((cells["day"].dt.day_of_week > 4) & (cells["channel"] == "shop"), 100, 20),
        ),
        DAILY_SUM,
        finding="the calendar",
    ),
    "three changes at once": lambda draw: Draw(
        three_changes(draw), SUM, ["region == 'north'", "category == 'toys'", "channel == 'phone'"]
    ),
    "a shift towards the web": lambda draw: Draw(shift_to_the_web(draw), MEAN, ["channel == 'web'"]),
    "one channel's orders stop": lambda draw: Draw(
        thinned(lines(draw), draw, "channel == 'shop'", 1), SUM, ["channel == 'shop'"]
    ),
    "a region is renamed, and a channel falls": lambda draw: Draw(
        renamed(draw), SUM, ["channel == 'phone'"], says="renamed"
    ),
}
NO_CHANGE: dict[str, Kind] = {
    "order lines with an id": lambda draw: Draw(lines(draw, 1500, 5), SUM),
    "order lines without an id": lambda draw: Draw(lines(draw, 1500, 5).drop(columns="order_id"), SUM),
    "stores by week": lambda draw: Draw(stores(draw), SUM),
    "period totals": lambda draw: Draw(period_totals(draw), SUM),
    "daily totals": lambda draw: Draw(daily_totals(draw, 1).drop(columns="period"), CONVERSION),
    "customers of all sizes": lambda draw: Draw(customers(draw), SUM),
    "daily bursts": lambda draw: Draw(
        dated(draw, lambda cells: 8 * draw.lognormal(0, 1, len(cells))), DAILY_SUM
    ),
    "only tenure grew": lambda draw: Draw(subscriptions(draw), SUM),
    "a heavy tail": lambda draw: Draw(heavy_tailed(draw), SUM),
}
