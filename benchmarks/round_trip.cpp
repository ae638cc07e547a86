// For `python -m benchmarks wire`: reads views as rows of 19 doubles (state, cycle, unum, observer,
// ages), and prints the microseconds that each round trip took.

#include <chrono>
#include <cstdio>
#include <dribblecast/client.hpp>

int main(int, char** arguments) {
    dribblecast::Client client(arguments[1]);
    for (double row[19]; std::fread(row, sizeof row, 1, stdin) == 1;) {
        dribblecast::Query query;
        std::copy_n(row, 9, query.state.begin());
        query.cycle = static_cast<int>(row[9]);
        query.unum = static_cast<int>(row[10]);
        query.observer = {row[11], row[12]};
        std::copy_n(row + 13, 6, query.ages.emplace().begin());
        const auto start = std::chrono::steady_clock::now();
        client.predict(query);
        const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
        std::printf("%.2f\n", took.count());
    }
}
