"""`dls_ik study`: runs a study, prints its table, and writes its CSV file and plot."""

import argparse
import csv
from pathlib import Path

from ..errors import DlsError, brief
from .studies import approach, sweep, tradeoff
from .studies.findings import Findings
from .text import printable, table

_STUDIES = {"tradeoff": tradeoff, "approach": approach, "sweep": sweep}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    studies = parser.add_subparsers(required=True, dest="study", metavar="NAME")
    for name, module in _STUDIES.items():
        study = studies.add_parser(name, help=module.SUMMARY, description=module.__doc__)
        study.add_argument(
            "--output", default=".", metavar="FOLDER", help=f"for {name}.csv and {name}.png; default: here"
        )
        module.add_arguments(study)


def _save(findings: Findings, stem: Path) -> None:
    from .studies.plot import draw

    with stem.with_suffix(".csv").open("w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, findings.rows[0])
        writer.writeheader()
        writer.writerows(findings.rows)
    draw(findings, stem.with_suffix(".png"))


def run(given: argparse.Namespace) -> int:
    try:
        import matplotlib  # noqa: F401
        from tqdm import tqdm
    except ImportError as error:
        raise DlsError(f"studies need {error.name}: pip install 'ros_dls_ik[study]'") from None
    stem = Path(given.output, given.study)
    try:
        stem.parent.mkdir(parents=True, exist_ok=True)
        # The bar shows only on a terminal.
        findings = _STUDIES[given.study].run(given, lambda runs: tqdm(runs, unit="run", leave=False, disable=None))
        _save(findings, stem)
    except OSError as error:
        raise DlsError(f"cannot write to {brief(given.output)}: {error.strerror}") from None
    print(f"{printable(findings.title)}\n")
    print(table(list(findings.summary[0]), [list(row.values()) for row in findings.summary]))
    print(f"\nWrote {printable(str(stem))}.csv and .png")
    return 0
