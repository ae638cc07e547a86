"""`serve --record`, and reading what it wrote beside the game's log."""

import msgpack
import numpy as np
import pytest

from agent_bridge.errors import DribblecastError
from agent_bridge.evaluation.metrics import tie_to_truth
from agent_bridge.evaluation.replay import replay
from agent_bridge.recordings import describe_recording, read_recordings
from agent_bridge.sidecar.log import Log
from agent_bridge.sidecar.recorder import Recorder, read_exchanges
from agent_bridge.sidecar.spawn import running_sidecar
from agent_bridge.streams import exact_stream
from logparse import Dataset
from support import DATA, written

PINNED = DATA / "match-v1.recording"


def scored(recorded):
    return tie_to_truth([one.stream for one in recorded], [one.answers for one in recorded])


def test_a_recording_gives_back_what_was_asked_and_answered(
    model_file, match, drill, tmp_path, monkeypatch
):
    monkeypatch.setenv("DRIBBLECAST_SYNCH", "1")
    streams = [exact_stream(match.take(match["side"] == side)) for side in "lr"]
    with running_sidecar(model_file, "--record", tmp_path) as sidecar:
        live = replay(sidecar.endpoint, streams).scored
    recorded = read_recordings(Dataset.join([drill, match]), [tmp_path])
    for one, stream in zip(recorded, streams, strict=True):
        assert np.array_equal(one.stream.queries["state"], stream.queries["state"])
    assert scored(recorded).answers.tobytes() == live.answers.tobytes()
    assert np.array_equal(scored(recorded).wrong, live.wrong)


def test_the_pinned_recording(match):
    (one,) = read_recordings(match, [PINNED])
    assert (len(one.answers), int(np.isnan(one.answers["action"]).sum())) == (40, 1)
    assert len(scored([one]).wrong) == 39
    facts = describe_recording(PINNED)
    assert (facts["predictions"], facts["missed"], facts["teams"]) == (40, 1, ["Example"])


def test_a_recording_of_another_game_is_refused(drill):
    with pytest.raises(DribblecastError, match="none of the 1 recording"):
        read_recordings(drill, [PINNED])


def test_a_cut_recording_loses_only_its_end_and_damage_is_named(tmp_path):
    content, whole = PINNED.read_bytes(), list(read_exchanges(PINNED))
    assert list(read_exchanges(written(tmp_path / "cut", content[:-9]))) == whole[:-1]
    with pytest.raises(DribblecastError, match="damaged"):
        describe_recording(written(tmp_path / "bad", content + b"\xc1"))
    newer = content.replace(msgpack.packb("version") + b"\1", msgpack.packb("version") + b"\2", 1)
    with pytest.raises(DribblecastError, match="upgrade dribblecast"):
        describe_recording(written(tmp_path / "newer", newer))


def test_a_recording_stops_at_its_limit_and_an_empty_one_is_removed(tmp_path, capfd):
    Recorder(tmp_path, 1, Log()).close()
    recorder = Recorder(tmp_path, 0.01, Log())
    for number in range(100):
        recorder.add(number, b"client", bytes(500), bytes(400), False)
    recorder.close()
    assert list(tmp_path.iterdir()) == [recorder.path]
    assert 9000 < recorder.path.stat().st_size <= 10_000
    assert [one.received_ns for one in read_exchanges(recorder.path)] == list(range(10))
    assert capfd.readouterr().err.count("recording is full") == 1


def test_a_sidecar_that_cannot_record_plays_on(model_file, drill, tmp_path):
    nowhere = written(tmp_path / "file", "") / "folder"
    with running_sidecar(model_file, "--record", nowhere) as sidecar:
        assert len(replay(sidecar.endpoint, [exact_stream(drill.take(slice(3)))]).latencies_ms) == 3
