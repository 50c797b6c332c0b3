from collections import Counter

import numpy as np
import pytest

from spectral_db.cameras import standard_observer
from spectral_db.catalogue import Catalogue, find_matrices
from spectral_db.colour_science import import_colour
from spectral_db.errors import SpectralError, UnknownCameraError
from spectral_db.estimation import estimate_camera, with_gains_of
from spectral_db.grid import WAVELENGTHS
from spectral_db.lights import daylight, light_database, light_spectra, planck, planckian_xyz
from spectral_db.matrices import builtin_matrices, fit_matrices, planckian_white_points
from spectral_db.names import camera_key
from spectral_db.simulated import phone_like_camera

colour = import_colour()


def white_point_degrees(first, second):
    a, b = (camera.white_points(light_spectra()) for camera in (first, second))
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), (a * b).sum(1)))


def test_the_lights_are_the_papers_mix():
    kinds = Counter(light.kind for light in light_database())
    assert kinds == {"daylight": 70, "led": 13, "halogen": 9, "fluorescent": 8}
    assert all(light.source and light.spectrum.min() > 0 for light in light_database())


@pytest.mark.parametrize(("name", "spectrum"), [("A", planck(2856)), ("D65", daylight(6504))])
def test_formulae_give_the_cie_tables(name, spectrum):
    table = colour.SDS_ILLUMINANTS[name][WAVELENGTHS]
    np.testing.assert_allclose(spectrum, table / table.mean(), rtol=2e-3)


def test_the_closed_form_locus_is_the_integral():
    kelvin = np.geomspace(2300, 20_000, 30)
    integral = standard_observer().white_points(planck(kelvin))
    np.testing.assert_allclose(planckian_xyz(kelvin), integral, atol=1.5e-3)


def test_daylight_below_the_cie_range_has_its_temperature():
    xyz = standard_observer().respond(daylight([2500, 3200, 3900, 4100]))
    kelvin = colour.uv_to_CCT(colour.xy_to_UCS_uv(colour.XYZ_to_xy(xyz)), "Robertson 1968")[:, 0]
    np.testing.assert_allclose(kelvin, [2500, 3200, 3900, 4100], rtol=0.025)


def test_matrices_are_interpolated_in_mired_and_held_beyond():
    # 4000 K is 250 mired: half way between 3000 K and 6000 K.
    matrices = {3000: np.diag([3.0, 1, 1]), 6000: np.eye(3)}
    kelvin = [2500, 4000, 9000]
    gains = planckian_white_points(matrices, kelvin) / planckian_xyz(kelvin)
    np.testing.assert_allclose(gains[:, 0] / gains[:, 1], [3, 2, 1])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("Canon5D", "Canon EOS 5D"),
        ("Canon5D", "canon_eos_5d"),
        ("Canon550D", "Canon Canon EOS REBEL T2i"),
        ("Canon1D", "Canon EOS-1Ds"),
        ("Canon5DSR", "Canon EOS 5DS"),
        ("NikonD810", "NIKON CORPORATION NIKON D810"),
        ("OlympusEPL6", "OLYMPUS IMAGING CORP. E-PL6"),
        ("PanasonicGX1", "Panasonic DMC-GX1"),
        ("SonyA57", "SONY SLT-A57"),
        ("FujifilmXM1", "FUJIFILM X-M1"),
    ],
)
def test_spellings_of_one_camera_match(first, second):
    assert find_matrices(first) is find_matrices(second) is not None


@pytest.mark.parametrize(
    "name",
    [
        *("Canon EOS 5D Mark II", "Canon EOS-1D", "Canon EOS-1D Mark III", "Canon 1Ds Mark II"),
        *("Nikon D810A", "Nikon D40X", "Canon 50D", "5D", "Canon", "", "Canon5D改"),
    ],
)
def test_a_near_name_is_another_camera(name):
    assert find_matrices(name) is None
    with pytest.raises(UnknownCameraError, match="nearest names are"):
        Catalogue().find(name)


def test_an_unknown_name_lists_the_nearest_first():
    with pytest.raises(UnknownCameraError, match="are NikonD5200,"):
        Catalogue().find("Nikon D5300")


def test_no_two_real_cameras_share_a_key(shared):
    names = [camera.name for camera in Catalogue(shared / "spectra/rawtoaces-data").measured]
    assert len({camera_key(name) for name in names}) == 52


@pytest.mark.parametrize("name", builtin_matrices())
def test_estimated_curves_are_marked_and_agree_with_their_matrices(name):
    camera, kelvin = Catalogue().find(name), [2856, 4000, 6504]
    assert camera.estimated
    assert camera.curves.min() >= 0
    assert (np.diff(WAVELENGTHS[camera.curves.argmax(1)]) < 0).all()
    expected = planckian_white_points(find_matrices(name), kelvin)
    np.testing.assert_allclose(camera.white_points(planck(kelvin)), expected, atol=0.01)


@pytest.mark.parametrize("kelvins", [(2856, 6504), (6504,)])
def test_curves_are_recovered_from_their_own_matrices(kelvins):
    camera = Catalogue().find("SimulatedA")
    matrices = {kelvin: 7 * fit_matrices(camera)[kelvin] for kelvin in kelvins}
    assert white_point_degrees(estimate_camera("", matrices), camera).mean() < 0.5


@pytest.mark.parametrize("matrix", [np.zeros((3, 3)), -np.eye(3), np.full((3, 3), np.nan)])
def test_an_impossible_matrix_is_refused(matrix):
    with pytest.raises(SpectralError, match="XYZ to camera"):
        estimate_camera("", {6504: matrix})


def test_estimated_curves_see_the_lights_as_measured_ones_do(shared):
    measured = Catalogue(shared / "spectra/rawtoaces-data").measured
    both = [(camera, find_matrices(camera.name)) for camera in measured]
    errors = [
        white_point_degrees(estimate_camera("", matrices), with_gains_of(matrices, camera)).mean()
        for camera, matrices in both
        if matrices
    ]
    assert len(errors) == 5
    assert max(errors) < 0.7


def test_a_phone_like_sensor_overlaps_more():
    def overlap(camera):
        return (camera.curves / camera.curves.sum(1, keepdims=True)).min(0).sum()

    phone = phone_like_camera(np.random.default_rng(0))
    assert overlap(phone) > 2 * overlap(Catalogue().find("SimulatedA"))
