"""Binary logs, versions 1 to 3. Integers are big-endian, and structures keep their C padding."""

import struct
from collections.abc import Iterator

import numpy as np

from logparse.formats import frames as f
from logparse.formats.frames import Frames, Header, Parameters
from logparse.formats.parser import Parser
from logparse.formats.source import Source

_SCALE = 65536.0
_SMALL_SCALE = 16.0
_EMPTY, _SHOW, _MESSAGE, _DRAWING = range(4)
_PLAY_MODE, _TEAMS, _PLAYER_TYPE, _SERVER_PARAM, _PLAYER_PARAM = range(5, 10)
_V1_BODY_BYTES = 2050

_TEAM_PAIR = struct.Struct(">16sh16sh")
_SMALL_SHOW = np.dtype(
    [("mode", "u1"), ("", "V1"), ("teams", "V36"), ("objects", ">i2", (23, 6)), ("cycle", ">u2")]
)
_PLAYER = np.dtype(
    [
        ("state", ">u2"), ("type", ">i2"), ("motion", ">i4", 7), ("high", ">i2"), ("", "V2"),
        ("stamina", ">i4", 3), ("counters", ">u2", 8),
    ]
)  # fmt: skip
_FULL_SHOW = np.dtype(
    [("ball", ">i4", 4), ("players", _PLAYER, f.SLOTS), ("cycle", ">u2"), ("", "V2")]
)
_V3_COUNTERS = [
    f.INTEGERS.index(name)
    for name in ("kick", "dash", "turn", "say", "turn_neck", "catch", "move", "change_view")
]
_BODY_BYTES = {
    1: dict.fromkeys((_SHOW, _MESSAGE, _DRAWING), _V1_BODY_BYTES),
    2: {_SHOW: _SMALL_SHOW.itemsize, _MESSAGE: 4, _DRAWING: 74},
    3: {
        _SHOW: _FULL_SHOW.itemsize, _MESSAGE: 4, _PLAY_MODE: 1, _TEAMS: 36, _PLAYER_TYPE: 88,
        _SERVER_PARAM: 396, _PLAYER_PARAM: 132,
    },
}  # fmt: skip

# Byte offsets of the scaled integers that the physics needs.
_SERVER_FIELDS = {
    "inertia_moment": 4, "player_size": 8, "player_decay": 12, "player_rand": 16,
    "player_speed_max": 24, "player_accel_max": 28, "stamina_max": 32, "kick_rand": 80,
    "ball_size": 104, "ball_decay": 108, "ball_rand": 112, "ball_speed_max": 120,
    "ball_accel_max": 124, "dash_power_rate": 128, "kick_power_rate": 132, "kickable_margin": 136,
    "maxpower": 148, "minpower": 152, "maxmoment": 156, "minmoment": 160,
}  # fmt: skip
_PLAYER_FIELDS = {
    "player_decay_delta_min": 20, "player_decay_delta_max": 24, "inertia_moment_delta_factor": 28,
    "kickable_margin_delta_min": 44, "kickable_margin_delta_max": 48,
}  # fmt: skip
_TYPE_FIELDS = {
    "player_speed_max": 4, "stamina_inc_max": 8, "player_decay": 12, "inertia_moment": 16,
    "dash_power_rate": 20, "player_size": 24, "kickable_margin": 28, "kick_rand": 32,
    "extra_stamina": 36, "effort_max": 40, "effort_min": 44,
}  # fmt: skip


