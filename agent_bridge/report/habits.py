"""What a team, or one of its players, does with the ball: passes, shots, pressure and losses."""

from collections import Counter
from typing import Any

import numpy as np

from agent_bridge.evaluation.intervals import Share
from dribblecast_jit import Array
from logparse.physics.kicks import KEEP, PASS, SHOT
from logparse.physics.state import GOAL_HALF_WIDTH, PITCH_HALF_LENGTH, PITCH_HALF_WIDTH

THIRDS = ("Own third", "Middle third", "Final third")
LANES = ("left", "centre", "right")
WAYS = ("Forward", "Right", "Back", "Left", "Holds")
SIDES = ("The front", "His right", "Behind", "His left")
CAUSES = ("Taken from him", "Pass cut out", "Out of play", "Caught by the keeper")
SHOT_ZONES = ("Box, left", "Box, centre", "Box, right", "Outside the box")
LONG_GAP = 3
"""From so many cycles out of reach, a touch is called long."""

_GAP_BARS = 11
_ROSE_SECTORS = 8
_HOLD_M = 1.0
_SHOT_STEP_M = 0.1
_BOX_DEPTH, _BOX_HALF_WIDTH = 16.5, 20.16
_MOST_MARKS = 500


def describe_spells(spells: Array) -> dict[str, Any]:
    """The coach's sections for some of a team's spells."""
    attacks = spells[spells["last_touch"].real < 0]
    return {
        "lanes": [_share(attacks, _lanes(attacks["last_touch"]) == k) for k in range(len(LANES))],
        "passes": _passes(spells[spells["kind"] == PASS]),
        "shots": _shots(spells[spells["kind"] == SHOT]),
        "pressure": _pressure(spells[np.isfinite(spells["answer"])]),
        # A whistle may be for him or against him, so such a spell is neither kept nor lost.
        "losses": _losses(spells[(spells["kind"] >= 0) & (spells["ending"] != "stopped")]),
    }


def describe_touches(touches: Array) -> dict[str, Any]:
    """How long the ball is out of reach."""
    kicks, cycles = touches[touches["kick"]], np.repeat(touches, touches["gap"] + 1)
    away = np.ones(len(cycles), bool)
    away[np.cumsum(touches["gap"] + 1) - 1] = False
    return {
        "share": Share.among(away, cycles["spell"], cycles["game"]),
        "long": Share.among(kicks["gap"] >= LONG_GAP, kicks["spell"], kicks["game"]),
        "gaps": np.bincount(kicks["gap"].clip(max=_GAP_BARS - 1), minlength=_GAP_BARS),
    }


def point(place: complex) -> list[float]:
    """[x, y] to a tenth of a metre."""
    return [round(place.real, 1), round(place.imag, 1)]


def _share(spells: Array, hits: Array) -> Share:
    return Share.among(hits, np.arange(len(spells)), spells["game"])


def _thirds(places: Array) -> Array:
    return np.digitize(-places.real, [-PITCH_HALF_LENGTH / 3, PITCH_HALF_LENGTH / 3])


def _lanes(places: Array, half_width: float = PITCH_HALF_WIDTH / 3) -> Array:
    return np.digitize(-places.imag, [-half_width, half_width])


def _sectors(ways: Array, count: int) -> Array:
    """0 is forward, and the others follow to his right."""
    return np.rint(np.angle(-ways) * count / (2 * np.pi)).astype(int) % count


def _marks(spells: Array, ends: Array | None = None, **details: Array) -> list[dict[str, Any]]:
    """Spells for a map; of very many, an even sample."""
    return [
        {
            "from": spells["unum"][k],
            "start": point(complex(spells["last_touch"][k])),
            **({} if ends is None else {"end": point(complex(ends[k]))}),
            **{name: values[k] for name, values in details.items()},
        }
        for k in np.linspace(0, len(spells) - 1, min(len(spells), _MOST_MARKS)).round().astype(int)
    ]


