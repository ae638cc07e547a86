"""A network of named dense layers: as files hold it, and as kernels run it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from agent_bridge.model.records import record
from bg_core.growable import aligned_zeros
from bg_core.simd import TILE, add_product, copy_into
from dribblecast_jit import Array, f32, helper, u64

INPUTS = "inputs"
"""What a layer names as its source to read the network's inputs."""

_STEP = record(
    ("source", "i8"), ("count", "i8"), ("target", "i8"), ("weights", "i8"), ("relu", "i8")
)


class Layer(NamedTuple):
    """A dense layer. One that no other reads is a head."""

    sources: tuple[str, ...]
    """`INPUTS` or earlier layers, read side by side."""
    matrix: Array
    """A row for each number read, and then the bias."""
    relu: bool = False


class Runner(NamedTuple):
    """A network laid out for `run`, with its working memory. Each thread needs its own."""

    picks: Array
    """For each input, its place among the features."""
    steps: Array
    weights: Array
    biases: Array
    activations: Array
    """The inputs as they were given, then every layer's values."""
    rows: Array
    """Room for the places of one source's values that are not zero."""

    def twin(self) -> "Runner":
        """The same weights, with working memory of its own."""
        return self._replace(activations=_aligned(self.biases), rows=self.rows.copy())


class Network(NamedTuple):
    """Layers in order, which read `(input - centre) / spread`.

    >>> double = Layer((INPUTS,), np.array([[2.0], [0.0]]))
    >>> Network.plain(["speed"], {"twice": double}).size("twice")
    1
    """

    inputs: tuple[str, ...]
    """The names of the features that it reads."""
    centre: Array
    spread: Array
    layers: Mapping[str, Layer]

    @classmethod
    def plain(cls, inputs: Sequence[str], layers: Mapping[str, Layer]) -> "Network":
        """A network that reads its inputs as they are."""
        return cls(tuple(inputs), np.zeros(len(inputs), "f4"), np.ones(len(inputs), "f4"), layers)

    def size(self, name: str) -> int:
        """How many numbers a layer, or `INPUTS`, has."""
        return len(self.inputs) if name == INPUTS else self.layers[name].matrix.shape[1]

    def export(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """A description for JSON, and the arrays."""
        layers = [
            {"name": name, "sources": layer.sources, "relu": layer.relu}
            for name, layer in self.layers.items()
        ]
        arrays = {"centre": self.centre, "spread": self.spread}
        arrays |= {f"layer.{name}": layer.matrix for name, layer in self.layers.items()}
        described = {"inputs": self.inputs, "layers": layers}
        return described, {name: np.asarray(array, "f4") for name, array in arrays.items()}

    @classmethod
    def restore(cls, described: Mapping[str, Any], arrays: Mapping[str, Array]) -> "Network":
        """The inverse of `export`. Raises `ValueError` for parts that do not fit together."""
        layers: dict[str, Layer] = {}
        inputs = tuple(map(str, described["inputs"]))
        network = cls(inputs, arrays["centre"], arrays["spread"], layers)
        if not (
            network.centre.shape == network.spread.shape == (len(inputs),)
            and np.isfinite(network.centre + network.spread).all()
            and (network.spread > 0).all()
        ):
            raise ValueError("the network's scaling does not fit its inputs")
        for entry in described["layers"]:
            name, sources = entry["name"], tuple(entry["sources"])
            matrix, rows = arrays[f"layer.{name}"], sum(map(network.size, sources)) + 1
            fits = matrix.ndim == 2 and len(matrix) == rows and np.isfinite(matrix).all()
            if name in (INPUTS, "", *layers) or not fits:
                raise ValueError(f"the layer {name} does not fit its sources")
            layers[name] = Layer(sources, matrix, bool(entry["relu"]))
        return network

    def _starts(self) -> dict[str, int]:
        """Where each layer begins in a runner's `activations`; and under "", where they end."""
        sizes = [self.size(name) + -self.size(name) % TILE for name in (INPUTS, *self.layers)]
        return dict(zip((INPUTS, *self.layers, ""), np.cumsum([0, *sizes]).tolist(), strict=True))

    def values(self, runner: Runner) -> dict[str, Array]:
        """Each layer's values by name, as views that `run` fills."""
        starts = self._starts()
        return {name: runner.activations[starts[name] :][: self.size(name)] for name in self.layers}

    def bind(self, features: Sequence[str]) -> Runner:
        """Lay it out for feature vectors with these names."""
        if missing := [name for name in self.inputs if name not in features]:
            raise ValueError(f"the feature {missing[0]} is unknown to this release")
        starts = self._starts()
        steps: list[tuple[int, int, int, int, bool]] = []
        blocks, biases, used = [np.empty(0)], np.zeros(starts[""], "f4"), 0
        for name, layer in self.layers.items():
            parts, bias = self._unscaled(layer)
            biases[starts[name] : starts[name] + len(bias)] = bias
            for first in range(0, len(bias), TILE):
                for number, (source, part) in enumerate(parts, 1):
                    block = np.pad(part, ((0, 0), (0, TILE)))[:, first : first + TILE]
                    relu = layer.relu and number == len(parts)
                    steps.append((starts[source], len(part), starts[name] + first, used, relu))
                    blocks.append(block.ravel())
                    used += block.size
        picks = np.array([features.index(name) for name in self.inputs], np.uint32)
        weights, activations = _aligned(np.concatenate(blocks)), _aligned(biases)
        rows = np.zeros(len(biases), np.uint32)
        return Runner(picks, np.array(steps, _STEP), weights, biases, activations, rows)

    def _unscaled(self, layer: Layer) -> tuple[list[tuple[str, Array]], Array]:
        """The weights for each source, and the bias, for inputs that are not scaled."""
        ends = np.cumsum([self.size(source) for source in layer.sources], dtype=int)
        *blocks, (bias,) = np.split(layer.matrix.astype(np.float64), ends)
        parts = []
        for source, block in zip(layer.sources, blocks, strict=True):
            if source == INPUTS:
                block = block / self.spread[:, None]
                bias = bias - self.centre @ block
            parts.append((source, block))
        return parts, bias


def _aligned(values: Array) -> Array:
    copy = aligned_zeros(values.shape, "f4")
    copy[:] = values
    return copy


@helper
def run(runner: Runner, features: Array) -> None:
    """Fill in every layer's values. Most after a ReLU are zero, and their weights stay unread."""
    activations, rows, listed, count = runner.activations, runner.rows, -1, 0
    copy_into(activations, runner.biases)
    for k in range(len(runner.picks)):
        activations[k] = features[u64(runner.picks[k])]
    for number in range(len(runner.steps)):
        step = runner.steps[number]
        source, out = activations[step.source :], activations[step.target :]
        if step.source != listed:
            listed, count = step.source, 0
            for k in range(step.count):
                rows[u64(count)] = k
                count += source[u64(k)] != 0
        add_product(runner.weights, step.weights, source, rows[:count], out)
        if step.relu:
            for k in range(TILE):
                out[k] = out[k] if out[k] > 0 else f32(0.0)
