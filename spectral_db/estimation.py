"""A camera's curves from its colour matrices, for want of a monochromator."""

from dataclasses import replace

import numpy as np

from spectral_db.cameras import Camera, standard_observer
from spectral_db.colour_science import import_colour
from spectral_db.grid import WAVELENGTHS, Array, resample
from spectral_db.lights import calibration_light
from spectral_db.matrices import Matrices, planckian_white_points
from spectral_db.reflectances import colour_checker

RIDGE = 0.1
WHITE_WEIGHT = 3.0
_ROUNDS = 5


def curve_basis() -> Array:
    """Return the principal components of camera curves, ``(3, 6, L)``, of Dyer et al. (2017)."""
    basis = import_colour().recovery.datasets.BASIS_FUNCTIONS_DYER2017
    return resample(np.arange(400, 701, 10), np.transpose(basis, (2, 0, 1)))


def estimate_camera(name: str, matrices: Matrices) -> Camera:
    """Return plausible curves that see a ColorChecker and white as one or two `matrices` say.

    Each curve is a mix of `curve_basis`, found by least squares, with a ridge penalty that pulls
    towards the first component, the typical curve.

    Raises:
        SpectralError: If the matrices are not a camera's.
    """
    planckian_white_points(matrices, list(matrices))
    basis = curve_basis()
    lights = np.array([calibration_light(kelvin) for kelvin in matrices])
    surfaces = np.vstack([colour_checker(), np.full(len(WAVELENGTHS), WHITE_WEIGHT)])
    spectra = lights[:, None] * surfaces
    wanted = standard_observer().respond(spectra) @ np.array(list(matrices.values())).mT
    penalty = RIDGE * np.diag(np.arange(basis.shape[1]))
    curves = basis[:, 0]
    for _ in range(_ROUNDS):
        # A matrix has no scale of its own: expose every light so that white's green is 1.
        exposed = spectra / (lights @ curves[1])[:, None, None]
        targets = WHITE_WEIGHT * wanted / wanted[:, -1:, 1:2]
        fitted = []
        for channel, components in enumerate(basis):
            design = np.vstack([*(exposed @ components.T), penalty])
            values = np.append(targets[..., channel], np.zeros(len(penalty)))
            fitted.append(np.linalg.lstsq(design, values)[0] @ components)
        curves = np.clip(fitted, 0, None)
    camera = Camera(name, curves, "estimated from colour matrices", estimated=True)
    return with_gains_of(matrices, camera)


def with_gains_of(matrices: Matrices, camera: Camera) -> Camera:
    """Return `camera` with each channel scaled to agree with the white points of `matrices`.

    Published curves often have the right shapes and the wrong heights.
    """
    lights = np.array([calibration_light(kelvin) for kelvin in matrices])
    xyz = standard_observer().respond(lights)
    wanted = np.einsum("mij,mj->mi", list(matrices.values()), xyz)
    gains = np.exp(np.log(wanted / camera.respond(lights)).mean(axis=0))
    curves = gains[:, None] * camera.curves
    return replace(camera, curves=curves / curves.max())
