"""Which images a fold scores, and which it may train on."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from cc_meta.data.parts import Split, TrainOn, home_datasets, split_part
from cc_meta.datasets.imageset import ImageSet
from cc_meta.errors import InputError


@dataclass(frozen=True)
class HoldOut:
    """Some cameras, or one part of their images, kept from training. Masks are ``(N,)``.

    Attributes:
        images: All N that take part.
        cameras: As the table spells them.
        part: Its name, or None for the whole cameras.
        root: The data folder, for messages.
    """

    images: ImageSet
    cameras: list[str]
    part: str | None
    root: Path

    @cached_property
    def split(self) -> Split | None:
        """The part and the other parts, if a part is held out."""
        if self.part is None:
            return None
        return split_part(self.images.labels, self.cameras, self.part, self.root)

    @property
    def scored(self) -> np.ndarray:
        """The images that are held out."""
        own = self._from(self.cameras)
        return own & self.split.scored if self.split else own

    def trained(self, train_on: TrainOn, val_cameras: list[str]) -> np.ndarray:
        """Return the images to train on, or say that none is left."""
        if self.split:
            homes, spare = home_datasets(self.images.table), self.split.spare
            others = ~homes.isin(homes[self._from(self.cameras)]).to_numpy()
            trained = {"own": spare, "all": spare | others, "others": others}[train_on]
        else:
            trained = ~self._from(self.cameras)
        trained = trained & ~self._from(val_cameras)
        if not trained.any():
            advice = ", or set --data.train_on=own" if self.split else ""
            raise InputError(
                f"{self.root}: no camera is left to train on. Add another camera{advice}."
            )
        return trained

    def refuse_twins(self) -> None:
        """Refuse a held-out picture that is also among the other images."""
        table, scored = self.images.table.assign(picture=self.images.pictures), self.scored
        twins = table[scored].merge(table[~scored], on="picture", suffixes=("", "_trained"))
        if len(twins):
            twin, unit = twins.iloc[0], "fold" if self.part else "camera"
            raise InputError(
                f"{self.root}: {twin['image']} of the held-out {twin['camera']} is the same "
                f"picture as {twin['image_trained']} of {twin['camera_trained']}, which would be "
                f"trained on. Remove one, or give both one {unit}."
            )

    def _from(self, cameras: list[str]) -> np.ndarray:
        return self.images.table["camera"].isin(cameras).to_numpy()
