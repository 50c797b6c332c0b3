"""format-1/ holds the tables of a tiny simulated run. Every later release must open it."""

from pathlib import Path

import pytest

from cc_meta.cli import main
from cc_meta.evaluation.run_folder import RunFolder
from cc_meta.evaluation.statistics import camera_results

STORED = Path(__file__).parent / "format-1"


def test_its_errors_still_give_its_results():
    run = RunFolder.open(STORED)
    again = camera_results(run.table("errors"), run.table("images"))
    assert again["mean"].tolist() == pytest.approx(run.table("results")["mean"].tolist(), abs=1e-5)


def test_it_still_makes_a_report(tmp_path):
    assert main(["report", str(STORED), "--out", str(tmp_path / "report.html")]) == 0
    assert "baseline-finetuned" in (tmp_path / "report.html").read_text("utf-8")
