import tomllib
from unittest.mock import Mock

from streamlit import net_util
from streamlit.web.server.server_util import is_url_from_allowed_origins

from kmexp.ui.server import stay_offline
from tests.helpers import ROOT


def test_the_server_is_set_to_loopback_and_to_send_no_statistics():
    config = tomllib.loads((ROOT / ".streamlit" / "config.toml").read_text())
    assert config["server"]["address"] == "127.0.0.1"
    assert config["server"]["allowedHosts"] == ["localhost", "127.0.0.1"]
    assert config["browser"]["gatherUsageStats"] is False


def test_a_foreign_origin_is_refused_without_an_address_lookup(monkeypatch):
    lookup = Mock(return_value=None)
    monkeypatch.setattr(net_util, "get_external_ip", lookup)
    monkeypatch.setattr(net_util, "get_internal_ip", lookup)
    stay_offline()
    assert not is_url_from_allowed_origins("http://elsewhere.invalid")
    lookup.assert_not_called()
