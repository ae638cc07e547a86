"""Both adapters on the same scenes, each against a stand-in for its library."""

import enum
import os
import re
import subprocess
from dataclasses import dataclass, replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from agent_bridge.adapters import pyrus2d
from agent_bridge.client import Client
from support import PACKAGE, program

HERE = Path(__file__).parent
SHOWN = ("state", "ages", "defender", "defender_type", "teammates", "opponents", "reach")
ViewWidth = enum.Enum("ViewWidth", "NARROW NORMAL")


@dataclass(frozen=True)
class Scene:
    """Their 10 has the ball, and our 6, who asks, is before him. Players are (x, y, unum, age)."""

    me: tuple = (-5, 1, 6)
    ball: tuple = (-0.6, 0, -0.5, 0)
    mates: tuple = ((3, 0, 7, 0),)
    rivals: tuple = ((0, 0, 10, 0), (-6, 14, 11, 1))
    race: tuple = (5, 1)
    """The cycles that our side and theirs need to reach the ball."""
    playing: bool = True
    fullstate: bool = False


@pytest.fixture(scope="module")
def librcsc(tmp_path_factory):
    folder = tmp_path_factory.mktemp("librcsc")
    header = (PACKAGE / "include/dribblecast/librcsc.hpp").read_text()
    for name in re.findall(r"#include <(rcsc/.*)>", header):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text('#include "rcsc_stand_in.h"\n')
    includes = [f"-I{path}" for path in (folder, HERE, PACKAGE / "include")]
    flags = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-o", folder / "driver", "-lzmq"]
    subprocess.run([program("g++"), HERE / "librcsc_driver.cpp", *includes, *flags], check=True)

    def run(scene):
        players = [(1, *p) for p in scene.mates] + [(0, *p) for p in scene.rivals]
        head = int(scene.playing), int(scene.fullstate), *scene.race, *scene.ball, *scene.me
        text = " ".join(str(number) for part in (head, *players) for number in part)
        environment = {**os.environ, "DRIBBLECAST_ENDPOINT": f"ipc://{folder}/absent"}
        output = subprocess.check_output(folder / "driver", input=text, text=True, env=environment)
        lines = map(str.split, output.splitlines())
        return {name: [float(word) for word in words] for name, *words in lines}

    return run


def getters(**values):
    """An object as Pyrus2D has them, with a method for each value."""
    return SimpleNamespace(**{name: lambda *_, v=value: v for name, value in values.items()})


class Angle(float):
    def degree(self):
        return float(self)


def pyrus_agent(scene, side, said):
    sign = -1 if scene.fullstate and side == "RIGHT" else 1
    kind = getters(player_decay=0.45, inertia_moment=6.25, kickable_area=1.1)

    def thing(x, y, unum=-1, age=0, vx=0, vy=0):
        counts = ("pos", "seen_pos", "vel", "seen_vel", "body", "face")
        return getters(
            pos=getters(x=sign * x, y=sign * y), vel=getters(x=sign * vx, y=sign * vy), unum=unum,
            body=Angle(90 - 90 * sign), neck=Angle(0), goalie=unum == 1, player_type=kind,
            gap=np.hypot(x - scene.ball[0], y - scene.ball[1]), view_width=ViewWidth.NORMAL,
            is_ghost=False, is_tackling=False, kick=False, pos_valid=True, dash_rate=0.005,
            get_safety_dash_power=99, **{f"{name}_count": age for name in counts},
        )  # fmt: skip

    def within(players, most):
        return min((p for p in players if p.gap() < most), key=lambda p: p.gap(), default=None)

    me, (ours, theirs) = thing(*scene.me), scene.race
    me.is_kickable = lambda: me.gap() < 1.1
    mates, rivals = ([thing(*p) for p in team] for team in (scene.mates, scene.rivals))
    wm = getters(
        self=me, ball=thing(*scene.ball[:2], -1, 0, *scene.ball[2:]), teammates=mates,
        opponents=rivals, our_side=SimpleNamespace(name=side), time=getters(cycle=77),
        game_mode=getters(type=SimpleNamespace(name="PlayOn" if scene.playing else "KickIn_Left")),
        kickable_teammate=within(mates, 1.1), kickable_opponent=within(rivals, 1.1),
        get_opponent_nearest_to_ball=within(rivals, 1000), their_team_name="Them",
        intercept_table=getters(
            self_reach_cycle=ours, teammate_reach_cycle=ours, opponent_reach_cycle=theirs
        ),
    )  # fmt: skip
    next_step = getters(queued_next_self_pos=me.pos(), queued_next_self_body=me.body())
    agent = getters(world=wm, real_world=None if scene.fullstate else wm, effector=next_step)

    def say(**values):
        said.update({name: [value] for name, value in values.items()})
        return True

    agent.do_dash = lambda power, way=0: say(dash=power, way=way)
    agent.do_turn = lambda moment: say(turn=moment)
    agent.do_turn_neck = lambda moment: say(neck=moment)
    agent.do_change_view = lambda width: say(narrow=int(width is ViewWidth.NARROW))
    agent.set_neck_action = agent.set_view_action = lambda action: action.execute(agent)
    return agent


