"""Which cameras are held out together."""

from typing import Literal

import pandas as pd

HoldOut = Literal["camera", "dataset"]


def make_folds(images: pd.DataFrame, hold_out: HoldOut) -> dict[str, list[str]]:
    """Return each fold's name and held-out cameras, from a table of ``camera`` and ``dataset``.

    A camera is always held out whole, even if some of its images belong to another dataset.
    """
    groups = images.groupby(hold_out)["camera"]
    return {str(name): sorted(set(cameras)) for name, cameras in groups}
