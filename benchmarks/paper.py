"""The experiments of Gabel and Sommer on FRA-UNIted's drills, and a check on other data."""

from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from agent_bridge.cli.output import say, say_table
from agent_bridge.errors import import_extra
from agent_bridge.evaluation.in_process import evaluate
from agent_bridge.streams import exact_stream
from benchmarks import paper_figures
from benchmarks.harness import Setting, afresh, error_percent, timed
from bg_core import BoundaryForest, BoundaryGraph
from dribblecast_jit import Array
from logparse.datasets.dataset import Dataset

METHODS = ("1-NN", "BF t=50", "BG r=50", "BF t=100", "BG r=100")
PUBLISHED = {
    400: (27.80, 28.26, 29.41, 27.64, 29.44), 1600: (23.92, 25.12, 25.22, 24.71, 25.49),
    6400: (22.10, 22.14, 21.88, 21.51, 21.92), 25_600: (18.77, 18.55, 18.07, 17.94, 18.19),
    51_200: (16.64, 16.31, 15.72, 15.75, 15.72), 102_400: (13.46, 13.27, 12.62, 12.78, 12.61),
    204_800: (8.70, 9.25, 8.77, 8.79, 8.64), 409_600: (5.42, 5.90, 5.43, 5.55, 5.22),
}  # fmt: skip
"""Table 1 of the paper, measured on the same team's dribbler."""
_REPETITIONS, _MANY_REPETITIONS, _MANY_UP_TO = 3, 6, 6400
_TEST_ROWS = 10_000
_APPLY_RESTARTS = (1, 2, 5, 10, 25, 50, 100, 200, 350)
Measures = dict[tuple[str, str, int], list[float]]
"""By quantity, method and training rows."""


def run(setting: Setting) -> None:
    """Print Table 1 and the shares, and draw Figures 1 and 2. It uses two threads."""
    known = setting.rows("drills/fra-drill-0[12]")
    test = setting.rows("drills/fra-drill-03", limit=_TEST_ROWS)
    # The last size is all the rows, which fall just short of the paper's 102,400.
    nominal = [size for size in PUBLISHED if size <= setting.size(1.1 * len(known), 1600)]
    sizes = [min(size, len(known)) for size in nominal]
    measures: Measures = defaultdict(list)

    def repeat(seed: int) -> None:
        _repetition(
            known,
            test,
            [n for n in sizes if seed < _REPETITIONS or n <= _MANY_UP_TO],
            seed,
            measures,
        )

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(repeat, range(setting.size(_MANY_REPETITIONS, 2))))

    def cell(method: str, size: int) -> str:
        errors = measures["error", method, size]
        return f"{np.mean(errors):.2f} ± {np.std(errors, ddof=1) / np.sqrt(len(errors)):.2f}"

    say(
        f"Error % ± standard error, (published). {_MANY_REPETITIONS} repetitions up to "
        f"{_MANY_UP_TO:,} rows, then {_REPETITIONS}.\n"
    )
    rows = [
        (
            size,
            *(
                f"{cell(method, size)} ({theirs:.2f})"
                for method, theirs in zip(METHODS, PUBLISHED[published], strict=True)
            ),
            cell("default", size),
        )
        for size, published in zip(sizes, nominal, strict=True)
    ]
    say_table(["rows", *METHODS, "default preset"], rows)
    columns = [
        (quantity, method)
        for quantity in ("stored %", "distances %")
        for method in ("BF t=50", "BG r=50")
    ]
    say_table(
        ["rows", *(", ".join(column) for column in columns)],
        [(n, *(np.mean(measures[*column, n]) for column in columns)) for n in sizes],
    )
    means = {key: float(np.mean(values)) for key, values in measures.items()}
    paper_figures.draw_domains(setting.plots / "paper-figure-1.png")
    paper_figures.draw_scaling(
        means, sizes, METHODS, _APPLY_RESTARTS, setting.plots / "paper-figure-2.png"
    )
    _other_data()


def _repetition(
    known: Dataset, test: Dataset, sizes: list[int], seed: int, measures: Measures
) -> None:
    """Draw episodes in a random order, and grow every model through all the sizes."""
    runs = np.cumsum(known.run_starts()) - 1
    known = known.take(
        np.argsort(np.random.default_rng(seed).permutation(runs[-1] + 1)[runs], kind="stable")
    )
    scale = 1 / np.ptp(known.states, axis=0)
    rows, labels, queries = known.states * scale, known.actions, test.states * scale
    forest, graphs = (
        BoundaryForest(100, seed=seed),
        {r: BoundaryGraph(r, r, seed=seed) for r in (50, 100)},
    )

    def measure(method: str, size: int, predict: Callable[[Array], Array]) -> None:
        predict(queries[:1])
        answers, seconds = timed(predict, queries)
        measures["error", method, size].append(error_percent(answers, test.actions))
        measures["µs", method, size].append(1e6 * seconds / len(queries))

    for start, size in zip([0, *sizes], sizes, strict=False):
        for model in (forest, *graphs.values()):
            model.partial_fit(rows[start:size], labels[start:size])
        tree = import_extra("scipy.spatial", "bench").cKDTree(rows[:size])
        measure("1-NN", size, lambda q, tree=tree: labels[tree.query(q, p=1)[1]])
        for count, graph in graphs.items():
            for method, asked, stored in (
                (f"BF t={count}", forest, forest.stored(count)),
                (f"BG r={count}", graph, len(graph)),
            ):
                measure(method, size, lambda q, m=asked, r=count: m.predict(q, restarts=r))
                measures["stored %", method, size].append(100 * stored / size)
                measures["distances %", method, size].append(
                    100 * asked.effort_[:, 1].mean() / size
                )
        for restarts in _APPLY_RESTARTS if seed < _REPETITIONS else ():
            measure(
                f"r_a={restarts}", size, lambda q, r=restarts: graphs[50].predict(q, restarts=r)
            )
        default = afresh(known.take(slice(size)), seed=seed)
        measures["error", "default", size].append(
            100 * evaluate(default, [exact_stream(test, streamed=False)]).wrong.mean()
        )


def _other_data() -> None:
    data, neighbours, selection = (
        import_extra(f"sklearn.{name}", "bench")
        for name in ("datasets", "neighbors", "model_selection")
    )
    tasks: list[tuple[str, Any, Any, dict[str, Any]]] = [
        (
            "digits, accuracy",
            data.load_digits(return_X_y=True),
            neighbours.KNeighborsClassifier,
            {"vote": "distance"},
        ),
        (
            "diabetes, R²",
            data.load_diabetes(return_X_y=True),
            neighbours.KNeighborsRegressor,
            {"vote": "shepard", "epsilon": 10.0},
        ),
        (
            "Friedman 1, R²",
            data.make_friedman1(5000, 5, noise=1, random_state=0),
            neighbours.KNeighborsRegressor,
            {"vote": "shepard", "epsilon": 1.0},
        ),
    ]
    folds, rows = selection.KFold(5, shuffle=True, random_state=0), []
    for name, task, exact, options in tasks:
        models = (
            exact(1),
            exact(9, weights="distance"),
            BoundaryGraph(metric="l2", **options),
            BoundaryForest(metric="l2", **options),
        )
        rows.append(
            (
                name,
                *(
                    f"{selection.cross_val_score(model, *task, cv=folds).mean():.3f}"
                    for model in models
                ),
            )
        )
    say_table(["5-fold, L2", "exact 1-NN", "exact 9-NN", "graph, r=50", "forest, t=50"], rows)
