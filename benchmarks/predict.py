"""Time the camera commands as a user meets them: whole processes, start-up included.

`predict` is set against a plain `rawpy.postprocess` loop over the same files, on all cores.
Memory is the peak of the largest process. Run it as ``python benchmarks/predict.py``.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT.parent / "shared" / "data" / "raw" / "colorchart.dng"
CC_META = [sys.executable, "-m", "cc_meta"]
RAWPY_LOOP = """
import pathlib, sys, rawpy
for path in pathlib.Path(sys.argv[1]).iterdir():
    with rawpy.imread(str(path)) as raw:
        raw.postprocess()
"""


def measure(title: str, *command: object, repeats: int = 1) -> float:
    """Print a row for the fastest of `repeats` runs, and return its seconds."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{title} failed")
        runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss))
    seconds, cpu, kilobytes = min(runs)
    print(f"| {title} | {seconds:.2f} | {cpu:.2f} | {kilobytes / 1024:.0f} |", flush=True)
    return seconds


def simulate(path: Path, height: int, width: int) -> Path:
    """Write an uncompressed Bayer DNG of noise under daylight."""
    sys.path.insert(0, str(ROOT))
    from tests.dng import mosaic, write_dng

    scene = np.random.default_rng(0).uniform(0.2, 1, (100, 100, 3)) * [5000, 11000, 8000]
    return write_dng(path, np.tile(mosaic(scene).astype(np.uint16), (height // 200, width // 200)))


def copies(source: Path, folder: Path, count: int) -> Path:
    """Return a new folder of `count` copies, with a labels table beside it, ``FOLDER.csv``."""
    folder.mkdir()
    rows = ["image,r,g,b"]
    for number in range(count):
        shutil.copyfile(source, folder / f"{number}{source.suffix}")
        rows.append(f"{folder.name}/{number}{source.suffix},{0.46 + number / 5000},1,0.72")
    folder.with_suffix(".csv").write_text("\n".join(rows))
    return folder


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raw", type=Path, default=SAMPLE, help="a raw file with a colour matrix")
    options = parser.parse_args()
    with TemporaryDirectory() as name:
        work = Path(name)
        small = (
            options.raw if options.raw.exists() else simulate(work / "simulated.dng", 1200, 1800)
        )
        # A command's peak memory counts that of the process that starts it, so this stays small.
        with ProcessPoolExecutor(1) as pool:
            large = pool.submit(simulate, work / "large.dng", 4000, 6000).result()
        print(f"Raw files are copies of {small.name}; the 24 MP ones are simulated.\n")
        print("| Command | Seconds | CPU seconds | Peak MB |\n|---|---|---|---|")
        measure("`cc-meta --help`", *CC_META, "--help", repeats=3)
        few, ratios = copies(small, work / "few", 10), []
        predict = [*CC_META, "predict", "--out", work / "out.csv"]
        measure("`predict`, 10 raw files", *predict, few)
        measure("`predict --previews`, 10 raw files", *predict, few, "--previews", work / "seen")
        for title, folder in [
            ("100 raw files", copies(small, work / "many", 100)),
            ("10 raw files of 24 MP", copies(large, work / "large", 10)),
        ]:
            ours = measure(f"`predict`, {title}", *predict, folder, repeats=2)
            loop = [sys.executable, "-c", RAWPY_LOOP, folder]
            theirs = measure(f"`rawpy.postprocess` loop, {title}", *loop, repeats=2)
            ratios.append(f"{ours / theirs:.2f} for {title}")
        adapt = [*CC_META, "adapt", "--out", work / "profile"]
        measure("`adapt`, 10 raw files of 24 MP", *adapt, work / "large.csv")
        for count, table in [(10, "few.csv"), (100, "many.csv")]:
            measure(f"`adapt`, {count} raw files", *adapt, work / table)
            export = [*CC_META, "export", work / "profile", "--out", work / "model.onnx"]
            measure(f"`export`, from {count} labels", *export)
        print(f"\n`predict`'s share of the loop's time: {'; '.join(ratios)}.")


if __name__ == "__main__":
    main()
