from pathlib import Path

import pytest
import torch
import wandb
import yaml

from cc_meta.cli import main
from cc_meta.loco.variants import plan_variants
from cc_meta.reporting.tracking import Tracker
from cc_meta.training.configs import SHIPPED, find_config, layered
from cc_meta.training.experiment import Experiment
from cc_meta.training.module import share_of_rate

pytestmark = pytest.mark.usefixtures("elsewhere")

LAYERS = sorted([*SHIPPED.glob("variants/*.yaml"), *SHIPPED.glob("overlays/*.yaml")])


def test_fit_then_validate_and_test_from_its_config(tiny, capsys, weights):
    cameras = ["--data.test_cameras=SimulatedA", "--data.val_cameras=SimulatedB"]
    assert main(["fit", "-c", "maml", *tiny, *cameras]) == 0
    saved = ["-c", "runs/fit-1/config.yaml", "--ckpt_path=runs/fit-1/last.ckpt"]
    capsys.readouterr()
    assert main(["validate", *saved]) == 0
    assert "val/SimulatedB/K=3/mean" in capsys.readouterr().out
    assert main(["test", *saved, "--data.shots=5"]) == 0
    assert "test/SimulatedA/K=5/mean" in capsys.readouterr().out

    assert main(["test", *saved, "--data.test_cameras=SimulatedC"]) == 1
    assert "was trained on SimulatedC" in capsys.readouterr().err
    assert main(["validate", *saved, "--data.val_cameras=SimulatedC"]) == 1
    assert "was trained on SimulatedC" in capsys.readouterr().err
    assert main(["test", *saved[:2]]) == 1
    assert "--ckpt_path" in capsys.readouterr().err

    before = weights("runs/fit-1")
    assert main(["fit", *saved[:2], "--seed_everything=1"]) == 1
    assert "already holds a checkpoint" in capsys.readouterr().err
    assert torch.equal(weights("runs/fit-1"), before)


@pytest.mark.parametrize("layer", LAYERS, ids=lambda path: path.stem)
def test_each_shipped_config_trains_on_any_device(tiny, layer, device):
    args = [arg for arg in tiny if "max_steps" not in arg] + ["--data.test_cameras=SimulatedA"]
    args += [f"--trainer.accelerator={device.type}", "--trainer.default_root_dir=fold"]
    trains = yaml.safe_load(layer.read_text()).get("trainer", {}).get("max_steps") != 0
    experiment = Experiment(layered([layer], [*args, "--trainer.max_steps=2"]))
    before = [weight.detach().clone() for weight in experiment.model.parameters()]
    assert bool(before) == trains
    if trains:
        experiment.train_to_end()
        assert not all(map(torch.equal, before, experiment.model.cpu().parameters(), strict=True))


def test_the_paper_recipe_has_the_papers_values_and_none_of_the_quick_ones(tiny_folder):
    def keys(node, path=()):
        if not isinstance(node, dict):
            return {path}
        return {key for name, child in node.items() for key in keys(child, (*path, name))}

    quick, paper = (yaml.safe_load(find_config(name).read_text()) for name in ("quick", "paper"))
    assert {key[0] for key in keys(quick) - keys(paper)} == {"warm_start"}
    settings = Experiment(layered([find_config("paper")], [f"--data.root={tiny_folder}"])).settings
    learner, data = settings["model"]["learner"]["init_args"], settings["data"]["init_args"]
    assert (settings["trainer"]["max_steps"], settings["warm_start"]["steps"]) == (25000, 0)
    assert (settings["model"]["learning_rate"], learner["inner_rate"]) == (0.001, 0.001)
    assert (learner["train_steps"], learner["test_steps"], learner["first_order"]) == (5, 10, False)
    names = ("tasks_per_batch", "shots", "bins", "crop_size", "draws")
    assert [data[name] for name in names] == [10, 10, 2, 128, 10]


def test_the_baseline_gets_its_rivals_training_and_overrides(tiny):
    args = [*tiny, "--model.learner.first_order=false", "--trainer.max_steps=77"]
    plan = plan_variants(
        [], "camera", None, ["-c", "metasgd", "-c", str(SHIPPED / "base.yaml"), *args]
    )
    assert list(plan) == ["grey-world", "baseline", "metasgd"]
    assert [plan[name].experiment.trainer.max_steps for name in plan] == [0, 77, 77]
    assert plan["metasgd"].experiment.model.learner.describe() == "second order"


