"""The form of the Compare page. It opens with the settings of the comparison below it."""

from typing import Any

import streamlit as st

from kmexp.datasets import library
from kmexp.datasets.catalogue import Dataset
from kmexp.experiments.design.spec import AUTO, Spec, fields, unusual_settings
from kmexp.experiments.storage import records
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.algorithms import ALGORITHMS, automatic_start, parameters_of
from kmexp.ui.common import frame, pickers, state
from kmexp.ui.common.field_errors import FieldErrors
from kmexp.ui.experiments import progress, sweep
from kmexp.ui.experiments.fields import field, number_box, spec_from_form

_NUMBER_WIDTH = 105
_K_HELP = "Each algorithm splits the rows into this many groups."
_LISTS = ("algorithms", "sizes", "columns")
_NOT_ON_THE_FORM = (
    "tol",
    "max_iter",
    "baseline",
    "scaling",
    "outliers",
    "outlier_kind",
    "order",
    "theta",
    "widths",
    "scores",
)


def _is_comparison(experiment: Experiment) -> bool:
    """Whether the form can show all of its settings."""
    on_the_form = fields().keys() - set(_NOT_ON_THE_FORM)
    if not unusual_settings(experiment.spec).keys() <= on_the_form:
        return False
    return len(experiment.sources) == 1 and not _swept(experiment.spec)


def _swept(spec: Spec) -> list[str]:
    """The fields that hold a list where a comparison takes one value."""
    lists = [name for name, value in spec.as_dict().items() if isinstance(value, list) and len(value) > 1]
    return [name for name in lists if name not in _LISTS]


def open_comparison() -> Experiment | None:
    """The one in the address or, unless the address fills in the form, the latest."""
    if not state.has("experiment"):
        latest = None if state.names() else next(filter(_is_comparison, records.experiments()), None)
        state.update({"experiment": latest.id if latest else None})
        state.show_in_address()  # now, so that Back finds it even if a click cuts this run short
        return latest
    experiment = records.find(state.get("experiment"))
    if experiment is None:
        st.warning("The comparison in this link has been deleted.")
    elif not _is_comparison(experiment):
        frame.link_to("Results", "The experiment in this link is a sweep. Open it in Results", experiment=experiment.id)
        return None
    return experiment


def form(shown: Experiment | None) -> None:
    base = shown.spec if shown else Spec()
    default_dataset = shown.sources[0].dataset_id if shown else library.SUPERMARKET
    known = fields()
    errors = FieldErrors()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        dataset = pickers.opened(pickers.pick_dataset_name(default_dataset))
        features = pickers.pick_features(dataset, *base.features)
        given: dict[str, Any] = {"dataset": dataset.name, "features": features}
        given["k"] = number_box(known["k"], base.k[0], _K_HELP, width=_NUMBER_WIDTH)
        given["repeats"] = number_box(known["repeats"], base.repeats, known["repeats"].help, width=_NUMBER_WIDTH)
        with st.popover("More", icon=":material/tune:", key="more"):
            more = _more_settings(base, dataset, errors)
        pressed = st.button("Run comparison", type="primary", icon=":material/play_arrow:")
    given |= more
    errors.cover("more", *more)
    errors.leave_room(*given)
    progress.read_ahead(dataset, features, given["columns"])
    spec = spec_from_form(given, errors)
    if spec and _swept(spec):
        _point_to_sweep(spec, errors)
    elif spec and pressed:
        with errors.catching():
            state.replace(experiment=progress.start(spec).id)
            st.rerun()
    if shown and not errors.messages and any(map(state.has, given)):
        st.info("The settings above have been changed. Press Run comparison to bring the results below up to date.")


def _more_settings(base: Spec, dataset: Dataset, errors: FieldErrors) -> dict[str, Any]:
    known = fields()
    values = base.as_dict()
    if _has_automatic_start(base):  # so that it follows the algorithms that are added here
        values["init"] = AUTO
    given: dict[str, Any] = {"algorithms": field(known["algorithms"], base.names)}
    errors.leave_room("algorithms")
    own = parameters_of(ALGORITHMS[one] for one in given["algorithms"] if one in ALGORITHMS)
    names = ["sizes", *(name for name in own if name not in _NOT_ON_THE_FORM), "seed"]
    for first in range(0, len(names), 2):
        pair = names[first : first + 2]
        for name, column in zip(pair, st.columns(2), strict=False):
            with column:
                value = values.get(name, known[name].default)
                given[name] = field(known[name], value, single=name not in _LISTS)
        errors.leave_room(*pair)
    given["columns"] = pickers.pick_table_columns(dataset, () if state.has("dataset") else base.columns)
    errors.leave_room("columns")
    return given


def _has_automatic_start(spec: Spec) -> bool:
    """Whether its start is the random one that `auto` would have given it."""
    if spec.parameters.get("init") != ("random",) or not set(spec.algorithms) <= ALGORITHMS.keys():
        return False
    return automatic_start(ALGORITHMS[name] for name in spec.algorithms) == "random"


def _point_to_sweep(spec: Spec, errors: FieldErrors) -> None:
    for name in _swept(spec):
        errors.add("A comparison takes one value. To try several, use the Sweep page.", about=name)
    with errors.catching():
        frame.link_to("Sweep", "Open these settings in Sweep", **sweep.state_of(spec))
