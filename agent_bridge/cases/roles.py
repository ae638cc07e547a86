"""Role alignment: giving each player the place in the vector that fits where he stands."""

import math

import numpy as np

from agent_bridge.cases.jit import kernel
from agent_bridge.cases.situations import OBJECTS, TEAMS
from dribblecast_jit import Array, helper
from logparse.formats.frames import TEAM_SIZE

_FIT_ROUNDS = 6
_FIT_SAMPLE = 2000
_FLIP = np.array([1.0, -1.0])


def new_scratch() -> tuple[Array, Array, Array]:
    """The costs and the working memory of `assign`."""
    return (
        np.zeros((TEAM_SIZE, TEAM_SIZE)),
        np.zeros((3, TEAM_SIZE + 1)),
        np.zeros((3, TEAM_SIZE + 1), np.int64),
    )


@helper
def assign(costs: Array, rows: int, reals: Array, integers: Array) -> None:
    """Give each of the first `rows` a column at the least total cost: the Hungarian method.

    Afterwards `integers[0, column]` is that column's row, or -1.
    """
    columns = costs.shape[1]
    row_price, price, slack = reals[0], reals[1], reals[2]
    owner, came_from, reached = integers[0], integers[1], integers[2]
    for column in range(columns + 1):
        row_price[column], price[column], owner[column] = 0.0, 0.0, -1
    for row in range(rows):
        at = columns  # a spare column, from which the search for a free one starts
        owner[at] = row
        for column in range(columns + 1):
            slack[column], reached[column] = math.inf, 0
        while owner[at] >= 0:
            reached[at] = 1
            mover, step, nearest = owner[at], math.inf, 0
            for column in range(columns):
                if not reached[column]:
                    cost = costs[mover, column] - row_price[mover] - price[column]
                    if cost < slack[column]:
                        slack[column], came_from[column] = cost, at
                    if slack[column] < step:
                        step, nearest = slack[column], column
            for column in range(columns + 1):
                if reached[column]:
                    row_price[owner[column]] += step
                    price[column] -= step
                else:
                    slack[column] -= step
            at = nearest
        while at != columns:
            owner[at] = owner[came_from[at]]
            at = came_from[at]


@helper
def order_by_role(
    frame: Array, template: Array, scratch: tuple[Array, Array, Array], order: Array
) -> None:
    """Write which of the frame's objects takes each place.

    The template holds where each role stands, as a linear function of the ball's position, for a
    team that attacks +x. Absent players cost nothing, and so fill the places that are left.
    """
    costs, reals, integers = scratch
    order[0] = 0
    for team in range(2):
        first, sign = 1 + team * TEAM_SIZE, 1.0 - 2.0 * team
        bx, by = sign * frame[0, 0], sign * frame[0, 1]
        for role in range(TEAM_SIZE):
            x = template[0, role, 0] + bx * template[1, role, 0] + by * template[2, role, 0]
            y = template[0, role, 1] + bx * template[1, role, 1] + by * template[2, role, 1]
            for player in range(TEAM_SIZE):
                cost = (sign * frame[first + player, 0] - x) ** 2 + (
                    sign * frame[first + player, 1] - y
                ) ** 2
                costs[player, role] = 0.0 if math.isnan(cost) else cost
        assign(costs, TEAM_SIZE, reals, integers)
        for role in range(TEAM_SIZE):
            order[first + role] = first + integers[0, role]


@kernel
def _order_rows(
    frames: Array, template: Array, scratch: tuple[Array, Array, Array], orders: Array
) -> None:
    for row in range(len(frames)):
        order_by_role(frames[row], template, scratch, orders[row])


def role_orders(frames: Array, template: Array) -> Array:
    """(frames, 23, 1), for `np.take_along_axis`."""
    orders = np.empty((len(frames), OBJECTS), np.int64)
    _order_rows(np.ascontiguousarray(frames, np.float64), template, new_scratch(), orders)
    return orders[:, :, None]


def fit_template(frames: Array) -> Array:
    """Alternate between assigning players to roles and fitting each role's position."""
    frames = frames[:: len(frames) // _FIT_SAMPLE + 1].astype(np.float64)
    frames = np.concatenate([frames, frames * _FLIP])
    template = np.zeros((3, TEAM_SIZE, 2))
    # The start is a 4-3-3 that follows the ball a little.
    template[0, :, 0] = [-48, -20, -20, -20, -20, -5, -8, -5, 10, 12, 10]
    template[0, :, 1] = [0, -18, -6, 6, 18, -12, 0, 12, -20, 0, 20]
    template[1, 1:, 0], template[2, :, 1] = 0.5, 0.25
    balls = np.concatenate([frames[:, 0], -frames[:, 0]])
    terms = np.column_stack([np.ones(len(balls)), balls])
    for _ in range(_FIT_ROUNDS):
        ordered = np.take_along_axis(frames, role_orders(frames, template), axis=1)
        players = np.concatenate([ordered[:, TEAMS[0]], -ordered[:, TEAMS[1]]])
        for role in range(TEAM_SIZE):
            there = np.isfinite(players[:, role, 0])
            if there.sum() >= 10 * len(template):
                template[:, role] = np.linalg.lstsq(terms[there], players[there, role])[0]
    return template
