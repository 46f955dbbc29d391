"""The process that runs one experiment for the dashboard: `python -m kmexp.experiments.worker TICKET`."""

import os
import sys

from kmexp.experiments import tickets


def main(ticket: str) -> None:
    with tickets.holding(ticket):
        print("holding", flush=True)  # the page waits for this, so it comes before the slow imports
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

        from kmexp.experiments import store
        from kmexp.experiments.runner import Runner

        experiment = next(one for one in store.experiments() if one.ticket == ticket)
        Runner(experiment, os.environ.get("KMEXP_SCHEDULER")).run()


if __name__ == "__main__":
    main(sys.argv[1])
