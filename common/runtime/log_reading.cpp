#include "common/runtime/log_reading.h"

#include <deque>
#include <map>
#include <set>

#include "common/runtime/pod_requests.h"

namespace berth::runtime {
namespace {

using namespace std::chrono_literals;

constexpr Duration look_interval = 1s;
/// For a kubelet to come back.
constexpr Duration longest_outage = 2min;
constexpr std::size_t most_followed = 64;

/// One run of one container, and how far its log has been passed on.
struct Source {
  enum class State : std::uint8_t { waiting, open, ended, done };

  std::string pod;
  std::string container;
  State state = State::waiting;
  /// The container had ended when its log was last opened, so that reading's end is the log's.
  bool is_final = false;
  bool has_lines = false;
  /// The time of the last line, and how many lines had that time.
  std::optional<Time> last_time;
  std::size_t lines_at_last_time = 0;
  /// Why the last reading failed, and the uptime since which all have.
  std::string failure;
  std::optional<Duration> failing_since;
  system::Subscription stream;
};

class Reading : public std::enable_shared_from_this<Reading> {
 public:
  Reading(kube::Client& client, LogQuery query, LogSink sink)
      : client_(client), query_(std::move(query)), sink_(std::move(sink)), timer_(client.loop()) {}

  void look() {
    const bool is_over = !query_.follows || sink_.is_over();
    client_.send(pods_request(query_.pods), [weak = weak_from_this(), is_over](const Result<net::Response>& response) {
      if (const auto self = weak.lock()) self->on_pods(kube::json_of(response), is_over);
    });
  }

 private:
  using State = Source::State;

  void on_pods(const Result<Json>& list, bool is_over) {
    if (is_done_) return;
    if (!list) return sink_.done(fail("its pods cannot be listed: " + list.error().message));
    is_over_ = is_over;
    std::set<const Source*> present;
    std::size_t containers = 0;
    std::vector<PodNames> pods;
    for (const Json& pod : array_at(*list, {"items"})) {
      const std::string& name = string_at(pod, {"metadata", "name"});
      if (!pods.emplace_back(PodNames::of_pod(pod)).answers_to(query_.pod)) continue;
      containers += query_.container.empty() ? array_at(pod, {"spec", "containers"}).size() +
                                                   array_at(pod, {"spec", "initContainers"}).size()
                                             : 1;
      for (const Json* status : statuses_of(pod)) {
        if (has_started(*status) && (query_.container.empty() || string_at(*status, {"name"}) == query_.container))
          present.insert(&note_container(name, *status));
      }
    }
    for (auto& [key, source] : sources_) {
      if (source.state == State::ended && !present.contains(&source)) close(source);
    }
    has_prefixes_ |= containers > 1;
    if (is_over_ && sources_.empty()) {
      return sink_.done(fail((query_.pod.empty() && query_.container.empty()) || pods.empty()
                                 ? "none of its containers has started"
                                 : "no container of that name and pod has started; the pods are " + listing_of(pods)));
    }
    if (query_.follows) timer_.start(look_interval, [this] { look(); });
    go_on();
  }

  Source& note_container(const std::string& pod, const Json& status) {
    const std::string& container = string_at(status, {"name"});
    // A container that has been restarted has a new log.
    const auto [it, is_new] = sources_.try_emplace(
        fmt::format("{}/{}/{}", pod, container, int_at(status, {"restartCount"}).value_or(0)), Source{pod, container});
    Source& source = it->second;
    if (!is_new && source.state != State::ended) return source;
    const bool is_out_of_time = source.failing_since && system::uptime() - *source.failing_since > longest_outage;
    if (is_out_of_time && source.failure.empty()) source.failure = "its node does not know the pod";
    // Without the lines' times, it could not tell what is new.
    if (is_out_of_time || (source.has_lines && !source.last_time)) {
      close(source);
    } else {
      source.is_final = is_over_ || at(status, {"state", "running"}).is_null();
      source.state = State::waiting;
      waiting_.push_back(&source);
    }
    return source;
  }

  void close(Source& source) {
    source.state = State::done;
    if (source.failure.empty()) return;
    sink_.write(
        fmt::format("[{}/{}] berth: this log cannot be read: {}\n", source.pod, source.container, source.failure));
    if (query_.follows)
      failure_ = fmt::format("the log of {}/{} is not complete: {}", source.pod, source.container, source.failure);
  }

