"""Business tables with related or time-ordered rows, in which no column predicts `y` on truly new rows."""

import numpy as np
import pandas as pd

from benchmarks.known.draws import Draw


def order_lines(random: np.random.Generator) -> Draw:
    """Order lines with the header's values repeated and no order number. Orders tend to come back whole."""
    orders = int(random.integers(250, 450))
    order = np.repeat(np.arange(orders), 1 + random.poisson(5, orders))
    n = len(order)
    amount = random.lognormal(3.2, 0.7, n).round(2)
    rows = pd.DataFrame(
        {
            "line_id": 500_001 + np.arange(n),
            "category": random.choice(["home", "garden", "toys", "clothing", "office", "sport"], n),
            "line_amount": amount,
            "order_total": np.bincount(order, amount).round(2)[order],
            "parcel_km": random.gamma(2, 120, orders).round(1)[order],
            "buyer_age": random.integers(18, 80, orders)[order],
            "channel": random.choice(["web", "app", "phone"], orders, p=[0.55, 0.35, 0.1])[order],
            "y": _outcome(random, random.normal(-0.8, 4, orders)[order], "returned", "kept"),
        }
    )
    return Draw(_shuffled(random, rows))


def store_months(random: np.random.Generator) -> Draw:
    """Monthly figures of stores that open at different times. Each store's figures stay near its own levels,
    and its habit of meeting the target has nothing to do with them."""
    stores = int(random.integers(50, 90))
    months = pd.date_range("2021-01-01", periods=36, freq="MS").strftime("%b %Y").to_numpy()
    opened = random.integers(0, 24, stores)
    month, store = np.nonzero(np.arange(len(months))[:, None] >= opened)
    n = len(store)

    def near_own_level(typical: float, spread: float, wobble: float) -> np.ndarray:
        return typical * random.lognormal(0, spread, stores)[store] * random.lognormal(0, wobble, n)

    rows = pd.DataFrame(
        {
            "month": months[month],
            "store": _codes(random, "ST-", stores)[store],
            "footfall": near_own_level(12_000, 0.6, 0.03).round().astype(int),
            "mean_basket": near_own_level(34, 0.35, 0.02).round(2),
            "staff_hours": near_own_level(1_400, 0.5, 0.03).round(1),
            "power_kwh": near_own_level(8_000, 0.5, 0.04).round().astype(int),
            "promotions": random.poisson(3, n),
            "y": _outcome(random, random.normal(0, 3, stores)[store], "met", "missed"),
        }
    )
    return Draw(rows)


def lot_inspections(random: np.random.Generator) -> Draw:
    """Inspected parts whose serial number starts with their lot, as in L48213-017. Readings and the reject
    rate both vary by lot, independently of each other."""
    lots = int(random.integers(35, 65))
    sizes = random.integers(20, 80, lots)
    lot = np.repeat(np.arange(lots), sizes)
    n = len(lot)
    codes = _codes(random, "L", lots)

    def reading(mean: float, between: float, within: float) -> np.ndarray:
        return random.normal(mean, between, lots)[lot] + random.normal(0, within, n)

    rows = pd.DataFrame(
        {
            "serial": [f"{codes[i]}-{part + 1:03d}" for i in range(lots) for part in range(sizes[i])],
            "oven_c": reading(185, 6, 0.6).round(1),
            "pressure_bar": reading(42, 3, 0.4).round(2),
            "moisture_pct": reading(4, 0.7, 0.08).round(2),
            "weight_g": reading(250, 1, 2).round(1),
            "bench": random.choice(["A", "B", "C"], n),
            "y": _outcome(random, random.normal(-1.2, 2.8, lots)[lot], "reject", "pass"),
        }
    )
    return Draw(rows)


def daily_quotes(random: np.random.Generator) -> Draw:
    """Freight quotes on working days, dated day/month/year and listed by customer segment. Market figures and
    the win rate each wander over the weeks, independently of each other."""
    days = pd.bdate_range("2021-03-01", periods=int(random.integers(500, 750)))
    day = np.repeat(np.arange(len(days)), random.poisson(4, len(days)))
    n = len(day)

    def wandering(memory: float) -> np.ndarray:
        values = random.normal(size=len(days))
        for i in range(1, len(days)):
            values[i] = memory * values[i - 1] + np.sqrt(1 - memory**2) * values[i]
        return values[day]

    rows = pd.DataFrame(
        {
            "segment": random.choice(["retail", "industry", "food", "public"], n),
            "quoted_on": days.strftime("%d/%m/%Y").to_numpy()[day],
            "diesel_price": (1.65 + 0.18 * wandering(0.995)).round(3),
            "exchange_rate": (1.1 + 0.06 * wandering(0.995)).round(4),
            "backlog": (900 + 160 * wandering(0.985) + random.normal(0, 8, n)).round().astype(int),
            "load_kg": random.lognormal(6.5, 0.8, n).round(),
            "y": _outcome(random, 2.2 * wandering(0.95), "won", "lost"),
        }
    )
    return Draw(rows.sort_values("segment", kind="stable", ignore_index=True))


def branch_invoices(random: np.random.Generator) -> Draw:
    """Invoices with numeric ids for the invoice, the clerk, the customer's branch and its parent company.
    Paying late is a habit of the parent. Parents differ widely in size, and their branches look alike."""
    parents = int(random.integers(60, 100))
    parent_of = np.repeat(np.arange(parents), random.lognormal(1.4, 0.8, parents).clip(1, 25).astype(int))
    branches = len(parent_of)
    branch = random.permutation(np.repeat(np.arange(branches), 1 + random.poisson(5, branches)))
    parent = parent_of[branch]
    n = len(branch)
    limit = random.lognormal(10.5, 0.9, parents)[parent_of] * random.lognormal(0, 0.04, branches)
    score = random.normal(620, 80, parents)[parent_of] + random.normal(0, 4, branches)
    score[random.random(branches) < 0.05] = np.nan
    rows = pd.DataFrame(
        {
            "invoice_no": 2_300_001 + np.arange(n),
            "clerk_id": random.integers(101, 131, n),
            "branch_id": (10_000 + random.choice(90_000, branches, replace=False))[branch],
            "parent_id": (1_000 + random.choice(9_000, parents, replace=False))[parent],
            "credit_limit": limit.round(-2)[branch],
            "credit_score": score.round()[branch],
            "terms_days": random.choice([14, 30, 45, 60], parents)[parent],
            "amount": (random.lognormal(7, 0.8, parents)[parent] * random.lognormal(0, 0.4, n)).round(2),
            "y": _outcome(random, random.normal(-0.6, 2.8, parents)[parent], "late", "on time"),
        }
    )
    return Draw(rows)


def _outcome(random: np.random.Generator, log_odds: np.ndarray, yes: str, no: str) -> np.ndarray:
    return np.where(random.logistic(size=len(log_odds)) < log_odds, yes, no)


def _codes(random: np.random.Generator, prefix: str, count: int) -> np.ndarray:
    return np.array([f"{prefix}{10_000 + number}" for number in random.choice(90_000, count, replace=False)])


def _shuffled(random: np.random.Generator, rows: pd.DataFrame) -> pd.DataFrame:
    return rows.iloc[random.permutation(len(rows))].reset_index(drop=True)


NOISE = [order_lines, store_months, lot_inspections, daily_quotes, branch_invoices]
