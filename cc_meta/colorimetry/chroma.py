"""Log-chroma, the plane in which a per-channel gain is a shift."""

import torch
from torch import Tensor


def rgb_to_log_chroma(rgb: Tensor) -> Tensor:
    """Return ``(ln r/g, ln b/g)``, ``(..., 2)``, for positive linear RGB, ``(..., 3)``."""
    logs = rgb.log()
    return logs[..., ::2] - logs[..., 1:2]


def log_chroma_to_rgb(chroma: Tensor) -> Tensor:
    """Return linear RGB that sums to 1, ``(..., 3)``, for log-chroma, ``(..., 2)``.

    Example:
        >>> log_chroma_to_rgb(rgb_to_log_chroma(torch.tensor([1.0, 2, 1])))
        tensor([0.2500, 0.5000, 0.2500])
    """
    red, blue = chroma.unbind(dim=-1)
    return torch.stack([red, torch.zeros_like(red), blue], dim=-1).softmax(dim=-1)