  void go_on() {
    for (; !waiting_.empty() && open_count_ < (query_.follows ? most_followed : 1); waiting_.pop_front())
      open(*waiting_.front());
    if (!is_over_ || std::ranges::any_of(sources_, [](const auto& pair) { return pair.second.state != State::done; }))
      return;
    timer_.cancel();
    is_done_ = true;
    sink_.done(failure_.empty() ? Result<>() : fail(failure_));
  }

  void open(Source& source) {
    const bool is_resumed = source.last_time.has_value();
    const net::Query query = {
        {"container", source.container},
        {"follow", query_.follows ? "true" : ""},
        {"sinceTime", is_resumed ? format_time(*source.last_time) : ""},
        {"tailLines", query_.last_lines < 0 || is_resumed ? "" : std::to_string(query_.last_lines)}};
    const auto excuse = std::make_shared<std::string>();
    auto on_line = [this, &source, excuse, repeats = source.lines_at_last_time](std::string_view stamped) mutable {
      const LogLine line = read_log_line(stamped);
      if (line.is_excuse) {
        *excuse = line.text;
      } else if (is_new_line(source, line.time, repeats)) {
        source.has_lines = true;
        sink_.write(has_prefixes_ ? fmt::format("[{}/{}] {}\n", source.pod, source.container, line.text)
                                  : fmt::format("{}\n", line.text));
      }
    };
    auto on_end = [this, &source, excuse](const Result<net::Response>& response) {
      const auto self = shared_from_this();
      const system::Subscription ended = std::move(source.stream);
      --open_count_;
      const bool is_ok = response && response->is_ok();
      source.state = State::ended;
      // A pod that has gone since its log ended well has no more to say.
      const bool is_gone = response && response->status == 404 && source.has_lines && source.failure.empty();
      source.failure = is_ok || is_gone ? "" : kube::failure_message(response);
      // A container that is removed after its log was followed to the end has lost nothing.
      if (!excuse->empty() && !(query_.follows && source.has_lines)) {
        source.is_final = true;
        sink_.write(fmt::format("[{}/{}] berth: this log cannot be read, as its node says: {}\n", source.pod,
                                source.container, *excuse));
      }
      source.failing_since = is_ok ? std::nullopt : std::optional(source.failing_since.value_or(system::uptime()));
      // A kubelet that has just started knows no pod yet. The next listing tells whether this one has gone.
      const bool may_pass = !response || response->status >= 500 || (response->status == 404 && !source.is_final);
      if (!query_.follows || (is_ok ? source.is_final : !may_pass)) close(source);
      go_on();
    };
    source.state = State::open;
    ++open_count_;
    source.stream = client_.stream(log_request(query_.pods.namespace_, source.pod, query),
                                   query_.follows ? Duration(24h * 30) : 1min, std::move(on_line), std::move(on_end),
                                   nullptr, sink_.valve);
  }

  /// A log is opened again at a whole second, so the lines that `repeats` counts, and all earlier ones, come twice.
  static bool is_new_line(Source& source, std::optional<Time> time, std::size_t& repeats) {
    if (!time) return true;
    if (repeats > 0 && *time <= source.last_time) {
      repeats -= *time == source.last_time ? 1 : 0;
      return false;
    }
    repeats = 0;
    source.lines_at_last_time = *time == source.last_time ? source.lines_at_last_time + 1 : 1;
    source.last_time = *time;
    return true;
  }

  kube::Client& client_;
  LogQuery query_;
  LogSink sink_;
  system::Timer timer_;
  std::map<std::string, Source> sources_;
  std::deque<Source*> waiting_;
  std::size_t open_count_ = 0;
  bool has_prefixes_ = false;

  /// The latest listing was asked for when the attempt would start no more pods.
  bool is_over_ = false;
  bool is_done_ = false;
  std::string failure_;
};

}  // namespace

system::Subscription read_pod_logs(kube::Client& client, LogQuery query, LogSink sink) {
  const auto reading = std::make_shared<Reading>(client, std::move(query), std::move(sink));
  reading->look();
  return reading;
}

}  // namespace berth::runtime
