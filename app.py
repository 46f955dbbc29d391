"""The home page: Compare."""

import streamlit as st

from kmexp.ui.common import elements, frame
from kmexp.ui.experiments import compare, compare_form, progress

LEAD = (
    "A paper claims that k-means with a bounded distance (**improved**) converges faster than **standard** k-means. "
    "Run both on growing slices of data."
)

with frame.page("Compare", LEAD):
    experiment = compare_form.open_comparison()
    with st.container(), elements.showing_errors():
        compare_form.form(experiment)
    if experiment:
        progress.follow(experiment, compare.show)
    else:
        st.caption(
            "You will get a verdict on time, iterations and cluster quality, with how sure it is. "
            "The run goes on in the background if you leave, and is kept under Results."
        )
        compare.preload_charts()
