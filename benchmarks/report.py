"""What a scouting report costs, and whether its findings hold in games that it did not see."""

import resource
import subprocess
import sys
import time
from collections.abc import Sequence

import numpy as np

from agent_bridge.cli.output import say_table
from agent_bridge.evaluation.in_process import evaluate
from agent_bridge.evaluation.metrics import Scored
from agent_bridge.model import load_model
from agent_bridge.report.findings import Claim, Figures, find, list_claims
from agent_bridge.report.players import describe_players
from agent_bridge.report.spells import game_numbers, read_play
from agent_bridge.streams import exact_stream
from benchmarks.harness import Setting

_TEAMS = {
    "CYRUS": "champions/*cyrus2024*",
    "YuShan2024": "champions/*yushan2024*",
    "CyrusBase": "matches/*cyrus*",
    "HeliosBase": "matches/*cyrus*",
}


def run(setting: Setting) -> None:
    """Print both tables."""
    _say_findings(setting)
    if not setting.quick:
        _say_cost(setting)


def _say_cost(setting: Setting) -> None:
    page, logs = setting.plots / "cyrus.html", setting.files(_TEAMS["CYRUS"])
    command = [sys.executable, "-m", "agent_bridge", "report", "--team", "CYRUS", "-o", str(page)]
    started = time.monotonic()
    subprocess.run([*command, *map(str, logs)], check=True)
    seconds, used = time.monotonic() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    say_table(
        ["matches", "s", "CPU s", "page MB"],
        [(len(logs), seconds, used.ru_utime + used.ru_stime, page.stat().st_size / 1e6)],
    )


def _figures(scored: Scored) -> Sequence[Figures]:
    return describe_players(scored, read_play(scored.truth))


def _holds(claim: Claim) -> bool:
    level = claim.against.hits / claim.against.of if claim.against else claim.level
    return claim.share.hits > level * claim.share.of


def _say_findings(setting: Setting) -> None:
    model, held = load_model(), {1: list[bool](), 3: list[bool]()}
    reports = dict.fromkeys(held, 0)
    for team, pattern in _TEAMS.items():
        scored = evaluate(model, [exact_stream(setting.rows(pattern, team))])
        for size, outcomes in held.items():
            groups = game_numbers(scored.truth) // size
            for group in np.unique(groups):
                others = list_claims(_figures(scored.take(groups != group)))
                true = {claim.title for claim in others if _holds(claim)}
                findings, _ = find(_figures(scored.take(groups == group)))
                outcomes += [finding.title in true for finding in findings]
                reports[size] += 1
    say_table(
        ["games in a report", "reports", "findings", "true of the other games"],
        [(size, reports[size], len(outcomes), sum(outcomes)) for size, outcomes in held.items()],
    )
