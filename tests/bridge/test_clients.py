"""The C++ and the Python client, against real sidecars and scripted ones."""

import contextlib
import os
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import msgpack
import pytest
import zmq

from agent_bridge.client import Client
from agent_bridge.sidecar import protocol
from agent_bridge.sidecar.spawn import running_sidecar
from support import PACKAGE, RUNNING, missing, program

LONG = 60_000
DASH = {"power": 100, "direction": 0}
PATH = [[1, 2], [3, 4]]
REPLY = {
    "ok": True, "action": "dash", "probs": {"kick": 0, "dash": 1, "turn": 0}, "params": DASH,
    "restarts": 1, "dribbling": True, "next_player": [0, 0], "next_ball": [0, 0],
    "all_params": {"kick": {"power": 30, "direction": 5}, "dash": DASH, "turn": {"moment": -40}},
    "scenarios": [{"p": 1.0, "kind": "pass", "ball": PATH, "player": PATH}],
    "release": 0.25, "receivers": [0.125, 0.875],
    "advice": {"command": "tackle", "direction": 45, "chance": 0.5},
    "warning": {"code": "radians", "message": "send degrees"},
}  # fmt: skip


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    build, cmake = tmp_path_factory.mktemp("cpp"), program("cmake")
    source, include = Path(__file__).parent / "cpp", f"-Ddribblecast_DIR={PACKAGE / 'include'}"
    if subprocess.run([cmake, "-S", source, "-B", build, include], check=False).returncode:
        missing("g++, libzmq3-dev and libmsgpack-cxx-dev")
    subprocess.run([cmake, "--build", build], check=True)
    return build / "driver"


@pytest.fixture
def endpoint():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield f"ipc://{folder}/s"


