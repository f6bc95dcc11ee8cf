"""Customers and their orders, in which the cause of churn is known."""

from collections.abc import Callable

import numpy as np
import pandas as pd

START, DAYS, HORIZON = pd.Timestamp("2023-01-01"), 900, 90
CATEGORIES = ["books", "games", "garden", "music", "shoes", "tools", "toys", "wine"]

Hazard = Callable[[pd.DataFrame], pd.Series]
"""From each customer's state at the start of a period, the chance of leaving for good."""
CAUSES: dict[str, Hazard] = {
    "recency": lambda state: np.where(state["idle"] > 30, 0.8, 0.03),
    "trend": lambda state: np.where(state["orders"] - state["earlier"] <= -4, 0.8, 0.03),
    "category": lambda state: np.where(state["wine"] > 0.3, 0.7, 0.03),
    "plan": lambda state: np.where(state["plan"] == "trial", 0.4, 0.03),
    "coin toss": lambda state: np.full(len(state), 0.15),
}


def shop(cause: str, customers: int, seed: int, orders_per_period: float = 7) -> dict[str, pd.DataFrame]:
    """Customers join throughout. `flag` is today's state, and `points` counts all their orders."""
    draw = np.random.default_rng(seed)
    ids, joined = np.arange(customers) + 1, draw.integers(0, DAYS, customers) * (draw.random(customers) < 0.8)
    taste = np.where(draw.random(customers) < 0.25, 0.6, 0.02)
    state = pd.DataFrame({"plan": draw.choice(["trial", "plus", "pro"], customers), "orders": 0, "wine": 0.0})
    last, wine, total, is_gone, parts = (
        joined.copy(),
        np.zeros(customers),
        np.zeros(customers),
        np.zeros(customers, bool),
        [],
    )
    for start in range(0, DAYS, HORIZON):
        if start:
            is_gone |= (joined < start) & (draw.random(customers) < CAUSES[cause](state))
        who = np.repeat(np.arange(customers), draw.poisson(orders_per_period * ~is_gone))
        day = start + draw.integers(0, HORIZON, len(who))
        who, day = who[day >= joined[who]], day[day >= joined[who]]
        product = np.where(draw.random(len(who)) < taste[who], 7, draw.integers(0, 7, len(who)))
        parts.append(
            pd.DataFrame(
                {
                    "customer_id": ids[who],
                    "day": day,
                    "product_id": product + 8 * draw.integers(0, 5, len(who)),
                }
            )
        )
        np.maximum.at(last, who, day)
        counts = np.bincount(who, minlength=customers)
        wine, total = wine + np.bincount(who, product == 7, customers), total + counts
        idle = start + HORIZON - 1 - last
        state = state.assign(
            earlier=state["orders"], orders=counts, idle=idle, wine=wine / np.maximum(total, 1)
        )
    orders = pd.concat(parts, ignore_index=True)
    return {
        "customers": pd.DataFrame(
            {
                "customer_id": ids,
                "joined": START + pd.to_timedelta(joined, "D"),
                "plan": state["plan"],
                "region": draw.choice(["north", "south", "east"], customers),
                "flag": np.where(is_gone, "x", "y"),
                "points": total * 10,
            }
        ),
        "orders": orders.drop(columns="day").assign(
            order_id=orders.index + 1,
            placed=START + pd.to_timedelta(orders["day"], "D"),
            amount=draw.lognormal(3, 0.7, len(orders)).round(2),
        ),
        "products": pd.DataFrame({"product_id": range(40), "category": CATEGORIES * 5}),
    }


def day(number: int) -> str:
    return str((START + pd.Timedelta(days=number)).date())
