"""Reading inputs among which there may be recordings from `serve --record`."""

from argparse import Namespace
from pathlib import Path

from agent_bridge.cli.inputs import read_rows
from agent_bridge.cli.output import note
from agent_bridge.errors import DribblecastError
from agent_bridge.recordings import Recorded, read_recordings, recording_files
from logparse import Dataset
from logparse.formats.finding import is_recording, walk


def read_rows_and_recordings(options: Namespace) -> tuple[Dataset, list[Recorded]]:
    """The rows of the logs, and the sidecars' recordings of those games.

    Recordings that cannot be used are an error if they were asked for, and a note if they only
    lie in a folder of logs.
    """
    holders = [path for path in options.inputs if recording_files([path])]
    asked_for = [path for path in holders if not _holds_logs(path)]
    if not (logs := [path for path in options.inputs if path not in asked_for]):
        raise DribblecastError("give the game's log beside the recordings: it tells what happened")
    dataset = read_rows(Namespace(**{**vars(options), "inputs": logs})).dataset
    try:
        return dataset, read_recordings(dataset, holders) if holders else []
    except DribblecastError as error:
        if asked_for:
            raise
        note(f"left out the recordings: {error}")
        return dataset, []


def _holds_logs(path: Path) -> bool:
    return path.is_dir() and any(map(is_recording, walk(path)))
