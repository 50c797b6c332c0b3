"""The step sizes that a learner found, as a heat map."""

from typing import NamedTuple

from matplotlib import colormaps
from matplotlib.colors import to_hex

from cc_meta.reporting.view import RunView, printable


class HeatMap(NamedTuple):
    """One variant's step sizes, averaged over folds.

    Attributes:
        variant: Its name.
        steps: The inner steps, from left to right.
        layers: Each layer's cells, as text and a background colour.
    """

    variant: str
    steps: list[int]
    layers: dict[str, list[tuple[str, str]]]


def heat_maps(run: RunView) -> list[HeatMap]:
    """Return a map for each variant that has step sizes: red is positive and blue negative."""
    maps = []
    for variant, rows in run["rates"].groupby("variant", sort=False):
        rates = rows.pivot_table("rate", "layer", "step", sort=False)
        # The palest part of the scale, on which dark text can be read.
        shades = 0.5 + 0.24 * rates / (rates.abs().max(axis=None) or 1)
        layers = {
            printable(layer): [
                (f"{1000 * rate:.1f}", to_hex(colormaps["RdBu_r"](shade)))
                for rate, shade in zip(rates.loc[layer], shades.loc[layer], strict=True)
            ]
            for layer in rates.index
        }
        maps.append(HeatMap(run.qualified(printable(variant)), list(rates.columns), layers))
    return maps
