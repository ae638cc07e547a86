"""The graph's own targets: the paper preset, insertion, batches and deadlines."""

import numpy as np

from agent_bridge.cli.output import say_table
from agent_bridge.config import MAX_RESTARTS, load_config
from agent_bridge.model import OpponentModel
from agent_bridge.streams import dataset_queries
from benchmarks.harness import Setting, afresh, error_percent, time_interleaved, timed
from benchmarks.rivals import raw_kd_tree
from bg_core.simd import clock_ns
from logparse.datasets.dataset import Dataset

_DEADLINES_MS = {0.05: 4000, 0.5: 2000, 5.0: 600, 50.0: 200}


def run(setting: Setting) -> None:
    """Print one table for each target."""
    known, test = setting.drills()
    models = {"default": afresh(known), "paper": afresh(known, load_config("paper"))}
    _paper_preset(models["paper"], known, test.take(slice(10_000)))
    _batches(models["default"], test)
    _deadlines(models["default"], test, setting.size(1, 20))
    _insertion(models, test)


def _paper_preset(model: OpponentModel, known: Dataset, test: Dataset) -> None:
    systems = {
        "paper preset": lambda state: model.predict(state, True).action,
        "paper preset, all 50 walks": lambda state: model.predict(state, True, restarts=50).action,
        "cKDTree, k=9": raw_kd_tree(known),
    }
    runs = time_interleaved(systems, list(test.states))
    rows = [
        (
            name,
            error_percent(r.answers, test.actions if "Tree" in name else test["action"]),
            r.percentile(50),
            r.percentile(99),
        )
        for name, r in runs.items()
    ]
    say_table(["raw rows", "error %", "p50 µs", "p99 µs"], rows)


def _insertion(models: dict[str, OpponentModel], test: Dataset) -> None:
    rows = []
    for name, model in models.items():
        given = zip(test.states, test["action"].tolist(), strict=True)
        lessons = [
            lesson
            for state, action in given
            if (lesson := model.lesson_for(state, action, exact=True)) is not None
        ]
        restarts = model.config.train_restarts
        systems = {
            "predict": lambda lesson, m=model, r=restarts: m.predict(
                lesson["track"]["estimate"][0], True, restarts=r
            ),
            "learn": model.learn_lesson,
        }
        predict, learn = time_interleaved(systems, lessons).values()
        rows.append(
            (name, len(lessons), predict.percentile(50), *map(learn.percentile, (50, 99.9, 100)))
        )
    say_table(
        ["insertion", "lessons", "predict at r_t, p50 µs", "p50 µs", "p99.9 µs", "slowest µs"],
        rows,
    )


def _batches(model: OpponentModel, test: Dataset) -> None:
    queries = np.tile(dataset_queries(test, streamed=False), 3)
    model.predict_many(queries[:10])
    seconds = np.median(
        [
            [timed(model.predict_many, queries, 0, threads)[1] for threads in (1, 2)]
            for _ in range(5)
        ],
        axis=0,
    )
    say_table(
        ["batch", "1 thread", "2 threads", "gain"],
        [("µs a row", *seconds * 1e6 / len(queries), seconds[0] / seconds[1])],
    )


def _deadlines(model: OpponentModel, test: Dataset, fewer: int) -> None:
    rows = []
    for deadline, count in _DEADLINES_MS.items():
        systems = {
            "predict": lambda state, d=deadline: (
                model.predict(state, True, restarts=MAX_RESTARTS, deadline_ms=d).restarts
            ),
            "wait": lambda _, d=deadline: _busy_wait(d),
        }
        run, wait = time_interleaved(systems, list(test.states[: count // fewer])).values()
        micros = run.percentile(50), run.percentile(99), wait.percentile(99)
        overshoots = (time - 1e3 * deadline for time in micros)
        rows.append((f"{deadline:g} ms", int(np.median(run.answers)), *overshoots))
    say_table(
        ["deadline", "median r_a", "overshoot p50 µs", "p99 µs", "a busy wait's p99 µs"], rows
    )


def _busy_wait(milliseconds: float) -> None:
    """It overshoots only when the machine stalls."""
    end = clock_ns() + 1e6 * milliseconds
    while clock_ns() < end:
        pass
