#include "common/runtime/pod_reader.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "common/api/kinds.h"
#include "common/api/names.h"
#include "common/base/text.h"

namespace berth::runtime {
namespace {

using namespace std::chrono_literals;

constexpr Duration look_interval = 1s;
constexpr std::size_t most_followed = 64;
constexpr std::size_t most_events = 30;
constexpr std::size_t longest_message = 1024;

/// The API server's cache may be a moment behind, and spares etcd a reading of all the namespace's pods.
net::Request pods_request(const PodsOf& pods, bool may_be_cached = false) {
  return {.target = net::with_query(api::path_of({&api::kinds::pod, net::escape(pods.namespace_)}),
                                    {{"labelSelector", fmt::format("{}={}", api::labels::job, pods.uid)},
                                     {"resourceVersion", may_be_cached ? "0" : ""}})};
}

net::Request log_request(const std::string& namespace_, const std::string& pod, const net::Query& query) {
  return {.target = net::with_query(
              api::path_of({&api::kinds::pod, net::escape(namespace_), net::escape(pod)}) + "/log", query),
          .headers = {{"Accept", "*/*"}}};
}

std::vector<const Json*> statuses_of(const Json& pod) {
  std::vector<const Json*> statuses;
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& status : array_at(pod, {"status", list})) statuses.push_back(&status);
  }
  return statuses;
}

/// The latest time that the container ended; null if it never has.
const Json& ending_of(const Json& status) {
  const Json& ended = at(status, {"state", "terminated"});
  return ended.is_null() ? at(status, {"lastState", "terminated"}) : ended;
}

bool has_started(const Json& status) {
  return !at(status, {"state", "running"}).is_null() || !ending_of(status).is_null();
}

/// The kubelet answers so, with status 200, for a container that has been removed, as that of an evicted pod is.
bool is_kubelets_excuse(std::string_view log) {
  constexpr std::string_view opening = "unable to retrieve container logs for ";
  return log.starts_with(opening) && log.contains("://") &&
         log.find_first_of(" \n", opening.size()) == std::string_view::npos;
}

class Reading : public std::enable_shared_from_this<Reading> {
 public:
  Reading(kube::Client& client, LogQuery query, LogSink sink)
      : client_(client), query_(std::move(query)), sink_(std::move(sink)), timer_(client.loop()) {}

  void look() {
    is_last_look_ = !query_.follows || sink_.is_over();
    client_.send(pods_request(query_.pods), [weak = weak_from_this()](const Result<net::Response>& response) {
      if (const auto self = weak.lock()) self->on_pods(kube::json_of(response));
    });
  }

 private:
  struct Source {
    std::string pod;
    std::string container;
  };

  void on_pods(const Result<Json>& list) {
    if (!list) return sink_.done(fail("its pods cannot be listed: " + list.error().message));
    std::size_t containers = 0;
    for (const Json& pod : array_at(*list, {"items"})) {
      const std::string& name = string_at(pod, {"metadata", "name"});
      if (!query_.pod.empty() && name != query_.pod) continue;
      containers += query_.container.empty() ? array_at(pod, {"spec", "containers"}).size() +
                                                   array_at(pod, {"spec", "initContainers"}).size()
                                             : 1;
      for (const Json* status : statuses_of(pod)) {
        const std::string& container = string_at(*status, {"name"});
        if (!has_started(*status) || (!query_.container.empty() && container != query_.container)) continue;
        // A container that has been restarted has a new log.
        if (seen_.insert(fmt::format("{}/{}/{}", name, container, int_at(*status, {"restartCount"}).value_or(0)))
                .second)
          waiting_.push_back({name, container});
      }
    }
    has_prefixes_ |= containers > 1;
    if (!is_last_look_) timer_.start(look_interval, [this] { look(); });
    has_seen_all_ = is_last_look_;
    if (has_seen_all_ && seen_.empty()) {
      return sink_.done(fail(query_.pod.empty() && query_.container.empty()
                                 ? "none of its containers has started"
                                 : "no container of that name and pod has started"));
    }
    go_on();
  }

  void go_on() {
    for (; !waiting_.empty() && open_.size() < (query_.follows ? most_followed : 1); waiting_.pop_front())
      open(waiting_.front());
    if (open_.empty() && has_seen_all_) sink_.done({});
  }

