#include "common/streams/pod_streams.h"

#include <charconv>
#include <deque>

#include "common/api/kinds.h"
#include "common/net/tls/crypto.h"
#include "common/runtime/pod_requests.h"
#include "common/streams/job_stream.h"
#include "common/streams/pod_choice.h"
#include "common/streams/supervision.h"

namespace berth::streams {
namespace {

using namespace std::chrono_literals;

/// Kubernetes' websocket protocols. Only the second can close a command's input, but the API server translates it,
/// which is slower and can report a success that the container's runtime did not.
constexpr const char* direct_protocol = "v4.channel.k8s.io";
constexpr const char* closing_protocol = "v5.channel.k8s.io";
/// The first byte of their messages.
namespace exec_channel {
constexpr char input = 0;
constexpr char output = 1;
constexpr char errors = 2;
constexpr char status = 3;
constexpr char size = 4;
constexpr char close = '\xff';
}  // namespace exec_channel
namespace port_channel {
constexpr char data = 0;
constexpr char error = 1;
}  // namespace port_channel

/// A command may leave its input unread, and be silent, for as long as it likes.
constexpr net::ChannelLimits pod_limits{.max_message_bytes = window_bytes / 4,
                                        .silence_limit = {},
                                        .connect_timeout = 30s,
                                        .stall_limit = 24h * 365,
                                        .is_binary = true};
constexpr std::size_t longest_status = 4096;
constexpr std::size_t most_waiting_signals = 8;
constexpr Duration signal_patience = 30s;
/// Kubernetes cannot pass on that a port's client has no more to send, so the connection ends once it is this quiet.
constexpr Duration last_answer_patience = 2s;

Json failure(int code, std::string_view message) { return {{"code", code}, {"error", message.substr(0, 2000)}}; }

/// From the Status with which Kubernetes ends a command.
std::optional<int> exit_code_in(const Json& status) {
  if (string_at(status, {"status"}) == "Success") return 0;
  for (const Json& cause : array_at(status, {"details", "causes"})) {
    const std::string& text = string_at(cause, {"message"});
    int code = 0;
    std::from_chars(text.data(), text.data() + text.size(), code);
    if (string_at(cause, {"reason"}) == "ExitCode" && code > 0 && code < 256) return code;
  }
  return std::nullopt;
}

}  // namespace

class PodStreams::Stream {
 public:
  Stream(PodStreams& owner, std::shared_ptr<net::Channel> caller, protocol::Reach reach, system::Subscription token)
      : owner_(owner),
        client_(owner.client_),
        reach_(std::move(reach)),
        token_(std::move(token)),
        caller_(client_.loop(), std::move(caller),
                {std::bind_front(&Stream::from_caller, this), [this] { read_on(); },
                 [this](const std::string&) { hang_up(); }}),
        quiet_timer_(client_.loop()),
        signal_timer_(client_.loop()) {
    if (is_command() && !reach_.is_bare) supervision_.emplace(closes_input() ? net::to_hex(net::random_bytes(16)) : "");
  }

  void begin(const Result<runtime::PodsOf>& pods) {
    if (!pods) return end(failure(409, pods.error().message));
    namespace_ = pods->namespace_;
    find_pod(*pods, !reach_.pod.empty());
  }

 private:
  /// A forwarded port names its pod for each connection, and should not list all of a large job's each time.
  void find_pod(const runtime::PodsOf& pods, bool is_by_name) {
    net::Request request = runtime::pods_request(pods);
    if (is_by_name) request.target += "&fieldSelector=" + net::escape("metadata.name=" + reach_.pod);
    client_.send(std::move(request), lifetime_.guard([this, pods, is_by_name](const Result<net::Response>& response) {
      const Result<Json> list = kube::json_of(response);
      if (!list) return end(failure(503, "the job's pods cannot be listed: " + list.error().message));
      if (is_by_name && array_at(*list, {"items"}).empty()) return find_pod(pods, false);
      Result<Place> place = choose_place(*list, {reach_.pod, reach_.container}, is_command());
      if (!place) return end(failure(409, place.error().message));
      place_ = std::move(*place);
      dial_if_due();
    }));
  }

  [[nodiscard]] bool is_command() const { return !reach_.command.empty(); }
  [[nodiscard]] bool closes_input() const { return reach_.has_input && !reach_.has_terminal; }

  [[nodiscard]] net::Request request_to(std::string_view route, const net::Query& query, const char* protocol) const {
    const std::string pod = api::path_of({&api::kinds::pod, net::escape(namespace_), net::escape(place_->pod)});
    return {.target = net::with_query(fmt::format("{}/{}", pod, route), query),
            .headers = {{"Sec-WebSocket-Protocol", protocol}, {"Accept", "*/*"}}};
  }

