"""The cross-dataset analysis: lights under which colour constancy is not meaningful."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from cc_meta.data.imageset import ImageSet
from cc_meta.sst.lights import estimate_lights, spectra_to_xy
from spectral_db.catalogue import Catalogue
from spectral_db.lights import planck

SODIUM_X = 0.49
"""Beyond this CIE x, the paper takes a light for a sodium lamp."""
MAX_DUV = 0.02
"""The farthest that a light may lie from the Planckian locus, in CIE 1960 uv."""
PAPER_KEPT = {"Canon550D": 1657, "NikonD5200": 197, "Canon5D": 482}
"""How many images Koskinen et al. (2020) keep."""


def distance_from_locus(xy: Tensor) -> Tensor:
    """Return the CIE 1960 uv distance, ``(N,)``, of `xy`, ``(N, 2)``, from the Planckian locus."""
    locus = spectra_to_xy(xy.new_tensor(planck(1e6 / np.arange(10.0, 1000.0))))
    return torch.cdist(_uv(xy), _uv(locus), compute_mode="donot_use_mm_for_euclid_dist").amin(1)


def find_outliers(xy: Tensor) -> tuple[Tensor, Tensor]:
    """Return which lights, ``(N, 2)`` in CIE xy, are sodium and which others are off the locus."""
    sodium = xy[:, 0] > SODIUM_X
    return sodium, ~sodium & (distance_from_locus(xy) > MAX_DUV)


def analyse_labels(images: ImageSet, catalogue: Catalogue) -> pd.DataFrame:
    """Return the images' table with the columns x, y, sodium, off_locus and kept added.

    Each row depends on its own label and camera alone.
    """
    xy = images.lights.new_empty(len(images), 2)
    for name, rows in images.table.groupby("camera").indices.items():
        xy[rows] = spectra_to_xy(estimate_lights(catalogue.find(name), images.lights[rows]))
    sodium, off_locus = (flags.numpy() for flags in find_outliers(xy))
    x, y = xy.numpy().T
    return images.table.assign(
        x=x, y=y, sodium=sodium, off_locus=off_locus, kept=~(sodium | off_locus)
    )


def count_outliers(analysis: pd.DataFrame) -> pd.DataFrame:
    """Return each camera's counts from `analyse_labels`, beside the number the paper keeps."""
    cameras = analysis.groupby("camera")
    counts = cameras[["sodium", "off_locus", "kept"]].sum()
    counts.insert(0, "images", cameras.size())
    counts["paper_kept"] = [PAPER_KEPT.get(name, "") for name in counts.index]
    return counts.reset_index()


def _uv(xy: Tensor) -> Tensor:
    x, y = xy.unbind(dim=1)
    return torch.stack([4 * x, 6 * y], dim=1) / (12 * y - 2 * x + 3)[:, None]
