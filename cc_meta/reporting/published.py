"""Other people's figures, set beside ours only where both measure the same thing."""

from functools import cache
from importlib.resources import files

import pandas as pd

from cc_meta.reporting.sheets import Block, statistic_cells
from cc_meta.reporting.view import RunView


@cache
def published_table() -> pd.DataFrame:
    """Return ``published.csv``: errors in degrees, each row with its protocol and source."""
    with files("cc_meta.reporting").joinpath("published.csv").open("rb") as file:
        return pd.read_csv(file, dtype={"labels": str})


def published_rows(run: RunView, block: Block) -> list[tuple[list[str], str]]:
    """Return the cells and source of each published result on a block's benchmark or camera.

    The run's data must be real, its protocol the paper's, and a benchmark whole. The SST paper's
    rows give no count of images, because each implementation drops its own outliers.
    """
    if run.info["simulated"]:
        return []
    table = published_table()
    matches = (
        (table.protocol == run.info["protocol"])
        & (table.subject == block.name)
        & (table.images.isna() | (table.images == block.images))
    )
    return [
        ([row.method, row.labels, *statistic_cells(row)], row.source)
        for _, row in table[matches].iterrows()
    ]
