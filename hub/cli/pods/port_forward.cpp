// Each connection to a local port gets a stream of its own.

#include <charconv>

#include "common/streams/job_stream.h"
#include "hub/cli/display.h"
#include "hub/cli/job_commands.h"
#include "hub/cli/pods/pod_commands.h"
#include "hub/cli/pods/remote_command.h"

namespace berth::cli {
namespace {

using streams::Tag;

struct PortPair {
  /// Zero for any that is free.
  std::uint16_t local = 0;
  std::uint16_t remote = 0;
};

Outcome<PortPair> parse_ports(std::string_view text) {
  const auto read = [](std::string_view part, std::uint16_t& port) {
    const auto [end, error] = std::from_chars(part.begin(), part.end(), port);
    return error == std::errc() && end == part.end();
  };
  const std::size_t colon = text.find(':');
  PortPair pair;
  if (read(text.substr(colon + 1), pair.remote) && pair.remote != 0 &&
      (colon == 0 || read(text.substr(0, colon), pair.local)))
    return pair;
  return fail_with(Exit::usage, fmt::format(R"("{}" is not PORT, LOCAL:PORT or :PORT, with ports up to 65535)", text));
}

/// One stream. Without a client it only learns which pod it would lead to.
class Forwarding {
 public:
  /// `done` is called once, and must not destroy it.
  Forwarding(HubClient& hub, const std::string& target, std::unique_ptr<net::Stream> client,
             std::function<void(const Outcome<>&)> done)
      : client_(std::move(client)), done_(std::move(done)) {
    if (client_) client_->set_stall_limit(std::chrono::years(1));
    dialling_ = hub.dial(target, [this, &hub](Outcome<std::shared_ptr<net::Channel>> channel) {
      if (!channel) return end(std::unexpected(channel.error()));
      const auto closed = [this](const std::string& reason) {
        end(fail_with(Exit::unreachable, "the stream broke off: " + reason));
      };
      stream_.emplace(
          hub.client().loop(), std::move(*channel),
          streams::JobStream::Events{std::bind_front(&Forwarding::receive, this), [this] { read_on(); }, closed});
    });
  }

  [[nodiscard]] const std::string& pod() const { return pod_; }

 private:
  void receive(Tag tag, std::string_view bytes) {
    if (has_ended_) return;
    if (tag == Tag::end) return end(outcome_of_stream(bytes));
    if (tag == Tag::ready) pod_ = string_at(parse_json(bytes).value_or(Json()), {"pod"});
    if (!client_) return;
    if (tag == Tag::ready) client_->accept(nullptr, [this](const Result<>&) { read_on(); });
    if (tag != Tag::output) return;
    client_->write(bytes);
    stream_->confirm_all_but(client_->unsent());
    client_->flush(
        [this](const Result<>& flushed) { flushed ? stream_->confirm_all_but(client_->unsent()) : leave(); });
  }

  void read_on() {
    if (!client_ || has_all_input_ || !stream_->has_room()) return;
    client_->read([this](const Result<>& read) {
      if (!read && !client_->is_at_end()) return leave();
      has_all_input_ = !read;
      if (!has_ended_) stream_->send(read ? Tag::input : Tag::end_of_input, client_->input());
      client_->consume(client_->input().size());
      read_on();
    });
  }

  /// A client that goes away is no fault.
  void leave() {
    has_ended_ = true;
    if (done_) std::exchange(done_, nullptr)({});
  }

  void end(const Outcome<>& outcome) {
    if (std::exchange(has_ended_, true)) return;
    if (stream_) stream_->close("");
    if (client_ && !outcome) client_->end_with_reset();
    if (!client_ || !outcome || pod_.empty()) return std::exchange(done_, nullptr)(outcome);
    client_->flush([this](const Result<>&) { leave(); });
  }

  std::unique_ptr<net::Stream> client_;
  std::function<void(const Outcome<>&)> done_;
  system::Subscription dialling_;
  std::optional<streams::JobStream> stream_;
  std::string pod_;
  bool has_all_input_ = false;
  bool has_ended_ = false;
};

Outcome<std::string> running_pod(HubClient& hub, const View& view, const std::string& job, const std::string& pod) {
  return then(target_of(view, job, "/portforward", {{"pod", pod}}), [&](const std::string& target) {
    std::optional<Outcome<>> outcome;
    const Forwarding probe(hub, target, nullptr, [&](const Outcome<>& ended) { outcome = ended; });
    while (!hub.client().loop().run_until([&] { return outcome.has_value(); })) {
    }
    return *outcome ? Outcome<std::string>(probe.pod()) : std::unexpected(outcome->error());
  });
}

}  // namespace

Outcome<> forward_ports(HubClient& hub, const View& view, const std::string& job, const std::vector<std::string>& ports,
                        const PodOptions& options) {
  if (ports.empty()) return fail_with(Exit::usage, "give the job and then its ports, such as 8888 or 9000:8888");
  if (options.address.empty()) return fail_with(Exit::usage, "--address: is empty");
  std::vector<PortPair> pairs;
  for (const std::string& text : ports) {
    const Outcome<PortPair> pair = parse_ports(text);
    if (!pair) return std::unexpected(pair.error());
    pairs.push_back(*pair);
  }
  const Outcome<std::string> pod = running_pod(hub, view, job, options.pod);
  if (!pod) return std::unexpected(pod.error());

  system::EventLoop& loop = hub.client().loop();
  std::map<std::uint64_t, Forwarding> open;
  std::uint64_t count = 0;
  bool has_failure = false;
  const system::Lifetime lifetime;
  const auto take = [&](std::uint16_t port, std::unique_ptr<net::Stream> client) {
    const auto done = [&, port, number = ++count](const Outcome<>& outcome) {
      if (!outcome)
        fmt::print(stderr, "A connection to port {} failed: {}\n", port, printable(outcome.error().message));
      has_failure |= !outcome;
      loop.post(lifetime.guard([&open, number] { open.erase(number); }));
    };
    open.try_emplace(count, hub, *target_of(view, job, "/portforward", {{"pod", *pod}, {"port", std::to_string(port)}}),
                     std::move(client), done);
  };
  std::vector<std::unique_ptr<net::Listener>> listeners;
  std::string lines;
  for (const PortPair& pair : pairs) {
    auto listener = net::Listener::open(loop, {options.address, pair.local}, std::bind_front(take, pair.remote));
    if (!listener) return fail_with(Exit::failed, listener.error().message);
    lines += fmt::format("Forwarding from {} to port {} of pod {}\n",
                         net::Address{options.address, (*listener)->port()}.str(), pair.remote, printable(*pod));
    listeners.push_back(std::move(*listener));
  }
  emit(lines);
  // A server that is not up yet, or a hub that restarts, is worth another try. A pod that has gone is not.
  for (;;) {
    if (!loop.run_until([&] { return std::exchange(has_failure, false); })) continue;
    const Outcome<std::string> still = running_pod(hub, view, job, *pod);
    if (!still && still.error().code != Exit::unreachable) return std::unexpected(still.error());
  }
}

}  // namespace berth::cli
