"""Meta-AWB's tasks: one camera's images of similar colour temperature. No label is read."""

from typing import Literal

import numpy as np
import torch
from torch import Tensor

from cc_meta.colorimetry.temperature import srgb_to_cct

TaskKind = Literal["histogram", "nearest"]
TRIMMED_SHARE = 0.02


def image_temperatures(pixels: Tensor) -> np.ndarray:
    """Return kelvin, ``(N,)``, of the mean pixel of linear images, ``(N, 3, H, W)``.

    Camera RGB is read as linear sRGB, so the figures order one camera's images from warm to
    cold, and are not the lights' true temperatures.
    """
    sums = [chunk.float().sum(dim=(-2, -1)) for chunk in pixels.split(256)]
    return srgb_to_cct(torch.cat(sums).double()).numpy()


def bin_edges(kelvin: np.ndarray, bins: int) -> np.ndarray:
    """Return the ``bins + 1`` log-spaced edges of one camera's histogram.

    The warmest and coldest 2%, and at least one image at each end, do not set the range: one
    outlier would otherwise push every other image into the same bin.
    """
    low = np.quantile(kelvin, TRIMMED_SHARE, method="higher")
    high = np.quantile(kelvin, 1 - TRIMMED_SHARE, method="lower")
    return np.geomspace(min(low, high), max(low, high), bins + 1)


def assign_bins(kelvin: np.ndarray, bins: int) -> np.ndarray:
    """Return each image's bin, ``(N,)``, with 0 the warmest. Outliers join the end bins."""
    return np.digitize(kelvin, bin_edges(kelvin, bins)[1:-1])


def by_distance(kelvin: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return all image numbers, ordered by how far in log kelvin they lie outside a range."""
    return np.argsort(np.maximum(np.maximum(low / kelvin, kelvin / high), 1), kind="stable")


def widen(members: np.ndarray, kelvin: np.ndarray, size: int) -> np.ndarray:
    """Return a bin's members and, if they are fewer than `size`, their nearest neighbours."""
    order = by_distance(kelvin, kelvin[members].min(), kelvin[members].max())
    return order[: max(size, len(members))]


def histogram_tasks(kelvin: np.ndarray, bins: int) -> list[np.ndarray]:
    """Return the image numbers in each of a camera's bins that is not empty."""
    assigned = assign_bins(kelvin, bins)
    return [np.flatnonzero(assigned == number) for number in np.unique(assigned)]
