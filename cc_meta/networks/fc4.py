"""FC⁴: each region of an image votes for a light, as loudly as it is confident.

References:
    Hu, Wang and Lin (2017), FC⁴: Fully convolutional color constancy with confidence-weighted
    pooling, doi:10.1109/CVPR.2017.43.
"""

import torch
from torch import Tensor, nn

from cc_meta.networks.base import Network


class Fire(nn.Module):
    """SqueezeNet's block: squeeze to a quarter of `outputs`, then expand by 1×1 and by 3×3."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.squeeze = nn.Conv2d(inputs, outputs // 4, 1)
        self.point = nn.Conv2d(outputs // 4, outputs // 2, 1)
        self.patch = nn.Conv2d(outputs // 4, outputs // 2, 3, padding=1)

    def forward(self, features: Tensor) -> Tensor:
        """Return ``(N, outputs, H, W)`` for ``(N, inputs, H, W)``."""
        squeezed = self.squeeze(features).relu()
        return torch.cat([self.point(squeezed), self.patch(squeezed)], dim=1).relu()


class FC4(Network):
    """Confidence-weighted pooling over a small SqueezeNet, for images of 48 to 64 pixels.

    A vote is an RGB vector whose direction is the light and whose length is the confidence, so
    pooling is their mean. The original reads 512-pixel crops through SqueezeNet 1.1 up to its
    seventh Fire block, pretrained on ImageNet. This backbone trains from scratch, and has four
    Fire blocks at half the width, a stride of 8 in place of 32, and a 3×3 head in place of 6×6.
    It has no dropout, and its votes are kept positive by softplus, as a ReLU can silence them all.

    Args:
        width: The first convolution's channels. The Fire blocks have two and four times as many.
    """

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.backbone = nn.Sequential(
            nn.Conv2d(3, width, 3, stride=2, padding=1),
            nn.MaxPool2d(2, ceil_mode=True),
            nn.ReLU(),
            Fire(width, 2 * width),
            Fire(2 * width, 2 * width),
            nn.MaxPool2d(2, ceil_mode=True),
            Fire(2 * width, 4 * width),
            Fire(4 * width, 4 * width),
            nn.Conv2d(4 * width, 2 * width, 3, padding=1),
            nn.ReLU(),
        )
        self.votes = nn.Sequential(nn.Conv2d(2 * width, 3, 1), nn.Softplus())
        for layer in self.backbone.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")

    def encode(self, images: Tensor) -> Tensor:
        """Return the images at full exposure and gamma 2.2, centred on zero, ``(N, 3, H, W)``."""
        peak = images.amax(dim=(1, 2, 3), keepdim=True).clamp_min(1e-12)
        return 2 * (images / peak) ** (1 / 2.2) - 1

    def forward(self, images: Tensor) -> Tensor:
        """Return camera RGB, ``(N, 3)``, for what `encode` returns."""
        return self.votes(self.backbone(images)).mean(dim=(2, 3))
