"""Writing a log as the league's wide table, to compare what is read from the two."""

import csv
import os

import numpy as np

from logparse import PLAY_MODES, Dataset, Log

_FIELDS = {
    "t": "type", "x": "x", "y": "y", "vx": "vx", "vy": "vy", "body": "body", "neck": "neck",
    "vwidth": "view_width", "stamina": "stamina",
}  # fmt: skip


def write_wide_table(log: Log, path: str | os.PathLike[str]) -> None:
    """The columns of the 2024 data set. Every row has the final score."""
    frames, header = log.frames, log.header
    players = np.stack([frames.player(field) for field in _FIELDS.values()], axis=2)
    players[~frames.present] = np.nan
    numbers = np.hstack([frames.ball, players.reshape(len(frames), -1)]).tolist()
    teams = [v for side in (0, 1) for v in (header.teams[side], header.score[side], 0)]
    with open(path, "w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow([
            "#", "cycle", "stopped", "playmode",
            *(f"{side}_{name}" for side in "lr" for name in ("name", "score", "pen_score")),
            "b_x", "b_y", "b_vx", "b_vy",
            *(f"{side}{unum}_{name}" for side in "lr" for unum in range(1, 12) for name in _FIELDS),
        ])  # fmt: skip
        for row, values in enumerate(numbers):
            clock = frames.cycle[row], frames.stoppage[row], PLAY_MODES[frames.play_mode[row]]
            cells = (f"{value:g}".replace("nan", "") for value in values)
            table.writerow([row + 1, *clock, *teams, *cells])


def agreement(log: Dataset, table: Dataset) -> tuple[float, float]:
    """The share of the log's rows that the table gives, and of the table's that the log does not
    confirm: it has another action there, or no row.
    """
    keys = (24 * rows["cycle"] + 2 * rows["unum"] + (rows["side"] == "l") for rows in (log, table))
    _, ours, theirs = np.intersect1d(*keys, return_indices=True)
    confirmed = int((log.actions[ours] == table.actions[theirs]).sum())
    return len(ours) / len(log), 1 - confirmed / len(table)
