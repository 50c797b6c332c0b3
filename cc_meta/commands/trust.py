"""The --import option, by which a user vouches for the classes that a model or profile names."""

import argparse
import sys
from importlib import import_module
from pathlib import Path


def add_import_option(parser: argparse.ArgumentParser) -> None:
    """Add the option. Its modules are imported as it is parsed."""
    parser.add_argument(
        "--import",
        type=_import,
        metavar="MODULE",
        help="import this module first, for a learner or network of your own",
    )


def _import(name: str) -> object:
    sys.path.append(str(Path.cwd()))
    try:
        return import_module(name)
    except (ImportError, TypeError) as error:
        raise argparse.ArgumentTypeError(
            f"{error}. Give a name such as my_package.nets."
        ) from error
