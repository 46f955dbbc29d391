"""Spreading trials over a Dask cluster. Workers need kmexp installed, and no shared disk."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from typing import Any

import kmexp
from kmexp.datasets.errors import InputError
from kmexp.experiments.grid import Trial
from kmexp.experiments.planning import Space
from kmexp.experiments.spec import Spec

CONNECT_TIMEOUT_S = 10
_QUEUED_PER_WORKER = 4

# A worker may have many threads, but a timing is fair only if its fit has the process to itself.
_one_at_a_time = threading.Lock()
_benches: dict[str, Any] = {}


@contextmanager
def connect(address: str, announce: Callable[[str], None]) -> Iterator["ClusterExecutor"]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("A scheduler needs the Dask extra. In the checkout, run: pip install '.[dask]'") from error
    for logger in ("distributed", "distributed.client"):  # a lost cluster gets our one message, not their tracebacks
        logging.getLogger(logger).setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address}. Check the address and that it is running, "
            "then resume the experiment."
        ) from error
    try:
        yield ClusterExecutor(client, announce)
    except (OSError, CancelledError) as error:
        raise InputError(
            f"Lost the Dask cluster at {address}, or all its workers. Finished fits are kept: resume the experiment."
        ) from error
    finally:
        with suppress(OSError):
            client.close(timeout=2)


class ClusterExecutor:
    def __init__(self, client: Any, announce: Callable[[str], None]) -> None:
        self._client, self._announce = client, announce

    def run(
        self, spec: Spec, space: Space, pending: Sequence[Trial]
    ) -> Iterator[tuple[Trial, list[dict[str, Any]]] | None]:
        from distributed import wait

        if not self._client.nthreads():
            self._announce("Waiting for a worker to join the cluster.")
        while not (workers := len(self._client.nthreads())):
            with suppress(TimeoutError):
                self._client.wait_for_workers(1, timeout=0.5)
            yield None
        [sent] = self._client.scatter([_Parcel(spec, space)], broadcast=True, hash=False)
        waiting, flying = iter(pending), dict[Any, Trial]()
        while True:
            for trial in islice(waiting, max(0, _QUEUED_PER_WORKER * workers - len(flying))):
                flying[
                    self._client.submit(_run_trial, sent, _Parcel(sent.key, trial), kmexp.__version__, pure=False)
                ] = trial
            if not flying:
                return
            with suppress(TimeoutError):
                wait(list(flying), timeout=0.5, return_when="FIRST_COMPLETED")
            for future in [future for future in flying if future.done()]:
                trial = flying.pop(future)
                yield trial, _collect(future)
            yield None
            workers = max(1, len(self._client.nthreads()))


class _Parcel:
    """Keeps Dask from taking its contents apart in search of futures."""

    def __init__(self, *contents: Any) -> None:
        self.contents = contents


def _collect(future: Any) -> list[dict[str, Any]]:
    try:
        results: list[dict[str, Any]] = future.result()
    except (InputError, OSError, CancelledError):
        raise
    except Exception as error:
        raise InputError(
            f"A Dask worker could not run a trial ({error}). Check that kmexp is installed there, then resume."
        ) from error
    return results


def _run_trial(data: _Parcel, task: _Parcel, version: str) -> list[dict[str, Any]]:
    from kmexp.experiments.fitting import Bench
    from kmexp.experiments.warmup import warm_up

    if version != kmexp.__version__:
        raise InputError(
            f"A Dask worker has kmexp {kmexp.__version__}, not {version}. Install the same version, then resume."
        )
    key, trial = task.contents
    with _one_at_a_time:
        if key not in _benches:
            _benches.clear()
            warm_up(data.contents[0])
            _benches[key] = Bench(*data.contents)
        results: list[dict[str, Any]] = _benches[key].run(trial)
        return results
