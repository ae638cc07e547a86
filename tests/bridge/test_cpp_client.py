import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from agent_bridge.client import Client
from agent_bridge.sidecar.spawn import running_sidecar
from support import PACKAGE, RUNNING


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    build = tmp_path_factory.mktemp("cpp")
    configure = [
        "cmake",
        "-S",
        Path(__file__).parent / "cpp",
        "-B",
        build,
        f"-Ddribblecast_DIR={PACKAGE / 'include'}",
    ]
    if not shutil.which("cmake") or subprocess.run(configure, check=False).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs cmake, g++, libzmq3-dev and libmsgpack-cxx-dev"
        )
    subprocess.run(["cmake", "--build", build], check=True)
    return build / "driver"


@contextlib.contextmanager
def talking(driver, endpoint):
    environment = {**os.environ, "DRIBBLECAST_ENDPOINT": endpoint}
    with subprocess.Popen(
        driver, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def call(line):
            print(line, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield call
    assert process.returncode == 0


def test_it_gets_what_the_python_client_gets(driver, sidecar):
    with talking(driver, sidecar.endpoint) as call, Client(sidecar.endpoint, 1000) as client:
        own = client.predict(RUNNING, restarts=7, cycle=1, unum=9, ages=[0] * 6, observer=[0, 0])
        action, *numbers = call("predict 7 1000").rstrip("|").split()
        assert action == own["action"]
        assert list(map(float, numbers)) == pytest.approx(
            [7, own["probs"][action], own["params"]["power"], own["next_ball"][0]], rel=1e-4
        )
        assert call("predict 0 1000").startswith("|bad_request: restarts")
        assert call("similar 4 1000") == "4 match|"
        assert call("learn 1 1000") == "1|"
        assert [call("send 3 0"), call("send 5 0")] == ["1|", "1|"]
        assert call("collect 0 1000").startswith("dash 5 ")
        assert call("collect 0 10") == "|"


def test_it_outlives_an_absent_a_hung_and_a_killed_sidecar(driver, model_file):
    with (
        tempfile.TemporaryDirectory(dir="/tmp") as folder,
        talking(driver, f"ipc://{folder}/s") as call,
    ):
        assert call("predict 1 1000") == "|absent"
        for _ in range(2):
            with running_sidecar(model_file, endpoint=f"ipc://{folder}/s") as sidecar:
                assert any(call("ping 0 1000") == "1|" or time.sleep(0.05) for _ in range(100))
                sidecar.process.send_signal(signal.SIGSTOP)
                assert call("predict 3 20") == "|timeout"
                sidecar.process.send_signal(signal.SIGCONT)
                assert call("predict 5 1000").startswith("dash 5 ")
                sidecar.process.kill()
