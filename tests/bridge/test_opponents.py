"""Choosing a model by a team's name or play, and keeping lessons by opponent."""

import contextlib
import shutil
import threading

import numpy as np
import pytest

from agent_bridge.errors import DribblecastError
from agent_bridge.model import OpponentModel
from agent_bridge.model.files import load_lessons
from agent_bridge.model.lessons import is_sequel
from agent_bridge.sidecar.library import GENERAL, Library
from agent_bridge.sidecar.profile import Profile, profile_files
from agent_bridge.sidecar.protocol import RequestError
from agent_bridge.sidecar.roster import MAX_OPPONENTS
from agent_bridge.sidecar.service import Service
from agent_bridge.streams import exact_stream, query_arguments
from sidecars import ask_directly
from support import RUNNING, written


@pytest.fixture
def library(trained):
    return Library({GENERAL: OpponentModel.untrained(), "helios": trained})


@pytest.fixture(scope="module")
def play(other_drill):
    return list(map(query_arguments, exact_stream(other_drill.take(slice(400))).queries))


@contextlib.contextmanager
def match(library, folder, synch=True):
    with contextlib.closing(Profile(str(folder))) as profile:
        yield (service := Service(library, profile, synch=synch))
        service.learn_pending()
        service.roster.close()


def teach(service, count, first=0, **keys):
    for k in range(first, first + count):
        state = [k / 10, 0, k / 10 - 1, 0, 0, 0, 0, 0, 0]
        assert ask_directly(service, op="learn", state=state, action="turn", **keys)["learned"]


def held(folder):
    """How many actions each file holds, by its subfolder."""
    return {
        str(file.parent.relative_to(folder)): int((~is_sequel(load_lessons(file))).sum())
        for file in folder.rglob("*.npz")
    }


def test_a_folder_names_its_models_by_file_and_by_their_only_team(model_file, trained, tmp_path):
    shutil.copy(model_file, tmp_path / "CYRUS.model")
    written(tmp_path / "README", "not a model")
    library = Library.load(str(tmp_path), None)
    (own_team,) = trained.about["teams"]
    assert [library.named(team) for team in ("cyrus", own_team.lower(), "x")] == [
        "cyrus", "cyrus", None,
    ]  # fmt: skip
    assert library.models[GENERAL].about["rows"] > trained.about["rows"]
    shutil.copy(model_file, tmp_path / "second.model")
    assert Library.load(str(tmp_path), None).named(own_team.lower()) is None
    shutil.copy(model_file, tmp_path / "cyrus.npz")
    with pytest.raises(DribblecastError, match="both for the team cyrus"):
        Library.load(str(tmp_path), None)


def test_a_folder_without_models_is_refused(tmp_path):
    with pytest.raises(DribblecastError, match="holds 0 models"):
        Library.load(str(tmp_path), None)


def test_the_named_model_answers_at_once_while_the_disk_is_busy(library, trained, tmp_path):
    with match(library, tmp_path, synch=False) as service:
        service.roster.disk.submit((free := threading.Event()).wait)
        reply = ask_directly(service, state=RUNNING, team="HELIOS", restarts=1, deadline_ms=1000)
        teach(service, 2)
        free.set()
        assert reply["model"] == "helios"
        assert reply["probs"] == pytest.approx(trained.predict(RUNNING, restarts=1).probs, abs=0.02)
        stats = ask_directly(service, op="stats")
    assert (stats["team"], stats["chosen_by"], stats["learned"]) == ("helios", "name", 2)
    assert held(tmp_path) == {"vs-helios": 2}


@pytest.mark.parametrize(("keys", "folder"), [({}, "like-helios"), ({"team": "new"}, "vs-new")])
def test_the_best_fit_takes_over_with_all_lessons(library, play, tmp_path, keys, folder):
    with match(library, tmp_path) as service:
        chosen = [ask_directly(service, **query, **keys)["model"] for query in play[:3]]
        ask_directly(service, op="save")
        chosen += [ask_directly(service, **query, **keys)["model"] for query in play[3:]]
        stats = ask_directly(service, op="stats")
    assert (chosen[0], set(chosen[200:]), stats["chosen_by"]) == (GENERAL, {"helios"}, "fit")
    assert held(tmp_path) == {folder: stats["learned"]}
    assert stats["learned"] == stats["labelled"]


def test_lessons_are_kept_by_opponent(trained, tmp_path):
    library = Library({GENERAL: trained})
    with match(library, tmp_path) as service:
        teach(service, 2, client=b"a", team="A")
        teach(service, 3, client=b"b", team="../B")
        teach(service, 4, client=b"c")
    assert held(tmp_path) == {"vs-a": 2, "vs-..%2Fb": 3, ".": 4}
    with match(library, tmp_path) as service:
        teach(service, 1, first=9)
        ask_directly(service, op="save")
        teach(service, 1, first=10, team="a")  # the name comes late, and takes the lesson along
        assert ask_directly(service, op="stats")["nodes"] == trained.nodes + 4
    assert held(tmp_path) == {"vs-a": 4, "vs-..%2Fb": 3, ".": 4}
    assert profile_files(str(tmp_path), "A") == [tmp_path / "vs-a/sidecar-1.npz"]
    with pytest.raises(DribblecastError, match="several opponents"):
        profile_files(str(tmp_path))


def test_an_opponent_who_makes_room_is_saved_and_can_return(trained, tmp_path):
    with match(Library({GENERAL: trained}), tmp_path) as service:
        for number in range(MAX_OPPONENTS + 1):
            teach(service, 1, client=b"%d" % number, team=str(number))
        teach(service, 1, first=1, client=b"0")
    assert held(tmp_path) == {f"vs-{k}": 1 + (k == 0) for k in range(MAX_OPPONENTS + 1)}


def test_a_damaged_file_met_during_play_is_named_and_left_alone(library, tmp_path, capfd):
    (tmp_path / "vs-a").mkdir()
    damaged = written(tmp_path / "vs-a/sidecar-1.npz", "half a file")
    with pytest.raises(RequestError, match="left as it is"), match(library, tmp_path) as service:
        teach(service, 1, team="a")
    assert damaged.read_text() == "half a file"
    assert "sidecar-1.npz: damaged" in capfd.readouterr().err


def test_in_a_test_run_equal_requests_get_equal_answers(library, play, trained):
    def answers(pause_every):
        service = Service(Library({n: m.twin() for n, m in library.models.items()}), synch=True)
        for k, query in enumerate(play):
            if k % pause_every == 0:
                service.learn_pending()
            yield ask_directly(service, b"%d" % (k // 50 % 2), **query, deadline_ms=0)["probs"]

    assert np.array_equal(*([list(p.values()) for p in answers(every)] for every in (1, 999)))
