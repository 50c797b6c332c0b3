import pytest
import torch

from cc_meta.colorimetry.angles import angular_error
from cc_meta.networks.paper import PaperCNN


def test_input_has_gamma_and_eight_bits():
    # 0.18 ** (1 / 2.2) = 0.4587, and 0.4587 × 255 = 116.96.
    linear = torch.tensor([0, 0.18, 1.5]).view(1, 3, 1, 1)
    assert (PaperCNN().encode(linear) * 255).flatten().tolist() == pytest.approx([0, 117, 255])


def test_it_has_the_papers_weights():
    convolutions = (27 * 64 + 64) + 3 * (576 * 64 + 64)
    norms, linear = 4 * 2 * 64, (64 * 64 + 64) + (64 * 3 + 3)
    assert sum(w.numel() for w in PaperCNN().parameters()) == convolutions + norms + linear


@pytest.mark.parametrize("size", [(1, 1), (17, 40)])
def test_it_starts_near_white_at_any_size(size):
    torch.manual_seed(0)
    network = PaperCNN()
    lights = network(network.encode(torch.rand(2, 3, *size)))
    assert angular_error(lights, torch.ones(3)).max() < 5
