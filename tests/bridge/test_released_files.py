"""Files that a release has written.

They must open, whole, in every later one: never remake them.
"""

import json

import numpy as np
import pytest

from agent_bridge.cases.base import CaseBase
from agent_bridge.model import Session, load_model
from agent_bridge.model.files import load_lessons
from logparse import Dataset
from support import DATA

V1 = DATA / "v1"
ANSWERS = json.loads((V1 / "answers.json").read_text())


# Random starts follow from a key's bits, which differ between processors. With the paper preset
# they decide which edges a lesson gets.
@pytest.mark.parametrize(("name", "leeway"), [("default", 0.002), ("paper", 0.03)])
def test_a_model_and_a_profile_give_the_answers_that_they_gave(name, leeway):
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
