"""Stage 4, and the whole of SST: an image and its label as another camera would have seen them."""

import torch
from torch import Tensor
from torch.nn import functional

from cc_meta.sst.lights import curves_of, estimate_lights, transfer_lights
from cc_meta.sst.surfaces import lit, match_surfaces, refine_surfaces
from spectral_db.cameras import Camera, standard_observer
from spectral_db.grid import Array
from spectral_db.reflectances import reflectance_database

TABLE_SIZE = 49
_PIXELS_AT_ONCE = 2**16


class SensorTransfer:
    """Sensor-to-Sensor Transfer from one camera to another.

    Args:
        source: The camera that took the images.
        target: The camera to render them for.
        reflectances: ``(R, L)`` surfaces to explain pixels with, in place of the built-in ones.
    """

    def __init__(self, source: Camera, target: Camera, reflectances: Array | None = None) -> None:
        self.source = source
        self.target = target
        self.reflectances = reflectance_database() if reflectances is None else reflectances

    def __call__(self, images: Tensor, lights: Tensor) -> tuple[Tensor, Tensor]:
        """Return the target camera's images and lights, on the device of `images`.

        Every stage scales with brightness, so under one light the transfer is a function of two
        chromaticity coordinates. It is computed on a grid of them and interpolated.

        Args:
            images: ``(N, 3, H, W)`` float32 linear camera RGB, not negative.
            lights: ``(N, 3)`` positive camera RGB, of any scale.

        Returns:
            The images, in which grey keeps its green value, so others may exceed 1; and the
            lights, which sum to 1. A masked pixel stays zero.
        """
        spectra = estimate_lights(self.source, lights)
        whites = transfer_lights(self.source, self.target, lights, spectra)
        grid = _grid_colours().to(images)
        rows = max(1, _PIXELS_AT_ONCE // images.shape[3])
        result = images.new_empty(images.shape)
        for image, out, light, white, spectrum in zip(
            images, result, lights, whites, spectra, strict=True
        ):
            balance = (light[1] / light)[:, None, None]
            # A small image needs only a small part of the table.
            nodes = _nodes_around(image * balance) if image.shape[1] <= rows else slice(None)
            table = torch.zeros_like(grid)
            table[nodes] = self.colours(grid[nodes], spectrum) * (white / white[1])
            table = table.T.reshape(1, 3, TABLE_SIZE, TABLE_SIZE)
            for band, out_band in zip(image.split(rows, 1), out.split(rows, 1), strict=True):
                out_band.copy_(_look_up(table, band * balance))
        return result, whites

    def colours(self, colours: Tensor, light: Tensor) -> Tensor:
        """Return white-balanced target RGB, ``(N, 3)``, computed for each colour with no table.

        Whatever of a colour no reflectance explains, as outside the camera's gamut, goes
        through the 3×3 matrix that best fits the database under this light.

        Args:
            colours: ``(N, 3)`` white-balanced source RGB, none black.
            light: ``(L,)``, the light's spectrum.
        """
        curves = curves_of(self.source, light)
        source = lit(curves, light)
        target = lit(curves_of(self.target, light), light)
        observer = lit(curves_of(standard_observer(), light), light)
        database = light.new_tensor(self.reflectances)
        surfaces = match_surfaces(colours, source, observer, database)
        surfaces = refine_surfaces(surfaces, colours, source, curves)
        known = database @ source.T
        change = torch.linalg.pinv(known) @ (database @ (target - source).T)
        unexplained = colours - surfaces @ source.T
        return colours + surfaces @ (target - source).T + unexplained @ change


def _grid_colours() -> Tensor:
    """Return the table's colours, ``(TABLE_SIZE², 3)``: by green's share, then red's of the rest.

    Colour is bilinear in these two, so interpolation adds no error to a linear map.
    """
    steps = torch.linspace(0, 1, TABLE_SIZE)
    green, red = torch.cartesian_prod(steps, steps).unbind(dim=1)
    return torch.stack([(1 - green) * red, green, (1 - green) * (1 - red)], dim=1)


def _place(colours: Tensor) -> Tensor:
    """Return the table's column and row, from 0 to 1, ``(H, W, 2)``, for RGB, ``(3, H, W)``."""
    red, green, blue = colours
    tiny = torch.finfo(colours.dtype).tiny
    rest = red + blue
    return torch.stack([red / rest.clamp_min(tiny), green / (rest + green).clamp_min(tiny)], dim=-1)


def _nodes_around(colours: Tensor) -> Tensor:
    """Return the table's entries that `colours`, ``(3, H, W)``, are interpolated from."""
    cells = (_place(colours) * (TABLE_SIZE - 1)).long().clamp_(max=TABLE_SIZE - 2)
    first = (cells[..., 1] * TABLE_SIZE + cells[..., 0]).unique()
    return (first[:, None] + first.new_tensor([0, 1, TABLE_SIZE, TABLE_SIZE + 1])).unique()


def _look_up(table: Tensor, colours: Tensor) -> Tensor:
    """Return `colours`, ``(3, H, W)``, mapped through `table`, ``(1, 3, size, size)``."""
    place = _place(colours)[None].mul_(2).sub_(1)
    found = functional.grid_sample(table, place, align_corners=True)[0]
    return found.mul_(colours.sum(dim=0)).clamp_min_(0)
