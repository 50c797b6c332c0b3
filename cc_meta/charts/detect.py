"""Finding a ColorChecker's 24 patches in a picture.

colour-checker-detection finds squares, and a rectangle around them. A perspective map is fitted to
the squares, and their colours then show which way up the chart is, and that it is one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from types import ModuleType

import numpy as np

from cc_meta.errors import InputError
from cc_meta.io.picture import Picture
from cc_meta.io.preview import develop, shrink
from spectral_db.colour_science import import_colour

SHAPE = np.array([6, 4])
CENTRES = np.array([(x, y) for y in range(4) for x in range(6)]) + 0.5
"""Of the patches, ``(24, 2)``, in cells from the dark-skin corner. The last six are grey."""
CORNERS = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * SHAPE
SAMPLED = 0.22
"""Half the side of the square that is read in each patch, in cells. It fits at any angle."""
LIKENESS = 0.8
"""The least correlation between a chart's colours and a ColorChecker's."""
_SEARCHES = ((900, 1), (1440, 5))
"""Width and rounds of smoothing. The library's own, the second, takes eight times as long."""


@dataclass(frozen=True)
class Grid:
    """Where a chart lies.

    Attributes:
        homography: ``(3, 3)``, from cells to pixels of the picture that an editor shows.
    """

    homography: np.ndarray

    def pixels(self, cells: np.ndarray) -> np.ndarray:
        """Return x and y, ``(N, 2)``, for places on the chart, ``(N, 2)``."""
        return _project(self.homography, cells)

    def boxes(self) -> np.ndarray:
        """Return x, y, width and height, ``(24, 4)``, of a square well inside each patch."""
        centres = self.pixels(CENTRES)
        steps = [
            np.linalg.norm(self.pixels(CENTRES + step) - centres, axis=1) for step in np.eye(2)
        ]
        half = SAMPLED * np.min(steps, axis=0)[:, None]
        return np.rint(np.hstack([centres - half, 2 * half, 2 * half])).astype(int)


@cache
def libraries() -> tuple[ModuleType, ModuleType]:
    """Return OpenCV and colour-checker-detection, or say how to get them."""
    import_colour()
    try:
        with np.printoptions():  # It changes them for the whole process, as colour-science does.
            import colour_checker_detection
        import cv2
    except ImportError as error:
        raise InputError(
            f"Finding charts needs an extra ({error}). Run `pip install '.[charts]'` in the "
            "clone, and on Debian `apt-get install libgl1 libglib2.0-0`."
        ) from error
    return cv2, colour_checker_detection


def find_chart(name: object, picture: Picture) -> Grid:
    """Return the whole chart in a picture that is most like a ColorChecker.

    Raises:
        InputError: There is none, or its red and blue are exchanged.
    """
    for width, smoothing in _SEARCHES:
        found = [
            (_likeness(colours[:, ::order]), order, grid)
            for grid in _candidates(picture, width, smoothing)
            if (colours := _colours(picture, grid)) is not None
            for order in (1, -1)
        ]
        likeness, order, grid = max(found, key=lambda each: each[0], default=(0, 1, None))
        if grid and likeness >= LIKENESS:
            if order == 1:
                return grid
            bayer = picture.readout and picture.readout.bayer
            fix = bayer and f"--bayer {bayer.translate(str.maketrans('RB', 'BR'))}"
            raise InputError(f"{name}: its chart has red and blue exchanged. Give {fix or 'RGB'}.")
    raise InputError(
        f"{name}: no whole ColorChecker was found. Shoot all 24 patches in even light."
    )


def _candidates(picture: Picture, width: int, smoothing: int) -> Iterator[Grid]:
    """Yield each grid of squares, turned and mirrored in every way: a sensor may be flipped."""
    cv2, detection = libraries()
    linear = shrink(picture, width)
    view = develop(linear, linear.mean(axis=(0, 1)).clip(1e-6), None) / np.float32(255)
    # The library would turn an upright picture, and not say so.
    axes = [1, 0] if len(view) > len(view[0]) else [0, 1]
    view = np.ascontiguousarray(view.transpose(*axes, 2))
    found = detection.segmenter_default(
        view,
        apply_cctf_encoding=False,
        additional_data=True,
        working_width=width,
        bilateral_filter_iterations=smoothing,
    )
    scale = picture.frame.size.max() / width
    for rectangle in found.rectangles:
        corners = scale * rectangle[:, axes]
        sides = np.linalg.norm(corners[1:3] - corners[:2], axis=1)
        corners = np.roll(corners, sides.argmax(), axis=0)
        homography = cv2.findHomography(CORNERS.astype(float), corners)[0]
        homography = _refine(homography, scale * found.swatches.mean(axis=1)[:, axes])
        for signs in np.array([*product((1, -1), repeat=2)]):
            flip = np.diag([*signs, 1.0])
            flip[:2, 2] = SHAPE * (signs < 0)
            yield Grid(homography @ flip)


def _refine(homography: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Fit the map to those centres of `squares`, ``(N, 2)``, that lie near a patch's."""
    for _ in range(3):
        gaps = np.linalg.norm(
            _project(np.linalg.inv(homography), squares)[:, None] - CENTRES, axis=2
        )
        near = gaps.min(axis=1) < 0.35
        if near.sum() >= 8:
            fitted = libraries()[0].findHomography(
                CENTRES[gaps.argmin(axis=1)[near]], squares[near]
            )[0]
            homography = homography if fitted is None else fitted
    return homography


def _project(homography: np.ndarray, points: np.ndarray) -> np.ndarray:
    projected = points @ homography[:, :2].T + homography[:, 2]
    return projected[:, :2] / projected[:, 2:]


def _colours(picture: Picture, grid: Grid) -> np.ndarray | None:
    """Return the patches' linear camera RGB, ``(24, 3)``, unless one is out of the frame."""
    boxes = grid.boxes()
    if (
        boxes.min() < 0
        or not boxes[:, 2].all()
        or (boxes[:, :2] + boxes[:, 2:] > picture.frame.size).any()
    ):
        return None
    areas = (picture.linear[picture.frame.area(*box)] for box in boxes)
    return np.array([area[:: 1 + len(area) // 16].mean(axis=(0, 1)) for area in areas])


def _likeness(colours: np.ndarray) -> float:
    """Return the correlation with a ColorChecker in brightness or in hue, whichever is lower."""
    reference = libraries()[1].SETTINGS_SEGMENTATION_COLORCHECKER_CLASSIC["reference_values"]
    ours, theirs = (_contrasts(rgb) for rgb in (colours, reference))
    return min(
        float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-12))
        for a, b in zip(ours, theirs, strict=True)
    )


def _contrasts(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return log brightness, ``(24,)``, and log chroma, ``(24, 3)``, which no light changes."""
    logs = np.log(rgb.clip(0) / rgb.mean(axis=0).clip(1e-9) + 0.1)
    logs -= logs.mean(axis=0)
    return logs.mean(axis=1), logs - logs.mean(axis=1, keepdims=True)
