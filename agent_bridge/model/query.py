"""A query as kernels take it: the nine state numbers, then what else the wire may carry."""

import numpy as np

from dribblecast_jit import Array
from logparse.physics.state import AGES

EXACT, KICKED, CYCLE, UNUM, OBSERVER_X, OBSERVER_Y, FIRST_AGE = range(9, 16)
QUERY_SIZE = FIRST_AGE + AGES
"""What a client left out is NaN."""


def make_queries(
    states: Array,
    *,
    exact: bool,
    cycles: Array | None = None,
    unums: Array | None = None,
    ages: Array | None = None,
    observers: Array | None = None,
) -> Array:
    """(rows, QUERY_SIZE)"""
    queries = np.full((len(states), QUERY_SIZE), np.nan)
    queries[:, :EXACT] = states
    queries[:, EXACT], queries[:, KICKED] = exact, False
    optional = (CYCLE, cycles), (UNUM, unums), (np.s_[FIRST_AGE:], ages)
    for place, values in (*optional, (np.s_[OBSERVER_X:FIRST_AGE], observers)):
        if values is not None:
            queries[:, place] = values
    return queries
