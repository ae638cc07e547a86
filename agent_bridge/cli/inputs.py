"""What the commands that read recordings share."""

import contextlib
import os
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from agent_bridge.cli.output import note
from agent_bridge.errors import DribblecastError
from agent_bridge.sidecar.recorder import is_sidecar_recording
from logparse.datasets.inputs import Collected, collect
from logparse.formats.archive import is_archive
from logparse.formats.batch import Progress
from logparse.formats.containers import is_container
from logparse.formats.files import COMMAND_LOG
from logparse.formats.finding import is_recording, on_disk, walk

_PACKAGE = Path(__file__).resolve().parents[1]
_FILES_OR_NAMES = ("model", "config")
"""The options that take a file but are no `Path`, because they also take a name."""


@contextlib.contextmanager
def file_progress() -> Iterator[Progress]:
    """A bar on a terminal, and nothing elsewhere."""
    with tqdm(desc="reading", unit=" files", disable=None, leave=False) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        yield advance


def read_rows(options: Namespace) -> Collected:
    """The rows that the options ask for. Whatever was wrong with a file is printed."""
    with file_progress() as progress:
        found = collect(
            options.inputs, team=options.team, side=options.side, unums=options.unum or (),
            labels=getattr(options, "labels", "auto"), limit=options.limit, progress=progress,
        )  # fmt: skip
    for text in found.notes:
        note(text)
    if not len(found.dataset):
        reasons = ", ".join(f"{reason}: {count:,}" for reason, count in found.dropped.most_common())
        if not reasons:
            reasons = "nobody has the ball" if found.frames else "it holds no frames and no rows"
        raise DribblecastError(f"the input gives no rows ({reasons})")
    return found


def check_output(options: Namespace, also_read: Iterable[Path] = ()) -> None:
    """Refuse now, not after the work, an `options.output` that cannot be written or would destroy
    something: a file that any other option names, one of `also_read`, a log, or one that ships.
    """
    output = options.output
    if output.is_dir():
        raise DribblecastError(f"{output} is a folder; give -o a file name")
    if output.exists() and (what := _worth_keeping(output, [*_named_files(options), *also_read])):
        raise DribblecastError(
            f"{output} is {what}, and would be overwritten; give -o another name"
        )
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise DribblecastError(f"cannot write {output}: {folder} is not a writable folder")


def _named_files(options: Namespace) -> Iterator[Path]:
    """Every file that the options could have a command read."""
    for name, value in vars(options).items():
        for item in value if isinstance(value, list) else [value]:
            if name != "output" and (isinstance(item, Path) or (item and name in _FILES_OR_NAMES)):
                path = Path(item)
                if not path.is_dir():
                    yield on_disk(path)
                else:  # a folder of logs may well be where its dataset or model is kept
                    yield from (file for file in walk(path) if name != "inputs" or _is_log(file))


def _is_log(path: Path) -> bool:
    return bool(COMMAND_LOG.search(path.name)) or is_recording(path)


def _worth_keeping(output: Path, inputs: list[Path]) -> str:
    target = output.resolve()
    if any(path.exists() and output.samefile(path) for path in inputs):
        return "an input"
    if target.is_relative_to(_PACKAGE):
        return "a part of dribblecast"
    if target.is_file() and is_sidecar_recording(target):
        return "a sidecar's recording"
    # A model may be called anything, even model.zip.
    is_model = target.is_file() and is_archive(target) and not is_container(target)
    return "a log or an archive" if target.is_file() and _is_log(target) and not is_model else ""
