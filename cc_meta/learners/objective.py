"""A network's error on labelled images, as a function of the weights that adapt."""

from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor, nn

from cc_meta.colorimetry.angles import angular_loss
from cc_meta.learners.fast_layers import FastLayers
from cc_meta.learners.flat import flatten, unflatten


def encode(network: nn.Module, images: Tensor) -> Tensor:
    """Return a network's input for linear camera RGB, ``(N, 3, H, W)``. It may be any module."""
    return network.encode(images) if hasattr(network, "encode") else images  # type: ignore[operator]


class Objective:
    """The mean angular loss of one task, or its sum over T tasks that each have their own weights.

    Args:
        network: Supplies the weights that do not adapt.
        shapes: The names and shapes of those that do, P numbers in all.
        images: Linear camera RGB, ``(K, 3, H, W)`` or ``(T, K, 3, H, W)``.
        lights: Their labels, ``(K, 3)`` or ``(T, K, 3)``.
    """

    def __init__(
        self,
        network: nn.Module,
        shapes: Mapping[str, torch.Size],
        images: Tensor,
        lights: Tensor,
    ) -> None:
        self.network, self.shapes = network, shapes
        inputs = encode(network, images.flatten(0, -4)).unflatten(0, lights.shape[:-1])
        # Autograd refuses tensors that were made in inference mode, but takes their copies.
        self.inputs = inputs.clone() if inputs.is_inference() else inputs
        self.lights = lights.clone()

    def start(self) -> Tensor:
        """Return the network's own weights, ``(P,)``, or a view for each task, ``(T, P)``."""
        weights = flatten(map(self.network.get_parameter, self.shapes))
        return weights.expand(*self.lights.shape[:-2], -1)

    def __call__(self, weights: Tensor) -> Tensor:
        """Return radians, to differentiate once, for weights, ``(P,)`` or ``(T, P)``."""
        # First derivatives are as quick as they come, and so gain nothing unless batched.
        layers = FastLayers() if weights.ndim == 2 else nullcontext()
        return self._error(layers, unflatten(weights, self.shapes), {}, self.inputs, self.lights)

    def slope(self, weights: Tensor, first_order: bool) -> Tensor:
        """Return the gradient at `weights`: a constant if `first_order`, else differentiable."""
        if first_order:
            weights = weights.detach().requires_grad_()
            with torch.enable_grad():
                return torch.autograd.grad(self(weights), weights)[0]
        named = unflatten(weights, self.shapes)
        error = self._error(FastLayers(), named, {}, self.inputs, self.lights)
        return torch.autograd.grad(error, weights, create_graph=True)[0]

    def _error(
        self,
        layers: AbstractContextManager,
        adapted: dict[str, Tensor],
        others: dict[str, Tensor],
        inputs: Tensor,
        lights: Tensor,
    ) -> Tensor:
        def estimate(adapted: dict[str, Tensor], inputs: Tensor) -> Tensor:
            with layers:
                return torch.func.functional_call(self.network, adapted | others, (inputs,))

        estimates = (torch.func.vmap(estimate) if lights.ndim == 3 else estimate)(adapted, inputs)
        return angular_loss(estimates.to(lights.dtype), lights).mean(dim=-1).sum()
