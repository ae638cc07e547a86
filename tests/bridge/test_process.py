"""Sidecars that start, stop, die and come back."""

import os
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from zmq.auth import load_certificate

from agent_bridge.cli.main import exit_code
from agent_bridge.client import Client
from agent_bridge.errors import DribblecastError
from agent_bridge.model import load_model
from agent_bridge.model.files import load_lessons
from agent_bridge.sidecar.endpoint import Endpoint
from agent_bridge.sidecar.locks import Lock
from agent_bridge.sidecar.options import Options
from agent_bridge.sidecar.spawn import running_sidecar
from logparse.formats.atomic import replace_atomically
from sidecars import PATIENT, Player, eventually, short_folder, teach
from support import RUNNING, written


@pytest.fixture
def short():
    with short_folder() as folder:
        yield folder


def test_the_client_outlives_an_absent_a_hung_and_a_killed_sidecar(model_file, short):
    endpoint = f"ipc://{short}/s"
    with Client(endpoint, PATIENT, connect_ms=0) as client:
        assert client.predict(RUNNING) is None
        assert client.last_error["code"] == "absent"
        for _ in range(2):  # the second start reclaims the socket that the first left behind
            with running_sidecar(model_file, endpoint=endpoint) as sidecar:
                assert client.wait_until_ready(60)
                assert stat.S_IMODE((short / "s").stat().st_mode) == 0o600
                sidecar.process.send_signal(signal.SIGSTOP)
                os.waitid(os.P_PID, sidecar.process.pid, os.WSTOPPED)
                assert (
                    client.predict(RUNNING, timeout_ms=20, deadline_ms=PATIENT, restarts=3) is None
                )
                sidecar.process.send_signal(signal.SIGCONT)
                assert client.predict(RUNNING, restarts=5)["restarts"] == 5
                sidecar.process.kill()


def test_a_taken_endpoint_is_refused(sidecar):
    with pytest.raises(DribblecastError, match="in use by another sidecar"):
        Endpoint(Options(sidecar.endpoint))
    with Client(sidecar.endpoint) as client:
        assert client.ping()["protocol"] == 1


def test_only_a_dead_socket_is_replaced(short):
    written(short / "notes", "mine")
    (short / "link").symlink_to("nowhere")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagrams:
        datagrams.bind(str(short / "live"))
        for name, cause in {"notes": "not a socket", "link": "not a", "live": "in use"}.items():
            with pytest.raises(DribblecastError, match=cause):
                Endpoint(Options(f"ipc://{short / name}"))
    assert sorted(os.listdir(short)) == ["link", "live", "notes"]


def test_no_file_of_another_is_changed_or_removed(short):
    names = ["poetry", "poetry.dribblecast-lock", "poetry.lock"]
    files = [written(short / name, "123\n") for name in names[1:]]
    endpoint = Endpoint(Options(f"ipc://{short}/poetry"))
    with endpoint.listening():
        (short / "poetry").unlink()
        files.append(written(short / "poetry", "123\n"))
    endpoint.close()
    lock = Lock.try_for(short / "replaced")
    written(short / "new", "123\n").rename(short / "replaced")
    lock.release()
    assert [file.read_text() for file in [*files, short / "replaced"]] == ["123\n"] * 4


@pytest.mark.parametrize("address", ["tcp://*:5555", "tcp://0.0.0.0:5555", "tcp://eth0:5555"])
def test_listening_beyond_the_machine_takes_the_option_and_keys(address):
    for half in ({}, {"allow_remote": True}, {"curve_key": "a", "curve_clients": "b"}):
        with pytest.raises(DribblecastError, match="other machines"):
            Endpoint(Options(address, **half))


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
                    assert client.wait_until_ready(60 if admitted else 0.3) == admitted
            assert "connections refused" in process.stderr.readline()
            stranger = (server, *load_certificate(short / "stranger.key_secret"))
            with Client(endpoint, curve=stranger) as client:
                assert eventually(lambda: client.ping() or client.last_error["code"] == "refused")
                (short / "stranger.key").rename(short / "known/stranger.key")
                assert client.wait_until_ready(60)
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


def test_term_leaves_no_partial_file(tmp_path):
    def write():
        with replace_atomically(tmp_path / "model"):
            signal.raise_signal(signal.SIGTERM)

    assert exit_code(write, "train") == 128 + signal.SIGTERM
    assert not os.listdir(tmp_path)


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("can't start new thread")])
def test_running_out_of_memory_is_one_line(error, capsys):
    def work():
        raise error

    assert exit_code(work, "train") == 1
    assert capsys.readouterr().err == "dribblecast: error: train ran out of memory\n"


@pytest.mark.skipif(sys.platform != "linux", reason="bundles are for Linux")
def test_a_bundle_that_cannot_be_written_is_one_line_and_leaves_nothing(tmp_path):
    with_a_tiny_disk = 'ulimit -f 1; exec "$0" -m agent_bridge bundle "$1"/bundle'
    failed = subprocess.run(
        ["sh", "-c", with_a_tiny_disk, sys.executable, tmp_path],
        capture_output=True, text=True, check=False,
    )  # fmt: skip
    assert failed.returncode == 1
    assert failed.stderr.startswith("dribblecast: error: cannot write the bundle")
    assert len(failed.stderr) < 500
    assert not os.listdir(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="bundles are for Linux")
def test_a_copied_bundle_serves_without_python_a_home_or_compiling(cli, short):
    cli("bundle", short / "made")
    (bundle := short / "copied here").mkdir()
    copy = 'tar -cC "$0" . | tar -xmC "$1" && rm -r "$0"'
    subprocess.run(["sh", "-c", copy, short / "made", bundle], check=True)
    assert not list((bundle / "site").glob("[ltj][iqa][gdx]*"))  # no LightGBM, tqdm or JAX
    short.chmod(0o1777)
    (short / "link").symlink_to(bundle / "bin/with-sidecar")
    user = {"user": 65534, "group": 65534} if os.getuid() == 0 else {}
    environment = {"PATH": "/usr/bin:/bin", "HOME": "/nonexistent", "TMPDIR": str(short)}
    with Player(script=short / "link", environment=environment, cwd="/", **user) as player:
        assert player.ready().predict(RUNNING)["action"] == "dash"
        maps = Path(f"/proc/{player.sidecar()}/maps").read_text()
    assert str(Path(sys.base_prefix, "lib/python")) not in maps
    assert not list(short.glob("dribblecast-*/*/*.kernel"))
