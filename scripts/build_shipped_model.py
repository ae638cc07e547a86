"""Build the shipped model: `python scripts/build_shipped_model.py LOGS`.

LOGS holds matches/ and drills/. Only the training recordings of helios-base and Cyrus2DBase are
used. A sidecar meets matches, so drills only add a share of rows for the open field.
"""

import sys
from pathlib import Path

from agent_bridge.model.files import SHIPPED_MODEL, save_model
from agent_bridge.training.train import train
from logparse import Dataset, collect

DRILL_ROWS = 6000

logs = Path(sys.argv[1])
matches = collect(sorted(logs.glob("matches/match-0[1-4]-*.rcg.gz"))).dataset
drills = collect([logs / "drills/helios-drill-01.rcg.gz"], limit=DRILL_ROWS).dataset
save_model(train(Dataset.join([matches, drills]), progress=True), SHIPPED_MODEL, compress=True)
print(f"wrote {SHIPPED_MODEL}: {SHIPPED_MODEL.stat().st_size / 1e6:.1f} MB")
