import pytest
from hypothesis import HealthCheck, settings

from kmexp.cli import main
from tests.helpers import SHARED, import_text, shop_csv

settings.register_profile(
    "quick", max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("KMEXP_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("KMEXP_SCHEDULER", raising=False)
    return tmp_path / "home"


@pytest.fixture
def shop():
    return import_text(shop_csv(), "shop")


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the shared data folder is not beside the checkout")
    return SHARED


@pytest.fixture
def kmexp(capsys):
    """Runs the command in this process, and returns its status, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        return ended.value.code, *capsys.readouterr()

    return run
