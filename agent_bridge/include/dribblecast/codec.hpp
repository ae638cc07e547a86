// Messages as msgpack, for client.hpp. A reply of the wrong shape throws msgpack::type_error.

#ifndef DRIBBLECAST_CODEC_HPP
#define DRIBBLECAST_CODEC_HPP

#include <cstdint>
#include <initializer_list>
#include <msgpack.hpp>
#include <string_view>
#include <tuple>

#include "messages.hpp"

namespace dribblecast::codec {

using Object = msgpack::object;

// A map that is written key by key. Empty values are left out.
class Request {
public:
    void clear() {
        buffer_.clear();
        buffer_.write("\xde\0\0", 3);  // a map with a 16-bit size, whose low byte put() counts up
    }

    template <class Value>
    void put(const char* key, const Value& value) {
        ++buffer_.data()[2];
        msgpack::pack(buffer_, key);
        msgpack::pack(buffer_, value);
    }

    template <class Value>
    void put(const char* key, const std::optional<Value>& value) {
        if (value) put(key, *value);
    }

    void put(const char* key, const std::vector<Player>& players) {
        std::vector<std::tuple<double, double, int, int>> rows;
        for (const Player& p : players) rows.emplace_back(p.x, p.y, p.unum, p.age);
        if (!rows.empty()) put(key, rows);
    }

    void put(const Query& query) {
        put("state", query.state);
        if (query.exact) put("exact", true);
        if (query.cycle) put("unum", query.unum);
        put("cycle", query.cycle);
        put("ages", query.ages);
        put("observer", query.observer);
        put("restarts", query.restarts);
        if (query.kicked) put("kicked", true);
        if (!query.learn) put("learn", false);
        put("teammates", query.teammates);
        put("opponents", query.opponents);
        put("reach", query.reach);
        put("horizon", query.horizon);
        put("scenarios", query.scenarios);
        put("defender", query.defender);
        put("defender_type", query.defender_type);
        if (!query.team.empty()) put("team", query.team);
    }

    void put(const SimilarQuery& query) {
        put("frame", query.frame);
        put("count", query.count);
        put("range", query.range);
        put("radius", query.radius);
        put("growth", query.growth);
        put("within", query.within);
        put("relative", query.relative);
        put("relax", query.relax);
    }

    const msgpack::sbuffer& bytes() const { return buffer_; }

private:
    msgpack::sbuffer buffer_;
};

inline const Object* find(const Object& map, std::string_view key) {
    if (map.type != msgpack::type::MAP) throw msgpack::type_error();
    for (std::uint32_t i = 0; i < map.via.map.size; ++i) {
        if (map.via.map.ptr[i].key.as<std::string_view>() == key) return &map.via.map.ptr[i].val;
    }
    return nullptr;
}

inline const Object& at(const Object& map, std::string_view key) {
    if (const Object* value = find(map, key)) return *value;
    throw msgpack::type_error();
}

template <class Value>
void read_if_present(const Object& map, std::string_view key, Value& into) {
    if (const Object* value = find(map, key)) value->convert(into);
}

template <class Enum>
Enum read_name(const Object& text, std::initializer_list<Enum> choices) {
    for (Enum choice : choices) {
        if (text.as<std::string_view>() == name(choice)) return choice;
    }
    throw msgpack::type_error();
}

inline Params read_params(const Object& map) {
    Params params;
    read_if_present(map, "power", params.power);
    read_if_present(map, "direction", params.direction);
    read_if_present(map, "moment", params.moment);
    return params;
}

inline std::optional<Warning> read_warning(const Object& reply) {
    const Object* found = find(reply, "warning");
    if (!found) return std::nullopt;
    return Warning{at(*found, "code").as<std::string>(), at(*found, "message").as<std::string>()};
}

inline Prediction read_prediction(const Object& reply) {
    const auto actions = {Action::Kick, Action::Dash, Action::Turn};
    Prediction result;
    result.action = read_name(at(reply, "action"), actions);
    const Object* all_params = find(reply, "all_params");
    for (Action action : actions) {
        const auto place = static_cast<std::size_t>(action);
        at(at(reply, "probs"), name(action)).convert(result.probs[place]);
        if (all_params) result.all_params[place] = read_params(at(*all_params, name(action)));
    }
    const Params params = read_params(at(reply, "params"));
    result.power = params.power;
    result.direction = params.direction;
    result.moment = params.moment;
    at(reply, "restarts").convert(result.restarts);
    at(reply, "dribbling").convert(result.dribbling);
    at(reply, "next_player").convert(result.next_player);
    at(reply, "next_ball").convert(result.next_ball);

    if (const Object* scenarios = find(reply, "scenarios")) {
        for (const Object& one : scenarios->as<std::vector<Object>>()) {
            result.scenarios.push_back({at(one, "p").as<double>(),
                                        read_name(at(one, "kind"), {Kind::Keep, Kind::Pass, Kind::Shot}),
                                        at(one, "ball").as<std::vector<Point>>(),
                                        at(one, "player").as<std::vector<Point>>()});
        }
    }
    read_if_present(reply, "release", result.release);
    read_if_present(reply, "receivers", result.receivers);
    if (const Object* advice = find(reply, "advice")) {
        const auto commands = {Command::Dash, Command::Turn, Command::Tackle};
        result.advice = Advice{read_params(*advice), read_name(at(*advice, "command"), commands),
                               at(*advice, "chance").as<double>()};
    }
    result.warning = read_warning(reply);
    return result;
}

inline std::vector<Case> read_cases(const Object& reply) {
    std::vector<Case> cases;
    for (const Object& found : at(reply, "cases").as<std::vector<Object>>()) {
        cases.push_back({at(found, "source").as<std::string>(), at(found, "time_s").as<double>(),
                         at(found, "distance").as<double>(), at(found, "frame").as<Frame>(),
                         at(found, "later").as<Frame>()});
    }
    return cases;
}

}  // namespace dribblecast::codec

#endif
