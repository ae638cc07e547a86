"""A real sidecar, asked through a plain REQ socket and through the client."""

from typing import get_args

import msgpack
import numpy as np
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from agent_bridge.client import Client
from agent_bridge.evaluation.replay import replay
from agent_bridge.sidecar import protocol
from agent_bridge.sidecar.library import GENERAL, Library
from agent_bridge.sidecar.service import MAX_CLIENTS, Service
from agent_bridge.streams import exact_stream, query_arguments
from bg_core.simd import clock_ns
from logparse import make_physics, step
from logparse.physics.state import TURN
from sidecars import ask_directly
from support import DATA, RUNNING

PREDICT = {"op": "predict", "state": RUNNING, "synch": True}


@pytest.fixture(autouse=True)
def synch(monkeypatch):
    """Clients wait for each answer, however busy the machine is."""
    monkeypatch.setenv("DRIBBLECAST_SYNCH", "1")


@pytest.fixture
def ask(sidecar):
    with zmq.Context() as context, context.socket(zmq.REQ) as socket:
        socket.linger, socket.rcvtimeo = 0, 60_000
        socket.connect(sidecar.endpoint)

        def exchange(request):
            socket.send(request if isinstance(request, bytes) else msgpack.packb(request))
            return msgpack.unpackb(socket.recv())

        yield exchange


def test_a_prediction(ask):
    reply = ask(
        {
            **PREDICT,
            "id": "a",
            "exact": True,
            "restarts": 9,
            "cases": 2,
            "ages": None,
        }
    )
    assert (reply["ok"], reply["id"], reply["action"], reply["restarts"], reply["dribbling"]) == (
        True,
        "a",
        "dash",
        9,
        True,
    )
    assert reply["params"] == pytest.approx({"power": 100, "direction": 0}, abs=10)
    assert reply["next_player"] + reply["next_ball"] == pytest.approx([9.05, 5, 7.4, 5], abs=0.1)
    assert [len(case["state"]) for case in reply["cases"]] == [9, 9]
    assert not ask({**PREDICT, "state": [0, 0, 30, 0, 0, 0, 0, 0, 0]})["dribbling"]


def test_a_stream_is_labelled_and_learned_unless_told_not_to(sidecar, other_drill, ask):
    streams, nodes = [exact_stream(other_drill.take(slice(500)))], ask({"op": "stats"})["nodes"]
    frozen, learning = (
        replay(sidecar.endpoint, streams, timeout_ms=1000, learn=learn) for learn in (False, True)
    )
    assert frozen.labels == learning.labels
    assert (
        learning.labels["right"]
        == learning.labels["labelled"]
        >= 0.98 * learning.labels["consecutive"]
        > 400
    )
    assert (frozen.learned, learning.learned) == (0, learning.labels["labelled"])
    assert ask({"op": "stats"})["nodes"] == nodes + 2 * learning.learned  # also as views


def test_learn(ask):
    state = [-20, 3, -21, 3, 0, 0, 0, 0, 0]
    turned = step(state, TURN, 0, 90, make_physics()[0]).tolist()
    before = ask({"op": "stats"})["learned"]
    assert (
        ask({"op": "learn", "state": state, "next_state": turned, "exact": True})["action"]
        == "turn"
    )
    assert ask({"op": "learn", "state": state, "action": "kick"})["learned"]
    assert not ask({"op": "learn", "state": state, "next_state": state, "exact": True})["learned"]
    assert ask({"op": "stats"})["learned"] == before + 2


def test_a_stale_request_is_shed_and_counted(ask):
    before = ask({"op": "stats"})["misses"]
    stale = {**PREDICT, "synch": False, "sent_ns": clock_ns() - 10**8}
    assert ask(stale)["error"]["code"] == "late"
    assert ask({"op": "stats"})["misses"] == before + 1


def test_the_deadline_cuts_the_search_short_except_in_a_test_run(ask):
    request = {**PREDICT, "restarts": 20_000, "deadline_ms": 0}
    assert ask({**request, "sent_ns": clock_ns() - 10**8})["restarts"] == 20_000
    assert ask({**request, "synch": False})["restarts"] == 1


