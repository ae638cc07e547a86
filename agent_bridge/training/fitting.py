"""Fitting a network to any loss, with JAX and optax."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from agent_bridge.model.network import INPUTS, Layer, Network
from agent_bridge.training.jobs import end_if_unwanted
from dribblecast_jit import Array

Loss = Callable[[dict[str, Any], Any], Any]
"""From every layer's values for a batch, and its targets, to one number. JAX compiles each such
function once for each shape of network and batch, so define it at the top of a module.
"""
Wiring = tuple[tuple[str, tuple[str, ...], bool], ...]
Plan = Mapping[str, tuple[Sequence[str], int, bool]]
"""For each layer by name: its sources, its size, and whether it has a ReLU."""

STEPS_A_CALL = 50
_WARM_UP_STEPS = 30
_LEAST_SPREAD = 1e-2
_IGNORED = 1e6
"""The spread of an input that never varies: its weights are never fitted, so it must not count."""
_SAMPLE = 100_000
_NOISE_ROWS = 1 << 14
_PIECE = 16_384


class Schedule(NamedTuple):
    """How long to train, and how hard to regularise."""

    steps: int
    """Rounded up to a multiple of `STEPS_A_CALL`."""
    batch: int
    rate: float = 4e-3
    """The highest learning rate. It ends with a straight fall to zero."""
    noise: float = 0.0
    """Added to the standardised inputs."""
    decay: float = 0.0
    """AdamW's weight decay."""


def chain(sizes: Sequence[int], heads: Mapping[str, int]) -> Plan:
    """Hidden layers "hidden1", "hidden2" and so on in a row, and heads on the last."""
    names = [INPUTS, *(f"hidden{number + 1}" for number in range(len(sizes)))]
    plan = {names[k + 1]: ([names[k]], size, True) for k, size in enumerate(sizes)}
    return plan | {name: (names[-1:], size, False) for name, size in heads.items()}


def new_network(
    names: Sequence[str], inputs: Array, plan: Plan, rng: np.random.Generator
) -> Network:
    """Random layers, on inputs standardised as in `inputs`, whose last axis follows `names`."""
    sample = inputs[:: len(inputs) // _SAMPLE + 1].reshape(-1, len(names)).astype(np.float64)
    centre, spread = sample.mean(axis=0), sample.std(axis=0) + _LEAST_SPREAD
    spread[np.ptp(sample, axis=0) < 1e-6] = _IGNORED
    layers: dict[str, Layer] = {}
    network = Network(tuple(names), centre.astype("f4"), spread.astype("f4"), layers)
    for name, (sources, size, relu) in plan.items():
        rows = sum(map(network.size, sources))
        weights = rng.normal(0, (1.0 if relu else 0.1) * rows**-0.5, (rows, size))
        layers[name] = Layer(tuple(sources), np.vstack([weights, np.zeros(size)], dtype="f4"), relu)
    return network


def wiring_of(network: Network) -> Wiring:
    """Its structure, in a form that JAX can compile for."""
    return tuple((name, layer.sources, layer.relu) for name, layer in network.layers.items())


def forward(wiring: Wiring, matrices: Mapping[str, Any], scaled: Any, xp: Any = jnp) -> Any:
    """Every layer's values by name, for standardised inputs. `xp` is jax.numpy or numpy."""
    values = {INPUTS: scaled}
    for name, sources, relu in wiring:
        parts = [values[source] for source in sources]
        read = xp.concatenate(parts, axis=-1) if parts else scaled[..., :0]
        sums = read @ matrices[name][:-1] + matrices[name][-1]
        values[name] = xp.maximum(sums, 0) if relu else sums
    return values


def layer_values(network: Network, inputs: Array, name: str) -> Array:
    """One layer's values for each row of inputs."""
    wiring, matrices = wiring_of(network), _matrices(network)
    pieces = np.array_split(inputs, len(inputs) // _PIECE + 1)
    scaled = ((piece - network.centre) / network.spread for piece in pieces)
    return np.concatenate([forward(wiring, matrices, piece, np)[name] for piece in scaled])


def fit_network(
    network: Network,
    loss: Loss,
    inputs: Array,
    targets: Any,
    schedule: Schedule,
    rng: np.random.Generator,
    tick: Callable[[int], object] = lambda _: None,
) -> Network:
    """Go on from a new or a fitted network. `targets` is any nest of arrays with a row each."""
    noise = rng.standard_normal((_NOISE_ROWS, inputs.shape[-1]), np.float32) * schedule.noise

    def draw() -> tuple[Array, Any]:
        rows = rng.integers(len(inputs), size=(STEPS_A_CALL, schedule.batch))
        scaled = inputs.take(rows, axis=0).astype(np.float32, copy=False)
        scaled -= network.centre
        scaled /= network.spread
        if schedule.noise:
            scaled += noise.take(rng.integers(_NOISE_ROWS, size=scaled.shape[:-1]), axis=0)
        return scaled, jax.tree.map(lambda column: column.take(rows, axis=0), targets)

    objective = _objective(loss, wiring_of(network))
    fitted = minimise(objective, _matrices(network), draw, schedule, tick)
    layers = {name: layer._replace(matrix=fitted[name]) for name, layer in network.layers.items()}
    return network._replace(layers=layers)


def minimise(
    objective: Callable[[Any, Any], Any],
    parameters: Any,
    draw: Callable[[], Any],
    schedule: Schedule,
    tick: Callable[[int], object] = lambda _: None,
) -> Any:
    """AdamW on `objective(parameters, batch)`. `draw` stacks `STEPS_A_CALL` batches."""
    calls = -(-schedule.steps // STEPS_A_CALL)
    settings = float(calls * STEPS_A_CALL), float(schedule.rate), float(schedule.decay)
    carried = parameters, _start(parameters, settings)
    for _ in range(calls):
        batches = draw()  # while JAX is still at the last ones
        carried = _descend(objective, jax.block_until_ready(carried), batches, settings)
        tick(STEPS_A_CALL)
        end_if_unwanted()
    return jax.tree.map(np.array, carried[0])


def _matrices(network: Network) -> dict[str, Array]:
    return {name: np.asarray(layer.matrix, "f4") for name, layer in network.layers.items()}


@functools.cache
def _objective(loss: Loss, wiring: Wiring) -> Callable[[Any, Any], Any]:
    return lambda matrices, batch: loss(forward(wiring, matrices, batch[0]), batch[1])


def _optimiser(steps: Any, rate: Any, decay: Any) -> Any:
    def rate_at(step: Any) -> Any:
        rising = jnp.minimum((step + 1) / _WARM_UP_STEPS, 1)
        return rate * jnp.minimum(rising, 1.3 * (1 - step / steps))

    return optax.adamw(rate_at, b2=0.99, weight_decay=decay)


@jax.jit
def _start(parameters: Any, settings: Any) -> Any:
    return _optimiser(*settings).init(parameters)


@functools.partial(jax.jit, static_argnums=0)
def _descend(objective: Any, carried: Any, batches: Any, settings: Any) -> Any:
    optimiser = _optimiser(*settings)

    def step(carried: Any, batch: Any) -> tuple[Any, None]:
        parameters, state = carried
        updates, state = optimiser.update(jax.grad(objective)(parameters, batch), state, parameters)
        return (optax.apply_updates(parameters, updates), state), None

    return jax.lax.scan(step, carried, batches)[0]
