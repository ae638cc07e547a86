"""Figures 1 and 2 of Gabel and Sommer, drawn from our own runs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from agent_bridge.plots import new_figure, save_figure
from bg_core import BoundaryGraph


def draw_domains(path: Path) -> None:
    """Graphs on two two-dimensional problems, with the paper's numbers of rows and restarts."""
    figure, rng = new_figure((10, 5.5)), np.random.default_rng(0)
    for axes, count, restarts in zip(figure.subplots(1, 2), (80, 400), (9, 3), strict=True):
        points = rng.uniform(-1, 1, (count, 2))
        ring = np.abs(np.hypot(*points.T) - 0.6) < 0.22
        labels = ring if count == 400 else points[:, 1] > 0.4 * np.sin(3 * points[:, 0])
        graph, colours = (
            BoundaryGraph(restarts, metric="l2").fit(points, labels),
            np.where(labels, "#c2410c", "#1d63c4"),
        )
        axes.plot(*points[graph.edges_].transpose(2, 1, 0), color="grey", linewidth=0.4, zorder=1)
        axes.scatter(*points.T, 14, facecolors="none", edgecolors=colours)
        axes.scatter(*points[graph.rows_].T, 34, colours[graph.rows_], zorder=2)
        title = (
            f"r = {restarts}: {len(graph)} of {count} rows stored (solid), {len(graph.edges_)} "
            "edges"
        )
        axes.set(aspect="equal", xticks=[], yticks=[], title=title)
    save_figure(figure, path)


def draw_scaling(
    means: Mapping[tuple[str, str, int], float],
    sizes: Sequence[int],
    methods: Sequence[str],
    restarts: Sequence[int],
    path: Path,
) -> None:
    """Time against rows, and error against r_a for graphs built with r_t = 50."""
    figure = new_figure((11, 4.2))
    left, right = figure.subplots(1, 2)
    for method in methods:
        label = "1-NN by cKDTree" if method == "1-NN" else method
        left.plot(sizes, [means["µs", method, size] for size in sizes], marker="o", label=label)
    left.set(xscale="log", yscale="log", xlabel="training rows", ylabel="µs a query, in a batch")
    for size in sizes[::-2]:
        right.plot(
            restarts,
            [means["error", f"r_a={r}", size] for r in restarts],
            marker="o",
            label=f"{size:,} rows",
        )
    right.set(xscale="log", xlabel="r_a, with r_t = 50", ylabel="error %")
    for axes in (left, right):
        axes.grid(alpha=0.3)
        axes.legend()
    save_figure(figure, path)
