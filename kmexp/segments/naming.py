"""A name for each segment, proposed from its profile."""

import re
from collections import Counter

import numpy as np

from kmexp.datasets.feature_sets import FEATURE_SETS
from kmexp.datasets.scaling import Floats
from kmexp.segments.profiles import NOTABLE, Profiles, profile
from kmexp.segments.segmenting import Segmented

_STRONG = 0.5  # standard deviations from the overall value
_RECENT_DAYS = 14  # nobody who came within them has lapsed, however often the others come
_LONGEST_TITLE = 30
_RANKS = {2: ("lower {}", "higher {}"), 3: ("lowest {}", "middling {}", "highest {}")}
_RECENCY_RANKS = {2: ("more recent", "less recent"), 3: ("most recent", "less recent", "least recent")}


def with_proposed_names(segmented: Segmented) -> Segmented:
    described, table = profile(segmented), segmented.table
    titles = [_short(title) for title in table.titles]
    if len(described.sizes) == 1:
        return segmented.renamed([f"All {segmented.row}s"])
    names = []
    for contrasts, typical in zip(described.contrasts, described.typical, strict=True):
        if table.name in ("rfm", "customer"):
            contrast, values = (dict(zip(table.columns, row, strict=True)) for row in (contrasts, typical))
            names.append(_customers(contrast, values, segmented.model.days or 0))
        elif FEATURE_SETS[table.name].open_columns:
            names.append(_shoppers(titles, contrasts, typical, described.overall, segmented.row))
        else:
            traits = [f"{'high' if contrasts[i] > 0 else 'low'} {titles[i]}" for i in _notable(np.abs(contrasts))]
            names.append(" and ".join(traits) or "typical")
    return segmented.renamed([name[0].upper() + name[1:] for name in _distinct(names, described, titles)])


def _customers(contrast: dict[str, float], typical: dict[str, float], days: int) -> str:
    if typical.get("frequency") == 0 or typical.get("monetary", 1) < 0:
        return "returns only"
    habit, spend = _habit(contrast, typical, days), contrast.get("monetary", 0)
    if contrast.get("return share", 0) > 2 * _STRONG:
        kind = "returners"
    elif contrast.get("discount share", 0) > 2 * _STRONG:
        kind = "bargain hunters"
    elif spend > _STRONG:
        kind = "big spenders"
    elif typical.get("frequency") == 1:
        kind = "one-timers"
    else:
        kind = "small spenders" if spend < -_STRONG else "customers" if habit else "average customers"
    return f"{habit} {kind}".strip()


def _habit(contrast: dict[str, float], typical: dict[str, float], days: int) -> str:
    """Against the other customers, and against the period too: where most have left, the rest are not loyal by that."""
    away, recency = typical.get("recency", 0), contrast.get("recency", 0)
    if away >= _RECENT_DAYS and (recency > _STRONG or away > days / 2):
        return "lapsed"
    if away >= _RECENT_DAYS and (recency > NOTABLE or away > days / 3):
        return "fading"
    if contrast.get("tenure", 0) < -_STRONG and typical["tenure"] < days / 3:
        return "new"
    if contrast.get("frequency", 0) > _STRONG and typical["frequency"] >= 3:
        return "loyal"
    return "recent" if recency < -NOTABLE else ""


def _shoppers(titles: list[str], contrasts: Floats, typical: Floats, overall: Floats, row: str) -> str:
    # A rare item can stand out from its own spread and still amount to nothing.
    matters = typical - overall >= np.abs(typical - overall).max() / 4
    kind, size = " and ".join(titles[i] for i in _notable(contrasts * matters)), typical.sum() / (overall.sum() or 1)
    if row == "customer":
        return f"{kind or ('light' if size < 0.75 else 'heavy' if size > 1.33 else 'all-round')} buyers"
    return f"{kind or ('small' if size < 0.75 else 'large' if size > 1.33 else 'mixed')} baskets"


def _notable(contrasts: Floats) -> list[int]:
    """The two largest, in the order of the columns."""
    return sorted(int(i) for i in np.argsort(-contrasts, kind="stable")[:2] if contrasts[i] >= NOTABLE)


def _short(title: str) -> str:
    """Without its unit, and without commas, which part names in a list."""
    title = " ".join(re.sub(r"\(.*?\)|[,\x00-\x1f]", " ", title).split()) or "value"
    title = title.capitalize() if title.isupper() and len(title) > 3 else title
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"


def _distinct(names: list[str], described: Profiles, titles: list[str]) -> list[str]:
    """Namesakes are ranked by the column in which they differ most. If they are many, they are numbered."""
    told = list(names)
    for name, count in Counter(name.casefold() for name in names).items():
        alike = [index for index, other in enumerate(names) if other.casefold() == name]
        column = int(np.ptp(described.contrasts[alike], axis=0).argmax())
        ranks = (_RECENCY_RANKS if titles[column] == "recency" else _RANKS).get(count)
        quantity = "spend" if titles[column] == "monetary" else titles[column]
        for rank, index in enumerate(sorted(alike, key=lambda index: described.contrasts[index, column])):
            if count > 1:
                told[index] += f" ({ranks[rank].format(quantity)})" if ranks else f" {index + 1}"
    return told
