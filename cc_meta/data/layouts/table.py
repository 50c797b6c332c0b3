"""A user's own labels table, of raw files or of anything else that can be read."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PureWindowsPath

from cc_meta.data.labels import read_labels, table_path
from cc_meta.data.layouts.item import Item
from cc_meta.data.layouts.source import Source


def items(source: Source) -> Iterator[Item]:
    """Yield each row, named as in the table but within a folder for its camera."""
    home = table_path(source.root).resolve().parent
    for label in read_labels(source.root):
        name = PureWindowsPath(label.image)
        if name.anchor and label.path.is_relative_to(home):
            name = PureWindowsPath(label.path.relative_to(home))
        parts = [part for part in name.parts if part not in (name.anchor, "..")]
        folder = label.camera or home.name
        if parts[:1] != [folder]:
            parts.insert(0, folder)
        image = "/".join(parts).removesuffix(name.suffix) + ".png"
        yield Item(replace(label, image=image))
