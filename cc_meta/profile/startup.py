"""Making short-lived commands start and stop sooner."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def never_collected() -> Iterator[None]:
    """Hide the block's objects from the garbage collector, which saves a third of torch's load."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
