"""Time the camera commands as a user meets them: whole processes, start-up included.

`predict` is set against two pools of processes, one to a core, over the same real compressed raw
files: the peer develops each at half size, and the floor only unpacks it. Memory is the peak of the
command's own process, which holds torch, or of a peer's largest.

Run it as ``python benchmarks/predict.py``.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

ROOT = Path(__file__).parents[1]
SAMPLES = sorted((ROOT.parent / "shared" / "data" / "charts").glob("*.CRW"))
INDOORS, DAYLIGHT = (0.65, 0.6), (0.46, 0.72)
CC_META = [sys.executable, "-m", "cc_meta"]
POOL = """
import multiprocessing, os, pathlib, sys, warnings
from concurrent.futures import ProcessPoolExecutor

os.environ["OMP_NUM_THREADS"] = "1"
warnings.simplefilter("ignore")  # Of forking with threads, of which there is one.
import rawpy

def work(path):
    with rawpy.imread(str(path)) as raw:
        if sys.argv[1] == "peer":
            raw.postprocess(half_size=True, use_auto_wb=True, no_auto_bright=True)
        else:
            raw.raw_image

if __name__ == "__main__":
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("fork")) as pool:
        list(pool.map(work, pathlib.Path(sys.argv[2]).iterdir()))
"""


def run(command: Sequence[object]) -> tuple[float, float]:
    """Return a command's seconds and peak megabytes."""
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    start = time.perf_counter()
    process = subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL, env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def compare(commands: dict[str, Sequence[object]], repeats: int) -> np.ndarray:
    """Run the commands in turn, and print and return each one's fastest run, ``(N, 2)``."""
    rounds = [[run(command) for command in commands.values()] for _ in range(repeats)]
    fastest = [min(runs) for runs in zip(*rounds, strict=True)]
    for title, (seconds, megabytes) in zip(commands, fastest, strict=True):
        print(f"| {title} | {seconds:.2f} | {megabytes:.0f} |", flush=True)
    return np.array(fastest)


def measure(title: str, *command: object, repeats: int = 1) -> None:
    """Print a row for a command that has no peer."""
    compare({title: command}, repeats)


def simulate(path: Path, height: int, width: int) -> Path:
    """Write an uncompressed Bayer DNG of noise under daylight."""
    sys.path.insert(0, str(ROOT))
    from tests.dng import mosaic, write_dng

    scene = np.random.default_rng(0).uniform(0.2, 1, (100, 100, 3)) * [5000, 11000, 8000]
    return write_dng(path, np.tile(mosaic(scene).astype(np.uint16), (height // 200, width // 200)))


def copies(sources: list[Path], folder: Path, count: int, light: tuple[float, float]) -> Path:
    """Return a new folder of `count` copies, and label them near r/g, b/g in ``FOLDER.csv``."""
    folder.mkdir()
    rows = ["image,r,g,b"]
    for number, source in zip(range(count), cycle(sources)):
        shutil.copyfile(source, folder / f"{number}{source.suffix}")
        rows.append(
            f"{folder.name}/{number}{source.suffix},{light[0] + number / 5000},1,{light[1]}"
        )
    folder.with_suffix(".csv").write_text("\n".join(rows))
    return folder


def time_commands(work: Path, raws: list[Path], predict: list[object]) -> None:
    """Print the rows that have no peer."""
    # A command's peak memory counts that of the process that starts it, so this stays small.
    with ProcessPoolExecutor(1) as pool:
        simulated = pool.submit(simulate, work / "large.dng", 4000, 6000).result()
    few = copies(raws, work / "few", 10, INDOORS)
    large = copies([simulated], work / "large", 10, DAYLIGHT)
    measure("`cc-meta --help`", *CC_META, "--help", repeats=3)
    measure("`predict`, 10 raw files", *predict, few, repeats=2)
    measure("`predict --previews`, 10 raw files", *predict, few, "--previews", work / "seen")
    measure("`predict`, 10 simulated files of 24 MP", *predict, large)
    adapt = [*CC_META, "adapt", "--out", work / "profile"]
    measure("`adapt`, 10 simulated files of 24 MP", *adapt, work / "large.csv")
    measure("`adapt`, 10 raw files", *adapt, work / "few.csv")
    measure("`export`", *CC_META, "export", work / "profile", "--out", work / "model.onnx")


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raw", type=Path, nargs="+", default=SAMPLES, help="compressed raw files")
    parser.add_argument("--files", type=int, default=200, help="how many copies to compare on")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--compare-only", action="store_true", help="skip the other commands")
    options = parser.parse_args()
    if not options.raw:
        parser.error("give some raw files with --raw")
    with TemporaryDirectory() as name:
        work = Path(name)
        print(f"Raw files are copies of {', '.join(path.name for path in options.raw)}.\n")
        print("| Command | Seconds | Peak MB |\n|---|---|---|")
        predict = [*CC_META, "predict", "--out", work / "out.csv"]
        if not options.compare_only:
            time_commands(work, options.raw, predict)
        many = copies(options.raw, work / "many", options.files, INDOORS)
        (work / "pool.py").write_text(POOL)
        pool = [sys.executable, work / "pool.py"]
        files = f"{options.files} raw files"
        commands = {
            f"`predict`, {files}": [*predict, many],
            f"Peer: `postprocess(half_size=True)`, {files}": [*pool, "peer", many],
            f"Floor: unpacking alone, {files}": [*pool, "floor", many],
        }
        ours, peer, floor = compare(commands, options.repeats)[:, 0]
        print(f"\n`predict` takes {ours / peer:.2f}× the peer, and {ours / floor:.2f}× the floor.")


if __name__ == "__main__":
    main()
