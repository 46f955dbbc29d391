"""How kernels are compiled and cached.

A kernel that Python calls returns numbers or one array. With anything else, Numba mishandles a pending Ctrl-C.
"""

import contextlib
import functools
import hashlib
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
    compiled = numba.njit(function, cache=True, error_model="numpy", nogil=True, **options)
    _drop_stale_kernels(compiled.stats.cache_path)
    # Numba would compile it again for each constant that it is called with. Inlining makes use of those anyway.
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(tuple(map(numba.types.unliteral, kinds)), named)
    return compiled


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


class _CompileListener(event.Listener):
    def __init__(self, tell: Callable[[], object]) -> None:
        self._tell, self._thread = functools.cache(tell), threading.current_thread()

    def on_start(self, _: object) -> None:
        if threading.current_thread() is self._thread:  # listeners hear of every thread's compiling
            self._tell()

    def on_end(self, _: object) -> None:
        pass


@contextlib.contextmanager
def when_compiling(tell: Callable[[], object]) -> Iterator[None]:
    """Call `tell` once if a kernel has to be compiled, as opposed to loaded from the cache."""
    with event.install_listener("numba:compile", _CompileListener(tell)):
        yield
