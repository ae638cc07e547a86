import numpy as np
import pytest

from logparse import Dataset, read_log
from logparse.datasets.columns import COLUMNS
from logparse.datasets.simulated_views import simulate_views
from logparse.formats.frames import PLAY_ON
from logparse.physics.kicks import KEEP, PASS, SHOT, kind_of_release
from logparse.physics.parameters import physics_table
from support import DATA, MATCH


def test_sequels_agree_with_a_walk_through_the_frames(match):
    log = read_log(MATCH)
    frames, types = log.frames, physics_table(log.header)[log.frames.player("type")]
    reach = types["player_size"] + types["ball_size"] + types["kickable_margin"]
    places = frames.reals[:, :, :2]
    in_reach = np.linalg.norm(places - frames.ball[:, None, :2], axis=2) <= reach
    playing = np.append(frames.play_mode == PLAY_ON, False)
    frame_of = {int(frames.cycle[frame]): frame for frame in np.flatnonzero(playing)}
    slots = match["unum"] - 1 + 11 * (match["side"] == "r")
    kicks = set(map(tuple, np.column_stack([match["cycle"], slots])[match["action"] == "kick"]))

    def next_touch(frame):
        frame += 1
        while playing[frame] and not in_reach[frame].any():
            frame += 1
        return frame

    passes = 0
    for row in np.flatnonzero(match["ending"] != ""):
        left, unum, cycle = match["side"][row] == "l", match["unum"][row], match["cycle"][row]
        sign, slot, frame = -1 if left else 1, unum - 1 + 11 * (not left), frame_of[cycle]
        assert match["reach"][row] == pytest.approx(reach[frame, slot])
        known = min(playing[frame + 1 :].argmin(), 20)
        later = slice(frame + 1, frame + 1 + known)
        for name, path in (("ball_path", frames.ball[:, :2]), ("player_path", places[:, slot])):
            expected = sign * (path[later] - path[frame])
            assert np.allclose(match[name][row, :known], expected, atol=0.03)
            assert np.isnan(match[name][row, known:]).all()
        his_side = sign * places[frame, :11] if left else places[frame, 11:].copy()
        his_side[unum - 1] = np.nan
        assert np.allclose(match["opponents"][row], his_side, atol=0.03, equal_nan=True)

        touches = [next_touch(frame + k) for k in range(3) if (cycle + k, slot) in kicks]
        released = [end for end in touches if not (playing[end] and in_reach[end, slot])]
        assert match["release"][row] == bool(released)
        if released and match["ending"][row] == "passed":
            assert in_reach[released[0], match["receiver"][row] - 1 + 11 * (not left)]
            assert match["ends_in"][row] == released[0] - frame
            assert match["kind"][row] == "pass"
            passes += 1
    assert passes > 10


def test_a_trainers_move_leaves_the_rest_unknown(drill):
    assert not (drill["release"] == 1).any()
    assert set(drill["ending"]) <= {"", "out", "goal"}
    assert np.nanmax(np.abs(np.diff(drill["player_path"], axis=1))) < 1.3
    assert np.isnan(drill["teammates"]).all()


@pytest.mark.parametrize(
    ("ball", "received", "kind"),
    [
        ((-40, 5, -2.5, 0), False, SHOT),
        ((-40, 5, -2.5, 0), True, PASS),
        ((-40, 5, -2, 1.5), False, PASS),
        ((-40, 5, -0.5, 0), False, KEEP),
        ((10, 0, -2.8, 0), False, PASS),
    ],
)
def test_kinds_of_release(ball, received, kind):
    assert kind_of_release(*map(float, ball), 0.94, received) == kind


def test_the_nearest_defender_is_the_first_of_the_five(match):
    frames = read_log(MATCH).frames
    row = match.take(match["side"] == "l").take(slice(1))
    players = frames.reals[np.flatnonzero(frames.cycle == row["cycle"][0])[-1], 11:, :5]
    nearest = min(players, key=lambda player: np.hypot(*(-player[:2] - row.states[0, :2])))
    assert row.nearest_defender[0, :4] == pytest.approx(-nearest[:4])
    assert np.cos(np.radians(row["d1body"][0] - nearest[4])) == pytest.approx(-1)


@pytest.mark.parametrize("name", ["dataset.npz", "dataset.csv"])
def test_files_of_both_versions_open(name, match):
    old, new = (Dataset.load(DATA / version / name) for version in ("v1", "v2"))
    assert np.isnan(old["ball_path"]).all()
    assert set(old.kinds) == set(old["receiver"]) == {-1}
    for column in COLUMNS:
        np.testing.assert_array_equal(new[column], match[column][:30])


def test_simulated_views_show_the_others_but_not_the_observer(match):
    views = simulate_views(match, np.random.default_rng(0))
    view, entry = np.nonzero((views.opponents[..., 3] == 0) & (views.opponents[..., 2] > 0))
    view, seen = view[views.rows[view] >= 0], views.opponents[view, entry][views.rows[view] >= 0]
    truth = match["opponents"][views.rows[view], seen[:, 2].astype(int) - 1]
    assert 0.2 < np.median(np.linalg.norm(seen[:, :2] - truth, axis=1)) < 1
    assert np.median(np.isfinite(views.teammates[..., 0]).sum(axis=1)) == 10
    kicked = views.rows[views.kicked]
    assert len(kicked) > 10
    assert (match["action"][kicked - 1] == "kick").all()


def test_a_near_ball_has_a_velocity_of_age_one(drill):
    views = simulate_views(drill, np.random.default_rng(0))
    gap = np.linalg.norm(views.states[:, 2:4] - views.observers, axis=1)
    seen = (views.ages[:, 4] == 0) & (views.rows >= 0)
    near, far = seen & (gap < 1.5), seen & (gap > 4)
    assert (views.ages[near, 5] == 1).mean() > 0.8
    assert (views.ages[far, 5] == 0).mean() > 0.95
    errors = views.states[near, 6:8] - drill.states[views.rows[near], 6:8]
    assert np.median(np.linalg.norm(errors, axis=1)) < 0.1
