"""Starting the dashboard."""

import importlib

from streamlit import net_util

from kmexp.base.home import app_root
from kmexp.experiments.running import worker

_SLOW_TO_IMPORT = ("kmexp.reports.experiment_report", "kmexp.reports.segment_report", "kmexp.reports.lessons")


def stay_offline() -> None:
    """Given a foreign Origin, Streamlit asks a web service for this machine's address. No setting turns that off."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def serve(port: int | None) -> None:
    """In this process, so that Ctrl-C and the exit status work alike on every system."""
    from streamlit.web import cli

    stay_offline()
    worker.keep_one_spare()
    for module in _SLOW_TO_IMPORT:  # now, and not while someone waits for a page
        importlib.import_module(module)
    options = [f"--server.port={port}"] if port else []
    cli.main(["run", str(app_root() / "app.py"), *options], prog_name="streamlit")
