"""The one place that imports colour-science."""

from types import ModuleType

import numpy as np


def import_colour() -> ModuleType:
    """Return colour-science, which takes a second to import the first time.

    Left alone, it also sets the whole process to print NumPy's numbers with fewer digits.
    """
    with np.printoptions():
        import colour
    return colour
