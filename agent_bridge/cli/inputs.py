"""What the commands that read recordings share."""

import contextlib
import os
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

from tqdm import tqdm

from agent_bridge.cli.output import note
from agent_bridge.errors import DribblecastError
from agent_bridge.streams import Stream, exact_stream, view_streams
from logparse.datasets.inputs import Collected, Progress, collect, find_inputs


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
        raise DribblecastError(f"the input gives no rows ({reasons or 'nobody has the ball'})")
    return found


def read_streams(options: Namespace) -> list[Stream]:
    """The rows, or the recorded views of them."""
    dataset, streamed = read_rows(options).dataset, not options.no_history
    if options.views:
        return view_streams(dataset, options.views, streamed=streamed)
    return [exact_stream(dataset, streamed=streamed)]


def check_output(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse now, not after the work, an output that cannot be written or would destroy a
    recording.
    """
    if output.is_dir():
        raise DribblecastError(f"{output} is a folder; give -o a file name")
    if output.exists() and (
        any(output.samefile(path) for path in find_inputs(inputs) if path.exists())
        or {".rcg", ".rcl"} & {suffix.lower() for suffix in output.suffixes[-2:]}
    ):
        raise DribblecastError(
            f"{output} is an input or a log, and would be overwritten; give -o another name"
        )
    folder = next(parent for parent in output.resolve().parents if parent.exists())
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise DribblecastError(f"cannot write {output}: {folder} is not a writable folder")
