"""Reading many inputs on all cores, so that one bad file does not stop the rest."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from logparse.errors import LogError
from logparse.formats.files import InputFile, PathLike
from logparse.formats.finding import expander, find_inputs

T = TypeVar("T")
Progress = Callable[[int, int], None]
"""Called with the number of files done and the number known, which grows as archives are opened."""


def read_each(
    inputs: Iterable[PathLike],
    read: Callable[[InputFile], T],
    notes: list[str],
    progress: Progress | None = None,
) -> Iterator[tuple[InputFile, T]]:
    """Apply `read` to each file that `inputs` stand for, in order.

    A file that fails becomes a note. If all fail, that is a `LogError`.
    """
    paths, expand = find_inputs(inputs), expander(notes)
    known, skipped_before, any_read = len(paths), len(notes), False

    def files() -> Iterator[InputFile]:
        nonlocal known
        for path in paths:
            try:
                found = expand(path)
            except (LogError, OSError) as error:
                found = []
                notes.append(_skipped(error))
            known += len(found) - 1
            yield from found

    for done, (file, future) in enumerate(_ahead(files(), read), 1):
        try:
            result = future.result()
        except (LogError, OSError) as error:
            notes.append(_skipped(error))
        else:
            any_read = True
            yield file, result
        if progress:
            progress(done, known)
    if not any_read:
        causes = [note.removeprefix("skipped ") for note in notes[skipped_before:]]
        raise LogError("\n".join(causes) or "no input was given")


def _skipped(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"skipped {error.filename}: {error.strerror}"
    return f"skipped {error}"


def _ahead(
    files: Iterable[InputFile], read: Callable[[InputFile], T]
) -> Iterator[tuple[InputFile, Future[T]]]:
    """Each file with its result to come, while the cores work on the next few."""
    workers = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()

    def read_after(earlier: list[Future[T]], file: InputFile) -> T:
        wait(earlier)
        return read(file)

    pending: deque[tuple[InputFile, Future[T]]] = deque()
    with ThreadPoolExecutor(workers) as pool:
        for file in files:
            earlier = [job for other, job in pending if file.in_turn and other.path == file.path]
            pending.append((file, pool.submit(read_after, earlier, file)))
            if len(pending) > (workers or 1):
                yield pending.popleft()
        while pending:
            yield pending.popleft()
