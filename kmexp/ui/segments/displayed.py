"""The segmentation on the Segments page. It follows from the address alone, and is kept only to save time."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar
from urllib.parse import parse_qs

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.scope import parse_day, parse_filters
from kmexp.experiments.running.queue import dataset_of
from kmexp.experiments.storage import records
from kmexp.segments import saved
from kmexp.ui.common import elements, pickers
from kmexp.workflows.segment_request import SegmentRequest

if TYPE_CHECKING:
    from kmexp.workflows.segment_result import SegmentResult

T = TypeVar("T")
USUAL = SegmentRequest()
WEIGHT = "weight of "  # before a column's name, in the address
KIND = "kind of "
_KEPT = 4


@dataclass(frozen=True)
class DisplayedSegments:
    result: "SegmentResult"  # with the names that were proposed or saved
    origin: str
    title: str  # for its files
    request: SegmentRequest = USUAL

    def once(self, name: str, compute: Callable[[], T]) -> T:
        """What was computed under this name before. The first time, a spinner shows while it is computed."""
        place = st.container()  # in every run, or what follows would move and lose its state
        if name in self.result.computed:
            return self.result.once(name, compute)
        with place, elements.working("Working it out"):
            return self.result.once(name, compute)


_recent: OrderedDict[tuple[str, ...], DisplayedSegments] = OrderedDict()


def digest_of(name: str) -> str:
    """Ties a link to what was saved under the name at the time."""
    return hashlib.sha256(saved.load(name).to_json().encode()).hexdigest()[:10]


def _is_still_saved(name: str, digest: str | None) -> bool:
    return name in saved.names() and digest_of(name) == digest


def of_form(made: str) -> DisplayedSegments:
    """`made` is the form as it was sent, written like an address."""
    values = parse_qs(made)
    form = {name: all_of_them[-1] for name, all_of_them in values.items()}
    dataset = pickers.opened(pickers.name_of(form.get("dataset", "")))
    if "saved" in form and not _is_still_saved(form["saved"], form.get("digest")):
        raise InputError(f"The saved segmentation “{form['saved']}” has been deleted or replaced.")
    try:
        request = _request(form, values)
    except InputError:
        raise
    except ValueError as error:
        raise InputError("This link is damaged. Fill in the form again.") from error
    doing = "Applying the segmentation" if request.apply else "Finding the segments"
    return _kept((made, dataset.name, str(dataset.path)), doing, lambda: _compute(dataset, request))


def of_fit(experiment_id: str, fit: str) -> DisplayedSegments:
    experiment = records.current(experiment_id)
    if not fit.isdecimal():
        raise InputError(f"There is no fit {fit!r}.")

    def make() -> DisplayedSegments:
        from kmexp.workflows.fit_segments import segments_of_fit
        from kmexp.workflows.segment_result import SegmentResult

        dataset, segmented = segments_of_fit(experiment, int(fit))
        origin = f"Fit {fit} ({segmented.model.algorithm}) of “{experiment.name}”, applied to all rows"
        return DisplayedSegments(SegmentResult(dataset, segmented), origin, f"{experiment.name[:36]} fit {fit}")

    shown = _kept((experiment.id, experiment.name, fit), "Applying the fit to every row", make)
    source = next(source for source in experiment.sources if source.dataset_id == shown.result.dataset.id)
    dataset_of(source)  # still there
    return shown


def _kept(key: tuple[str, ...], doing: str, make: Callable[[], DisplayedSegments]) -> DisplayedSegments:
    shown = _recent.pop(key, None)
    place = st.container()  # in every run, or what follows would move and lose its state
    if shown is None:
        with place, elements.working(doing):
            shown = _recent[key] = make()  # kept at once, since another click may cut this run short
    _recent[key] = shown
    while len(_recent) > _KEPT:
        _recent.popitem(last=False)
    return shown


def _request(form: dict[str, str], lists: dict[str, list[str]]) -> SegmentRequest:
    return SegmentRequest(
        features=form.get("features"),
        k=int(form["k"]) if "k" in form else None,
        max_k=int(form.get("max_k", USUAL.max_k)),
        as_of=parse_day(form.get("as_of")),
        months=int(form["months"]) if "months" in form else None,
        only=parse_filters(lists.get("only", []), "only"),
        without=parse_filters(lists.get("without", []), "without"),
        algorithm=form.get("algorithm", USUAL.algorithm),
        columns=tuple(lists.get("columns", [])),
        weights=tuple((name.removeprefix(WEIGHT), float(one)) for name, one in form.items() if name.startswith(WEIGHT)),
        kinds=tuple((name.removeprefix(KIND), one) for name, one in form.items() if name.startswith(KIND)),
        scaling=form.get("scaling", USUAL.scaling),
        theta=form.get("theta", USUAL.theta),
        apply=form.get("saved"),
        drop_filters=tuple(lists.get("drop_filters", [])),
    )


def _compute(dataset: Dataset, request: SegmentRequest) -> DisplayedSegments:
    from kmexp.workflows.segmenting import segment

    result = segment(dataset, request)
    model = result.segmented.model
    source = f"Found by {model.algorithm} k-means, on the feature set {model.features} of"
    if request.apply:
        source = f"The saved segmentation “{request.apply}”, applied to"
    parts = [
        f"{source} “{dataset.name}”",
        result.segmented.scope.in_words(dataset),
        f"columns {', '.join(request.columns)}" if request.columns else "",
        *(f"{name} × {weight:g}" if weight else f"without {name}" for name, weight in request.weights),
        *(f"{name} as {kind}" for name, kind in request.kinds),
        f"scaling {request.scaling}" if request.scaling != USUAL.scaling else "",
        f"θ = {request.theta}" if request.theta != USUAL.theta else "",
        f"k up to {request.max_k}" if request.max_k != USUAL.max_k else "",
    ]
    return DisplayedSegments(result, " · ".join(filter(None, parts)), dataset.name, request)
