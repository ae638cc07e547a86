"""Models, profiles and configs on disk."""

import json
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_bridge.config import load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.model import load_model, save_model
from agent_bridge.model.files import SHIPPED_MODEL
from agent_bridge.model.lessons import identities, merge_lessons
from agent_bridge.training.train import train
from logparse import LogError
from support import RUNNING, written


def test_a_model_comes_back_with_its_lessons(trained, other_drill, tmp_path):
    model = trained.copy()
    for state, action in zip(other_drill.states[:200], other_drill["action"], strict=False):
        model.learn(state, action, exact=True)
    save_model(model, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.nodes == model.nodes
    assert all(
        loaded.predict(state, True) == model.predict(state, True)
        for state in other_drill.states[200:300]
    )


def test_a_paper_model_keeps_what_it_learned(drill, tmp_path):
    model = train(drill.take(slice(300)), load_config("paper"))
    before = model.nodes
    model.learn(RUNNING, "kick")
    save_model(model, tmp_path / "model")
    assert load_model(tmp_path / "model").nodes == model.nodes == before + 1


def test_the_shipped_model_is_small_and_has_not_seen_the_test_games():
    assert SHIPPED_MODEL.stat().st_size < 15e6
    model = load_model()
    assert {"CYRUS", "YuShan2024", "CyrusBase"} <= set(model.about["teams"])
    unseen = "match-05", "match-06", "match-09", "helios-drill-09", "wrighteagle"
    assert not [game for game in model.about["games"] if game.startswith(unseen)]
    assert model.trained.forecaster
    assert model.trained.adviser


def rewritten(model_file, path, name, change):
    arrays = dict(np.load(model_file))
    arrays[name] = change(arrays[name])
    np.savez(path, **arrays)
    return path


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("exact.graph.edges", lambda edges: edges + 10**6),
        ("exact.graph.degrees", lambda degrees: degrees[:-1]),
        ("view.graph.labels", lambda labels: labels + 7),
        ("exact.trees.hop", lambda hops: hops[::-1]),
        ("exact.trees.input", lambda inputs: inputs + 500),
        ("exact.network.layer.hidden2", lambda matrix: matrix[1:]),
        ("exact.network.layer.kicks", lambda matrix: matrix[:, 1:]),
        ("exact.network.layer.key", lambda weights: weights * np.nan),
        ("lessons.action", lambda _: np.zeros((2, 5))),
        ("meta", lambda _: np.array({"pickled": "object"})),
    ],
)
def test_arrays_that_would_crash_a_kernel_are_refused(model_file, name, change, tmp_path):
    with pytest.raises(LogError, match=r"bad\.npz: damaged"):
        load_model(rewritten(model_file, tmp_path / "bad.npz", name, change))


def test_a_newer_file_is_refused_by_name(model_file, tmp_path):
    path = rewritten(
        model_file,
        tmp_path / "new.npz",
        "meta",
        lambda meta: json.dumps({**json.loads(str(meta)), "version": 99}),
    )
    with pytest.raises(LogError, match=r"new\.npz: model format 99 is newer"):
        load_model(path)


@given(st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_changed_byte_is_noticed_or_harmless(model_file, trained, tmp_path, place, cut):
    content = bytearray(model_file.read_bytes())
    content[at := int(place * len(content))] ^= 0x10
    try:
        model = load_model(written(tmp_path / "bad.npz", bytes(content[:at] if cut else content)))
    except LogError as error:
        assert "bad.npz" in str(error)
    else:
        assert model.predict(RUNNING) == trained.predict(RUNNING)


def test_a_full_disk_leaves_the_old_file(trained, tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    path = written(tmp_path / "model", "the old model")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        save_model(trained, path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the old model"]


def test_merging_counts_a_shared_lesson_once(trained, drill):
    model = trained.copy()
    for state in drill.states[:5]:
        model.learn(state, "dash", exact=True)
    lessons = model.lessons()
    merged = merge_lessons([lessons[:3], lessons[2:]])
    assert sorted(identities(merged)) == sorted(identities(lessons))


def test_a_config_file_changes_only_what_it_names(model_file, tmp_path):
    path = written(
        tmp_path / "own.toml", '\ufeff[Search]\r\nRestarts = 7\r\n[graph]\r\nmetric = "L1"\r\n'
    )
    assert (load_config(path).restarts, load_config(path).capacity) == (7, load_config().capacity)
    assert (
        load_model(model_file, path).config.restarts,
        load_model(model_file, path).config.effort,
    ) == (7, 0.4)
    with pytest.raises(DribblecastError, match="another kind of model"):
        load_model(model_file, "paper")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[search]\nrestart = 1", "unknown key 'restart'"),
        ("restarts = 1", r"belongs in the section \[search\]"),
        ("[search]\nrestarts = 0", "search.restarts is 0"),
        ("[search]\nrestarts = true", "search.restarts is True"),
        ('[graph]\nvote = "loud"', "graph.vote is 'loud'"),
        ("[search", "own.toml"),
    ],
)
def test_a_wrong_config_names_its_cause(text, cause, tmp_path):
    with pytest.raises(DribblecastError, match=cause):
        load_config(written(tmp_path / "own.toml", text))


def test_a_file_may_lack_a_setting_and_a_column(trained, tmp_path):
    """So that adding one needs no new version."""
    model = trained.copy()
    model.learn(RUNNING, "turn")
    save_model(model, path := tmp_path / "model.npz")
    arrays = dict(np.load(path))
    meta = json.loads(str(arrays["meta"]))
    del meta["config"]["capacity"], arrays["lessons.track.query.reach"]
    np.savez(path, **{**arrays, "meta": json.dumps(meta)})
    loaded = load_model(path)
    assert (loaded.config, loaded.predict(RUNNING)) == (model.config, model.predict(RUNNING))


def test_a_feature_is_found_by_its_name(model_file, trained, tmp_path):
    """Two names change places, and all that is stored under them with them."""
    arrays = dict(np.load(model_file))
    meta = json.loads(str(arrays["meta"]))
    names = meta["exact"]["network"]["inputs"]
    names[:2] = names[1::-1]
    for name in ("centre", "spread", "layer.hidden1", "layer.key"):
        arrays[f"exact.network.{name}"][:2] = arrays[f"exact.network.{name}"][1::-1].copy()
    inputs = arrays["exact.trees.input"]
    inputs[inputs < 2] ^= 1
    np.savez(tmp_path / "model.npz", **{**arrays, "meta": json.dumps(meta)})
    state = [10, 5, 9.3, 5.5, -0.3, 0, -0.4, 0.1, 170]
    assert load_model(tmp_path / "model.npz").predict(state, True)[:3] == pytest.approx(
        trained.predict(state, True)[:3], abs=0.01
    )
    names[0] = "geometry.telepathy"
    np.savez(tmp_path / "model.npz", **{**arrays, "meta": json.dumps(meta)})
    with pytest.raises(LogError, match="telepathy is unknown"):
        load_model(tmp_path / "model.npz")
