"""Making a bundle. It holds what was used and nothing else: no ids, unused columns, host names or paths."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import product

import pandas as pd

from kmexp.base.errors import InputError
from kmexp.experiments.analysis.evidence import evidence_of
from kmexp.experiments.analysis.tables import tables_worth_having
from kmexp.experiments.running import queue
from kmexp.experiments.running.environment import versions_in
from kmexp.experiments.storage import bundled_tables
from kmexp.experiments.storage.bundled_tables import TableEntry
from kmexp.experiments.storage.code import kept_code
from kmexp.experiments.storage.records import Experiment, State
from kmexp.methods.portable.gathering import PortableCode
from kmexp.reports import verdict
from kmexp.reports.bundle_readme import readme
from kmexp.workflows.bundles import manifest
from kmexp.workflows.bundles.manifest import Manifest
from kmexp.workflows.exporting import Export

HOLDS_DATA = (
    "The bundle holds your data: the feature values and true labels that the fits used, without ids or other columns. "
    "Share it only with those who may see that."
)
_FOLDERS_OF_A_PATH = re.compile(r"""(?<![\w.:/])(?:[A-Za-z]:)?(?:[\\/]+[^\\/'"\n:]+)+[\\/](?=[^\s\\/'"])""")

Member = tuple[str, bytes]


def bundle_bytes(results: Export) -> bytes:
    experiment = results.experiment
    if experiment.state != State.FINISHED:
        raise InputError(f"{experiment.name!r} is {experiment.state}. Only a finished experiment can be bundled.")
    code = _code_of(experiment)
    shared = _without_traces(results, code)
    versions = versions_in(experiment.environment) | code.requirements
    sources = [replace(source, dataset_id="") for source in experiment.sources]
    about = Manifest(manifest.FORMAT, sources, experiment.rounds, versions)
    members = {
        "README.md": readme(shared.experiment, shared.evidence, code).encode(),
        manifest.MANIFEST: manifest.SHAPE.dump_json(about, indent=2),
        manifest.SPEC: shared.file("toml"),
        "requirements.txt": _requirements(versions),
        **{name: text.encode("latin-1") for name, text in code.files.items()},
        **dict(_data(experiment)),
        **dict(_results(shared)),
        **dict(_for_a_paper(shared)),
    }
    _check_size(sum(map(len, members.values())))
    if len(members) > manifest.MOST_FILES:
        raise InputError(f"The bundle would pass the limit of {manifest.MOST_FILES:,} files. Use fewer repeats.")
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def _requirements(versions: dict[str, str]) -> bytes:
    lines = [f"{name}=={number}\n" for name, number in versions.items() if name not in ("kmexp", "python")]
    return "".join(lines).encode()


def _code_of(experiment: Experiment) -> PortableCode:
    references = [*experiment.spec.algorithms, *experiment.spec.scores]
    if not any(":" in reference for reference in references):
        return PortableCode(references)
    code = kept_code(experiment.id)
    if code is None:
        raise InputError(
            "This experiment is from a version that did not keep its outside code. Run it again to bundle it."
        )
    if code.problem:
        raise InputError(f"The outside code cannot go into a bundle. {code.problem}")
    return code


def _without_traces(results: Export, code: PortableCode) -> Export:
    """The results, without the author's machine. The notes go too, since they can name unused columns."""
    experiment = results.experiment
    count = len(results.experiment.spec.algorithms)
    spec = replace(experiment.spec, algorithms=tuple(code.references[:count]), scores=tuple(code.references[count:]))
    environment = {name: _FOLDERS_OF_A_PATH.sub("", value) for name, value in experiment.environment.items()}
    fits = results.evidence.as_run.copy()
    host_numbers = pd.factorize(fits["host"])[0] + 1
    fits["host"] = [f"machine {number}" for number in host_numbers]
    for name in fits.columns.intersection(["error", "score_error", "given"]):
        fits[name] = fits[name].str.replace(_FOLDERS_OF_A_PATH, "", regex=True)
    experiment = replace(experiment, spec=spec, environment=environment, notes=[])
    return Export(experiment, evidence_of(spec, experiment.sources, fits))


def _check_size(size: int) -> None:
    if size > manifest.LARGEST_BYTES:
        raise InputError(
            f"The bundle would pass the limit of {manifest.LARGEST_BYTES // 10**9} GB. "
            "Use fewer datasets, or smaller slices of a large one."
        )


def _data(experiment: Experiment) -> Iterator[Member]:
    spec = experiment.spec
    entries = list[TableEntry]()
    for source, scaling in product(experiment.sources, spec.scaling):
        draws = range(source.draw_for(spec.repeats - 1) + 1)
        uses_every_row = spec.order == "resample" and not source.is_redrawn
        for draw, whole in enumerate(queue.same_tables(experiment, source, scaling, draws, identified=True)):
            table = whole.of_first_columns(max(spec.widths, default=None))
            content = bundled_tables.as_parquet(table, table.rows if uses_every_row else max(source.sizes))
            _check_size(len(content) * len(draws))  # before the others are drawn
            yield bundled_tables.file_of(len(entries)), content
            entries.append(TableEntry(source.dataset, source.features, scaling, table.columns, table.scaling, draw))
    yield bundled_tables.INDEX, bundled_tables.ENTRIES.dump_json(entries, indent=2)


def _results(results: Export) -> Iterator[Member]:
    evidence = results.evidence
    yield manifest.FITS, results.file("parquet", "fits")
    yield "results/verdict.txt", f"{verdict.as_text(evidence)}\n".encode()
    yield "results/report.html", results.file("html")
    for table in tables_worth_having(evidence):
        yield f"results/{table}.csv", results.file("csv", table)


def _for_a_paper(results: Export) -> Iterator[Member]:
    """The LaTeX tables and the figures of the verdict's measures. Without Chrome, the report's charts must do."""
    evidence = results.evidence
    if evidence.has_several_datasets:
        wanted = [("ranks", ranking.name) for ranking in evidence.rankings]
        tests = [("tests", measure) for _, measure in wanted]
    else:
        compared = dict.fromkeys(finding.measure for finding in evidence.findings)
        wanted = [("summary", name) for name in evidence.verdict_measures]
        wanted += [("effects", name) for name in compared]
        tests = []
    for table, measure in (*wanted, *tests):
        yield f"tables/{table}-{measure}.tex", results.file("tex", table, measure)
    with suppress(InputError):
        figures = results.images([("pdf", table, measure) for table, measure in wanted])
        for (table, measure), figure in zip(wanted, figures, strict=True):
            yield f"figures/{table}-{measure}.pdf", figure
