"""A query and its match on one pitch, solid and translucent, as in the paper's figures."""

import os
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from agent_bridge.cases.situations import TEAMS
from agent_bridge.plots import new_figure, save_figure
from dribblecast_jit import Array
from logparse.physics.state import GOAL_HALF_WIDTH, PITCH_HALF_LENGTH, PITCH_HALF_WIDTH

_STYLES = ((TEAMS[0], "#1f6fd0", 130), (TEAMS[1], "#e0561f", 130), (slice(1), "white", 55))
_LINE = {"color": "#f4f8f4", "linewidth": 1.2, "zorder": 1}


def draw_overlay(
    path: str | os.PathLike[str],
    query: Array,
    match: Array,
    title: str,
    radius: float | None,
    teams: Sequence[Sequence[str | None]],
    *,
    y_up: bool,
) -> None:
    """Write a picture. Lines join each object that counted to its partner.

    `teams` names the two of the query, then the two of the match. In tracking data y runs up the
    page, and in the simulator down.
    """
    figure = new_figure((9, 7.1))
    axes = figure.subplots()
    axes.set(
        aspect="equal", xlim=(-57, 57), ylim=(38, -38), xticks=[], yticks=[], facecolor="#8fbf8f"
    )
    if y_up:
        axes.invert_yaxis()
    lines = (textwrap.fill(line, 110) for line in title.splitlines())
    axes.set_title("\n".join(lines), fontsize=10, parse_math=False)
    turn = np.linspace(0, 2 * np.pi, 100)
    circle = np.array([np.cos(turn), np.sin(turn)])
    axes.plot(*9.15 * circle, **_LINE)
    for side in (-1, 1):
        for depth, half in (
            (PITCH_HALF_LENGTH, PITCH_HALF_WIDTH),
            (16.5, 20.16),
            (5.5, 9.16),
            (-2, GOAL_HALF_WIDTH),
        ):
            back, front = side * PITCH_HALF_LENGTH, side * (PITCH_HALF_LENGTH - depth)
            axes.plot([back, front, front, back, back], [-half, -half, half, half, -half], **_LINE)
    counted = np.hypot(*(query - query[0]).T) <= (np.inf if radius is None else radius)
    if radius is not None:
        axes.plot(*(radius * circle + query[0][:, None]), color="black", linestyle=":", linewidth=1)
    axes.plot(
        *np.array([query[counted], match[counted]]).transpose(2, 0, 1), color="black", linewidth=0.6
    )
    layers = ((match, 0.35, "match", teams[1]), (query, 1.0, "query", teams[0]))
    for frame, opacity, name, (left, right) in layers:
        labels = (f"{name}: {left or 'left'}", f"{name}: {right or 'right'}", None)
        for (objects, colour, size), label in zip(_STYLES, labels, strict=True):
            axes.scatter(
                *frame[objects].T,
                size,
                colour,
                alpha=opacity,
                edgecolors="black",
                label=label,
                zorder=3,
            )
    for text in figure.legend(loc="outside lower center", ncols=4, frameon=False).get_texts():
        text.set_parse_math(False)
    save_figure(figure, Path(path))
