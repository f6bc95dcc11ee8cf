"""Shapes in which nothing says anything about the class of a new row."""

import numpy as np
import pandas as pd

from benchmarks.known.draws import Draw

START = pd.Timestamp("2022-01-01")


def columns(random, rows, numbers=4):
    """Independent measurements, a small integer and a category."""
    measured = {f"m{at}": random.normal(50, 15, rows).round(2) for at in range(numbers)}
    return pd.DataFrame(measured).assign(
        few=random.integers(0, 8, rows), kind=random.choice(list("abcde"), rows)
    )


def coin(random, rows, chance=0.5):
    return np.where(random.random(rows) < chance, "yes", "no")


def repeat(rows, times):
    return rows.loc[rows.index.repeat(times)].reset_index(drop=True)


def independent(random):
    return Draw(columns(random, 500).assign(y=coin(random, 500)))


def rare_class(random):
    return Draw(columns(random, 2000).assign(y=coin(random, 2000, 0.03)))


def many_columns(random):
    return Draw(columns(random, 100, 60).assign(y=coin(random, 100)))


def many_codes(random):
    codes = [f"p{code}" for code in random.integers(0, 600, 2000)]
    return Draw(columns(random, 2000, 1).assign(code=codes, y=coin(random, 2000)))


def few_combinations(random):
    rows = pd.DataFrame({name: random.choice(list("abcd"), 2000) for name in "pqrs"})
    return Draw(rows.assign(y=coin(random, 2000)))


def repeated_rows(random):
    return Draw(repeat(columns(random, 100).assign(y=coin(random, 100)), 5))


def repeated_categories(random):
    rows = pd.DataFrame({name: random.choice(list("abcde"), 100) for name in "pqrstu"})
    return Draw(repeat(rows.assign(y=coin(random, 100)), 5))


def customers(random, count=150):
    """Five nearly equal rows for each, and a coin toss for each."""
    rows = repeat(columns(random, count).assign(customer=np.arange(count) + 1000, y=coin(random, count)), 5)
    return rows.assign(
        **{
            name: (rows[name] + random.normal(0, 0.2, len(rows))).round(2)
            for name in ("m0", "m1", "m2", "m3")
        }
    )


def unnamed_parent(random):
    return Draw(customers(random))


def parent_without_id(random):
    return Draw(customers(random).drop(columns="customer"))


def visits_without_id(random):
    """Thirty visits of each patient. Two measurements are nearly the same each time, and one is not."""
    rows = repeat(columns(random, 60, 2).assign(y=coin(random, 60)), 30)
    for name in ("m0", "m1"):
        rows[name] = (rows[name] + random.normal(0, 0.3, len(rows))).round(1)
    return Draw(rows.drop(columns=["few", "kind"]).assign(own=random.normal(size=len(rows))))


def parent_in_time(random):
    rows = customers(random)
    days = START + pd.to_timedelta(random.integers(0, 400, len(rows)), "D")
    return Draw(rows.assign(day=days), options={"time": "day", "group_by": "customer"})


def walks(random, days=1000):
    """Unrelated random walks, and a class that changes about every 70 days."""
    rows = pd.DataFrame({f"w{at}": random.normal(size=days).cumsum().round(2) for at in range(5)})
    changes = (random.random(days) < 1 / 70).cumsum()
    return rows.assign(day=pd.date_range(START, periods=days), y=np.where(changes % 2, "yes", "no"))


def random_walks(random):
    return Draw(walks(random))


def random_walks_with_time(random):
    return Draw(walks(random), options={"time": "day"})


def daily_rates(random):
    days = columns(random, 60, 2).assign(day=pd.date_range(START, periods=60), rate=random.beta(1, 1, 60))
    rows = repeat(days, random.geometric(1 / 20, 60))
    rates = rows.pop("rate")
    return Draw(rows.assign(own=random.random(len(rows)), y=coin(random, len(rows), rates)))


def hindsight(random):
    """Churn is a coin toss, and those who churn stop paying afterwards."""
    rows = columns(random, 400, 2).assign(y=coin(random, 400))
    rows.insert(0, "customer", np.arange(400))
    paid = [(at, month) for at, label in enumerate(rows["y"]) for month in range(6 if label == "yes" else 12)]
    who, month = np.array(paid).T
    days = START + pd.to_timedelta(30 * month, "D")
    return Draw(
        rows, children=pd.DataFrame({"payer": who, "paid": days, "sum": random.integers(20, 40, len(who))})
    )


def survey_weights(random):
    rows = columns(random, 100).assign(weight=random.integers(500, 3000, 100), y=coin(random, 100))
    return Draw(rows, options={"weight": "weight"})


def counted_noise(random):
    rows = few_combinations(random).rows.value_counts().rename("count").reset_index()
    return Draw(rows, options={"weight": "count"})


def sorted_by_class(random):
    rows = columns(random, 600).assign(y=coin(random, 600)).sort_values("y")
    return Draw(rows.assign(number=np.arange(600) + 5001))


SHAPES = [
    independent,
    rare_class,
    many_columns,
    many_codes,
    few_combinations,
    repeated_rows,
    repeated_categories,
    unnamed_parent,
    parent_without_id,
    visits_without_id,
    parent_in_time,
    random_walks,
    random_walks_with_time,
    daily_rates,
    hindsight,
    survey_weights,
    counted_noise,
    sorted_by_class,
]
