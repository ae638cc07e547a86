"""Build the shipped model: `python -m scripts.build_shipped_model LOGS DUELS`.

LOGS holds the recordings that docs/speed.md describes, and DUELS those of docs/defence.md.
"""

import sys
from pathlib import Path

import numpy as np

from agent_bridge.model import OpponentModel
from agent_bridge.model.files import SHIPPED_MODEL, save_model
from agent_bridge.training.advice.train import train_adviser
from benchmarks.harness import Setting
from benchmarks.shipped import general_model, general_rows
from logparse import Dataset, collect

setting = Setting(Path(sys.argv[1]), Path(), quick=False)
rows = general_rows(setting)
duels = collect([sys.argv[2]], team="Dribbler").dataset
matches = rows.take(np.strings.startswith(rows["game"].astype(str), "match"))
adviser = train_adviser(Dataset.join([duels, matches]), None, 1.0, np.random.default_rng(0))
model = general_model(setting, rows)
model = OpponentModel(model.config, model.trained._replace(adviser=adviser))
save_model(model, SHIPPED_MODEL, compress=True)
print(f"wrote {SHIPPED_MODEL}: {SHIPPED_MODEL.stat().st_size / 1e6:.1f} MB")
