"""Gradient descent on a support set, as a function of the weights that it starts from."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import torch
from torch import Tensor

Weights = dict[str, Tensor]
Rates = Mapping[str, Tensor | float]


def descend(
    loss: Callable[[Weights], Tensor], weights: Weights, rates: Iterable[Rates], first_order: bool
) -> Iterator[Weights]:
    """Yield the weights after each step down `loss`, with one entry of `rates` for each step."""
    for rate in rates:
        if first_order:
            with torch.no_grad():
                slope = torch.func.grad(loss)(weights)
        else:
            slope = torch.func.grad(loss)(weights)
        weights = {name: weight - rate[name] * slope[name] for name, weight in weights.items()}
        yield weights
