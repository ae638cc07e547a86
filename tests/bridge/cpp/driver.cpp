// Calls the client as each line of input says, and prints the outcome: "VERB NUMBER TIMEOUT_MS".
// The arguments, if any, are the three CURVE keys.

#include <csignal>
#include <dribblecast/client.hpp>
#include <iostream>

using namespace dribblecast;

static Query with_every_key(Query query) {
    query.exact = true;
    query.teammates = {{1, 2, 3, 4}};
    query.opponents = {{5, 6, -1, 0}, {7, 8, 11, 1000}};
    query.reach = 1.125;
    query.horizon = 2;
    query.scenarios = 4;
    query.defender = {1, 2, 0.25, 0, 90};
    query.defender_type = {0.006, 0.4, 5, 1.085};
    query.team = "CYRUS";
    return query;
}

static void print_every_key(const Prediction& answer) {
    const Scenario& last = answer.scenarios.back();
    std::cout << answer.params(Action::Kick).power << ' ' << answer.params(Action::Turn).moment << ' ' << last.p << ' '
              << name(last.kind) << ' ' << last.ball.at(1)[0] << ' ' << last.player.at(1)[1] << ' ' << *answer.release
              << ' ' << answer.receivers.at(1) << ' ' << name(answer.advice->command) << ' ' << answer.advice->direction
              << ' ' << answer.advice->chance << ' ' << answer.warning->code;
}

int main(int count, char** words) {
    std::optional<Curve> curve;
    if (count == 4) curve = Curve{words[1], words[2], words[3]};
    static Client client(default_endpoint(), 100, curve);
    Query query;
    query.state = {10, 5, 8, 5, -0.35, 0, -0.6, 0, 180};
    query.ages = {0, 0, 0, 0, 0, 0};
    query.observer = {0, 0};
    query.cycle = 1;
    query.unum = 9;
    query.kicked = true;
    query.learn = false;
    query.deadline_ms = 1000;

    std::string verb;
    int number = 0;
    double timeout = 0;
    while (std::cin >> verb >> number >> timeout) {
        query.restarts = number;
        if (verb == "predict" || verb == "collect") {
            const auto answer = verb == "predict" ? client.predict(query, timeout) : client.collect(timeout);
            if (answer) {
                std::cout << name(answer->action) << ' ' << answer->restarts << ' '
                          << answer->probability(answer->action) << ' ' << answer->power << ' ' << answer->next_ball[0];
            }
        } else if (verb == "everything") {
            if (const auto answer = client.predict(with_every_key(query), timeout)) print_every_key(*answer);
        } else if (verb == "similar") {
            SimilarQuery similar;
            similar.frame[0] = similar.frame[3] = Point{1, 2};
            similar.count = number;
            if (const auto cases = client.similar(similar, timeout)) std::cout << cases->size() << ' ' << cases->at(0).source;
        } else if (verb == "learn") {
            std::cout << client.learn({30, 30, 31, 30, 0, 0, 0, 0, 0}, Action::Turn, true, timeout);
        } else if (verb == "forget") {
            client.forget();
        } else if (verb == "exit") {  // from a signal handler, NUMBER microseconds into a run of calls
            std::signal(SIGALRM, [](int) { std::exit(0); });
            client.ping(0);
            ualarm(number, 0);
            for (query.restarts = 1;;) client.predict(query, timeout);
        } else {
            std::cout << (verb == "send" ? client.send(query) : client.ping(timeout));
        }
        std::cout << '|' << client.last_error() << std::endl;
    }
}
