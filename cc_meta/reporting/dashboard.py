"""The W&B workspace that compares variants, over the keys that `tracking` logs."""

import wandb
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces

from cc_meta.errors import InputError
from cc_meta.reporting.tracking import AXES, logged_in

MOST_RUNS = 100
"""How many runs, or groups of them, a panel shows. W&B's own ten would hide most folds."""


def build_workspace(entity: str, project: str) -> workspaces.Workspace:
    """Return the workspace, with the folds of each run folder's variant drawn as one."""
    statistics = {"median": "Median error (°)", "mean": "Mean error (°)"}
    bars = statistics | {"worst25": "Worst 25% (°)", "within3": "Share within 3°"}
    sections: dict[str, list] = {
        "Held-out error, averaged over folds": [
            panels.BarPlot(title=title, metrics=[f"test/{name}"], groupby_rangefunc="none")
            for name, title in bars.items()
        ],
        "By camera": [_camera_bars(name, title) for name, title in statistics.items()],
        "By adaptation step": [_line("adaptation", *item) for item in statistics.items()],
        "By number of labels": [_line("labels", *item) for item in statistics.items()],
        "Step sizes of each layer": [
            panels.LinePlot(title="At each inner step", x=AXES["rates/*"], metric_regex="^rates/"),
            panels.LinePlot(title="In training", x=AXES["train/*"], metric_regex="^train/rate/"),
        ],
        "Training": [_line("train", "loss", "Loss")],
        "Results": [panels.WeavePanelSummaryTable(table_name="results")],
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="Variants compared",
        sections=[workspaces.Section(name, part, is_open=True) for name, part in sections.items()],
        settings=workspaces.WorkspaceSettings(max_runs=MOST_RUNS),
        runset_settings=workspaces.RunsetSettings(
            # Run folders come first, so that other data or another recipe is never averaged in.
            groupby=[workspaces.Metric("Group"), workspaces.Config("variant")],
            # Only scored folds: not failed or stopped ones, nor single `cc-meta fit` runs.
            filters=workspaces.And(workspaces.Summary("test/median") >= 0),
        ),
    )


def save_workspace(entity: str | None, project: str) -> str:
    """Save the workspace as a new view, and return its address.

    Args:
        entity: The team or user. By default the one who is logged in.
        project: The W&B project, which must exist.

    Raises:
        InputError: The user is not logged in, or W&B refused or could not be reached.
    """
    if not logged_in():
        raise InputError(
            "Not logged in to W&B. Run `wandb login`, or use `cc-meta report`, which needs no "
            "account."
        )
    try:
        return build_workspace(entity or wandb.Api().default_entity or "", project).save().url
    except Exception as error:  # W&B and its transport raise many unrelated types.
        raise InputError(
            f"W&B did not save the workspace: {' '.join(str(error).split()).rstrip('.')}. "
            f"Check the connection, and that the project {project} has runs (`wandb sync`)."
        ) from error


def _line(section: str, name: str, title: str) -> panels.LinePlot:
    return panels.LinePlot(
        title=title,
        x=AXES[f"{section}/*"],
        y=[f"{section}/{name}"],
        groupby_aggfunc="mean",
        groupby_rangefunc="stderr",
    )


def _camera_bars(statistic: str, title: str) -> panels.CustomChart:
    return panels.CustomChart(
        query={"summaryTable": {"tableKey": "cameras"}},
        chart_name="wandb/bar/v0",
        chart_fields={"label": "camera", "value": statistic},
        chart_strings={"title": title},
    )