def pyrus(scene, side="LEFT"):
    agent = pyrus_agent(scene, side, said := {})
    if (query := pyrus2d.query_of(agent)) is None:
        return {}
    reply = {}
    if "defender" in query:
        reply["advice"] = {"command": "dash", "power": 100, "direction": 45, "chance": 0.7}
    if "horizon" in query:
        reply["receivers"] = [0.15] * len(query["opponents"])
    assert pyrus2d.carry_out(agent, query, reply) == bool(said)
    return said | {key: np.ravel(query[key]).tolist() for key in SHOWN if key in query}


@pytest.fixture(params=["librcsc", "pyrus2d"])
def adapter(request):
    return request.getfixturevalue("librcsc") if request.param == "librcsc" else pyrus


def test_the_player_before_the_ball_contests_it_and_keeps_it_in_sight(adapter):
    did = adapter(Scene())
    assert did["state"] == pytest.approx([0, 0, -0.6, 0, 0, 0, -0.5, 0, 0])
    assert did["defender"] == [-5, 1, 0, 0, 0]
    assert did["defender_type"] == [0.005, 0.45, 6.25, 1.1]
    assert (did["teammates"], did["opponents"]) == ([3, 0, 7, 0], [-6, 14, 11, 1])
    assert (did["dash"], did["way"], did["narrow"]) == ([99], [45], [1])
    assert did["neck"] == pytest.approx([-12.85], abs=0.01)
    assert "reach" not in did


@pytest.mark.parametrize(
    "change",
    [
        {"playing": False},
        {"mates": ((-1, 0.5, 7, 0),)},
        {"me": (-1.2, 0, 6)},
        {"ball": (-3, 0, -0.5, 0), "race": (1, 4)},
        {"ball": (3, 3, -1.4, -1.4), "mates": ()},
        {"ball": (0, -7, 0, -1)},
        {"me": (-30, 0, 6)},
    ],
    ids=["stopped", "ours", "mine", "we are first", "a pass", "loose", "far"],
)
def test_nothing_is_asked_unless_an_opponent_nearby_has_the_ball(adapter, change):
    assert adapter(Scene(**change)) == {}


def test_one_field_player_contests_and_the_nearest_other_covers(adapter):
    team = [(-4, 0, 1), (-5, 1, 6), (-9, 13, 3), (-12, 12, 2)]
    goalie, contester, coverer, spare = (
        adapter(Scene(me=me, mates=tuple((*p, 0) for p in team if p != me))) for me in team
    )
    assert ["defender" in did for did in (goalie, contester, coverer)] == [False, True, False]
    assert coverer["dash"] == [99] and "narrow" not in coverer
    assert "dash" not in goalie and spare == {}


def test_the_adapters_agree_on_random_scenes(librcsc):
    rng = np.random.default_rng(0)
    for _ in range(40):
        mates, rivals = (
            tuple((*rng.integers(-15, 15, 2) + rng.random(2).round(2), n + 2, rng.integers(14))
                  for n in range(count))
            for count in (rng.integers(4), rng.integers(13))
        )  # fmt: skip
        scene = Scene((*rng.uniform(-12, 12, 2).round(2), 6), mates=mates)
        scene = replace(scene, rivals=((0, 0, 10, 0), *rivals), fullstate=rng.random() < 0.5)
        expected = {name: pytest.approx(values, abs=0.01) for name, values in pyrus(scene).items()}
        assert librcsc(scene) == expected


@pytest.mark.parametrize("me", [(-5, 1, 6), (-9, 9, 6)])
def test_pyrus2d_fullstate_on_the_right_is_turned(me):
    scene = Scene(me=me, mates=((-8, 0, 7, 0),), fullstate=True)
    left = {name: pytest.approx(values) for name, values in pyrus(scene).items()}
    assert "neck" in left and pyrus(scene, "RIGHT") == left


def test_a_sidecar_accepts_what_pyrus2d_asks(sidecar):
    with Client(sidecar.endpoint, timeout_ms=10_000) as client:
        for scene in (Scene(), Scene(me=(-9, 13, 3)), Scene(fullstate=True)):
            query = pyrus2d.query_of(pyrus_agent(scene, "LEFT", {}))
            assert client.predict(**query, learn=False), client.last_error
        assert not pyrus2d.defend(client, pyrus_agent(Scene(playing=False), "LEFT", {}))
