import itertools
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_bridge.cases.base import CaseBase
from agent_bridge.cases.roles import assign
from agent_bridge.cases.sources import read_situations
from logparse import LogError
from support import MATCH, SHARED, needs_shared, written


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
        query, range=size, radius=radius, growth=growth, within=20, relative=relative, mirror=False
    )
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


def wide_table():
    """Two periods with a change of ends, and a substitution."""
    ends = np.repeat([1.0, -1.0], 100)
    columns = {"ball_x": 3 * ends, "ball_y": 0 * ends, "period_id": np.repeat([1, 2], 100)}
    for team, sign, numbers in (("home", -1, [*range(1, 12), 14]), ("away", 1, range(1, 12))):
        for number in numbers:
            columns |= {
                f"{team}_{number}_x": sign * 3.0 * number * ends,
                f"{team}_{number}_y": number * ends,
            }
    columns["home_14_x"][:50] = columns["home_2_x"][50:] = np.nan
    return columns


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_wide_table(suffix, tmp_path):
    columns, path = wide_table(), tmp_path / f"match.{suffix}"
    if suffix == "csv":
        np.savetxt(
            path,
            np.column_stack(list(columns.values())),
            delimiter=";",
            header=";".join(columns).upper(),
            comments="",
        )
    else:
        pyarrow.parquet.write_table(pa.table(columns), path)
    found = read_situations([path], 1, [])
    assert found.times.tolist() == list(range(8))
    assert found.frames[:, 0, 0].tolist() == [3] * 8
    assert found.frames[:, 2, 0].tolist() == [-6] * 2 + [-42] * 6


def test_a_table_in_other_units_is_refused(tmp_path):
    path = written(
        tmp_path / "a.csv", "ball_x,ball_y,home_1_x,home_1_y,away_1_x,away_1_y\n.5,.5,.1,.5,.9,.5\n"
    )
    with pytest.raises(LogError, match="not in metres"):
        read_situations([path], 1, [])


@needs_shared
def test_a_provider_that_kloppy_reads():
    files = [SHARED / f"tracking/epts_metrica_{name}" for name in ("metadata.xml", "tracking.txt")]
    frames = read_situations(files, 0, [], provider="metrica-epts").frames
    assert len(frames) > 40
    assert np.nanmean(frames[:, 1:12, 0]) < np.nanmean(frames[:, 12:, 0])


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
