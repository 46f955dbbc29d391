"""Charts of single fits: how they converged, and what they found."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from kmexp.base.arrays import Floats
from kmexp.experiments.storage.fits import FitDetail
from kmexp.reports.style import GREY, Projection, axis_scale, centre_markers, coloured_by, finish, looks, plain


def convergence_chart(fits: Sequence[FitDetail], threshold: float) -> go.Figure:
    """One line per fit. The two losses are not comparable, so each objective is shown as its share of the way down."""
    figure = make_subplots(1, 2, horizontal_spacing=0.1)
    look = looks(fit.algorithm for fit in fits)
    named = set()
    shifts = [np.array([threshold])]
    traces = []
    with_steps = [fit for fit in fits if len(fit.shifts) > 1 and np.isfinite(fit.shifts[1])]
    for fit in with_steps:
        name = plain(fit.algorithm) + ("" if fit.converged else ", not converged")
        line = {"color": look[fit.algorithm].colour, "width": 1.4, "dash": "solid" if fit.converged else "dot"}
        shared = {"mode": "lines", "line": line, "opacity": 0.75, "name": name, "legendgroup": name, "type": "scatter"}
        shifts.append(np.where(fit.shifts > 0, fit.shifts, np.nan))
        whole_fall = fit.objectives[0] - fit.objectives[-1]
        left = (fit.objectives - fit.objectives[-1]) / (whole_fall or 1)
        traces.append(shared | {"y": shifts[-1], "showlegend": name not in named})
        traces.append(
            shared | {"y": np.where(left > 1e-9, left, np.nan), "showlegend": False, "xaxis": "x2", "yaxis": "y2"}
        )
        named.add(name)
    figure.add_traces(traces)
    if threshold and named:
        figure.add_hline(threshold, line={"color": GREY, "dash": "dash", "width": 1}, row=1, col=1)
    moved = np.concatenate(shifts)
    figure.update_xaxes(title="Iteration")
    figure.update_yaxes(axis_scale(moved[moved > 0], 1), title="Movement of all centres (spreads)", col=1)
    figure.update_yaxes(type="log", exponentformat="power", title="Share of the objective's fall still to come", col=2)
    return finish(figure, 380, showlegend=True)


def clusterings_chart(sample: Floats, fits: Sequence[FitDetail]) -> go.Figure:
    """The same rows in the same projection. Clusters that match the first fit's get its colours."""
    project = Projection(sample)
    flat = project(sample)
    titles = [plain(fit.algorithm) + ("" if fit.converged is not False else " (not converged)") for fit in fits]
    figure = make_subplots(
        1, len(fits), shared_xaxes="all", shared_yaxes="all", subplot_titles=titles, horizontal_spacing=0.02
    )
    for column, fit in enumerate(fits, start=1):
        matched = linear_sum_assignment(cdist(fits[0].centres, fit.centres))[1].tolist()
        unmatched = [cluster for cluster in range(len(fit.centres)) if cluster not in matched]
        centres = fit.centres[matched + unmatched]
        marker = {"size": 4, "opacity": 0.65, **coloured_by(cdist(sample, centres).argmin(axis=1))}
        figure.add_scatter(
            x=flat[:, 0], y=flat[:, 1], mode="markers", marker=marker, hoverinfo="skip", row=1, col=column
        )
        figure.add_trace(centre_markers(project(centres)), 1, column)
    figure.update_xaxes(title=project.titles[0], zeroline=False)
    figure.update_yaxes(zeroline=False)
    figure.update_yaxes(title=project.titles[1], col=1)
    return finish(figure, 420, showlegend=False)
