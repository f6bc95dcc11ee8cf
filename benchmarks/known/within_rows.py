"""Offers whose outcome rests on a column that has to be made from the row's others."""

from collections.abc import Callable

import numpy as np
import pandas as pd

COUNTRIES = ["AT", "BE", "CH", "DE", "DK", "ES", "FI", "FR", "GB", "IE", "IT", "NL", "NO", "PL", "PT", "SE"]
SERVICES = ["fax", "tv", "sms", "radio", "cloud", "phone", "mail", "games"]

CAUSES: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "our_price - rival_price": lambda rows: rows["our_price"] > rows["rival_price"],
    "billing_country vs shipping_country": lambda rows: rows["billing_country"] != rows["shipping_country"],
    "debt / income": lambda rows: rows["debt"] > 0.4 * rows["income"],
    "sent.hour": lambda rows: rows["sent"].dt.hour < 7,
    "services has tv": lambda rows: rows["services"].str.contains("tv"),
}
"""By the name that the column should get, where the outcome is likely."""


def offers(cause: str, seed: int, rows: int = 2000) -> pd.DataFrame:
    """The outcome has a chance of 70% where the cause holds, and otherwise of 15%."""
    draw = np.random.default_rng(seed)
    price, income = draw.uniform(10, 100, rows), draw.lognormal(10.5, 0.9, rows)
    billing = draw.choice(COUNTRIES, rows)
    table = pd.DataFrame(
        {
            "our_price": price.round(2),
            "rival_price": (price + draw.normal(0, 3, rows)).round(2),
            "billing_country": billing,
            "shipping_country": np.where(draw.random(rows) < 0.7, billing, draw.choice(COUNTRIES, rows)),
            "debt": (income * draw.uniform(0.1, 0.6, rows)).round(),
            "income": income.round(),
            "sent": pd.Timestamp("2024-01-01") + pd.to_timedelta(draw.integers(0, 365 * 86_400, rows), "s"),
            "services": [";".join(draw.permutation(SERVICES)[: draw.integers(1, 6)]) for _ in range(rows)],
        }
    )
    return table.assign(y=draw.random(rows) < np.where(CAUSES[cause](table), 0.7, 0.15))
