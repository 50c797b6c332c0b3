"""Stages 2 and 3 in a form cheap enough for every training step.

A pixel's reflectance is taken to be linear in six features of its colour: r, g, b, √(rg), √(gb)
and √(br), the root-polynomial terms of Finlayson, Mackiewicz and Hurlbert (2015). They scale with
brightness, as SST does. Any camera under any light is then one 3×6 matrix for each image.
"""

import torch
from torch import Tensor

from cc_meta.sst.surfaces import lit
from spectral_db.reflectances import reflectance_database

_WHITE_WEIGHT = 1000.0
_RIDGE = 1e-8
_LIGHTS_AT_ONCE = 256


def colour_features(colours: Tensor) -> Tensor:
    """Return the features, ``(..., 6, M)``, of linear RGB, ``(..., 3, M)``."""
    return torch.cat([colours, (colours * colours.roll(-1, dims=-2)).sqrt()], dim=-2)


def fit_reflectance_bases(curves: Tensor, spectra: Tensor, lights: Tensor) -> Tensor:
    """Return, for each image, the map from a pixel's features to its reflectance, ``(N, L, 6)``.

    It is a least-squares fit to the reflectance database, in which the light's own colour maps
    to white. Rendered by the same camera and light, a pixel comes back as it was.

    Args:
        curves: ``(3, L)``, the camera.
        spectra: ``(N, L)``, each image's light.
        lights: ``(N, 3)``, the same lights as labelled, in camera RGB.
    """
    curves = curves.double()
    database = curves.new_tensor(reflectance_database())
    database = database / database.mean(dim=1, keepdim=True)
    database = torch.cat([database, torch.full_like(database[:1], _WHITE_WEIGHT)])
    bases = []
    for chunk in spectra.double().split(_LIGHTS_AT_ONCE):
        features = colour_features(lit(curves, chunk) @ database.T)
        gram = features @ features.mT + _RIDGE * torch.eye(6).to(curves)
        bases.append(torch.linalg.solve(gram, features @ database).mT.to(lights))
    return torch.cat(bases) / colour_features(lights[..., None]).mT


def render(matrices: Tensor, images: Tensor) -> Tensor:
    """Return `images`, ``(..., 3, H, W)``, through `matrices`, ``(..., 3, 6)``, on their features.

    Each image keeps its maximum, and masked pixels stay zero.
    """
    colours = images.flatten(-2)
    result = (matrices @ colour_features(colours)).clamp_min_(0)
    before, after = (each.amax(dim=(-2, -1), keepdim=True) for each in (colours, result))
    return result.div_(after.clamp_min_(1e-20)).mul_(before).unflatten(-1, images.shape[-2:])
