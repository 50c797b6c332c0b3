import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cc_meta.colorimetry.angles import angular_error, angular_loss
from cc_meta.colorimetry.chroma import log_chroma_to_rgb, rgb_to_log_chroma
from cc_meta.colorimetry.temperature import KELVIN_RANGE, srgb_to_cct, xy_to_cct
from spectral_db.colour_science import import_colour

lights = st.lists(st.floats(0.01, 10), min_size=3, max_size=3).map(
    lambda rgb: torch.tensor(rgb, dtype=torch.float64)
)


def test_white_lies_54_degrees_from_a_primary():
    # cos = 1 / sqrt(3)
    assert angular_error(torch.ones(3), torch.eye(3)).tolist() == pytest.approx([54.7356] * 3)


@given(lights, lights, st.floats(1e-3, 1e3))
def test_angles_ignore_scale_and_order(first, second, scale):
    degrees = angular_error(first, second).item()
    assert angular_error(second * scale, first).item() == pytest.approx(degrees, abs=1e-6)
    assert angular_loss(first * scale, second).rad2deg().item() == pytest.approx(degrees, abs=0.02)


def test_loss_has_two_derivatives_where_the_estimate_is_exact():
    truth = torch.tensor([0.3, 0.5, 0.2], dtype=torch.float64)
    hessian = torch.func.hessian(angular_loss)(truth, truth)
    assert hessian.isfinite().all()
    estimate = torch.tensor([0.5, 0.4, 0.3], dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradgradcheck(lambda light: angular_loss(light, truth), estimate)


@given(lights, lights)
def test_gains_shift_log_chroma(light, gains):
    shifted = rgb_to_log_chroma(light) + rgb_to_log_chroma(gains)
    assert angular_error(log_chroma_to_rgb(shifted), light * gains) < 1e-6


@pytest.mark.parametrize("kelvin", [3000, 4500, 6500, 12000])
def test_planckian_lights_read_within_two_percent(kelvin):
    colour = import_colour()
    xy = colour.XYZ_to_xy(colour.sd_to_XYZ(colour.sd_blackbody(kelvin)))
    assert xy_to_cct(torch.tensor(xy)) == pytest.approx(kelvin, rel=0.02)


def test_colours_far_off_the_locus_read_as_the_ends_of_the_range():
    red, blue = srgb_to_cct(torch.tensor([[1.0, 0, 0], [0, 0, 1]]))
    assert (red, blue) == KELVIN_RANGE


def test_every_colour_has_a_temperature_in_range():
    steps = torch.linspace(0, 1, 21)
    kelvin = srgb_to_cct(torch.cartesian_prod(steps, steps, steps)[1:])
    assert np.all((KELVIN_RANGE[0] <= kelvin.numpy()) & (kelvin.numpy() <= KELVIN_RANGE[1]))
