import itertools
import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_bridge.cases.base import CaseBase
from agent_bridge.cases.roles import assign
from agent_bridge.cases.situations import Situations
from agent_bridge.cases.sources import read_situations
from logparse import PLAY_MODES, read_log
from support import DATA, MATCH, inflated, written

TEAMS = ["HeliosBase", "CyrusBase"]


@pytest.fixture(scope="module")
def base(situations):
    return CaseBase(situations.take(slice(None, None, 3)))


@given(st.integers(0, 999), st.integers(1, 5))
def test_the_assignment_is_the_cheapest(seed, rows):
    costs, integers = (
        np.random.default_rng(seed).integers(0, 9, (rows, 5)) * 1.0,
        np.zeros((3, 6), int),
    )
    assign(costs, rows, np.zeros((3, 6)), integers)
    total = sum(costs[row, column] for column, row in enumerate(integers[0, :5]) if row >= 0)
    assert sorted(integers[0, :5])[-rows:] == list(range(rows))
    assert total == min(
        costs[range(rows), columns].sum() for columns in itertools.permutations(range(5), rows)
    )


@given(st.integers(0, 139), st.integers(0, 999), st.booleans(), st.booleans())
def test_shirts_sides_and_mirroring_do_not_hide_a_case(base, situations, number, seed, flip, swap):
    rng = np.random.default_rng(seed)
    teams = [1 + rng.permutation(11), 12 + rng.permutation(11)][:: -1 if swap else 1]
    order, signs = (
        np.concatenate([[0], *teams]),
        np.array([1, -1 if flip else 1]) * (-1 if swap else 1),
    )
    query, later = (part[3 * number][order] * signs for part in situations[:2])
    matches = base.query(query, 1, range=0.01)
    frames, followed = base.as_asked(matches)
    assert matches.distances == pytest.approx([0], abs=1e-4)
    assert frames[0] == pytest.approx(query, abs=1e-4)
    if matches.ids[0] == number:
        assert followed[0] == pytest.approx(later, abs=1e-4, nan_ok=True)


@given(st.integers(0, 419), st.floats(0.5, 8), st.floats(0, 40), st.floats(0, 0.3), st.booleans())
def test_by_shirt_number_it_is_brute_force(situations, number, size, radius, growth, relative):
    stored, query = situations.frames[::2].astype(float), situations.frames[number] + 0.3
    base = CaseBase(situations.take(slice(None, None, 2)), align=False)
    from_ball = np.linalg.norm(query - query[0], axis=1)
    gaps = np.linalg.norm(
        (stored - relative * stored[:, :1]) - (query - relative * query[0]), axis=2
    )
    counted = from_ball <= radius
    fits = (gaps <= np.where(counted, size + growth * from_ball, 20)).all(axis=1)
    expected = np.sort(np.sqrt(np.square(gaps[fits][:, counted]).mean(axis=1)))[:10]
    found = base.query(
        query, range=size, radius=radius, growth=growth, within=20, relative=relative,
        mirror=False, apart=0,
    )  # fmt: skip
    assert found.distances == pytest.approx(expected, abs=1e-4)


def test_relaxing_ends_with_a_case(base, situations):
    query = situations.frames[100] * 0.5
    assert not len(base.query(query, range=0.5, radius=30).ids)
    relaxed = base.query(query, range=0.5, radius=30, relax=True)
    assert len(relaxed.ids)
    assert relaxed.range > 0.5
    assert relaxed.radius < 30


def test_an_absent_player_is_ignored_in_a_query_and_matches_nobody_in_a_case(situations):
    whole, short = situations.frames[90], situations.take(np.array([90]))
    short.frames[0, 4] = np.nan
    assert len(CaseBase(situations.take(slice(90, 91))).query(short.frames[0], range=0.1).ids) == 1
    assert len(CaseBase(short).query(short.frames[0], range=0.1).ids) == 1
    assert len(CaseBase(short).query(whole, range=0.1).ids) == 0


def test_cases_can_be_added(situations):
    base = CaseBase(situations.take(slice(100)))
    assert not len(base.query(situations.frames[419], range=0.01).ids)
    base.add(situations.take(slice(100, None)))
    assert base.query(situations.frames[419], range=0.01).ids.tolist() == [419]


def test_what_followed(situations):
    assert np.array_equal(situations.later[10], situations.frames[40])
    assert np.isnan(situations.later[-1]).all()
    assert {"", "kick_in", "foul_charge"} <= set(situations.events)
    assert len(read_situations([MATCH, MATCH], 3, []).frames) == 14


def test_the_commands(cli, tmp_path):
    cli("cases", "build", MATCH, "-o", cases := tmp_path / "cases.npz", "--interval", 1)
    asked = (cases, MATCH, "--at", 30.3, "--range", 1, "--radius", 9, "--relax")
    assert json.loads(cli("cases", "query", *asked, "--json"))["cases"][0][
        "time_s"
    ] == pytest.approx(30.3, abs=1)
    cli("cases", "show", *asked, "-o", tmp_path / "pitch.png")
    assert (tmp_path / "pitch.png").read_bytes()[1:4] == b"PNG"
    rates = json.loads(cli("cases", "evaluate", MATCH, "--interval", 1, "--json"))
    assert (
        rates["roles, ball-relative, mirrored"]["local"]["4"]["4"]
        > rates["shirt numbers"]["local"]["4"]["4"]
    )


