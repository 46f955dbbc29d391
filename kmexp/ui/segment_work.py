"""The segmentation on the Segments page. It follows from the address alone, and is kept only to save time."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qs

import streamlit as st

from kmexp.base.errors import InputError
from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.scope import Scope, parse_day, parse_filters
from kmexp.experiments.running.queue import dataset_of
from kmexp.experiments.storage import records
from kmexp.methods.preparation import parse_theta
from kmexp.segments import saved
from kmexp.segments.recipe import MOST_SUGGESTED, Recipe
from kmexp.ui import frame, pickers
from kmexp.ui.fields import as_typed

if TYPE_CHECKING:
    from kmexp.segments.choosing import Advice
    from kmexp.segments.segmenting import Segmented

WEIGHT = "weight of "
_KEPT = 4


@dataclass(frozen=True)
class Work:
    dataset: Dataset
    segmented: "Segmented"  # with the names that were proposed or saved
    origin: str
    title: str  # for its files
    recipe: Recipe | None = None  # None where nothing was fitted here
    advice: "Advice | None" = None
    most: int = MOST_SUGGESTED
    computed: dict[str, Any] = field(default_factory=dict)


_recent: OrderedDict[tuple[str, ...], Work] = OrderedDict()


def digest_of(name: str) -> str:
    """Ties a link to what was saved under the name at the time."""
    return hashlib.sha256(saved.load(name).to_json().encode()).hexdigest()[:10]


def of_form(made: str) -> Work:
    """`made` is the form as it was sent, written like an address."""
    values = parse_qs(made)
    form = {name: all_of_them[-1] for name, all_of_them in values.items()}
    dataset = pickers.opened(pickers.name_of(form.get("dataset", "")))
    if "saved" in form and (form["saved"] not in saved.names() or digest_of(form["saved"]) != form.get("digest")):
        raise InputError(f"The saved segmentation “{form['saved']}” has been deleted or replaced.")
    try:
        only, without = (parse_filters(values.get(name, []), name) for name in ("only", "without"))
        scope = Scope(parse_day(form.get("as_of")), int(form["months"]) if "months" in form else None, only, without)
        k, most = int(form["k"]) if "k" in form else None, int(form.get("max_k", MOST_SUGGESTED))
        recipe = None if "saved" in form else _recipe(form, values.get("columns", []), scope)
    except InputError:
        raise
    except (ValueError, KeyError) as error:
        raise InputError("This link is damaged. Fill in the form again.") from error
    key = (made, dataset.name, str(dataset.path))
    if recipe is None:
        return _kept(key, "Applying the segmentation", lambda: _applied(form["saved"], dataset, scope))
    return _kept(key, "Finding the segments", lambda: _found(dataset, recipe, k, most))


def of_fit(experiment_id: str, fit: str) -> Work:
    experiment = records.current(experiment_id)
    if not fit.isdecimal():
        raise InputError(f"There is no fit {fit!r}.")

    def make() -> Work:
        from kmexp.workflows.fit_segments import segments_of_fit

        dataset, segmented = segments_of_fit(experiment, int(fit))
        origin = f"Fit {fit} ({segmented.model.algorithm}) of “{experiment.name}”, applied to all rows"
        return Work(dataset, segmented, origin, f"{experiment.name[:36]} fit {fit}")

    work = _kept((experiment.id, experiment.name, fit), "Applying the fit to every row", make)
    dataset_of(next(source for source in experiment.sources if source.dataset_id == work.dataset.id))  # still there
    return work


def _kept(key: tuple[str, ...], doing: str, make: Callable[[], Work]) -> Work:
    work, place = _recent.pop(key, None), st.container()  # in every run, or what follows would move and lose its state
    if work is None:
        with place, frame.working(doing):
            work = _recent[key] = make()  # kept at once, since another click may cut this run short
    _recent[key] = work
    while len(_recent) > _KEPT:
        _recent.popitem(last=False)
    return work


def _recipe(form: dict[str, str], columns: list[str], scope: Scope) -> Recipe:
    weights = tuple((name.removeprefix(WEIGHT), float(one)) for name, one in form.items() if name.startswith(WEIGHT))
    usual = Recipe(form["features"])
    return Recipe(
        usual.features,
        form.get("algorithm", usual.algorithm),
        tuple(columns),
        weights,
        form.get("scaling", usual.scaling),
        parse_theta(form.get("theta", usual.theta)),
        scope=scope,
    )


def _found(dataset: Dataset, recipe: Recipe, k: int | None, most: int) -> Work:
    from kmexp.segments.finding import find_segments

    found, usual = find_segments(dataset, recipe, k, most), Recipe(recipe.features)
    parts = [
        f"{recipe.algorithm} on {recipe.features} of “{dataset.name}”",
        recipe.scope.in_words(dataset),
        f"columns {', '.join(recipe.columns)}" if recipe.columns else "",
        *(f"{name} × {weight:g}" if weight else f"without {name}" for name, weight in recipe.weights),
        f"scaling {recipe.scaling}" if recipe.scaling != usual.scaling else "",
        f"θ = {as_typed(recipe.theta)}" if recipe.theta != usual.theta else "",
        f"k up to {most}" if most != MOST_SUGGESTED else "",
    ]
    return Work(dataset, found.segmented, " · ".join(filter(None, parts)), dataset.name, recipe, found.advice, most)


def _applied(name: str, dataset: Dataset, asked: Scope) -> Work:
    from kmexp.segments.applying import apply_segmentation

    segmented = apply_segmentation(saved.load(name), dataset, asked)
    parts = [f"The saved segmentation “{name}”, applied to “{dataset.name}”", segmented.scope.in_words(dataset)]
    return Work(dataset, segmented, " · ".join(filter(None, parts)), dataset.name)
