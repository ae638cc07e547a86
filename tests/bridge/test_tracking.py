import json
from importlib.resources import files

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest

from agent_bridge.cases.sources import read_situations
from agent_bridge.errors import DribblecastError
from benchmarks.wide_tables import write_wide_table
from logparse import LogError, read_log
from support import MATCH, SHARED, needs_shared, written

SAMPLES = files("kloppy") / "tests/files"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason="kloppy came without its samples")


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


def test_a_table_with_dropped_and_shuffled_frames(tmp_path):
    columns = wide_table() | {"frame": 500 + np.arange(200), "ball_z": np.zeros(200)}
    columns["ball_x"], columns["ball_z"][10] = np.arange(200) / 4, -10
    rows = np.random.default_rng(0).permutation(np.r_[:20, 60:100])
    pyarrow.parquet.write_table(pa.table(columns).take(rows), path := tmp_path / "a.parquet")
    found = read_situations([path], 0, [], rate=10)
    assert found.times * 10 == pytest.approx(np.r_[:10, 11:20, 60:100])
    assert np.isnan(found.later[:19]).all()
    assert found.later[19, 0, 0] == 90 / 4


def test_a_substitute_is_not_where_the_player_went(tmp_path):
    pyarrow.parquet.write_table(pa.table(wide_table()), path := tmp_path / "a.parquet")
    later = read_situations([path], 1, []).later[0]
    assert np.flatnonzero(np.isnan(later[:, 0])).tolist() == [2]


def test_the_leagues_table_gives_the_cases_of_its_log(situations, tmp_path):
    write_wide_table(read_log(MATCH), tmp_path / "match.csv")
    found = read_situations([tmp_path], 0, notes := [])
    for ours, theirs in zip(found, situations, strict=True):
        np.testing.assert_array_equal(ours, theirs)
    assert notes == []


def second_spectrum(folder, balls):
    """`balls` maps a period and its clock to the ball."""
    periods = "".join(f'<period iId="{n}" iStartFrame="1" iEndFrame="9"/>' for n in (1, 2))
    pitch = 'iFrameRateFps="25" fPitchXSizeMeters="105" fPitchYSizeMeters="68"'
    lines = [
        {
            "period": period, "frameIdx": number, "gameClock": clock, "live": True,
            "lastTouch": "home", "ball": {"xyz": ball, "speed": 0},
            **{
                f"{team}Players": [{"playerId": team, "number": 1, "xyz": [x, 2, 0], "speed": 0}]
                for team, x in (("home", -20), ("away", 20))
            },
        }
        for number, ((period, clock), ball) in enumerate(balls.items())
    ]  # fmt: skip
    return [
        written(folder / "meta.xml", f"<data><match {pitch}>{periods}</match></data>"),
        written(folder / "frames.jsonl", "\n".join(map(json.dumps, lines))),
    ]


def test_frames_keep_their_own_time_and_an_unseen_ball_is_nowhere(tmp_path):
    balls = {
        (1, 0.0): [1, 1, 0], (1, 1.0): [0, 0, -10], (1, 2.0): [0, 0, 0], (1, 3.0): [4, 1, 0],
        (1, 600.0): [5, 1, 0], (2, 1.0): [0, 0, 0.2],
    }  # fmt: skip
    found = read_situations(second_spectrum(tmp_path, balls), 0, [], provider="secondspectrum")
    assert found.times.tolist() == [0, 3, 600, 601.04]
    assert found.frames[:, 0, 0].tolist() == [1, 4, 5, 0]
    assert found.later[0, 0].tolist() == [4, 1]
    assert np.isnan(found.later[1:]).all()


@needs_shared
def test_the_sample_with_a_ball_that_was_not_seen():
    paths = sorted((SHARED / "tracking/ball-not-seen").iterdir())
    assert len(read_situations(paths, 0, [], provider="secondspectrum").frames) == 5


