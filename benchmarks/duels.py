"""Duels on a given server between players from given folders; also records them for training."""

from argparse import ArgumentParser
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from agent_bridge.cli.options import non_negative, positive
from agent_bridge.cli.output import say
from agent_bridge.lab.connection import Player, Shirt
from agent_bridge.lab.duel import (
    OWN_TEAM,
    Advise,
    Duel,
    Obedient,
    Referee,
    SidecarAdvice,
    share_won,
)
from agent_bridge.sidecar.spawn import connect
from benchmarks.duel_picture import draw_typical
from benchmarks.harness import Setting
from benchmarks.pitch import HOST, PLANNER, PLAYER_PORT, SHIPPED, Pitch, Team, advising

DRIBBLER_TEAM = "Dribbler"
_DRIBBLER, _DEFENDER = 10, 6
_DEADLINE_MS = 200.0
_OPTIONS = (
    "coach=true", "half_time=-1", "use_offside=false", "fullstate_l=true", "synch_micro_sleep=100",
)  # fmt: skip


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("--server", type=Path, required=True, help="the rcssserver program")
    parser.add_argument("--dribbler", type=Path, required=True, metavar="FOLDER", help="his team")
    parser.add_argument(
        "--defender", type=Path, metavar="FOLDER", help="his team (default: the built-in defender)"
    )
    parser.add_argument(
        "--adviser", default=SHIPPED, help=f"{SHIPPED} (the default), {PLANNER} or a model file"
    )
    parser.add_argument(
        "--fullstate", action="store_true", help="for a team's defender, in place of normal vision"
    )
    parser.add_argument("--duels", type=positive, default=2000, metavar="N")
    parser.add_argument("--seed", type=non_negative, default=0, metavar="N")
    parser.add_argument("--record", metavar="NAME", help="keep the log as LOGS/duels/NAME.rcg.gz")


def play(
    server: Path,
    dribbler: Path,
    defend: Callable[[Pitch, ExitStack], Shirt | Obedient],
    count: int,
    seed: int,
    *,
    log: Path | None = None,
    fullstate: bool = False,
) -> list[Duel]:
    """Duels against number 10 of a team, by the defender whom `defend` brings on."""
    options = [*_OPTIONS, f"fullstate_r={fullstate}".lower(), f"game_logging={bool(log)}".lower()]
    with ExitStack() as stack:
        pitch = Pitch(stack, server, options)
        shirt = pitch.join_alone(Team(DRIBBLER_TEAM, dribbler), _DRIBBLER)
        referee = Referee(pitch.trainer, shirt, defend(pitch, stack))
        duels = list(referee.duels(count, np.random.default_rng(seed)))
        pitch.check()
        pitch.finish(log)
    return duels


def built_in(advise: Advise) -> Callable[[Pitch, ExitStack], Obedient]:
    """Brings on the built-in defender."""
    return lambda _, stack: Obedient(
        stack.enter_context(Player(HOST, PLAYER_PORT, OWN_TEAM)), advise
    )


def from_team(folder: Path, endpoint: str) -> Callable[[Pitch, ExitStack], Shirt]:
    """Brings on a team's number 6, who may ask the sidecar at `endpoint`."""
    return lambda pitch, _: pitch.join_alone(Team("Defender", folder), _DEFENDER, endpoint)


def run(
    setting: Setting,
    *,
    server: Path,
    dribbler: Path,
    defender: Path | None,
    adviser: str,
    fullstate: bool,
    duels: int,
    seed: int,
    record: str | None,
) -> None:
    """Print the share that the defender won, and draw one duel."""
    log = setting.logs / "duels" / f"{record}.rcg.gz" if record else None
    with advising(adviser) as endpoint, connect(endpoint) as client:
        advice = SidecarAdvice(client, _DEADLINE_MS)
        defend = from_team(defender, endpoint) if defender else built_in(advice)
        count = setting.size(duels, 50)
        played = play(server, dribbler, defend, count, seed, log=log, fullstate=fullstate)
        late = (client.stats() or {}).get("misses", advice.unanswered)
    worths = [duel.worth for duel in played]
    say(f"won {share_won(worths)} of {len(played):,} duels; {late} late answers")
    say(f"{worths.count(0) / len(worths):.1%} were lost outright; the rest is missed tackles")
    draw_typical(played, setting.plots / "duel.png")
