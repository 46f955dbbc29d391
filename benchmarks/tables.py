"""Printing results as Markdown."""

from collections.abc import Iterable, Sequence

from threadpoolctl import threadpool_info

from kmexp.experiments.running.environment import describe_environment


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def print_machine() -> None:
    """With the code that OpenBLAS has chosen, since OPENBLAS_CORETYPE can hold scikit-learn to narrower vectors."""
    import sklearn.cluster  # noqa: F401  # which loads the libraries

    blas_kernels = {library["architecture"] for library in threadpool_info() if "architecture" in library}
    facts = describe_environment() | {"BLAS kernel": " ".join(sorted(blas_kernels))}
    print(", ".join(f"{name} {value}" for name, value in facts.items()), end="\n\n", flush=True)
