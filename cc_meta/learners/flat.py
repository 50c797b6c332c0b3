"""Many tensors as one vector, so that an update or a gradient is a single operation."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor


def flatten(tensors: Iterable[Tensor]) -> Tensor:
    """Return the numbers of all tensors in a row, ``(P,)``."""
    return torch.cat([tensor.reshape(-1) for tensor in tensors])


def unflatten(vector: Tensor, shapes: Mapping[str, torch.Size]) -> dict[str, Tensor]:
    """Return named views, ``(..., *shape)``, of vectors that `flatten` made, ``(..., P)``."""
    parts = vector.split([shape.numel() for shape in shapes.values()], dim=-1)
    return {
        name: part.view(vector.shape[:-1] + shape)
        for (name, shape), part in zip(shapes.items(), parts, strict=True)
    }


def with_gradient(value: Tensor, parameters: Sequence[Tensor], gradient: Tensor) -> Tensor:
    """Return a scalar `value` whose backward pass hands `parameters` a gradient found earlier.

    Example:
        >>> weight = torch.ones(2, requires_grad=True)
        >>> with_gradient(torch.tensor(7.0), [weight], torch.tensor([3.0, 4])).backward()
        >>> weight.grad
        tensor([3., 4.])
    """
    vector = flatten(parameters)
    return value + ((vector - vector.detach()) * gradient).sum()
