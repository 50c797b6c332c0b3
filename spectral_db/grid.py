"""The one wavelength grid, 400 to 700 nm in steps of 5, as in Koskinen et al. (2020)."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

WAVELENGTHS: Array = np.arange(400.0, 701.0, 5.0)
"""Nanometres, ``(L,)``."""


def resample(wavelengths: ArrayLike, spectra: ArrayLike) -> Array:
    """Return `spectra`, ``(..., W)``, given at rising `wavelengths`, on the grid, ``(..., L)``.

    Samples are joined by straight lines, and held level beyond the first and the last.

    Example:
        >>> resample([400, 410], [1, 3])[:4].tolist()
        [1.0, 2.0, 3.0, 3.0]
    """
    given = np.asarray(wavelengths, dtype=float)
    return np.apply_along_axis(lambda row: np.interp(WAVELENGTHS, given, row), -1, spectra)


def frozen(values: ArrayLike) -> Array:
    """Return a read-only copy, safe to hand out from a cache."""
    array = np.array(values, dtype=float)
    array.flags.writeable = False
    return array
