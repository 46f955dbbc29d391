"""What a piece of code imports: the author's own files, which must travel with it, and installed packages."""

import ast
import site
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path


def root_of(module: str) -> Path | None:
    """The folder from which one of the author's own modules is imported. None for one that is installed."""
    file = getattr(sys.modules.get(module), "__file__", None)
    if file is None or module.partition(".")[0] == "kmexp":
        return None
    path = Path(file).resolve()
    libraries = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    if any(path.is_relative_to(Path(folder).resolve()) for folder in libraries):
        return None
    depth = module.count(".")
    return path.parents[depth + 1 if path.stem == "__init__" else depth]


def imported_by(source: bytes, package: str = "") -> Iterator[str]:
    """The dotted names in every import statement. `from a import b` gives a.b, since b may be a module."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parts = package.split(".")
            above = parts[: len(parts) + 1 - node.level] if node.level else []  # the level counts its leading dots
            yield from (".".join(filter(None, [*above, node.module, alias.name])) for alias in node.names)


def follow_imports(source: bytes, root: Path) -> tuple[dict[str, bytes], set[str]]:
    """The files under `root` that the source needs, directly or not, and the top-level names that are not there."""
    files = dict[str, bytes]()
    elsewhere = set[str]()
    waiting = list(imported_by(source))
    while waiting:
        module = waiting.pop()
        found = _files_run_by(module, root)
        if not found:
            elsewhere.add(module.partition(".")[0])
        for name in found:
            if name not in files:
                files[name] = (root / name).read_bytes()
                package = ".".join(name.split("/")[:-1])
                waiting += imported_by(files[name], package)
    return files, elsewhere


def _files_run_by(module: str, root: Path) -> list[str]:
    """Importing a.b runs the file of a, and then that of a.b."""
    parts = module.split(".")
    candidates = []
    for length in range(1, len(parts) + 1):
        stem = "/".join(parts[:length])
        candidates += [f"{stem}.py", f"{stem}/__init__.py"]
    return [name for name in candidates if (root / name).is_file()]
