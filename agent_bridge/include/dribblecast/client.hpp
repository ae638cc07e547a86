// The C++17 client of the dribblecast sidecar. It needs libzmq and msgpack-cxx, and nothing else.
//
// No call blocks past its timeout, returns the answer to an earlier request, or throws because of
// the sidecar: without an answer it returns an empty optional, and last_error() says why. Each kind
// of warning from the sidecar is written to standard error once. For test runs, DRIBBLECAST_SYNCH=1
// makes calls wait for the sidecar and its answer. Use one client for each player, from one thread.

#ifndef DRIBBLECAST_CLIENT_HPP
#define DRIBBLECAST_CLIENT_HPP

#include <time.h>
#include <unistd.h>
#include <zmq.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>

#include "codec.hpp"

namespace dribblecast {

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
        : held_(new Held{endpoint, {}, {}, {}}),
          same_clock_(endpoint.rfind("ipc://", 0) == 0),  // a local tcp port may be a tunnel
          socket_(zmq_socket(context(), ZMQ_DEALER)),
          refusals_(zmq_socket(context(), ZMQ_PAIR)) {
        const char* synch = std::getenv("DRIBBLECAST_SYNCH");
        patient_ = synch_ = synch && *synch && std::string_view(synch) != "0";
        bool good = set(ZMQ_LINGER, 0) && set(ZMQ_SNDHWM, 16) && set(ZMQ_RECONNECT_IVL, 20) &&
                    set(ZMQ_IMMEDIATE, 1) &&  // queue nothing for a sidecar that is not there
                    set(ZMQ_IPV6, endpoint.find('[') != std::string::npos) && watch_for_refusals();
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
        wait_for_sidecar(connect_ms);
    }

    // A signal handler may call exit() while ZeroMQ or malloc holds a lock, so during exit()
    // everything is left to the system.
    ~Client() {
        if (exiting()) {
            static_cast<void>(held_.release());
        } else {
            close();
        }
    }
    Client(const Client&) = delete;
    Client& operator=(const Client&) = delete;

    // Ask, and wait for the answer.
    std::optional<Prediction> predict(const Query& query, double timeout_ms = 5.0) {
        const std::int64_t end = after(timeout_ms);
        if (!send(query, timeout_ms)) return std::nullopt;
        return receive(end, codec::read_prediction);
    }

    // Ask without waiting; collect() fetches the answer. Returns whether the request was sent.
    bool send(const Query& query, double deadline_ms = 5.0) {
        begin("predict", query.deadline_ms.value_or(deadline_ms));
        held_->request.put(query);
        return finish();
    }

    // The answer to the last send(), once. If it is not there yet, you may try again.
    std::optional<Prediction> collect(double timeout_ms = 0.0) {
        if (!waiting_ && !unsent_) held_->last_error = "no_request";
        return receive(after(timeout_ms), codec::read_prediction);
    }

    // For a cycle with nothing to ask: drop the last request, its answer and its error.
    void forget() {
        waiting_ = unsent_ = false;
        held_->last_error.clear();
    }

    // Teach one transition. Returns whether it was learned.
    bool learn(const State& state, Action action, bool exact, double timeout_ms = 5.0) {
        const std::int64_t end = after(timeout_ms);
        begin("learn", timeout_ms);
        held_->request.put("state", state);
        held_->request.put("action", name(action));
        held_->request.put("exact", exact);
        const auto learned = [](const Object& reply) { return codec::at(reply, "learned").as<bool>(); };
        return finish() && receive(end, learned).value_or(false);
    }

    // Past situations like the given one, nearest first.
    std::optional<std::vector<Case>> similar(const SimilarQuery& query, double timeout_ms = 20.0) {
        const std::int64_t end = after(timeout_ms);
        begin("similar", timeout_ms);
        held_->request.put(query);
        if (!finish()) return std::nullopt;
        return receive(end, codec::read_cases);
    }

    bool ping(double timeout_ms = 1000.0) { return bare("ping", timeout_ms); }

    // Have the sidecar save its profile. Returns whether it is on disk.
    bool save(double timeout_ms = 5000.0) { return bare("save", timeout_ms); }

    // Why the last call gave no answer: "absent", "refused", "timeout", "no_request", or the
    // sidecar's "code: message". Empty after a call that went well.
    const std::string& last_error() const { return held_->last_error; }

private:
    using Object = codec::Object;
    static constexpr std::int64_t kMs = 1000000, kOversleep = 200000, kRetry = 500 * kMs;
    static constexpr int kPatienceMs = 10000;

    struct Held {
        std::string endpoint, last_error;
        codec::Request request;
        std::set<std::string> warned;
    };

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

    // One for the process, and never terminated: that would wait for other threads during exit().
    static void* context() {
        static std::mutex mutex;
        static void* shared = nullptr;
        static pid_t owner = 0;
        const std::lock_guard<std::mutex> lock(mutex);
        if (owner != getpid()) shared = zmq_ctx_new();
        owner = getpid();
        return shared;
    }

    static std::atomic<bool>& exiting() {
        static std::atomic<bool> flag{false};
        return flag;
    }

    static std::int64_t now() {
        timespec time{};
        clock_gettime(CLOCK_MONOTONIC, &time);
        return std::int64_t{time.tv_sec} * 1000 * kMs + time.tv_nsec;
    }

    static std::int64_t after(double ms) { return now() + static_cast<std::int64_t>(ms * kMs); }

    bool set(int option, int value) { return zmq_setsockopt(socket_, option, &value, sizeof value) == 0; }

