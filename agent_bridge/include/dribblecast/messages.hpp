// What a player asks the dribblecast sidecar, and what he gets back. Include client.hpp to ask.

#ifndef DRIBBLECAST_MESSAGES_HPP
#define DRIBBLECAST_MESSAGES_HPP

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace dribblecast {

using Point = std::array<double, 2>;

// px, py, bx, by, pvx, pvy, bvx, bvy, body. The dribbler attacks -x, as in an agent's world model.
using State = std::array<double, 9>;

enum class Action { Kick, Dash, Turn };
enum class Command { Dash, Turn, Tackle };
enum class Kind { Keep, Pass, Shot };

// Each value's name on the wire.
inline const char* name(Action action) {
    return action == Action::Kick ? "kick" : action == Action::Dash ? "dash" : "turn";
}

inline const char* name(Command command) {
    return command == Command::Dash ? "dash" : command == Command::Turn ? "turn" : "tackle";
}

inline const char* name(Kind kind) {
    return kind == Kind::Keep ? "keep" : kind == Kind::Pass ? "pass" : "shot";
}

struct Player {
    double x = 0, y = 0;
    int unum = -1;  // -1 when unknown
    int age = 0;    // librcsc's posCount
};

struct Query {
    State state{};
    bool exact = false;        // true for fullstate; false for the player's own view
    std::optional<int> cycle;  // with unum, lets the sidecar learn
    int unum = -1;
    // seenPosCount, velCount, bodyCount, faceCount of the dribbler; seenPosCount, seenVelCount of the ball
    std::optional<std::array<int, 6>> ages;
    std::optional<Point> observer;
    bool kicked = false;
    bool learn = true;
    std::optional<int> restarts;
    std::optional<double> deadline_ms;  // by default, the timeout of the call

    std::vector<Player> teammates;  // up to 11, without the asking player
    std::vector<Player> opponents;  // up to 11, without the dribbler
    std::optional<double> reach;    // the dribbler's kickable distance
    std::optional<int> horizon;     // 1 to 20 cycles; asks for scenarios, release and receivers
    std::optional<int> scenarios;   // how many at most, up to 32
    std::optional<std::array<double, 5>> defender;       // own x, y, vx, vy, body; asks for advice
    std::optional<std::array<double, 4>> defender_type;  // own dash rate, decay, inertia moment, reach
    std::string team;                                    // the opponent's name; empty if unknown
};

struct Params {
    double power = 0, direction = 0;  // of a kick, dash or tackle
    double moment = 0;                // of a turn
};

struct Scenario {
    double p = 0;
    Kind kind = Kind::Keep;
    std::vector<Point> ball, player;  // one place for each cycle of the horizon
};

struct Advice : Params {
    Command command = Command::Dash;
    double chance = 0;  // of winning the ball
};

struct Warning {
    std::string code, message;
};

struct Prediction {
    Action action = Action::Dash;
    std::array<double, 3> probs{};  // in the order of Action
    int restarts = 0;
    bool dribbling = false;
    double power = 0, direction = 0;  // of a kick or dash
    double moment = 0;                // of a turn
    Point next_player{}, next_ball{};

    std::array<Params, 3> all_params{};  // in the order of Action
    std::vector<Scenario> scenarios;     // likeliest first
    std::optional<double> release;       // the chance that he gives the ball away within 3 cycles
    std::vector<double> receivers;       // for each of Query::opponents, given a pass
    std::optional<Advice> advice;
    std::optional<Warning> warning;

    double probability(Action of) const { return probs[static_cast<std::size_t>(of)]; }
    const Params& params(Action of) const { return all_params[static_cast<std::size_t>(of)]; }
};

// The ball, 11 team-mates and 11 opponents. Leave a player empty whose position is unknown.
using Frame = std::array<std::optional<Point>, 23>;

struct SimilarQuery {
    Frame frame{};
    int count = 10;
    std::optional<double> range, radius, growth, within;
    bool relative = false, relax = false;
};

struct Case {
    std::string source;
    double time_s = 0, distance = 0;
    Frame frame{};  // each player in the place of the one he was matched with
    Frame later{};  // the same players a few seconds on
};

}  // namespace dribblecast

#endif
