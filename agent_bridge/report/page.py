"""The scouting report as one self-contained page."""

import base64
import hashlib
import html
import json
import os
import string
from pathlib import Path

from tqdm import tqdm

from agent_bridge.report.findings import CURVE_ROWS, FOLDS, find_out
from logparse.datasets.dataset import Dataset
from logparse.formats.atomic import replace_atomically

_HERE = Path(__file__).parent


def write_report(
    dataset: Dataset, team: str, path: str | os.PathLike[str], *, progress: bool = False
) -> None:
    """Write the page for one team's rows. It loads nothing, and runs no script but its own."""
    with tqdm(
        desc="training",
        total=FOLDS + len(CURVE_ROWS),
        disable=None if progress else True,
        leave=False,
    ) as bar:
        findings = find_out(dataset, bar.update)
    rounded = json.loads(json.dumps(findings), parse_float=lambda text: round(float(text), 4))
    script = (_HERE / "report.js").read_text("utf-8")
    page = string.Template((_HERE / "report.html").read_text("utf-8")).substitute(
        team=html.escape(team),
        findings=json.dumps(rounded, separators=(",", ":")).replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    with replace_atomically(path) as file:
        file.write(page.encode(errors="replace"))
