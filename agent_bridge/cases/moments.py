"""Finding one moment of a match, and naming it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from agent_bridge.cases.situations import UNKNOWN, Situations
from agent_bridge.errors import DribblecastError

_NEAR_S = 1.0


def cycle(text: str) -> tuple[int, int]:
    """Cycle and stoppage from "3842", or from "3842,5" as a command log writes them."""
    number, comma, stoppage = text.partition(",")
    if not number.isdecimal() or (comma and not stoppage.isdecimal()):
        raise ValueError(f"{text!r} is no cycle")
    return int(number), int(stoppage or 0)


def find_moment(match: Situations, when: tuple[int, int] | None, seconds: float) -> Situations:
    """The situation of just this cycle and stoppage, or else the one nearest in time."""
    if len(sources := np.unique(match.sources)) > 1:
        raise DribblecastError(
            f"give one recording to take the query from, not {len(sources):,}; one in an archive "
            "is named as if that were a folder"
        )
    if when is None:
        row = np.abs(match.times - seconds).argmin()
        if abs(match.times[row] - seconds) > _NEAR_S:
            span = f"{match.times.min()} to {match.times.max()} s"
            raise DribblecastError(
                f"no frame shows the ball near {seconds} s; they run from {span}"
            )
    elif match.cycles[0, 0] == UNKNOWN:
        raise DribblecastError("this recording has no cycles; give the time with --at SECONDS")
    else:
        row = (match.cycles == when).all(axis=1).argmax()
        if tuple(match.cycles[row]) != when:
            span = f"{match.cycles[:, 0].min()} to {match.cycles[:, 0].max()}"
            asked = cycle_text({"cycle": when[0], "stoppage": when[1]})
            raise DribblecastError(f"the log has no frame of cycle {asked}; they run from {span}")
    return match.take(np.array([row]))


def whereabouts(situations: Situations, row: int, swapped: bool = False) -> dict[str, Any]:
    """A situation's source, time, cycle, stoppage and teams as plain data; None where unknown."""
    number, stoppage = (None if n == UNKNOWN else n for n in situations.cycles[row].tolist())
    teams = [name or None for name in situations.teams[row].tolist()]
    return {
        "source": str(situations.sources[row]), "time_s": float(situations.times[row]),
        "cycle": number, "stoppage": stoppage, "teams": teams[::-1] if swapped else teams,
    }  # fmt: skip


def cycle_text(moment: Mapping[str, Any]) -> str:
    """The cycle of `whereabouts`, as `cycle` reads it."""
    number, stoppage = moment["cycle"], moment["stoppage"]
    return "" if number is None else f"{number},{stoppage}" if stoppage else str(number)


def caption(moment: Mapping[str, Any]) -> str:
    """The `whereabouts` in words."""
    when = f"cycle {text}" if (text := cycle_text(moment)) else f"{moment['time_s']} s"
    teams = " v ".join(filter(None, moment["teams"]))
    return f"{moment['source']} at {when}" + (f", {teams}" if teams else "")
