"""Where the project writes, and how it avoids half-written files."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path of the same name, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        draft = Path(scratch, path.name)
        yield draft
        draft.replace(path)


def is_vacant(path: Path) -> bool:
    """Say whether `path` is a new or empty folder."""
    return not path.exists() or (path.is_dir() and not any(path.iterdir()))


def cache_folder() -> Path:
    """Return the folder for whatever can be computed again: `CC_META_CACHE`, or the user's."""
    return Path(os.environ.get("CC_META_CACHE") or user_cache_path("cc-meta"))
