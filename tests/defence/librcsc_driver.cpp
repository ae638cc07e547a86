// Reads one scene, and prints what the adapter asks and does: a name and its numbers on each line.

#include <deque>
#include <dribblecast/librcsc.hpp>

template <class Numbers>
void show(const char* name, const std::optional<Numbers>& numbers) {
    if (!numbers) return;
    std::cout << name;
    for (const double number : *numbers) std::cout << ' ' << number;
    std::cout << '\n';
}

void show(const char* name, const std::vector<dribblecast::Player>& players) {
    std::vector<double> flat;
    for (const auto& p : players) flat.insert(flat.end(), {p.x, p.y, double(p.unum), double(p.age)});
    show(name, std::optional(flat));
}

int main() {
    rcsc::PlayerAgent agent;
    rcsc::WorldModel& wm = agent.wm;
    rcsc::BallObject& ball = wm.the_ball;
    bool playing;
    std::cin >> playing >> wm.fullstate >> wm.race.ours >> wm.race.theirs >> ball.place.x >>
        ball.place.y >> ball.pace.x >> ball.pace.y >> wm.me.place.x >> wm.me.place.y >> wm.me.number;
    wm.mode.mode = playing ? rcsc::GameMode::PlayOn : rcsc::GameMode::KickIn_;
    wm.me.from_ball = wm.me.place.dist(ball.place);
    std::deque<rcsc::PlayerObject> players;
    rcsc::PlayerObject p;
    for (bool ours; std::cin >> ours >> p.place.x >> p.place.y >> p.number >> p.age;) {
        p.from_ball = p.place.dist(ball.place);
        p.from_self = p.place.dist(wm.me.place);
        (ours ? wm.mates : wm.rivals).push_back(&players.emplace_back(p));
    }

    dribblecast::Client absent(dribblecast::default_endpoint(), 0);
    if (dribblecast::defend(absent, agent)) return 1;
    const auto query = dribblecast::query_of(wm);
    if (!query) return 0;
    show("state", std::optional(query->state));
    show("ages", query->ages);
    show("defender", query->defender);
    show("defender_type", query->defender_type);
    show("teammates", query->teammates);
    show("opponents", query->opponents);
    if (query->reach) std::cout << "reach " << *query->reach << '\n';

    dribblecast::Prediction answer;
    if (query->defender) answer.advice = {{100, 45, 0}, dribblecast::Command::Dash, 0.7};
    if (query->horizon) answer.receivers.assign(query->opponents.size(), 0.15);
    dribblecast::carry_out(agent, *query, answer);
    if (agent.view) agent.view->execute(&agent);
    if (agent.neck) agent.neck->execute(&agent);
}
