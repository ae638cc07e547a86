"""The one feature function: from a track to the numbers that networks and trees read.

Features come in blocks. All but `raw` are in the dribbler's body frame, mirrored so that he is on
the +y half of the pitch. They use only what the wire carries. A stored model finds its features by
name, so never change what a name means: add another.
"""

from collections.abc import Iterable

from agent_bridge.model.features.blocks import block, body_frame, feature_set, reach_of
from agent_bridge.model.features.chase import CHASE, write_chase
from agent_bridge.model.features.geometry import GEOMETRY, write_geometry
from agent_bridge.model.features.history import COMMANDS, HISTORY, write_commands, write_history
from agent_bridge.model.features.scene import SCENE, write_scene
from agent_bridge.model.features.view import VIEW, write_view
from agent_bridge.model.records import Record
from dribblecast_jit import helper
from logparse.physics.parameters import Physics
from logparse.physics.state import BODY, BVX, BVY, BX, BY, PVX, PVY, PX, PY, STATE_NAMES

FEATURES, NAMES = feature_set(
    raw=block(" ".join(STATE_NAMES)),
    geometry=GEOMETRY,
    chase=CHASE,
    history=HISTORY,
    commands=COMMANDS,
    view=VIEW,
    scene=SCENE,
)


def names_of(blocks: Iterable[str]) -> tuple[str, ...]:
    """The features of some blocks."""
    return tuple(name for block in blocks for name in NAMES if name.startswith(f"{block}."))


EXACT_NAMES = names_of(["geometry", "chase", "history", "commands", "scene"])
VIEW_NAMES = names_of(["geometry", "chase", "history", "view", "scene"])
RAW_NAMES = names_of(["raw"])


@helper
def describe(track: Record, physics: Physics, out: Record) -> None:
    """Write a `FEATURES`: `commands` only for an exact state, and `view` only for a view."""
    frame, reach, state = body_frame(track), reach_of(track.query, physics), track.query.state
    raw = out.raw
    raw.px, raw.py, raw.bx, raw.by = state[PX], state[PY], state[BX], state[BY]
    raw.pvx, raw.pvy, raw.bvx, raw.bvy = state[PVX], state[PVY], state[BVX], state[BVY]
    raw.body = state[BODY]
    write_geometry(track.estimate, frame, reach, out.geometry)
    write_chase(track.estimate, frame, reach, physics, out.chase)
    write_history(track, frame, out.history)
    write_scene(track, frame, physics, out.scene)
    if track.query.exact:
        write_commands(track, frame, physics, out.commands)
    else:
        write_view(track, frame, out["view"])
    values = out.values  # a lesson from an older file has newer fields blank
    for k in range(len(values)):
        values[k] = 0.0 if values[k] != values[k] else values[k]