  [[nodiscard]] net::Request exec_request(const std::vector<std::string>& command, bool has_input,
                                          bool has_terminal) const {
    net::Request request = request_to("exec",
                                      {{"container", place_->container},
                                       {"stdin", has_input ? "true" : ""},
                                       {"stdout", "true"},
                                       {has_terminal ? "tty" : "stderr", "true"}},
                                      has_input && !has_terminal ? closing_protocol : direct_protocol);
    for (const std::string& word : command) request.target += "&command=" + net::escape(word);
    return request;
  }

  void dial_if_due() {
    if (has_ended_ || !place_ || dialling_ || (reach_.has_terminal && !size_)) return;
    if (!is_command() && reach_.port == 0) {
      announce();
      return end(Json::object());
    }
    net::Request request = is_command()
                               ? exec_request(supervision_ ? supervision_->wrap(reach_.command, size_) : reach_.command,
                                              reach_.has_input, reach_.has_terminal)
                               : request_to("portforward", {{"ports", std::to_string(reach_.port)}}, direct_protocol);
    dialling_ = client_.dial(std::move(request), pod_limits, [this](net::Dialled dialled) {
      if (!dialled) {
        return end(failure(dialled.error().status == 403 ? 403 : 503,
                           fmt::format("pod {} cannot be reached: {}", place_->pod, dialled.error().message)));
      }
      pod_ = std::move(*dialled);
      pod_->start(lifetime_.guard([this](const std::string& message) { from_pod(message); }),
                  lifetime_.guard([this](const net::Closure& closure) { conclude(closure); }));
      resize();
      if (!supervision_) announce();
    });
  }

  void announce() {
    is_ready_ = true;
    caller_.send(Tag::ready, dump({{"pod", place_->pod}, {"container", place_->container}}));
    if (is_caller_gone_) hang_up();
  }

  void from_caller(Tag tag, std::string_view bytes) {
    if (has_ended_) return;
    if (tag == Tag::size && reach_.has_terminal) {
      const Json size = parse_json(bytes).value_or(Json());
      const auto side = [&](const char* name) {
        return std::clamp<std::int64_t>(int_at(size, {name}).value_or(0), 0, 65535);
      };
      size_ = {side("columns"), side("rows")};
      pod_ ? resize() : dial_if_due();
    } else if (!is_ready_) {
      caller_.close("the caller did not wait until the stream was ready");
    } else if (tag == Tag::input) {
      if (!has_all_input_)
        pod_->send(std::string(1, is_command() ? exec_channel::input : port_channel::data).append(bytes));
      confirm_input();
    } else if (tag == Tag::end_of_input) {
      end_input();
    } else if (tag == Tag::signal) {
      signal(bytes);
    }
  }

  void end_input() {
    if (std::exchange(has_all_input_, true)) return;
    if (closes_input()) pod_->send(std::string{exec_channel::close, exec_channel::input});
    confirm_input();
  }

  void confirm_input() {
    caller_.confirm_all_but(pod_->queued_bytes());
    if (pod_->queued_bytes() == 0) return await_quiet();
    pod_->when_drained(lifetime_.guard([this] { confirm_input(); }));
  }

  void resize() {
    if (size_) pod_->send(exec_channel::size + dump({{"Width", size_->columns}, {"Height", size_->rows}}));
  }

  void from_pod(std::string_view message) {
    if (message.empty() || has_ended_) return;
    const char channel = message.front();
    message.remove_prefix(1);
    if (!is_command()) {
      // Each channel begins with the port's number.
      if (!std::exchange(has_port_number_[channel == port_channel::data ? 0 : 1], true)) return;
      channel == port_channel::error ? note_status(message) : pass_on(Tag::output, message);
    } else if (channel == exec_channel::status) {
      note_status(message);
    } else if (channel == exec_channel::output && supervision_) {
      const Result<std::string> output = supervision_->sift(message);
      if (!output) return end(failure(409, output.error().message));
      if (!is_ready_ && supervision_->has_begun()) announce();
      pass_on(Tag::output, *output);
      if (closes_input() && !supervision_->lacks_last_word()) end_input();
    } else {
      pass_on(channel == exec_channel::errors ? Tag::errors : Tag::output, message);
    }
  }

  void note_status(std::string_view part) { status_ += part.substr(0, longest_status - status_.size()); }

  void pass_on(Tag tag, std::string_view bytes) {
    if (is_caller_gone_) return;
    caller_.send(tag, bytes);
    if (!caller_.has_room()) pod_->set_paused(true);
    await_quiet();
  }

  void read_on() {
    if (!pod_ || has_ended_) return;
    pod_->set_paused(false);
    await_quiet();
  }

