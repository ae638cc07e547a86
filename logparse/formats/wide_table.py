"""The league's wide tables: one row a cycle, as librcsc's rcg2csv writes them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from dribblecast_jit import Array
from logparse.errors import LogError
from logparse.formats import frames as f
from logparse.formats.files import File
from logparse.formats.frames import Frames
from logparse.formats.parser import Parser
from logparse.formats.source import LFS_POINTER, first_bytes
from logparse.formats.state_bits import FREEZE, recover_state_bits
from logparse.formats.table import parse_table
from logparse.physics.parameters import STANDARD

ASSUMED_PHYSICS = "a wide table holds no physics or commands, so"
"""How the note on the physics begins."""

_PLAYERS = [f"{side}{unum}" for side in f.SIDES for unum in range(1, f.TEAM_SIZE + 1)]
_BALL = ("b_x", "b_y", "b_vx", "b_vy")
_MOTION = ("x", "y", "vx", "vy", "body")
_REALS = {name: name for name in (*_MOTION, "neck", "stamina")} | {"vwidth": "view_width"}
_REQUIRED = ("cycle", "playmode", *(f"{who}_{axis}" for who in ("b", *_PLAYERS) for axis in "xy"))
_KINDS = {
    "#": "f4", "cycle": "i4", "stopped": "i4", "playmode": "U", **dict.fromkeys(_BALL, "f4"),
    **{f"{side}_name": "U" for side in f.SIDES},
    **{f"{side}_{name}": "f4" for side in f.SIDES for name in ("score", "pen_score")},
    **{f"{player}_{name}": "f4" for player in _PLAYERS for name in ("t", *_REALS)},
}  # fmt: skip
_THOUSANDS = ("#", *(f"{player}_stamina" for player in _PLAYERS))
_HEADER_WITHIN_BYTES = 1 << 16
_BLOCK_FRAMES = 1024
_FURTHEST = 1000.0
_PARKED_Y = -37.0
_ROUNDING = 0.0005
_LEAST_FREE_FLIGHT = 0.7
"""The share of a rolling ball's steps that must follow from its decay. Matches reach 0.98."""

Columns = Mapping[str, Array]


def begins_wide_table(start: bytes) -> bool:
    """Whether a file's first bytes hold a wide table's header, in whatever spelling."""
    text = start[:_HEADER_WITHIN_BYTES].replace(b"\0", b"")
    return all(re.search(rb"(?i)\b%s[-_ ]*[xy]\b" % who, text) for who in (rb"b", rb"[lr]\d+"))


def holds_wide_table(file: File) -> bool:
    """Whether a CSV file is a wide table, or may stand for one."""
    start = first_bytes(file, _HEADER_WITHIN_BYTES)
    return begins_wide_table(start) or start.startswith(LFS_POINTER)


class WideTableParser(Parser):
    """Reads the whole table first, because a spreadsheet may have sorted its rows."""

    def blocks(self, pieces: Iterator[bytes]) -> Iterator[Frames]:
        columns = parse_table(
            self.source, pieces, _KINDS, _REQUIRED, thousands=_THOUSANDS, may_break_off=True
        )
        if not len(columns["cycle"]):
            return
        columns["playmode"] = _play_modes(columns["playmode"])
        order = _order_of_play(columns)
        for name in columns:
            columns[name] = columns[name][order]
        self._read_teams(columns)
        self._assume_physics(columns)
        for start in range(0, len(order), _BLOCK_FRAMES):
            before = min(start, FREEZE)
            around = slice(start - before, start + _BLOCK_FRAMES + FREEZE)
            frames = _frames({name: column[around] for name, column in columns.items()})
            block = frames[before : before + _BLOCK_FRAMES]
            self.saw_frame(int(block.cycle[-1]))
            yield block

    def _read_teams(self, columns: Columns) -> None:
        for number, side in enumerate(f.SIDES):
            spellings = Counter(columns.get(f"{side}_name", np.empty(0)).tolist()).most_common()
            teams = [name for name, _ in spellings if name not in ("", "null")]
            if others := [name for name in teams if _folded(name) != _folded(teams[0])]:
                raise LogError(
                    f"{side}_name is both {teams[0]!r} and {others[0]!r}; a table holds one game"
                )
            goals, penalties = (
                int(np.nan_to_num(columns.get(f"{side}_{name}", [0])[-1]))
                for name in ("score", "pen_score")
            )
            team = unicodedata.normalize("NFC", teams[0]) if teams else None
            self.header.set_team(number, team, goals, penalties)

    def _assume_physics(self, columns: Columns) -> None:
        needed = (*_BALL, *(f"{player}_{name}" for player in _PLAYERS for name in _MOTION))
        if lacking := [name for name in needed if name not in columns]:
            self.header.why_no_rows = f"without the column {lacking[0]}, a table gives no rows"
        elif (decay := _ball_decay(columns)) is None:
            self.header.why_no_rows = (
                "the ball's velocities do not fit its places, so no action can be told; a table "
                "needs every cycle, and four decimals as in the log"
            )
        else:
            self.header.server_param.update(STANDARD, ball_decay=decay)
            own = "" if decay == STANDARD["ball_decay"] else f" but ball_decay {decay:g}"
            self.header.notes.append(
                f"{ASSUMED_PHYSICS} labels come from inverse kinematics, assuming the default "
                f"physics of server 19{own}"
            )


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def _play_modes(texts: Array) -> Array:
    spellings, which = np.unique(texts, return_inverse=True)
    ids = [f.play_mode_id(re.sub(r"[-\s]+", "_", text.lower())) for text in spellings.tolist()]
    if not any(ids):
        raise LogError(f"playmode is {str(spellings[0])!r}, not a name such as play_on")
    return np.array(ids, np.int32)[which]


