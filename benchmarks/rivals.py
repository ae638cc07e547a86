"""The peers, each from a state to an action. Our own kernels give them the product's inputs."""

import pickle
from collections.abc import Callable
from typing import Any, NamedTuple

import lightgbm
import numba
import numpy as np

from agent_bridge.errors import import_extra
from agent_bridge.model.batch import features_of, keys_of, tracks_of
from agent_bridge.model.encoder import BoundEncoder, Encoder, encode_track
from agent_bridge.model.features import describe
from agent_bridge.model.queries import make_queries
from benchmarks.harness import timed
from bg_core.simd import copy_into
from dribblecast_jit import Array, entry_point
from logparse.datasets.dataset import Dataset
from logparse.physics.parameters import make_physics
from logparse.physics.state import ACTIONS

Ask = Callable[[Array], int]
_NEIGHBOURS = 9


class Rival(NamedTuple):
    """A built peer, and a way to ask it for each of its settings."""

    name: str
    build_s: float
    megabytes: float
    settings: dict[str, Ask]


@numba.njit(_nrt=False)
def _features(state: Array, track: Array, encoding: Array, picks: Array, out: Array) -> None:
    copy_into(track[0].query.state, state)
    copy_into(track[0].estimate, state)
    describe(track[0], encoding[0].physics, encoding[0].features)
    for k in range(len(picks)):
        out[0, k] = encoding[0].features.values[picks[k]]


@numba.njit(_nrt=False)
def _key(state: Array, track: Array, bound: BoundEncoder, out: Array) -> None:
    copy_into(track[0].query.state, state)
    copy_into(track[0].estimate, state)
    encode_track(bound, track[0], out[0])


@numba.njit(_nrt=False)
def _majority(labels: Array, found: Array) -> int:
    kicks = dashes = turns = 0
    for number in found[0]:
        label = labels[np.int64(number)]
        kicks, dashes, turns = kicks + (label == 0), dashes + (label == 1), turns + (label == 2)
    return 1 if dashes >= max(kicks, turns) else 0 if kicks >= turns else 2


def _one_row(kernel: Any, size: int, *fixed: Any) -> Callable[[Array], Array]:
    """From a state to a matrix of one row, with none of the product's checks."""
    track = tracks_of(make_queries(np.zeros((1, 9)), exact=True), make_physics())
    out = np.empty((1, size), np.float32)
    arguments = track, *fixed, out
    compiled = entry_point(kernel, np.zeros(9), *arguments)

    def row(state: Array) -> Array:
        compiled(state, *arguments)
        return out

    return row


def build_rivals(dataset: Dataset, encoder: Encoder, encoder_s: float) -> list[Rival]:
    """Two learners on the encoder's features, and three indexes on its search keys.

    An index needs the encoder, so the `encoder_s` that fitting it took count towards its build.
    """
    physics, names, labels = make_physics(), encoder.network.inputs, dataset.actions
    tracks = tracks_of(make_queries(dataset.states, exact=True), physics)
    rows, bound = features_of(tracks, physics, names), encoder.bind(physics)
    features = _one_row(_features, len(names), bound.encoding, bound.runner.picks)
    key, (keys, keys_s) = _one_row(_key, encoder.key_size, bound), timed(keys_of, encoder, rows)
    indexes = [build(keys, labels, key) for build in (_hnswlib, _faiss, _kd_tree)]
    return [
        *(_lightgbm(rows, labels, features, rounds) for rounds in (50, 200)),
        _onnx(rows, labels, features),
        *(index._replace(build_s=index.build_s + encoder_s + keys_s) for index in indexes),
    ]


def _megabytes(index: object) -> float:
    return len(pickle.dumps(index)) / 1e6


def _lightgbm(rows: Array, labels: Array, features: Any, rounds: int) -> Rival:
    options = {
        "objective": "multiclass", "num_class": len(ACTIONS), "num_leaves": 63, "lambda_l2": 1,
        "learning_rate": 0.07, "num_threads": 1, "verbose": -1, "force_col_wise": True,
        "feature_fraction": 0.5,
    }  # fmt: skip
    booster: Any
    booster, seconds = timed(lightgbm.train, options, lightgbm.Dataset(rows, labels), rounds)

    def ask(state: Array) -> int:
        return booster.predict(features(state), num_threads=1).argmax()

    return Rival("LightGBM", seconds, _megabytes(booster), {f"{rounds} rounds": ask})


