// The C++17 client of the dribblecast sidecar. It needs libzmq and msgpack-cxx, and nothing else.
//
// No call blocks past its timeout, returns the answer to an earlier request, or throws because of
// the sidecar: without an answer it returns an empty optional, and last_error() says why.
// Use one client for each player, from one thread.

#ifndef DRIBBLECAST_CLIENT_HPP
#define DRIBBLECAST_CLIENT_HPP

#include <time.h>
#include <unistd.h>
#include <zmq.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <msgpack.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace dribblecast {

using Point = std::array<double, 2>;

// px, py, bx, by, pvx, pvy, bvx, bvy, body. The dribbler attacks -x, as in an agent's world model.
using State = std::array<double, 9>;

enum class Action { Kick, Dash, Turn };

inline const char* name(Action action) {
    return action == Action::Kick ? "kick" : action == Action::Dash ? "dash" : "turn";
}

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
};

struct Prediction {
    Action action = Action::Dash;
    std::array<double, 3> probs{};  // in the order of Action
    int restarts = 0;
    bool dribbling = false;
    double power = 0, direction = 0;  // of a kick or dash
    double moment = 0;                // of a turn
    Point next_player{}, next_ball{};

    double probability(Action of) const { return probs[static_cast<std::size_t>(of)]; }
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

// Keys in Z85 text, for a sidecar on another machine.
struct Curve {
    std::string server_key, public_key, secret_key;
};

// The endpoint that the launch script gave this player, else that of a plain `serve`.
inline std::string default_endpoint() {
    const char* given = std::getenv("DRIBBLECAST_ENDPOINT");
    if (given && *given) return given;
    return "ipc:///tmp/dribblecast-" + std::to_string(getuid()) + "/sidecar.sock";
}

class Client {
public:
    // Waits up to connect_ms for the sidecar, so that the first call finds the connection made.
    // Throws std::invalid_argument for a malformed endpoint or key, but not for an absent sidecar.
    explicit Client(const std::string& endpoint = default_endpoint(), int connect_ms = 100,
                    const std::optional<Curve>& curve = std::nullopt)
        : context_(zmq_ctx_new()), socket_(zmq_socket(context_, ZMQ_DEALER)) {
        for (const char* local : {"ipc://", "tcp://127.", "tcp://localhost:", "tcp://[::1]:"}) {
            same_machine_ |= endpoint.rfind(local, 0) == 0;
        }
        bool good = set(ZMQ_LINGER, 0) && set(ZMQ_SNDHWM, 16) && set(ZMQ_RECONNECT_IVL, 20) &&
                    set(ZMQ_IMMEDIATE, 1) &&  // queue nothing for a sidecar that is not there
                    set(ZMQ_IPV6, endpoint.find('[') != std::string::npos);
        if (curve) {
            good = good && set(ZMQ_CURVE_SERVERKEY, curve->server_key) &&
                   set(ZMQ_CURVE_PUBLICKEY, curve->public_key) &&
                   set(ZMQ_CURVE_SECRETKEY, curve->secret_key);
        }
        if (!good || zmq_connect(socket_, endpoint.c_str()) != 0) {
            const std::string cause = zmq_strerror(zmq_errno());
            close();
            throw std::invalid_argument("dribblecast: " + endpoint + ": " + cause);
        }
        wait(ZMQ_POLLOUT, connect_ms);
    }

    ~Client() { close(); }
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;

    // Ask, and wait for the answer.
    std::optional<Prediction> predict(const Query& query, double timeout_ms = 5.0) {
        const std::int64_t end = after(timeout_ms);
        if (!send(query, timeout_ms)) return std::nullopt;
        return receive(end, read_prediction);
    }

