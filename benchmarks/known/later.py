"""Shapes that were designed after the mechanism, and without sight of it.

In NOISE, a new row is of a new lead, lot, account, applicant or incident, and nothing predicts its class.
In SIGNAL, the true rule is right for 85% of new rows.
"""

import numpy as np
import pandas as pd

from benchmarks.known.draws import Draw
from benchmarks.known.noise import START, coin, repeat

FRESH = 5000
REGIONS = ["North", "South", "East", "West", "Central"]


def _shuffled(random, rows):
    return rows.iloc[random.permutation(len(rows))].reset_index(drop=True)


def _people(random, count):
    return pd.DataFrame(
        {
            "age": random.integers(18, 80, count),
            "income": random.lognormal(10.6, 0.5, count).round(),
            "score": random.normal(650, 70, count).round(1),
            "region": random.choice(REGIONS, count),
        }
    )


def _labelled(random, rows, cell, tends):
    return rows.assign(cell=cell, y=coin(random, len(rows), np.where(tends, 0.85, 0.15)))


def reimported_leads(random):
    """Each lead was imported two to six times, with a new key, other blanks and sometimes in capitals."""
    count = 220
    leads = _people(random, count).assign(
        budget=random.lognormal(8, 1, count).round(2),
        distance=random.gamma(2, 15, count).round(1),
        y=coin(random, count),
    )
    rows = _shuffled(random, repeat(leads, random.integers(2, 7, count)))
    rows["region"] = rows["region"].mask(random.random(len(rows)) < 0.3, rows["region"].str.upper())
    for name in leads.columns.drop("y"):
        rows[name] = rows[name].mask(random.random(len(rows)) < 0.15)
    return Draw(rows.assign(key=np.arange(len(rows)) + 1))


def lots_in_serials(random):
    """Parts of a lot measure alike and mostly fail together. Only the serial's prefix names the lot."""
    count = 45
    lot = np.repeat(np.arange(count), random.integers(20, 61, count))
    codes = random.choice(9000, count, replace=False) + 1000
    units = pd.Series(lot).groupby(lot).cumcount() + 1
    rows = pd.DataFrame({"serial": [f"L{codes[at]}-{unit:03}" for at, unit in zip(lot, units, strict=True)]})
    for name, usual, spread in [("width", 25, 0.4), ("mass", 310, 6), ("hardness", 58, 3), ("gloss", 80, 5)]:
        rows[name] = random.normal(random.normal(usual, spread, count)[lot], spread / 6).round(3)
    rows["inspector"] = random.choice(list("ABCD"), len(rows))
    rows["y"] = coin(random, len(rows), random.choice([0.08, 0.92], count)[lot])
    return Draw(_shuffled(random, rows))


def monthly_snapshots(random):
    """Stacked month-end extracts in which every number moves, each with the account's final outcome."""
    count = 160
    accounts = pd.DataFrame(
        {
            "account": [f"{code:08x}" for code in random.choice(16**8, count, replace=False)],
            "tenure": random.integers(1, 150, count),
            "balance": random.lognormal(8, 1.2, count),
            "points": random.integers(0, 40_000, count),
            "y": coin(random, count, 0.45),
        }
    )
    first, last = random.integers(0, 4, count), random.integers(6, 12, count)
    extracts = []
    for at, month in enumerate(pd.date_range(START, periods=12, freq="MS")):
        accounts = accounts.assign(
            tenure=accounts["tenure"] + 1,
            balance=(accounts["balance"] * random.lognormal(0, 0.03, count)).round(2),
            points=accounts["points"] + random.integers(10, 120, count),
            calls=random.poisson(1.5, count),
            month=month,
        )
        extracts.append(accounts[(first <= at) & (at <= last)])
    return Draw(pd.concat(extracts, ignore_index=True))


def balanced_upstream(random):
    """Someone resampled 60 defaulters to match 900 payers, then shuffled and renumbered the rows."""
    payers = _people(random, 900).assign(y="no")
    defaulters = _people(random, 60).assign(y="yes").iloc[random.integers(0, 60, 900)]
    rows = _shuffled(random, pd.concat([payers, defaulters]))
    return Draw(rows.assign(key=np.arange(len(rows)) + 100_001))


