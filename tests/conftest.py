import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from benchmarks import postgres_server
from kmexp.cli import main
from kmexp.experiments.running.executors import run_here
from tests.helpers import ROOT, SHARED, import_text, shop_csv

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# Tests run side by side. scikit-learn's threads would spin as they wait, and slow the other tests many times over.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("KMEXP_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("KMEXP_SCHEDULER", raising=False)
    monkeypatch.setattr("kmexp.experiments.running.worker.keep_one_spare", lambda: None)
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def in_process(request, monkeypatch):
    """Outside code runs in the test's own process, where it can be watched, and where a run starts seconds sooner."""
    if not request.node.get_closest_marker("isolated"):
        monkeypatch.setattr("kmexp.experiments.running.run.run_isolated", run_here)


@pytest.fixture(autouse=True)
def no_search_for_components(monkeypatch):
    """AppTest searches every installed package for Streamlit components, which takes longer than drawing a page."""
    monkeypatch.setattr("streamlit.components.v2.manifest_scanner.scan_component_manifests", list)


@pytest.fixture
def shop():
    return import_text(shop_csv(), "shop")


def _unpacked(archive, home, folder):
    shutil.unpack_archive(ROOT / "tests" / "fixtures" / archive, folder)
    shutil.move(folder / "home", home)
    return folder


@pytest.fixture
def released(home, tmp_path):
    """Puts the home that release 0.1.0 made in place, and gives the folder of the tables that it exported."""
    return _unpacked("format-1.zip", home, tmp_path / "released")


@pytest.fixture
def released_format_2(home, tmp_path):
    """The same for release 0.2.1. The folder also holds the module of its outside algorithm."""
    return _unpacked("format-2.zip", home, tmp_path / "released")


def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "postgres", "shared"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the shared data folder is not beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def postgres_running():
    if postgres_server.initdb() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with postgres_server.started() as server:
        yield server


@pytest.fixture
def postgres(postgres_running, monkeypatch, tmp_path):
    """A server of the tests' own, whose database is empty. Its password is in no variable or file."""
    monkeypatch.delenv("PGPASSWORD", raising=False)
    monkeypatch.setenv("PGPASSFILE", str(tmp_path / "pgpass"))
    postgres_running.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    return postgres_running


@pytest.fixture
def kmexp(capsys):
    """Runs the command in this process, and returns its status, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run
