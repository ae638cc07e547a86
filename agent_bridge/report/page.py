"""The scouting report as one self-contained page."""

import base64
import hashlib
import html
import json
import os
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.intervals import Share
from agent_bridge.evaluation.metrics import summarise
from agent_bridge.recordings import Recorded
from agent_bridge.report import episodes, habits, players, spells
from agent_bridge.report.findings import find
from agent_bridge.report.held_out import CURVE_ROWS, FOLDS, predict_held_out
from agent_bridge.report.sidecars import Sidecars
from logparse.datasets.dataset import Dataset
from logparse.formats.atomic import replace_atomically

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("elements", "pitch", "players", "play", "touch", "trust", "scene", "episodes", "main")
_LEAST_ROWS = 20


def write_report(
    dataset: Dataset,
    team: str,
    path: str | os.PathLike[str],
    *,
    recorded: Sequence[Recorded] = (),
    unums: Sequence[int] = (),
    progress: bool = False,
) -> None:
    """Write the page for one team's rows. It loads nothing, and runs no script but its own.

    `recorded`, from `read_recordings`, adds what our own sidecars saw and said. `unums` says
    that the rows are those of some players only.
    """
    if len(dataset) < _LEAST_ROWS:
        raise DribblecastError(
            f"{len(dataset)} rows are too few for a report; it takes {_LEAST_ROWS}"
        )
    if unums:
        team += f" (only number {', '.join(map(str, sorted(set(unums))))})"
    fits = FOLDS * (len(CURVE_ROWS) + 1)
    with tqdm(desc="training", total=fits, disable=None if progress else True, leave=False) as bar:
        content = _content(dataset, Sidecars(recorded), bool(unums), bar.update)
    data = json.dumps(content, separators=(",", ":"), default=_plain, allow_nan=False)
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    page = string.Template(_asset("report.html")).substitute(
        team=html.escape(team),
        style=_asset("report.css"),
        data=data.replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replace_atomically(path) as file:
        file.write(page.encode(errors="replace"))


def _asset(name: str) -> str:
    return (_ASSETS / name).read_text("utf-8")


def _plain(value: Any) -> Any:
    """What JSON can hold of a share, or of numpy's numbers."""
    if isinstance(value, Share):
        low, high = value.interval()
        return {"hits": value.hits, "of": value.of, "low": low, "high": high}
    return value.tolist()


def _content(
    dataset: Dataset, sidecars: Sidecars, partial: bool, tick: Callable[[], object]
) -> dict[str, Any]:
    """All that the page's script draws."""
    held_out, play = predict_held_out(dataset, tick), spells.read_play(dataset)
    figures = players.describe_players(held_out.scored, play)
    findings, tried = find(figures, whole_team=not partial)
    scores = summarise(held_out.scored)
    shown = ("baselines", "confusion", "recall", "calibration", "calibration_error")
    return {
        "games": dataset["game"][dataset.game_starts()],
        "sequels": (dataset.kinds >= 0).any(),
        "findings": [finding._asdict() for finding in findings],
        "claims_tried": tried,
        "players": figures,
        "episodes": episodes.describe_episodes(held_out, play, sidecars),
        "sidecars": sidecars.scores(),
        "trust": {
            "scores": {name: scores[name] for name in shown},
            "curve": held_out.curve,
            "afresh": held_out.afresh,
        },
        "bins": players.BINS,
        "ways": habits.WAYS,
        "causes": habits.CAUSES,
        "thirds": habits.THIRDS,
        "limits": {
            "thin": players.THIN,
            "long_gap": habits.LONG_GAP,
            "pressure_m": spells.PRESSURE_M,
            "answer_cycles": spells.ANSWER_CYCLES,
            "least_cycles": episodes.LEAST_CYCLES,
            "most_cycles": episodes.MOST_CYCLES,
        },
    }
