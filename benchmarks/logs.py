"""Parsing speed, inverse kinematics, memory, and the time that commands take."""

import gzip
import shutil
import subprocess
import sys
import time
from argparse import ArgumentParser
from pathlib import Path

import numpy as np

from agent_bridge.cli.output import say_table
from agent_bridge.model.files import SHIPPED_MODEL
from benchmarks.harness import FULL_ROWS, Setting, scratch_folder, timed
from benchmarks.wide_tables import agreement, write_wide_table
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
_PARTS = ("parsing", "packings", "kinematics", "tables", "memory", "commands")
_COMMAND = [sys.executable, "-m", "agent_bridge"]


def add_options(parser: ArgumentParser) -> None:
    """Declare the options."""
    parser.add_argument("--only", choices=_PARTS, action="append", help="may be repeated")


def run(setting: Setting, only: list[str] | None = None) -> None:
    """Print the tables of docs/logs.md, and the command times."""
    matches = setting.files("matches/*")[: setting.size(7, 2)]
    with scratch_folder() as folder:
        parts = (
            lambda: _parsing(matches, folder),
            lambda: _packings(matches, folder),
            lambda: _kinematics(matches),
            lambda: _tables(matches, folder),
            lambda: _memory(matches, folder, setting.size(10, 2)),
            lambda: _commands(setting, folder),
        )
        for name, part in zip(_PARTS, parts, strict=True):
            if name in (only or _PARTS):
                part()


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


def _packings(matches: list[Path], folder: Path) -> None:
    """Two matches, in processor time, since a compressed tar is read on one core."""
    (plain := folder / "plain").mkdir()
    (tables := folder / "tables").mkdir()
    for match in matches[:2]:
        for file in (match, match.with_name(match.name.replace(".rcg", ".rcl"))):
            (plain / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
        write_wide_table(read_log(match), tables / f"{match.stem}.csv")
    inputs = {
        "plain files": [plain],
        "gzipped files": matches[:2],
        **{
            name: [Path(shutil.make_archive(str(folder / "packed"), kind, plain))]
            for name, kind in (("zip", "zip"), ("tar", "tar"), ("tar.gz", "gztar"))
        },
        "wide tables": [tables],
    }
    seconds = np.empty((3, len(inputs)))
    for turn, column in np.ndindex(seconds.shape):
        start = time.process_time()
        collect([*inputs.values()][column])
        seconds[turn, column] = (time.process_time() - start) / 2
    each = np.median(seconds, axis=0)
    say_table(
        ["collect, from", "CPU s a match", "/ plain"],
        zip(inputs, each, each / each[0], strict=True),
    )


def _tables(matches: list[Path], folder: Path) -> None:
    shares = []
    for match in matches:
        write_wide_table(read_log(match), table := folder / "table.csv")
        shares.append(agreement(collect([match]).dataset, collect([table]).dataset))
    kept, unconfirmed = 100 * np.array(shares).T
    say_table(
        ["a match as a wide table", "mean", "worst"],
        [
            ("% of the log's rows that it gives", kept.mean(), kept.min()),
            ("% of its rows that the log does not confirm", unconfirmed.mean(), unconfirmed.max()),
        ],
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
            command: list[str | Path] = [
                sys.executable,
                "-c",
                _PEAK_MEMORY,
                *_COMMAND,
                "dataset",
                many,
                "-o",
                folder / "many.npz",
            ]
            done = subprocess.run(command, capture_output=True, check=True)
            kept = len(np.load(folder / "many.npz")["cycle"])
            rows.append(
                (
                    len(matches) * (copy + 1),
                    size / 1e6,
                    kept,
                    int(done.stdout) * 1024 / 1e6,
                )
            )
    say_table(["matches", "MB of logs", "rows", "peak MB"], rows)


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
