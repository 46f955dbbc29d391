"""How kernels are compiled and cached.

A kernel that Python calls returns numbers or one array. With anything else, Numba mishandles a pending Ctrl-C.
"""

import contextlib
import functools
import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Reals = NDArray[np.floating[Any]]  # either
Labels = NDArray[np.int32]
Indices = NDArray[np.int64]
Unsigned = NDArray[np.uint32]
Words = NDArray[np.int32]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

COMPILING = "Compiling the kernels. This happens once, and takes about half a minute."
INLINED = {"forceinline": True, "_nrt": False}
TILE = 256  # rows handled at a time, so that their scratch values stay in the first-level cache


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    if numba.config.DISABLE_JIT:
        raise ImportError("kmexp's kernels cannot run without Numba's compiler. Unset NUMBA_DISABLE_JIT.")
    compiled = numba.njit(function, error_model="numpy", nogil=True, **options)
    _cache_if_possible(compiled)
    # Numba would compile it again for each constant that it is called with. Inlining makes use of those anyway.
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
    return compiled


def _cache_if_possible(compiled: Any) -> None:
    """The cache only saves time, so a read-only install or a full disk must not stop a fit."""
    try:
        compiled.enable_caching()
    except RuntimeError:  # no folder can be written
        return
    _drop_stale_kernels(compiled.stats.cache_path)
    save = compiled._cache.save_overload

    def save_if_there_is_room(*arguments: object) -> None:
        with contextlib.suppress(OSError), _sole_writer(compiled.stats.cache_path):
            save(*arguments)

    compiled._cache.save_overload = save_if_there_is_room


def is_cached() -> bool:
    """Whether compiled kernels can be kept for later processes."""
    return _compile(_nothing).stats.cache_path is not None


def _nothing() -> None:
    pass


def _sole_writer(folder: str) -> contextlib.AbstractContextManager[object]:
    """Two processes that save variants of a kernel at once would pick one file name, and mix up their code."""
    from filelock import FileLock  # here, since a run from the cache never needs it

    return FileLock(Path(folder) / "kernels.lock", timeout=10)


@functools.cache
def _drop_stale_kernels(folder: str) -> None:
    """Numba checks only a kernel's own file, and would keep old code from the other files that it calls into."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    digest = hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()
    mark = Path(folder) / f"kernels-{digest[:16]}.current"
    if not mark.exists():
        with contextlib.suppress(OSError):
            for stale in [*Path(folder).glob("*.nb[ic]"), *Path(folder).glob("kernels-*.current")]:
                stale.unlink(missing_ok=True)
            mark.touch()


def kernel(function: Function) -> Function:
    """Compile with strict IEEE arithmetic."""
    return cast(Function, _compile(function))


def leaf(function: Function) -> Function:
    """Compile a step that makes no arrays, without counting the references to those that it is given."""
    return cast(Function, _compile(function, _nrt=False))


def inlined(function: Function) -> Function:
    """Compile into the caller's loop, without the reference counting that would cost more than the arithmetic."""
    return cast(Function, _compile(function, **INLINED))


def fused(function: Function) -> Function:
    """Compile with fused multiply-adds allowed."""
    return cast(Function, _compile(function, fastmath={"contract"}))


def reordered(function: Function) -> Function:
    """Compile a sum whose terms may be regrouped into vector lanes. The grouping is fixed at compile time."""
    return cast(Function, _compile(function, fastmath={"contract", "reassoc", "nsz"}))


@functools.cache
def _tell_the_terminal() -> None:
    print(f"kmexp: {COMPILING}", file=sys.stderr)


class _Announcer(threading.local):
    """Listeners hear of every thread's compiling, so each thread says for itself who is to be told."""

    tell: Callable[[], object] = staticmethod(_tell_the_terminal)


class _CompileListener(event.Listener):
    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("kmexp."):
            _announcer.tell()

    def on_end(self, _: object) -> None:
        pass


_announcer = _Announcer()
event.register("numba:compile", _CompileListener())


@contextlib.contextmanager
def when_compiling(tell: Callable[[], object]) -> Iterator[None]:
    """If a kernel has to be compiled and not just loaded, call `tell` once, in place of the line on the terminal."""
    before, _announcer.tell = _announcer.tell, functools.cache(tell)
    try:
        yield
    finally:
        _announcer.tell = before