  void open(const Source& source) {
    const net::Query query = {{"container", source.container},
                              {"follow", query_.follows ? "true" : ""},
                              {"tailLines", query_.last_lines < 0 ? "" : std::to_string(query_.last_lines)}};
    const std::string prefix = fmt::format("[{}/{}] ", source.pod, source.container);
    auto on_line = [this, prefix, is_first = true](std::string_view line) mutable {
      if (std::exchange(is_first, false) && is_kubelets_excuse(line))
        return sink_.write(
            fmt::format("{}berth: this log cannot be read: its node has removed the container\n", prefix));
      sink_.write(fmt::format("{}{}\n", has_prefixes_ ? prefix : "", line));
    };
    auto on_end = [this, prefix, number = ++last_number_](const Result<net::Response>& response) {
      const auto self = shared_from_this();
      const auto ended = open_.extract(number);
      if (!response || !response->is_ok())
        sink_.write(fmt::format("{}berth: this log cannot be read: {}\n", prefix, kube::failure_message(response)));
      go_on();
    };
    open_[last_number_] = client_.stream(log_request(query_.pods.namespace_, source.pod, query),
                                         query_.follows ? Duration(24h * 30) : 1min, std::move(on_line),
                                         std::move(on_end), nullptr, sink_.valve);
  }

  kube::Client& client_;
  LogQuery query_;
  LogSink sink_;
  system::Timer timer_;
  std::set<std::string> seen_;
  std::deque<Source> waiting_;
  std::map<std::size_t, system::Subscription> open_;
  std::size_t last_number_ = 0;
  bool has_prefixes_ = false;
  bool is_last_look_ = false;
  bool has_seen_all_ = false;
};

std::string cut(const std::string& message) { return valid_utf8(message.substr(0, longest_message)); }

Json summary_of(const Json& pod) {
  Json summary = {
      {"name", string_at(pod, {"metadata", "name"})},          {"node", string_at(pod, {"spec", "nodeName"})},
      {"phase", string_at(pod, {"status", "phase"})},          {"reason", string_at(pod, {"status", "reason"})},
      {"message", cut(string_at(pod, {"status", "message"}))}, {"containers", Json::array()}};
  for (const Json* status : statuses_of(pod)) {
    const Json& ending = ending_of(*status);
    const Json& state = ending.is_null() ? at(*status, {"state", "waiting"}) : ending;
    summary["containers"].push_back({{"name", string_at(*status, {"name"})},
                                     {"exitCode", at(ending, {"exitCode"})},
                                     {"reason", string_at(state, {"reason"})},
                                     {"message", cut(string_at(state, {"message"}))},
                                     {"restarts", int_at(*status, {"restartCount"}).value_or(0)},
                                     {"log", ""}});
  }
  return summary;
}

/// Pods with a failed container first, and among those the one that failed first, as the others may only follow it.
auto rank_of(const Json& pod) {
  std::string first_failure;
  for (const Json* status : statuses_of(pod)) {
    const std::string& ended = string_at(ending_of(*status), {"finishedAt"});
    if (int_at(ending_of(*status), {"exitCode"}).value_or(0) != 0 && (first_failure.empty() || ended < first_failure))
      first_failure = ended + ' ';
  }
  return std::tuple(first_failure.empty(), first_failure, string_at(pod, {"status", "phase"}) == "Succeeded",
                    string_at(pod, {"metadata", "name"}));
}

/// Calls `done` when the last request that holds it has been answered.
struct EvidenceCollection {
  Json evidence = {{"pods", Json::array()}, {"events", Json::array()}, {"podsLeftOut", 0}};
  std::size_t awaited = 1;
  std::function<void(Json)> done;

  void settle() {
    if (--awaited == 0) done(std::move(evidence));
  }
};

class KubePodReader final : public PodReader {
 public:
  explicit KubePodReader(kube::Client& client) : client_(client) {}

  system::Subscription read_logs(LogQuery query, LogSink sink) override {
    const auto reading = std::make_shared<Reading>(client_, std::move(query), std::move(sink));
    reading->look();
    return reading;
  }

