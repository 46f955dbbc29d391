"""One offline page about a segmentation, for a manager."""

from html import escape

import numpy as np
import pandas as pd

from kmexp.base.errors import InputError
from kmexp.base.messages import counted, joined
from kmexp.datasets.catalogue import Dataset
from kmexp.reports import html
from kmexp.reports.segment_figures import MOST_COLUMNS, advice_chart, most_distinctive, movement_chart, profile_heat_map
from kmexp.reports.style import cluster_colour
from kmexp.segments.choosing import Advice
from kmexp.segments.columns import columns_of
from kmexp.segments.movement import movement
from kmexp.segments.profiles import Profiles, profile
from kmexp.segments.rules import find_rules
from kmexp.segments.segmenting import Segmented
from kmexp.segments.wording.claims import percent

_MOST_LISTED = 25  # columns, or values of categories


def segment_report(dataset: Dataset, segmented: Segmented, advice: Advice | None) -> str:
    described = profile(segmented)
    parts = [
        html.tag("p", _opening(dataset, segmented)),
        _cards(segmented, described),
        html.note(_key_to_figures(segmented)),
        *_sales(segmented, described),
        *_measures(segmented, described),
        *_categories(segmented, described),
        *_rules(segmented),
        *_movement(dataset, segmented),
        html.tag("h2", "How the segments were found"),
        html.tag("p", _columns(segmented)),
        html.tag("p", _method(segmented, described)),
        html.note(*segmented.notes),
        *_choice_of_k(segmented, advice),
    ]
    return html.page(f"Segments of {dataset.name}", parts)


def _opening(dataset: Dataset, segmented: Segmented) -> str:
    rows = counted(segmented.table.all_rows, segmented.noun)
    opening = f"{rows} in {counted(len(segmented.model.names), 'segment')}"
    if period := segmented.scope.period(dataset):
        opening += f", from {period}"
    if filters := segmented.scope.filters_in_words():
        opening += f". Filters: {filters}"
    return f"{opening}."


def _cards(segmented: Segmented, described: Profiles) -> str:
    cards = []
    for segment, name in enumerate(segmented.model.names):
        style = f"border-top: 4px solid {cluster_colour(segment)}"
        sentence = described.sentences[segment]
        cards.append(f'<div class="card" style="{style}"><b>{escape(name)}</b>{escape(sentence)}</div>')
    return f'<div class="grid">{"".join(cards)}</div>'


def _sales(segmented: Segmented, described: Profiles) -> list[str]:
    if described.sales_shares is None:
        return []
    columns = {
        "Segment": segmented.model.names,
        f"{segmented.noun.capitalize()}s": described.sizes,
        f"Share of {segmented.noun}s": [f"{share:.1%}" for share in described.sizes / described.sizes.sum()],
        "Net sales": [f"{sales:,.0f}" for sales in described.sales],
        "Share of sales": [f"{share:.1%}" for share in described.sales_shares],
    }
    return [html.tag("h2", "Shares of sales"), html.table(pd.DataFrame(columns))]


def _measures(segmented: Segmented, described: Profiles) -> list[str]:
    traits = [trait for trait in described.traits if not trait.is_share]
    if not traits:
        return []
    cut = f"These are the {MOST_COLUMNS} columns that differ most." if len(traits) > MOST_COLUMNS else ""
    note = html.note(
        f"Numbers are {described.statistic}s. Colour shows how far a segment lies from the bottom row.", cut
    )
    return [html.tag("h2", "What sets them apart"), html.chart(profile_heat_map(segmented, traits)), note]


def _categories(segmented: Segmented, described: Profiles) -> list[str]:
    traits = most_distinctive([trait for trait in described.traits if trait.is_share], _MOST_LISTED)
    if not traits:
        return []
    headers = ["", *segmented.model.names, f"All {segmented.noun}s"]
    rows = pd.DataFrame([[trait.title, *trait.texts] for trait in traits], columns=headers)
    note = html.note("Numbers are shares of each segment, for the values in which a segment is most unusual.")
    return [html.tag("h2", "Who is in them"), html.table(rows), note]


def _key_to_figures(segmented: Segmented) -> str:
    return f"Figures are the segment's, against those of all {segmented.noun}s. Those of measures are medians."


def _rules(segmented: Segmented) -> list[str]:
    if len(segmented.model.names) == 1:
        return []
    rules = find_rules(segmented)
    items = []
    for name, rule, recall in zip(segmented.model.names, rules.in_words, rules.recall, strict=True):
        item = f"<b>{escape(name)}</b>: {escape(rule)}."
        if not np.isnan(recall):
            item += f' <span class="note">Finds {percent(recall)} of the segment.</span>'
        items.append(f"<li>{item}</li>")
    return [html.tag("h2", "Rules to rebuild them"), html.tag("p", rules.summary), f"<ol>{''.join(items)}</ol>"]


def _movement(dataset: Dataset, segmented: Segmented) -> list[str]:
    if not segmented.has_movement:
        return []
    heading = html.tag("h2", "Movement")
    names = segmented.model.names
    try:
        moved = movement(dataset, segmented)
    except InputError as error:
        return [heading, html.note(error.message.text)]
    chart = html.chart(movement_chart(moved, names))
    grid = html.table(moved.grid(names))
    return [heading, html.tag("p", moved.in_words()), chart, grid, html.note(moved.definitions())]


def _columns(segmented: Segmented) -> str:
    columns = columns_of(segmented)
    defining = [column.title for column in columns if column.defines]
    describing = [column.title for column in columns if not column.defines]
    text = f"The segments are defined by {_all_or_a_few(defining)}."
    if describing:
        text += f" They are described, and not defined, by {_all_or_a_few(describing)}."
    return text


def _all_or_a_few(titles: list[str]) -> str:
    return joined(titles) if len(titles) <= _MOST_LISTED else joined(titles, most=11)


def _method(segmented: Segmented, described: Profiles) -> str:
    model = segmented.model
    text = f"Each {segmented.noun} belongs to the segment whose centre is nearest, by k-means ({model.algorithm})"
    weights = zip(model.columns, model.weights, strict=True)
    if weighted := [f"{name} × {weight:g}" for name, weight in weights if weight != 1]:
        text += f" with the weights {', '.join(weighted)}"
    if outliers := int(described.outliers.sum()):
        text += f". Far from their centre, and so marked as outliers: {outliers:,}"
    return f"{text}."


def _choice_of_k(segmented: Segmented, advice: Advice | None) -> list[str]:
    if advice is None:
        return []
    sentences = [advice.reason, advice.explanation]
    k = len(segmented.model.names)
    if k != advice.k:
        sentences.insert(0, f"This report uses k = {k}, where kmexp would suggest {advice.k}.")
    return [
        html.tag("h2", "The number of segments, k"),
        html.tag("p", " ".join(sentences)),
        html.chart(advice_chart(advice)),
        html.note(advice.method),
    ]
