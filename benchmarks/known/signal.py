"""Shapes with a pattern that holds in new rows, among columns of noise."""

import numpy as np
import pandas as pd

from benchmarks.known.draws import Draw
from benchmarks.known.noise import START, coin, columns, repeat

FRESH = 10_000


def drawn(random, count, make, right=0.85):
    """`make` gives some rows' own columns, their cells, and whether each tends to 'yes'."""

    def table(rows):
        own, cell, tends = make(rows)
        return columns(random, rows, 3).assign(
            **own, cell=cell, y=coin(random, rows, np.where(tends, right, 1 - right))
        )

    return Draw(table(count), table(FRESH))


def threshold(random, count, values, cut):
    def make(rows):
        own = values(rows)
        return {"x": own}, own > cut, own > cut

    return drawn(random, count, make)


def lookup(random, count, labels, right=0.85, chances=None):
    tends = random.random(len(labels)) < 0.5

    def make(rows):
        at = random.choice(len(labels), rows, p=chances)
        return {"x": np.asarray(labels)[at]}, at, tends[at]

    return drawn(random, count, make, right)


def months(random):
    return threshold(random, 1500, lambda rows: random.integers(0, 120, rows), 45)


def nine_digits(random):
    return threshold(random, 1500, lambda rows: random.integers(10**8, 10**9, rows), 6 * 10**8)


def unix_times(random):
    return threshold(
        random, 1500, lambda rows: 1_700_000_000 + random.integers(0, 30_000_000, rows), 1_712_000_000
    )


def ranks(random):
    return threshold(random, 1500, lambda rows: random.permutation(rows) % 1500 + 1, 600)


def birth_dates(random):
    def days(rows):
        return START - pd.to_timedelta(random.integers(6000, 25_000, rows), "D")

    return threshold(random, 1500, days, pd.Timestamp("1985-01-01"))


def stores(random):
    return lookup(random, 1500, np.arange(30) + 101)


def countries(random):
    chances = 1 / np.arange(1, 109)
    return lookup(random, 3000, [f"land {at}" for at in range(108)], chances=chances / chances.sum())


def sentences(random):
    return lookup(random, 1500, [f"The customer gave us answer number {at} on the form" for at in range(25)])


def product_codes(random):
    return lookup(random, 4000, [f"P-{at:04}" for at in range(600)])


def weak_codes(random):
    return lookup(random, 1500, [f"c{at}" for at in range(100)], right=0.65)


def thousands_of_codes(random):
    return lookup(random, 30_000, [f"{at:05}z" for at in range(3000)])


def conjunction(random):
    def make(rows):
        size, plan = random.normal(size=rows).round(3), random.choice(["basic", "plus", "pro"], rows)
        tends = (size > 0) & (plan != "pro")
        return {"size": size, "plan": plan}, tends, tends

    return drawn(random, 1500, make)


def busy_day(random):
    """Each day has one price, and one day has more rows than all the others."""

    def days(count, sizes):
        prices = random.choice([138, 300, 499, 750, 1200, 1800, 2400], count)
        rows = repeat(pd.DataFrame({"day": pd.date_range(START, periods=count), "price": prices}), sizes)
        return rows.assign(cell=rows["price"] > 1000, y=np.where(rows["price"] > 1000, "yes", "no"))

    return Draw(days(40, random.permutation([250] + [5] * 39)), days(2000, 1))


def driver_of_parents(random):
    """Five rows for each customer, whose income decides. New rows are of new customers."""

    def table(count):
        income = random.lognormal(10, 0.5, count).round()
        own = columns(random, count, 2).assign(customer=np.arange(count), income=income, cell=income > 22_000)
        rows = repeat(own.assign(y=coin(random, count, np.where(own["cell"], 0.85, 0.15))), 5)
        return rows.assign(amount=random.random(len(rows)))

    return Draw(table(300), table(FRESH // 2))


def weather(random):
    """A driver that changes slowly, beside the date. New rows are of later days."""
    days = 1000 + FRESH
    warmth = (10 * np.sin(np.arange(days) / 58) + random.normal(0, 3, days)).round(1)
    rows = columns(random, days, 2).assign(
        day=pd.date_range(START, periods=days), warmth=warmth, cell=warmth > 2
    )
    rows["y"] = coin(random, days, np.where(rows["cell"], 0.85, 0.15))
    return Draw(rows[:1000], rows[1000:])


def counts(random):
    def make(rows):
        own = {name: random.choice(list("abc"), rows) for name in "pq"}
        tends = (own["p"] == "a") | (own["q"] == "b")
        return own, tends, tends

    draw, kept = drawn(random, 2000, make), ["p", "q", "kind", "cell", "y"]
    rows = draw.rows[kept].value_counts().rename("count").reset_index()
    return Draw(rows, draw.fresh[kept], {"weight": "count"})


def logistic(random, count):
    """No tree is the truth here."""

    def table(rows):
        own = columns(random, rows)
        odds = (own["m0"] - 50) / 15 - (own["m1"] - 50) / 25 + 0.7 * (own["kind"] < "c") - 0.5
        return own.assign(y=coin(random, rows, 1 / (1 + np.exp(-odds))))

    return Draw(table(count), table(2 * FRESH))


def logistic_300(random):
    return logistic(random, 300)


def logistic_2000(random):
    return logistic(random, 2000)


def one_split_in_200(random):
    rows = pd.DataFrame({f"n{at}": random.integers(0, (5, 50, 100_000)[at % 3], 1000) for at in range(200)})
    true = random.random(1000)
    return Draw(rows.assign(x=true, y=coin(random, 1000, np.where(true > 0.5, 0.9, 0.1))))


SHAPES = [
    months,
    nine_digits,
    unix_times,
    ranks,
    birth_dates,
    stores,
    countries,
    sentences,
    product_codes,
    weak_codes,
    thousands_of_codes,
    conjunction,
    busy_day,
    driver_of_parents,
    weather,
    counts,
]
