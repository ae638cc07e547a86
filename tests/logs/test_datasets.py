import csv
import re
import shutil

import numpy as np
import pytest

from logparse import Dataset, LogError, collect, read_log
from logparse.datasets.fingerprints import fingerprint, is_among
from logparse.datasets.recorded_views import read_views
from logparse.datasets.simulated_views import simulate_views
from logparse.formats import text_log
from support import DATA, DRILL, MATCH, inflated, written


def same_rows(first, second):
    return all(
        np.array_equal(first[name], second[name], equal_nan=first[name].dtype.kind == "f")
        for name in first.columns
    )


def test_both_sides_are_turned_to_attack_minus_x(match):
    frames = read_log(MATCH).frames
    for side, sign in (("l", -1), ("r", 1)):
        row = match.take(match["side"] == side).take(slice(1))
        frame, slot = (
            np.flatnonzero(frames.cycle == row["cycle"][0])[0],
            row["unum"][0] - 1 + 11 * (side == "r"),
        )
        x, y, vx, vy, body = frames.reals[frame, slot, :5]
        ball = frames.ball[frame]
        assert row.states[0, :8] == pytest.approx(
            sign * np.array([x, y, *ball[:2], vx, vy, *ball[2:]])
        )
        assert np.cos(np.radians(row["body"][0] - body)) == pytest.approx(sign)
        opponents = sign * frames.reals[frame, :, :2][slice(11, 22) if side == "l" else slice(11)]
        assert row.defenders[0, 0] == pytest.approx(
            min(opponents, key=lambda place: np.hypot(*(place - row.states[0, :2])))
        )


def test_a_trainers_move_ends_an_episode_and_gives_no_row(drill):
    assert np.abs(drill.next_states - drill.states)[:, :2].max() < 1.2
    assert np.bincount(drill["episode"]).max() <= 20
    follows = ~drill.run_starts()[1:]
    assert np.array_equal(drill.next_states[:-1][follows], drill.states[1:][follows])


def test_block_size_does_not_matter(drill, monkeypatch):
    monkeypatch.setattr(text_log, "_BLOCK_FRAMES", 37)
    assert same_rows(collect([DRILL]).dataset, drill)


@pytest.mark.parametrize("suffix", ["npz", "csv"])
def test_a_dataset_comes_back_whole(match, suffix, tmp_path):
    match.save(path := tmp_path / f"rows.{suffix}")
    assert same_rows(Dataset.load(path), match)
    assert Dataset.load(path).physics == match.physics


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "Exported rows\n\n" + text.replace("\n", "\n,,,\n\n"),
        lambda text: text.replace(",", "\t").replace("kick", "KICK").replace("\tpx", "\t PX "),
        lambda text: text.replace(",", ";").replace(".", ","),
    ],
)
def test_a_csv_as_spreadsheets_save_it(match, change, tmp_path):
    match.save(path := tmp_path / "rows.csv")
    assert same_rows(Dataset.load(written(path, change(path.read_text()))), match)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",bvx,", ",speed,", "bvx"),
        (",kick,", ",shoot,", "'shoot' is not a valid action"),
        (",kick,", ",kick,1,", "line 2 has"),
        (",l,", ",l,x", "unum is 'x"),
    ],
)
def test_a_wrong_csv_is_refused_with_its_cause(match, old, new, cause, tmp_path):
    match.take((match["side"] == "l") & (match["action"] == "kick")).save(
        path := tmp_path / "rows.csv"
    )
    with pytest.raises(LogError, match=cause):
        Dataset.load(written(path, path.read_text().replace(old, new, 1)))


def test_a_team_name_is_never_a_formula(tmp_path):
    rows = collect(
        [written(tmp_path / "a.rcg", inflated("match.rcg.gz").replace(b"HeliosBase", b"-2+3"))],
        team="-2+3",
    ).dataset
    rows.save(path := tmp_path / "rows.csv")
    assert next(csv.DictReader(path.read_text().splitlines()))["team"] == "'-2+3"
    assert set(Dataset.load(path)["team"]) == {"-2+3"}


def test_a_folder_keeps_the_readable_and_counts_a_game_once(match, tmp_path):
    (tmp_path / "deep/er").mkdir(parents=True)
    shutil.copy(MATCH, tmp_path / "a.rcg.gz")
    written(tmp_path / "deep/er/COPY.RCG", inflated("match.rcg.gz"))
    written(tmp_path / "deep/a.rcg", inflated("odd.rcg.gz"))
    written(tmp_path / "broken.rcg", "nonsense")
    shutil.copy(DATA / "binary-v2.rcg.gz", tmp_path)
    found = collect([tmp_path])
    assert [(game["game"][0], len(game)) for game in found.dataset.games()] == [
        ("a", len(match)),
        ("a~2", 276),
    ]
    assert found.dropped["game given twice"] == len(match)
    assert all(
        any(part in note for note in found.notes)
        for part in ("broken.rcg", "no velocities", "COPY.RCG")
    )


