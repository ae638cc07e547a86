"""Parsing speed, inverse kinematics, memory, and the time that commands take."""

import gzip
import subprocess
import sys
from pathlib import Path

import numpy as np

from agent_bridge.cli.output import say_table
from agent_bridge.model.files import SHIPPED_MODEL
from benchmarks.harness import FULL_ROWS, Setting, scratch_folder, timed
from logparse import collect, read_log
from logparse.physics.state import DASH, KICK, TURN, wrap

_PARAMETERS = {
    "kick power": (KICK, 0),
    "kick direction": (KICK, 1),
    "dash power": (DASH, 0),
    "dash direction": (DASH, 1),
    "turn moment": (TURN, 1),
}
_PEAK_MEMORY = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, "
    "stdout=sys.stderr); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)
_COMMAND = [sys.executable, "-m", "agent_bridge"]


def run(setting: Setting) -> None:
    """Print the tables of docs/logs.md, and the command times."""
    matches = setting.files("matches/*")[: setting.size(7, 2)]
    with scratch_folder() as folder:
        _parsing(matches, folder)
        _kinematics(matches)
        _memory(matches, folder, setting.size(10, 2))
        _commands(setting, folder)


def _parsing(matches: list[Path], folder: Path) -> None:
    plain, seconds = folder / "match.rcg", []
    for match in matches:
        plain.write_bytes(gzip.decompress(match.read_bytes()))
        works = (
            lambda m=match: subprocess.run(["zcat", m], stdout=subprocess.DEVNULL, check=True),
            lambda: read_log(plain),
            lambda m=match: read_log(m),
        )
        seconds.append(np.median([[timed(work)[1] for work in works] for _ in range(5)], axis=0))
    means = np.mean(seconds, axis=0)
    names = ("zcat", "read_log, plain", "read_log, gzipped")
    say_table(
        ["one match", "ms", "/ zcat"],
        [(name, 1e3 * mean, mean / means[0]) for name, mean in zip(names, means, strict=True)],
    )


def _kinematics(matches: list[Path]) -> None:
    pairs, rows, extra = [], 0, 0
    for match in matches:
        counted, inferred = collect([match]).dataset, collect([match], labels="kinematics").dataset
        _, first, second = np.intersect1d(counted["cycle"], inferred["cycle"], return_indices=True)
        pairs.append(
            [
                np.column_stack([part.actions, part.parameters])
                for part in (counted.take(first), inferred.take(second))
            ]
        )
        rows, extra = rows + len(counted), extra + len(inferred) - len(second)
    truth, guess = (np.vstack(side) for side in zip(*pairs, strict=True))
    wrong = int((truth[:, 0] != guess[:, 0]).sum())
    say_table(
        ["rows", "labelled %", "wrong", "labels where the counters show no row"],
        [(rows, 100 * len(truth) / rows, wrong, extra)],
    )
    errors = []
    for name, (action, part) in _PARAMETERS.items():
        gaps = (guess - truth)[(truth[:, 0] == action) & (guess[:, 0] == action), 1 + part]
        gaps = np.abs(wrap(gaps) if "direction" in name else gaps)
        errors.append((name, 100 * np.isnan(gaps).mean(), *np.nanpercentile(gaps, (50, 95))))
    say_table(["against the rcl", "unknown %", "median error", "p95"], errors)


def _memory(matches: list[Path], folder: Path, copies: int) -> None:
    """Each copy's cycles get another leading digit, so that it is another game."""
    (many := folder / "many").mkdir()
    rows, size = [], 0
    for copy in range(copies):
        for match in matches:
            lines = gzip.decompress(match.read_bytes()).split(b"(show ")
            text = b"(show ".join(
                [
                    lines[0],
                    *(
                        b"%d%s"
                        % (int(line[: (end := line.index(b" "))]) + 10_000 * copy, line[end:])
                        for line in lines[1:]
                    ),
                ]
            )
            size += (many / f"{copy}-{match.name.removesuffix('.gz')}").write_bytes(text)
        if copy in (0, copies - 1):
            command = [
                sys.executable,
                "-c",
                _PEAK_MEMORY,
                *_COMMAND,
                "dataset",
                many,
                "-o",
                folder / "many.npz",
            ]
            done, seconds = timed(subprocess.run, command, capture_output=True, check=True)
            kept = len(np.load(folder / "many.npz")["cycle"])
            rows.append(
                (
                    len(matches) * (copy + 1),
                    size / 1e6,
                    kept,
                    int(done.stdout) * 1024 / 1e6,
                    seconds,
                )
            )
    say_table(["matches", "MB of logs", "rows", "peak MB", "s"], rows)


def _commands(setting: Setting, folder: Path) -> None:
    drills, matches = (
        setting.files("drills/helios-drill-0[1-8]")[: setting.size(8, 1)],
        setting.logs / "matches",
    )
    test, model = setting.files("drills/helios-drill-09"), folder / "model.npz"
    commands: dict[str, list[str | Path]] = {
        "--help": ["--help"],
        "inspect, the shipped model": ["inspect", SHIPPED_MODEL],
        "dataset, one match": ["dataset", setting.files("matches/*")[0], "-o", folder / "one.npz"],
        "dataset, the training drills to npz": ["dataset", *drills, "-o", folder / "drills.npz"],
        "dataset, the same from npz to CSV": [
            "dataset",
            folder / "drills.npz",
            "-o",
            folder / "drills.csv",
        ],
        "inspect, that CSV": ["inspect", folder / "drills.csv"],
        "train, from the npz": [
            "train",
            folder / "drills.npz",
            "--limit",
            str(setting.size(FULL_ROWS, 1600)),
            "-o",
            model,
        ],
        "eval, a drill's log": ["eval", model, *test],
        "eval --learn, a drill's log": ["eval", model, *test, "--learn"],
        "report, CyrusBase": [
            "report",
            matches,
            "--team",
            "CyrusBase",
            "-o",
            folder / "report.html",
        ],
    }
    subprocess.run(
        [*_COMMAND, "train", *test, "--limit", "200", "-o", model], capture_output=True, check=True
    )
    rows = [
        (name, timed(subprocess.run, [*_COMMAND, *words], capture_output=True, check=True)[1])
        for name, words in commands.items()
    ]
    say_table(["command", "s"], rows)
