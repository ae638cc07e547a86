"""One prediction from Python, beside hnswlib, faiss, cKDTree, LightGBM and ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from agent_bridge.cli.output import say_table
from agent_bridge.config import load_config
from agent_bridge.model import OpponentModel
from agent_bridge.model.encoder import Encoder
from agent_bridge.model.trained import Trained
from agent_bridge.plots import new_figure, save_figure
from agent_bridge.training.experts import ExpertTrainer
from benchmarks.harness import Setting, afresh, error_percent, time_interleaved, timed
from benchmarks.rivals import Rival, build_rivals
from dribblecast_jit import Array
from logparse import make_physics
from logparse.datasets.dataset import Dataset
from logparse.physics.state import ACTIONS

_OURS = "dribblecast"


class Result(NamedTuple):
    """One row of the table."""

    system: str
    setting: str
    error: float
    p50: float
    p99: float
    build_s: float
    megabytes: float


def _ours(dataset: Dataset) -> tuple[Rival, Encoder, float]:
    """Also returns its encoder, and the part of the build that fitting that took."""
    config, physics = load_config(), make_physics(dataset.main_physics())
    trainer = ExpertTrainer(dataset, config, physics, seed=0)
    encoder, encoder_s = timed(trainer.exact_encoder, None)
    expert, graph_s = timed(trainer.exact_graph, encoder)
    predict = OpponentModel(config, Trained((expert,), physics)).predict

    def ask(restarts: int) -> Callable[[Array], Any]:
        return lambda state: predict(state, True, restarts=restarts).action

    megabytes = sum(array.nbytes for array in expert.export()[1].values()) / 1e6
    settings = {f"r_a={restarts or 'automatic'}": ask(restarts) for restarts in (1, 50, 0)}
    return Rival(_OURS, encoder_s + graph_s, megabytes, settings), encoder, encoder_s


def run(setting: Setting) -> None:
    """Print the tables, and draw error against latency."""
    known, test = setting.drills()
    afresh(known.take(slice(400)))  # compiling is not part of any build time
    results = {}
    for size in setting.size((1600, 25_600, len(known)), (1600,)):
        with threadpool_limits(1):
            ours, encoder, encoder_s = _ours(known.take(slice(size)))
            rivals = [ours, *build_rivals(known.take(slice(size)), encoder, encoder_s)]
            systems = {
                (k, name): ask
                for k, rival in enumerate(rivals)
                for name, ask in rival.settings.items()
            }
            times = time_interleaved(systems, list(test.states))
        results[size] = rows = [
            Result(
                rivals[k].name, name,
                error_percent(run.answers, test.actions if k else np.array(ACTIONS)[test.actions]),
                run.percentile(50), run.percentile(99), rivals[k].build_s, rivals[k].megabytes,
            )
            for (k, name), run in times.items()
        ]  # fmt: skip
        header = [
            f"{size:,} rows",
            "setting",
            "error %",
            "p50 µs",
            "p99 µs",
            "build s",
            "MB",
            "times slower",
        ]
        say_table(header, [(*row, _lead(row, rows)) for row in rows])
    _plot(results, setting.plots / "peers.png")


def _lead(peer: Result, rows: list[Result]) -> float | str | None:
    """The peer's p50 over that of our quickest setting with no more error."""
    times = [row.p50 for row in rows if row.system == _OURS and row.error <= peer.error]
    return None if peer.system == _OURS else peer.p50 / min(times) if times else "errs less"


def _plot(results: dict[int, list[Result]], path: Path) -> None:
    figure = new_figure((11, 3.8))
    panels = figure.subplots(1, len(results), sharex=True, squeeze=False)[0]
    for axes, (size, rows) in zip(panels, results.items(), strict=True):
        for system, marker in zip(dict.fromkeys(row.system for row in rows), "osPD^v", strict=True):
            points = sorted((row.p50, row.error) for row in rows if row.system == system)
            axes.plot(
                *zip(*points, strict=True),
                marker=marker,
                label=system,
                linewidth=2.5 if system == _OURS else 1,
            )
        axes.set(
            xscale="log", title=f"{size:,} training rows", xlabel="µs from state to action, p50"
        )
        axes.set_ylim(0, 1.1 * max(row.error for row in rows))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3, which="both")
    panels[0].set_ylabel("error %")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    save_figure(figure, path)
