"""Finding the shipped configuration files by name."""

from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from cc_meta.errors import InputError

SHIPPED = Path(str(files("cc_meta.configs")))
BASE = SHIPPED / "base.yaml"
KINDS = ("variants", "overlays", "recipes", "protocols")


def find_config(name: str, kinds: tuple[str, ...] = KINDS) -> Path:
    """Return the user's file of this name, or else the shipped one among `kinds`.

    Example:
        >>> find_config("maml") == find_config("variants/maml.yaml")
        True
    """
    shipped = {path.stem: path for kind in kinds for path in sorted(SHIPPED.glob(f"{kind}/*.yaml"))}
    for path in (Path(name), SHIPPED / name, shipped.get(name)):
        if path and path.is_file():
            return path.absolute()
    raise InputError(f"{name}: no such file. Give a YAML file, or one of: {', '.join(shipped)}.")


def layered(first: list[Path], args: list[str]) -> list[str]:
    """Return LightningCLI arguments: the base, the default recipe, `first`, and then `args`."""
    files = [BASE, find_config("recipes/quick.yaml"), *first]
    return [f"--config={path}" for path in files] + list(_resolve_names(args))


def _resolve_names(args: list[str]) -> Iterator[str]:
    words = iter(args)
    for word in words:
        option, _, value = word.partition("=")
        if option not in ("-c", "--config"):
            yield word
            continue
        path = find_config(value or next(words, option))
        # The base is always there, and a second copy would undo the layers above it.
        if path.read_bytes() != BASE.read_bytes():
            yield f"--config={path}"
