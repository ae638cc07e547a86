"""Errors through the wire, then what the graph contributes to them."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any

from agent_bridge.cli.output import say_table
from agent_bridge.client import SYNCH_VARIABLE
from agent_bridge.config import load_config
from agent_bridge.evaluation.in_process import evaluate
from agent_bridge.evaluation.metrics import Scored, summarise
from agent_bridge.evaluation.replay import Replayed, replay
from agent_bridge.model import OpponentModel, load_model, vote
from agent_bridge.sidecar.spawn import running_sidecar
from agent_bridge.streams import Stream, exact_stream, view_streams
from agent_bridge.training.train import train
from benchmarks.harness import Setting, afresh, saved, scratch_folder

SECOND_HALF = 3001
_RESTARTS = (1, 2, 5, 50)
Test = tuple[str, OpponentModel, list[Stream], bool, dict[str, int]]
"""Name, model, streams, whether to run it learning too, and which part to score."""


def through_wire(model: OpponentModel, streams: Sequence[Stream], learn: bool) -> list[Replayed]:
    """With learning, each stream gets a sidecar of its own.

    The clients wait for every answer, as in a test run, so that the machine's load changes nothing.
    """
    os.environ[SYNCH_VARIABLE] = "1"
    results = []
    with scratch_folder() as folder:
        path = saved(model, folder)
        for group in [[stream] for stream in streams] if learn else [streams]:
            with running_sidecar(path) as sidecar:
                results.append(replay(sidecar.endpoint, group, learn=learn))
    return results


def _scores(scored: Scored, skip: int = 0, cycle: int = 0) -> dict[str, Any]:
    scored = scored.take(slice(skip, None))
    return summarise(scored.take(scored.truth["cycle"] >= cycle))


def run(setting: Setting) -> None:
    """Print the tables of docs/accuracy.md."""
    known, drill = setting.drills()
    cyrus = setting.rows("matches/match-0[56]*", "CyrusBase")
    stranger = setting.rows("matches/match-09*", "WEBase")
    views = [setting.logs / "views"]
    alone, streamed = [exact_stream(drill, streamed=False)], [exact_stream(drill)]
    new_drill = [exact_stream(setting.rows("drills/wrighteagle-drill-02", limit=6000))]
    cyrus_views = view_streams(cyrus, views)[: setting.size(99, 2)]
    stranger_views = view_streams(stranger, views)[: setting.size(99, 2)]
    full = afresh(known)
    matches = train(
        setting.rows("matches/match-0[1-4]*", "CyrusBase"), forecast=False, advice=False
    )
    shipped, late = load_model(), {"cycle": SECOND_HALF}
    tests: list[Test] = [
        ("drill, paper preset", afresh(known, load_config("paper")), alone, False, {}),
        ("drill, untrained", OpponentModel.untrained(), streamed, True, {}),
        *(
            (f"drill, {rows:,} rows", afresh(known.take(slice(rows))), alone, False, {})
            for rows in (400, 1600)
        ),
        (f"drill, {len(known):,} rows", full, alone, False, {}),
        ("drill, streamed", full, streamed, True, {}),
        ("Cyrus, exact", matches, [exact_stream(cyrus, streamed=False)], False, {}),
        ("Cyrus, exact, streamed", matches, [exact_stream(cyrus)], True, {}),
        ("Cyrus, views", matches, cyrus_views, True, {}),
        ("Cyrus, views, shipped model", shipped, cyrus_views, False, {}),
        ("WEBase drill, rows 3,000 to 6,000", full, new_drill, True, {"skip": 3000}),
        ("WEBase, second half, exact", shipped, [exact_stream(stranger)], True, late),
        ("WEBase, second half, views", shipped, stranger_views, True, late),
    ]
    errors, details = [], []
    for name, model, streams, also_learning, part in tests:
        runs = [through_wire(model, streams, learn) for learn in (False, True)[: 1 + also_learning]]
        frozen, *learning = (_scores(Scored.join([r.scored for r in run]), **part) for run in runs)
        rules = (100 * error for error in frozen["baselines"].values())
        learned = 100 * learning[0]["error"] if learning else None
        errors.append(
            (
                name,
                frozen["rows"],
                *rules,
                100 * frozen["error"],
                learned,
                frozen["calibration_error"],
            )
        )
        if name in ("drill, streamed", "Cyrus, exact, streamed", "Cyrus, views"):
            details.append((name, frozen, runs[0][0].labels, streams))
    say_table(
        ["test", "rows", "always dash %", "kick if in reach %", "frozen %", "learning %", "ECE"],
        errors,
    )
    say_table(
        ["graph", "rows stored %"],
        [(t[0], 100 * len(t[1].experts[0].trained) / len(known)) for t in (tests[0], tests[4])],
    )
    _say_details(details)
    header = ["error %", "encoder alone", "graph alone", "both", *(f"r_a={r}" for r in _RESTARTS)]
    say_table(header, [_ablation(tests[index]) for index in (4, 5, 7, 8, 10, 11)])


def _say_details(details: list[tuple[str, dict[str, Any], dict[str, int], list[Stream]]]) -> None:
    rows: list[tuple[Any, ...]]
    for key in ("parameters", "next_position"):
        names = list(details[0][1][key])
        rows = [
            (name, *(" / ".join(f"{e:.2f}" for e in scores[key][n].values()) for n in names))
            for name, scores, *_ in details
        ]
        say_table([f"{key}: model / baseline", *names], rows)
    rows = [(name, *scores["hard_kicks"].values()) for name, scores, *_ in details]
    say_table(["hard kicks", "made", "expected by next_ball", "both"], rows)
    rows = []
    for name, _, labels, streams in details:
        pairs = labels["consecutive"] if "views" not in name else sum(map(_fresh_pairs, streams))
        rows.append(
            (
                name,
                pairs,
                100 * labels["labelled"] / pairs,
                100 * labels["right"] / labels["labelled"],
            )
        )
    say_table(["labels", "pairs, fresh if viewed", "labelled %", "of those, right %"], rows)


def _fresh_pairs(stream: Stream) -> int:
    fresh = (stream.queries["ages"] == 0).all(axis=1)
    return int((stream.consecutive() & fresh[1:] & fresh[:-1]).sum())


def _ablation(test: Test) -> tuple[Any, ...]:
    name, model, streams, _, part = test
    learning = "WEBase" in name

    def error(model: OpponentModel, learn: bool = learning, restarts: int = 0) -> float:
        return (
            100 * _scores(evaluate(model, streams, learn=learn, restarts=restarts), **part)["error"]
        )

    encoder = model.twin()
    for memory in encoder.memories:
        memory.voter["weights"][0, vote.TRAINED] = 0
    # The walks' ends vote by inverse distance. The encoder only supplies the space.
    graph = OpponentModel(dataclasses.replace(model.config, vote="distance"), model.trained)
    alone = error(encoder, learn=False), error(graph, restarts=50)
    return (
        name + ", learning" * learning,
        *alone,
        error(model),
        *(error(model, restarts=r) for r in _RESTARTS),
    )