    // Ask without waiting; collect() fetches the answer. Returns whether the request was sent.
    bool send(const Query& query, double deadline_ms = 5.0) {
        begin("predict", query.deadline_ms.value_or(deadline_ms));
        put("state", query.state);
        if (query.exact) put("exact", true);
        if (query.cycle) put("unum", query.unum);
        put("cycle", query.cycle);
        put("ages", query.ages);
        put("observer", query.observer);
        put("restarts", query.restarts);
        if (query.kicked) put("kicked", true);
        if (!query.learn) put("learn", false);
        return finish();
    }

    // The answer to the last send(), once. If it is not there yet, you may try again.
    std::optional<Prediction> collect(double timeout_ms = 0.0) {
        return receive(after(timeout_ms), read_prediction);
    }

    // Teach one transition. Returns whether it was learned.
    bool learn(const State& state, Action action, bool exact, double timeout_ms = 5.0) {
        const std::int64_t end = after(timeout_ms);
        begin("learn", timeout_ms);
        put("state", state);
        put("action", name(action));
        put("exact", exact);
        const auto learned = [](const Object& reply) { return at(reply, "learned").as<bool>(); };
        return finish() && receive(end, learned).value_or(false);
    }

    // Past situations like the given one, nearest first.
    std::optional<std::vector<Case>> similar(const SimilarQuery& query, double timeout_ms = 20.0) {
        const std::int64_t end = after(timeout_ms);
        begin("similar", timeout_ms);
        put("frame", query.frame);
        put("count", query.count);
        put("range", query.range);
        put("radius", query.radius);
        put("growth", query.growth);
        put("within", query.within);
        put("relative", query.relative);
        put("relax", query.relax);
        if (!finish()) return std::nullopt;
        return receive(end, read_cases);
    }

    bool ping(double timeout_ms = 1000.0) { return bare("ping", timeout_ms); }

    // Have the sidecar save its profile. Returns whether it is on disk.
    bool save(double timeout_ms = 5000.0) { return bare("save", timeout_ms); }

    // Why the last call gave no answer: "absent", "timeout", or the sidecar's "code: message".
    const std::string& last_error() const { return last_error_; }

private:
    using Object = msgpack::object;
    static constexpr std::int64_t kMs = 1000000, kOversleep = 200000;

    static std::int64_t now() {
        timespec time{};
        clock_gettime(CLOCK_MONOTONIC, &time);
        return std::int64_t{time.tv_sec} * 1000 * kMs + time.tv_nsec;
    }

    static std::int64_t after(double ms) { return now() + static_cast<std::int64_t>(ms * kMs); }

    static const Object* find(const Object& map, std::string_view key) {
        if (map.type != msgpack::type::MAP) throw msgpack::type_error();
        for (std::uint32_t i = 0; i < map.via.map.size; ++i) {
            if (map.via.map.ptr[i].key.as<std::string_view>() == key) return &map.via.map.ptr[i].val;
        }
        return nullptr;
    }

    static const Object& at(const Object& map, std::string_view key) {
        if (const Object* value = find(map, key)) return *value;
        throw msgpack::type_error();
    }

    static Prediction read_prediction(const Object& reply) {
        Prediction result;
        for (Action action : {Action::Kick, Action::Dash, Action::Turn}) {
            result.probs[static_cast<std::size_t>(action)] = at(at(reply, "probs"), name(action)).as<double>();
            if (at(reply, "action").as<std::string_view>() == name(action)) result.action = action;
        }
        const Object& params = at(reply, "params");
        if (const Object* value = find(params, "power")) value->convert(result.power);
        if (const Object* value = find(params, "direction")) value->convert(result.direction);
        if (const Object* value = find(params, "moment")) value->convert(result.moment);
        at(reply, "restarts").convert(result.restarts);
        at(reply, "dribbling").convert(result.dribbling);
        at(reply, "next_player").convert(result.next_player);
        at(reply, "next_ball").convert(result.next_ball);
        return result;
    }

    static std::vector<Case> read_cases(const Object& reply) {
        std::vector<Case> cases;
        for (const Object& found : at(reply, "cases").as<std::vector<Object>>()) {
            cases.push_back({at(found, "source").as<std::string>(), at(found, "time_s").as<double>(),
                             at(found, "distance").as<double>(), at(found, "frame").as<Frame>(),
                             at(found, "later").as<Frame>()});
        }
        return cases;
    }