def test_schedules_worked_by_hand():
    one_cycle = [share_of_rate("one-cycle", step, 100) for step in (0, 9, 10, 55, 100)]
    assert one_cycle == pytest.approx([0.1, 1, 1, 0.5, 0])
    linear = [share_of_rate("linear", step, 200) for step in (0, 5, 103, 200)]
    assert linear == pytest.approx([1 / 6, 1, 0.5, 0])
    assert share_of_rate("exponential", 50, 100) == pytest.approx(0.1**0.5)


def test_a_wandb_failure_loses_no_result(loco, monkeypatch, capsys):
    def refuse(**_):
        raise ConnectionError("unreachable")

    monkeypatch.setattr("wandb.init", refuse)
    logger = "--trainer.logger=cc_meta.reporting.tracking.Tracker"
    assert loco("--cameras", "SimulatedA", "--out=run", logger) == 0
    assert "W&B failed" in capsys.readouterr().err
    assert "lslr,SimulatedA" in Path("run/results.csv").read_text()


@pytest.mark.parametrize(
    ("host", "settings", "mode"),
    [
        (None, "", "offline"),
        ("api.wandb.ai", "", "online"),
        ("api.wandb.ai", "mode = offline", "offline"),
        ("api.wandb.ai", "mode = disabled", "disabled"),
        (None, "mode = disabled", "disabled"),
        ("wandb.invalid", "base_url = https://wandb.invalid", "online"),
        ("api.wandb.ai", "base_url = https://wandb.invalid", "offline"),
    ],
)
def test_wandbs_own_settings_and_login_decide_its_mode(monkeypatch, host, settings, mode):
    Path("netrc").write_text(f"machine {host} login user password key\n" if host else "")
    Path("wandb").mkdir()
    Path("wandb/settings").write_text(f"[default]\n{settings}\n")  # As `wandb offline` writes it.
    monkeypatch.setenv("NETRC", "netrc")
    for name in ("WANDB_MODE", "WANDB_API_KEY", "WANDB_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    opened = []
    monkeypatch.setattr("wandb.init", lambda **options: opened.append(options))
    monkeypatch.setattr("wandb.sdk.wandb_setup._WandbSetup.ensure_service", lambda self: None)
    wandb.teardown()
    try:
        Tracker().begin(Path(), "name", "group", {})
        assert wandb.setup().settings.mode == mode  # Its telemetry goes by this one.
    finally:
        wandb.teardown()
    assert [run["mode"] for run in opened] == [mode]


def test_auto_does_not_choose_apples_gpu(tiny, monkeypatch):
    for package in ("lightning_fabric", "pytorch_lightning"):
        monkeypatch.setattr(f"{package}.accelerators.MPSAccelerator.is_available", lambda *_: True)
    trainer = Experiment(layered([], [*tiny, "--trainer.accelerator=auto"])).trainer
    assert trainer.strategy.root_device.type == ("cuda" if torch.cuda.is_available() else "cpu")


def test_fit_counts_no_epochs(tiny, capsys):
    assert main(["fit", *tiny]) == 0
    shown = capsys.readouterr().out
    assert "Training" in shown
    assert "Epoch" not in shown


def test_with_no_data_the_cameras_are_simulated_and_the_recipe_is_short():
    *_, (lslr, _) = plan_variants(["lslr"], "camera", None, []).values()
    assert lslr.settings["recipe"] == "quick-demo"
    assert lslr.datamodule.images.table["dataset"].str.startswith("simulated").all()


def test_a_list_of_trials_takes_nothing_from_the_list_that_it_replaces(tiny):
    trials = "--data.trials=[{shots: 1}, {name: nn, tasks: nearest}]"
    baseline, _ = plan_variants(["lslr"], "camera", None, [*tiny, trials])["baseline"]
    assert [trial.tasks for trial in baseline.datamodule.trials] == [None, None]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_yaml_from_notepad_is_an_ordinary_file(tiny, encoding):
    Path("mine.yaml").write_text("# 2° better\r\nmodel:\r\n  learning_rate: 5e-4\r\n", encoding)
    for line in (layered([Path("mine.yaml")], tiny), layered([], ["-c", "mine.yaml", *tiny])):
        assert Experiment(line).model.learning_rate == 5e-4
