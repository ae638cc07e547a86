"""Fitting the situation and path networks together, to the energy score of an option's branches."""

import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from agent_bridge.model.features import RAW_NAMES
from agent_bridge.model.forecast import paths as p
from agent_bridge.model.forecast.reading import (
    HEADS,
    KEY_SIZE,
    PASS_NAMES,
    PATH_INPUTS,
    SITUATION_INPUTS,
    THOUGHT_SIZE,
)
from agent_bridge.model.network import INPUTS, Network
from agent_bridge.training.fitting import (
    STEPS_A_CALL,
    Schedule,
    Wiring,
    forward,
    minimise,
    new_network,
    wiring_of,
)
from agent_bridge.training.forecast.examples import Examples
from dribblecast_jit import Array

_SITUATION_PLAN = {
    "hidden": ([INPUTS], 192, True),
    "thought": (["hidden"], THOUGHT_SIZE, True),
    "passes": (["thought"], 1, False),
    "release": (["thought"], 1, False),
}
_PATH_PLAN = {"hidden": ([INPUTS], 128, True)} | {
    head: (["hidden"], size, False) for head, size in HEADS["paths"].items()
}
_KNOT_WEIGHTS = np.array([0.5, 0.5, 0.7, 2, 1, 2, 0.5, 0.4], np.float32) / 7.6
_BALL_WEIGHT, _PLAYER_WEIGHT, _CHANCE_WEIGHT = 4.0, 2.0, 0.5
_FLAG_SPREAD = 0.5
_LEAST_SPREAD = 0.03
_NOISE_ROWS = 1 << 13
_KEY_SAMPLE = 20_000
_KEY_SPREAD = 1.5
"""Keys are scaled to lie so far from their mean, which makes a near node's gap about 1."""
_PIECE = 8192


class Batch(NamedTuple):
    """Examples with the option that was taken picked out."""

    situations: Array
    """By `SITUATION_INPUTS`."""
    passes: Array
    """By `PASS_NAMES`."""
    passing: Array
    heading: Array
    body: Array
    coasted: Array
    paths: Array
    release: Array


def pick_options(examples: Examples, chances: Array, ball_decay: float) -> Batch:
    """`chances` are those of each team-mate as the receiver."""
    rows, taken = np.arange(len(chances)), examples.taken
    pieces = (slice(first, first + _PIECE) for first in range(0, len(rows), _PIECE))
    likely = [(chances[at, None] @ examples.options[at].astype("f4"))[:, 0] for at in pieces]
    situations = [examples.situations, np.vstack(likely), np.square(chances).sum(axis=1)[:, None]]
    return Batch(
        np.hstack(situations, dtype=np.float16),
        np.hstack([examples.options[rows, taken], chances[rows, taken, None]], dtype=np.float16),
        taken != p.OWN,
        examples.headings[rows, taken],
        examples.headings[:, p.OWN],
        examples.ball_velocity[..., None] * p.roll(p.KNOTS, ball_decay).astype(np.float32),
        examples.paths,
        examples.release,
    )


