"""Spreading trials over a Dask cluster. Workers need kmexp installed, and no shared disk."""

import logging
import threading
import uuid
from collections import Counter, deque
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import kmexp
from kmexp.base.errors import InputError
from kmexp.experiments.design.grid import Source, Trial
from kmexp.experiments.design.tables import ScaledTable
from kmexp.experiments.running.executors import Finished, Workload
from kmexp.experiments.running.isolation.client import IsolatedTimer, finished
from kmexp.experiments.running.isolation.messages import CannotLoad, Outcomes, PackedSpec

if TYPE_CHECKING:
    from kmexp.experiments.running.timing import TrialTimer

CONNECT_TIMEOUT_S = 10
_QUEUED_PER_WORKER = 4
_MOST_LOSSES = 5  # of one trial; past that, it is what kills the workers

# A worker may have many threads, but a timing is fair only if its fit has the process to itself.
_one_at_a_time = threading.Lock()
_timers: dict[str, "TrialTimer | IsolatedTimer"] = {}
_closed_runs: set[str] = set()


def run_on_cluster(workload: Workload, address: str) -> Generator[Finished | None]:
    with _connected(address) as client:
        if not client.nthreads():
            workload.announce("Waiting for a worker to join the cluster.")
        while not client.nthreads():
            with suppress(TimeoutError):
                client.wait_for_workers(1, timeout=0.5)
            yield None
        with closing(_Dispatcher(client, workload)) as dispatcher:
            yield from dispatcher.run()


@contextmanager
def _connected(address: str) -> Iterator[Any]:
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
        yield client
    except (OSError, CancelledError) as error:
        raise InputError(
            f"Lost the Dask cluster at {address}, or all its workers. Finished fits are kept: resume the experiment."
        ) from error
    finally:
        with suppress(OSError):
            client.close(timeout=2)


class _Dispatcher:
    def __init__(self, client: Any, workload: Workload) -> None:
        self._client = client
        self._workload = workload
        self._run_id = uuid.uuid4().hex
        self._spec = PackedSpec.of(workload.spec)  # with the outside code, which workers may not have
        self._tables: dict[tuple[Source, str], Any] = {}  # the futures of the tables that have been sent
        self._draws: dict[tuple[Source, str], int] = {}  # and which draw each is

    def run(self) -> Iterator[Finished | None]:
        from distributed import wait

        waiting = deque(self._workload.trials)
        submitted: dict[Any, Trial] = {}
        losses: Counter[int] = Counter()  # by the number of a trial's first fit
        while waiting or submitted:
            workers = len(self._client.nthreads())
            if not workers:
                raise ConnectionError
            while waiting and len(submitted) < _QUEUED_PER_WORKER * workers:
                trial = waiting.popleft()
                submitted[self._submit(trial)] = trial
            with suppress(TimeoutError, CancelledError):
                wait(list(submitted), timeout=0.5, return_when="FIRST_COMPLETED")
            for future in [future for future in submitted if future.done()]:
                trial = submitted.pop(future)
                try:
                    yield finished(self._workload.spec, trial, _collect(future))
                except CancelledError:  # its table was on a worker that has died
                    first_fit = trial.fits[0].number
                    losses[first_fit] += 1
                    if losses[first_fit] > _MOST_LOSSES:
                        raise
                    waiting.appendleft(trial)
            yield None

    def close(self) -> None:
        """Ends the processes that workers keep for outside code, and with them any fit that hangs."""
        if self._workload.spec.code:
            with suppress(Exception):  # the cluster may be lost
                ending = partial(self._client.run, _close_run, self._run_id, on_error="ignore")
                self._client.sync(ending, callback_timeout=2)

    def _submit(self, trial: Trial) -> Any:
        # Dask drops the spare copies of what it was sent, so one dead worker can take a table with it.
        key = (trial.source, trial.scaling)
        if self._draws.get(key) != trial.draw or self._tables[key].status != "finished":
            table = _Sealed(self._workload.table_of(trial))
            [self._tables[key]] = self._client.scatter([table], broadcast=True, hash=False)
            self._draws[key] = trial.draw
        task = _Task(kmexp.__version__, self._run_id, self._spec, trial)
        return self._client.submit(_run_trial, self._tables[key], _Sealed(task), pure=False)


@dataclass(frozen=True)
class _Task:
    version: str
    run_id: str
    spec: PackedSpec
    trial: Trial


class _Sealed:
    """Keeps Dask from taking its content apart in search of futures."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _collect(future: Any) -> Outcomes:
    try:
        results: Outcomes = future.result()
    except (InputError, OSError, CancelledError):
        raise
    except Exception as error:
        raise InputError(
            f"A Dask worker could not run a trial ({error}). Check that kmexp is installed there, then resume."
        ) from error
    return results


def _run_trial(sealed_table: _Sealed, sealed_task: _Sealed) -> Outcomes:
    table: ScaledTable = sealed_table.content
    task: _Task = sealed_task.content
    if task.version != kmexp.__version__:
        raise InputError(
            f"A Dask worker has kmexp {kmexp.__version__}, not {task.version}. Install the same version, then resume."
        )
    with _one_at_a_time:
        if task.run_id in _closed_runs:  # it was waiting for the lock
            return []
        if task.run_id not in _timers:
            for earlier in list(_timers):
                _drop_timer(earlier)
            _start_timer(task)
        return _timers[task.run_id].run(task.trial, table)


def _start_timer(task: _Task) -> None:
    from kmexp.experiments.running.timing import TrialTimer
    from kmexp.experiments.running.warmup import warm_up

    if task.spec.code:
        _timers[task.run_id] = isolated = IsolatedTimer()
        try:
            isolated.load(task.spec)
            return
        except CannotLoad:  # it may still load here, as from a module that only this process has
            _drop_timer(task.run_id)
    spec = task.spec.unpack()
    warm_up(spec)
    _timers[task.run_id] = TrialTimer(spec)


def _drop_timer(run_id: str) -> None:
    timer = _timers.pop(run_id, None)
    if isinstance(timer, IsolatedTimer):
        timer.close()


def _close_run(run_id: str) -> None:
    _closed_runs.add(run_id)
    _drop_timer(run_id)