@contextlib.contextmanager
def talking(driver, endpoint, *keys):
    environment = {**os.environ, "DRIBBLECAST_ENDPOINT": endpoint}
    with subprocess.Popen(
        [driver, *keys], env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as process:

        def call(line):
            print(line, file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield call
    assert process.returncode == 0


@contextlib.contextmanager
def scripted(endpoint, delay_s=0.0, secret_key=None):
    """Gives `REPLY` to everything. Yields its endpoint, and the requests that came."""
    requests, done = [], threading.Event()

    def answer():
        while not done.is_set():
            if router.poll(10):
                client, body = router.recv_multipart()
                requests.append(msgpack.unpackb(body))
                time.sleep(delay_s)
                router.send_multipart([client, msgpack.packb({**REPLY, "id": requests[-1]["id"]})])

    with zmq.Context() as context, context.socket(zmq.ROUTER) as router:
        router.linger = 0
        if secret_key:
            router.curve_secretkey, router.curve_server = secret_key, True
        router.bind(endpoint)
        bound = router.last_endpoint.decode()
        (thread := threading.Thread(target=answer)).start()
        try:
            yield bound, requests
        finally:
            done.set()
            thread.join()


def comes_to(attempt):
    return any(attempt() or time.sleep(0.02) for _ in range(3000))


def test_it_gets_what_the_python_client_gets(driver, sidecar, monkeypatch):
    monkeypatch.setenv("DRIBBLECAST_SYNCH", "1")
    with talking(driver, sidecar.endpoint) as call, Client(sidecar.endpoint) as client:
        view = {"ages": [0] * 6, "observer": [0, 0], "kicked": True}
        own = client.predict(RUNNING, restarts=7, cycle=1, unum=9, **view)
        action, *numbers = call("predict 7 5").rstrip("|").split()
        assert action == own["action"]
        assert list(map(float, numbers)) == pytest.approx(
            [7, own["probs"][action], own["params"]["power"], own["next_ball"][0]], rel=0.02
        )
        assert call("predict 0 5").startswith("|bad_request: restarts")
        assert call("collect 0 5") == "|no_request"
        assert call("forget 0 0") == "|"
        assert call("similar 4 5") == "4 match|"
        assert call("learn 1 5") == "1|"
        assert [call("send 3 0"), call("send 5 0")] == ["1|", "1|"]
        assert call("collect 0 0").startswith("dash 5 ")


def test_it_carries_every_key_and_tells_of_a_warning_once(driver, endpoint, capfd, monkeypatch):
    monkeypatch.setenv("DRIBBLECAST_SYNCH", "1")
    with scripted(endpoint) as (_, requests), talking(driver, endpoint) as call:
        for _ in range(2):
            assert call("everything 1 5") == "30 -40 1 pass 3 4 0.25 0.875 tackle 45 0.5 radians|"
    request = requests[0]
    assert protocol.decode(protocol.encode(request)).op == "predict"
    assert len(request) == 22
    assert request["opponents"] == [[5, 6, -1, 0], [7, 8, 11, 1000]]
    assert (request["team"], request["defender"]) == ("CYRUS", [1, 2, 0.25, 0, 90])
    assert capfd.readouterr().err == "dribblecast: warning: radians: send degrees\n"


def test_python_tells_of_a_warning_once(endpoint, caplog):
    with scripted(endpoint), Client(endpoint, LONG, connect_ms=LONG) as client:
        assert [client.predict(RUNNING)["warning"] for _ in range(2)] == [REPLY["warning"]] * 2
    assert client.warnings == {"radians": "send degrees"}
    assert caplog.messages == ["dribblecast: warning: radians: send degrees"]


def test_in_a_test_run_both_wait_for_a_slow_answer(driver, endpoint, monkeypatch):
    monkeypatch.setenv("DRIBBLECAST_SYNCH", "1")
    with scripted(endpoint, 0.05), talking(driver, endpoint) as call, Client(endpoint, 1) as client:
        assert call("predict 1 1").startswith("dash")
        assert client.send(RUNNING)
        assert client.collect()["action"] == "dash"


def test_a_test_run_waits_only_once_for_a_sidecar_that_never_comes(endpoint, monkeypatch):
    monkeypatch.setenv("DRIBBLECAST_SYNCH", "1")
    with Client(endpoint, connect_ms=0) as client:
        waits = []
        monkeypatch.setattr(zmq.Socket, "poll", lambda *arguments: waits.append(arguments))
        assert [client.predict(RUNNING) for _ in range(3)] == [None] * 3
    assert len(waits) == 1


def test_the_clock_is_not_sent_through_what_may_be_a_tunnel(driver, endpoint):
    for address, sent in ((endpoint, True), ("tcp://127.0.0.1:*", False)):
        with (
            scripted(address) as (bound, requests),
            talking(driver, bound) as call,
            Client(bound, connect_ms=LONG) as client,
        ):
            assert client.ping(LONG)
            assert comes_to(lambda: call(f"ping 0 {LONG}") == "1|")
        assert {"sent_ns" in request for request in requests} == {sent}


def test_both_name_a_refusal_and_come_back_after_it(driver, endpoint):
    with talking(driver, endpoint) as call, Client(endpoint, connect_ms=0) as client:
        with scripted(endpoint, secret_key=zmq.curve_keypair()[1]):
            assert comes_to(lambda: call("ping 0 5") == "0|refused")
            assert comes_to(lambda: not client.ping() and client.last_error["code"] == "refused")
        with scripted(endpoint):
            assert comes_to(lambda: call(f"ping 0 {LONG}") == "1|")
            assert client.wait_until_ready(60)
            assert client.last_error is None


def test_it_outlives_an_absent_a_hung_and_a_killed_sidecar(driver, model_file, endpoint):
    with talking(driver, endpoint) as call:
        assert call("predict 1 1000") == "|absent"
        for _ in range(2):
            with running_sidecar(model_file, endpoint=endpoint) as sidecar:
                assert comes_to(lambda: call("ping 0 1000") == "1|")
                sidecar.process.send_signal(signal.SIGSTOP)
                os.waitid(os.P_PID, sidecar.process.pid, os.WSTOPPED)
                assert call("predict 3 20") == "|timeout"
                sidecar.process.send_signal(signal.SIGCONT)
                assert call(f"predict 5 {LONG}").startswith("dash 5 ")
                sidecar.process.kill()


def test_exit_in_a_signal_handler_does_not_hang(driver, endpoint):
    environment = {**os.environ, "DRIBBLECAST_ENDPOINT": endpoint}
    with scripted(endpoint):
        for micros in range(50, 3000, 30):
            line = f"exit {micros} 0\n".encode()
            ended = subprocess.run(driver, env=environment, input=line, timeout=20, check=False)
            assert ended.returncode == 0
