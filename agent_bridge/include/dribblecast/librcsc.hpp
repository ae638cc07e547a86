// A defence for teams on librcsc: from a world model to a query, and from the answer to commands.
//
//     static dribblecast::Client sidecar;
//     if (dribblecast::defend(sidecar, *agent)) return true;
//
// Each player decides alone, from his own world model, whether he is the one to contest the ball.

#ifndef DRIBBLECAST_LIBRCSC_HPP
#define DRIBBLECAST_LIBRCSC_HPP

#include <rcsc/common/player_type.h>
#include <rcsc/common/server_param.h>
#include <rcsc/player/action_effector.h>
#include <rcsc/player/intercept_table.h>
#include <rcsc/player/player_agent.h>
#include <rcsc/player/soccer_action.h>
#include <rcsc/player/world_model.h>

#include <algorithm>
#include <cmath>
#include <dribblecast/client.hpp>
#include <optional>
#include <vector>

namespace dribblecast {
namespace detail {

// Distances are in metres, and ages in cycles.
constexpr double kDribbleRange = 5.0;  // from a dribbler to his ball
constexpr double kPassSpeed = 0.5;     // a ball that comes at him faster is not his yet
constexpr double kContestRange = 15.0, kAskRange = 25.0, kCoverRange = 8.0;
constexpr double kBlockAhead = 3.0;  // the contester is the one nearest to this far before the ball
constexpr double kLikelyReceiver = 0.1;
constexpr double kCoverLane = 1.0, kCoverGoalSide = 0.7, kArrived = 0.7, kOnCourse = 20.0;
constexpr double kLean = 15.0;  // degrees
constexpr int kFreshAge = 5, kKnownAge = 10, kOldestAge = 30, kTeamSize = 11, kHorizon = 5;

// The player of the asking side who is nearest a point, of those who are free to go there.
inline const rcsc::AbstractPlayerObject* nearest_of_ours(
    const rcsc::WorldModel& wm, const rcsc::Vector2D& point,
    const rcsc::AbstractPlayerObject* except = nullptr) {
    const rcsc::AbstractPlayerObject* nearest = nullptr;
    for (const rcsc::AbstractPlayerObject* p : wm.ourPlayers()) {
        if (p == except || p->goalie() || p->isGhost() || p->isTackling() ||
            p->posCount() > kKnownAge) {
            continue;
        }
        if (!nearest || p->pos().dist(point) < nearest->pos().dist(point)) nearest = p;
    }
    return nearest;
}

inline std::vector<Player> listed(const rcsc::PlayerObject::Cont& players,
                                  const rcsc::PlayerObject* except) {
    std::vector<Player> found;
    for (const rcsc::PlayerObject* p : players) {
        if (p != except && !p->isGhost() && p->posCount() < kOldestAge) {
            found.push_back({p->pos().x, p->pos().y, p->unum(), p->posCount()});
        }
    }
    std::stable_sort(found.begin(), found.end(),
                     [](const Player& a, const Player& b) { return a.age < b.age; });
    found.resize(std::min<std::size_t>(found.size(), kTeamSize - 1));
    return found;
}

// librcsc runs these after the body's command is known.
class LookAt : public rcsc::NeckAction {
public:
    // Faces `point`, but leans towards `also` as far as a narrow view allows.
    LookAt(const rcsc::Vector2D& point, const rcsc::Vector2D& also) : point_(point), also_(also) {}
    bool execute(rcsc::PlayerAgent* agent) override {
        const double most = rcsc::ServerParam::i().maxNeckAngle();
        const rcsc::AngleDeg first = agent->effector().queuedNextAngleFromBody(point_);
        const double apart = (agent->effector().queuedNextAngleFromBody(also_) - first).degree();
        const double wanted = first.degree() + std::clamp(apart / 2, -kLean, kLean);
        return agent->doTurnNeck(std::clamp(wanted, -most, most) -
                                 agent->world().self().neck().degree());
    }
    rcsc::NeckAction* clone() const override { return new LookAt(point_, also_); }

private:
    rcsc::Vector2D point_, also_;
};

class SeeEachCycle : public rcsc::ViewAction {
public:
    bool execute(rcsc::PlayerAgent* agent) override {
        return agent->doChangeView(rcsc::ViewWidth::NARROW);
    }
    rcsc::ViewAction* clone() const override { return new SeeEachCycle; }
};

}  // namespace detail

// The opponent who has the ball, in reach or between two touches. Null while one of ours has it or
// will get there first, while a pass is under way, and outside play_on.
inline const rcsc::PlayerObject* dribbler_of(const rcsc::WorldModel& wm) {
    if (wm.gameMode().type() != rcsc::GameMode::PlayOn || wm.self().isKickable() ||
        wm.kickableTeammate() || wm.ball().posCount() > detail::kFreshAge) {
        return nullptr;
    }
    if (wm.kickableOpponent()) return wm.kickableOpponent();
    const rcsc::PlayerObject* p = wm.getOpponentNearestToBall(detail::kFreshAge);
    if (!p || p->distFromBall() > detail::kDribbleRange) return nullptr;
    const rcsc::InterceptTable& race = wm.interceptTable();
    const bool first = race.opponentStep() <= std::min(race.selfStep(), race.teammateStep());
    const double closing =
        wm.ball().vel().innerProduct((p->pos() - wm.ball().pos()).normalizedVector());
    return first && closing < detail::kPassSpeed ? p : nullptr;
}

// The one field player who should contest the ball; one on the goal side is preferred.
inline const rcsc::AbstractPlayerObject* contester_of(const rcsc::WorldModel& wm) {
    const rcsc::Vector2D to_goal = rcsc::ServerParam::i().ourTeamGoalPos() - wm.ball().pos();
    return detail::nearest_of_ours(
        wm, wm.ball().pos() + to_goal.normalizedVector() * detail::kBlockAhead);
}

// Whether this player is the one to cover an opponent, should the ball be likely to go to him.
inline bool covers(const rcsc::WorldModel& wm, const Player& opponent) {
    const rcsc::Vector2D place(opponent.x, opponent.y);
    return opponent.age <= detail::kKnownAge && place.dist(wm.self().pos()) <= detail::kCoverRange &&
           detail::nearest_of_ours(wm, place, contester_of(wm)) == &wm.self();
}

// Everything that the world model knows, or nothing unless an opponent nearby has the ball.
// The contester asks for advice, and a player with somebody to cover for the receivers.
inline std::optional<Query> query_of(const rcsc::WorldModel& wm) {
    const rcsc::PlayerObject* p = dribbler_of(wm);
    if (!p || !wm.self().posValid() || p->distFromSelf() > detail::kAskRange) return std::nullopt;
    const rcsc::BallObject& b = wm.ball();
    const rcsc::SelfObject& me = wm.self();
    Query query;
    query.state = {p->pos().x, p->pos().y, b.pos().x, b.pos().y,         p->vel().x,
                   p->vel().y, b.vel().x,  b.vel().y, p->body().degree()};
    query.exact = wm.fullstateTime() == wm.time();
    query.cycle = static_cast<int>(wm.time().cycle());
    query.unum = p->unum();
    query.team = wm.theirTeamName();
    query.observer = {me.pos().x, me.pos().y};
    query.kicked = p->isKicking() && p->seenPosCount() == 0;
    if (!query.exact) {
        query.ages = {p->seenPosCount(), p->velCount(),    p->bodyCount(),
                      p->faceCount(),    b.seenPosCount(), b.seenVelCount()};
    }
    if (p->unum() > 0 && wm.theirPlayerTypeId(p->unum()) >= 0 && p->playerTypePtr()) {
        query.reach = p->playerTypePtr()->kickableArea();
    }
    query.teammates = detail::listed(wm.teammates(), nullptr);
    query.opponents = detail::listed(wm.opponents(), p);

    const auto mine = [&](const Player& opponent) { return covers(wm, opponent); };
    if (contester_of(wm) == &me) {
        const rcsc::PlayerType& type = me.playerType();
        query.defender = {me.pos().x, me.pos().y, me.vel().x, me.vel().y, me.body().degree()};
        query.defender_type = {me.dashRate(), type.playerDecay(), type.inertiaMoment(),
                               type.kickableArea()};
    } else if (std::any_of(query.opponents.begin(), query.opponents.end(), mine)) {
        query.horizon = detail::kHorizon;
        query.scenarios = 1;
    } else if (p->distFromSelf() > detail::kContestRange) {
        return std::nullopt;
    }
    return query;
}

// Send the advised command, and keep ball and dribbler in sight.
// A dash spares the player's recovery.
inline bool follow(rcsc::PlayerAgent& agent, const Advice& advice) {
    const rcsc::WorldModel& wm = agent.world();
    const bool sent = advice.command == Command::Turn     ? agent.doTurn(advice.moment)
                      : advice.command == Command::Tackle ? agent.doTackle(advice.direction)
                          : agent.doDash(wm.self().getSafetyDashPower(advice.power), advice.direction);
    if (sent) {
        agent.setViewAction(new detail::SeeEachCycle);
        const rcsc::Vector2D ball = wm.ball().pos() + wm.ball().vel();
        const rcsc::PlayerObject* him = dribbler_of(wm);
        agent.setNeckAction(new detail::LookAt(ball, him ? him->pos() + him->vel() : ball));
    }
    return sent;
}

// Run to the ball's side and the goal's side of an opponent, and wait there facing the ball.
inline bool cover(rcsc::PlayerAgent& agent, const Player& opponent) {
    const rcsc::WorldModel& wm = agent.world();
    const rcsc::SelfObject& me = wm.self();
    const rcsc::Vector2D him(opponent.x, opponent.y), ball = wm.ball().pos() + wm.ball().vel();
    const rcsc::Vector2D place = him + (ball - him).normalizedVector() * detail::kCoverLane -
                                 rcsc::Vector2D(detail::kCoverGoalSide, 0.0);
    const rcsc::Vector2D next = me.pos() + me.vel();
    const bool arrived = next.dist(place) < detail::kArrived;
    const double off = (((arrived ? ball : place) - next).th() - me.body()).degree();
    agent.setNeckAction(opponent.age > detail::kFreshAge / 2 ? new detail::LookAt(him, ball)
                                                             : new detail::LookAt(ball, him));
    if (arrived || std::abs(off) > detail::kOnCourse) {
        const double moment = off * (1.0 + me.playerType().inertiaMoment() * me.vel().r());
        return agent.doTurn(std::clamp(moment, -180.0, 180.0));
    }
    return agent.doDash(me.getSafetyDashPower(rcsc::ServerParam::i().maxDashPower()));
}

// Follow the advice, or cover the likeliest receiver who is this player's to cover.
// Returns false, having sent nothing, if there is nothing for him to do.
inline bool carry_out(rcsc::PlayerAgent& agent, const Query& query, const Prediction& answer) {
    if (answer.advice) return follow(agent, *answer.advice);
    const Player* receiver = nullptr;
    double most = detail::kLikelyReceiver;
    for (std::size_t k = 0; k < std::min(answer.receivers.size(), query.opponents.size()); ++k) {
        if (answer.receivers[k] >= most && covers(agent.world(), query.opponents[k])) {
            receiver = &query.opponents[k];
            most = answer.receivers[k];
        }
    }
    return receiver && cover(agent, *receiver);
}

// Ask and act. Returns false if the team's own behaviour should choose this cycle's command.
inline bool defend(Client& sidecar, rcsc::PlayerAgent& agent, double timeout_ms = 5.0) {
    const std::optional<Query> query = query_of(agent.world());
    if (!query) {
        sidecar.forget();
        return false;
    }
    const std::optional<Prediction> answer = sidecar.predict(*query, timeout_ms);
    return answer && carry_out(agent, *query, *answer);
}

}  // namespace dribblecast

#endif
