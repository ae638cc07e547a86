// For `python -m benchmarks wire`: reads queries as rows of 21 doubles, as make_queries lays them
// out, and prints the microseconds that each round trip took.

#include <chrono>
#include <cstdio>
#include <dribblecast/client.hpp>

int main(int, char** arguments) {
    dribblecast::Client client(arguments[1]);
    for (double row[21]; std::fread(row, sizeof row, 1, stdin) == 1;) {
        dribblecast::Query query;
        std::copy_n(row, 9, query.state.begin());
        query.exact = row[9] != 0;
        query.cycle = static_cast<int>(row[11]);
        query.unum = static_cast<int>(row[12]);
        if (!query.exact) {
            query.observer = {row[13], row[14]};
            std::copy_n(row + 15, 6, query.ages.emplace().begin());
        }
        const auto start = std::chrono::steady_clock::now();
        client.predict(query);
        const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;
        std::printf("%.2f\n", took.count());
    }
}
