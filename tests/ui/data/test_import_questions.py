"""That the pages' cases cover every question of the importer, and that the page covers every option."""

import ast
import inspect
from pathlib import Path

import pytest

import kmexp
from kmexp.cli.data import import_
from kmexp.datasets.importing.options import NeedsChoice
from kmexp.ui.data import import_choices
from kmexp.ui.data.import_answers import answer_in_words
from tests.datasets.importing.questions import QUESTIONS
from tests.helpers import ROOT


def asked(question, folder):
    for name, content in {"data": question.content, **question.lookups}.items():
        (folder / name).write_bytes(content)
    with pytest.raises(NeedsChoice, match=question.asks) as raised:
        kmexp.import_data(folder / "data", join=[folder / name for name in question.lookups])
    return raised.value


def places_that_ask():
    return {
        (path, node.lineno)
        for path in (ROOT / "kmexp").rglob("*.py")
        if path.name != "server.py"  # the dashboard connects to no database server
        if "NeedsChoice(" in (source := path.read_text(encoding="utf-8"))
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("NeedsChoice")
    }


def test_every_question_in_the_source_has_a_case(tmp_path, monkeypatch):
    original = NeedsChoice.__init__

    def remembering_its_place(self, *arguments, **keywords):
        caller = inspect.currentframe().f_back
        self.place = Path(caller.f_code.co_filename), caller.f_lineno
        original(self, *arguments, **keywords)

    monkeypatch.setattr(NeedsChoice, "__init__", remembering_its_place)
    assert {asked(question, tmp_path).place for question in QUESTIONS.values()} == places_that_ask()


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_case_has_every_answer_to_its_question(name, tmp_path):
    offered = {
        f"Choose the {import_choices.label(option.name).lower()}" if option.value is None else answer_in_words(option)
        for option in asked(QUESTIONS[name], tmp_path).message.options
    }
    assert {answer[0] if isinstance(answer, tuple) else answer for answer in QUESTIONS[name].answers} == offered


def test_every_option_of_the_command_is_a_choice_on_the_page():
    kept_with_the_upload = {"files", "query", "label_file"}
    about_the_result = {"name", "replace", "rejected", "as_json"}
    options = {parameter.name for parameter in import_.params}
    assert options - kept_with_the_upload - about_the_result == set(import_choices.NAMES)
