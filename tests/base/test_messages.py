import ast
import pickle
import re

import pytest

from kmexp.base.errors import InputError
from kmexp.base.messages import Option, joined
from kmexp.cli.wording import worded
from kmexp.ui.common.text import for_page, literal
from tests.helpers import ROOT


def test_each_shell_words_a_message_for_itself():
    error = InputError(
        "Give more (--k is text).", Option("date_format", "%d %m"), Option("basket", ""), about="max_iter"
    )
    assert worded(error.message) == "--max-iter: Give more (--k is text) (--date-format '%d %m', --basket \"\")."
    assert for_page(error.message) == literal("Iteration limit: Give more (--k is text).")
    assert str(error) == "max_iter: Give more (--k is text) (date_format='%d %m', basket='')."
    assert pickle.loads(pickle.dumps(error)).message == error.message


@pytest.mark.slow
def test_only_the_command_speaks_of_its_flags():
    sources = [path for path in (ROOT / "kmexp").rglob("*.py") if path.parent.name != "cli"]
    texts = [
        node.value
        for path in sources
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert len(texts) > 1000
    # A whole command, given for the user to type, is right on a page too.
    texts = [text.partition("run: kmexp ")[0] for text in texts]
    assert [text for text in texts if re.search(r"(^|[ (])--[a-z]+(?![a-z.])", text)] == []


@pytest.mark.parametrize(
    ("words", "options", "expected"),
    [
        pytest.param([], {}, "", id="none"),
        pytest.param(["a"], {}, "a", id="one"),
        pytest.param(["a", "b", "c"], {}, "a, b and c", id="three"),
        pytest.param(["a", "b", "c"], {"most": 3}, "a, b and c", id="as many as allowed"),
        pytest.param(["a", "b", "c", "d"], {"most": 3}, "a, b and 2 more", id="too many"),
        pytest.param(["a", "b", "c"], {"comma": "; ", "last": " or "}, "a; b or c", id="other joints"),
    ],
)
def test_words_are_joined_into_a_list(words, options, expected):
    assert joined(words, **options) == expected