class BinaryParser(Parser):
    """Records carry no marker to find the next one by, so reading ends at the first damage."""

    def __init__(self, source: Source, header: Header, version: int) -> None:
        super().__init__(source, header)
        self._version = version
        self._show = _FULL_SHOW if version == 3 else _SMALL_SHOW

    def blocks(self, pieces: Iterator[bytes]) -> Iterator[Frames]:
        data, at = b"", 0 if self._version == 1 else len(b"ULGx")
        for piece in pieces:
            data += piece
            shows: list[bytes] = []
            modes: list[int] = []
            at, damaged = self._read_records(data, at, shows, modes)
            records = np.frombuffer(b"".join(shows), self._show)
            yield _full_frames(records, modes) if self._version == 3 else _small_frames(records)
            if damaged:
                self.saw_damage()
                return
            data, at = data[at:], 0
        if data.strip(b"\0"):
            self.saw_damage()

    def _read_records(
        self, data: bytes, at: int, shows: list[bytes], modes: list[int]
    ) -> tuple[int, bool]:
        """Read all whole records. Returns where they end, and whether damage ended them."""
        sizes = _BODY_BYTES[self._version]
        while at + 2 <= len(data):
            kind, start = int.from_bytes(data[at : at + 2]), at + 2
            self.saw_other()
            if kind == _EMPTY:
                if data.count(0, at, at + 64) == 64 and not data[at:].strip(b"\0"):
                    self.source.padded = True
                    return len(data) - (len(data) - at) % 2, False
                at = start + (_V1_BODY_BYTES if self._version == 1 else 0)
                continue
            if kind not in sizes:
                return at, True
            end = start + sizes[kind]
            if kind == _MESSAGE and self._version > 1:
                end += int.from_bytes(data[start + 2 : end])
            if end > len(data):
                break
            if kind == _SHOW:
                show = data[start : start + self._show.itemsize]
                if not self._accept_show(show):
                    return at, True
                shows.append(show)
                modes.append(self.play_mode)
            else:
                self._read_other(kind, data[start:end])
            at = end
        return min(at, len(data)), False

    def _accept_show(self, show: bytes) -> bool:
        record = np.frombuffer(show, self._show)[0]
        # The cycle is a show's last field, so a show that runs into NUL padding goes back in time.
        if not 0 <= int(record["cycle"]) - (self.last_cycle or 0) < 1 << 15:
            return False
        if self._version < 3:
            if np.abs(record["objects"][1:, 1].astype(int)).max() > 1:
                return False
            self._read_other(_TEAMS, record["teams"].tobytes())
        self.saw_frame(int(record["cycle"]))
        return True

    def _read_other(self, kind: int, body: bytes) -> None:
        if kind == _PLAY_MODE:
            self.play_mode = body[0]
        elif kind == _TEAMS:
            values = _TEAM_PAIR.unpack(body)
            for side in (0, 1):
                name = values[2 * side].split(b"\0")[0].decode(errors="replace")
                self.header.set_team(side, name, values[2 * side + 1])
        elif kind == _PLAYER_TYPE:
            self.header.player_types[int.from_bytes(body[:2])] = _scaled(body, _TYPE_FIELDS)
        elif kind == _SERVER_PARAM:
            self.header.server_param.update(_scaled(body, _SERVER_FIELDS))
        elif kind == _PLAYER_PARAM:
            self.header.player_param.update(_scaled(body, _PLAYER_FIELDS))


def _scaled(body: bytes, offsets: dict[str, int]) -> Parameters:
    return {name: struct.unpack_from(">i", body, at)[0] / _SCALE for name, at in offsets.items()}


def _known_modes(modes: np.ndarray) -> np.ndarray:
    return np.where(modes < len(f.PLAY_MODES), modes, 0)


def _small_frames(shows: np.ndarray) -> Frames:
    frames = Frames.blank(len(shows))
    ball, players = shows["objects"][:, 0], shows["objects"][:, 1:]
    frames.cycle[:] = shows["cycle"]
    frames.play_mode[:] = _known_modes(shows["mode"])
    frames.ball[:, :2] = ball[:, 4:] / _SMALL_SCALE
    frames.reals[:, :, :2] = players[:, :, 4:] / _SMALL_SCALE
    frames.reals[:, :, f.BODY] = players[:, :, 3]
    frames.integers[:, :, f.STATE] = players[:, :, 0].astype(np.uint16)
    return frames


def _full_frames(shows: np.ndarray, modes: list[int]) -> Frames:
    frames = Frames.blank(len(shows))
    players = shows["players"]
    motion = players["motion"] / _SCALE
    frames.cycle[:] = shows["cycle"]
    frames.play_mode[:] = _known_modes(np.array(modes))
    frames.ball[:] = shows["ball"] / _SCALE
    frames.reals[:, :, :4] = motion[:, :, :4]
    frames.reals[:, :, [f.BODY, f.NECK, f.VIEW_WIDTH]] = np.degrees(motion[:, :, 4:])
    frames.reals[:, :, f.STAMINA : f.CAPACITY] = players["stamina"] / _SCALE
    frames.integers[:, :, f.TYPE] = players["type"]
    frames.integers[:, :, f.STATE] = players["state"]
    frames.integers[:, :, f.VIEW_HIGH] = players["high"]
    frames.integers[:, :, _V3_COUNTERS] = players["counters"]
    return frames
