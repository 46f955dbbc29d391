"""Seeded customer tables as analysts bring them: flags, categories, codes, dates, gaps, long tails and ids."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

LAST_DAY = pd.Timestamp("2025-06-30")


@dataclass(frozen=True)
class CustomerTable:
    frame: pd.DataFrame  # write it with `to_csv(index=False)`
    kinds: dict[str, str]  # what each column was made as
    groups: np.ndarray  # the planted group of each row


def customer_table(seed: int, rows: int = 600, groups: int = 1, apart: float = 4.0) -> CustomerTable:
    """With one group, the customers are a continuum. With more, the groups lie `apart` spreads from each other."""
    rng = np.random.default_rng(seed)
    group = rng.integers(groups, size=rows)
    wealth = rng.normal(size=rows)

    def trait() -> np.ndarray:
        own = 0.5 * wealth * rng.choice([-1, 1]) + 0.87 * rng.normal(size=rows)
        value = own + apart * rng.permutation(groups)[group]
        return (value - value.mean()) / value.std()

    columns = {}
    for kind, makers, fewest in (("id", _IDS, 1), ("measure", _MEASURES, 3), ("date", _DATES, 0), *_DESCRIBING):
        for name in rng.choice(list(makers), rng.integers(fewest, min(len(makers), fewest + 3) + 1), replace=False):
            values = pd.Series(makers[name](rng, trait()))
            if kind in ("measure", "date", "category") and rng.random() < 0.25:
                values = values.astype(object).mask(rng.random(rows) < rng.uniform(0.01, 0.15), rng.choice(["", "NA"]))
            columns[str(name)] = (kind, values)
    first, *others = columns
    order = [first, *map(str, rng.permutation(others))]
    frame = pd.DataFrame({name: columns[name][1] for name in order})
    return CustomerTable(frame, {name: columns[name][0] for name in order}, group)


def _pick(rng, trait, values):
    """A value that leans on the trait."""
    edges = np.quantile(trait, np.cumsum(rng.dirichlet(np.full(len(values), 8)))[:-1])
    return np.array(values)[np.searchsorted(edges, trait + rng.normal(0, 0.7, len(trait)))]


def _days_ago(trait, scale):
    return LAST_DAY - pd.to_timedelta(np.minimum(scale * np.exp(0.8 * trait), 5000).round(), unit="D")


_IDS = {
    "customer_id": lambda rng, t: [f"C{n:07}" for n in rng.permutation(len(t))],
    "sno": lambda rng, t: np.arange(len(t)),
    "ref": lambda rng, t: 5000 + rng.permutation(len(t)),
    "acct": lambda rng, t: 70_000_000 + np.cumsum(rng.integers(1, 9, len(t))),
    "email": lambda rng, t: [f"person{n}@example.com" for n in rng.permutation(len(t))],
    "mobile": lambda rng, t: 7_000_000_000 + rng.choice(10**9, len(t), replace=False),
}
_MEASURES = {
    "age": lambda rng, t: (45 + 11 * t).clip(18).astype(int),
    "year_of_birth": lambda rng, t: (1975 + 11 * t).astype(int),
    "income": lambda rng, t: (42_000 * np.exp(0.5 * t)).astype(int),
    "total_spend": lambda rng, t: (300 * np.exp(1.3 * t)).round(2),
    "orders": lambda rng, t: 1 + rng.poisson(3 * np.exp(0.8 * t)),
    "balance": lambda rng, t: (400 * np.sinh(1.5 * t + 0.5)).round(2),
    "web_share": lambda rng, t: (1 / (1 + np.exp(2 - 1.2 * t))).round(3),
    "months_active": lambda rng, t: (30 + 10 * t).clip(1).astype(int),
    "points": lambda rng, t: (200 * np.exp(t) - 120).clip(0).astype(int),
}
_DATES = {
    "last_order_date": lambda rng, t: _days_ago(t, 40).strftime("%Y-%m-%d"),
    "joined": lambda rng, t: _days_ago(t, 600).strftime("%d/%m/%Y"),
    "last_login": lambda rng, t: _days_ago(t, 20).strftime("%b %d, %Y"),
}
_FLAGS = {
    "gender": lambda rng, t: rng.choice(["F", "M"], len(t)),
    "newsletter": lambda rng, t: _pick(rng, t, ["no", "yes"]),
    "is_student": lambda rng, t: _pick(rng, t, [0, 1]),
    "complained": lambda rng, t: (rng.permutation(len(t)) < max(2, len(t) // 100)).astype(int),
    "Channel": lambda rng, t: _pick(rng, t, [1, 2]),
}
_CATEGORIES = {
    "plan": lambda rng, t: _pick(rng, t, ["Basic", "Plus", "Premium"]),
    "city": lambda rng, t: _pick(rng, t, ["Leeds", "York", "Hull", "Bath", "St John's", "Ely"]),
    "Region": lambda rng, t: rng.integers(1, 5, len(t)),
    "postcode": lambda rng, t: rng.choice(rng.integers(10_000, 99_999, 25), len(t)),
    "store_no": lambda rng, t: rng.choice([101, 102, 205, 310, 412], len(t)),
}
_CONSTANTS = {"country": lambda rng, t: ["UK"] * len(t), "Z_Cost": lambda rng, t: np.full(len(t), 3)}
_DESCRIBING = (("flag", _FLAGS, 1), ("category", _CATEGORIES, 1), ("constant", _CONSTANTS, 0))
