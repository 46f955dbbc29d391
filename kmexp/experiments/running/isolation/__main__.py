"""The start of the supervisor process."""

import os
import sys

from kmexp.experiments.running.isolation.channel import Channel, kill_family


def _private_channel() -> Channel:
    """On the standard streams that it was given. What outside code prints goes to the error stream instead."""
    incoming = os.dup(0)
    outgoing = os.dup(1)
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(2, 1)

    def close_in_fitter() -> None:
        os.dup2(nowhere, incoming)
        os.dup2(nowhere, outgoing)

    if sys.platform != "win32":  # a fitter must not keep the channel open
        os.register_at_fork(after_in_child=close_in_fitter)
    return Channel(os.fdopen(incoming, "rb"), os.fdopen(outgoing, "wb"), at_end=lambda: kill_family(os.getpid()))


if __name__ == "__main__":
    channel = _private_channel()  # before the slow imports, which may print too

    from kmexp.experiments.running.isolation.supervisor import supervise

    supervise(channel)