  void collect_evidence(const PodsOf& pods, bool has_succeeded, std::function<void(Json)> done) override {
    const auto collection = std::make_shared<EvidenceCollection>(EvidenceCollection{.done = std::move(done)});
    client_.send(pods_request(pods, has_succeeded),
                 lifetime_.guard([this, pods, has_succeeded, collection](const Result<net::Response>& response) {
                   const Json list = kube::json_of(response).value_or(Json());
                   std::vector<const Json*> found;
                   std::set<std::string> names = {pods.job};
                   for (const Json& pod : array_at(list, {"items"})) {
                     found.push_back(&pod);
                     names.insert(string_at(pod, {"metadata", "name"}));
                   }
                   std::ranges::sort(found, {}, [](const Json* pod) { return rank_of(*pod); });
                   collection->evidence["podsLeftOut"] = found.size() - std::min(found.size(), most_kept_pods);
                   found.resize(std::min(found.size(), most_kept_pods));
                   for (const Json* pod : found) add_pod(collection, pods.namespace_, *pod);
                   // Listing Events reads all of a namespace's, which is too much to do for every job that went well.
                   if (!has_succeeded) add_events(collection, pods, std::move(names));
                   collection->settle();
                 }));
  }

 private:
  void add_pod(const std::shared_ptr<EvidenceCollection>& collection, const std::string& namespace_, const Json& pod) {
    const std::size_t index = collection->evidence["pods"].size();
    collection->evidence["pods"].push_back(summary_of(pod));
    const std::vector<const Json*> statuses = statuses_of(pod);
    for (std::size_t part = 0; part < statuses.size() && collection->awaited <= most_kept_logs; ++part) {
      if (!has_started(*statuses[part])) continue;
      ++collection->awaited;
      const net::Query query = {{"container", string_at(*statuses[part], {"name"})},
                                {"tailLines", std::to_string(kept_lines)},
                                {"limitBytes", std::to_string(kept_bytes * 128)}};
      client_.send(log_request(namespace_, string_at(pod, {"metadata", "name"}), query),
                   [collection, index, part](const Result<net::Response>& response) {
                     if (response && response->is_ok() && !is_kubelets_excuse(response->body))
                       collection->evidence["pods"][index]["containers"][part]["log"] = kept_part_of(response->body);
                     collection->settle();
                   });
    }
  }

  void add_events(const std::shared_ptr<EvidenceCollection>& collection, const PodsOf& pods,
                  std::set<std::string> names) {
    ++collection->awaited;
    const std::string target = net::with_query(api::path_of({&api::kinds::event, net::escape(pods.namespace_)}),
                                               {{"fieldSelector", "type=Warning"}, {"limit", "2000"}});
    client_.send({.target = target}, [collection, names = std::move(names),
                                      since = format_time(pods.since)](const Result<net::Response>& response) {
      Json& kept = collection->evidence["events"];
      const Json list = kube::json_of(response).value_or(Json());
      for (const Json& event : array_at(list, {"items"})) {
        const std::string& name = string_at(event, {"involvedObject", "name"});
        if (!names.contains(name) || kept.size() == most_events ||
            string_at(event, {"metadata", "creationTimestamp"}) < since)
          continue;
        kept.push_back({{"object", fmt::format("{}/{}", string_at(event, {"involvedObject", "kind"}), name)},
                        {"reason", string_at(event, {"reason"})},
                        {"message", cut(string_at(event, {"message"}))},
                        {"count", int_at(event, {"count"}).value_or(1)}});
      }
      collection->settle();
    });
  }

  kube::Client& client_;
  system::Lifetime lifetime_;
};

}  // namespace

std::unique_ptr<PodReader> kube_pod_reader(kube::Client& client) { return std::make_unique<KubePodReader>(client); }

std::string kept_part_of(std::string_view log) {
  log.remove_prefix(log.size() - std::min(log.size(), kept_bytes));
  std::size_t lines = 0;
  for (std::size_t i = log.size(); i-- > 1;) {
    if (log[i - 1] == '\n' && ++lines == kept_lines) return valid_utf8(std::string(log.substr(i)));
  }
  return valid_utf8(std::string(log));
}

}  // namespace berth::runtime
