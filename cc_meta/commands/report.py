"""`cc-meta report`: one HTML page for one run or several."""

import argparse
from pathlib import Path


def main(args: list[str]) -> int:
    """Write the report and print its path."""
    parser = argparse.ArgumentParser(
        prog="cc-meta report",
        description="Write one self-contained HTML page of tables, charts and example images.",
    )
    parser.add_argument(
        "runs",
        nargs="+",
        type=Path,
        metavar="RUN_DIR",
        help="folders that `cc-meta loco` wrote; the others are compared with the first",
    )
    parser.add_argument("--out", required=True, type=Path, metavar="REPORT.html", help="the page")
    options = parser.parse_args(args)

    from cc_meta.evaluation.run_folder import RunFolder
    from cc_meta.reporting.page import write_report

    write_report([RunFolder.open(path) for path in options.runs], options.out)
    print(f"Wrote {options.out}")
    return 0