@pytest.mark.parametrize(
    ("request_", "code", "cause"),
    [
        (b"\xc1", "bad_encoding", "msgpack"),
        (b"\x91" * 3000, "bad_encoding", "msgpack"),
        (bytes(5000), "too_large", "4096"),
        ([1], "bad_encoding", "list"),
        ({"op": "dance"}, "unknown_op", "predict"),
        ({"op": "predict"}, "bad_request", "state is missing"),
        ({**PREDICT, "state": [True] * 9}, "bad_request", "9 numbers"),
        ({**PREDICT, "state": [float("nan")] * 9}, "bad_request", "impossible"),
        ({**PREDICT, "ages": [0, float("nan"), 0, 0, 0, 0]}, "bad_request", "ages"),
        ({**PREDICT, "deadline": 3}, "bad_request", "unknown key 'deadline'"),
        ({**PREDICT, "teammates": [[0, 0, 2, 0]] * 12}, "bad_request", "up to 11"),
        ({**PREDICT, "opponents": [[0, float("nan"), 2, 0]]}, "bad_request", "opponents"),
        ({**PREDICT, "opponents": [[0, 0, 12, 0]]}, "bad_request", "unum from -1 to 11"),
        ({**PREDICT, "opponents": [bytes(4)]}, "bad_request", "opponents"),
        ({**PREDICT, "horizon": 21}, "bad_request", "from 1 to 20"),
        ({**PREDICT, "defender": [0, 0]}, "bad_request", "x, y, vx, vy, body"),
        ({**PREDICT, "defender_type": [0.006, 1, 5, 1]}, "bad_request", "below 1"),
        ({**PREDICT, "team": "x" * 65}, "bad_request", "64 bytes"),
        ({"op": "learn", "state": RUNNING}, "bad_request", "next_state or an action"),
        ({"op": "save"}, "unavailable", "--profile"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_its_cause(ask, request_, code, cause):
    reply = ask(request_)
    assert (reply["ok"], reply["id"], reply["error"]["code"]) == (False, None, code)
    assert cause in reply["error"]["message"]


@pytest.mark.parametrize(
    "wrong", [{"unum": 12}, {"nonsense": 1}, {"action": "jump"}, {"state": None}, {"op": None}]
)
def test_a_refusal_carries_the_requests_id(ask, wrong):
    reply = ask({**PREDICT, "id": b"mine", **wrong})
    assert (reply["ok"], reply["id"]) == (False, b"mine")
    assert next(iter(wrong)) in reply["error"]["message"]


values = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**63) | st.floats() | st.text(max_size=9),
    lambda inner: st.lists(inner, max_size=9),
)


@given(
    st.sampled_from(get_args(protocol.Op)),
    st.dictionaries(st.sampled_from(protocol.Request.__struct_fields__), values, max_size=3),
)
def test_no_request_is_an_internal_error(ask, op, fields):
    reply = ask({"op": op, "state": RUNNING, "frame": [[0, 0]] * 23, **fields})
    assert reply["ok"] or reply["error"]["code"] != "internal"


def test_malformed_requests_teach_nothing(ask, sidecar):
    before = ask({"op": "stats"})["nodes"]
    lesson = {"op": "learn", "state": RUNNING, "action": "kick"}
    packed = msgpack.packb(lesson)
    malformed = [packed[:cut] for cut in range(len(packed))] + [packed + b"x", packed * 200]
    for key in ("op", "state", "action", "exact", "ages", "observer", "unum", "nonsense"):
        wrong = ("x", b"x", [], {}, [[1]], float("nan"), -5, 2**63, [1e9] * 9, [float("nan")] * 9)
        malformed += [{**lesson, key: value} for value in wrong]
    assert not any(ask(request)["ok"] for request in malformed)
    with zmq.Context() as context, context.socket(zmq.DEALER) as rude:
        rude.linger = 500
        rude.connect(sidecar.endpoint)
        rude.send_multipart([b"x"] * 50)
        rude.send(bytes(2 << 20))
    assert ask({"op": "stats"})["nodes"] == before


def test_vanished_clients_are_forgotten(trained):
    service = Service(Library({GENERAL: trained}))
    for client in range(MAX_CLIENTS + 50):
        ask_directly(service, b"%d" % client, **PREDICT, cycle=1)
    assert service.stats()["clients"] == MAX_CLIENTS


def test_the_running_error_is_that_of_the_answers_given(trained, other_drill):
    service, wrong, last = Service(Library({GENERAL: trained}), synch=True), [], None
    for query in exact_stream(other_drill.take(slice(400))).queries:
        reply = ask_directly(service, **query_arguments(query))
        if "previous_action" in reply:
            wrong.append(reply["previous_action"] != last)
        last = reply["action"]
    stats = service.stats()
    assert stats["scored"] == len(wrong) > 300
    assert stats["running_error"] == sum(wrong) / len(wrong) > 0


def test_a_wrong_convention_is_told_to_the_client_the_log_and_stats(trained, other_drill, capfd):
    service = Service(Library({GENERAL: trained}), synch=True)
    queries = exact_stream(other_drill.take(slice(300))).queries
    queries["state"][:, 8] = np.radians(queries["state"][:, 8])
    replies = [ask_directly(service, **query_arguments(query)) for query in queries]
    assert replies[-1]["warning"]["code"] == "radians"
    stats = ask_directly(service, op="stats")
    assert (stats["learned"], "radians" in stats["warnings"]) == (0, True)
    assert stats["not_learned"]["radians"] > 200
    assert capfd.readouterr().err.count("code=radians") == 1


def test_a_fault_in_taught_transitions_is_logged_and_taken_back_off_the_serving_thread(
    trained, capfd, monkeypatch
):
    monkeypatch.setattr(type(trained), "forget", lambda *_: pytest.fail("it stalls the answers"))
    service = Service(Library({GENERAL: trained}), synch=True)
    in_radians = [10, 5, 8, 5, -0.35, 0, -0.6, 0, np.pi]
    for step_ in range(30):
        in_radians[1] = in_radians[3] = step_ / 10
        reply = ask_directly(service, op="learn", state=in_radians, action="dash", exact=True)
    stats = ask_directly(service, op="stats")
    assert reply["warning"]["code"] in stats["warnings"]
    assert stats["not_learned"]["taken_back"] > 0
    assert (stats["learned"], stats["nodes"]) == (0, trained.nodes)
    assert capfd.readouterr().err.count("client warned") == 1


def test_another_machines_clock_sheds_nothing(ask):
    for sent_ns in (0, clock_ns() + 10**12):
        assert ask({**PREDICT, "synch": False, "sent_ns": sent_ns})["ok"]


def test_similar(sidecar, situations):
    frame = situations.frames[200].tolist()
    frame[5] = None
    with Client(sidecar.endpoint) as client:
        best = client.similar(frame, 1000, count=3, range=2)["cases"][0]
    assert (best["source"], best["time_s"], best["distance"]) == ("match", situations.times[200], 0)
    assert best["frame"][7] == pytest.approx(frame[7], abs=1e-3)


def test_send_now_and_collect_later(sidecar):
    with Client(sidecar.endpoint) as client:
        assert client.send(RUNNING, restarts=3, deadline_ms=1000)
        assert client.send(RUNNING, restarts=5, deadline_ms=1000)
        assert client.collect(1000)["restarts"] == 5
        assert (client.collect(10), client.last_error["code"]) == (None, "no_request")
        assert client.predict([1, 2], timeout_ms=1000) is None
        assert client.last_error["code"] == "bad_request"


def test_a_forecast_and_advice_come_with_every_key():
    service = Service(Library.load(None, None), synch=True)
    scene = {"teammates": [[0, 0, 2, 0]], "opponents": [[0, 9, 7, 0], [3, -9, -1, 2]], "reach": 1.1}
    reply = ask_directly(
        service, state=RUNNING, horizon=4, scenarios=3, defender=[5, 5, 0, 0, 0], **scene
    )
    assert sum(scenario["p"] for scenario in reply["scenarios"]) == pytest.approx(1, abs=1e-3)
    assert {len(scenario["ball"]) for scenario in reply["scenarios"]} == {4}
    assert (len(reply["scenarios"]) <= 3, len(reply["receivers"])) == (True, 2)
    assert reply["advice"]["command"] in ("dash", "turn", "tackle")
    assert reply["all_params"][reply["action"]] == reply["params"]
    assert msgpack.unpackb(protocol.encode(reply)).keys() == reply.keys()


@pytest.mark.parametrize(
    ("keys", "code"),
    [({"horizon": 5}, "no_forecast"), ({"defender": [5, 5, 0, 0, 0]}, "no_advice")],
)
def test_a_model_of_format_1_predicts_and_says_what_it_cannot_give(keys, code):
    service = Service(Library.load(str(DATA / "v1" / "default.npz"), None), synch=True)
    reply = ask_directly(service, state=RUNNING, **keys)
    assert (reply["action"], reply["warning"]["code"]) == ("dash", code)
