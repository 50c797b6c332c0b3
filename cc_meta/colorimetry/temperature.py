"""Correlated colour temperature, through colour-science."""

import numpy as np
import torch
from torch import Tensor

from spectral_db.colour_science import import_colour

KELVIN_RANGE = (1500.0, 25000.0)
# The formula has a pole at y = 0.1858, below which warm and cold change places.
LOWEST_Y = 0.2


def xy_to_cct(xy: Tensor) -> Tensor:
    """Return kelvin, ``(...)``, for CIE 1931 chromaticities, ``(..., 2)``.

    Within 2% on the Planckian locus from 3000 to 20,000 K, and about 5% low at 2500 K. Far from
    the locus, where a temperature means little, reds read as the low end of `KELVIN_RANGE` and
    blues as the high end.

    References:
        Hernández-Andrés, Lee and Romero (1999), doi:10.1364/AO.38.005703.
    """
    points = np.maximum(xy.double().numpy(force=True), [0, LOWEST_Y])
    with np.errstate(over="ignore"):
        kelvin = import_colour().temperature.xy_to_CCT_Hernandez1999(points)
    return torch.as_tensor(np.clip(kelvin, *KELVIN_RANGE)).to(xy)


def srgb_to_cct(rgb: Tensor) -> Tensor:
    """Return kelvin, ``(...)``, for colours read as linear sRGB, ``(..., 3)``, none black.

    Example:
        >>> round(srgb_to_cct(torch.ones(3)).item(), -2)
        6500.0
    """
    xyz = rgb @ rgb.new_tensor(import_colour().RGB_COLOURSPACES["sRGB"].matrix_RGB_to_XYZ).T
    return xy_to_cct(xyz[..., :2] / xyz.sum(dim=-1, keepdim=True))