def _order_of_play(columns: Columns) -> Array:
    """The rows by time. One that merely repeats another is left out."""
    clock = [name for name in ("#", "stopped", "cycle") if name in columns]
    order = np.lexsort([columns[name] for name in clock])
    cycle, playing = columns["cycle"][order], columns["playmode"][order] == f.PLAY_ON
    # Without a count of its own, a frame of a stoppage may well equal the one before.
    same = playing[1:] | ("stopped" in clock)
    for name in {*_REQUIRED, *clock} - {"#"}:
        same &= np.diff(np.nan_to_num(columns[name][order])) == 0
    if (twice := (np.diff(cycle) == 0) & playing[1:] & playing[:-1] & ~same).any():
        raise LogError(f"cycle {cycle[twice.argmax()]} is played twice; a table holds one game")
    return np.delete(order, np.flatnonzero(same) + 1)


def _ball_decay(columns: Columns) -> float | None:
    """The decay that the ball's motion shows; None if it follows none."""
    ball = np.column_stack([columns[name] for name in _BALL]).astype(np.float64)
    steps, speeds = np.diff(ball[:, :2], axis=0), ball[1:, 2:]
    lengths = np.linalg.norm(steps, axis=1)
    rolling = (columns["playmode"][1:] == f.PLAY_ON) & (lengths > 0.1)
    if rolling.sum() < 10:
        return STANDARD["ball_decay"]
    decay = round(float(np.median(np.linalg.norm(speeds[rolling], axis=1) / lengths[rolling])), 3)
    fits = np.linalg.norm(decay * steps[rolling] - speeds[rolling], axis=1) <= _ROUNDING
    return decay if decay > 0 and fits.mean() >= _LEAST_FREE_FLIGHT else None


def _frames(columns: Columns) -> Frames:
    frames = Frames.blank(len(columns["cycle"]))
    frames.cycle[:], frames.play_mode[:] = columns["cycle"], columns["playmode"]
    frames.stoppage[:] = columns.get("stopped", -1)
    _check_numbers(columns, _BALL, np.ones(len(frames), bool))
    for axis, name in enumerate(_BALL):
        frames.ball[:, axis] = columns.get(name, np.nan)
    for slot, player in enumerate(_PLAYERS):
        x, y = columns[f"{player}_x"], columns[f"{player}_y"]
        # rcg2csv leaves an absent player's cells empty; the server parks him beside the pitch.
        parked = (y == _PARKED_Y) & (np.abs(x) == 3 * (slot % f.TEAM_SIZE + 1))
        present = ~(np.isnan(x) & np.isnan(y)) & ~parked
        _check_numbers(columns, [f"{player}_{name}" for name in _MOTION], present)
        for name, field in _REALS.items():
            frames.player(field)[:, slot] = columns.get(f"{player}_{name}", np.nan)
        kind = np.nan_to_num(columns.get(f"{player}_t", -1), nan=-1)
        frames.player("type")[:, slot] = np.clip(kind, -1, 1 << 16)
        frames.player("state")[:, slot] = present * f.ON_PITCH
    recover_state_bits(frames)
    return frames


def _check_numbers(columns: Columns, names: Sequence[str], needed: Array) -> None:
    for name in names:
        if name in columns and (wrong := needed & ~(np.abs(columns[name]) < _FURTHEST)).any():
            row = int(wrong.argmax())
            value = "empty" if np.isnan(columns[name][row]) else f"{columns[name][row]:g}"
            raise LogError(f"in cycle {columns['cycle'][row]}, {name} is {value}")