@given(st.integers(0, 419), st.integers(1, 12), st.sampled_from([0.5, 3, 10]))
def test_results_are_the_best_of_separate_moments(situations, number, count, apart):
    query = situations.frames[number] + 0.3
    distances = np.sqrt(np.square(situations.frames.astype(float) - query).sum(axis=2).mean(axis=1))
    expected = []
    for case in np.argsort(distances, kind="stable"):
        if all(abs(situations.times[case] - situations.times[expected]) > apart - 0.01):
            expected.append(case)
    found = CaseBase(situations, align=False).query(query, count, mirror=False, apart=apart)
    assert found.distances == pytest.approx(distances[expected[:count]], abs=1e-4)


@pytest.fixture(scope="module")
def three_matches(situations):
    """One match under three pairs of names, each a little further from the original."""
    names = (("A", "B"), ("C", "A"), ("B", "C"))
    return CaseBase(
        Situations.join([
            situations._replace(
                frames=situations.frames + 0.1 * k, sources=np.full(420, "-".join(teams)),
                teams=np.tile(teams, (420, 1)),
            )
            for k, teams in enumerate(names)
        ])
    )  # fmt: skip


@pytest.mark.parametrize(
    ("team", "playing", "sources"),
    [
        (None, ("A", "B"), ["A-B", "C-A", "B-C"]),
        ("A", ("X", "Y"), ["A-B", "C-A"]),
        ("A", ("X", "A"), ["C-A"]),
        (["A", "C"], ("A", "C"), ["A-B", "B-C"]),
        ("Z", ("A", "B"), []),
    ],
)
def test_a_team_is_paired_with_itself(three_matches, situations, team, playing, sources):
    frame = situations.frames[200]
    turned = -frame[[0, *range(12, 23), *range(1, 12)]]
    for query, sides, order in ((frame, playing, 1), (turned, playing[::-1], -1)):
        matches = three_matches.query(query, range=0.5, team=team, playing=sides)
        found = three_matches.describe(matches)["cases"]
        assert [case["teams"][::order] for case in found] == [s.split("-") for s in sources]


def test_an_event_keeps_its_team_when_the_sides_are_exchanged(situations):
    log, base = read_log(MATCH), CaseBase(situations)
    begins = next(k for k, mode in enumerate(log.frames.play_mode) if "kick_in" in PLAY_MODES[mode])
    side = "lr".index(PLAY_MODES[log.frames.play_mode[begins]][-1])
    frame = situations.frames[begins - 5]
    for query, own in ((frame, side), (-frame[[0, *range(12, 23), *range(1, 12)]], 1 - side)):
        case = base.describe(base.query(query, 1))["cases"][0]
        assert (case["event"], case["event_side"]) == ("kick_in", "lr"[own])
        assert case["event_team"] == case["teams"][own] == log.header.teams[side]


def test_cycles_are_taken_and_printed_exactly(cli, tmp_path):
    text = re.sub(rb"\(show (\d+)", lambda m: b"(show %d" % (int(m[1]) + 3800), inflated(MATCH))
    log, cases = written(tmp_path / "late.rcg", text), tmp_path / "cases.npz"
    cli(
        "cases",
        "build",
        log,
        DATA / "odd.rcg.gz",
        "-o",
        cases,
        "--interval",
        0,
        "--team",
        "CyrusBase",
    )
    for moment in (("--cycle", 3842), ("--at", 384.2)):
        printed = cli("cases", "query", cases, log, *moment, "--team", "HeliosBase")
        assert "query: late at cycle 3842, HeliosBase v CyrusBase" in printed
        assert re.search(
            r"late +\| +3842 \| +384.2 \| +HeliosBase \| +CyrusBase \| +0.000", printed
        )
        assert "odd" not in printed
    frames = read_log(log).frames
    stopped = f"{frames.cycle[frames.stoppage.argmax()]},7"
    assert f" {stopped} |" in cli("cases", "query", cases, log, "--cycle", stopped)
    assert "no frame of cycle 42;" in cli("cases", "query", cases, log, "--cycle", 42, code=1)
    asked = (log, "--cycle", 3842, "--team", "Cyrus")
    assert "found: CyrusBase, HeliosBase" in cli("cases", "query", cases, *asked, code=1)
    assert "build it again" in cli("cases", "query", DATA / "v1/cases.npz", *asked, code=1)


@pytest.mark.parametrize(("version", "cycle", "teams"), [(1, None, [None] * 2), (2, 31, TEAMS)])
def test_each_version_of_the_file(version, cycle, teams, situations):
    base = CaseBase.load(DATA / f"v{version}/cases.npz")
    case = base.describe(base.query(situations.frames[30], 1, range=0.01))["cases"][0]
    assert (case["time_s"], case["cycle"], case["teams"]) == (3.1, cycle, teams)