def new_networks(picked: Batch, rng: np.random.Generator) -> dict[str, Network]:
    """Random `situation` and `paths` networks, whose branches start out apart.

    They do not read what never varies here, such as the scene in a drill.
    """
    sample = picked.situations[:: len(picked.situations) // _KEY_SAMPLE + 1]
    varying = itertools.compress(SITUATION_INPUTS, np.ptp(sample, axis=0) > 0)
    names = [name for name in varying if name not in RAW_NAMES]
    situation = new_network(names, sample[:, _places(names)], _SITUATION_PLAN, rng)
    situation.spread[:] = np.maximum(situation.spread, _LEAST_SPREAD)
    situation.spread[np.array([name.startswith(("number.", "flank.")) for name in names], bool)] = (
        _FLAG_SPREAD
    )

    passes = picked.passes[picked.passing if picked.passing.any() else slice(1)][-_KEY_SAMPLE:]
    paths = new_network(PATH_INPUTS, np.pad(passes, ((0, 0), (THOUGHT_SIZE, 0))), _PATH_PLAN, rng)
    paths.spread[:THOUGHT_SIZE] = 1.0
    for name in ("mate.given", "chance"):
        paths.centre[PATH_INPUTS.index(name)], paths.spread[PATH_INPUTS.index(name)] = (
            0,
            _FLAG_SPREAD,
        )
    apart = rng.normal(0, 0.5, (p.STROKES, 1, p.BRANCHES))
    paths.layers["strokes"].matrix[-1] = np.repeat(apart, len(p.KNOTS), axis=1).ravel()
    return {"situation": situation, "paths": paths}


def _places(names: Any) -> list[int]:
    return [SITUATION_INPUTS.index(name) for name in names]


def _scaled(networks: Mapping[str, Network], picked: Batch) -> Batch:
    """With the inputs that the networks read, standardised. `paths` reads the thought first."""
    situation, paths = networks["situation"], networks["paths"]
    situations = picked.situations.take(_places(situation.inputs), axis=-1).astype(np.float32)
    picks = [PASS_NAMES.index(name) for name in paths.inputs[THOUGHT_SIZE:]]
    passes = picked.passes.take(picks, axis=-1) - paths.centre[THOUGHT_SIZE:]
    return picked._replace(
        situations=(situations - situation.centre) / situation.spread,
        passes=passes / paths.spread[THOUGHT_SIZE:],
    )


def _run(wirings: tuple[Wiring, Wiring], matrices: Any, batch: Batch, xp: Any) -> Any:
    situation = forward(wirings[0], matrices["situation"], batch.situations, xp)
    read = xp.concatenate([situation["thought"], batch.passes * batch.passing[:, None]], axis=1)
    return situation, forward(wirings[1], matrices["paths"], read, xp)


def _energy(x: Any, y: Any, shares: Any, truth: Any, scales: Array) -> Any:
    """The mean energy score of (rows, knots, branches) against (rows, 2, knots), in `scales`."""
    known = ~jnp.isnan(truth[:, 0])
    true_x, true_y = (jnp.where(known, truth[:, axis], 0)[..., None] for axis in range(2))
    misses = jnp.sqrt((x - true_x) ** 2 + (y - true_y) ** 2 + 1e-4)
    dx, dy = (value[..., None] - value[..., None, :] for value in (x, y))
    pairs = (shares[:, :, None] * shares[:, None])[:, None]
    spread = (jnp.sqrt(dx**2 + dy**2 + 1e-4) * pairs).sum(axis=(2, 3))
    scores = (misses * shares[:, None]).sum(axis=2) - spread / 2
    return (scores * known * (_KNOT_WEIGHTS / scales)).sum(axis=1).mean()


@functools.cache
def _objective(wirings: tuple[Wiring, Wiring]) -> Callable[[Any, Any], Any]:
    def loss(matrices: Any, batch: Batch) -> Any:
        situation, paths = _run(wirings, matrices, batch, jnp)
        strokes = paths["strokes"].reshape(-1, p.STROKES, len(p.KNOTS), p.BRANCHES)
        bx, by, px, py = p.unfold(
            [strokes[:, k] for k in range(p.STROKES)],
            batch.heading.T[..., None, None],
            batch.coasted.transpose(1, 0, 2)[..., None],
            batch.body.T[..., None, None],
            (p.BALL_SCALES[:, None], p.PLAYER_SCALES[:, None]),
        )
        shares, entropy = jax.nn.softmax(paths["branches"]), optax.sigmoid_binary_cross_entropy
        release = entropy(situation["release"][:, 0], jnp.nan_to_num(batch.release))
        passing = entropy(situation["passes"][:, 0], batch.passing)
        return (
            _BALL_WEIGHT * _energy(bx, by, shares, batch.paths[:, :2], p.BALL_SCALES)
            + _PLAYER_WEIGHT * _energy(px, py, shares, batch.paths[:, 2:], p.PLAYER_SCALES)
            + _CHANCE_WEIGHT * (release * ~jnp.isnan(batch.release) + passing).mean()
        )

    return loss


def fit_branches(
    networks: Mapping[str, Network], picked: Batch, weights: Array, schedule: Schedule,
    rng: np.random.Generator, tick: Callable[[int], object],
) -> dict[str, Network]:  # fmt: skip
    """Go on from new or fitted `situation` and `paths` networks, drawing rows by `weights`."""
    wirings = wiring_of(networks["situation"]), wiring_of(networks["paths"])
    width = max(len(network.inputs) for network in networks.values())
    noise = rng.standard_normal((_NOISE_ROWS, width), np.float32) * schedule.noise
    ladder, shape = np.cumsum(weights), (STEPS_A_CALL, schedule.batch)

    def take(rows: Array) -> Batch:
        return _scaled(networks, Batch(*(column.take(rows, axis=0) for column in picked)))

    def draw() -> Batch:
        batches = take(np.searchsorted(ladder, rng.random(shape) * ladder[-1]))
        for inputs in (batches.situations, batches.passes):
            inputs += noise[rng.integers(_NOISE_ROWS, size=shape), : inputs.shape[-1]]
        return batches

    matrices = {
        name: {layer: value.matrix for layer, value in networks[name].layers.items()}
        for name in ("situation", "paths")
    }
    matrices = minimise(_objective(wirings), matrices, draw, schedule, tick)
    sample = take(rng.integers(len(weights), size=_KEY_SAMPLE))
    matrices["paths"]["key"] = _key_matrix(_run(wirings, matrices, sample, np)[1]["hidden"])
    return {name: _with_matrices(networks[name], own) for name, own in matrices.items()}


def _with_matrices(network: Network, matrices: Mapping[str, Array]) -> Network:
    layers = {name: layer._replace(matrix=matrices[name]) for name, layer in network.layers.items()}
    return network._replace(layers=layers)


def _key_matrix(hidden: Array) -> Array:
    """The layer that projects on the main axes of a hidden layer's values."""
    variances, axes = np.linalg.eigh(np.cov(hidden.T))
    weights = axes[:, -KEY_SIZE:] * _KEY_SPREAD / np.sqrt(variances[-KEY_SIZE:].sum() + 1e-6)
    return np.vstack([weights, -hidden.mean(axis=0) @ weights], dtype=np.float32)
