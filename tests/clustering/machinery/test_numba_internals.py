"""One test for each assumption about Numba's internals. After an upgrade, those that fail say what to mend."""

import gc
import subprocess
import sys

import numba
import numpy as np
import pytest
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from kmexp.clustering.machinery import compiling, jobs, numba_internals
from kmexp.clustering.machinery.board import launch, new_board


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))


def doubled(value):
    return 2 * value


def first_of_the_rest(values):
    rest = values[1:]
    return rest[0]


def library_of(compiled):
    [overload] = compiled.overloads.values()
    return overload.library


def function_names(compiled):
    return [function.name for function in library_of(compiled).get_defined_functions()]


class TestCompiling:
    def test_a_subroutine_runs_inside_a_kernel(self):
        part = compiling.subroutine(doubled)
        assert numba.njit(lambda value: part(value) + 1)(20) == 41

    def test_a_call_of_a_subroutine_from_python_is_refused(self):
        with pytest.raises(TypeError, match="Only compiled code can call doubled"):
            compiling.subroutine(doubled)(1)

    def test_a_subroutine_is_not_optimised_on_its_own(self):
        part = compiling.subroutine(doubled)
        part.compile((types.int64,))
        assert " mul " in library_of(part).get_llvm_str()  # LLVM would make a shift of it

    def test_a_subroutine_has_no_wrapper(self):
        part = compiling.subroutine(doubled)
        part.compile((types.int64,))
        assert len(function_names(part)) == 1

    def test_a_kernel_has_a_wrapper_for_python_and_none_for_c(self):
        whole = compiling.kernel(doubled)
        whole(1)
        assert any("cpython" in name for name in function_names(whole))
        assert not any(name.startswith("cfunc") for name in function_names(whole))

    @pytest.mark.parametrize(("decorator", "counts"), [(compiling.allocating, True), (compiling.subroutine, False)])
    def test_only_a_part_that_allocates_counts_references(self, decorator, counts):
        part = decorator(first_of_the_rest)
        part.compile((types.float64[::1],))
        assert ("NRT_incref" in library_of(part).get_llvm_str()) == counts

    def test_a_part_is_compiled_once_for_all_constants(self):
        part = compiling.inlined(doubled)
        assert numba.njit(lambda: part(1) + part(2))() == 6
        assert part.signatures == [(types.int64,)]

    def test_a_part_does_not_take_fast_arithmetic_from_its_first_caller(self):
        part = compiling.subroutine(doubled)
        numba.njit(lambda value: part(value), fastmath=True)(1.0)
        assert "fmul fast" not in library_of(part).get_llvm_str()

    def test_compiling_is_heard_and_loading_is_not(self):
        heard = []
        numba_internals.on_compiling(heard.append)
        compiling.kernel(doubled)(1)
        compiling.kernel(doubled)(1)
        assert heard.count(doubled) == 1

    def test_garbage_collection_rests_while_a_kernel_is_compiled(self):
        was_enabled = []

        @intrinsic
        def look(_):
            was_enabled.append(gc.isenabled())
            return types.void(), lambda *_: None

        compiling.subroutine(lambda: look()).compile(())
        assert set(was_enabled) == {False}
        assert gc.isenabled()

    def test_the_features_are_those_that_code_is_compiled_for(self):
        whole = compiling.kernel(doubled)
        _, _, features = whole.targetctx.codegen().magic_tuple()
        assert numba_internals.cpu_features() == features


class TestCache:
    def test_a_kernel_is_kept_in_the_folder_that_is_named(self):
        whole = numba.njit(doubled)
        folder = numba_internals.enable_cache(whole)
        whole(1)
        assert sorted(path.suffix for path in folder.glob("*doubled*")) == [".nbc", ".nbi"]

    @pytest.mark.slow
    def test_loading_does_not_import_the_compiler(self):
        code = (
            "import sys, numpy; from kmexp.clustering.rows import Rows;"
            "print(Rows(numpy.eye(3)).first_distinct(2), 'numba.np.linalg' in sys.modules)"
        )
        compiled, loaded = (subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2))
        assert loaded == "[0 1] False\n"
        assert compiled.startswith("[0 1]")


@intrinsic
def element_and_columns(_, matrix, index):
    def generate(context, builder, signature, values):
        element = builder.load(numba_internals.element_pointer(context, builder, matrix, *values))
        columns = numba_internals.column_count(context, builder, matrix, values[0])
        return context.make_tuple(builder, signature.return_type, [element, columns])

    return types.UniTuple(types.int64, 2)(matrix, types.intp), generate


@intrinsic
def llvm_root(_, value):
    def generate(context, builder, _, values):
        return numba_internals.call_llvm(builder, "llvm.sqrt.f64", ir.DoubleType(), *values)

    return value(value), generate


def note_order(chunks, order):
    for turn, chunk in enumerate(chunks):
        order[turn] = chunk


def fail(chunks, order):
    raise ValueError


def recorded(function, *arguments):
    record = jobs.empty_record()
    jobs.recorder_for(function)(record, arguments)
    return record


class TestWritingLlvmCode:
    def test_an_array_gives_its_elements_and_its_width(self):
        matrix = np.arange(10, 16).reshape(2, 3)
        assert numba.njit(lambda matrix: element_and_columns(matrix, 4))(matrix) == (14, 3)

    def test_llvms_own_functions_can_be_called(self):
        assert numba.njit(lambda value: llvm_root(value))(9.0) == 3.0

    @pytest.mark.parametrize(("end", "expected"), [(jobs.FRONT, [0, 1, 2]), (jobs.BACK, [2, 1, 0])])
    def test_a_recorded_call_loops_over_its_chunks(self, end, expected):
        @numba.njit
        def run(record, end):
            jobs.reset(record, 3)
            return jobs.run(record.ctypes.data, end)

        order = np.full(3, -1)
        assert run(recorded(note_order, order), end)
        assert order.tolist() == expected

    def test_a_recorded_call_says_that_it_raised(self):
        order = np.zeros(1)
        with pytest.raises(MemoryError):
            launch(new_board(), recorded(fail, order), 1, 0.0)

    def test_a_record_holds_no_reference_to_an_array(self):
        order = np.zeros(3, np.int64)
        before = sys.getrefcount(order)
        launch(new_board(), recorded(note_order, order), 3, 0.0)
        assert sys.getrefcount(order) == before
