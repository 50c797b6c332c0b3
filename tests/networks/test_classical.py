import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cc_meta.colorimetry.angles import angular_error
from cc_meta.networks.classical import GreyEdge, GreyWorld, ShadesOfGrey, WhitePatch

ESTIMATORS = [GreyWorld(), WhitePatch(), ShadesOfGrey(), GreyEdge()]
each_estimator = pytest.mark.parametrize("network", ESTIMATORS, ids=lambda n: type(n).__name__)


def estimate(network, images):
    return network(network.encode(images))


@pytest.mark.parametrize(
    ("network", "expected"),
    [(GreyWorld(), [7, 17, 14]), (WhitePatch(), [4, 12, 8]), (ShadesOfGrey(2), [5, 13, 10])],
)
def test_two_pixels_and_a_masked_one_by_hand(network, expected, device):
    image = torch.tensor([[3.0, 4, 0], [5, 12, 0], [8, 6, 0]], device=device).view(1, 3, 1, 3) / 12
    assert angular_error(estimate(network, image).cpu(), torch.tensor(expected).float()) < 1e-3


def test_grey_edge_reads_the_step_and_not_the_mask(device):
    step = torch.tensor([0.1, 0.2, 0.4], device=device)
    image = torch.tensor([0.5, 0.1, 0.1], device=device).view(1, 3, 1, 1).repeat(1, 1, 24, 24)
    image[..., 16:] += step.view(3, 1, 1)
    image[..., 4:10, 2:8] = 0
    assert angular_error(estimate(GreyEdge(), image), step) < 1e-2


@each_estimator
def test_nothing_to_measure_is_neutral(network):
    assert estimate(network, torch.zeros(1, 3, 8, 8)).tolist() == [[1, 1, 1]]


def test_a_flat_image_has_no_edges():
    flat = torch.tensor([0.3, 0.7, 0.2]).view(1, 3, 1, 1).expand(1, 3, 8, 8)
    assert estimate(GreyEdge(), flat).tolist() == [[1, 1, 1]]


@each_estimator
@given(gains=st.tuples(*[st.floats(0.2, 1)] * 3), exposure=st.sampled_from([1, 1e-9]))
def test_estimate_follows_the_light(network, gains, exposure):
    scene = torch.rand(1, 3, 12, 12, generator=torch.Generator().manual_seed(0))
    light = torch.tensor(gains)
    relit = estimate(network, scene * light.view(3, 1, 1) * exposure)
    assert angular_error(relit, estimate(network, scene) * light) < 1e-2
