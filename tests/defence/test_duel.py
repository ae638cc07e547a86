"""`dribblecast duel` against a stand-in for the server, whose dribbler lets the ball roll."""

import json
import re
import socket
import threading

import numpy as np
import pytest

from agent_bridge.lab.duel import share_won
from agent_bridge.model.advice import rules
from agent_bridge.sidecar.spawn import running_sidecar
from logparse import make_physics, step
from logparse.physics.state import DASH, TURN

PHYSICS = make_physics()[0]


class Server(threading.Thread):
    """One port for both trainer and player. Team A dribbles, on the given side."""

    def __init__(self, side="l", defenders="dribblecast", frozen_cycles=0, bystander="", lives=99):
        super().__init__(daemon=True)
        self.port = socket.socket(type=socket.SOCK_DGRAM)
        self.port.bind(("127.0.0.1", 0))
        self.port.settimeout(30)
        self.side, self.defenders, self.bystander = side, defenders, bystander
        self.frozen_cycles, self.cycle, self.command = frozen_cycles, 0, (DASH, 0, 0)
        self.him, self.me = [0, 0, 0], np.array([9.0, 9, 0, 0, 0, 0, 0, 0, 0])
        self.starts, self.farewell, self.lives = [], [], lives
        self.start()

    def run(self):
        with self.port:
            while True:
                message, sender = self.port.recvfrom(512)
                if message.startswith(b"(init (version"):
                    self.trainer = sender
                if sender == self.trainer and message.startswith(b"(bye"):
                    return
                for reply in self.replies(message.decode(), sender == self.trainer):
                    self.port.sendto(reply.encode(), sender)

    def replies(self, message, from_trainer):
        numbers = [float(word) for word in re.findall(r"-?\d+\.\d+", message)]
        if message.startswith("(init"):
            return ["(init ok)" if from_trainer else "(init r 6 play_on)"]
        if message.startswith(("(change_mode before", "(eye off", "(bye")):
            self.farewell.append(message.rstrip("\0"))
            return ["(ok eye off)"] * message.startswith("(eye")
        if message.startswith("(team"):
            other = "lr".replace(self.side, "")
            return [f"(ok team_names (team {self.side} A) (team {other} {self.defenders}))"]
        if message.startswith("(move (player A"):
            self.him = numbers
        elif message.startswith("(move (player"):
            self.me[[0, 1, 8, 4, 5]] = *numbers, 0, 0
        elif message.startswith("(move (ball"):
            pace = 0.05 * (len(self.starts) < self.lives)
            self.me[[2, 3, 6, 7]] = *numbers, pace if self.side == "l" else -pace, 0
            self.starts.append([*self.him, *self.me])
        elif message.startswith(("(dash", "(turn")):
            self.command = (DASH, *numbers) if "dash" in message else (TURN, 0, *numbers)
        elif from_trainer and message.startswith(("(eye", "(done")):
            return [self.next_sight(), "(think)"]
        return []

    def next_sight(self):
        self.me, self.command = step(self.me, *self.command, PHYSICS), (DASH, 0, 0)
        self.cycle += 1
        x, y, bx, by, vx, vy, bvx, bvy, body = self.me
        flag = " t" * (self.cycle <= self.frozen_cycles)
        return (
            f"(see_global {self.cycle} ((b) {bx} {by} {bvx} {bvy}) {self.bystander}"
            f'((p "A" 10) {self.him[0]} {self.him[1]} 0 0 {self.him[2]} 0) '
            f'((p "{self.defenders}" 6) {x} {y} {vx} {vy} {body} 0{flag}))'
        )

    def words(self, *more):
        port = self.port.getsockname()[1]
        return "duel", "--port", port, "--player-port", port, "--seed", 1, *more


@pytest.fixture(scope="module")
def shipped():
    with running_sidecar() as running:
        yield running


@pytest.mark.parametrize("side", "lr")
def test_the_built_in_defender_obeys_the_sidecar_on_either_side(cli, shipped, side):
    server = Server(side)
    words = "--team", "A", "--duels", 8, "--endpoint", shipped.endpoint, "--deadline-ms", 1000
    result = json.loads(cli(*server.words(*words, "--json")))
    assert result["low"] < result["won"] <= result["high"] and result["won"] > 0.8
    starts = np.array(server.starts) * (1 if side == "l" else -1)
    assert len(starts) == result["duels"] == 8
    server.join()
    assert server.farewell == ["(change_mode before_kick_off)", "(eye off)", "(bye)"]
    assert (starts[:, 0] <= 0).all() and (starts[:, 3] > starts[:, 0]).all()


def test_a_model_without_advice_is_refused_and_not_scored(cli):
    with running_sidecar("--untrained") as untrained:
        words = "--team", "A", "--endpoint", untrained.endpoint, "--deadline-ms", 1000
        assert "gives no advice" in cli(*Server().words(*words), code=1)


def test_duels_against_a_dribbler_who_has_crashed_are_not_scored(cli):
    server = Server(defenders="B", lives=3 * 9)  # each start is placed in nine cycles
    said = cli(*server.words("--team", "A", "--defender-team", "B", "--duels", 20), code=1)
    assert "number 10 of A no longer moves" in said and "won" not in said
    assert len(server.starts) == (3 + 5) * 9
    server.join()
    assert server.farewell == ["(change_mode before_kick_off)", "(eye off)"]


def test_a_teams_defender_is_judged_once_he_can_move_again(cli):
    server = Server(defenders="B", frozen_cycles=15, bystander='((p "A" 1 goalie) -50 0 0 0 0 0) ')
    said = cli(*server.words("--team", "A", "--defender-team", "B", "--duels", 1))
    assert "won 0.0%" in said
    assert len(server.starts) == 15 and server.cycle == 15 + rules.DUEL_CYCLES + 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--team", "C", "--defender-team", "B"], "no team 'C' on the server; connected: A, B"),
        (["--team", "A", "--defender-team", "A"], "must be of different teams"),
        (["--team", "A", "--defender-team", "B", "--unum", 9], "A has no player 9"),
    ],
)
def test_a_wrong_player_is_named(cli, words, cause):
    assert cause in cli(*Server(defenders="B").words(*words), code=1)


def test_starts_and_worth_follow_the_rules():
    starts = rules.duel_starts(500, np.random.default_rng(0))
    him, ball, me = (starts[:, at] + 1j * starts[:, at + 1] for at in (0, 2, rules.DX))
    assert abs(ball - him) == pytest.approx(0.6) and (abs(abs(me - him) - 6) <= 2).all()
    assert 1.25 < abs(np.angle(him - me)).max() <= 1.3 and abs(np.angle(him - ball)).max() <= 1
    assert np.angle(him - me, deg=True) == pytest.approx(starts[:, rules.DBODY])
    worths = [
        rules.worth(rules.make_contests([0, 0, x, y, 0, 0, 0, 0, 0], [0, 0, 0, 0, 0]), PHYSICS)
        for x, y in ((-1.08, 0), (-1.1, 0), (1.5, 0), (1.6, 0), (20, 34.1))
    ]
    assert worths == pytest.approx([1, 0, 1 - 0.75**6, 0, 1])


def test_the_interval_covers_the_true_share():
    rng = np.random.default_rng(0)
    shares = [share_won((rng.random(60) < 0.9) * 0.9) for _ in range(300)]
    assert np.mean([won.low <= 0.81 <= won.high for won in shares]) >= 0.95
