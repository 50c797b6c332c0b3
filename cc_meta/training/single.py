"""LightningCLI's own subcommands, with a warm start before `fit` and checks before each."""

import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

from pytorch_lightning.utilities import rank_zero_only

from cc_meta.errors import InputError
from cc_meta.reporting.tracking import tracked
from cc_meta.training.checkpoints import CHECKPOINT, read_checkpoint
from cc_meta.training.experiment import Experiment
from cc_meta.training.warm_start import warm_start


class SingleFold(Experiment):
    """Runs ``fit``, ``validate`` or ``test``."""

    @staticmethod
    def subcommands() -> dict[str, set[str]]:
        """Leave out Lightning's ``predict``: ``cc-meta predict`` takes image files."""
        return {name: skip for name, skip in Experiment.subcommands().items() if name != "predict"}

    def before_instantiate_classes(self) -> None:
        """Unless told where, train beside the checkpoint being resumed or in a new folder."""
        config = self.config[self.subcommand]
        if config.ckpt_path:
            read_checkpoint(Path(config.ckpt_path))
        if config.trainer.default_root_dir is None:
            folder = Path(config.ckpt_path).parent if config.ckpt_path else _new_folder()
            config.trainer.default_root_dir = str(folder)

    def _run_subcommand(self, subcommand: str) -> None:
        data, checkpoint = self.datamodule, self.config[subcommand].ckpt_path
        data.camera_trials(data.test_cameras + data.val_cameras)  # Names bad input early.
        data.hold_out(data.test_cameras + data.val_cameras).refuse_twins()
        if subcommand != "fit" and not checkpoint and self.has_weights:
            raise InputError(f"Nothing trained to {subcommand}. Add --ckpt_path=RUN/{CHECKPOINT}.")
        if subcommand == "fit" and not checkpoint and self.trainer.is_global_zero:
            self._begin_training()
        name = f"{subcommand} {self.folder.name}"
        with tracked(self.trainer.loggers, self.folder, name, subcommand, self.settings):
            super()._run_subcommand(subcommand)
        if subcommand == "fit" and self.trainer.is_global_zero:
            print(f"The checkpoint and its config.yaml are in {self.folder}")

    def _begin_training(self) -> None:
        if not self.has_weights:
            raise InputError("This network has no weights to fit. Score it with `cc-meta test`.")
        if (self.folder / CHECKPOINT).exists():
            raise InputError(
                f"{self.folder} already holds a checkpoint. Resume it with --ckpt_path, or "
                "choose another --trainer.default_root_dir."
            )
        self.save_settings()
        for note in self.datamodule.notes():
            print(note, file=sys.stderr)
        if not self.config.fit.trainer.fast_dev_run:
            # DDP hands the first rank's weights to the others.
            warm_start(self, self.folder)


def _new_folder() -> Path:
    """Claim the first of ``runs/fit-1``, ``-2``, ... that no other process has."""
    if rank_zero_only.rank:  # type: ignore[attr-defined]
        return Path("runs")  # DDP's other processes write nothing.
    for number in count(1):
        with suppress(FileExistsError):
            (folder := Path(f"runs/fit-{number}")).mkdir(parents=True)
            break
    return folder
