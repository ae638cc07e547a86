"""Players that are started through `with-sidecar`: the warm parent, healing, and their places."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar.locks import is_running
from agent_bridge.sidecar.places import claim_place
from sidecars import PATIENT, SCRIPTS, TEAM, Player, eventually, teach
from support import RUNNING, written

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are found in /proc")


def parent_of(process):
    return int(Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[1])


def killed(process):
    os.kill(process, signal.SIGKILL)
    return eventually(lambda: not is_running(process))


def test_sidecars_share_a_parent_but_no_lessons_and_outlive_it_and_heal(model_file, tmp_path):
    options = model_file, "--profile", tmp_path
    with Player(*options) as first, Player(*options) as second:
        (parent,) = {parent_of(parent_of(player.sidecar())) for player in (first, second)}
        untaught = teach(second.endpoint, 0)["nodes"]
        assert teach(first.endpoint, 3)["nodes"] == untaught + 3
        assert teach(second.endpoint, 0)["nodes"] == untaught
        assert first.client.save(PATIENT)["path"] == str(tmp_path / "sidecar-1.npz")

        assert killed(parent)
        assert killed(first.sidecar())
        assert first.ready().stats(PATIENT)["nodes"] == untaught + 3
        assert killed(parent_of(second.sidecar()))
        assert second.client.predict(RUNNING)["action"] == "dash"

        with Player(*options, "--player", "7") as third:
            assert third.ready().save(PATIENT)["path"] == str(tmp_path / "sidecar-7.npz")
            parent = parent_of(parent_of(third.sidecar()))
        assert eventually(lambda: not is_running(parent))


def test_in_a_test_run_the_player_waits_and_stop_sidecars_ends_all(model_file, monkeypatch):
    monkeypatch.setenv("DRIBBLECAST_SYNCH", "1")
    with Player(model_file) as player:
        assert player.socket.is_socket()
        subprocess.run([SCRIPTS / "stop-sidecars"], env={**os.environ, **TEAM}, check=True)
        assert eventually(lambda: not any(player.socket.parent.iterdir()))


@pytest.mark.parametrize("synch", ["0", "1"])
@pytest.mark.parametrize("fault", ["no command", "bad option", "bad model"])
def test_nothing_keeps_the_player_from_starting(fault, synch, tmp_path):
    (tmp_path / "link").symlink_to(SCRIPTS / "with-sidecar")
    environment = {**os.environ, **TEAM, "DRIBBLECAST_SYNCH": synch, "team": "played"}
    if fault == "no command":
        environment["DRIBBLECAST"] = "/absent"
    option = "--absent" if fault == "bad option" else tmp_path / "absent"
    command = [tmp_path / "link", option, "--", "printenv", "team"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "played\n"
    assert "absent" in done.stderr or (fault, synch) == ("bad model", "0")


@pytest.fixture
def players():
    started = [subprocess.Popen(["cat"], stdin=subprocess.PIPE) for _ in range(5)]
    yield [process.pid for process in started]
    for process in started:
        process.communicate()


@pytest.mark.parametrize("order", [(4, 3, 2, 1, 0), (2, 0, 4, 1, 3), (0, 1, 2, 3, 4)])
def test_places_follow_the_order_of_starting_however_sidecars_race(players, order, tmp_path):
    written(tmp_path / "other.ticket", f"{os.getpid()} another profile")
    for player in players:
        written(tmp_path / f"{player}.ticket", f"{player} ours")
    claims = {k: claim_place(tmp_path, None, players[k], tmp_path / str(players[k])) for k in order}
    assert [claims[k][0] for k in range(5)] == [1, 2, 3, 4, 5]
    with pytest.raises(DribblecastError, match="another sidecar is player 3"):
        claim_place(tmp_path, 3, None, None)
    for _, lock in claims.values():
        lock.release()


def test_a_place_is_awaited_from_the_last_matchs_sidecar(tmp_path, monkeypatch):
    with subprocess.Popen(["true"]) as ended:
        _, leaving = claim_place(tmp_path, None, ended.pid, None)
    monkeypatch.setattr("time.sleep", lambda _: leaving.release())
    place, lock = claim_place(tmp_path, None, None, None)
    lock.release()
    assert place == 1
