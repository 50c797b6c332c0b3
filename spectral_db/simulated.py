"""Sensors that do not exist, made by varying one that does."""

from functools import cache
from typing import NamedTuple

import numpy as np

from spectral_db.cameras import Camera
from spectral_db.colour_science import import_colour
from spectral_db.grid import WAVELENGTHS, Array, frozen, resample
from spectral_db.lights import KELVIN_D65, daylight


class Variation(NamedTuple):
    """How a simulated sensor differs from the Nikon D5100.

    Attributes:
        shifts: Nanometres by which the red, green and blue curves move.
        blur: Standard deviation, in nanometres, of the Gaussian that broadens them.
        crosstalk: The share of each channel that is the mean of all three, as in small pixels.
        infrared: Nanometres by which the infrared filter's edge moves.
        white: R/G and B/G under D65.
    """

    shifts: tuple[float, ...]
    blur: float
    crosstalk: float
    infrared: float
    white: tuple[float, float]


SIMULATED = {
    "SimulatedA": Variation((0, 0, 0), 1, 0.0, 0, (0.56, 0.86)),
    "SimulatedB": Variation((-8, -3, 4), 7, 0.04, 10, (0.42, 0.68)),
    "SimulatedC": Variation((5, 4, -4), 4, 0.02, -10, (0.48, 0.78)),
    "SimulatedD": Variation((-2, 5, 6), 14, 0.18, 20, (0.58, 0.64)),
}
"""The cameras of the simulated data folder. The last is like a phone's."""


def simulated_camera(name: str, variation: Variation) -> Camera:
    """Return the Nikon D5100's measured curves, changed by `variation`."""
    # Stretching the far side of the red curve moves the infrared edge and leaves the peak.
    stretch = variation.infrared * np.clip((WAVELENGTHS - 610) / 60, 0, 1)
    moved = [
        np.interp(WAVELENGTHS - shift - stretch, WAVELENGTHS, curve)
        for shift, curve in zip(variation.shifts, _measured_curves(), strict=True)
    ]
    kernel = np.exp(-0.5 * (np.subtract.outer(WAVELENGTHS, WAVELENGTHS) / variation.blur) ** 2)
    curves = moved @ (kernel / kernel.sum(axis=0))
    curves += variation.crosstalk * (curves.mean(axis=0) - curves)
    red, blue = variation.white
    curves *= ([red, 1, blue] / (curves @ daylight(KELVIN_D65)))[:, None]
    source = "simulated, from the Nikon D5100 of Darrodi et al. (2015)"
    return Camera(name, curves / curves.max(), source)


def phone_like_camera(rng: np.random.Generator, name: str = "SimulatedPhone") -> Camera:
    """Return a random sensor with broad, overlapping curves and another infrared cut."""
    variation = Variation(
        shifts=tuple(rng.uniform(-10, 10, 3)),
        blur=rng.uniform(6, 18),
        crosstalk=rng.uniform(0.08, 0.3),
        infrared=rng.uniform(-20, 30),
        white=(rng.uniform(0.42, 0.68), rng.uniform(0.52, 0.8)),
    )
    return simulated_camera(name, variation)


@cache
def _measured_curves() -> Array:
    colour = import_colour()
    table = colour.MSDS_CAMERA_SENSITIVITIES["Nikon 5100 (NPL)"]
    return frozen(resample(table.wavelengths, table.values.T))
