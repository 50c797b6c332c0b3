"""A camera's spectral sensitivities, and the standard observer as one more camera."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from spectral_db.colour_science import import_colour
from spectral_db.grid import WAVELENGTHS, Array, frozen, resample


@dataclass(frozen=True, eq=False)
class Camera:
    """One sensor.

    Attributes:
        name: Its name in its source.
        curves: ``(3, L)`` non-negative sensitivities of red, green and blue, on one scale, so
            not white-balanced.
        source: Where the curves come from.
        estimated: Whether they were fitted to colour matrices rather than measured.
    """

    name: str
    curves: Array
    source: str
    estimated: bool = False

    def respond(self, spectra: Array) -> Array:
        """Return linear camera RGB, ``(..., 3)``, for the `spectra`, ``(..., L)``, that it sees."""
        return spectra @ self.curves.T / len(WAVELENGTHS)

    def white_points(self, lights: Array) -> Array:
        """Return camera RGB that sums to 1, ``(..., 3)``, for `lights`, ``(..., L)``."""
        rgb = self.respond(lights)
        return rgb / np.sum(rgb, axis=-1, keepdims=True)


@cache
def standard_observer() -> Camera:
    """Return the CIE 1931 2° observer, whose "RGB" is XYZ."""
    colour = import_colour()
    table = colour.MSDS_CMFS["CIE 1931 2 Degree Standard Observer"]
    curves = frozen(resample(table.wavelengths, table.values.T))
    return Camera("CIE 1931 2° observer", curves, "CIE 15:2004, by way of colour-science")
