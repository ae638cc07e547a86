"""Files that a release has written.

They must open, whole, in every later one: never remake them.
"""

import json

import numpy as np
import pytest

from agent_bridge.cases.base import CaseBase
from agent_bridge.model import Session, load_model, save_model
from agent_bridge.model.files import load_lessons
from agent_bridge.model.imagining import Onlooker
from logparse import Dataset
from support import DATA, RUNNING

V1, V2 = DATA / "v1", DATA / "v2"
ANSWERS = json.loads((V1 / "answers.json").read_text())


# Random starts follow from a key's bits, which differ between processors. With the paper preset
# they decide which edges a lesson gets.
@pytest.mark.parametrize(("name", "leeway"), [("default", 0.002), ("paper", 0.03)])
def test_a_model_and_a_profile_give_the_answers_that_they_gave(name, leeway, monkeypatch):
    monkeypatch.setattr(Onlooker, "view_of", lambda *_: None)  # then, views had their own lessons
    model = load_model(V1 / f"{name}.npz", lessons=load_lessons(V1 / "profile.npz"))
    assert len(model.journal) == 20
    session = Session()
    answers = [
        model.predict(**request, session=session, restarts=2000)[:3]
        for request in ANSWERS["requests"]
    ]
    assert np.abs(np.subtract(answers, ANSWERS[name])).max(axis=1).mean() < leeway


@pytest.mark.parametrize("name", ["dataset.npz", "dataset.csv"])
def test_a_dataset(name, match):
    rows = Dataset.load(V1 / name)
    assert np.array_equal(rows.states, match.states[:30])
    assert np.array_equal(rows.parameters, match.parameters[:30], equal_nan=True)
    assert rows.physics == match.physics


def test_cases(situations):
    base = CaseBase.load(V1 / "cases.npz")
    assert len(base) == 14
    assert base.query(situations.frames[300], 1, range=0.01).ids.tolist() == [10]


def test_a_model_of_version_1_keeps_its_parameters_and_cases_and_survives_saving(tmp_path):
    old = np.load(V1 / "default.npz")
    save_model(load_model(V1 / "default.npz"), tmp_path / "again")
    model = load_model(tmp_path / "again")
    model.predict(old["exact.cases"][7, :9], True, restarts=500)
    assert pytest.approx(old["exact.cases"][7, :9]) in [case.state for case in model.explain(12)]
    answer = model.predict([10, 5, 9.5, 4.8, -0.3, 0, -0.4, 0.1, 170], True)
    assert (answer.action, answer.params) == (
        "kick",
        pytest.approx({"power": 22.79, "direction": 11.39}, abs=0.01),
    )
    assert model.nodes == len(old["exact.cases"]) + len(old["view.cases"])


def test_a_model_of_version_1_says_why_it_cannot_forecast_or_advise():
    model = load_model(V1 / "default.npz")
    plain = model.predict(RUNNING)
    for keys, code in (({"horizon": 5}, "no_forecast"), ({"defender": [0] * 5}, "no_advice")):
        answer = model.predict(RUNNING, **keys)
        assert (answer.action, answer.scenarios, answer.advice) == (plain.action, None, None)
        assert (answer.warning["code"], "format 1" in answer.warning["message"]) == (code, True)


def test_a_model_and_a_profile_of_version_2_give_the_answers_that_they_gave():
    """Its forecaster and adviser are thinned, to keep it small. Rounding moves its walks."""
    pinned, session = json.loads((V2 / "answers.json").read_text()), Session()
    model = load_model(V2 / "model.npz", lessons=load_lessons(V2 / "profile.npz"))
    assert len(model.lessons()) == pinned["lessons"]
    for request, given in zip(pinned["requests"], pinned["answers"], strict=True):
        answer = model.predict(**request, session=session, restarts=500, horizon=5)
        ball = sum(each["p"] * np.array(each["ball"][-1]) for each in answer.scenarios)
        assert answer[:3] == pytest.approx(given["probs"], abs=0.015)
        assert answer.release == pytest.approx(given["release"], abs=0.01)
        assert ball == pytest.approx(given["ball"], abs=0.3)
        assert (answer.advice or {}).get("chance") == pytest.approx(given["chance"], abs=0.01)
