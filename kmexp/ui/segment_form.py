"""Where a segmentation on the Segments page comes from: a recipe, a saved one, or a fit in Results."""

import uuid
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import streamlit as st

from kmexp.datasets.catalogue import Dataset
from kmexp.datasets.scaling import SCALINGS
from kmexp.experiments.storage import records
from kmexp.methods.algorithms import ALGORITHMS
from kmexp.methods.preparation import parse_theta
from kmexp.segments import saved
from kmexp.segments.model import from_json
from kmexp.segments.recipe import MOST_SEGMENTS, Recipe
from kmexp.ui import frame, pickers, state
from kmexp.ui.pickers import kept
from kmexp.ui.text import literal

if TYPE_CHECKING:
    from kmexp.segments.choosing import Advice
    from kmexp.segments.segmenting import Segmented

_MOST_WEIGHT_BOXES = 15


@dataclass
class Work:
    """The segmentation on the page. It stays in the session until another is made."""

    dataset: Dataset
    segmented: "Segmented"
    origin: str
    recipe: Recipe | None = None  # None where nothing was fitted here
    advice: "Advice | None" = None
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    computed: dict[str, Any] = field(default_factory=dict)


@st.cache_resource
def _recent() -> deque[Work]:
    """The last few segmentations of any session, so that a refresh finds its own again by the URL."""
    return deque(maxlen=3)


def current_work() -> Work | None:
    linked = next((work for work in list(_recent()) if work.id == st.query_params.get("work")), None)
    with frame.showing_errors():
        made = _from_link() or linked
        if made and made is not st.session_state.get("segments"):
            _adopt(made)
            _fill_form(made)
    new, reuse = st.tabs(["Find segments", "Apply a saved segmentation"])
    for tab, form in ((new, _fit_form), (reuse, _apply_form)):
        with tab, frame.showing_errors():
            if made := form():
                _adopt(made)
    work: Work | None = st.session_state.get("segments")
    if work:
        state.update({"work": work.id})
    return work


def _adopt(work: Work) -> None:
    st.session_state["segments"] = work
    if all(work is not other for other in list(_recent())):
        _recent().append(work)


def _fill_form(work: Work) -> None:
    model = work.segmented.model
    st.session_state["segments dataset"], st.session_state["segments dataset id"] = work.dataset.name, work.dataset.id
    st.session_state[f"segments features {work.dataset.id}"] = model.features
    st.session_state["segments algorithm"], st.session_state["segments k"] = model.algorithm, len(model.names)


def _from_link() -> Work | None:
    experiment_id, fit = st.query_params.get("experiment"), st.query_params.get("fit", "")
    if not experiment_id or not fit.isdecimal():
        return None
    experiment = records.current(experiment_id)
    with frame.working("Applying the fit to every row"):
        from kmexp.workflows.fit_segments import segments_of_fit

        dataset, segmented = segments_of_fit(experiment, int(fit))
    origin = f"Fit {fit} ({segmented.model.algorithm}) of “{experiment.name}”, applied to all rows"
    return Work(dataset, segmented, origin)


def _fit_form() -> Work | None:
    columns = st.columns([3, 2.5, 2.5, 2.5, 3], vertical_alignment="bottom")
    with columns[0]:
        dataset = pickers.opened(pickers.pick_dataset_name())
    with columns[1]:
        features = pickers.pick_features(dataset, "rfm")
    algorithm = columns[2].selectbox(
        "Algorithm",
        list(ALGORITHMS),
        list(ALGORITHMS).index("robust"),
        help=pickers.ALGORITHMS_HELP,
        **kept("segments algorithm"),
    )
    k = columns[3].number_input("Segments (k)", 1, MOST_SEGMENTS, None, placeholder="Suggest", **kept("segments k"))
    pressed = columns[4].button("Find segments", type="primary", icon=":material/play_arrow:", width="stretch")
    with st.expander("Columns, weights and scaling"):
        chosen = pickers.pick_table_columns(dataset)
        weights = _weights(pickers.shape_of(dataset, features, chosen)[1], f"weight {dataset.id} {features}")
        with st.container(horizontal=True):
            scaling = st.selectbox(
                "Scaling", list(SCALINGS), help=frame.explained(SCALINGS), **kept("segments scaling")
            )
            most = st.number_input("Largest k to try", 2, 40, 10, **kept("segments most"))
            theta = st.text_input(
                "θ (for the pool)",
                "item-mean",
                help="What fills unrated entries: item-mean, global-mean or a number.",
                **kept("segments theta"),
            )
    if not pressed:
        return None
    recipe = Recipe(features, algorithm, tuple(chosen), weights, scaling, parse_theta(theta))
    with frame.working("Trying values of k and finding the segments"):
        return _fit(dataset, recipe, k, most)


def _weights(columns: list[str], key: str) -> tuple[tuple[str, float], ...]:
    st.caption("A weight multiplies a column after scaling. 0 leaves the column out.")
    if len(columns) > _MOST_WEIGHT_BOXES:
        columns = st.multiselect("Columns to weigh or leave out", columns, **kept(f"{key} columns"))
    with st.container(horizontal=True):
        weights = [
            (name, st.number_input(literal(name), 0.0, 1000.0, 1.0, 0.5, "%g", width=190, **kept(f"{key}: {name}")))
            for name in columns
        ]
    return tuple((name, weight) for name, weight in weights if weight != 1)


def _fit(dataset: Dataset, recipe: Recipe, k: int | None, most: int) -> Work:
    from kmexp.segments.finding import find_segments

    found = find_segments(dataset, recipe, k, most)
    before: Work | None = st.session_state.get("segments")
    origin = f"{recipe.algorithm} on {recipe.features} of “{dataset.name}”"
    if left_out := [name for name, weight in recipe.weights if not weight]:
        origin += f", without {', '.join(left_out)}"
    segmented = found.segmented
    if before and before.dataset.id == dataset.id:
        segmented = segmented.with_names_from(before.segmented)
    return Work(dataset, segmented, origin, recipe, found.advice, computed={"most": most})


def _apply_form() -> Work | None:
    left, right = st.columns(2)
    with left:
        name = st.selectbox("Saved segmentation", saved.names(), None, placeholder="Choose one, or upload its file")
        dataset = pickers.opened(pickers.pick_dataset_name("Apply to", "target"))
    file = right.file_uploader("A segmentation file", type="json", max_upload_size=20, disabled=name is not None)
    with st.container(horizontal=True):
        pressed = st.button("Apply", type="primary", disabled=not (name or file))
        if name and frame.confirmed("Delete", f"Delete the saved segmentation “{name}” for good?", f"saved {name}"):
            saved.delete(name)
            st.rerun()
    if not pressed or not (model := saved.load(name) if name else file and from_json(file.getvalue())):
        return None
    with frame.working("Applying the segmentation"):
        from kmexp.segments.segmenting import apply_segmentation

        return Work(dataset, apply_segmentation(model, dataset), f"A saved segmentation, applied to “{dataset.name}”")
