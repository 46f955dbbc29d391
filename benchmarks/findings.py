"""The tables of docs/findings.md. Each experiment gets repeats until its iteration ratios are known to about 5%.

The number of repeats follows from the intervals' width alone, never from which side of a tie they fall on.
"""

import math
import sys
from typing import Any

import numpy as np
import pandas as pd

import kmexp
from kmexp.api.experiments import Result
from kmexp.methods.scores import MEASURES
from kmexp.reports import phrases

FIRST_REPEATS = 100
WIDTH = math.log(1.05)

SPEED: list[dict[str, Any]] = [
    {"sizes": "1000,10000,all"},
    {"sizes": "all", "features": "rfm"},
    {"sizes": "all", "features": "pool"},
    {"sizes": "all", "features": "pool", "init": "grow"},
    {"sizes": "all", "k": "4,16"},
    {"sizes": "all", "features": "basket-size"},
    {"sizes": "all", "beta": "0.25,4"},
    {"sizes": "100000", "features": "lines"},
]
OUTLIERS: list[dict[str, Any]] = [{"sizes": 20_000}, {"dataset": "blobs", "sizes": "all"}]


def at_each_setting(result: Result, measure: str) -> pd.DataFrame:
    effects = result.effects
    settings = list(effects.columns[3 : list(effects.columns).index("effect")])
    rows = effects[(effects["measure"] == measure) & effects["tuned"].isna()]
    return rows.dropna(subset=settings).set_index(settings)


def settled(fields: dict[str, Any]) -> Result:
    result = kmexp.run(repeats=FIRST_REPEATS, **fields)
    rows = at_each_setting(result, "iterations")
    widest = float(np.log(rows["high"] / rows["effect"]).max())
    needed = 100 * math.ceil(FIRST_REPEATS * (widest / WIDTH) ** 2 / 100)
    return result.resume(add_repeats=needed - FIRST_REPEATS)


def cell(row: phrases.Record, measure: str) -> str:
    effect = phrases.number(row["effect"], MEASURES[measure])
    shown = f"**{effect}**" if row["outcome"] in ("lower", "higher") else effect
    return f"{shown} ({phrases.interval(row, MEASURES[measure])})"


def show(result: Result, fields: dict[str, Any], measures: list[str]) -> None:
    columns = {}
    for measure in measures:
        rows = at_each_setting(result, measure)
        columns[measure] = pd.Series([cell(row, measure) for row in rows.to_dict("records")], rows.index)
    print(fields, result.spec["repeats"], "repeats")
    print(pd.DataFrame({name: cells for name, cells in columns.items() if len(cells)}).to_string(), flush=True)


def main(parts: list[str]) -> None:
    if "speed" in parts:
        for fields in SPEED:
            show(settled(fields), fields, ["iterations", "plain_runtime_s", "runtime_s", "silhouette"])
    if "outliers" in parts:
        for fields in OUTLIERS:
            result = kmexp.run(outliers="5%", init="random,k-means++,own", repeats=300, **fields)
            show(result, fields, ["centre_shift", "adjusted_rand"])


if __name__ == "__main__":
    main(sys.argv[1:] or ["speed", "outliers"])
