"""The recipe of the shipped model, so that it can be repeated with some games left out."""

import dataclasses
from collections.abc import Collection

import numpy as np

from agent_bridge.config import load_config
from agent_bridge.model import OpponentModel
from agent_bridge.streams import view_streams
from agent_bridge.training.train import train
from benchmarks.harness import Setting
from logparse import Dataset

_DRILL_ROWS = {"drills/fra-drill-0[1-3]": 12_000, "drills/helios-drill-0[1-8]": 500}
"""From each file. A sidecar meets matches, so drills add only a share of rows."""
_GRAPH_ROWS = 9000


def general_rows(setting: Setting, without: Collection[str] = ()) -> Dataset:
    """Rows of every training recording, but those whose name holds a word of `without`."""
    wanted = {"matches/match-0[1-4]*": None, "champions/match-*": None, **_DRILL_ROWS}
    return Dataset.join(
        [
            setting.rows(str(file.relative_to(setting.logs)).removesuffix(".rcg.gz"), limit=limit)
            for pattern, limit in wanted.items()
            for file in setting.files(pattern)
            if not any(word in file.name for word in without)
        ]
    )


def general_model(setting: Setting, rows: Dataset, *, forecast: bool = True) -> OpponentModel:
    """Trained afresh on the rows, and on what helios-base's players saw of them."""
    opponents = rows.take(np.isin(rows["team"], ["CyrusBase", "CYRUS", "YuShan2024"]))
    recorded = view_streams(opponents, setting.views)
    config = dataclasses.replace(load_config(), max_rows=_GRAPH_ROWS, effort=setting.size(1.0, 0.1))
    return train(rows, config, base=None, recorded=recorded, forecast=forecast, advice=False)
