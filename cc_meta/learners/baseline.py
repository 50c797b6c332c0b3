"""Ordinary training, with or without fine-tuning on the new camera."""

import torch
from torch import Tensor, nn

from cc_meta.colorimetry.angles import angular_loss
from cc_meta.data.episode import Episode
from cc_meta.learners.gradient import GradientLearner
from cc_meta.learners.objective import encode


class Baseline(GradientLearner):
    """Trains on all images alike, and adapts by plain gradient descent where there are labels.

    Args:
        network: Maps images to lights. It need have no weights.
        inner_rate: The step size of fine-tuning, for a loss in radians.
        test_steps: Steps of fine-tuning.
    """

    def __init__(self, network: nn.Module, inner_rate: float = 1e-3, test_steps: int = 10) -> None:
        super().__init__(network, "maml", inner_rate, test_steps=test_steps)

    def loss(self, episode: Episode) -> Tensor:
        """Return the mean angle, in radians, over the support and query images of all tasks."""
        images, lights = episode.images, episode.lights
        if episode.support.images.shape[1]:
            images = torch.cat([episode.support.images, images], dim=1)
            lights = torch.cat([episode.support.lights, lights], dim=1)
        estimates = self.network(encode(self.network, images.flatten(0, 1)))
        return angular_loss(estimates.to(lights.dtype), lights.flatten(0, 1)).mean()

    def learned_rates(self) -> dict[str, list[float]]:
        """Return nothing: the step size is not learned."""
        return {}

    def describe(self) -> str:
        """Return nothing: there is no meta-gradient."""
        return ""
