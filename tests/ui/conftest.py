import pytest


@pytest.fixture(autouse=True)
def no_search_for_components(monkeypatch):
    """AppTest searches every installed package for Streamlit components, which takes longer than drawing a page."""
    monkeypatch.setattr("streamlit.components.v2.manifest_scanner.scan_component_manifests", list)
