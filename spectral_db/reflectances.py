"""Measured surfaces, from the tables in colour-science."""

from functools import cache

import numpy as np

from spectral_db.colour_science import import_colour
from spectral_db.grid import Array, frozen, resample


@cache
def reflectance_database() -> Array:
    """Return 289 reflectances, ``(289, L)``, a few of them above 1.

    They are the 99 colour evaluation samples of CIE 224:2017, then the 190 training patches of
    rawtoaces (Dyer et al. 2017).
    """
    colour = import_colour()
    tables = (
        colour.quality.cfi2017.load_TCS_CIE2017(colour.SpectralShape(380, 780, 5)),
        colour.characterisation.read_training_data_rawtoaces_v1(),
    )
    spectra = np.concatenate([resample(table.wavelengths, table.values.T) for table in tables])
    return frozen(spectra.clip(min=1e-4))


@cache
def colour_checker() -> Array:
    """Return the ColorChecker's reflectances, ``(24, L)``: BabelColor's average of 30 charts."""
    colour = import_colour()
    patches = colour.SDS_COLOURCHECKERS["BabelColor Average"].values()
    return frozen([resample(patch.wavelengths, patch.values) for patch in patches])
