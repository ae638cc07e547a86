"""Full matches against one opponent: a plain team, with the coasting planner, and with dribblecast.

With `--server` it plays the matches that LOGS/series lacks, one arm after another, so that the
series is fair wherever it is stopped. It always ends by scoring the logs that are there, so give
each opponent and model a LOGS of its own.
"""

import itertools
import signal
from argparse import ArgumentParser
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats  # type: ignore[import-untyped]

from agent_bridge.cli.options import positive
from agent_bridge.cli.output import note, say, say_table
from agent_bridge.client import Client
from agent_bridge.errors import DribblecastError
from benchmarks.harness import Setting
from benchmarks.pitch import PLANNER, SHIPPED, Pitch, Spoiled, Team, advising
from dribblecast_jit import Array
from logparse import collect, read_log
from logparse.formats.frames import TEAM_SIZE

ARMS = PLAIN, _, DRIBBLECAST = ("plain", PLANNER, "dribblecast")
OURS, THEIRS = "Defenders", "Opponents"
_OPTIONS = (
    "coach_w_referee=true", "auto_mode=true", "connect_wait=1000000", "kick_off_wait=40",
    "game_over_wait=1", "nr_extra_halfs=0", "penalty_shoot_outs=false", "synch_micro_sleep=500",
)  # fmt: skip
_TRIES = 5


class Result(NamedTuple):
    """One match, for the team under test."""

    spells: int
    """The opponent's spells on the ball."""
    won: int
    """Those that ended with the ball in reach of one of ours, and no longer in his."""
    goals_for: int
    goals_against: int


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("--server", type=Path, help="the rcssserver program; else only score")
    for name, what in (
        ("opponent", "the fixed opponent"),
        ("plain", "the team as it comes"),
        ("adapted", "the same team with the adapter"),
    ):
        parser.add_argument(f"--{name}", type=Path, metavar="FOLDER", help=what)
    parser.add_argument("--model", default=SHIPPED, help="a model file for the sidecar")
    parser.add_argument("--matches", type=positive, default=20, metavar="N", help="for each arm")


def play(server: Path, teams: list[Team], adviser: str | None, log: Path, quick: bool) -> None:
    """One match, the first team on the left. The eleven of ours share a new sidecar."""
    with ExitStack() as stack:
        endpoint = stack.enter_context(advising(adviser)) if adviser else ""
        pitch = Pitch(stack, server, [*_OPTIONS, *["half_time=20"] * quick])
        for unum, team in itertools.product(range(1, TEAM_SIZE + 1), teams):
            pitch.join(team, "goalie" if unum == 1 else "player", unum, endpoint)
            if unum == 1:
                pitch.join(team, "coach", None)
        pitch.server.wait()
        pitch.check()
        if adviser:
            _check_asked(endpoint)
        pitch.finish(log)


def _check_asked(endpoint: str) -> None:
    """Without answers the adapted team plays as the plain one does."""
    with Client(endpoint, connect_ms=1000) as client:
        if not (client.stats() or {}).get("predictions"):
            raise Spoiled("its adviser has gone, or was never asked")


def result_of(log: Path) -> Result:
    """Score one log."""
    rows, header = collect([log], team=THEIRS).dataset, read_log(log).header
    rows = rows.take(rows["ending"] != "")
    _, firsts = np.unique(rows["cycle"] + rows["ends_in"].astype(int), return_index=True)
    ours = header.teams.index(OURS)
    won = int((rows["ending"][firsts] == "lost").sum())
    return Result(len(firsts), won, header.score[ours], header.score[1 - ours])


def _share(results: Array) -> tuple[float, Array]:
    """The share of spells won, and each match's part in its error."""
    spells, won = results[:, 0], results[:, 1]
    share = won.sum() / spells.sum()
    return share, (won - share * spells) / spells.mean()


def _margin(*samples: Array) -> float:
    """Half the 95% interval of a mean, or of a sum or difference of means, by Welch's method."""
    if min(map(len, samples)) < 2:
        return np.inf
    parts = np.array([sample.var(ddof=1) / len(sample) for sample in samples]) + 1e-12
    freedom = parts.sum() ** 2 / (parts**2 / [len(sample) - 1 for sample in samples]).sum()
    return float(stats.t.ppf(0.975, freedom) * np.sqrt(parts.sum()))


def score(results: dict[str, Array]) -> None:
    """Print each arm, and dribblecast beside the others. A match is the unit of chance."""
    shares = {arm: _share(each) for arm, each in results.items()}
    leads = {arm: each[:, 2] - each[:, 3] for arm, each in results.items()}
    say_table(
        ["arm", "matches", "spells", "won %", "goals for", "against", "goal difference"],
        [
            (
                arm, len(each), int(each[:, 0].sum()),
                f"{100 * shares[arm][0]:.1f} ± {100 * _margin(shares[arm][1]):.1f}",
                each[:, 2].mean(), each[:, 3].mean(),
                f"{leads[arm].mean():+.2f} ± {_margin(leads[arm]):.2f}",
            )
            for arm, each in results.items()
        ],
    )  # fmt: skip
    for arm in ARMS[:-1] if all(share for share, _ in shares.values()) else ():
        (own, own_errors), (other, errors) = shares[DRIBBLECAST], shares[arm]
        spread = np.exp(_margin(own_errors / own, errors / other))
        ratio, lead = own / other, leads[DRIBBLECAST].mean() - leads[arm].mean()
        say(
            f"against {arm}: {ratio - 1:+.0%} spells won ({ratio / spread - 1:+.0%} to "
            f"{ratio * spread - 1:+.0%}); goal difference {lead:+.2f} ± "
            f"{_margin(leads[DRIBBLECAST], leads[arm]):.2f}"
        )


def run(
    setting: Setting,
    *,
    server: Path | None,
    opponent: Path | None,
    plain: Path | None,
    adapted: Path | None,
    model: str,
    matches: int,
) -> None:
    """Play what is missing, and score the series."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the players end too
    folder = setting.logs / setting.size("series", "quick-series")
    for number, arm in itertools.product(range(1, setting.size(matches, 1) + 1), ARMS):
        if not server or (log := folder / f"{arm}-{number:03}.rcg.gz").exists():
            continue
        if not (opponent and plain and adapted):
            raise DribblecastError("to play, give --opponent, --plain and --adapted")
        teams = [Team(OURS, plain if arm == PLAIN else adapted), Team(THEIRS, opponent)]
        adviser = {PLANNER: PLANNER, DRIBBLECAST: model}.get(arm)
        for _ in range(_TRIES):
            try:
                play(server, teams if number % 2 else teams[::-1], adviser, log, setting.quick)
                break
            except Spoiled as error:
                note(f"{log.name} does not count: {error}")
        else:
            raise DribblecastError(f"{log.name} was spoiled {_TRIES} times")
    results = {
        arm: np.array([result_of(log) for log in setting.files(f"{folder.name}/{arm}-*")])
        for arm in ARMS
    }
    score(results)
