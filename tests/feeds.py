"""Customers as a nightly feed gives them, and the ways in which a feed breaks."""

import numpy as np
import pandas as pd

COUNTRIES = {"US": 0.4, "DE": 0.25, "VN": 0.2, "JP": 0.1, "NZ": 0.05}


def customers(seed, rows):
    """Japan's spend is in yen, and New Zealand has no score."""
    draw = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "country": draw.choice(list(COUNTRIES), rows, p=list(COUNTRIES.values())),
            "plan": draw.choice(["basic", "plus", "trial", "team"], rows, p=[0.45, 0.25, 0.22, 0.08]),
            "spend": draw.lognormal(4, 1.2, rows).round(2),
            "tickets": draw.poisson(1.2, rows),
            "score": draw.normal(60, 15, rows).round(1),
        }
    )
    frame.loc[frame["country"] == "JP", "spend"] *= 150
    frame.loc[frame["country"] == "NZ", "score"] = np.nan
    odds = -2 + 2.2 * (frame["plan"] == "trial") + 1.8 * (frame["spend"] < 30) + 1.6 * (frame["tickets"] > 2)
    odds += 1.5 * (frame["score"] < 45)
    return frame.assign(churned=draw.random(rows) < 1 / (1 + np.exp(-odds)))


BREAKS = {
    "a number gone NULL": ("spend", lambda frame: frame.assign(spend=np.nan)),
    "a category gone NULL": ("plan", lambda frame: frame.assign(plan=None)),
    "a column with gaps gone NULL": ("score", lambda frame: frame.assign(score=np.nan)),
    "a category of 22% renamed": ("plan", lambda frame: frame.replace({"plan": {"trial": "free"}})),
    "a category of 8% renamed": ("plan", lambda frame: frame.replace({"plan": {"team": "business"}})),
    "cents for dollars": ("spend", lambda frame: frame.assign(spend=frame["spend"] * 100)),
    "dollars for cents": ("spend", lambda frame: frame.assign(spend=frame["spend"] / 100)),
    "zeros for a lost number": ("spend", lambda frame: frame.assign(spend=0.0)),
    "thousandths": ("score", lambda frame: frame.assign(score=frame["score"] * 1000)),
}
SUBSETS = [
    *(f"country == '{country}'" for country in COUNTRIES),
    *("plan == 'team'", "spend > 20000", "spend < 8", "tickets == 0", "tickets > 4", "churned"),
]
