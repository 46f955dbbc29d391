"""Every use of a part of Numba that its manual does not promise.

`tests/clustering/machinery/test_numba_internals.py` has a test for each assumption, and docs/kernels.md says how to
move to a new Numba.
"""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba import types
from numba.core import caching, cgutils, codegen, compiler, event, imputils, registry
from numba.core.runtime import rtsys
from numba.extending import lower_builtin

# Compiling


class _LinkOnlyLibrary(codegen.JITCodeLibrary):
    """LLVM code that is left as it was written. The kernel that links it optimises it and makes machine code of it."""

    @property
    def codegen(self) -> "_LinkOnlyLibrary":
        return self

    def set_env(self, *_: object) -> None:
        """Only code that runs has an environment."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _LinkOnlyCompiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def compiler_options(*, is_link_only: bool, counts_references: bool) -> dict[str, Any]:
    """For `numba.njit`, which otherwise optimises each small function, and makes it callable from Python and C."""
    options = {"_nrt": counts_references, "no_cfunc_wrapper": True}
    if is_link_only:
        return options | {"no_cpython_wrapper": True, "pipeline_class": _LinkOnlyCompiler}
    return options


class _Part(registry.CPUDispatcher):
    def __call__(self, *_: object) -> None:
        raise TypeError(f"Only compiled code can call {self.__name__}. Make it a kernel to call it from Python.")


def refuse_calls_from_python(compiled: Any) -> None:
    """A link-only function has no machine code of its own, so the call would crash the process."""
    compiled.__class__ = _Part


def ignore_constants(compiled: Any) -> None:
    """Numba would compile a function again for each constant that it is called with."""
    template = compiled.get_call_template
    compiled.get_call_template = lambda kinds, named: template(tuple(map(types.unliteral, kinds)), named)


def on_compiling(listen: Callable[[Callable[..., Any]], None]) -> None:
    """Call `listen` with each function that is about to be compiled, and not loaded, on the thread that compiles it."""

    class Listener(event.Listener):
        def on_start(self, started: Any) -> None:
            listen(started.data["dispatcher"].py_func)

        def on_end(self, _: object) -> None:
            pass

    event.register("numba:compile", Listener())


def cpu_features() -> str:
    """Those that code is compiled for, as in "+avx2,-avx512f"."""
    chosen = numba.config.CPU_FEATURES
    return str(codegen.get_host_cpu_features() if chosen is None else chosen)


# The cache


class _Cache(caching.FunctionCache):
    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports its whole compiler, which takes longer than the loading."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from filelock import FileLock  # here, since a run from the cache never needs it

        # Two processes that save variants of a kernel at once would pick one file name, and mix up their code.
        sole_writer = FileLock(Path(self.cache_path) / "kernels.lock", timeout=10)
        with contextlib.suppress(OSError), sole_writer:  # a full disk must not stop a fit
            super().save_overload(signature, compiled)


def enable_cache(compiled: Any) -> Path | None:
    """Returns the cache's folder, or None if no folder can be written."""
    try:
        compiled._cache = _Cache(compiled.py_func)
    except RuntimeError:
        return None
    return Path(compiled._cache.cache_path)


# Writing LLVM code. `context` and `builder` are what Numba hands to an intrinsic.


def element_pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    """The address of an element of a contiguous array, counted from its start."""
    return builder.gep(context.make_array(kind)(context, builder, array).data, [index])


def column_count(context: Any, builder: Any, kind: Any, matrix: Any) -> Any:
    return builder.extract_value(context.make_array(kind)(context, builder, matrix).shape, 1)


def call_llvm(builder: Any, name: str, returns: Any, *arguments: Any) -> Any:
    """Call one of LLVM's own functions."""
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def borrowed(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """The value with arrays that count no references, for which threads would contend."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = array.meminfo.type(None)
        return array._getvalue()
    if isinstance(kind, types.BaseTuple):
        for place, member_kind in enumerate(kind):
            member = borrowed(context, builder, member_kind, builder.extract_value(value, place))
            value = builder.insert_value(value, member, place)
    return value


def call_compiled(context: Any, builder: Any, function: Any, kinds: Sequence[Any], values: Sequence[Any]) -> Any:
    """Call a Numba function, given by its type, from plain LLVM code. The result says whether it raised nothing."""
    function.dispatcher.compile(tuple(kinds))
    compiled = function.dispatcher.overloads[tuple(kinds)]
    context.add_linking_libs([compiled.library])
    status, _ = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, values)
    return status.is_ok


def define_iterator(kind: Any, advance: Callable[[Any, Any], tuple[Any, Any]]) -> None:
    """Let `for` loop over a type. `advance(builder, iterator)` gives whether there is another item, and that item."""

    @lower_builtin("iternext", kind)
    @imputils.iternext_impl(imputils.RefType.UNTRACKED)
    def next_item(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
        is_valid, item = advance(builder, values[0])
        result.set_valid(is_valid)
        result.yield_(item)
