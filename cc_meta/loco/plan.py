"""Checking a run before it trains, and finding the folder that it belongs in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import Any

from torch.nn.parameter import is_lazy

from cc_meta.data.datamodule import EpisodeDataModule
from cc_meta.data.trials import method_name
from cc_meta.datasets.source import is_simulated, match_cameras
from cc_meta.errors import InputError
from cc_meta.evaluation.draws import check_size
from cc_meta.evaluation.folds import make_folds, make_parts
from cc_meta.evaluation.run_folder import RunFolder
from cc_meta.loco import fold
from cc_meta.loco.variants import Variant
from cc_meta.networks.base import Network
from cc_meta.training import identity
from cc_meta.training.experiment import Experiment

Info = dict[str, Any]
SHARED_INFO = {
    "fingerprint": "data",
    "selection": "choice of images",
    "protocol": "protocol",
    "recipe": "recipe",
    "seed": "seed",
}
CALIBRATIONS = {"matrices": "colour matrices", "curves": "curves"}


def describe_run(
    variants: dict[str, Variant], cameras: list[str], seeds: Sequence[int] = ()
) -> Info:
    """Load and check the data, and return the contents of ``run.json``.

    Args:
        variants: Each variant, by its name.
        cameras: The cameras, or datasets, whose folds are run. With none, all are.
        seeds: Each variant is trained and scored with each. With none, with its config's.
    """
    first = next(iter(variants.values())).experiment
    data, settings = first.datamodule, first.settings
    table = data.images.table
    folds = make_folds(table, settings["hold_out"])
    in_parts = settings["hold_out"] == "part"
    if len(folds) < 2 and not (folds and in_parts):
        raise InputError(
            f"{data.root}: holding out a {settings['hold_out']} needs two, and only "
            f"{', '.join(folds) or 'none'} takes part. Add one with `cc-meta prepare`."
        )
    cameras = cameras or data.test_cameras
    if cameras:
        named = set(match_cameras(cameras, [*table["camera"], *folds], data.root))
        folds = {name: held for name, held in folds.items() if named & {name, *held}}
    scored = sorted({camera for held in folds.values() for camera in held})
    parts = make_parts(data.images.labels, folds, data.root) if in_parts else {}
    if in_parts:
        folds = {name: folds[about["dataset"]] for name, about in parts.items()}
    places = [(held, parts.get(name, {}).get("part")) for name, held in folds.items()]
    for name, variant in variants.items():
        _check_variant(name, variant.experiment, first, scored)
        for held, part in places if in_parts else [(scored, None)]:
            with _holding(variant.experiment.datamodule, part):
                _check_trials(name, variant.experiment, held)
    for held, part in places:
        with _holding(data, part):
            data.hold_out(held + data.val_cameras).refuse_twins()
    return {
        "version": version("cc-meta"),
        "data": str(data.root),
        "fingerprint": data.fingerprint,
        "selection": table["camera"].value_counts().sort_index().to_dict(),
        "simulated": is_simulated(table["dataset"]),
        "protocol": settings["protocol"],
        "recipe": settings["recipe"],
        "seed": settings["seed_everything"],
        "folds": folds,
        "parts": parts,
        "variants": {name: _describe(name, variant, seeds) for name, variant in variants.items()},
    }


@contextmanager
def _holding(data: EpisodeDataModule, part: str | None) -> Iterator[None]:
    """Let a datamodule stand for one fold's part."""
    data.test_part = part
    yield
    data.test_part = None


def _describe(name: str, variant: Variant, seeds: Sequence[int]) -> Info:
    experiment = variant.experiment
    settings, data = experiment.settings, experiment.datamodule
    learner = experiment.model.learner
    own = learner.network.describe() if isinstance(learner.network, Network) else ""
    trials = [
        {
            "method": method_name(name, trial.name),
            "shots": trial.shots_or(data.shots),
            "unlabelled": trial.unlabelled,
            "calibration": (learner.calibration_use or CALIBRATIONS[trial.calibration])
            if trial.calibration
            else "",
        }
        for trial in data.trials
    ]
    in_parts = settings["hold_out"] == "part" and experiment.has_weights
    return {
        "describe": "; ".join(filter(None, [own, learner.describe()])),
        "seeds": list(seeds or [settings["seed_everything"]]),
        "trains": experiment.has_weights and experiment.trainer.max_steps > 0,
        "train_on": data.train_on if in_parts else "",
        "weights": sum(each.numel() for each in learner.parameters() if not is_lazy(each)),
        "trials": trials,
        "size": data.crop_size,
        "overrides": variant.overrides,
        "uses": data.uses() if experiment.has_weights else "",
        "shipped": identity.is_shipped(settings),
        "code": identity.code_digest(settings, fold.__name__),
        "digest": identity.digest(settings, experiment.model, fold.__name__),
    }


