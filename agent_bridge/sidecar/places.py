"""Which of a profile's files is a player's own. Nothing heavy is imported here.

A player's place is the number that he was given, or else his rank in the order of starting.
Sidecars get ready in any order, so `with-sidecar` first writes a ticket beside the player's socket,
and each sidecar leaves a place free for every earlier player who still holds one.
"""

import contextlib
import fcntl
import itertools
import os
import time
from pathlib import Path

from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar.locks import Lock, is_abandoned, is_running, start_order

_HANDOVER_S = 3.0
"""How long a sidecar of the last match may take to save and leave."""


def profile_folder(name: str) -> Path:
    """A name with a slash is a path. Any other is a folder in the user's data directory."""
    if "/" in name:
        return Path(name)
    if name in ("", ".", ".."):
        raise DribblecastError(f"{name!r} cannot name a profile")
    data = os.environ.get("XDG_DATA_HOME") or os.path.expanduser("~/.local/share")
    return Path(data, "dribblecast", "profiles", name)


def claim_place(
    folder: Path, number: int | None, player: int | None, socket: Path | None
) -> tuple[int, Lock]:
    """The place `number`, or else the one that is due to the process `player`, and its lock."""
    give_up = time.monotonic() + _HANDOVER_S

    def try_place(place: int) -> Lock | None:
        path = folder / f".sidecar-{place}.lock"
        while not (lock := Lock.try_for(path, player)):
            if time.monotonic() > give_up or not is_abandoned(path):
                break
            time.sleep(0.02)
        return lock

    with contextlib.ExitStack() as stack:
        stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        with contextlib.suppress(OSError):  # a network file system cannot lock a folder
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        if number is not None:
            if lock := try_place(number):
                return number, lock
            raise DribblecastError(f"another sidecar is player {number} of the profile {folder}")
        ahead = _hand_in_ticket(Path(f"{socket}.ticket"), player) if socket and player else 0
        free = ((place, lock) for place in itertools.count(1) if (lock := try_place(place)))
        for _, kept_free in itertools.islice(free, ahead):
            kept_free.release()
        return next(free)


def _hand_in_ticket(ticket: Path, player: int) -> int:
    """Returns how many earlier players still wait with a ticket for the same profile."""
    own, ahead = _read_ticket(ticket), 0
    if own is None or own[0] != player:
        return 0
    for other in filter(None, map(_read_ticket, ticket.parent.glob("*.ticket"))):
        if other[1] == own[1] and is_running(other[0]):
            ahead += start_order(other[0]) < start_order(player)
    ticket.unlink()
    return ahead


def _read_ticket(path: Path) -> tuple[int, bytes] | None:
    """The player's process, and the profile as he named it."""
    try:
        process, _, profile = path.read_bytes().partition(b" ")
        return int(process), profile
    except (OSError, ValueError):
        return None
