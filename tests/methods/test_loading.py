"""Importing a user's code."""

import subprocess
import sys

import pytest

from kmexp.base.errors import InputError
from kmexp.methods import loading
from tests.helpers import ROOT


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        pytest.param("import ctypes\nctypes.string_at(0)", id="a segmentation fault"),
        pytest.param("import os\nos._exit(1)", id="a silent exit"),
    ],
)
@pytest.mark.parametrize("place", ["broken.py", "broken"], ids=["a file", "a module"])
def test_code_that_ends_the_process_on_import_is_named(tmp_path, source, place):
    (tmp_path / "broken.py").write_text(source)
    script = f"import sys; sys.path.insert(0, {str(ROOT)!r}); from kmexp.methods import loading; "
    script += f"loading.load_estimator('{place}:Mine')"
    ended = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert f"Error: Python crashed while importing {place}." in ended.stderr


def test_code_that_raises_on_import_is_named_and_is_not_called_a_crash(tmp_path, capfd):
    (tmp_path / "broken.py").write_text("1 / 0")
    with pytest.raises(InputError, match=r"Cannot import .*broken.py: ZeroDivisionError"):
        loading.load_estimator(f"{tmp_path}/broken.py:Mine")
    assert capfd.readouterr().err == ""
