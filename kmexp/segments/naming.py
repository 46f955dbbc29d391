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
_LONGEST_TITLE = 32
_COMPARED = {  # what a lower and a higher value are called, where "lower recency" would not do
    "recency": ("more recent", "less recent"),
    "frequency": ("fewer visits", "more visits"),
    "monetary": ("lower spend", "higher spend"),
    "tenure": ("newer", "longer with us"),
}


def with_proposed_names(segmented: Segmented) -> Segmented:
    described, table = profile(segmented), segmented.table
    titles = [_short(title) for title in table.titles]
    if len(described.sizes) == 1:
        return segmented.renamed([f"All {segmented.row}s"])
    names = []
    for contrasts, typical in zip(described.contrasts, described.typical, strict=True):
        if table.name in ("rfm", "customer"):
            names.append(_customers(*(dict(zip(table.columns, row, strict=True)) for row in (contrasts, typical))))
        elif FEATURE_SETS[table.name].open_columns:
            names.append(_shoppers(titles, contrasts, segmented.row))
        else:
            traits = [f"{'high' if contrasts[i] > 0 else 'low'} {titles[i]}" for i in _notable(np.abs(contrasts))]
            names.append(" and ".join(traits) or "typical")
    return segmented.renamed([name[0].upper() + name[1:] for name in _distinct(names, described, titles)])


def _customers(contrast: dict[str, float], typical: dict[str, float]) -> str:
    recency, frequency, spend = (contrast.get(name, 0.0) for name in ("recency", "frequency", "monetary"))
    if typical.get("recency", 0) < _RECENT_DAYS:
        recency = min(recency, 0)
    if typical.get("frequency") == 0 or typical.get("monetary", 1) < 0:
        return "returns only"
    if recency > _STRONG:
        habit = "lapsed"
    elif contrast.get("tenure", 0) < -2 * _STRONG:
        habit = "new"
    elif frequency > _STRONG:
        habit = "loyal"
    else:
        habit = "fading" if recency > NOTABLE else "recent" if recency < -NOTABLE else "steady"
    if contrast.get("return share", 0) > 2 * _STRONG:
        return f"{habit} returners"
    if contrast.get("discount share", 0) > 2 * _STRONG:
        return f"{habit} bargain hunters"
    if spend > _STRONG:
        return f"{habit} big spenders"
    if typical.get("frequency") == 1:
        return f"{habit} one-timers".removeprefix("steady ")
    return f"{habit} {'small spenders' if spend < -_STRONG else 'customers'}"


def _shoppers(titles: list[str], contrasts: Floats, row: str) -> str:
    marked = [i for i in _notable(contrasts) if contrasts[i] >= -contrasts.min() / 2]  # not beside a far larger lack
    if favourites := " and ".join(titles[i] for i in marked):
        return f"{favourites} {'buyers' if row == 'customer' else 'baskets'}"
    if row == "customer":
        return "light buyers" if contrasts.mean() < 0 else "all-round buyers"
    return "small baskets" if contrasts.mean() < 0 else "mixed baskets"


def _notable(contrasts: Floats) -> list[int]:
    """The two largest, in the order of the columns."""
    return sorted(int(i) for i in np.argsort(-contrasts, kind="stable")[:2] if contrasts[i] >= NOTABLE)


def _short(title: str) -> str:
    """Without its unit, and without commas, which part names in a list."""
    title = " ".join(re.sub(r"\(.*?\)|[,\x00-\x1f]", " ", title).split()) or "value"
    title = title.capitalize() if title.isupper() and len(title) > 3 else title
    return title if len(title) <= _LONGEST_TITLE else title[: _LONGEST_TITLE - 1] + "…"


def _distinct(names: list[str], described: Profiles, titles: list[str]) -> list[str]:
    """Namesakes are told apart by the column in which each differs most from the others, and then by number."""
    told = list(names)
    for index, name in enumerate(names):
        if others := [other for other, same in enumerate(names) if same == name and other != index]:
            apart = described.contrasts[index] - described.contrasts[others].mean(axis=0)
            column = int(np.abs(apart).argmax())
            lower, higher = _COMPARED.get(titles[column], (f"lower {titles[column]}", f"higher {titles[column]}"))
            told[index] += f" ({higher if apart[column] > 0 else lower})"
    counts = Counter(name.casefold() for name in told)
    return [f"{name[:110]} {i + 1}" if counts[name.casefold()] > 1 else name[:120] for i, name in enumerate(told)]
