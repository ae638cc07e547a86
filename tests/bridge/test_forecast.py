import dataclasses

import numpy as np
import pytest

from agent_bridge.config import load_config
from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.forecasts import ForecastScores, area_under_roc, energy_score
from agent_bridge.model.batch import tracks_of
from agent_bridge.model.forecast.forecaster import Forecaster
from agent_bridge.model.forecast.foresight import Foresight
from agent_bridge.model.forecast.paths import OWN
from agent_bridge.model.forecast.sequels import Chronicle, checked_sequels
from agent_bridge.model.records import LESSON, join
from agent_bridge.streams import Stream, exact_stream, view_queries
from agent_bridge.training.forecast.examples import sequels_of
from agent_bridge.training.forecast.train import train_forecaster
from bg_core.simd import clock_ns
from logparse import Dataset, make_physics
from logparse.datasets.simulated_views import simulate_views
from support import DATA

PHYSICS = make_physics()


def trained_on(rows, base=None, effort=1.0):
    config = dataclasses.replace(load_config(), effort=effort)
    return train_forecaster(rows, [], base, config, np.random.default_rng(0))


@pytest.fixture(scope="module")
def forecaster(match):
    """It has seen the match that it is tested on: this tests the machinery, not the accuracy."""
    return trained_on(match)


@pytest.fixture(scope="module")
def streams(match):
    views = simulate_views(match, np.random.default_rng(1))
    return {
        "exact": exact_stream(match),
        "alone": exact_stream(match, streamed=False),
        "views": Stream(view_queries(views), views.rows, match),
    }


def replies(foresight, stream, horizon=10, count=16, **options):
    tracks = tracks_of(stream.queries, PHYSICS)[:, None]
    return [foresight.forecast(track, horizon, count, **options) for track in tracks]


def summary(foresight, stream):
    scores = ForecastScores()
    for number, reply in enumerate(replies(foresight, stream)):
        scores.add(stream, number, reply)
    return scores.summary()


def settled(queries):
    chronicle, tracks = Chronicle(), tracks_of(queries, PHYSICS)
    last = tracks[-1:].copy()
    last["query"]["cycle"] += 100
    parts = [chronicle.note(track, PHYSICS).tobytes() for track in [*tracks[:, None], last]]
    return join(LESSON, parts)


@pytest.mark.parametrize("kind", ["exact", "alone", "views"])
def test_training_fits_paths_releases_and_receivers(forecaster, streams, kind):
    scores = summary(Foresight(forecaster, 1), streams[kind])
    for name in ("ball_5", "ball_10", "player_10"):
        assert scores[name]["forecast"] < (0.8 if kind == "alone" else 0.45) * scores[name]["plain"]
    assert scores["release_auc"]["forecast"] > (0.7 if kind == "alone" else 0.9)
    assert kind == "alone" or scores["receiver"]["forecast"] > 0.8


@pytest.mark.parametrize(("horizon", "count"), [(1, 1), (4, 8), (20, 32)])
def test_scenarios_are_distinct_and_possible(forecaster, streams, horizon, count):
    stream = streams["exact"]
    answers = replies(Foresight(forecaster, 1), stream, horizon, count)
    for query, reply in zip(stream.queries, answers, strict=True):
        state, scenarios = query["state"], reply["scenarios"]
        chances = [scenario["p"] for scenario in scenarios]
        assert 1 <= len(scenarios) <= count
        assert chances == sorted(chances, reverse=True)
        assert sum(chances) == pytest.approx(1)
        assert len({str((s["ball"], s["player"])) for s in scenarios}) == len(scenarios)
        assert len(reply["receivers"]) == 10
        assert sum(reply["receivers"]) == pytest.approx(1)
        for who, start, limit in (("ball", state[2:4], 3.0), ("player", state[:2], 1.05)):
            steps = np.diff([[start, *scenario[who]] for scenario in scenarios], axis=1)
            assert steps.shape[1] == horizon
            assert np.linalg.norm(steps, axis=2).max() <= limit + 1e-3


def test_a_ball_that_nobody_can_reach_rolls_on(forecaster, streams):
    queries = streams["alone"].queries[:1].copy()
    queries["state"] = 10, 5, 6, 5, 0, 0, -1, 0, 180
    for scenario in Foresight(forecaster, 1).forecast(tracks_of(queries, PHYSICS), 3)["scenarios"]:
        assert np.allclose(scenario["ball"], [[5, 5], [4.06, 5], [3.176, 5]], atol=1e-3)


def test_a_pass_leads_to_its_receiver_in_any_order_of_the_scene(forecaster, streams, match):
    foresight, stream = Foresight(forecaster, 1), streams["exact"]
    turned = stream._replace(queries=stream.queries.copy())
    turned.queries["opponents"] = turned.queries["opponents"][:, ::-1]
    answers, others = replies(foresight, stream), replies(foresight, turned)
    passes = np.flatnonzero((match["release_in"] == 0) & (match["receiver"] > 0))
    for row in passes:
        assert answers[row]["receivers"] == pytest.approx(others[row]["receivers"][::-1], abs=1e-4)
    assert np.mean([answers[row]["scenarios"][0]["kind"] == "pass" for row in passes]) > 0.8
    keeping = np.flatnonzero(~(match["release_in"] < 12))
    assert np.mean([answers[row]["scenarios"][0]["kind"] == "keep" for row in keeping]) > 0.6