def ticket_storms(random):
    """Among lone tickets, a few incidents each raise many within minutes, and are refunded as a whole."""
    sizes = np.concatenate([random.integers(40, 200, 14), np.ones(400, dtype=int)])
    count = len(sizes)
    incidents = pd.DataFrame(
        {
            "opened": START + pd.to_timedelta(random.integers(0, 365 * 86_400, count), "s"),
            "service": random.choice(["billing", "login", "mail", "search", "storage", "sync"], count),
            "region": random.choice(REGIONS, count),
            "load": random.uniform(20, 90, count),
            "y": coin(random, count),
        }
    )
    rows = repeat(incidents, sizes)
    rows = rows.assign(
        opened=rows["opened"] + pd.to_timedelta(random.exponential(900, len(rows)).round(), "s"),
        load=(rows["load"] + random.normal(0, 1, len(rows))).round(1),
        words=random.integers(5, 300, len(rows)),
        channel=random.choice(["chat", "email", "phone"], len(rows)),
    )
    return Draw(rows.sort_values("opened", ignore_index=True))


def blank_references(random):
    """A purchase-order number is unique where it is given, and invoices without one are paid late."""

    def table(count):
        blank = random.random(count) < 0.4
        numbers = pd.Series([f"PO-{code:07}" for code in random.choice(10**7, count, replace=False)])
        return _labelled(random, _people(random, count).assign(reference=numbers.mask(blank)), blank, blank)

    return Draw(table(1200), table(FRESH))


def amounts_as_text(random):
    """Large claims are disputed, but a few 'n/a' entries have made the column of amounts text."""

    def table(count):
        amount, unknown = random.lognormal(6, 1.3, count), random.random(count) < 0.02
        text = np.where(unknown, "n/a", [f"{value:.2f}" for value in amount])
        large = ~unknown & (amount.round(2) > 500)
        return _labelled(random, _people(random, count).assign(amount=text), large, large)

    return Draw(table(1500), table(FRESH))


def postcode_bands(random):
    """Deliveries are late in two ranges of a five-digit postcode, which looks like a customer's key."""
    postcodes = random.choice(np.arange(10_000, 100_000), 2500, replace=False)

    def table(count):
        postcode = random.choice(postcodes, count)
        band = np.digitize(postcode, [30_000, 50_000, 80_000])
        return _labelled(random, _people(random, count).assign(postcode=postcode), band, band % 2 == 1)

    return Draw(table(2000), table(FRESH))


def sorted_price_list_sales(random):
    """Independent sales from a short price list, sorted so that they look like runs of copied rows."""
    prices = np.array([4.99, 9.99, 14.5, 19.99, 34.0, 49.99, 79.0, 129.0])

    def table(count):
        rows = pd.DataFrame(
            {"price": random.choice(prices, count), "channel": random.choice(["app", "shop", "web"], count)}
        )
        rows["shipping"] = np.where(rows["channel"] == "shop", 0, np.where(rows["price"] > 40, 1.95, 4.95))
        tends = (rows["price"] > 15) & (rows["channel"] != "shop")
        return _labelled(random, rows, tends, tends)

    rows = table(1800).sort_values(["channel", "price", "y"], ignore_index=True)
    return Draw(rows.assign(line=np.arange(1800) + 1), table(FRESH).assign(line=np.arange(FRESH) + 1801))


def key_accounts(random):
    """Three buyers ask for most quotes, but each quote's own discount decides. New rows are of new buyers."""

    def table(sizes, first):
        buyers = _people(random, len(sizes)).assign(buyer=np.arange(len(sizes)) + first)
        rows = _shuffled(random, repeat(buyers, sizes))
        rows = rows.assign(
            discount=random.uniform(0, 25, len(rows)).round(1), items=random.geometric(0.2, len(rows))
        )
        return _labelled(random, rows, rows["discount"] > 12, rows["discount"] > 12)

    sizes = random.permutation(np.concatenate([[800, 400, 200], random.integers(1, 6, 120)]))
    return Draw(table(sizes, 1000), table(np.full(FRESH // 2, 2), 2000))


NOISE = [reimported_leads, lots_in_serials, monthly_snapshots, balanced_upstream, ticket_storms]
SIGNAL = [blank_references, amounts_as_text, postcode_bands, sorted_price_list_sales, key_accounts]
