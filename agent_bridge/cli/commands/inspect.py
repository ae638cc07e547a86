"""`dribblecast inspect`."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from agent_bridge.cli.options import add_json
from agent_bridge.cli.output import say, say_json
from logparse.datasets.dataset import Dataset
from logparse.datasets.inputs import is_dataset
from logparse.formats.archive import archive_kind, is_archive
from logparse.formats.commands import find_command_log
from logparse.formats.frames import PLAY_MODES, Header
from logparse.formats.reader import stream_log


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("file", type=Path, metavar="FILE")
    add_json(parser)


def run(options: Namespace) -> None:
    """Summarise a file of any kind that dribblecast reads."""
    path = options.file
    kind = archive_kind(path) if is_archive(path) else "dataset" if is_dataset(path) else "log"
    describe = {"log": _log, "model": _model, "profile": _profile, "cases": _cases}.get(
        kind, _dataset
    )
    facts = {"kind": kind, **describe(path)}
    if options.json:
        say_json(facts)
        return
    for name, value in facts.items():
        parts = [f"{k} {v}" for k, v in value.items()] if isinstance(value, dict) else value
        say(f"{name}: {', '.join(map(str, parts)) or 'none' if isinstance(parts, list) else value}")


def _counts(column: np.ndarray) -> dict[str, int]:
    return dict(Counter(column.tolist()).most_common())


def _log(path: Path) -> dict[str, Any]:
    header, modes, cycles = Header(), Counter[str](), []
    for block in stream_log(path, header):
        modes.update(PLAY_MODES[mode] for mode in block.play_mode.tolist())
        cycles += [int(block.cycle[0]), int(block.cycle[-1])]
    commands = find_command_log(path)
    return {
        "format": header.format,
        "teams": header.teams,
        "score": header.score,
        **({"penalty_score": header.penalty_score} if any(header.penalty_score) else {}),
        "frames": modes.total(),
        "cycles": cycles[:1] + cycles[-1:],
        "play_modes": dict(modes.most_common()),
        "player_types": len(header.player_types),
        "velocities": header.has_velocities,
        "rcl": commands and str(commands),
        "notes": header.notes,
    }


def _dataset(path: Path) -> dict[str, Any]:
    rows = Dataset.load(path)
    episodes = sum(len(np.unique(game["episode"])) for game in rows.games())
    counts = {f"{name}s": _counts(rows[name]) for name in ("action", "team", "game")}
    return {"rows": len(rows), "episodes": episodes, **counts}


def _model(path: Path) -> dict[str, Any]:
    from agent_bridge.model import load_model

    model = load_model(path)
    nodes = {
        kind: len(expert.trained_cases)
        for kind, expert in zip(("exact", "view"), model.experts, strict=False)
    }
    return {
        **model.about,
        "nodes": nodes,
        "lessons": len(model.journal),
        "seed": model.seed,
        "config": vars(model.config),
    }


def _profile(path: Path) -> dict[str, Any]:
    from agent_bridge.model.lessons import load_lessons

    return {"lessons": len(load_lessons(path))}


def _cases(path: Path) -> dict[str, Any]:
    from agent_bridge.cases.base import CaseBase

    base = CaseBase.load(path)
    return {
        "cases": len(base),
        "aligned": len(base.template) > 0,
        "sources": _counts(base.situations.sources),
    }
