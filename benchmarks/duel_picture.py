"""One duel, seen from above."""

from pathlib import Path

import numpy as np

from agent_bridge.lab.duel import Duel
from agent_bridge.model.advice.rules import DBODY, DX, DY, SURE_TACKLE
from agent_bridge.plots import new_figure, save_figure
from logparse.physics.parameters import make_physics
from logparse.physics.state import BX, BY, PX, PY
from logparse.physics.tackles import tackle_chance, turned

_TRACKS = (("dribbler", PX, PY, "#c2410c"), ("ball", BX, BY, "#222222"))
_DEFENDER = "#1d4ed8"
_LABEL_EVERY = 5


def draw_typical(duels: list[Duel], path: Path) -> None:
    """Draw the won duel of median length, if there is one."""
    won = sorted((duel for duel in duels if duel.worth), key=lambda duel: len(duel.contests))
    if not won:
        return
    contests = won[len(won) // 2].contests
    figure = new_figure((7.5, 4.2))
    axes = figure.subplots()
    axes.plot(contests[:, [DX, BX]].T, contests[:, [DY, BY]].T, color="#dddddd", linewidth=0.7)
    for name, x, y, colour in (*_TRACKS, ("defender", DX, DY, _DEFENDER)):
        axes.plot(contests[:, x], contests[:, y], ".-", color=colour, linewidth=1, label=name)
        for cycle in range(0, len(contests), _LABEL_EVERY) if x != BX else ():
            place = contests[cycle, [x, y]]
            axes.annotate(cycle, place, (0, 6), textcoords="offset points", color=colour)

    last, physics = contests[-1], make_physics()[0]
    xs, ys = np.meshgrid(*[np.linspace(-2.2, 2.2, 120)] * 2)
    chances = np.vectorize(lambda x, y: tackle_chance(*turned(x, y, last[DBODY]), physics))(xs, ys)
    axes.contourf(
        last[DX] + xs, last[DY] + ys, chances, [SURE_TACKLE, 1], colors=_DEFENDER, alpha=0.15
    )
    axes.fill([], [], color=_DEFENDER, alpha=0.15, label="his sure tackle at the end")
    axes.set(xlabel="metres; the dribbler attacks to the left", ylabel="metres")
    axes.set_title(f"A duel won in {len(contests)} cycles, one dot each", loc="left")
    axes.set_aspect("equal", "datalim")
    axes.invert_yaxis()
    axes.legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    save_figure(figure, path)
