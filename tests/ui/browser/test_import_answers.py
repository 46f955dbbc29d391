"""Every answer to every question of the importer, given on the Data page and saved.

There are too many for a browser, so these run the page in Streamlit's AppTest. Each kind of control that they use is
also worked in a browser, in test_importing.py.
"""

import pytest

from kmexp.datasets import library
from kmexp.ui.common.text import literal
from tests.datasets.importing.questions import QUESTIONS, csv, facts_of
from tests.helpers import by_label, checked, opened

pytestmark = pytest.mark.slow

ANSWERS = [
    pytest.param(question, answer, id=f"{name}: {answer if isinstance(answer, str) else ' '.join(answer)}")
    for name, question in QUESTIONS.items()
    for answer in question.answers
]


def add_file(app, label, name, content):
    uploader = next(one for one in app.file_uploader if one.label.startswith(label))
    checked(uploader.upload(name, content).run())


def uploaded(content, lookups=None):
    app = opened("Data", dataset="none")  # so that no time goes on a dataset's charts
    add_file(app, "Add a file", "sales", content)
    for name, table in (lookups or {}).items():
        add_file(app, "Add a look-up table", name, table)
    return app


def give(app, answer):
    if isinstance(answer, str):
        checked(by_label(app.button, answer).click().run())
    else:
        menu, item = answer
        checked(by_label(app.menu_button, menu).click(item).run())


def undo_buttons(app):
    return [button for button in app.button if button.icon == ":material/undo:"]


def is_asking(app, question):
    return any(literal(question.asks) in warning.value for warning in app.warning)


def saved(app):
    checked(by_label(app.button, "Save dataset").click().run())
    assert [message.value for message in app.success] == [literal("Saved “sales”.")]
    return library.open_dataset("sales")


@pytest.mark.parametrize(("question", "answer"), ANSWERS)
def test_an_answer_is_saved_with_the_dataset(question, answer):
    app = uploaded(question.content, question.lookups)
    give(app, answer)
    if answer == list(question.answers)[-1]:  # once for each question, since it takes as long as the rest
        undo_and_give_again(app, question, answer)
    expected = question.answers[answer]
    assert facts_of(saved(app), expected) == expected


def undo_and_give_again(app, question, answer):
    assert not is_asking(app, question)
    (undo,) = undo_buttons(app)
    checked(undo.click().run())
    assert is_asking(app, question)
    give(app, answer)


@pytest.mark.parametrize(
    ("content", "answer", "expected"),
    [
        pytest.param(
            csv("order id,customer,amount", "1,Walk-in,5", "2,Ann,6"),
            "“Walk-in” is a real customer",
            {"customers": 2},
            id="note on a guest",
        ),
        pytest.param(
            csv("order id,customer,amount", "1,NULL,5", "2,Ann,6"),
            "“NULL” means missing",
            {"customers": 1},
            id="note on a word for missing",
        ),
        pytest.param(
            csv("order id,status,amount", "1,paid,5", "2,cancelled,6"),
            "Keep cancelled and refunded orders",
            {"amount_total": 11},
            id="note on cancelled orders",
        ),
        pytest.param(
            csv("order id,amount", "1,5", "2,oops", "3,bad", "4,7"),
            "Keep the good rows",
            {"amount_total": 12},
            id="refusal of bad rows",
        ),
    ],
)
def test_a_note_or_refusal_has_a_button_for_its_option(content, answer, expected):
    app = uploaded(content)
    give(app, answer)
    assert any("your choices" in caption.value for caption in app.caption)
    assert len(undo_buttons(app)) == 1
    assert facts_of(saved(app), expected) == expected
