"""Stages 2 and 3: a surface's reflectance from its colour (equations 4 and 5).

Colours here are white-balanced, so that the light is (1, 1, 1), and a `sensor` is a camera's
curves times the light's spectrum, each row summing to 1. Both stages scale with brightness.
"""

import torch
from torch import Tensor

NEIGHBOURHOOD = 0.2
"""The share of the database that is blended for each colour."""
REFINEMENT_STEPS = 60
EPSILON = 1e-6
GREY = 0.18
"""The mean level at which colours are compared in a*b*, which has no scale of its own."""


def lit(curves: Tensor, light: Tensor) -> Tensor:
    """Return the sensor, ``(..., 3, L)``, of `curves` under `light`, ``(..., L)``."""
    sensor = curves * light.unsqueeze(-2)
    return sensor / sensor.sum(dim=-1, keepdim=True)


def match_surfaces(colours: Tensor, sensor: Tensor, observer: Tensor, database: Tensor) -> Tensor:
    """Return, for each colour, a blend of the reflectances nearest to it in a*b*, ``(N, L)``.

    A weight falls with distance, to zero at the edge of the neighbourhood, so that the blend
    changes smoothly with colour. Blends are divided by white's, so that grey is flat and keeps
    the colour of the label. `refine_surfaces` closes the gap that is left.

    Args:
        colours: ``(N, 3)`` white-balanced camera RGB, none black.
        sensor: ``(3, L)``, the camera under the light.
        observer: ``(3, L)``, the standard observer under the light.
        database: ``(R, L)`` reflectances.
    """
    database = database / (database @ sensor.T).mean(dim=1, keepdim=True)
    known = database @ sensor.T
    to_xyz = torch.linalg.pinv(known) @ (database @ observer.T)
    level = colours.mean(dim=1, keepdim=True)
    with_white = torch.cat([colours / level, colours.new_ones(1, 3)])
    wanted, known = (_a_b(GREY * rgb @ to_xyz) for rgb in (with_white, known))

    distances = torch.cdist(wanted, known, compute_mode="donot_use_mm_for_euclid_dist")
    reach = distances.kthvalue(round(NEIGHBOURHOOD * len(database)), keepdim=True).values
    weights = (reach * (1 + EPSILON) + EPSILON - distances).clamp_min(0)
    blends = weights @ database / weights.sum(dim=1, keepdim=True)
    return level * blends[:-1] / blends[-1]


def refine_surfaces(surfaces: Tensor, colours: Tensor, sensor: Tensor, curves: Tensor) -> Tensor:
    """Return `surfaces`, ``(N, L)``, bent until `sensor` sees them as `colours`, ``(N, 3)``.

    Each step scales every wavelength by the channels' errors, weighted by their share of
    `curves`, ``(3, L)``, there. A colour that no surface has is approached, not reached.
    """
    shares = (curves + EPSILON) / (curves + EPSILON).sum(dim=0)
    for _ in range(REFINEMENT_STEPS):
        surfaces = surfaces * (((colours + EPSILON) / (surfaces @ sensor.T)) @ shares)
    return surfaces


def _a_b(xyz: Tensor) -> Tensor:
    """Return CIE 1976 a*b*, ``(N, 2)``, of XYZ relative to white's, ``(N, 3)``."""
    knee = 6 / 29
    cube_root = xyz.clamp_min(knee**3) ** (1 / 3)
    x, y, z = torch.where(xyz > knee**3, cube_root, xyz / (3 * knee**2) + 4 / 29).unbind(dim=1)
    return torch.stack([500 * (x - y), 200 * (y - z)], dim=1)
