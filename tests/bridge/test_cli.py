import io
import json
import random
import shutil
import socket
import subprocess
import sys
import threading
import zipfile

import pytest

from agent_bridge.cli.main import main
from agent_bridge.cli.output import say
from agent_bridge.errors import DribblecastError, import_extra
from agent_bridge.lab.connection import Trainer
from agent_bridge.lab.drill import run_drill
from support import DATA, DRILL, MATCH, OTHER_DRILL, PACKAGE, written


def test_from_logs_to_scores(cli, tmp_path):
    assert "dropped: relocated" in cli("dataset", DRILL, "-o", tmp_path / "rows.csv")
    cli(
        "train",
        tmp_path / "rows.csv",
        "-o",
        tmp_path / "model",
        "--config",
        "paper",
        "--limit",
        500,
    )
    assert json.loads(cli("inspect", tmp_path / "model", "--json"))["rows"] == 500
    scores = json.loads(
        cli("eval", tmp_path / "model", OTHER_DRILL, "--json", "--learn", "--skip", 997)
    )
    assert scores["rows"] == sum(sum(row.values()) for row in scores["confusion"].values()) == 1000


def test_eval_of_views(cli):
    views = DATA / "match.csv.gz"
    printed = cli("eval", "shipped", MATCH, "--team", "CyrusBase", "--views", views, "--seen")
    assert all(
        part in printed
        for part in ("kick if in reach", "recall", "calibration", "kick power", "coasting")
    )


def test_demo(cli):
    printed = cli("demo")
    errors = [
        float(line.split("|")[2])
        for line in printed.splitlines()
        if line.startswith(("| dribblecast", "| kick"))
    ]
    assert errors[0] < errors[1] / 2
    assert "rows learned: 1," in printed


def test_ping_and_replay(cli, sidecar):
    assert "ready" in cli("ping", sidecar.endpoint)
    words = (
        "replay",
        MATCH,
        "--views",
        DATA,
        "--endpoint",
        sidecar.endpoint,
        "--deadline-ms",
        1000,
        "--no-learn",
        "--json",
    )
    scores = json.loads(cli(*words))
    assert (scores["misses"], scores["learned"]) == (0, 0)
    assert scores["requests"] > scores["rows"] > 50


def test_inspect(cli):
    assert "teams: HeliosBase, CyrusBase" in cli("inspect", MATCH)
    assert "velocities: False" in cli("inspect", DATA / "binary-v1.rcg.gz")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["dataset", "missing.rcg", "-o", "a.npz"], "missing.rcg: no such file"),
        (["dataset", MATCH, "-o", "a.txt"], "must end in .npz or .csv"),
        (["dataset", DATA / "binary-v1.rcg.gz", "-o", "a.npz"], "no velocities"),
        (["dataset", DATA / "text-v4.rcg.gz", "-o", "a.npz"], "no rows"),
        (["train", MATCH, "-o", "m", "--team", "Nobody"], "found: CyrusBase, HeliosBase"),
        (["train", MATCH, "-o", "m", "--config", "fancy"], "default, paper"),
        (["train", "own.rcg.gz", "-o", "own.rcg.gz"], "would be overwritten"),
        (["eval", MATCH, MATCH], "not a model file"),
        (["eval", "nowhere", MATCH], "nowhere: No such file"),
        (["ping", "ipc://nobody"], "no sidecar answers"),
        (["ping", "5555"], "an endpoint is"),
        (["merge", "./nothing", "-o", "m"], "no saved profile"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(cli, words, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(MATCH, "own.rcg.gz")
    assert cause in cli(*words, code=1)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [MATCH.read_bytes()]


def test_a_team_name_cannot_steer_the_terminal(cli, tmp_path):
    assert "\x1b" not in cli(
        "inspect", written(tmp_path / "a.rcg", "ULG5\n(team 1 \x1b[2J B 0 0)\n")
    )


def test_a_name_that_the_terminal_cannot_show_is_escaped(monkeypatch):
    monkeypatch.setattr(sys, "stdout", terminal := io.TextIOWrapper(io.BytesIO(), "ascii"))
    say("Zoë \udce9")
    assert terminal.buffer.getvalue() == b"Zo\\xeb \\udce9\n"


def test_a_missing_extra_names_the_install_command():
    with pytest.raises(DribblecastError, match=r"pip install not_installed_anywhere"):
        import_extra("not_installed_anywhere", "plot")


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        (
            "import agent_bridge.cli.commands.serve",
            "lightgbm tqdm sklearn matplotlib threadpoolctl jax optax",
        ),
        ("from agent_bridge.cli.main import main; main(['where', 'model'])", "numpy numba"),
        ("import agent_bridge.cli.commands.ping", "numpy numba"),
        ("import bg_core", "logparse agent_bridge zmq"),
        ("import logparse", "bg_core agent_bridge zmq"),
        (f"import runpy; runpy.run_path({str(PACKAGE / 'client.py')!r})", "numpy agent_bridge"),
    ],
)
def test_each_layer_imports_only_what_it_may(code, unwanted):
    loaded = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(loaded.split()) & set(unwanted.split())


def test_the_drill_replaces_the_dribbler_every_twenty_cycles():
    """Against a scripted stand-in for the server's trainer port."""
    heard = []

    def serve(port):
        replies = {b"(init": b"(init ok)", b"(team": b"(ok team_names (team l A) (team r B-1))"}
        replies[b"(eye "] = b"(ok eye off)"
        sight = b'(see_global 1 ((b) 1 0 0 0) ((p "B-1" 10) 0 0 0 0 0 0))'
        while not (heard and heard[-1].startswith(b"(bye")):
            message, trainer = port.recvfrom(512)
            heard.append(message)
            for reply in (
                [sight, b"(think)"]
                if message.startswith((b"(eye on", b"(done"))
                else [replies.get(message[:5], b"(ok)")]
            ):
                port.sendto(reply, trainer)

    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        port.settimeout(10)
        (server := threading.Thread(target=serve, args=[port])).start()
        with Trainer(*port.getsockname()) as trainer:
            with pytest.raises(DribblecastError, match="connected: A, B-1"):
                run_drill(trainer, "C", 10, 1, random.Random(0), lambda: None)
            assert run_drill(trainer, "B-1", 10, 63, random.Random(0), lambda: None) == 3
        server.join()
    places = [
        complex(*map(float, message.split(b") ")[1].split()[:2]))
        for message in heard
        if message.startswith(b"(move")
    ]
    assert [
        0.44 < abs(player - ball) < 0.91
        for player, ball in zip(places[::2], places[1::2], strict=True)
    ] == [True] * 3


def test_inspect_names_a_dead_link_and_a_packed_recording(tmp_path, capsys):
    (tmp_path / "dead.rcg").symlink_to("nowhere")
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.write(MATCH, MATCH.name)
        archive.writestr("nine.recording", "")
    assert main(["inspect", str(tmp_path)]) == 0
    printed = capsys.readouterr()
    assert MATCH.name in printed.out
    assert "dead.rcg" in printed.err
    assert "nine.recording" in printed.err
