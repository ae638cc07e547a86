"""From a track to what the three networks make of it.

`receiver` scores each team-mate. `situation` reads the dribbler, the scene and the likely passes.
`paths` then reads that and one option, and draws its branches.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.model.features import FEATURES, NAMES, describe
from agent_bridge.model.forecast import paths as p
from agent_bridge.model.forecast.jit import kernel
from agent_bridge.model.forecast.lanes import DEFENDERS, mirror_of, place_defenders
from agent_bridge.model.forecast.passes import OPTION, OPTION_NAMES, write_option
from agent_bridge.model.forecast.situation import SITUATION, SITUATION_NAMES, write_situation
from agent_bridge.model.network import Network, Runner, run
from agent_bridge.model.records import TEAM_SIZE, Record, X, Y, record
from bg_core.simd import copy_into
from dribblecast_jit import Array, helper
from logparse.physics.parameters import Physics
from logparse.physics.state import BODY, BVX, BVY, BX, BY, polar

KEY_SIZE = 16
THOUGHT_SIZE = 96
HEADS = {
    "receiver": {"score": 1},
    "situation": {"thought": THOUGHT_SIZE, "passes": 1, "release": 1},
    "paths": {
        "strokes": p.STROKES * len(p.KNOTS) * p.BRANCHES,
        "branches": p.BRANCHES,
        "key": KEY_SIZE,
    },
}
"""The layers that must be in each network, and their sizes."""

SCENE = record(
    ("features", FEATURES),
    ("situation", SITUATION),
    ("options", OPTION, TEAM_SIZE),
    ("headings", "f4", (TEAM_SIZE + 1, 2)),  # by option; the last is that of `OWN`, his body
    ("ball_velocity", "f4", 2),
    ("defenders", "f4", (DEFENDERS, 2)),
)
PASS_NAMES = (*OPTION_NAMES, "chance")
SITUATION_INPUTS = (*NAMES, *SITUATION_NAMES, *(f"likely.{name}" for name in PASS_NAMES))
"""The `likely` pass is the mean of all, weighted by their chances."""
PATH_INPUTS = (*(f"thought.{k}" for k in range(THOUGHT_SIZE)), *PASS_NAMES)
INPUTS_OF = {"receiver": OPTION_NAMES, "situation": SITUATION_INPUTS, "paths": PATH_INPUTS}

_OWN_FEATURES, _OPTION_SIZE = len(NAMES), len(OPTION_NAMES)
_LIKELY = _OWN_FEATURES + len(SITUATION_NAMES)
_STRIDE = len(p.KNOTS) * p.BRANCHES
_SURE = 30.0


class Reader(NamedTuple):
    """The networks, their heads' values and working memory. Each thread needs its own."""

    receiver: Runner
    situation: Runner
    paths: Runner
    score: Array
    thought: Array
    passes: Array
    release: Array
    strokes: Array
    branches: Array
    key: Array
    inputs: Array
    no_pass: Array
    """What `paths` reads for `OWN`: the centre of its inputs."""
    receivers: Array
    physics: Array


def bind_networks(networks: Mapping[str, Network]) -> dict[str, Runner]:
    """Raises `ValueError` if the networks read or give other things than they must."""
    for name, sizes in HEADS.items():
        layers = networks[name].layers
        if any(head not in layers or networks[name].size(head) != sizes[head] for head in sizes):
            raise ValueError(f"the forecaster's {name} network lacks a head")
    return {name: networks[name].bind(INPUTS_OF[name]) for name in HEADS}


def new_reader(
    networks: Mapping[str, Network], runners: Mapping[str, Runner], physics: Array
) -> Reader:
    """A reader that shares the weights of `runners`."""
    parts: dict[str, Any] = {"physics": physics, "receivers": np.zeros(TEAM_SIZE)}
    for name, heads in HEADS.items():
        parts[name] = runners[name].twin()
        values = networks[name].values(parts[name])
        parts |= {head: values[head] for head in heads}
    parts["inputs"] = np.zeros(len(SITUATION_INPUTS), np.float32)
    parts["no_pass"] = np.zeros(len(PATH_INPUTS), np.float32)
    parts["no_pass"][runners["paths"].picks] = networks["paths"].centre
    return Reader(**parts)


