"""What can be tested here of the ways in which Windows differs."""

import os
import subprocess
import sys
import threading
from unittest.mock import MagicMock

import pytest

from kmexp.base.home import made_folder
from kmexp.base.locks import locked
from kmexp.datasets import catalogue
from kmexp.experiments.running import worker
from kmexp.experiments.storage.attempts import Attempt
from kmexp.segments import saved
from tests.helpers import ROOT


@pytest.mark.slow
def test_output_in_a_code_page_spells_out_what_it_lacks(shop, tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "kmexp", "run", *map(str, arguments)]
        environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, check=True).stdout

    assert b"automatic beta" in b" ".join(run("--help").split())
    sweep = ["--dataset", "shop", "--name", "销", "--sizes", 60, "--repeats", 2, "--beta", "1,2"]
    assert rb"\u9500: finished" in run(*sweep, "--out", tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_bytes().startswith(b"\xef\xbb\xbffit,")


def test_a_worker_on_windows_gets_no_console(monkeypatch):
    made_folder()
    monkeypatch.setattr(subprocess, "Popen", popen := MagicMock())
    for name, value in (("CREATE_NO_WINDOW", 0x08000000), ("CREATE_NEW_PROCESS_GROUP", 0x200)):
        monkeypatch.setattr(subprocess, name, value, raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    worker.launch(Attempt())
    assert popen.call_args.kwargs["creationflags"] == 0x08000200


def test_the_dashboard_is_served_by_the_commands_own_process(kmexp, monkeypatch):
    monkeypatch.setenv("KMEXP_SCHEDULER", "")
    monkeypatch.setenv("KMEXP_ALGORITHMS", "[]")
    monkeypatch.setattr("streamlit.web.cli.main", streamlit := MagicMock())
    assert kmexp("app", "--port", 8600)[0] == 0
    assert streamlit.call_args.args[0] == ["run", str(ROOT / "app.py"), "--server.port=8600"]


@pytest.mark.parametrize(
    ("lock", "read"),
    [("catalogue", catalogue.stored_names), ("segmentations", saved.names)],
    ids=["datasets", "segmentations"],
)
def test_a_reader_waits_for_a_writer(lock, read):
    reader = threading.Thread(target=read)
    with locked(lock):
        reader.start()
        reader.join(0.2)
        assert reader.is_alive()
    reader.join()
