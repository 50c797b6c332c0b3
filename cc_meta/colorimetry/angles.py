"""The angle between two lights, to report and to train on."""

import torch
from torch import Tensor


def angular_error(estimate: Tensor, truth: Tensor) -> Tensor:
    """Return degrees, ``(...)``, between RGB lights, ``(..., 3)``, of any scale.

    Example:
        >>> angular_error(torch.tensor([1.0, 0, 0]), torch.tensor([2.0, 2, 0]))
        tensor(45.)
    """
    across = torch.linalg.cross(*torch.broadcast_tensors(estimate, truth)).norm(dim=-1)
    return torch.rad2deg(torch.atan2(across, (estimate * truth).sum(dim=-1)))


def angular_loss(estimate: Tensor, truth: Tensor) -> Tensor:
    """Return radians, ``(...)``, between RGB lights, ``(..., 3)``, rounded off below 0.02°.

    The exact angle is a cone whose tip has no derivatives, and MAML needs two of them.
    """
    estimate = estimate / estimate.norm(dim=-1, keepdim=True).clamp_min(1e-12)
    truth = truth / truth.norm(dim=-1, keepdim=True)
    across = torch.linalg.cross(estimate, truth).square().sum(dim=-1)
    return torch.atan2((across + 1e-7).sqrt(), (estimate * truth).sum(dim=-1))
