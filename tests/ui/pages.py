"""Acting on a page, and reading it, without a browser."""

import json
from contextlib import contextmanager

import pytest

from tests.helpers import by_label, checked


def type_in(app, label, text):
    return checked(by_label(app.text_input, label).set_value(text).run())


def press(app, label):
    return checked(by_label(app.button, label).click().run())


def words(elements):
    """As they are read, without the backslashes that keep Markdown out."""
    return " ".join(element.value for element in elements).replace("\\", "")


def figure(app):
    """The first chart, as Plotly's JSON."""
    return json.loads(app.get("plotly_chart")[0].proto.spec)


def traces(app):
    return figure(app)["data"]


@contextmanager
def home_in(folder):
    """For a fixture that fills one home for several tests, which only read it."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KMEXP_HOME", str(folder))
        yield folder
