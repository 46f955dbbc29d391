"""Starting the dashboard: `python -m kmexp.ui.server [Streamlit options]`."""

import sys

from streamlit import net_util
from streamlit.web import cli

from kmexp.datasets.places import app_root


def stay_offline() -> None:
    """Given a foreign Origin, Streamlit asks a web service for this machine's address. No setting turns that off."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


if __name__ == "__main__":
    stay_offline()
    cli.main(["run", str(app_root() / "app.py"), *sys.argv[1:]], prog_name="streamlit")