    bool set(int option, const std::string& key) {
        return zmq_setsockopt(socket_, option, key.c_str(), key.size() + 1) == 0;
    }

    bool watch_for_refusals() {
        static std::atomic<int> clients{0};
        const std::string address = "inproc://dribblecast-" + std::to_string(++clients);
        const int unlimited = 0;  // ZeroMQ's thread would block on a full queue of events
        const int events = ZMQ_EVENT_HANDSHAKE_FAILED_AUTH | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                           ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL;
        return zmq_socket_monitor(socket_, address.c_str(), events) == 0 &&
               zmq_setsockopt(refusals_, ZMQ_RCVHWM, &unlimited, sizeof unlimited) == 0 &&
               zmq_connect(refusals_, address.c_str()) == 0;
    }

    // ZeroMQ gives up for good on a sidecar that has refused it, so connect anew now and then.
    const char* why_unsent() {
        bool refused = false;
        while (zmq_recv(refusals_, nullptr, 0, ZMQ_DONTWAIT) >= 0) refused = true;
        if (refused) refused_at_ = now();
        if (refused_at_ > retried_at_ && now() > retried_at_ + kRetry) {
            zmq_disconnect(socket_, held_->endpoint.c_str());
            zmq_connect(socket_, held_->endpoint.c_str());
            retried_at_ = now();
        }
        return now() < refused_at_ + 2 * kRetry ? "refused" : "absent";
    }

    bool wait_for_sidecar(long ms) {
        zmq_pollitem_t item{socket_, 0, ZMQ_POLLOUT, 0};
        return zmq_poll(&item, 1, ms) > 0;
    }

    void close() {
        if (socket_) zmq_socket_monitor(socket_, nullptr, 0);
        for (void* socket : {socket_, refusals_}) {
            if (socket) zmq_close(socket);
        }
    }

    void begin(const char* op, double deadline_ms) {
        // Registered after a static client's destructor, and so run before it.
        if (last_id_ == 0) std::atexit([] { exiting() = true; });
        held_->request.clear();
        held_->request.put("op", op);
        held_->request.put("id", ++last_id_);
        held_->request.put("deadline_ms", std::clamp(deadline_ms, 0.0, 1000.0));
        if (same_clock_) held_->request.put("sent_ns", now());
        if (synch_) held_->request.put("synch", true);
        waits_ = patient_ && std::string_view(op) != "ping";
    }

    bool finish() {
        if (waits_) patient_ = wait_for_sidecar(kPatienceMs);
        const msgpack::sbuffer& bytes = held_->request.bytes();
        waiting_ = zmq_send(socket_, bytes.data(), bytes.size(), ZMQ_DONTWAIT) >= 0;
        unsent_ = !waiting_;
        held_->last_error = waiting_ ? "" : why_unsent();
        return waiting_;
    }

    bool bare(const char* op, double timeout_ms) {
        const std::int64_t end = after(timeout_ms);
        begin(op, timeout_ms);
        return finish() && receive(end, [](const Object&) { return true; }).has_value();
    }

    // Whether the reply to the last request is a success.
    bool accept(const Object& reply) {
        waiting_ = false;
        patient_ = synch_;
        held_->last_error.clear();
        const auto warning = codec::read_warning(reply);
        if (warning && held_->warned.insert(warning->code).second) {
            std::fprintf(stderr, "dribblecast: warning: %s: %s\n", warning->code.c_str(), warning->message.c_str());
        }
        if (codec::at(reply, "ok").as<bool>()) return true;
        const Object& error = codec::at(reply, "error");
        held_->last_error = codec::at(error, "code").as<std::string>() + ": " +
                            codec::at(error, "message").as<std::string>();
        return false;
    }

    template <class Read>
    auto receive(std::int64_t end, Read read) -> std::optional<decltype(read(Object()))> {
        if (waits_ && patient_) end = std::max(end, after(kPatienceMs));
        while (waiting_) {
            // ZeroMQ waits in whole milliseconds, so the last fraction of one is slept in steps.
            const std::int64_t left = end - now() - kOversleep;
            set(ZMQ_RCVTIMEO, static_cast<int>(std::clamp<std::int64_t>(left / kMs, 0, 1000)));
            Message message;
            const bool arrived = zmq_msg_recv(&message.part, socket_, 0) >= 0;
            if (arrived) {
                try {
                    const msgpack::object_handle reply = message.unpack();
                    if (codec::at(*reply, "id") == last_id_) {
                        if (accept(*reply)) return read(*reply);
                        break;
                    }
                } catch (const std::exception&) {
                    held_->last_error = "unreadable reply";
                    if (!waiting_) break;
                }
            } else if (end - now() > kOversleep) {
                usleep(50);
            }
            // After the end, go on only while late replies that are already here are being dropped.
            if (now() >= end + (arrived ? kOversleep : 0)) {
                held_->last_error = "timeout";
                if (waits_) patient_ = false;
                break;
            }
        }
        return std::nullopt;
    }

    std::unique_ptr<Held> held_;
    const bool same_clock_;
    void* const socket_;
    void* const refusals_;
    std::uint64_t last_id_ = 0;
    std::int64_t refused_at_ = -2 * kRetry, retried_at_ = -kRetry;
    bool waiting_ = false, unsent_ = false;
    bool synch_ = false;
    bool patient_ = false;  // with synch_, until a wait was in vain; and again after the next answer
    bool waits_ = false;    // whether the last request is one to wait for
};

}  // namespace dribblecast

#endif
