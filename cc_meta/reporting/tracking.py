"""Logging to Weights & Biases, which never prompts and whose failures never stop a run."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from pytorch_lightning.loggers import Logger
from pytorch_lightning.utilities import rank_zero_only
from requests.utils import get_netrc_auth

from cc_meta.evaluation.statistics import SERIES, STATISTICS

AXES = {
    "train/*": "trainer/global_step",
    "adaptation/*": "adaptation/step",
    "labels/*": "labels/count",
    "rates/*": "inner_step",
}
HOSTED_SERVER = "https://api.wandb.ai"
"""A login to W&B's own service may be kept under this name, whatever its address is now."""


def logged_in() -> bool:
    """Say whether W&B has a key, without asking its server or the user."""
    settings = _settings()
    hosted = settings.base_url == type(settings)().base_url
    servers = [settings.base_url, *[HOSTED_SERVER] * hosted]
    return any([settings.api_key, settings.identity_token_file, *map(get_netrc_auth, servers)])


def _settings() -> Any:
    """Return W&B's own settings, from its files and the environment."""
    import wandb

    return wandb.setup(wandb.Settings(silent=True)).settings


class Tracker(Logger):
    """One W&B run: in the mode that W&B's own settings give, but offline with no login.

    Args:
        project: The W&B project.
        entity: Its team or user. By default the one who is logged in.
    """

    def __init__(self, project: str = "cc-meta", entity: str | None = None) -> None:
        self.project, self.entity = project, entity
        self._run: Any = None

    @property
    def name(self) -> str:
        """The project."""
        return self.project

    @property
    def version(self) -> str | None:
        """The run's id."""
        return self._run and self._run.id

    @rank_zero_only
    def begin(self, folder: Path, name: str, group: str, config: dict[str, Any]) -> None:
        """Open a run whose files lie under `folder`."""
        with self._guarded():
            import wandb

            if _settings().mode != "disabled" and not logged_in():
                # For the whole process, since W&B's telemetry ignores a run's own mode.
                wandb.setup(wandb.Settings(mode="offline"))
            self._run = wandb.init(
                project=self.project,
                entity=self.entity,
                dir=folder,
                name=name,
                group=group,
                config=config,
                mode=_settings().mode,
                reinit="create_new",
                settings=wandb.Settings(silent=True, console="off", init_timeout=20),
            )
            for metrics, axis in AXES.items():
                self._run.define_metric(metrics, step_metric=axis)

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        """Log one row."""
        if self._run is not None:
            with self._guarded():
                self._run.log(dict(metrics) | ({} if step is None else {AXES["train/*"]: step}))

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """Do nothing: `begin` logged the whole config."""

    def log_fold(self, results: pd.DataFrame, steps: pd.DataFrame, rates: pd.DataFrame) -> None:
        """Log one variant's rows of a run folder's tables. Its main series comes first."""
        if self._run is None:
            return
        method, shots = results.loc[0, SERIES]
        own = results[results["method"] == method]
        main = own[own["shots"] == shots]
        final = {f"test/{name}": main[name].mean() for name in STATISTICS}
        # The baseline's main series does not adapt, so take the first that does.
        adapting = steps.merge(steps[SERIES].head(1))
        curves = {
            "adaptation": (adapting, "step"),
            "labels": (own.rename(columns={"labels": "count"}), "count"),
        }
        for section, (table, axis) in curves.items():
            points = table.groupby(axis)[["mean", "median"]].mean().reset_index()
            for point in points.add_prefix(f"{section}/").to_dict("records"):
                self.log_metrics(point)
        for step, layers in rates.groupby("step"):
            by_layer = zip("rates/" + layers["layer"], layers["rate"], strict=True)
            self.log_metrics({AXES["rates/*"]: step, **dict(by_layer)})
        with self._guarded():
            import wandb

            tables = {"results": results, "cameras": main}
            self.log_metrics(final | {key: wandb.Table(dataframe=tables[key]) for key in tables})

    def end(self, failed: bool) -> None:
        """Close the run."""
        if self._run is not None:
            with self._guarded():
                self._run.finish(exit_code=int(failed))
        self._run = None

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._run = None
            print(f"cc-meta: W&B failed, and the run goes on without it: {error}", file=sys.stderr)


@contextmanager
def tracked(
    loggers: Iterable[Logger], folder: Path, name: str, group: str, config: dict[str, Any]
) -> Iterator[list[Tracker]]:
    """Keep a W&B run open in each `Tracker` among a trainer's loggers, and yield those."""
    trackers = [logger for logger in loggers if isinstance(logger, Tracker)]
    for tracker in trackers:
        tracker.begin(folder, name, group, config)
    try:
        yield trackers
    finally:
        for tracker in trackers:
            tracker.end(failed=sys.exc_info()[0] is not None)
