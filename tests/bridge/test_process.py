"""Sidecars that start, stop, die and come back."""

import os
import shutil
import signal
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from zmq.auth import load_certificate

from agent_bridge.client import Client
from agent_bridge.errors import DribblecastError
from agent_bridge.model import load_model
from agent_bridge.model.lessons import load_lessons
from agent_bridge.sidecar.endpoint import Curve, Endpoint
from agent_bridge.sidecar.spawn import running_sidecar
from support import PACKAGE, RUNNING, written

PATIENT = 1000


@pytest.fixture
def short():
    """A folder whose path fits into a socket's name."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def eventually(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition() and time.monotonic() < end:
        time.sleep(0.05)
    return condition()


def teach(endpoint, count, first=0):
    with Client(endpoint, PATIENT) as client:
        for k in range(first, first + count):
            assert client.learn([k / 10, 0, k / 10 - 1, 0, 0, 0, 0, 0, 0], action="turn")["learned"]
        return client.stats()


def test_the_client_outlives_an_absent_a_hung_and_a_killed_sidecar(model_file, short):
    endpoint = f"ipc://{short}/s"
    with Client(endpoint, PATIENT, connect_ms=0) as client:
        assert client.predict(RUNNING) is None
        assert client.last_error["code"] == "absent"
        for _ in range(2):  # the second start reclaims the socket that the first left behind
            with running_sidecar(model_file, endpoint=endpoint) as sidecar:
                assert client.wait_until_ready(10)
                assert stat.S_IMODE((short / "s").stat().st_mode) == 0o600
                sidecar.process.send_signal(signal.SIGSTOP)
                assert (
                    client.predict(RUNNING, timeout_ms=20, deadline_ms=PATIENT, restarts=3) is None
                )
                sidecar.process.send_signal(signal.SIGCONT)
                assert client.predict(RUNNING, restarts=5)["restarts"] == 5
                sidecar.process.kill()


def test_a_taken_endpoint_is_refused(sidecar):
    with pytest.raises(DribblecastError, match="in use by another sidecar"):
        Endpoint(sidecar.endpoint)
    with Client(sidecar.endpoint) as client:
        assert client.ping()["protocol"] == 1


def test_a_file_is_not_replaced_by_a_socket(short):
    with pytest.raises(DribblecastError, match="not a socket"):
        Endpoint(f"ipc://{written(short / 'notes', 'mine')}")


@pytest.mark.parametrize("address", ["tcp://*:5555", "tcp://0.0.0.0:5555", "tcp://eth0:5555"])
def test_listening_beyond_the_machine_takes_the_option_and_keys(address):
    for half in ({}, {"allow_remote": True}, {"curve": Curve(Path("a"), Path("b"))}):
        with pytest.raises(DribblecastError, match="other machines"):
            Endpoint(address, **half)


def test_curve_admits_only_known_clients(cli, model_file, short):
    for name in ("server", "known/friend", "stranger"):
        cli("keys", short / name)
    server = load_certificate(short / "server.key")[0]
    command = [
        sys.executable,
        "-m",
        "agent_bridge",
        "serve",
        model_file,
        "--bind",
        "tcp://127.0.0.1:*",
    ]
    keys = ["--curve-key", short / "server.key_secret", "--curve-clients", short / "known"]
    with subprocess.Popen([*command, *keys], stderr=subprocess.PIPE, text=True) as process:
        try:
            endpoint = process.stderr.readline().split("endpoint=")[1].split()[0]
            for name, admitted in (("known/friend", True), ("stranger", False), (None, False)):
                curve = name and (server, *load_certificate(short / f"{name}.key_secret"))
                with Client(endpoint, curve=curve) as client:
                    assert client.wait_until_ready(10 if admitted else 0.3) == admitted
        finally:
            process.terminate()


def test_without_a_profile_nothing_is_kept(model_file):
    content = model_file.read_bytes()
    with running_sidecar(model_file) as sidecar:
        teach(sidecar.endpoint, 3)
    assert sidecar.process.returncode == 0
    assert model_file.read_bytes() == content


def test_a_profile_keeps_each_sidecars_lessons_and_merges_them(cli, trained, model_file, tmp_path):
    with (
        running_sidecar(model_file, "--profile", tmp_path) as first,
        running_sidecar(model_file, "--profile", tmp_path) as second,
    ):
        teach(first.endpoint, 3)
        teach(second.endpoint, 4, first=2)
        with Client(second.endpoint) as client:
            assert client.save()["lessons"] == 4
        second.process.kill()
    assert [len(load_lessons(file)) for file in sorted(tmp_path.glob("*.npz"))] == [3, 4]
    with running_sidecar(model_file, "--profile", tmp_path) as again:
        assert teach(again.endpoint, 0)["nodes"] == trained.nodes + 3
    cli("merge", tmp_path, "--model", model_file, "-o", tmp_path / "merged")
    assert load_model(tmp_path / "merged").nodes == trained.nodes + 6


def test_a_profile_is_saved_periodically_and_a_failed_save_is_survived(model_file, tmp_path):
    config, folder = (
        written(tmp_path / "often.toml", "[serve]\nsave_every_s = 0.05"),
        tmp_path / "profile",
    )
    with (
        running_sidecar(model_file, "--profile", folder, "--config", config) as sidecar,
        Client(sidecar.endpoint) as client,
    ):
        teach(sidecar.endpoint, 1)
        assert eventually((folder / "sidecar-1.npz").exists)
        (folder / "sidecar-1.npz").unlink()
        (folder / "sidecar-1.npz").mkdir()
        assert client.save() is None
        assert client.last_error["code"] == "save_failed"
        assert client.ping()


def test_a_damaged_profile_is_refused_and_left_alone(model_file, tmp_path):
    damaged = written(tmp_path / "sidecar-1.npz", "half a file")
    with (
        pytest.raises(DribblecastError, match=r"sidecar-1\.npz: damaged"),
        running_sidecar(model_file, "--profile", tmp_path),
    ):
        pass
    assert damaged.read_text() == "half a file"


@pytest.mark.parametrize("ending", ["player exits", "stop-sidecars"])
def test_the_launch_scripts(ending, model_file):
    scripts = PACKAGE / "launch"
    environment = {
        **os.environ, "DRIBBLECAST_TEAM": f"a b;{os.getpid()}",
        "DRIBBLECAST": shutil.which("dribblecast", path=Path(sys.executable).parent),
    }  # fmt: skip
    command = [
        scripts / "with-sidecar",
        model_file,
        "--",
        "sh",
        "-c",
        'echo "$DRIBBLECAST_ENDPOINT"; read line',
    ]
    with subprocess.Popen(
        command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as player:
        endpoint = player.stdout.readline().strip()
        with Client(endpoint) as client:
            assert client.wait_until_ready(60)
        if ending == "player exits":
            player.stdin.close()
        else:
            subprocess.run([scripts / "stop-sidecars"], env=environment, check=True)
        folder = Path(endpoint.removeprefix("ipc://")).parent
        assert eventually(lambda: not any(folder.iterdir()))
    folder.rmdir()


@pytest.mark.skipif(sys.platform != "linux", reason="bundles are for Linux")
def test_a_moved_read_only_bundle_serves_without_python_or_a_home(cli, short):
    cli("bundle", short / "made")
    bundle = (short / "made").rename(short / "moved here")
    assert not list((bundle / "site").glob("[lt][iq][gd]*"))  # neither LightGBM nor tqdm
    short.chmod(0o1777)
    user = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}
    command = [bundle / "bin/dribblecast", "serve", "--bind", f"ipc://{short}/s"]
    environment = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "TMPDIR": str(short)}
    with (
        subprocess.Popen(command, env=environment, cwd="/", **user) as process,
        Client(f"ipc://{short}/s", PATIENT) as client,
    ):
        try:
            assert client.wait_until_ready(60)
            assert client.predict(RUNNING)["action"] == "dash"
            assert (
                str(Path(sys.base_prefix, "lib/python"))
                not in Path(f"/proc/{process.pid}/maps").read_text()
            )
        finally:
            process.terminate()
    assert process.returncode == 0