def _passes(passes: Array) -> dict[str, Any]:
    arrived, starts = passes["ending"] == "passed", passes["last_touch"]
    links = []
    for passer in np.unique(passes["unum"][arrived]):
        his = passes[arrived & (passes["unum"] == passer)]
        for receiver in np.unique(his["receiver"]):
            to_him = his["receiver"] == receiver
            origins = his["last_touch"][to_him]
            zones = Counter(zip(_thirds(origins), _lanes(origins), strict=True))
            [((third, lane), _)] = zones.most_common(1)
            zone = f"{THIRDS[third]}, {LANES[lane]}"
            links.append(
                {"from": passer, "to": receiver, "share": _share(his, to_him), "zone": zone}
            )
    middle = complex(*np.median([starts.real, starts.imag], axis=1)) if len(passes) else None
    return {
        "completed": _share(passes, arrived),
        "links": sorted(links, key=lambda link: -link["share"].hits),
        "place": None if middle is None else point(middle),
        "marks": _marks(passes, passes["end"], to=np.where(arrived, passes["receiver"], 0)),
    }


def _shots(shots: Array) -> dict[str, Any]:
    starts, goals = shots["last_touch"] + PITCH_HALF_LENGTH, shots["ending"] == "goal"
    in_box = (starts.real <= _BOX_DEPTH) & (abs(starts.imag) <= _BOX_HALF_WIDTH)
    zones = np.where(in_box, _lanes(starts, GOAL_HALF_WIDTH), len(LANES))
    # Where the kick would cross the goal line; for a goal that went in otherwise, where it did.
    straight = shots["kicked"].real < -_SHOT_STEP_M
    cycles = starts.real / np.where(straight, -shots["kicked"].real, 1)
    aims = np.where(straight, shots["last_touch"] + cycles * shots["kicked"], shots["end"])

    def split(names: dict[int, str], labels: Array) -> list[dict[str, Any]]:
        return [
            {"name": name, "share": _share(shots, labels == k), "goals": goals[labels == k].sum()}
            for k, name in names.items()
            if len(shots)
        ]

    shooters = {unum: f"Number {unum}" for unum, _ in Counter(shots["unum"]).most_common()}
    return {
        "scored": _share(shots, goals),
        "in_box": _share(shots, in_box),
        "to_left": _share(shots, aims.imag > 0),
        "distance": np.median(abs(starts)) if len(shots) else None,
        "zones": split(dict(enumerate(SHOT_ZONES)), zones),
        "shooters": split(shooters, shots["unum"]),
        "marks": _marks(shots, aims, goal=goals),
    }


def _pressure(pressed: Array) -> dict[str, Any]:
    answers, released = pressed["answer"], pressed["released"]
    moves = released | (abs(answers) >= _HOLD_M)
    ways = np.where(moves, _sectors(answers, len(SIDES)), WAYS.index("Holds"))
    rose = np.zeros((_ROSE_SECTORS, 2), int)
    np.add.at(rose, (_sectors(answers[moves], _ROSE_SECTORS), released[moves].astype(int)), 1)
    sides = _sectors(pressed["presser"], len(SIDES))
    groups = {"Anywhere": sides >= 0} | {name: sides == k for k, name in enumerate(SIDES)}
    sideways = np.isin(ways, [WAYS.index("Left"), WAYS.index("Right")])
    return {
        "released": _share(pressed, released),
        "left": _share(pressed[sideways], ways[sideways] == WAYS.index("Left")),
        "rose": rose,
        "sides": [
            {
                "name": name,
                "ways": [_share(pressed[group], ways[group] == k) for k in range(len(WAYS))],
            }
            for name, group in groups.items()
            if group.any()
        ],
    }


def _losses(spells: Array) -> dict[str, Any]:
    endings = spells["ending"]
    is_lost = (spells["kind"] != SHOT) & (endings != "passed")
    tests = [(endings == "lost") & (spells["kind"] == KEEP), endings == "lost", endings == "out"]
    lost, causes = spells[is_lost], np.select(tests, range(len(tests)), len(tests))[is_lost]
    thirds = np.zeros((len(CAUSES), len(THIRDS)), int)
    np.add.at(thirds, (causes, _thirds(lost["last_touch"])), 1)
    return {
        "share": _share(spells, is_lost),
        "by_pass": _share(lost, lost["kind"] == PASS),
        "thirds": thirds,
        "marks": _marks(lost, cause=causes),
    }
