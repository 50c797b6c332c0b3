"""SST written straight from its equations, in NumPy: the oracle, and the peer for speed.

Every pixel gets a spectrum of its own, and both iterations run until they match. It shares the
databases and the two blending rules with the product, and none of its code.
"""

import numpy as np
from scipy.spatial.distance import cdist

from spectral_db.cameras import standard_observer
from spectral_db.colour_science import import_colour
from spectral_db.grid import WAVELENGTHS
from spectral_db.lights import light_spectra
from spectral_db.reflectances import reflectance_database

colour = import_colour()


def estimate_light(curves, label, neighbours=6):
    label = label / label.sum()
    lights = np.array([light / (curves @ light).sum() for light in light_spectra()])
    distances = np.linalg.norm(lights @ curves.T - label, axis=1)  # Equation 2.
    nearest = distances.argsort()[:neighbours]
    light = np.average(lights[nearest], axis=0, weights=1 / (distances[nearest] + 1e-6))
    for _ in range(1000):  # Equation 3.
        red, green, blue = label / (curves @ light)
        if np.allclose([red, blue], green, rtol=1e-7, atol=0):
            break
        light = light * np.interp(WAVELENGTHS, [400, 530, 700], [blue / green, 1, red / green])
    return light


def estimate_reflectances(curves, light, pixels):
    white = curves @ light
    observer = standard_observer().curves
    database = reflectance_database()
    database = 0.18 * database / (database * light @ curves.T / white).mean(1, keepdims=True)
    rgb = database * light @ curves.T
    to_xyz = np.linalg.lstsq(rgb, database * light @ observer.T / (observer[1] @ light))[0]

    def a_b(colours):
        return colour.XYZ_to_Lab(colours @ to_xyz, colour.XYZ_to_xy(observer @ light))[:, 1:]

    def blend(colours):  # Equation 4.
        distances = cdist(a_b(0.18 * colours), a_b(rgb))
        last = round(len(database) / 5) - 1
        weights = (np.partition(distances, last)[:, [last]] - distances).clip(min=0)
        return weights @ database / weights.sum(1, keepdims=True)

    level = (pixels / white).mean(1, keepdims=True)
    spectra = level * blend(pixels / level) / blend(white[None])

    shares = (curves + 1e-6) / (curves + 1e-6).sum(0)
    busy = np.arange(len(pixels))
    for _ in range(200):  # Equation 5.
        errors = (pixels[busy] + 1e-6) / (spectra[busy] @ (curves * light).T) - 1
        spectra[busy] += spectra[busy] * (errors @ shares)
        busy = busy[np.abs(errors).max(1) > 1e-3]
        if not len(busy):
            break
    return spectra


def transfer(source, target, pixels, label):
    """Return the target's RGB, at any scale, for pixels, (N, 3), none black, and their label."""
    light = estimate_light(source.curves, label)
    chunks = np.array_split(pixels, len(pixels) // 4096 + 1)
    sensor = target.curves * light  # Equation 1.
    rgb = [estimate_reflectances(source.curves, light, chunk) @ sensor.T for chunk in chunks]
    return np.concatenate(rgb), sensor.sum(1)