def _onnx(rows: Array, labels: Array, features: Any) -> Rival:
    """scikit-learn's network, with our encoder's layer sizes."""
    onnx, runtime, learning = (
        import_extra(name, "bench") for name in ("onnx", "onnxruntime", "sklearn.neural_network")
    )
    centre, spread = rows.mean(axis=0), rows.std(axis=0) + 0.01
    network = learning.MLPClassifier(
        (64, 64, 32),
        alpha=100 / len(rows),
        random_state=0,
        max_iter=min(100, 6_000_000 // len(rows)),
    )
    seconds = timed(network.fit, (rows - centre) / spread, labels)[1]
    weights, biases = list(network.coefs_), list(network.intercepts_)
    weights[0] = weights[0] / spread[:, None]
    biases[0] = biases[0] - centre @ weights[0]
    make, nodes, tensors, last = onnx.helper, [], [], "x"
    for k, layer in enumerate(zip(weights, biases, strict=True)):
        tensors += [
            onnx.numpy_helper.from_array(a, f"{n}{k}") for a, n in zip(layer, "wb", strict=True)
        ]
        nodes += [make.make_node("Relu", [last], [last := f"r{k}"])] if k else []
        nodes += [make.make_node("Gemm", [last, f"w{k}", f"b{k}"], [last := f"y{k}"])]
    given, result = (
        [make.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, size])]
        for name, size in (("x", rows.shape[1]), (last, len(ACTIONS)))
    )
    graph = make.make_graph(nodes, "network", given, result, tensors)
    model = make.make_model_gen_version(graph, opset_imports=[make.make_opsetid("", 17)])
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    run = runtime.InferenceSession(model.SerializeToString(), options).run
    settings = {"64, 64, 32": lambda state: run([last], {"x": features(state)})[0].argmax()}
    return Rival("ONNX Runtime", seconds, model.ByteSize() / 1e6, settings)


def _hnswlib(points: Array, labels: Array, key: Any) -> Rival:
    index = import_extra("hnswlib", "bench").Index("l2", points.shape[1])
    index.init_index(len(points), M=16, ef_construction=100)
    index.set_num_threads(1)
    seconds = timed(index.add_items, points)[1]
    index.set_ef(1)  # it searches with the larger of ef and k
    vote = entry_point(_majority, labels, np.zeros((1, 1), np.uint64))

    def ask(count: int) -> Ask:
        return lambda state: vote(labels, index.knn_query(key(state), count)[0])

    settings = {f"k=ef={k}": ask(k) for k in (3, 9, 15)}
    return Rival("hnswlib", seconds, index.index_file_size() / 1e6, settings)


def _faiss(points: Array, labels: Array, key: Any) -> Rival:
    faiss = import_extra("faiss", "bench")
    faiss.omp_set_num_threads(1)
    index = faiss.IndexHNSWFlat(points.shape[1], 16)
    index.hnsw.efConstruction = 100
    seconds = timed(index.add, points)[1]
    vote = entry_point(_majority, labels, np.zeros((1, 1), np.int64))
    given = faiss.SearchParametersHNSW(efSearch=_NEIGHBOURS)

    def ask(state: Array) -> int:
        return vote(labels, index.search(key(state), _NEIGHBOURS, params=given)[1])

    return Rival("faiss HNSW", seconds, _megabytes(index), {"k=ef=9": ask})


def _kd_tree(points: Array, labels: Array, key: Any, slack: float = 5) -> Rival:
    tree, seconds = timed(import_extra("scipy.spatial", "bench").cKDTree, points)
    vote = entry_point(_majority, labels, np.zeros((1, 1), np.int64))

    def ask(state: Array) -> int:
        return vote(labels, tree.query(key(state), _NEIGHBOURS, slack, p=1)[1])

    return Rival("cKDTree", seconds, _megabytes(tree), {f"k=9, eps={slack}": ask})


def raw_kd_tree(dataset: Dataset) -> Ask:
    """The paper preset's peer: exact 9 nearest neighbours by min-max scaled L1 on the raw rows."""
    scale = 1 / np.ptp(dataset.states, axis=0)
    rival = _kd_tree(dataset.states * scale, dataset.actions, lambda s: (s * scale)[None], slack=0)
    return rival.settings.popitem()[1]
