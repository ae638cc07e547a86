"""Time and memory of training on four million rows."""

import resource
import subprocess
import sys
from pathlib import Path

import numpy as np

from agent_bridge.cli.output import say_table
from agent_bridge.model import load_model
from agent_bridge.training.displacing import displaced
from benchmarks.harness import Setting, scratch_folder, time_interleaved, timed
from logparse import Dataset


def run(setting: Setting) -> None:
    """Ten times the rows of the training drills."""
    known, test = setting.drills()
    with scratch_folder() as folder:
        _scale(folder, known, test.take(slice(10_000)), setting.size(10, 2))


def _scale(folder: Path, known: Dataset, test: Dataset, copies: int) -> None:
    """The command `train`, in a process of its own, on displaced copies of the rows."""
    rng, parts = np.random.default_rng(0), []
    for copy in range(copies):
        moved = displaced(known, rng)
        columns = {name: moved[name].astype(known[name].dtype) for name in known.columns}
        Dataset({**columns, "game": known["game"] + f"-{copy}"}).save(
            path := folder / f"{copy}.npz"
        )
        parts.append(path)
    command = [sys.executable, "-m", "agent_bridge", "train", *parts, "-o", folder / "model"]
    seconds = timed(subprocess.run, command, check=True)[1]
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6
    model = load_model(folder / "model")
    systems = {r: lambda state, r=r: model.predict(state, True, restarts=r) for r in (0, 50)}
    times = [run.percentile(50) for run in time_interleaved(systems, list(test.states)).values()]
    say_table(
        ["rows", "train s", "peak MB", "nodes", "p50 µs, automatic r_a", "p50 µs, r_a=50"],
        [(copies * len(known), seconds, peak_mb, len(model.experts[0].trained), *times)],
    )
