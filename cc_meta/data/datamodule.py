"""The LightningDataModule: episodes from the training cameras, trials from the others."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningDataModule

from cc_meta.data.calibration import camera_locus, locus_or_zeros
from cc_meta.data.crops import Interpolation, random_crops
from cc_meta.data.episode import Episode, EpisodeRows, Support
from cc_meta.data.gains import with_random_gains
from cc_meta.data.hold_out import HoldOut
from cc_meta.data.loaders import Draw, Draws, Trials
from cc_meta.data.parts import Split, TrainOn
from cc_meta.data.sampling import TaskSampler
from cc_meta.data.tasks import TaskKind, image_temperatures
from cc_meta.data.trials import CameraTrial, Trial
from cc_meta.datasets.folder import folder_fingerprint, load_folder
from cc_meta.datasets.imageset import ImageSet
from cc_meta.datasets.source import data_folder, match_cameras
from cc_meta.errors import InputError, require_at_least
from spectral_db.names import camera_key


class EpisodeDataModule(LightningDataModule):
    """Splits a data folder by camera. Episode n depends only on the seed and on n.

    Args:
        root: A data folder. If null, the downloaded thumbnails, or else simulated cameras.
        test_cameras: Held out, and scored by ``test``.
        val_cameras: Held out, and scored during ``fit`` and by ``validate``.
        cameras: If given, only these take part.
        exclude_cameras: These take no part.
        image_size: The side at which images are kept in memory.
        crop_size: The side at which a learner is handed them, in training and in scoring.
        min_crop: The shortest side of a training crop, as a share of the image's.
        interpolation: How a training crop is resized.
        rotate: Turn training crops by right angles, as well as mirroring them.
        gain_sigma: The spread, in natural logarithms, of a random gain on each channel of each
            training task.
        tasks: A task is a bin of a camera's temperature histogram, or a run of neighbours.
        bins: M, the bins of each camera's histogram.
        shots: K, the labelled shots of a task.
        queries: The images of a training task on which the adapted learner is judged.
        tasks_per_batch: The tasks in an episode, on each device.
        task_weight: A task's chance is its number of images to this power.
        support_images: False spares cropping the shots for a learner that reads only labels.
        trials: The ways in which a held-out camera is scored. The first is the main one.
        draws: How often each trial's support is drawn.
        spectra: A folder of measured camera curves, for trials that ask for them.
        seed: Fixes episodes and draws.
        unlabelled: U, a training task's images that come without their labels.
        test_part: If given, only this part of the test cameras is held out, and that of their
            dataset's other cameras.
        train_on: With a `test_part`: its ``own`` dataset's other parts, the ``others`` (the other
            datasets), or ``all`` of these.
    """

    def __init__(
        self,
        root: str | None = None,
        test_cameras: list[str] | str | None = None,
        val_cameras: list[str] | str | None = None,
        cameras: list[str] | None = None,
        exclude_cameras: list[str] | None = None,
        image_size: int = 64,
        crop_size: int = 64,
        min_crop: float = 0.5,
        interpolation: Interpolation = "bilinear",
        rotate: bool = False,
        gain_sigma: float = 0.0,
        tasks: TaskKind = "histogram",
        bins: int = 2,
        shots: int = 10,
        queries: int = 10,
        tasks_per_batch: int = 5,
        task_weight: float = 0.0,
        support_images: bool = True,
        trials: tuple[Trial, ...] = (),  # jsonargparse would blend one list of them into the next.
        draws: int = 10,
        spectra: str | None = None,
        seed: int = 0,
        unlabelled: int = 0,
        test_part: str | None = None,
        train_on: TrainOn = "own",
    ) -> None:
        super().__init__()
        require_at_least(
            1, bins=bins, queries=queries, tasks_per_batch=tasks_per_batch, draws=draws
        )
        require_at_least(8, image_size=image_size, crop_size=crop_size)
        require_at_least(0, shots=shots, unlabelled=unlabelled, seed=seed, gain_sigma=gain_sigma)
        if not 0 < min_crop <= 1:
            raise InputError(f"min_crop is {min_crop}. Set it above 0 and no higher than 1.")
        self.save_hyperparameters(ignore="trials", logger=False)
        self.root = data_folder(root)
        self._test_names, self._val_names = test_cameras, val_cameras
        self._only, self._excluded = cameras, exclude_cameras or []
        self.image_size, self.crop_size, self.min_crop = image_size, crop_size, min_crop
        self.interpolation, self.rotate, self.gain_sigma = interpolation, rotate, gain_sigma
        self.tasks, self.bins, self.shots, self.queries = tasks, bins, shots, queries
        self.tasks_per_batch, self.task_weight = tasks_per_batch, task_weight
        self.support_images, self.unlabelled = support_images, unlabelled
        self.trials, self.draws = trials or (Trial(),), draws
        self.spectra = Path(spectra) if spectra else None
        self.seed = seed
        self.test_part, self.train_on = test_part, train_on
        self.train_cameras: list[str] = []
        self.unseen: list[str] = []  # The training cameras' images that were not trained on.
        self.left_out: list[str] = []

    @cached_property
    def images(self) -> ImageSet:
        """Every image that takes part."""
        images = load_folder(self.root, self.image_size)
        cameras = images.table["camera"]
        keys = set(map(camera_key, self._excluded))
        excluded = [name for name in cameras.unique() if camera_key(name) in keys]
        wanted = ~cameras.isin(excluded).to_numpy()
        self.left_out += [
            f"{name} takes no part: it is in data.exclude_cameras." for name in excluded
        ]
        if self._only:
            wanted &= cameras.isin(match_cameras(self._only, cameras, self.root)).to_numpy()
        images = images if wanted.all() else images.select(wanted)
        kept = self.keep(images)
        return images if kept.all() else images.select(kept)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the data folder's contents."""
        return folder_fingerprint(self.root)

    def share_images(self, other: EpisodeDataModule) -> None:
        """Spare loading again what `other`, which chooses the same images, has at this size."""
        self.fingerprint = other.fingerprint
        if self.image_size == other.image_size:
            self.images = other.images

    @cached_property
    def test_cameras(self) -> list[str]:
        """The held-out cameras, as the data folder spells them."""
        return match_cameras(self._test_names, self.images.table["camera"], self.root)

    @cached_property
    def val_cameras(self) -> list[str]:
        """The validation cameras, as the data folder spells them."""
        return match_cameras(self._val_names, self.images.table["camera"], self.root)

    def setup(self, stage: str) -> None:
        """Gather the training cameras' images and tasks."""
        if stage != "fit":
            return
        table, trained = self.images.table, self.trained_on(self.test_cameras)
        self.train_set = self.images.select(trained)
        self.unseen = sorted(
            table["image"][~trained & table["camera"].isin(table["camera"][trained])]
        )
        names, numbers = np.unique(self.train_set.table["camera"], return_inverse=True)
        self.train_cameras, self.camera_ids = names.tolist(), torch.from_numpy(numbers)
        kelvin = image_temperatures(self.train_set.pixels)
        size = self.shots + self.unlabelled + self.queries
        self.sampler = TaskSampler(numbers, kelvin, self.tasks, self.bins, size, self.task_weight)

    def hold_out(self, cameras: list[str]) -> HoldOut:
        """Return the division of the images if `cameras` are the test cameras."""
        return HoldOut(self.images, cameras, self.test_part, self.root)

    def trained_on(self, cameras: list[str]) -> np.ndarray:
        """Say which images, ``(N,)``, are trained on if `cameras` are the test cameras."""
        return self.hold_out(cameras).trained(self.train_on, self.val_cameras)

    def prepare_device(self, device: torch.device) -> None:
        """Move what episodes are made from to the device that trains."""
        loci = [camera_locus(name) for name in self.train_cameras]
        table = torch.stack([locus_or_zeros(locus) for locus in loci])
        self._loci = table[self.camera_ids].to(device)
        self._pixels = self.train_set.pixels.to(device)
        self._lights = self.train_set.lights.to(device)

    def draw(self, number: int) -> Draw:
        """Choose the images of episode `number`."""
        rng = np.random.default_rng([self.seed, number])
        rows = self.sampler.draw(self.tasks_per_batch, rng)
        return Draw(torch.from_numpy(rows), int(rng.integers(2**31)))

    def episode(self, draw: Draw) -> Episode:
        """Crop and augment a draw. This seeds torch, so the learner's own chances repeat too."""
        # Seeding every kind of device takes a twentieth of a small step.
        (torch.default_generator if draw.rows.is_cpu else torch).manual_seed(draw.seed)
        rows = EpisodeRows(draw.rows[:, : self.shots], draw.rows[:, self.shots :])
        shown = draw.rows if self.support_images else rows.query
        pixels = self._pixels.index_select(0, shown.flatten())
        crops = random_crops(pixels, self.crop_size, self.min_crop, self.interpolation, self.rotate)
        crops = crops.unflatten(0, shown.shape)
        shots, queries = crops.tensor_split([-rows.query.shape[1]], dim=1)
        support = Support(shots, self._lights[rows.support], self._loci[rows.query[:, 0]])
        episode = self.augment(Episode(support, queries, self._lights[rows.query]), rows)
        episode = with_random_gains(episode, self.gain_sigma) if self.gain_sigma else episode
        return _withhold_labels(episode, self.unlabelled) if self.unlabelled else episode

    def augment(self, episode: Episode, rows: EpisodeRows) -> Episode:
        """For subclasses: change an episode's images and labels together."""
        return episode

    def keep(self, images: ImageSet) -> np.ndarray:
        """For subclasses: say which images, ``(N,)``, take part."""
        return np.ones(len(images), dtype=bool)

    def notes(self) -> list[str]:
        """Return what to tell the user of images that take no part, once `images` is loaded."""
        return self.left_out

    def uses(self) -> str:
        """For subclasses: say what training knows about the held-out camera."""
        return ""

    def camera_trials(self, cameras: list[str]) -> list[CameraTrial]:
        """Return each trial on each camera, except where it needs a calibration that is unknown."""
        trials = []
        whole = self.hold_out(cameras).split if cameras else None
        for camera in cameras:
            own = (self.images.table["camera"] == camera).to_numpy()
            split = Split(whole.scored[own], whole.spare[own]) if whole else None
            if split and not split.scored.any():
                continue
            images = self.images.select(own)
            kelvin = image_temperatures(images.pixels)
            images = self._as_shown(images)
            for trial in self.trials:
                source = trial.calibration
                locus = (
                    camera_locus(camera, source, self.spectra) if source else locus_or_zeros(None)
                )
                if locus is None:
                    continue
                bound = CameraTrial(
                    trial.name,
                    camera,
                    images,
                    kelvin,
                    locus,
                    shots=trial.shots_or(self.shots),
                    bins=trial.bins or self.bins,
                    tasks=trial.tasks or self.tasks,
                    steps=trial.steps,
                    draws=trial.draws or self.draws,
                    seed=self.seed,
                    unlabelled=trial.unlabelled,
                    split=split,
                )
                trials.append(bound)
        return trials

    def _as_shown(self, images: ImageSet) -> ImageSet:
        """Return images at `crop_size`, reduced from their files just as `predict` reduces them."""
        if self.crop_size == self.image_size:
            return images
        shown = load_folder(self.root, self.crop_size)
        return shown.select(shown.table["image"].isin(images.table["image"]))

    def train_dataloader(self) -> Draws:
        """Return this rank's draws, from the step that training has reached."""
        assert self.trainer is not None
        self.prepare_device(self.trainer.strategy.root_device)
        return Draws(self.draw, self.trainer)

    def val_dataloader(self) -> Any:
        """Return the validation cameras' trials. Without any, ``validate`` scores the trained."""
        assert self.trainer is not None
        self.refuse_seen(self.val_cameras, "val_cameras")
        fallback = [] if self.trainer.state.fn == "fit" else self.train_cameras
        return Trials(self.camera_trials(self.val_cameras or fallback))

    def test_dataloader(self) -> Any:
        """Return the held-out cameras' trials."""
        if not self.test_cameras:
            raise InputError("No camera is held out. Name one with --data.test_cameras.")
        self.refuse_seen(self.test_cameras, "test_cameras")
        return Trials(self.camera_trials(self.test_cameras))

    def refuse_seen(self, cameras: list[str], option: str) -> None:
        """Refuse to score what was trained on. `option` is the setting that named `cameras`."""
        if not cameras:
            return
        trained, table = set(map(camera_key, self.train_cameras)), self.images.table
        risky = table["camera"][self.hold_out(cameras).scored & ~table["image"].isin(self.unseen)]
        if seen := [name for name in risky.unique() if camera_key(name) in trained]:
            part = " and --data.test_part" * bool(self.unseen or self.test_part)
            raise InputError(
                f"The checkpoint was trained on {', '.join(seen)}, so its score there would "
                f"mean nothing. Train with the same --data.{option}{part}."
            )

    def transfer_batch_to_device(self, batch: Any, device: torch.device, index: int) -> Any:
        """Turn a draw into an episode on the device. The evaluator moves a trial's images."""
        if not isinstance(batch, Draw):
            return batch
        rows = batch.rows.pin_memory() if device.type == "cuda" else batch.rows
        return self.episode(Draw(rows.to(device, non_blocking=True), batch.seed))

    def state_dict(self) -> dict[str, Any]:
        """Record which cameras the checkpoint has seen, and which of their images it has not."""
        return {"train_cameras": self.train_cameras, "unseen": self.unseen}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Recall what the checkpoint has seen."""
        cameras, unseen = state_dict["train_cameras"], state_dict.get("unseen", [])
        if self.train_cameras and (self.train_cameras, self.unseen) != (cameras, unseen):
            what = "other cameras" if self.train_cameras != cameras else "other parts"
            raise InputError(
                f"The checkpoint was trained on {what}. Resume with its own config.yaml."
            )
        self.train_cameras, self.unseen = cameras, unseen


def _withhold_labels(episode: Episode, count: int) -> Episode:
    """Make the first queries the unlabelled images, which have thus had the same augmentation."""
    support, images, lights = episode
    support = support._replace(unlabelled=images[:, :count])
    return Episode(support, images[:, count:], lights[:, count:])
