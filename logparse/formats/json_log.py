"""JSON logs, in the layout of servers 17 and 18 and in that of server 19."""

import json
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from logparse.formats.frames import (
    COUNTERS,
    SIDES,
    SLOTS,
    TEAM_SIZE,
    Frames,
    Parameters,
    play_mode_id,
)
from logparse.formats.parser import Parser

_FRAMING = (b"", b"[", b"]", b"JSON", b"ULG6")
_REQUIRED = ("x", "y", "vx", "vy", "body", "neck")
_OPTIONAL = ("px", "py", "vw", "fdist", "fdir", "stamina", "effort", "recovery", "capacity")
_SHIRTS = [(SIDES[slot // TEAM_SIZE], slot % TEAM_SIZE + 1) for slot in range(SLOTS)]
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)


class JsonParser(Parser):
    """Reads one element a line, because only a clean exit closes the array."""

    def blocks(self, pieces: Iterator[bytes]) -> Iterator[Frames]:
        for lines in self.source.whole_lines(pieces):
            frames = []
            for line in filter(None, lines.split(b"\n")):
                self.saw_other()
                if (element := line.strip(b", \t\r")) in _FRAMING:
                    continue
                try:
                    if frame := self._read_record(json.loads(element)):
                        frames.append(frame)
                        self.saw_frame(int(frame.cycle[0]))
                except _DAMAGE:
                    self.saw_damage()
            yield Frames.join(frames)

    def _read_record(self, record: dict[str, Any]) -> Frames | None:
        kind, body = (record["type"], record) if "type" in record else record.popitem()
        if kind == "show":
            return self._read_show(body)
        if kind == "playmode":
            self.play_mode = play_mode_id(body["mode"])
        elif kind == "team":
            for side, team in enumerate(body.get("teams") or (body["l"], body["r"])):
                name = None if team["name"] is None else str(team["name"])
                self.header.set_team(side, name, int(team["score"]), int(team.get("pen_score", 0)))
        elif kind == "player_type":
            self.header.player_types[int(body["id"])] = _parameters(body)
        elif kind in ("server_param", "player_param"):
            getattr(self.header, kind).update(_parameters(body))
        return None

    def _read_show(self, show: dict[str, Any]) -> Frames:
        players = show["players"]
        if [(player["side"], player["unum"]) for player in players] != _SHIRTS:
            raise ValueError("not the 22 players")
        frame = Frames.allocate(1)
        frame.cycle[0], frame.stoppage[0] = show["time"], show.get("stime", 0)
        frame.play_mode[0] = self.play_mode
        with np.errstate(over="raise"):
            frame.ball[0] = [show["ball"][name] for name in _REQUIRED[:4]]
            frame.reals[0] = [
                [player[name] for name in _REQUIRED]
                + [player.get(name, math.nan) for name in _OPTIONAL]
                for player in players
            ]
        frame.integers[0] = [_integers(player) for player in players]
        if not (np.isfinite(frame.ball).all() and np.isfinite(frame.reals[0, :, :6]).all()):
            raise ValueError("not a number")
        return frame


def _integers(player: dict[str, Any]) -> list[int]:
    counts = player.get("count", player)
    attention = player.get("fnum", 0) * (-1 if player.get("fside") == "r" else 1)
    fixed = [player["type"], player["state"], player.get("vq") == "h", attention]
    return fixed + [counts.get(name, -1) for name in COUNTERS]


def _parameters(body: dict[str, Any]) -> Parameters:
    return {
        name: float(value) if isinstance(value, int | float) else str(value)
        for name, value in body.get("params", body).items()
    }