def claim_run(info: Info, out: Path | None, threads: int | None, share: int) -> RunFolder:
    """Return the folder that `info` starts or extends, with its ``run.json`` written.

    That is `out`, or else the first of ``runs/PROTOCOL-RECIPE``, ``-2``, ... that it agrees with.
    Commands that start together take turns.

    Args:
        info: From `describe_run`.
        out: The folder that the user named, if any.
        threads: Of each fold, if the user chose.
        share: Those of a new run otherwise. Sums round differently on other numbers of threads, so
            a resumed run keeps its own.
    """

    def claim(path: Path) -> RunFolder:
        path = path.absolute()
        if (path.is_file() or any(path.glob("[!.]*"))) and not (path / "run.json").exists():
            raise InputError(f"{path} holds files that are not a run's. Choose another --out.")
        with RunFolder.lock(path):
            run = RunFolder(path, _joined(info, path))
            run.info["threads"] = threads or run.info.get("threads", share)
            run.save()
        return run

    if out:
        return claim(out)
    stem = f"runs/{'simulated-' * info['simulated']}{info['protocol']}-{info['recipe']}"
    for number in count(1):
        try:
            return claim(Path(stem if number == 1 else f"{stem}-{number}"))
        except InputError:
            continue
    raise AssertionError


def _check_variant(name: str, experiment: Experiment, first: Experiment, scored: list[str]) -> None:
    data = experiment.datamodule
    if not data.images.table.equals(first.datamodule.images.table):
        raise InputError(
            f"Variant {name} chooses other images than the rest, so they could not be compared. "
            "Run it by itself."
        )
    data.share_images(first.datamodule)  # One copy in memory is enough.
    if set(data.val_cameras) & set(scored):
        raise InputError("A validation camera cannot be a fold too. Name the rest with --cameras.")


def _check_trials(name: str, experiment: Experiment, scored: list[str]) -> None:
    data = experiment.datamodule
    trials = data.camera_trials(scored)
    if data.test_part and experiment.has_weights:
        data.trained_on(scored)
    series = [(trial.camera, trial.name, trial.shots) for trial in trials]
    if len(set(series)) < len(series):
        raise InputError(f"Two of {name}'s data.trials have the same name and shots. Rename one.")
    wanted = set(data.images.table["camera"][data.hold_out(scored).scored])
    if unscored := wanted - {trial.camera for trial in trials}:
        raise InputError(
            f"{name} has no trial for {min(unscored)}, whose calibration is unknown. "
            "Add one to data.trials that needs only labels."
        )
    for trial in trials:
        check_size(trial)


def _joined(info: Info, path: Path) -> Info:
    if not (path / "run.json").exists():
        return dict(info)
    old = RunFolder.open(path).info
    changed = [what for key, what in SHARED_INFO.items() if old.get(key) != info[key]]
    changed += [
        f"config, code or weights for {name}"
        for name, variant in info["variants"].items()
        if old["variants"].get(name, variant).get("digest") != variant["digest"]
    ]
    if changed:
        raise InputError(
            f"{path} holds a run with a different {changed[-1]}, and is left as it is. "
            "Choose another --out."
        )
    lists = {key: old.get(key, {}) | info[key] for key in ("folds", "parts", "variants")}
    if old["variants"].keys() <= info["variants"].keys():
        lists["variants"] = dict(info["variants"])  # Their order names the reference.
    for name in old["variants"].keys() & info["variants"].keys():
        seeds = {*old["variants"][name]["seeds"], *info["variants"][name]["seeds"]}
        lists["variants"][name] = info["variants"][name] | {"seeds": sorted(seeds)}
    return old | info | lists