def test_filters(match):
    unum = int(match["unum"][match["side"] == "r"][0])
    rows = collect([MATCH], team="CyrusBase", side="r", unums=[unum], limit=3).dataset
    assert same_rows(
        rows, match.take((match["side"] == "r") & (match["unum"] == unum)).take(slice(3))
    )
    with pytest.raises(LogError, match=r"no team 'cyrus'.*found: CyrusBase, HeliosBase"):
        collect([MATCH], team="cyrus")


def test_simulated_views_are_as_far_off_as_recorded_ones(match):
    def errors(all_views):
        gaps, fresh = [], []
        for views in all_views:
            tied = views.rows >= 0
            gaps.append(np.abs(views.states[tied] - match.states[views.rows[tied]])[:, :8])
            fresh.append((views.ages[tied] == 0).all(axis=1))
        fresh = np.concatenate(fresh)
        return fresh.mean(), *np.vstack(gaps)[fresh].mean(axis=0).reshape(4, 2).sum(axis=1)

    rng = np.random.default_rng(0)
    simulated = errors(simulate_views(match, rng) for _ in range(20))
    assert simulated == pytest.approx(errors(read_views(DATA / "match.csv.gz", match)), rel=0.4)


def test_views_of_another_game_are_refused(drill):
    with pytest.raises(LogError, match="do not show the dribblers"):
        read_views(DATA / "match.csv.gz", drill)


@pytest.mark.parametrize("seed", range(3))
def test_a_sorted_csv_gives_the_same_games_in_order_of_play(match, drill, seed, tmp_path):
    rows = Dataset.join([drill.take(slice(60)), match.take(slice(60))])
    rows.save(path := tmp_path / "rows.csv")
    header, *lines = path.read_text().splitlines()
    np.random.default_rng(seed).shuffle(lines)
    loaded = Dataset.load(written(path, "\n".join([header, *lines])))
    assert same_rows(loaded, rows)
    assert loaded.physics == rows.physics


def test_a_data_frame_has_the_columns_of_the_csv(match, tmp_path):
    pandas = pytest.importorskip("pandas")
    match.save(path := tmp_path / "rows.csv")
    frame, expected = match.to_pandas(), pandas.read_csv(path).drop(columns="physics")
    assert list(frame) == list(expected)
    assert np.allclose(frame["ball_path_5_y"], expected["ball_path_5_y"], atol=0.01, equal_nan=True)


def test_a_game_is_known_by_its_fingerprint(match, drill, tmp_path):
    renamed = Dataset({**match.columns, "game": np.full(len(match), "other")})
    renamed.take(match["side"] == "r").save(path := tmp_path / "rows.csv")
    known = fingerprint(Dataset.load(path))
    assert len(known) < len(match) / 4
    assert is_among(match, known)
    for unum in np.unique(match["unum"][match["side"] == "r"]):
        one_player = match.take((match["side"] == "r") & (match["unum"] == unum))
        assert is_among(one_player, known) or len(one_player) == 1
    assert not is_among(match.take(match["side"] == "l"), known)
    assert not is_among(drill, known)


def test_recorded_views_with_the_scene(match, tmp_path):
    header, *lines = inflated("match.csv.gz").decode().splitlines()
    lines = [f"{line},1,1.05,1.5 -2 7 3 4 5 -1 0," for line in lines]
    text = "\n".join([f"{header},kicked,reach,teammates,opponents", *lines])
    views = read_views(written(path := tmp_path / "views.csv", text), match)[0]
    assert views.teammates[0, :2].tolist() == [[1.5, -2, 7, 3], [4, 5, -1, 0]]
    assert np.isnan(views.teammates[:, 2:]).all()
    assert np.isnan(views.opponents).all()
    assert views.kicked.all()
    assert views.reach[0] == 1.05
    with pytest.raises(LogError, match="row 1: teammates is not x y unum age"):
        read_views(written(path, text.replace("1.5 -2", "1.5", 1)), match)


def test_play_that_goes_on_far_beyond_the_lines_gives_no_rows(tmp_path):
    def shifted(place):
        return b"%s %.4f" % (place[1], float(place[2]) + 65)

    places = rb"(\(\(b\)|\(\([lr] \d+\) \S+ \S+) (\S+)"
    log = written(tmp_path / "out.rcg", re.sub(places, shifted, inflated("duel.rcg.gz")))
    whole, found = (collect([each], team="Dribbler") for each in (DATA / "duel.rcg.gz", log))
    on_pitch = whole.dataset["bx"] >= 7.5
    assert len(found.dataset) == on_pitch.sum() > 50
    assert found.dropped["far off the pitch"] >= (~on_pitch).sum() > 50