# Each ball is the first of the provider's file, in metres with y to the left of x, and turned by
# 180 degrees where the home team attacks -x.
PROVIDERS = [
    ("metrica-csv", "metrica_home.csv metrica_away.csv", 3, 0.12, (-4.754, 7.678)),
    ("metrica-epts", "epts_metrica_metadata.xml epts_metrica_tracking.txt", 100, 3.96,
     (3.010, -14.069)),
    ("pff", "pff_metadata_10517.json pff_rosters_10517.json pff_10517.jsonl", 148, 7335.469,
     (0.42, 1.59)),
    ("secondspectrum", "second_spectrum_fake_metadata.xml second_spectrum_fake_data.jsonl", 376,
     5993.76, (35.677, 7.899)),
    ("signality", "signality_meta_data.json signality_p1_raw_data_subset.json "
     "signality_p2_raw_data_subset.json signality_venue_information.json", 7, 2922.622,
     (-41.18, 0.08)),
    ("skillcorner", "skillcorner_meta_data.json skillcorner_v3_raw_data.jsonl", 6, 3256.2,
     (0, 0.31)),
    ("sportec", "sportec_meta.xml sportec_positional.xml", 202, 8.04, (2.69, 0.26)),
    ("statsperform", "statsperform_tracking_ma1.xml statsperform_tracking_ma25.txt", 92, 9.1,
     (0.15, -0.75)),
    ("tracab", "tracab_meta.xml tracab_raw.dat", 7, 5748.8, (-27.1, -37.22)),
]  # fmt: skip


@needs_samples
@pytest.mark.parametrize(("provider", "names", "count", "end", "ball"), PROVIDERS)
def test_each_provider_on_kloppys_own_sample(provider, names, count, end, ball):
    found = read_situations([SAMPLES / name for name in names.split()], 0, [], provider=provider)
    assert (len(found.frames), found.times[-1]) == (count, pytest.approx(end))
    assert (np.diff(found.times) > 0).all()
    assert found.frames[0, 0] == pytest.approx(ball, abs=1e-3)
    assert (np.nanmax(np.abs(found.frames), axis=(0, 1)) < (53, 38)).all()
    assert np.nanmean(found.frames[:, 1:12, 0]) < np.nanmean(found.frames[:, 12:, 0])


def hawkeye_minute(folder, period):
    """Minute 46: the first half's added time, or the second's start. The ball is at x = period."""
    times, speed, stamp = np.arange(30) / 50, {"mps": 0}, "2024-01-01T10:00:00.000Z"
    ids = [{"heId": team} for team in "AB"]
    role = {"name": "Outfielder"}
    feed = {
        "details": {
            "match": {"id": {"heId": "m"}},
            "teams": [{"id": i, "name": i["heId"], "home": i == ids[0]} for i in ids],
            "players": [{"id": i, "teamId": i, "jerseyNumber": 7, "role": role} for i in ids],
        },
        "segments": [{"segment": period, "startTimeUTC": stamp, "endTimeUTC": stamp}],
        "sequences": {"segment": period, "match-minute": 46},
        "samples": {
            "ball": [{"time": t + 0.001, "pos": [period, 3, 0], "speed": speed} for t in times],
            "people": [
                {"personId": i, "role": role, "centroid": [
                    {"time": t + 0.001, "pos": [x, 0], "speed": speed, "distance": {"metres": 0}}
                    for t in times
                ]}
                for i, x in zip(ids, (-20, 20), strict=True)
            ],
        },
    }  # fmt: skip
    for kind in ("ball", "centroids"):
        written(folder / f"m_{period}_46.football.samples.{kind}", json.dumps(feed))


def test_hawkeye_feeds_in_any_order_or_as_a_folder(tmp_path):
    (folder := tmp_path / "feeds").mkdir()
    for period in (1, 2):
        hawkeye_minute(folder, period)
    feeds = sorted(folder.iterdir(), reverse=True)
    metadata = written(
        tmp_path / "meta.xml",
        "<Match><matchday><name>MD1</name></matchday><stadium><pitch><length>106</length>"
        "<width>69</width></pitch></stadium></Match>",
    )
    for inputs in ([folder], [folder, folder], [*feeds, metadata]):
        found = read_situations(inputs, 0, [], provider="hawkeye")
        assert found.times == pytest.approx(2700 + np.arange(60) / 50, abs=0.005)
        assert found.frames[:, 0].tolist() == [[1, 3]] * 30 + [[2, 3]] * 30
        assert found.teams[0].tolist() == ["A", "B"]
    with pytest.raises(DribblecastError, match=r"has no \.centroids feed"):
        read_situations(feeds[1:], 0, [], provider="hawkeye")


def test_the_wrong_files_for_a_provider(tmp_path):
    paths = second_spectrum(tmp_path, {})
    with pytest.raises(DribblecastError, match="pff takes the files METADATA ROSTERS FRAMES"):
        read_situations(paths, 0, [], provider="pff")
    with pytest.raises(DribblecastError, match="as the METADATA FRAMES of tracab"):
        read_situations(paths[::-1], 0, [], provider="tracab")
    written(paths[1], "version https://git-lfs.github.com/spec/v1\n")
    with pytest.raises(LogError, match="jsonl: this is a Git LFS pointer"):
        read_situations(paths, 0, [], provider="secondspectrum")
