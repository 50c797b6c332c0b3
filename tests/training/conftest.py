import pytest
import torch

from cc_meta.cli import main


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def loco(tiny, monkeypatch):
    """Run `cc-meta loco` on the tiny folder, without the report page, which has its own tests."""
    monkeypatch.setattr("cc_meta.reporting.page.write_report", lambda runs, out: None)
    return lambda *args: main(["loco", *tiny, "--jobs=1", "--threads=1", *map(str, args)])


@pytest.fixture
def weights():
    def read(folder):
        state = torch.load(f"{folder}/last.ckpt", weights_only=True)["state_dict"]
        return torch.cat([tensor.flatten().float() for tensor in state.values()])

    return read