def test_a_stream_gives_the_sequels_that_the_log_gives(match):
    stream = exact_stream(match.take(match["side"] == "l"))
    online = settled(stream.queries)
    ((_, offline),) = sequels_of(stream, PHYSICS)
    offline = offline[np.isin(stream.queries["cycle"], online["track"]["query"]["cycle"])]
    assert len(online) > 15
    for who in ("ball", "player"):
        errors = np.linalg.norm(online[who] - offline[who], axis=2)
        assert np.isfinite(online[who][:, 9]).all()
        assert np.nanpercentile(errors, 90) < 0.7
    passes = offline["option"] != OWN
    assert passes.sum() > 3
    assert np.array_equal(online["option"][passes], offline["option"][passes])
    assert (online["option"][~passes] == OWN).mean() > 0.6  # a team-mate may just take it over


def test_no_sequel_spans_a_trainers_move(drill):
    sequels = settled(exact_stream(drill.take(slice(400))).queries)
    assert len(sequels) > 100
    assert np.nanmax(np.linalg.norm(np.diff(sequels["player"], axis=1), axis=2)) < 1.45


def test_learned_sequels_improve_forecasts_and_stay_within_capacity(forecaster, drill):
    seen, later = (exact_stream(drill.take(slice(a, b))) for a, b in ((0, 1000), (1000, 1200)))
    foresight = Foresight(forecaster, 400)
    before = summary(foresight, later)
    foresight.learn(settled(seen.queries))
    after = summary(foresight, later)
    assert after["ball_10"]["forecast"] < 0.8 * before["ball_10"]["forecast"]
    assert len(foresight.live) == 400


def test_the_graph_sharpens_what_it_has_seen(forecaster, streams):
    alone = Forecaster(forecaster.networks, PHYSICS)
    scores = [summary(Foresight(f, 1), streams["exact"])["player_10"] for f in (forecaster, alone)]
    assert scores[0]["forecast"] < scores[1]["forecast"]


def test_restarts_end_at_the_deadline(forecaster, streams):
    foresight, track = Foresight(forecaster, 1), tracks_of(streams["exact"].queries[:1], PHYSICS)
    foresight.forecast(track, 10, restarts=500)
    assert foresight.restarts == 500
    late = foresight.forecast(track, 10, restarts=500, deadline_ns=clock_ns())
    assert foresight.restarts == 0
    assert sum(scenario["p"] for scenario in late["scenarios"]) == pytest.approx(1)


def test_a_forecast_with_no_time_left_still_has_both_passes_and_dribbles(forecaster, streams):
    foresight, tracks = Foresight(forecaster, 1), tracks_of(streams["exact"].queries[:200], PHYSICS)

    def torn(**keys):
        made = (foresight.forecast(track, 10, **keys)["scenarios"] for track in tracks[:, None])
        return sum({"keep", "pass"} <= {each["kind"] for each in one} for one in made)

    assert torn(deadline_ns=clock_ns()) > 0.8 * torn() > 10


@pytest.mark.parametrize(("horizon", "count"), [(0, 8), (21, 8), (10, 0), (10, 33), (2.5, 8)])
def test_limits(forecaster, streams, horizon, count):
    with pytest.raises(DribblecastError, match="must be a whole number from 1 to"):
        replies(Foresight(forecaster, 1), streams["exact"], horizon, count)


def test_a_wild_scene_still_gives_a_sound_forecast(forecaster, streams):
    queries, rng = streams["views"].queries[:60].copy(), np.random.default_rng(0)
    for side in ("teammates", "opponents"):
        queries[side] = rng.choice([0, 1, 1e3, 2e9], queries[side].shape)
    queries["opponents"][:, 0, :2] = queries["state"][:, 2:4]
    for reply in replies(Foresight(forecaster, 1), Stream(queries, None, None)):
        assert sum(scenario["p"] for scenario in reply["scenarios"]) == pytest.approx(1)
        assert np.isfinite([scenario["ball"] for scenario in reply["scenarios"]]).all()
        assert len(reply["receivers"]) == 11
        assert 0 <= reply["release"] <= 1


def test_it_comes_back_whole_and_damage_is_refused(forecaster, streams):
    described, arrays = forecaster.export()
    restored = Forecaster.restore(described, arrays, PHYSICS)
    first, second = (replies(Foresight(f, 1), streams["views"]) for f in (forecaster, restored))
    assert first == second
    for name, damaged in (
        ("graph.edges", arrays["graph.edges"] + 10**6),
        ("graph.labels", arrays["graph.labels"][:, 1:]),
        ("paths.layer.strokes", arrays["paths.layer.strokes"][:, 1:]),
    ):
        with pytest.raises(ValueError, match=r"fit together|lacks a head"):
            Forecaster.restore(described, {**arrays, name: damaged}, PHYSICS)
    sequels = settled(streams["exact"].queries)
    assert checked_sequels(sequels) is sequels
    sequels["option"][0] = 11
    with pytest.raises(ValueError, match="not valid"):
        checked_sequels(sequels)


def test_rows_without_sequels_leave_the_base(forecaster):
    old = Dataset.load(DATA / "v1/dataset.npz")
    assert trained_on(old) is None
    assert trained_on(old, forecaster) is forecaster


def test_a_few_rows_do_not_spoil_the_base(forecaster, streams, drill):
    tuned = trained_on(drill.take(slice(5)), forecaster)
    before, after = (summary(Foresight(f, 1), streams["exact"]) for f in (forecaster, tuned))
    assert after["receiver"] == before["receiver"]
    loss = after["ball_10"]["forecast"] - before["ball_10"]["forecast"]
    assert loss < 0.02 * before["ball_10"]["plain"]


def test_scores():
    assert energy_score(np.array([3 + 4j]), np.array([1.0]), 0) == 5
    assert area_under_roc(np.array([1, 2, 2, 3]), np.array([False, True, False, True])) == 0.875
