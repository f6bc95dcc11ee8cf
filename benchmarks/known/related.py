"""Tables of related rows, and of rows in time, in which the obvious pattern does not hold on new rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from benchmarks.known.draws import Draw
from benchmarks.known.noise import coin, columns, repeat, walks

TRAITS = ("age", "balance", "region")


def traits(random, count):
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, count),
            "balance": random.lognormal(8, 1, count).round(2),
            "region": random.choice(["north", "south", "east", "west"], count),
        }
    )


@dataclass(frozen=True)
class Clients:
    """The payments of some clients, in any order of rows and columns. A client's traits are in every row."""

    count: int
    rows_each: int
    chances: str = "toss"
    """`toss`: one coin toss for each client. `rate`: each has a rate of its own."""
    driver: str | None = None
    """The column that truly matters as well, if any: `age`, or the payment's own `amount`."""
    has_id: bool = True

    @property
    def __name__(self):
        return f"{self.count} clients, {self.rows_each} rows each"

    def __call__(self, random):
        clients = traits(random, self.count)
        numbers = random.permutation(self.count) + 1000
        if self.has_id:
            clients["client_id"] = numbers if random.random() < 0.5 else [f"C{number}" for number in numbers]
        lean = np.where(clients["age"] > 48, 2.5, -2.5) if self.driver == "age" else 0
        while np.ptp(np.sign(odds := lean + random.logistic(size=self.count))) == 0:
            pass  # both classes must occur
        rows = repeat(
            clients.assign(odds=50 * np.sign(odds) if self.chances == "toss" else odds), self.rows_each
        )
        rows["amount"] = random.lognormal(4, 1, len(rows)).round(2)
        rows["channel"] = random.choice(["web", "shop", "phone"], len(rows))
        chance = 1 / (1 + np.exp(-rows.pop("odds")))
        if self.driver == "amount":
            chance = np.where(rows["amount"] > 100, 0.95, chance)
        rows["y"] = coin(random, len(rows), chance)
        return Draw(rows.iloc[random.permutation(len(rows)), random.permutation(rows.shape[1])])


def clients_of_21_rows(random):
    return Clients(100, 21)(random)


def twelve_clients(random):
    return Clients(12, 100)(random)


def crossed_ids(random):
    """Each sale's chance is that of its seller and its buyer, whose traits have nothing to do with it."""
    sides = []
    for side, count in (("seller", 60), ("buyer", 150)):
        people = traits(random, count).assign(id=np.arange(count) + 1, odds=random.normal(0, 2.5, count))
        sides.append(
            people.add_prefix(f"{side}_").iloc[random.integers(0, count, 3000)].reset_index(drop=True)
        )
    rows = pd.concat(sides, axis=1).assign(amount=random.lognormal(4, 1, 3000).round(2))
    odds = rows.pop("seller_odds") + rows.pop("buyer_odds")
    return Draw(rows.assign(y=coin(random, len(rows), 1 / (1 + np.exp(-odds)))))


def firms_over_years(random, count=80, years=25):
    """Each firm's staff and assets drift from a level of their own. Its class never changes."""
    rows = repeat(pd.DataFrame({"firm": [f"F{at}" for at in range(count)], "y": coin(random, count)}), years)
    for name in ("staff", "assets"):
        logs = random.normal(6, 1.5, (count, 1)) + random.normal(0, 0.05, (count, years)).cumsum(axis=1)
        rows[name] = np.exp(logs).ravel().round(1)
    return Draw(rows.assign(year=np.tile(np.arange(1995, 1995 + years), count)))


def unnamed_clusters(random, rows=100_200):
    clusters = repeat(
        columns(random, 200, 3).drop(columns=["few", "kind"]).assign(y=coin(random, 200)), rows // 200
    )
    for name in ("m0", "m1", "m2"):
        clusters[name] = (clusters[name] + random.normal(0, 0.1, len(clusters))).round(3)
    return Draw(clusters.sample(frac=1, random_state=random))


def _shuffled(random, rows):
    return Draw(rows.sample(frac=1, random_state=random))


def walks_by_iso_text(random):
    rows = walks(random)
    return _shuffled(random, rows.assign(day=rows["day"].dt.strftime("%Y-%m-%d")))


def walks_by_month_text(random):
    months = pd.period_range("1970-01", periods=600, freq="M").astype(str)
    return _shuffled(random, walks(random, 600).assign(day=months))


def walks_by_parts(random):
    rows = walks(random)
    days = rows.pop("day").dt
    return _shuffled(random, rows.assign(year=days.year, month=days.month, day=days.day))


def walks_in_row_order(random):
    return Draw(walks(random).drop(columns="day"))


def steady_trend(random, months=240):
    """An amount that grows, beside two others that do."""
    rows = pd.DataFrame({name: np.arange(months) + random.normal(0, 8, months) for name in ("a", "b", "y")})
    return Draw(rows.round(2).assign(month=pd.date_range("2000-01-01", periods=months, freq="MS")))


NOISE = [
    clients_of_21_rows,
    twelve_clients,
    crossed_ids,
    firms_over_years,
    unnamed_clusters,
    walks_by_iso_text,
    walks_by_month_text,
    walks_by_parts,
    walks_in_row_order,
    steady_trend,
]
