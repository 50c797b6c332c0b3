"""One HTML page that holds everything it shows, for one run or several."""

import os
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from cc_meta.errors import InputError
from cc_meta.evaluation.run_folder import RunFolder
from cc_meta.files import replacing
from cc_meta.reporting import error_charts, light_charts, sheets
from cc_meta.reporting.drawing import Palette, styled
from cc_meta.reporting.gallery import gallery
from cc_meta.reporting.published import published_rows
from cc_meta.reporting.rates import heat_maps
from cc_meta.reporting.view import RunView, printable

SIGNATURE = '<!doctype html>\n<html lang="en" data-generator="cc-meta">'
"""How a report begins. No file that begins otherwise is replaced."""


def write_report(runs: list[RunFolder], out: Path) -> None:
    """Write the runs' report. Runs share tables and charts if their figures can be compared.

    Raises:
        InputError: `out` exists and is not an earlier report.
    """
    if out.exists() and not _is_report(out):
        raise InputError(f"{out}: exists and is not a cc-meta report. Choose another name.")
    studies = defaultdict(list)
    for run in runs:
        studies[run.info["protocol"], run.info["simulated"]].append(run)
    with styled():
        sections = [_section(_views(study)) for study in studies.values()]
    templates = Environment(
        loader=PackageLoader("cc_meta.reporting", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template("page.html").render(signature=SIGNATURE, sections=sections)
    with replacing(out) as draft:
        draft.write_text(page, encoding="utf-8", newline="\n")


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(SIGNATURE)) == SIGNATURE.encode()


def _views(runs: list[RunFolder]) -> list[RunView]:
    """Name each distinct run by the part of its path that the others do not share."""
    folders = {run.path.resolve(): run for run in runs}
    shared = Path(os.path.commonpath([path.parent for path in folders]))
    return [
        RunView(run, path.relative_to(shared).as_posix() if len(folders) > 1 else "")
        for path, run in folders.items()
    ]


def _section(runs: list[RunView]) -> dict[str, Any]:
    """Return what the template shows for runs of one protocol, all real or all simulated."""
    info, palette = runs[0].info, Palette()
    images = pd.concat([run["images"] for run in runs])
    images = images.drop_duplicates(["camera", "image"], ignore_index=True)
    plots = (error_charts.by_camera, error_charts.by_step, error_charts.by_labels)
    cameras, published = sheets.camera_sheet(runs), partial(published_rows, runs[0])
    return {
        "protocol": sheets.protocol_name(runs[0]),
        "warning": sheets.SIMULATED if info["simulated"] else "",
        "facts": [
            (run.name or printable(run.folder.path.resolve().name), sheets.facts(run))
            for run in runs
        ],
        "published": published,
        "benchmarks": sheets.benchmark_sheet(runs),
        "cameras": cameras,
        "cameras_published": any(map(published, cameras.blocks)),
        "findings": [sheets.comparison_sheet(runs), sheets.certainty_sheet(runs)],
        "time": sheets.time_sheet(runs),
        "errors": [plot(runs, palette) for plot in plots],
        "training": error_charts.training(runs, palette),
        "rates": [heat_map for run in runs for heat_map in heat_maps(run)],
        "lights": [light_charts.temperatures(images), light_charts.labels(images)],
        "galleries": [gallery(run) for run in runs],
    }
