// As much of librcsc's interface as the adapter uses, over plain fields that a test fills in.
// Commands are printed instead of sent.

#pragma once

#include <cmath>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

namespace rcsc {

struct AngleDeg {
    double value;
    AngleDeg(double degrees = 0) : value(std::remainder(degrees, 360.0)) {}
    double degree() const { return value; }
    AngleDeg operator-(const AngleDeg& other) const { return value - other.value; }
};

struct Vector2D {
    double x, y;
    Vector2D(double x = 0, double y = 0) : x(x), y(y) {}
    Vector2D operator+(const Vector2D& v) const { return {x + v.x, y + v.y}; }
    Vector2D operator-(const Vector2D& v) const { return {x - v.x, y - v.y}; }
    Vector2D operator*(double k) const { return {x * k, y * k}; }
    double r() const { return std::hypot(x, y); }
    double dist(const Vector2D& v) const { return (*this - v).r(); }
    double innerProduct(const Vector2D& v) const { return x * v.x + y * v.y; }
    AngleDeg th() const { return std::atan2(y, x) * 180 / M_PI; }
    Vector2D normalizedVector() const { return r() ? *this * (1 / r()) : *this; }
};

struct ServerParam {
    static ServerParam i() { return {}; }
    double maxNeckAngle() const { return 90; }
    double maxDashPower() const { return 100; }
    Vector2D ourTeamGoalPos() const { return {-52.5, 0}; }
};

struct PlayerType {
    double playerDecay() const { return 0.45; }
    double inertiaMoment() const { return 6.25; }
    double kickableArea() const { return 1.1; }
};

struct BallObject {
    Vector2D place, pace;
    int age = 0;
    const Vector2D& pos() const { return place; }
    const Vector2D& vel() const { return pace; }
    int posCount() const { return age; }
    int seenPosCount() const { return age; }
    int seenVelCount() const { return age; }
};

struct AbstractPlayerObject : BallObject {
    int number = -1;
    double from_ball = 0, from_self = 0;
    PlayerType type;
    int unum() const { return number; }
    bool goalie() const { return number == 1; }
    bool isGhost() const { return false; }
    bool isTackling() const { return false; }
    bool isKicking() const { return false; }
    AngleDeg body() const { return 0; }
    int velCount() const { return age; }
    int bodyCount() const { return age; }
    int faceCount() const { return age; }
    double distFromBall() const { return from_ball; }
    double distFromSelf() const { return from_self; }
    const PlayerType* playerTypePtr() const { return &type; }
};

struct PlayerObject : AbstractPlayerObject {
    using Cont = std::vector<const PlayerObject*>;
};

struct SelfObject : AbstractPlayerObject {
    bool posValid() const { return true; }
    bool isKickable() const { return from_ball < type.kickableArea(); }
    AngleDeg neck() const { return 0; }
    double dashRate() const { return 0.005; }
    double getSafetyDashPower(double power) const { return power - 1; }
    const PlayerType& playerType() const { return type; }
};

struct GameMode {
    enum Type { PlayOn, KickIn_ } mode = PlayOn;
    Type type() const { return mode; }
};

struct GameTime {
    long now;
    long cycle() const { return now; }
    bool operator==(const GameTime& other) const { return now == other.now; }
};

struct InterceptTable {
    int ours = 0, theirs = 0;
    int selfStep() const { return ours; }
    int teammateStep() const { return ours; }
    int opponentStep() const { return theirs; }
};

struct WorldModel {
    SelfObject me;
    BallObject the_ball;
    PlayerObject::Cont mates, rivals;
    GameMode mode;
    InterceptTable race;
    bool fullstate = false;

    const SelfObject& self() const { return me; }
    const BallObject& ball() const { return the_ball; }
    const PlayerObject::Cont& teammates() const { return mates; }
    const PlayerObject::Cont& opponents() const { return rivals; }
    const GameMode& gameMode() const { return mode; }
    const InterceptTable& interceptTable() const { return race; }
    GameTime time() const { return {77}; }
    GameTime fullstateTime() const { return {fullstate ? 77 : -1}; }
    std::string theirTeamName() const { return "Them"; }
    int theirPlayerTypeId(int) const { return fullstate ? 3 : -1; }
    const PlayerObject* kickableTeammate() const { return within(mates, 1.1); }
    const PlayerObject* kickableOpponent() const { return within(rivals, 1.1); }
    const PlayerObject* getOpponentNearestToBall(int) const { return within(rivals, 1000); }
    std::vector<const AbstractPlayerObject*> ourPlayers() const {
        std::vector<const AbstractPlayerObject*> all{&me};
        all.insert(all.end(), mates.begin(), mates.end());
        return all;
    }
    static const PlayerObject* within(const PlayerObject::Cont& players, double most) {
        const PlayerObject* nearest = nullptr;
        for (const PlayerObject* p : players) {
            if (p->from_ball < most) most = (nearest = p)->from_ball;
        }
        return nearest;
    }
};

struct ViewWidth {
    enum Type { NARROW };
};

class PlayerAgent;

template <class Self>
struct Action {
    virtual ~Action() = default;
    virtual bool execute(PlayerAgent*) = 0;
    virtual Self* clone() const = 0;
};
struct NeckAction : Action<NeckAction> {};
struct ViewAction : Action<ViewAction> {};

class PlayerAgent {
public:
    WorldModel wm;
    std::unique_ptr<NeckAction> neck;
    std::unique_ptr<ViewAction> view;

    const WorldModel& world() const { return wm; }
    const PlayerAgent& effector() const { return *this; }
    AngleDeg queuedNextAngleFromBody(const Vector2D& point) const { return (point - wm.me.place).th(); }
    void setNeckAction(NeckAction* action) { neck.reset(action); }
    void setViewAction(ViewAction* action) { view.reset(action); }
    bool doDash(double power, const AngleDeg& way = 0.0) { return say("dash", power) && say("way", way.value); }
    bool doTurn(const AngleDeg& moment) { return say("turn", moment.value); }
    bool doTackle(double way) { return say("tackle", way); }
    bool doTurnNeck(const AngleDeg& moment) { return say("neck", moment.value); }
    bool doChangeView(ViewWidth::Type) { return say("narrow", 1); }

private:
    static bool say(const char* name, double value) { return bool(std::cout << name << ' ' << value << '\n'); }
};

}  // namespace rcsc
