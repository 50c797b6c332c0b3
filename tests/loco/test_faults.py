"""A full disk, a signal or a cluster's environment loses nothing, and says so."""

import multiprocessing
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from types import SimpleNamespace

import pytest
import torch

from cc_meta.cli import main
from cc_meta.loco import launch
from cc_meta.processes import fresh_context
from cc_meta.training.module import WhiteBalanceModule

pytestmark = pytest.mark.usefixtures("elsewhere")

ONE_FOLD = ("--cameras", "SimulatedA")
SAVING_OFTEN = ("--warm_start.steps=0", "--trainer.log_every_n_steps=1")
CHECKPOINT = Path("run/folds/SimulatedA/baseline/last.ckpt")


def test_a_full_disk_keeps_the_last_checkpoint_and_the_run_resumes(
    loco, full_disk, monkeypatch, capsys
):
    args = [*ONE_FOLD, *SAVING_OFTEN, "--trainer.max_steps=9", "--variants", "baseline"]
    assert loco(*args, "--out=whole") == 0
    train = WhiteBalanceModule.training_step
    with ExitStack() as disk, monkeypatch.context() as patch:

        def fill_the_disk(self, episode):
            if self.global_step == 5:
                disk.enter_context(full_disk(100_000))
            return train(self, episode)

        patch.setattr(WhiteBalanceModule, "training_step", fill_the_disk)
        assert loco(*args, "--out=run") == 1
    line = capsys.readouterr().err.splitlines()[-1]
    assert str(CHECKPOINT) in line
    assert "Free some space" in line
    assert torch.load(CHECKPOINT)["global_step"] == 4
    assert loco(*args, "--out=run") == 0
    assert Path("run/results.csv").read_text() == Path("whole/results.csv").read_text()


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[:50_000], lambda data: data[:50_000] + bytes(1000) + data[51_000:]],
    ids=["truncated", "partly zeroed"],
)
def test_a_damaged_checkpoint_is_named_with_what_to_do(loco, capsys, damage):
    args = [*ONE_FOLD, "--warm_start.steps=0", "--variants", "baseline", "--out=run"]
    assert loco(*args) == 0
    CHECKPOINT.write_bytes(damage(CHECKPOINT.read_bytes()))
    CHECKPOINT.with_name("timings.csv").unlink()
    test = ["test", "-c", str(CHECKPOINT.with_name("config.yaml")), f"--ckpt_path={CHECKPOINT}"]
    assert (loco(*args), main(test)) == (1, 1)
    message = f"{CHECKPOINT}: the checkpoint is damaged. Restore a copy, or delete it"
    assert capsys.readouterr().err.count(message) == 2
    CHECKPOINT.unlink()
    assert loco(*args) == 0


def test_sigterm_in_training_is_no_success(tiny):
    args = ["loco", *tiny, *ONE_FOLD, *SAVING_OFTEN, "--trainer.max_steps=100000", "--jobs=1"]
    command = [sys.executable, "-m", "cc_meta", *args, "--out=run"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while not CHECKPOINT.exists() and process.poll() is None:
            time.sleep(0.05)
        process.terminate()
        assert "stopped by SIGTERM before it had finished. Repeat" in process.stderr.read()
    assert process.returncode == 128 + signal.SIGTERM
    assert not list(Path().rglob(".partial-*"))


def test_a_stop_while_a_fold_is_starting_still_kills_it(monkeypatch):
    starting, stopped, killed = Event(), Event(), Event()

    class Child:
        started, exitcode = False, 0

        def __init__(self, target, args):
            self.fold = args[0][0].fold

        def start(self):
            if self.fold == "first":
                starting.wait(30)
                raise KeyboardInterrupt
            starting.set()
            stopped.wait(30)
            self.started = True

        def kill(self):
            assert self.started
            killed.set()

        def join(self):
            pass

    monkeypatch.setattr(launch, "fresh_context", lambda *_: SimpleNamespace(Process=Child))
    jobs = [SimpleNamespace(fold=fold, seed=0) for fold in ("first", "second")]
    with pytest.raises(KeyboardInterrupt):
        launch.run_locally(jobs, processes=2, devices_per_fold=1)
    stopped.set()
    assert killed.wait(30)


def test_a_system_with_no_forkserver_spawns(monkeypatch):
    monkeypatch.setattr(multiprocessing, "get_all_start_methods", lambda: ["spawn"])
    assert fresh_context("cc_meta").get_start_method() == "spawn"
