"""The first thing that a reviewer reads in a bundle."""

import textwrap

from kmexp.experiments.analysis.evidence import Evidence
from kmexp.experiments.storage.records import Experiment
from kmexp.methods.portable.gathering import PortableCode
from kmexp.reports import verdict
from kmexp.reports.protocol import protocol

_WITH_CODE = """\
**Rerunning this bundle runs its author's Python code on your machine, with your rights.** Read the files in `code/` and
the algorithms and scores in `spec.toml` first, or use a container. Reading the results runs nothing."""
_WITHOUT_CODE = """\
**Rerunning a bundle runs any code that it holds.** This one holds none, and uses only kmexp's own algorithms."""
_README = """\
# An experiment to rerun

{warning}

With kmexp {version} and the packages in `requirements.txt` installed, run the command below. It repeats every fit, and
says which figures were reproduced. Times depend on the machine, so they are not compared.

    kmexp run BUNDLE.zip

| File or folder | What it holds |
| --- | --- |
| `spec.toml`, `bundle.json` | The settings and the versions |
| `code/` | Any outside algorithms and scores |
| `data/` | The scaled feature tables and true labels that were used. `tables.json` says which is which. |
| `results/` | Every fit, the tables that follow from them, and a report with charts that opens offline |
| `tables/`, `figures/` | The LaTeX tables and the figures, if the author's machine could print those |

## The verdict

{verdict}

## The protocol

{protocol}
"""


def readme(experiment: Experiment, evidence: Evidence, code: PortableCode) -> str:
    has_code = any(":" in reference for reference in code.references)
    return _README.format(
        warning=_WITH_CODE if has_code else _WITHOUT_CODE,
        version=experiment.environment["kmexp"],
        verdict=_verbatim(verdict.as_text(evidence)),
        protocol=_verbatim(textwrap.fill(protocol(experiment, evidence), 110)),
    )


def _verbatim(text: str) -> str:
    """Users' names stay text inside a block of code."""
    return textwrap.indent(text, "    ")