  void await_quiet() {
    if (is_command() || !has_all_input_) return;
    if (!caller_.has_room() || pod_->queued_bytes() > 0) return quiet_timer_.cancel();
    quiet_timer_.start(last_answer_patience, [this] { end(Json::object()); });
  }

  void conclude(const net::Closure& closure) {
    const Json broken = failure(503, fmt::format("the stream from pod {} broke off{}", place_->pod,
                                                 closure.reason.empty() ? "" : ": " + closure.reason));
    if (!is_command())
      return end(!status_.empty() ? failure(409, status_) : closure.is_from_peer ? Json::object() : broken);
    const Json status = parse_json(status_).value_or(Json());
    const std::optional<int> code = exit_code_in(status);
    if (supervision_ && !has_ended_) pass_on(Tag::output, supervision_->rest());
    if (status.is_null() || (code == 0 && supervision_ && supervision_->lacks_last_word())) return end(broken);
    if (code) return end({{"exitCode", *code}});
    const bool may_lack_shell = supervision_ && !supervision_->has_begun();
    end(failure(409,
                string_at(status, {"message"}) + (may_lack_shell ? "\nAn image without sh takes --no-shell." : "")));
  }

  /// The caller closes the stream when it has read this, so that nothing is lost on the way.
  void end(const Json& ending) {
    if (std::exchange(has_ended_, true)) return;
    caller_.send(Tag::end, dump(ending));
    if (pod_) pod_->close("");
    retire_if_done();
  }

  /// As with a terminal that goes away. It comes before the end of the input, which could pass for a proper one.
  void hang_up() {
    is_caller_gone_ = true;
    if (!supervision_ || !dialling_ || has_ended_) return end_unheard();
    if (pod_) pod_->set_paused(false);
    // The command is about to begin, and this is called again when it has.
    if (!is_ready_) return quiet_timer_.start(signal_patience, [this] { end_unheard(); });
    signals_.resize(std::min<std::size_t>(signals_.size(), 1));
    signal("HUP");
  }

  void end_unheard() { has_ended_ ? retire_if_done() : end(Json::object()); }

  void signal(std::string_view name) {
    auto command = supervision_ ? supervision_->signalling(name) : std::nullopt;
    if (!command || signals_.size() >= most_waiting_signals) return;
    signals_.push_back(std::move(*command));
    if (signals_.size() == 1) send_signal();
  }

  void send_signal() {
    const auto go_on = [this] {
      signal_timer_.start({}, [this] {
        signalling_.reset();
        signals_.pop_front();
        if (!signals_.empty() && !has_ended_) return send_signal();
        signals_.clear();
        if (is_caller_gone_) end_unheard();
      });
    };
    signal_timer_.start(signal_patience, go_on);
    signalling_ =
        client_.dial(exec_request(signals_.front(), false, false), pod_limits, [this, go_on](net::Dialled dialled) {
          if (!dialled) return go_on();
          (*dialled)->start([](const std::string&) {}, lifetime_.guard([go_on](const net::Closure&) { go_on(); }));
          signalling_ = std::move(*dialled);
        });
  }

  void retire_if_done() {
    if (is_caller_gone_) client_.loop().post(lifetime_.guard([this] { owner_.streams_.erase(this); }));
  }

  PodStreams& owner_;
  kube::Client& client_;
  protocol::Reach reach_;
  system::Subscription token_;
  JobStream caller_;
  std::string namespace_;
  std::optional<Place> place_;
  std::optional<TerminalSize> size_;
  std::optional<Supervision> supervision_;
  system::Subscription dialling_;
  std::shared_ptr<net::Channel> pod_;
  /// How the command ended, or what is wrong with the port.
  std::string status_;
  bool has_port_number_[2] = {};
  bool is_ready_ = false;
  bool has_all_input_ = false;
  bool has_ended_ = false;
  bool is_caller_gone_ = false;
  system::Timer quiet_timer_;
  /// The commands that send them. The first is under way.
  std::deque<std::vector<std::string>> signals_;
  system::Subscription signalling_;
  system::Timer signal_timer_;
  system::Lifetime lifetime_;
};

PodStreams::PodStreams(kube::Client& client) : client_(client) {}

PodStreams::~PodStreams() = default;

void PodStreams::serve(std::shared_ptr<net::Channel> caller, const Result<runtime::PodsOf>& pods, protocol::Reach reach,
                       system::Subscription token) {
  auto owned = std::make_unique<Stream>(*this, std::move(caller), std::move(reach), std::move(token));
  Stream& stream = *owned;
  streams_.emplace(&stream, std::move(owned));
  stream.begin(pods);
}

}  // namespace berth::streams
