import ast
import pickle
import re

from kmexp.base.errors import InputError
from kmexp.base.messages import Option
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


def test_only_the_command_speaks_of_its_flags():
    sources = [path for path in (ROOT / "kmexp").rglob("*.py") if path.parent.name != "cli"]
    texts = [
        node.value
        for path in sources
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert len(texts) > 1000
    assert [text for text in texts if re.search(r"(^|[ (])--[a-z]+(?![a-z.])", text)] == []
