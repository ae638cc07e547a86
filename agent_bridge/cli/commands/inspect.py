"""`dribblecast inspect`."""

import os
from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from agent_bridge.cli.inputs import file_progress
from agent_bridge.cli.options import add_json
from agent_bridge.cli.output import note, say, say_json, say_table
from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar.recorder import is_sidecar_recording
from logparse.datasets.dataset import Dataset
from logparse.datasets.inputs import is_dataset
from logparse.errors import LogError
from logparse.formats.archive import archive_kind, is_archive
from logparse.formats.batch import read_each
from logparse.formats.files import TABLE, InputFile
from logparse.formats.finding import is_recording, walk
from logparse.formats.frames import PLAY_MODES, Header
from logparse.formats.reader import stream_log
from logparse.formats.source import LFS_POINTER, first_bytes

Facts = dict[str, Any]

_IN_A_LIST = {
    "log": ("format", "teams", "score", "frames", "rcl"),
    "dataset": ("rows", "episodes", "teams"),
    "model": ("rows", "teams", "nodes", "lessons"),
    "cases": ("cases", "aligned", "teams"),
}
"""The facts that a line of a list has room for. Of any other kind, it shows all."""


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a file, a folder or an archive"
    )
    add_json(parser)


def run(options: Namespace) -> None:
    """Summarise one file in full, or list several."""
    paths = [
        file for path in options.paths for file in (_inside(path) if path.is_dir() else [path])
    ]
    notes: list[str] = []
    with file_progress() as progress:
        found = list(read_each(paths, _facts, notes, progress))
    for text in notes:
        note(text)
    if len(found) == len(options.paths) == 1 and not options.paths[0].is_dir():
        _say_one(found[0][1], options.json)
    elif options.json:
        say_json([{"file": str(file), **facts} for file, facts in found])
    else:
        _say_list(found)


def _inside(folder: Path) -> list[Path]:
    """The files of a folder that are for dribblecast to read."""
    files = []
    for path in walk(folder):
        if is_recording(path) and not path.exists():
            note(f"skipped {path}: this link leads nowhere")
        elif is_recording(path) or _is_stored(path):
            files.append(path)
    if not files:
        raise DribblecastError(
            f"{folder}: no log, dataset, model or other file of dribblecast in it"
        )
    return files


def _is_stored(path: Path) -> bool:
    """Models may have any name, so content decides; but a damaged npz is worth naming."""
    if path.name.startswith(".") or not path.is_file():
        return False
    try:
        start = first_bytes(path, 4096)
    except OSError:
        return True
    is_rows = TABLE.search(path.name) and b"episode" in start.lower()
    return bool(
        is_rows
        or is_sidecar_recording(path)
        or path.suffix == ".npz"
        or b"meta.npy" in start
        or start.startswith(LFS_POINTER)
    )


def _say_one(facts: Facts, as_json: bool) -> None:
    if as_json:
        say_json(facts)
    else:
        for name, value in facts.items():
            say(f"{name}: {_text(value)}")


def _say_list(found: list[tuple[InputFile, Facts]]) -> None:
    """One table for each kind."""
    for kind in dict.fromkeys(facts["kind"] for _, facts in found):
        group = [(file, facts) for file, facts in found if facts["kind"] == kind]
        known = list(dict.fromkeys(name for _, facts in group for name in facts))[1:]
        names = [name for name in _IN_A_LIST.get(kind, known) if name in known]
        say_table(
            [f"{len(group):,} {kind} file(s)", *names],
            [[_printable(file), *(_cell(name, facts) for name in names)] for file, facts in group],
        )
    for file, facts in found:
        for text in facts.get("notes", ()):
            note(f"{file}: {text}")


def _printable(file: InputFile) -> str:
    return os.fsencode(str(file)).decode(errors="backslashreplace")


def _cell(name: str, facts: Facts) -> object:
    value = facts.get(name)
    if name == "rcl" or isinstance(value, bool):
        return "yes" if value else "no"
    return _text(value) if isinstance(value, dict | list) else value


def _text(value: object) -> str:
    parts = [f"{k} {v}" for k, v in value.items()] if isinstance(value, dict) else value
    return ", ".join(map(str, parts)) or "none" if isinstance(parts, list) else str(value)


def _facts(file: InputFile) -> Facts:
    if not file.member and file.path.is_file() and is_sidecar_recording(file.path):
        kind = "recording"
    elif is_dataset(file):
        kind = archive_kind(file.path) if is_archive(file.path) else "dataset"
    else:
        return {"kind": "log", **_log(file)}
    readers = {"model": _model, "profile": _profile, "cases": _cases, "recording": _recording}
    try:
        return {"kind": kind, **readers.get(kind, _dataset)(file.path)}
    except DribblecastError as error:
        raise LogError(str(error)) from error


def _counts(column: np.ndarray) -> dict[str, int]:
    return dict(Counter(column.tolist()).most_common())


def _log(file: InputFile) -> Facts:
    header, modes, cycles = Header(), Counter[str](), []
    for block in stream_log(file, header):
        modes.update(PLAY_MODES[mode] for mode in block.play_mode.tolist())
        cycles += [int(block.cycle[0]), int(block.cycle[-1])]
    return {
        "format": header.format,
        "teams": header.teams,
        "score": header.score,
        **({"penalty_score": header.penalty_score} if any(header.penalty_score) else {}),
        "frames": modes.total(),
        "cycles": cycles[:1] + cycles[-1:],
        "play_modes": dict(modes.most_common()),
        "player_types": len(header.player_types),
        "velocities": not header.why_no_rows,
        "rcl": file.commands and str(file.commands),
        "notes": header.notes,
    }


def _dataset(path: Path) -> Facts:
    rows = Dataset.load(path)
    episodes = sum(len(np.unique(game["episode"])) for game in rows.games())
    counts = {f"{name}s": _counts(rows[name]) for name in ("action", "team", "game")}
    return {"rows": len(rows), "episodes": episodes, **counts}


def _model(path: Path) -> Facts:
    from agent_bridge.model import load_model

    model = load_model(path)
    nodes = {
        kind: len(expert.cases)
        for kind, expert in zip(("exact", "view"), model.experts, strict=False)
    }
    return {
        **model.about,
        "nodes": nodes,
        "lessons": len(model.own_lessons),
        "seed": model.seed,
        "config": vars(model.config),
    }


def _profile(path: Path) -> Facts:
    from agent_bridge.model.files import load_lessons

    return {"lessons": len(load_lessons(path))}


def _recording(path: Path) -> Facts:
    from agent_bridge.recordings import describe_recording

    return describe_recording(path)


def _cases(path: Path) -> Facts:
    from agent_bridge.cases.base import CaseBase

    base = CaseBase.load(path)
    return {
        "cases": len(base),
        "aligned": len(base.template) > 0,
        "teams": sorted(set(np.unique(base.situations.teams).tolist()) - {""}),
        "sources": _counts(base.situations.sources),
    }
