"""Typed names belong to the segments that they were typed for. They wait in the address while others are on show."""

import hashlib
from contextlib import suppress
from urllib.parse import parse_qsl, urlencode

from kmexp.base.errors import InputError
from kmexp.ui.common import state
from kmexp.ui.segments import displayed
from kmexp.ui.segments.displayed import DisplayedSegments

NAME = "name "
_PUT_ASIDE = "names of "


def switch_to(sent: str) -> None:
    """Puts the segments of this form on show."""
    typed = {name: state.get(name) for name in state.names() if name.startswith(NAME)}
    named = state.get("named", state.get("made"))
    state.update({"made": sent, "named": named if typed else None, "segment": None, "customer": None})
    if not typed and not any(name.startswith(_PUT_ASIDE) for name in state.names()):
        return
    try:
        new = displayed.of_form(sent)
    except InputError:
        return  # the names wait for a form that works
    state.update(dict.fromkeys(["named", *typed]))
    if typed:
        with suppress(InputError):
            old = displayed.of_form(named)
            state.update({_name_in_address(old): urlencode(typed)})
            if _are_alike(old, new) and not state.has(_name_in_address(new)):
                state.update(typed)
    put_aside = dict(parse_qsl(state.get(_name_in_address(new))))
    state.update({**put_aside, _name_in_address(new): None})


def _are_alike(old: DisplayedSegments, new: DisplayedSegments) -> bool:
    return old.request.apply == new.request.apply and new.result.segmented.is_like(old.result.segmented)


def _name_in_address(shown: DisplayedSegments) -> str:
    """Where its names wait. It goes by who is in which segment, whether k was typed or suggested."""
    source = f"{shown.result.dataset.id} {shown.request.apply}".encode()
    return _PUT_ASIDE + hashlib.sha256(source + shown.result.segmented.labels.tobytes()).hexdigest()[:8]
