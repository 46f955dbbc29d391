import streamlit as st

from kmexp.ui.common import elements, frame
from kmexp.ui.data import catalogue, importer

LEAD = "Bring a sales export, a list of baskets or a plain table of numbers. It stays on this machine."

with frame.page("Data", LEAD):
    upload = importer.current_upload()
    with st.container(), elements.showing_errors():
        importer.show(upload)
    if upload is None:
        elements.heading("Catalogue")
        catalogue.show()
