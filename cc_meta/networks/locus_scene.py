"""What light does the scene suggest? The parts that are the same for every camera."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from cc_meta.networks.locus_plane import Grid, rgb_to_plane

_DARK = 1e-3


class SceneHistograms(nn.Module):
    """Histograms of an image's pixel colours and edge colours, under learned weights.

    A small convolution decides how much each pixel counts in each histogram, from its
    brightness, colour and local contrast.

    Args:
        count: How many histograms of each of the two kinds.
    """

    logs_to_plane: Tensor

    def __init__(self, count: int, width: int = 16) -> None:
        super().__init__()
        self.weigh = nn.Sequential(_block(8, width), nn.Conv2d(width, 2 * count, 1))
        self.register_buffer("logs_to_plane", rgb_to_plane(torch.eye(3).exp()).T, persistent=False)

    def forward(self, images: Tensor, valid: Tensor, grid: Grid, grey: Tensor) -> Tensor:
        """Return ``(N, 2 × count, A, B)`` log counts.

        Args:
            images: ``(N, 3, H, W)`` linear RGB, each channel divided by its mean.
            valid: ``(N, 1, H, W)``, 0 for a masked pixel and otherwise 1.
            grid: The bins.
            grey: ``(N, 2)``, where on the grid a pixel of equal channels lies.
        """
        brightness, colour = self._split(images)
        contrast, edge_colour = self._split(_edges(images, valid))
        peak = images.amax(dim=(2, 3), keepdim=True).clamp_min(_DARK)
        cues = [
            brightness * 0.5,
            colour * 2,
            (contrast - brightness) * 0.7,
            (edge_colour - colour) * 2,
            (images / peak).amax(dim=1, keepdim=True),
            valid,
        ]
        logits = convolve(self.weigh, torch.cat(cues, dim=1) * valid)
        weights = (logits.clamp(-12, 12).exp() * valid).flatten(2).chunk(2, dim=1)
        histograms = [
            grid.histograms(points.flatten(2) + grey[..., None], weight)
            for points, weight in zip((colour, edge_colour), weights, strict=True)
        ]
        return torch.cat(histograms, dim=1).log1p()

    def _split(self, rgb: Tensor) -> tuple[Tensor, Tensor]:
        """Return log brightness, ``(N, 1, H, W)``, and warmth and tint, ``(N, 2, H, W)``."""
        logs = (rgb + _DARK).log()
        colour = (self.logs_to_plane @ logs.flatten(2)).unflatten(2, rgb.shape[2:])
        return logs.mean(dim=1, keepdim=True), colour


class Scorer(nn.Module):
    """A U-Net that scores each candidate light from maps over the grid.

    Args:
        inputs: How many maps.
        widths: The channels at each level. Each level halves the grid's sides.
    """

    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        levels = [_block(inputs, widths[0])]
        levels += [_block(fine, coarse, stride=2) for fine, coarse in pairwise(widths)]
        levels[-1].extend(_block(widths[-1], widths[-1]))
        self.down = nn.ModuleList(levels)
        self.narrow = nn.ModuleList(nn.Conv2d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.up = nn.ModuleList(_block(width, width) for width in widths[:-1])
        self.score = nn.Conv2d(widths[0], 1, 1)
        with torch.no_grad():
            self.score.weight.mul_(0.3)

    def forward(self, maps: Tensor) -> Tensor:
        """Return ``(N, 1, A, B)`` for ``(N, inputs, A, B)``."""
        skips = []
        for level in self.down:
            maps = level(maps)
            skips.append(maps)
        for skip, narrow, up in reversed(list(zip(skips, self.narrow, self.up, strict=False))):
            maps = up(skip + functional.interpolate(narrow(maps), scale_factor=2.0))
        return self.score(maps)


def convolve(layers: nn.Module, maps: Tensor) -> Tensor:
    """Run `layers`, in bfloat16 while training on hardware that has it, which halves the time."""
    maps = maps.contiguous(memory_format=torch.channels_last)
    if not (layers.training and (maps.is_cuda or torch.cpu.get_capabilities().get("avx512_bf16"))):
        return layers(maps).contiguous()
    with torch.autocast(maps.device.type, torch.bfloat16, cache_enabled=False):
        return layers(maps).float().contiguous()


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _edges(images: Tensor, valid: Tensor) -> Tensor:
    """Return each pixel's summed distance from its four neighbours, leaving out masked ones."""
    across = (images[..., 1:] - images[..., :-1]).abs() * (valid[..., 1:] * valid[..., :-1])
    down = (images[:, :, 1:] - images[:, :, :-1]).abs() * (valid[:, :, 1:] * valid[:, :, :-1])
    across, down = functional.pad(across, (1, 1)), functional.pad(down, (0, 0, 1, 1))
    return across[..., 1:] + across[..., :-1] + down[:, :, 1:] + down[:, :, :-1]
