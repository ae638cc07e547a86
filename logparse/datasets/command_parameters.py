"""Giving a log's rows the parameters that stand in its command log."""

from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np

from dribblecast_jit import Array
from logparse.errors import LogError
from logparse.formats.commands import as_applied, commands_at
from logparse.formats.files import File
from logparse.formats.finding import find_command_log
from logparse.physics.parameters import STANDARD
from logparse.physics.state import ACTIONS, wrap

_LEAST_AGREEMENT = 0.9
_ANGLE_AGREEMENT = 45.0
_CLEAR_POWER = 20.0


def parameters_from_commands(
    game_log: File, teams: Sequence[str | None], table: Array, rows: dict[str, Array]
) -> list[str]:
    """Replace the inferred `rows["parameters"]` where the rcl has the command. Returns notes."""
    path = find_command_log(game_log)
    if path is None or not len(rows["cycle"]):
        return []
    instead = "parameters come from inverse kinematics"
    try:
        sent, last_cycle = commands_at(path, teams, rows["cycle"], rows["stoppage"], rows["slot"])
    except (LogError, OSError) as error:
        return [f"{error}; {instead}"]

    types = [SimpleNamespace(**dict(zip(STANDARD, kind, strict=True))) for kind in table.tolist()]
    applied = np.full_like(rows["parameters"], np.nan)
    found = np.zeros(len(sent), bool)
    details = (rows[name].tolist() for name in ("action", "physics", "stamina"))
    for row, (commands, action, kind, stamina) in enumerate(zip(sent, *details, strict=True)):
        if values := as_applied(commands, ACTIONS[action], types[kind], stamina):
            applied[row], found[row] = (values.power, values.angle, *values.legs), True

    covered = rows["cycle"] <= last_cycle
    inferred = rows["parameters"]
    offset = wrap(applied[:, 1] + 180.0 * (applied[:, 0] < 0) - inferred[:, 1])
    contradicted = (np.abs(offset) > _ANGLE_AGREEMENT) & ~(inferred[:, 0] < _CLEAR_POWER)
    agreeing = found & ~contradicted
    if not covered.any() or agreeing.sum() < _LEAST_AGREEMENT * covered.sum() - 1:
        return [f"{path.name} does not fit this game's teams and motion; {instead}"]
    inferred[found] = applied[found]
    if not covered.all():
        return [f"{path.name} ends at cycle {last_cycle}; later {instead}"]
    return []
