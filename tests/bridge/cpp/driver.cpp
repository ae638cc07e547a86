// Calls the client as each line of input says, and prints the outcome: "VERB NUMBER TIMEOUT_MS".

#include <dribblecast/client.hpp>
#include <iostream>

int main() {
    dribblecast::Client client;
    dribblecast::Query query;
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
                std::cout << dribblecast::name(answer->action) << ' ' << answer->restarts << ' '
                          << answer->probability(answer->action) << ' ' << answer->power << ' ' << answer->next_ball[0];
            }
        } else if (verb == "similar") {
            dribblecast::SimilarQuery similar;
            similar.frame[0] = similar.frame[3] = dribblecast::Point{1, 2};
            similar.count = number;
            if (const auto cases = client.similar(similar, timeout)) std::cout << cases->size() << ' ' << cases->at(0).source;
        } else if (verb == "learn") {
            std::cout << client.learn({30, 30, 31, 30, 0, 0, 0, 0, 0}, dribblecast::Action::Turn, true, timeout);
        } else {
            std::cout << (verb == "send" ? client.send(query) : client.ping(timeout));
        }
        std::cout << '|' << client.last_error() << std::endl;
    }
}