    bool set(int option, int value) { return zmq_setsockopt(socket_, option, &value, sizeof value) == 0; }

    bool set(int option, const std::string& key) {
        return zmq_setsockopt(socket_, option, key.c_str(), key.size() + 1) == 0;
    }

    void wait(short event, long ms) {
        zmq_pollitem_t item{socket_, 0, event, 0};
        zmq_poll(&item, 1, ms);
    }

    void close() {
        if (socket_) zmq_close(socket_);
        while (context_ && zmq_ctx_term(context_) != 0 && zmq_errno() == EINTR) {
        }
    }

    void begin(const char* op, double deadline_ms) {
        buffer_.clear();
        buffer_.write("\x80", 1);  // an empty map of up to 15 keys, counted up by put()
        put("op", op);
        put("id", ++last_id_);
        put("deadline_ms", std::clamp(deadline_ms, 0.0, 1000.0));
        if (same_machine_) put("sent_ns", now());
    }

    template <class Value>
    void put(const char* key, const Value& value) {
        ++buffer_.data()[0];
        msgpack::pack(buffer_, key);
        msgpack::pack(buffer_, value);
    }

    template <class Value>
    void put(const char* key, const std::optional<Value>& value) {
        if (value) put(key, *value);
    }

    bool finish() {
        waiting_ = zmq_send(socket_, buffer_.data(), buffer_.size(), ZMQ_DONTWAIT) >= 0;
        last_error_ = waiting_ ? "" : "absent";
        return waiting_;
    }

    bool bare(const char* op, double timeout_ms) {
        const std::int64_t end = after(timeout_ms);
        begin(op, timeout_ms);
        return finish() && receive(end, [](const Object&) { return true; }).has_value();
    }

    template <class Read>
    auto receive(std::int64_t end, Read read) -> std::optional<decltype(read(Object()))> {
        while (waiting_) {
            // ZeroMQ waits in whole milliseconds, so the last fraction of one is slept in steps.
            const std::int64_t left = end - now() - kOversleep;
            set(ZMQ_RCVTIMEO, static_cast<int>(std::clamp<std::int64_t>(left / kMs, 0, 1000)));
            Message message;
            const bool arrived = zmq_msg_recv(&message.part, socket_, 0) >= 0;
            if (arrived) {
                try {
                    const msgpack::object_handle reply = message.unpack();
                    if (at(*reply, "id") == last_id_) {
                        waiting_ = false;
                        last_error_.clear();
                        if (at(*reply, "ok").as<bool>()) return read(*reply);
                        const Object& error = at(*reply, "error");
                        last_error_ = at(error, "code").as<std::string>() + ": " +
                                      at(error, "message").as<std::string>();
                        break;
                    }
                } catch (const std::exception&) {
                    last_error_ = "unreadable reply";
                }
            } else if (end - now() > kOversleep) {
                usleep(50);
            }
            // After the end, go on only while late replies that are already here are being dropped.
            if (now() >= end + (arrived ? kOversleep : 0)) {
                last_error_ = "timeout";
                break;
            }
        }
        return std::nullopt;
    }

    struct Message {
        zmq_msg_t part;
        Message() { zmq_msg_init(&part); }
        ~Message() { zmq_msg_close(&part); }
        msgpack::object_handle unpack() {
            const std::size_t size = zmq_msg_size(&part);
            return msgpack::unpack(static_cast<const char*>(zmq_msg_data(&part)), size, nullptr, nullptr,
                                   msgpack::unpack_limit(size, size, size, size, size, 16));
        }
    };

    void* context_;
    void* socket_;
    msgpack::sbuffer buffer_;
    std::uint64_t last_id_ = 0;
    bool waiting_ = false, same_machine_ = false;
    std::string last_error_;
};

}  // namespace dribblecast

#endif
