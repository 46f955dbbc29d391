"""The decorators that compile a function, and the notice that a first use has to wait.

Python calls a `kernel`. It returns numbers or one array, since with anything else Numba mishandles a pending Ctrl-C.
A `subroutine`, an `allocating` and an `inlined` function are parts of kernels. They are not compiled on their own,
which saves half of the wait, so only compiled code can call them.
"""

import contextlib
import functools
import gc
import hashlib
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import overload, register_jitable

from kmexp.clustering.machinery import numba_internals

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILING = "Compiling the kernels. This happens once, and takes 10 to 20 seconds."

_SOURCES = Path(__file__).parents[1]


def _options(
    *, is_part: bool, allocates: bool, inline: bool = False, fastmath: set[str] | None = None
) -> dict[str, Any]:
    """Each is spelt out, or a function would take it from whichever kernel happened to call it first."""
    common = {"error_model": "numpy", "nogil": True, "forceinline": inline, "fastmath": fastmath or False}
    return common | numba_internals.compiler_options(is_link_only=is_part, counts_references=allocates)


INLINED = _options(is_part=True, allocates=False, inline=True)
_ALLOCATING = _options(is_part=True, allocates=True)


def _compile(function: Function, options: dict[str, Any]) -> Function:
    if numba.config.DISABLE_JIT:
        raise ImportError("kmexp's kernels cannot run without Numba's compiler. Unset NUMBA_DISABLE_JIT.")
    compiled = numba.njit(function, **options)
    numba_internals.ignore_constants(compiled)
    compiled.compile = _without_garbage_collection()(compiled.compile)
    return cast(Function, compiled)


def _compile_part(function: Function, options: dict[str, Any]) -> Function:
    compiled = _compile(function, options)
    numba_internals.refuse_calls_from_python(compiled)
    return compiled


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and searching them for garbage would add a tenth to the wait."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


def kernel(function: Function, fastmath: set[str] | None = None) -> Function:
    """Compile for Python to call, with strict IEEE arithmetic, and keep the result if a folder can be written."""
    compiled = _compile(function, _options(is_part=False, allocates=True, fastmath=fastmath))
    if folder := numba_internals.enable_cache(compiled):
        _drop_stale_kernels(folder)
    return compiled


def fused(function: Function) -> Function:
    """A kernel that may fuse a multiplication and an addition."""
    return kernel(function, {"contract"})


def reordered(function: Function) -> Function:
    """A kernel that may regroup the terms of a sum into vector lanes. The grouping is fixed as it is compiled."""
    return kernel(function, {"contract", "reassoc", "nsz"})


def subroutine(function: Function) -> Function:
    """A part that makes no arrays, and so need not count references, which can cost more than its arithmetic."""
    return _compile_part(function, _options(is_part=True, allocates=False))


def inlined(function: Function) -> Function:
    """A subroutine that is always copied into its caller's loop."""
    return _compile_part(function, INLINED)


def allocating(function: Function) -> Function:
    """A part that makes arrays."""
    return _compile_part(function, _ALLOCATING)


def also_compiled(function: Function) -> Function:
    """A plain Python function that compiled code can call too."""
    return cast(Function, register_jitable(**_ALLOCATING)(function))


def chosen_by_type(choose: Callable[[Any], Callable[..., Any]], allocates: bool) -> Callable[..., Any]:
    """A part that calls whichever function `choose` picks for the Numba type of its first argument."""

    def part(first: Any, *rest: Any) -> Any:
        raise TypeError("Only compiled code can call this.")

    @overload(part, jit_options=_ALLOCATING if allocates else INLINED)
    def implement(first, *rest):  # type: ignore[no-untyped-def]  # Numba wants the same signature as the lambda's
        chosen = choose(first)
        return lambda first, *rest: chosen(first, *rest)

    return part


def is_cached() -> bool:
    """Whether compiled kernels can be kept for later processes."""
    return numba_internals.enable_cache(numba.njit(is_cached)) is not None


@functools.cache
def _drop_stale_kernels(folder: Path) -> None:
    """Numba checks only a kernel's own file, and would keep old code from the other files that it calls into."""
    mark = folder / f"kernels-{_digest_of_sources()}.current"
    if not mark.exists():
        with contextlib.suppress(OSError):
            for stale in [*folder.glob("*.nb[ic]"), *folder.glob("kernels-*.current")]:
                stale.unlink(missing_ok=True)
            mark.touch()


@functools.cache
def _digest_of_sources() -> str:
    sources = sorted(_SOURCES.rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:16]


@functools.cache
def _tell_the_terminal() -> None:
    print(f"kmexp: {COMPILING}", file=sys.stderr)


class _Announcer(threading.local):
    """Each thread says for itself who is to be told."""

    tell: Callable[[], object] = staticmethod(_tell_the_terminal)


def _announce(function: Callable[..., Any]) -> None:
    if str(function.__module__).startswith("kmexp."):
        _announcer.tell()


_announcer = _Announcer()
numba_internals.on_compiling(_announce)


@contextlib.contextmanager
def when_compiling(tell: Callable[[], object]) -> Iterator[None]:
    """If a kernel has to be compiled and not just loaded, call `tell` once, in place of the line on the terminal."""
    before, _announcer.tell = _announcer.tell, functools.cache(tell)
    try:
        yield
    finally:
        _announcer.tell = before
