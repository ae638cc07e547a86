"""What the scouting report counts, and what it concludes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_bridge.evaluation.intervals import Share
from agent_bridge.report.findings import find
from agent_bridge.report.habits import CAUSES, WAYS, describe_spells, describe_touches
from agent_bridge.report.spells import SPELL, TOUCH, read_play
from logparse import Dataset
from logparse.physics.kicks import KEEP, PASS, SHOT


def spell(unum, start, gaps, ending, kind, *, x=-10.0, y=20.0, kick=(-2, 0), **more):
    """The rows of a player who stands at (x, y), with the ball each of `gaps` ahead of him."""
    count, left = len(gaps), np.arange(len(gaps))[::-1]
    balls = x - np.array(gaps)
    values = {
        "game": "g", "team": "T", "side": "r", "unum": unum, "episode": start,
        "cycle": start + np.arange(count), "px": x, "py": y, "bx": balls, "by": y,
        "next_bx": balls + kick[0], "next_by": y + kick[1], "reach": 1.0,
        "action": np.where(np.array(gaps) < 1, "kick", "dash"), "kind": kind, "ending": ending,
        "ends_in": left + 4.0, "end_x": -30.0, "end_y": 0.0, "receiver": -1,
        "d1x": np.nan, "d1y": np.nan, **more,
    }  # fmt: skip
    return Dataset({name: np.broadcast_to(value, count) for name, value in values.items()})


@pytest.fixture(scope="module")
def scripted():
    to_nine = {"receiver": 9, "kick": (0, 2), "d1x": -10.0, "d1y": 17.0}
    return read_play(
        Dataset.join(
            [
                spell(7, 10, [0.5, 2, 2, 2, 0.5, 0.5], "passed", "pass", receiver=9),
                spell(9, 30, [0.5], "goal", "shot", x=-42.0, y=10.0, kick=(-2, -3)),
                spell(7, 50, [0.5], "passed", "pass", **to_nine),
                spell(7, 70, [0.5, 0.5], "lost", "pass", x=30.0),
                spell(9, 90, [0.5], "lost", "keep", x=-40.0),
                spell(9, 110, [0.5], "stopped", "keep"),
                spell(4, 130, [3, 4], "lost", "keep"),
            ]
        )
    )


def test_passes_and_shots_are_counted_where_they_began(scripted):
    found = describe_spells(scripted.spells)
    passes, shots = found["passes"], found["shots"]
    assert (passes["completed"].hits, passes["completed"].of) == (2, 3)
    [link] = passes["links"]
    assert (link["from"], link["to"], link["share"].hits) == (7, 9, 2)
    assert link["zone"] == "Middle third, left"
    assert shots["marks"] == [{"from": 9, "start": [-42.5, 10], "end": [-52.5, -5], "goal": True}]
    assert [zone["name"] for zone in shots["zones"] if zone["goals"]] == ["Box, left"]


def test_a_whistle_or_a_ball_that_he_never_touched_is_no_loss(scripted):
    losses = describe_spells(scripted.spells)["losses"]
    assert (losses["share"].hits, losses["share"].of) == (2, 5)
    by_cause = dict(zip(CAUSES, losses["thirds"].tolist(), strict=True))
    assert (by_cause["Taken from him"], by_cause["Pass cut out"]) == ([0, 0, 1], [1, 0, 0])


def test_left_and_right_are_those_of_the_attacker(scripted):
    _, side = describe_spells(scripted.spells)["pressure"]["sides"]
    assert side["name"] == "His right"
    assert [way for way, share in zip(WAYS, side["ways"], strict=True) if share.hits] == ["Left"]


def test_the_time_out_of_reach_ends_at_his_last_touch(scripted):
    reach = describe_touches(scripted.touches)
    assert reach["gaps"][:5].tolist() == [2, 0, 0, 1, 0]
    assert (reach["share"].hits, reach["share"].of) == (3, 6)


def test_a_cycle_without_a_row_splits_no_spell_and_makes_no_gap(match):
    whole = read_play(match)
    touch = np.hypot(match["bx"] - match["px"], match["by"] - match["py"]) < match["reach"] - 0.05
    inside = (
        touch[:-2] & touch[1:-1] & touch[2:] & (whole.spell_of_row[:-2] == whole.spell_of_row[2:])
    )
    holed = read_play(match.take(np.arange(len(match)) != inside.argmax() + 1))
    assert inside.any()
    assert len(holed.spells) == len(whole.spells)
    assert holed.touches["gap"].sum() == whole.touches["gap"].sum()


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 5)), min_size=1))
def test_an_interval_holds_its_share_and_groups_only_widen_it(trials):
    hits, groups = map(np.array, zip(*trials, strict=True))
    (low, high), grouped = Share.among(hits).interval(), Share.among(hits, groups).interval()
    assert (np.diff([0, grouped[0], low, hits.mean(), high, grouped[1], 1]) > -1e-9).all()


def test_intervals_cover_the_truth_when_cycles_of_a_spell_are_alike():
    rng, spells = np.random.default_rng(0), np.arange(800) // 20
    samples = (rng.random(800) < rng.beta(1, 3, 40)[spells] for _ in range(300))
    bounds = np.array([Share.among(hits, spells).interval() for hits in samples])
    assert ((bounds[:, 0] < 0.25) & (bounds[:, 1] > 0.25)).mean() > 0.92


def random_team(rng, count, favourite=0.0):
    """Figures of players who are all alike, and at the very levels that claims must exceed."""
    spells, touches = np.zeros(count, SPELL), np.zeros(count, TOUCH)
    for records in (spells, touches):
        records["game"], records["unum"] = rng.integers(6, size=count), rng.integers(2, 7, count)
    spells["kind"] = rng.choice([KEEP, PASS, SHOT], count, p=[0.05, 0.9, 0.05])
    lost = (spells["kind"] != PASS) | (rng.random(count) < 1 / 18)
    spells["ending"] = np.where(lost, "lost", "passed")
    spells["receiver"] = rng.integers(7, 11, count)
    spells["receiver"][(spells["unum"] == 3) & (rng.random(count) < favourite)] = 9
    spells["last_touch"] = rng.uniform(-50, 50, count) + 1j * rng.uniform(-34, 34, count)
    shots = spells["kind"] == SHOT
    spells["last_touch"][shots] = rng.uniform(-46, -26, shots.sum())
    for name in ("answer", "presser", "end"):
        spells[name] = 2 * np.exp(2j * np.pi * rng.random(count))
    spells["released"], wrong = rng.random((2, count)) < 0.5
    touches["spell"], touches["kick"], touches["gap"] = range(count), 1, rng.integers(5, size=count)
    return [
        {
            "unum": unum,
            "possession": Share.among(his := (spells["unum"] == unum) | (unum is None)),
            "error": Share.among(wrong[his]),
            "reach": describe_touches(touches[(touches["unum"] == unum) | (unum is None)]),
            **describe_spells(spells[his]),
        }
        for unum in (None, *range(2, 7))
    ]


def test_chance_makes_no_findings():
    rng = np.random.default_rng(0)
    assert sum(bool(find(random_team(rng, 600))[0]) for _ in range(20)) <= 2


def test_some_players_rows_make_no_claim_about_the_team():
    figures = random_team(np.random.default_rng(1), 600, favourite=0.5)
    figures[1]["possession"] = Share(500, 600, 600)
    assert any("through number" in claim.title for claim in find(figures)[0])
    assert [c.title for c in find(figures, whole_team=False)[0]] == ["Number 3 looks for number 9"]


def test_a_real_habit_is_found_but_not_in_a_thin_sample():
    rng = np.random.default_rng(1)
    [finding], _ = find(random_team(rng, 600, favourite=0.5))
    assert (finding.unum, finding.title) == (3, "Number 3 looks for number 9")
    assert find(random_team(rng, 50, favourite=1))[0] == []
