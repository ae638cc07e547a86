"""Command logs (rcl): what each player sent, and what the server made of it."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dribblecast_jit import Array, inline, u64
from logparse.errors import LogError
from logparse.formats.files import File
from logparse.formats.finding import one_file
from logparse.formats.frames import SLOTS, TEAM_SIZE
from logparse.formats.source import Source
from logparse.jit import kernel
from logparse.physics.forward import Legs, clamp, combine_legs
from logparse.physics.parameters import Physics

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_LEG = rf"\(\s*(l|r)(?:eft|ight)?\s+({_NUMBER})\s+({_NUMBER})\s*\)\s*"
_COMMAND = re.compile(
    rf"""\s*\(\s*(?:
        (kick|dash|turn|catch|move|tackle) \s+ ({_NUMBER}) (?:\s+({_NUMBER}))? (?:\s+[a-z]+)? \s*
      | dash \s* ((?:{_LEG}){{1,2}})
      | say \s+ (?:"[^"]*"\s* | [-\w().+*/?<> ]*)     # unquoted speech swallows what follows it
      | (?!(?:kick|dash|turn|catch|move|tackle|say)\b) \w+ (?:[^()"]|\([^()]*\))*+
    )\)""",
    re.VERBOSE,
)
_LINE = re.compile(r"^(\d{1,9})(?:,(\d{1,9}))?\tRecv (\S+)_(\d{1,2}): (.*)", re.MULTILINE)
_LF, _TAB, _COMMA, _COLON, _UNDERSCORE, _ZERO = b"\n\t,:_0"
_RECV = np.frombuffer(b"\tRecv ", np.uint8)
_SHORTEST_LINE = len(b"0\tRecv A_1:\n")


class Command(NamedTuple):
    """A body command as it was sent. A two-legged dash is `dash_l` and `dash_r`.

    >>> parse_commands("(kick 80 -30)(turn_neck 10)")
    [Command(name='kick', arguments=(80.0, -30.0))]
    """

    name: str
    arguments: tuple[float, ...]


class Message(NamedTuple):
    """One datagram from a player.

    >>> text = "(dash 100)(turn_neck 30)"
    >>> Message(12, 0, "HELIOS", 10, parse_commands(text), text).commands
    [Command(name='dash', arguments=(100.0,))]
    """

    cycle: int
    stoppage: int
    team: str
    unum: int
    commands: list[Command]
    text: str


def parse_commands(text: str) -> list[Command]:
    """The body commands of one datagram. Like the server, it drops all behind a syntax error."""
    commands, at = [], 0
    while match := _COMMAND.match(text, at):
        name, first, second, legs = match.group(1, 2, 3, 4)
        if name:
            commands.append(Command(name, (float(first), *([float(second)] if second else []))))
        elif legs:
            for leg, power, direction in re.findall(_LEG, legs):
                commands.append(Command(f"dash_{leg}", (float(power), float(direction))))
        at = match.end()
    return commands


def read_messages(path: File) -> Iterator[Message]:
    """Every player's datagram in a command log, in order of arrival.

    The log may be compressed, or lie in an archive: `finals.zip/final.rcl`.
    """
    source = Source(one_file(path, [], commands=True))
    try:
        for lines in source.whole_lines(source):
            for cycle, stoppage, team, unum, text in _LINE.findall(lines.decode(errors="replace")):
                source.found_content()
                commands = parse_commands(text)
                yield Message(
                    int(cycle), int(stoppage or 0), team, int(unum), commands, text.strip()
                )
    except LogError as error:
        raise LogError(f"{source.file}: {error}") from error


@inline
def _number(text: Array, i: int) -> tuple[int, int]:
    value = 0
    while _ZERO <= text[i] <= _ZERO + 9 and value < 1 << 31:
        value = value * 10 + (text[i] - _ZERO)
        i += 1
    return value, i


@inline
def _behind(text: Array, i: int, word: Array) -> int:
    """The position behind `word` if it stands at `i`, else -1. No word holds a line feed."""
    for k in range(len(word)):
        if text[i + k] != word[k]:
            return -1
    return i + len(word)


@kernel
def _index_lines(text: Array, left: Array, right: Array, out: Array) -> int:
    """List (cycle, stoppage, slot, start, end) of the players' lines.

    `text` ends in a line feed.
    """
    count = i = 0
    while i < len(text) and count < len(out):
        cycle, i = _number(text, i)
        stoppage, slot = 0, -1
        if text[i] == _COMMA:
            stoppage, i = _number(text, i + 1)
        name = _behind(text, i, _RECV)
        for side in range(2 if name >= 0 else 0):
            at = _behind(text, name, right if side else left)
            if at > name and text[at] == _UNDERSCORE:
                unum, at = _number(text, at + 1)
                if text[at] == _COLON and 1 <= unum <= TEAM_SIZE:
                    slot, i = side * TEAM_SIZE + unum - 1, at + 1
        start = i
        while text[u64(i)] != _LF:
            i += 1
        if slot >= 0:
            out[count, 0], out[count, 1], out[count, 2] = cycle, stoppage, slot
            out[count, 3], out[count, 4] = start, i
            count += 1
        i += 1
    return count


def _keys(cycle: Array, stoppage: Array, slot: Array) -> Array:
    return ((cycle.astype(np.int64) << 20) + stoppage) * SLOTS + slot


def commands_at(
    path: File, teams: Sequence[str | None], cycle: Array, stoppage: Array, slot: Array
) -> tuple[list[list[Command]], int]:
    """The commands that given players sent at given times, and the last cycle with any of
    theirs.
    """
    wanted = _keys(cycle, stoppage, slot)
    order = np.argsort(wanted)
    wanted = np.append(wanted[order], np.iinfo(np.int64).max)
    names = [np.frombuffer((team or "").replace("\n", "").encode(), np.uint8) for team in teams]
    found: list[list[Command]] = [[] for _ in order]
    last_cycle = -1
    source = Source(one_file(path, [], commands=True))
    try:
        for lines in source.whole_lines(source):
            index = np.empty((len(lines) // _SHORTEST_LINE + 1, 5), np.int64)
            index = index[: _index_lines(np.frombuffer(lines, np.uint8), names[0], names[1], index)]
            if len(index):
                source.found_content()
                last_cycle = int(index[-1, 0])
            keys = _keys(index[:, 0], index[:, 1], index[:, 2])
            place = np.searchsorted(wanted, keys)
            hit = wanted[place] == keys
            for row, (start, end) in zip(order[place[hit]], index[hit, 3:].tolist(), strict=True):
                if len(found[row]) < 16:  # only the first of each kind can take effect
                    found[row] += parse_commands(lines[start:end].decode(errors="replace"))
    except LogError as error:
        raise LogError(f"{path}: {error}") from error
    return found, last_cycle


class Applied(NamedTuple):
    """The parameters of a command after the server's clamping and rounding."""

    power: float
    angle: float
    legs: Legs = (math.nan,) * 4


def as_applied(
    commands: Sequence[Command], action: str, physics: Physics, stamina: float
) -> Applied | None:
    """The parameters with which the server ran `action`; None if no such command was sent."""
    if action == "dash":
        return _applied_dash(commands, physics, stamina)
    for name, values in commands:
        if name == action == "turn":
            return Applied(math.nan, clamp(values[0], physics.minmoment, physics.maxmoment))
        if name == action == "kick" and len(values) == 2:
            power = clamp(values[0], physics.minpower, physics.maxpower)
            return Applied(power, clamp(values[1], physics.minmoment, physics.maxmoment))
    return None


def _applied_dash(commands: Sequence[Command], physics: Physics, stamina: float) -> Applied | None:
    legs: dict[str, tuple[float, float]] = {}
    for name, values in commands:
        if name == "dash" and not legs:
            legs = dict.fromkeys("lr", _applied_leg(values, physics))
        elif name in ("dash_l", "dash_r"):
            legs.setdefault(name[-1], _applied_leg(values, physics))
    if not legs:
        return None
    left, right = legs.get("l", (0.0, 0.0)), legs.get("r", (0.0, 0.0))
    cost = sum(power / 2 if power > 0 else -power for power, _ in (left, right))
    available = stamina + physics.extra_stamina
    share = available / cost if cost > available else 1.0
    if left == right:
        return Applied(left[0] * share, left[1])
    both = (left[0] * share, left[1], right[0] * share, right[1])
    return Applied(*combine_legs(both, physics)[:2], both)


def _applied_leg(values: tuple[float, ...], physics: Physics) -> tuple[float, float]:
    direction = 0.0
    if len(values) > 1:
        direction = clamp(values[1], physics.min_dash_angle, physics.max_dash_angle)
        if physics.dash_angle_step > 0:
            direction = physics.dash_angle_step * np.rint(direction / physics.dash_angle_step)
    return clamp(values[0], physics.min_dash_power, physics.max_dash_power), direction
