"""That every recipe learns, and that a base, recorded views and held-out games do their part."""

import dataclasses
import json
import re
import time

import numpy as np
import pytest

from agent_bridge.config import load_config
from agent_bridge.evaluation.held_out import rows_to_hold_out, seen_rows
from agent_bridge.evaluation.in_process import evaluate
from agent_bridge.evaluation.metrics import reach_rule
from agent_bridge.model import load_model
from agent_bridge.streams import Stream, exact_stream, view_queries, view_streams
from agent_bridge.training import recipes
from agent_bridge.training.jobs import end_if_unwanted, run_jobs
from agent_bridge.training.train import set_paths_aside, train
from logparse import Dataset
from logparse.datasets.simulated_views import simulate_views
from support import DATA, DRILL, MATCH, OTHER_DRILL, RUNNING

QUICK = dataclasses.replace(load_config(), effort=0.2)
EXACT_ONLY = {"views": False, "forecast": False, "advice": False}


def error(model, rows):
    return evaluate(model, [exact_stream(rows)]).wrong.mean()


def without_graph(model):
    twin = model.twin()
    for memory in twin.memories:
        memory.voter["weights"] = 1, 0, 0
    return twin


def test_the_view_encoder_beats_the_rule_on_another_recording(trained, other_drill):
    views = simulate_views(other_drill, np.random.default_rng(1))
    scored = evaluate(
        without_graph(trained), [Stream(view_queries(views), views.rows, other_drill)]
    )
    assert scored.wrong.mean() < 0.7 * (reach_rule(scored) != scored.truth.actions).mean()


@pytest.mark.parametrize("matches", [False, True])
def test_the_recipes_for_many_rows_learn(drill, other_drill, monkeypatch, matches):
    monkeypatch.setattr(recipes, "MANY_ROWS", 1000)
    rows = Dataset(
        {**drill.columns, "reach": drill["reach"] + matches * drill["episode"] % 2 / 1e3}
    )
    model = without_graph(train(rows, QUICK, base=None, **EXACT_ONLY))
    assert error(model, other_drill) < 0.06


def test_queries_with_and_without_reach_each_get_the_trees_fitted_to_them(drill):
    """Here his type tells the action, so only the first kind can know it."""
    rows = drill.take(slice(1000))
    long_legs = rows["episode"] % 2 == 1
    columns = {"reach": 1.085 + long_legs / 20, "action": np.where(long_legs, "turn", "kick")}
    model = train(Dataset({**rows.columns, **columns}), QUICK, base=None, **EXACT_ONLY)
    short, long = (model.predict(RUNNING, True, reach=reach).probs for reach in (1.085, 1.135))
    assert min(short["kick"], long["turn"]) > 0.85
    assert 0.1 < model.predict(RUNNING, True).probs["kick"] < 0.9


def test_keys_that_training_never_saw_change_nothing(drill):
    bare = {name: drill[name] for name in drill.columns if name not in ("teammates", "reach")}
    model = train(Dataset(bare).take(slice(400)), QUICK, base=None, **EXACT_ONLY)
    crowd = {"teammates": [[9, 5, 3, 0]], "opponents": [[7, 5, 4, 0]], "reach": 1.085}
    assert model.predict(RUNNING, True, **crowd)[:3] == pytest.approx(
        model.predict(RUNNING, True)[:3], abs=1e-3
    )


def test_a_short_log_gains_from_its_base_and_keeps_its_other_parts(trained, drill, other_drill):
    short, test = other_drill.take(slice(120)), other_drill.take(slice(120, None))
    tuned, alone = (train(short, QUICK, base=base, **EXACT_ONLY) for base in (trained, None))
    assert error(tuned, test) < min(error(trained, test) + 0.01, 0.7 * error(alone, test))
    assert (tuned.experts[1], tuned.trained.forecaster) == (
        trained.experts[1],
        trained.trained.forecaster,
    )
    assert seen_rows(tuned, Dataset.join([drill, other_drill])).all()


def test_the_default_base_is_the_shipped_model(drill):
    model = train(drill.take(slice(20)), **EXACT_ONLY)
    assert model.about["base_rows"] == load_model().about["rows"]
    assert model.predict(RUNNING, horizon=3, defender=[5, 5, 0, 0, 0]).advice


def test_many_rows_give_up_their_paths_and_keep_those_for_the_forecast(match, monkeypatch):
    rows = match.take(np.arange(len(match)))
    assert set_paths_aside(rows, 0) is None
    monkeypatch.setattr("agent_bridge.training.train._LARGE_ROWS", 10)
    sequels = set_paths_aside(rows, 0)
    assert np.array_equal(sequels["ball_path"], match["ball_path"], equal_nan=True)
    assert not any(rows["ball_path"].strides)
    config = dataclasses.replace(load_config(), effort=0.02)
    assert train(rows, config, base=None, sequels=sequels, views=False).trained.forecaster


def test_recorded_views_are_trained_on(match):
    """These show the dribbler's back, as no simulated view does."""
    streams = view_streams(match, [DATA / "match.csv.gz"])
    for stream in streams:
        stream.queries["state"][:, -1] += 180
    rows = Dataset.join([match, match.take(slice(5))])
    options = {"base": None, "forecast": False, "advice": False}
    blind, shown = (train(rows, QUICK, recorded=given, **options) for given in ([], streams * 9))
    assert evaluate(shown, streams).wrong.mean() < 0.7 * evaluate(blind, streams).wrong.mean()


def test_whole_games_are_held_out_and_never_those_that_the_base_knows(drill, other_drill, match):
    rows = Dataset.join([drill, other_drill, match])
    held, _ = rows_to_hold_out(rows, rows["game"] != "match")
    assert np.array_equal(held, rows["game"] == "demo-test")


def test_train_prints_an_error_that_holds_on_other_games(cli, tmp_path):
    (config := tmp_path / "quick.toml").write_text("[encoder]\neffort = 0.05")
    printed = cli(
        "train", DRILL, OTHER_DRILL, "--from", "none", "--config", config, "-o", tmp_path / "m"
    )
    error, low, high = map(float, re.findall(r"\d+\.\d(?=%)", printed)[:3])
    assert 2 < low < error < high < 15
    assert "1 of 2 games" in printed


def test_eval_leaves_out_what_the_model_was_trained_on(cli, model_file, other_drill, tmp_path):
    (renamed := tmp_path / "renamed.rcg.gz").write_bytes(DRILL.read_bytes())
    words = "eval", model_file, "--json", "--no-forecast"
    assert "--seen" in cli(*words, renamed, code=1)
    assert json.loads(cli(*words, renamed, OTHER_DRILL))["rows"] == len(other_drill)
    assert json.loads(cli(*words, "--seen", "--limit", 50, renamed))["rows"] == 50
    assert "--seen" in cli("eval", DATA / "v1" / "default.npz", DRILL, MATCH, "--limit", 99, code=1)


def test_one_jobs_failure_ends_the_others_and_those_within_them():
    def endless():
        for _ in range(6000):
            end_if_unwanted()
            time.sleep(0.01)
        finished.append(True)

    finished, jobs = [], {"outer": lambda: run_jobs({"inner": endless}, 1), "bad": lambda: 1 / 0}
    with pytest.raises(ZeroDivisionError):
        run_jobs(jobs, 2)
    assert not finished
