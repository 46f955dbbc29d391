"""One offline page about a segmentation, for a manager."""

from html import escape

import pandas as pd

from kmexp.base.errors import InputError
from kmexp.base.messages import counted
from kmexp.datasets.catalogue import Dataset
from kmexp.reports import html
from kmexp.reports.segment_figures import movement_chart, profile_heat_map
from kmexp.reports.style import cluster_colour
from kmexp.segments.choosing import Advice
from kmexp.segments.movement import movement
from kmexp.segments.profiles import Profiles, profile
from kmexp.segments.segmenting import Segmented


def segment_report(dataset: Dataset, segmented: Segmented, advice: Advice | None) -> str:
    described, scope = profile(segmented), segmented.scope
    period = scope.period(dataset)
    size = f"{counted(len(segmented.labels), segmented.row)} in {counted(len(described.sizes), 'segment')}"
    parts = [
        html.tag("p", f"{size}. Period: {period or 'all of the data'}. Filters: {scope.filters_in_words() or 'none'}."),
        html.tag("h2", "The segments"),
        _cards(segmented, described),
        html.tag("h2", "Shares" if described.sales_shares is None else "Shares of sales"),
        html.table(_shares(segmented, described)),
        html.tag("h2", "What sets them apart"),
        html.chart(profile_heat_map(segmented, described)),
        html.note(f"Numbers are {described.statistic}s. Colour shows how far a segment lies from the bottom row."),
        *(_movement(dataset, segmented) if segmented.row == "customer" else ()),
        html.tag("h2", "Definitions"),
        *(html.tag("p", text) for text in (*segmented.notes, _method(segmented), *([advice.reason] if advice else []))),
    ]
    return html.page(f"Segments of {dataset.name}", parts)


def _cards(segmented: Segmented, described: Profiles) -> str:
    cards = (
        f'<div class="card" style="border-top: 4px solid {cluster_colour(i)}"><b>{escape(name)}</b>{escape(text)}</div>'
        for i, (name, text) in enumerate(zip(segmented.model.names, described.sentences, strict=True))
    )
    return f'<div class="grid">{"".join(cards)}</div>'


def _shares(segmented: Segmented, described: Profiles) -> pd.DataFrame:
    columns: dict[str, object] = {
        "Segment": segmented.model.names,
        f"{segmented.row.capitalize()}s": described.sizes,
        f"Share of {segmented.row}s": [f"{share:.1%}" for share in described.sizes / described.sizes.sum()],
    }
    if described.sales_shares is not None and segmented.table.sales is not None:
        columns["Net sales"] = [f"{sales:,.0f}" for sales in described.sales_shares * segmented.table.sales.sum()]
        columns["Share of sales"] = [f"{share:.1%}" for share in described.sales_shares]
    return pd.DataFrame(columns | {f"Commonest {name}": values for name, values in described.commonest.items()})


def _movement(dataset: Dataset, segmented: Segmented) -> list[str]:
    heading, names = html.tag("h2", "Movement"), segmented.model.names
    try:
        moved = movement(dataset, segmented)
    except InputError as error:
        return [heading, html.note(error.message.text)]
    chart, grid = html.chart(movement_chart(moved, names)), html.table(moved.grid(names))
    return [heading, html.tag("p", moved.in_words()), chart, grid, html.note(moved.definitions())]


def _method(segmented: Segmented) -> str:
    model = segmented.model
    weights = zip(model.columns, model.weights, strict=True)
    weighted = ", ".join(f"{name} × {weight:g}" for name, weight in weights if weight != 1)
    return (
        f"Each {segmented.row} belongs to the segment whose centre is nearest, by k-means ({model.algorithm}) on the "
        f"feature set {model.features}{weighted and ' with '}{weighted}. "
        f"Far from their centre, and so marked as outliers: {segmented.outliers.sum():,}."
    )