@kernel
def describe_scenes(tracks: Array, physics: Array, scenes: Array) -> None:
    """Write a `SCENE` for each track. Those given must be all zero."""
    for row in range(len(tracks)):
        track, scene = tracks[row], scenes[row]
        state, mates, mirror = track.estimate, track.query.opponents, mirror_of(track)
        describe(track, physics[0], scene.features)
        defenders = scene.defenders[: place_defenders(track, scene.defenders)]
        write_situation(track, defenders, scene.situation)
        copy_into(scene.ball_velocity, (state[BVX], state[BVY] * mirror))
        copy_into(scene.headings[p.OWN], polar(1.0, state[BODY] * mirror))
        for entry in range(TEAM_SIZE):
            x, y = mates[entry, X] - state[BX], (mates[entry, Y] - state[BY]) * mirror
            if not math.isnan(x + y):
                write_option(track, defenders, entry, physics[0], scene.options[entry])
                copy_into(scene.headings[entry], p.heading_to(x, y))


@helper
def odds(logit: float) -> float:
    """e to the power of a logit, kept finite and above zero."""
    return math.exp(min(logit, _SURE) if logit > -_SURE else -_SURE)


@helper
def chance(logit: float) -> float:
    """The logistic function."""
    return 1.0 / (1.0 + odds(-logit))


@helper
def read_scene(reader: Reader, scene: Record) -> bool:
    """Fill `receivers`, and the situation's heads. Returns whether he has anybody to pass to."""
    inputs, receivers, total = reader.inputs, reader.receivers, 0.0
    for entry in range(TEAM_SIZE):
        receivers[entry] = 0.0
        if scene.options[entry].mate.given:
            run(reader.receiver, scene.options[entry].values)
            receivers[entry] = odds(reader.score[0])
            total += receivers[entry]
    copy_into(inputs, scene.features.values)
    copy_into(inputs[_OWN_FEATURES:], scene.situation.values)
    likely = inputs[_LIKELY:]
    for k in range(len(likely)):
        likely[k] = 0.0
    for entry in range(TEAM_SIZE if total else 0):
        receivers[entry] /= total
        share, option = np.float32(receivers[entry]), scene.options[entry].values
        for k in range(_OPTION_SIZE):
            likely[k] += share * option[k]
        likely[_OPTION_SIZE] += share * share
    run(reader.situation, inputs)
    return total > 0.0


@helper
def draw_branches(
    reader: Reader, scene: Record, option: int, paths: Array, shares: Array, mean: Array
) -> None:
    """After `read_scene`: write an option's `BRANCHES` paths, their shares and their mean."""
    inputs, physics = reader.inputs, reader.physics[0]
    copy_into(inputs, reader.no_pass)
    copy_into(inputs, reader.thought)
    if option != p.OWN:
        copy_into(inputs[THOUGHT_SIZE:], scene.options[option].values)
        inputs[THOUGHT_SIZE + _OPTION_SIZE] = reader.receivers[option]
    run(reader.paths, inputs)
    _unfold_branches(reader.strokes, scene, option, physics, paths)

    total = 0.0
    for branch in range(p.BRANCHES):
        shares[branch] = odds(reader.branches[branch])
        total += shares[branch]
    for k in range(p.PATH_SIZE):
        mean[k] = 0.0
    for branch in range(p.BRANCHES):
        shares[branch] /= total
        for k in range(p.PATH_SIZE):
            mean[k] += shares[branch] * paths[branch, k]


@helper
def _unfold_branches(
    strokes: Array, scene: Record, option: int, physics: Physics, out: Array
) -> None:
    heading = scene.headings[option, X], scene.headings[option, Y]
    body = scene.headings[p.OWN, X], scene.headings[p.OWN, Y]
    for knot in range(len(p.KNOTS)):
        rolled = p.roll(p.KNOTS[knot], physics.ball_decay)
        coasted = scene.ball_velocity[X] * rolled, scene.ball_velocity[Y] * rolled
        scales = p.BALL_SCALES[knot], p.PLAYER_SCALES[knot]
        for branch in range(p.BRANCHES):
            at = knot * p.BRANCHES + branch
            six = (
                strokes[at], strokes[at + _STRIDE], strokes[at + 2 * _STRIDE],
                strokes[at + 3 * _STRIDE], strokes[at + 4 * _STRIDE], strokes[at + 5 * _STRIDE],
            )  # fmt: skip
            copy_into(out[branch][4 * knot :], p.unfold(six, heading, coasted, body, scales))
