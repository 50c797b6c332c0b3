"""Public data that is kept in git repositories, fetched at pinned commits."""

import os
import shutil
import subprocess
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from cc_meta.data.cameras import DATASETS, cube_subset, gehler_shi_camera, intel_tau_names
from cc_meta.data.images import write_image
from cc_meta.data.labels import TABLE_NAME, Label, write_labels
from cc_meta.data.layouts.item import public_label
from cc_meta.data.layouts.source import parsing
from cc_meta.data.parallel import map_images
from cc_meta.errors import InputError
from cc_meta.files import is_vacant, replacing

NOTICE_NAME = "SOURCES.txt"


@dataclass(frozen=True)
class Repository:
    """Part of a git repository at one commit. `patterns` choose files, as in ``.gitignore``."""

    url: str
    commit: str
    patterns: tuple[str, ...]


@dataclass(frozen=True)
class Download:
    """Where data comes from, on what terms, and how its checkouts become a folder."""

    repositories: tuple[Repository, ...]
    terms: str
    write: Callable[[list[Path], Path], None]

    @property
    def notice(self) -> str:
        """The terms, the credit and the sources: shown first, and kept with the data."""
        sources = "".join(f"  {source.url} at {source.commit}\n" for source in self.repositories)
        return f"{self.terms}\nFrom:\n{sources}"

    def is_in(self, out: Path) -> bool:
        """Return whether `out` holds this download already."""
        notice = out / NOTICE_NAME
        return notice.is_file() and notice.read_bytes() == self.notice.encode()

    def fetch(self, out: Path) -> None:
        """Write the data to a new or empty folder, whole or not at all."""
        if not is_vacant(out):
            raise InputError(f"{out}: it holds something else. Give a new or empty --out.")
        with replacing(out.resolve()) as draft, TemporaryDirectory(dir=draft.parent) as scratch:
            checkouts = [Path(scratch, str(number)) for number in range(len(self.repositories))]
            for repository, checkout in zip(self.repositories, checkouts, strict=True):
                _check_out(repository, checkout)
            self.write(checkouts, draft)
            (draft / NOTICE_NAME).write_bytes(self.notice.encode())


def _check_out(repository: Repository, folder: Path) -> None:
    """Fetch only the wanted files of one commit. Git checks them against its hash."""
    if not shutil.which("git"):
        raise InputError("git is not installed, and the download needs it. Install git.")
    folder.mkdir()
    # Inside a git hook, these would turn the commands on the user's own repository.
    inherited = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    environment = {name: value for name, value in os.environ.items() if name not in inherited}
    for arguments in (
        ["init"],
        ["remote", "add", "origin", repository.url],
        ["sparse-checkout", "set", "--no-cone", *repository.patterns],
        ["fetch", "--depth=1", "--filter=blob:none", "origin", repository.commit],
        ["-c", "core.autocrlf=false", "checkout", "--detach", repository.commit],
    ):
        done = subprocess.run(
            ["git", *arguments],
            cwd=folder,
            env=environment | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
            capture_output=True,
            text=True,
            errors="replace",
        )
        if done.returncode:
            lines = done.stderr.splitlines() or ["no reason given"]
            cause = next((line for line in lines if line.startswith("fatal:")), lines[-1])
            raise InputError(
                f"{repository.url}: git failed ({cause}). Check the connection and try again."
            )


def _write_thumbnails(checkouts: list[Path], out: Path) -> None:
    def write(label: Label) -> None:
        with parsing(label.path, "an RGB image"):
            pixels = np.load(label.path).reshape(64, 64, 3)
        write_image(out / label.image, pixels / pixels.max())

    labels = [label for checkout in checkouts for label in _thumbnail_labels(checkout)]
    list(map_images(write, labels, "Converting"))
    write_labels(out / TABLE_NAME, labels)


def _thumbnail_labels(checkout: Path) -> Iterator[Label]:
    for path in sorted(checkout.glob("dataset/*/numpy_data/*.npy")):
        folder, stem, subset = path.parents[1], path.stem, ""
        if folder.name == "Cube+":
            camera, subset = "Canon550D", cube_subset(int(stem))
        elif folder.name == "CC2018":
            camera = gehler_shi_camera(int(stem.partition("_")[0]))
        else:
            camera, subset = intel_tau_names(stem) or (stem.partition("_")[0], "")
        # The other sets repeat scenes across cameras, and are kept for testing sensor transfer.
        if DATASETS[camera] == "intel-tau" and subset != "field":
            continue
        truth = folder / "numpy_labels" / path.name
        with parsing(truth, "three numbers"):
            light = np.load(truth).astype(float).reshape(3)
        yield public_label(path, camera, stem, (light / light.sum()).round(8), subset=subset)


def _write_spectra(checkouts: list[Path], out: Path) -> None:
    shutil.copytree(checkouts[0], out, ignore=shutil.ignore_patterns(".git"))


DOWNLOADS = {
    "thumbnails": Download(
        (
            Repository(
                "https://github.com/shuwei666/DMCC-Cross-sensor-color-constancy",
                "48d9c361291c25464e7d988f4a7b37370f0ae903",
                ("/dataset/Cube+/", "/dataset/NUS-*/", "/dataset/TAU_N_D810/"),
            ),
            Repository(
                "https://github.com/shuwei666/Color-Constancy-PCC",
                "8268951399d2149332562f8f2176f425bfc1a23e",
                ("/dataset/CC2018/",),
            ),
        ),
        """\
Yue and Wei's 64x64 thumbnails of four datasets. Credit the people who shot and labelled them:
  NUS         Cheng, Prasad and Brown
  Gehler-Shi  Gehler et al.; Shi and Funt; Hemrit et al. (the RECommended labels)
  Cube+       Banic and Loncaric
  INTEL-TAU   Laakom et al. (CC BY-SA 4.0)
The repositories state no licence, and none is known for the first three datasets.
Ask their authors before you pass the images on or use them commercially.""",
        _write_thumbnails,
    ),
    "spectra": Download(
        (
            Repository(
                "https://github.com/AcademySoftwareFoundation/rawtoaces-data",
                "e9b8503cf8a0641f40e5345d9757bde60c15f423",
                ("/LICENSE", "/data/aliases.json", "/data/camera/"),
            ),
        ),
        "Measured camera curves of the Academy Software Foundation's rawtoaces-data (Apache-2.0).",
        _write_spectra,
    ),
}
