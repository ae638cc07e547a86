import dataclasses

import pytest
from hypothesis import HealthCheck, settings

from agent_bridge.cases.base import CaseBase
from agent_bridge.cases.sources import read_situations
from agent_bridge.cli.main import main
from agent_bridge.config import load_config
from agent_bridge.model import save_model
from agent_bridge.sidecar.spawn import running_sidecar
from agent_bridge.training.train import train
from logparse import collect
from support import DRILL, MATCH, OTHER_DRILL

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def drill():
    return collect([DRILL]).dataset


@pytest.fixture(scope="session")
def other_drill():
    return collect([OTHER_DRILL]).dataset


@pytest.fixture(scope="session")
def match():
    return collect([MATCH]).dataset


@pytest.fixture(scope="session")
def trained(drill):
    """Shared by all tests: copy it before it learns."""
    return train(drill, dataclasses.replace(load_config(), effort=0.4), base=None)


@pytest.fixture(scope="session")
def model_file(trained, tmp_path_factory):
    save_model(trained, path := tmp_path_factory.mktemp("model") / "model.npz")
    return path


@pytest.fixture(scope="session")
def situations():
    return read_situations([MATCH], 0, [])


@pytest.fixture(scope="session")
def sidecar(model_file, situations, tmp_path_factory):
    CaseBase(situations).save(cases := tmp_path_factory.mktemp("cases") / "cases.npz")
    with running_sidecar(model_file, "--cases", cases) as running:
        yield running


@pytest.fixture
def cli(capsys):
    """Run a command in this process, check its exit code, and return what it printed."""

    def run(*words, code=0):
        returned = main([str(word) for word in words])
        printed = capsys.readouterr()
        assert returned == code, printed.err
        return printed.err if code else printed.out

    return run
