#include "common/runtime/evidence.h"

#include <algorithm>

#include "common/api/kinds.h"
#include "common/api/names.h"
#include "common/base/text.h"
#include "common/runtime/pod_requests.h"

namespace berth::runtime {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_events = 30;
constexpr std::size_t longest_message = 1024;
/// Bounds the memory for attempts whose evidence nobody collects.
constexpr std::size_t most_attempts = 128;
/// A pod's time of creation is in whole seconds, and by another clock.
constexpr Duration clock_tolerance = 5s;

bool has_failed(const Json& status) { return int_at(ending_of(status), {"exitCode"}).value_or(0) != 0; }

std::string cut(const std::string& message) { return valid_utf8(message.substr(0, longest_message)); }

Json slim(const Json& pod) {
  Json kept = {{"status", at(pod, {"status"})}};
  for (const char* field : {"name", "creationTimestamp"}) kept["metadata"][field] = at(pod, {"metadata", field});
  for (const char* field : {"nodeName", "hostname"}) kept["spec"][field] = at(pod, {"spec", field});
  make_at(kept, {"metadata", "annotations", rank_annotation}) = cut(PodNames::of_pod(pod).rank);
  return kept;
}

Json summary_of(const Json& pod) {
  Json summary = {
      {"name", string_at(pod, {"metadata", "name"})},          {"node", string_at(pod, {"spec", "nodeName"})},
      {"phase", string_at(pod, {"status", "phase"})},          {"reason", string_at(pod, {"status", "reason"})},
      {"message", cut(string_at(pod, {"status", "message"}))}, {"containers", Json::array()}};
  const PodNames names = PodNames::of_pod(pod);
  summary.update({{"rank", names.rank}, {"hostname", names.hostname}});
  for (const Json* status : statuses_of(pod)) {
    const Json& ending = ending_of(*status);
    const Json& state = ending.is_null() ? at(*status, {"state", "waiting"}) : ending;
    // The kubelet makes up 137 for a container that never ran.
    const bool has_own_code = string_at(ending, {"reason"}) != "ContainerStatusUnknown";
    summary["containers"].push_back({{"name", string_at(*status, {"name"})},
                                     {"exitCode", has_own_code ? at(ending, {"exitCode"}) : Json()},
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

}  // namespace

/// Calls `done` when the last request that holds it has been answered.
struct EvidenceKeeper::Collection {
  Json evidence = {{"pods", Json::array()}, {"events", Json::array()}, {"podsLeftOut", 0}};
  std::size_t awaited = 1;
  std::size_t logs = 0;
  std::function<void(Json)> done;

  void settle() {
    if (--awaited == 0) done(std::move(evidence));
  }
};

void EvidenceKeeper::note_ending(const Json& pod) {
  const std::pair key(string_at(pod, {"metadata", "namespace"}),
                      string_at(pod, {"metadata", "labels", api::labels::job}));
  if (attempts_.size() >= most_attempts && !attempts_.contains(key))
    attempts_.erase(std::ranges::min_element(attempts_, {}, [](const auto& pair) { return pair.second.touched_at; }));
  Attempt& attempt = attempts_[key];
  attempt.touched_at = system::uptime();
  const std::string& name = string_at(pod, {"metadata", "name"});
  if (attempt.pods.size() >= most_kept_pods && !attempt.pods.contains(name)) return;
  KeptPod& kept = attempt.pods[name];
  const bool is_deleted = !at(pod, {"metadata", "deletionTimestamp"}).is_null();
  if (is_deleted && kept.has_own_failure) return;
  kept.pod = slim(pod);
  for (const Json* status : statuses_of(pod)) {
    if (!is_deleted && has_failed(*status)) {
      kept.has_own_failure = true;
      keep_log(attempt, kept, pod, *status, false);
    } else if (is_deleted && !at(*status, {"state", "running"}).is_null()) {
      keep_log(attempt, kept, pod, *status, true);
    }
  }
}

void EvidenceKeeper::keep_log(Attempt& attempt, KeptPod& kept, const Json& pod, const Json& status, bool follows) {
  const std::string& container = string_at(status, {"name"});
  if (!kept.logs.contains(container) && attempt.logs++ >= most_kept_logs) return;
  Log& log = kept.logs[container];
  const bool is_earlier_run = !follows && !at(status, {"state", "running"}).is_null();
  const std::int64_t restarts = int_at(status, {"restartCount"}).value_or(0) - (is_earlier_run ? 1 : 0);
  if (std::exchange(log.restarts, restarts) == restarts) return;
  const net::Query query = {{"container", container},
                            {"tailLines", std::to_string(kept_lines)},
                            {"follow", follows ? "true" : ""},
                            {"previous", is_earlier_run ? "true" : ""}};
  // An earlier run's lines stay until this run has given some.
  auto on_line = [text = log.text, is_first = true](std::string_view stamped) mutable {
    const LogLine line = read_log_line(stamped);
    if (line.is_excuse) return;
    if (std::exchange(is_first, false)) text->clear();
    text->append(line.text).push_back('\n');
    if (text->size() > 2 * kept_bytes) text->erase(0, text->size() - kept_bytes);
  };
  log.stream = client_.stream(
      log_request(string_at(pod, {"metadata", "namespace"}), string_at(pod, {"metadata", "name"}), query),
      follows ? Duration(24h) : 1min, std::move(on_line), [](const Result<net::Response>&) {});
}

void EvidenceKeeper::collect(const PodsOf& pods, bool has_succeeded, std::function<void(Json)> done) {
  const auto collection = std::make_shared<Collection>(Collection{.done = std::move(done)});
  client_.send(pods_request(pods, has_succeeded),
               lifetime_.guard([this, pods, has_succeeded, collection](const Result<net::Response>& response) {
                 gather(collection, pods, kube::json_of(response).value_or(Json()), has_succeeded);
               }));
}

void EvidenceKeeper::gather(const std::shared_ptr<Collection>& collection, const PodsOf& pods, const Json& list,
                            bool has_succeeded) {
  auto noted = attempts_.extract({pods.namespace_, pods.uid});
  std::map<std::string, KeptPod> all = noted ? std::move(noted.mapped().pods) : std::map<std::string, KeptPod>{};
  // The removal of an earlier attempt's pods came after its evidence.
  std::erase_if(all, [since = format_time(pods.since - clock_tolerance)](const auto& pair) {
    return string_at(pair.second.pod, {"metadata", "creationTimestamp"}) < since;
  });
  std::set<std::string> present;
  for (const Json& pod : array_at(list, {"items"})) {
    KeptPod& kept = all[string_at(pod, {"metadata", "name"})];
    if (kept.has_own_failure && !at(pod, {"metadata", "deletionTimestamp"}).is_null()) continue;
    kept.pod = slim(pod);
    present.insert(string_at(pod, {"metadata", "name"}));
  }
  std::vector<const KeptPod*> found;
  std::set<std::string> names = {pods.job};
  for (const auto& [name, kept] : all) {
    found.push_back(&kept);
    names.insert(name);
  }
  std::ranges::sort(found, {},
                    [](const KeptPod* kept) { return std::pair(!kept->has_own_failure, rank_of(kept->pod)); });
  collection->evidence["podsLeftOut"] = found.size() - std::min(found.size(), most_kept_pods);
  found.resize(std::min(found.size(), most_kept_pods));
  for (const KeptPod* kept : found)
    add_pod(collection, pods.namespace_, *kept, present.contains(string_at(kept->pod, {"metadata", "name"})));
  // Listing Events reads all of a namespace's, which is too much to do for every job that went well.
  if (!has_succeeded) add_events(collection, pods, std::move(names));
  collection->settle();
}

void EvidenceKeeper::add_pod(const std::shared_ptr<Collection>& collection, const std::string& namespace_,
                             const KeptPod& kept, bool is_there) {
  const std::size_t index = collection->evidence["pods"].size();
  collection->evidence["pods"].push_back(summary_of(kept.pod));
  const std::vector<const Json*> statuses = statuses_of(kept.pod);
  for (std::size_t part = 0; part < statuses.size() && collection->logs < most_kept_logs; ++part) {
    const std::string& container = string_at(*statuses[part], {"name"});
    const auto log = kept.logs.find(container);
    if (!has_started(*statuses[part]) || (!is_there && log == kept.logs.end())) continue;
    ++collection->logs;
    if (log != kept.logs.end())
      collection->evidence["pods"][index]["containers"][part]["log"] = kept_part_of(*log->second.text);
    if (!is_there) continue;
    ++collection->awaited;
    const net::Query query = {{"container", container},
                              {"tailLines", std::to_string(kept_lines)},
                              {"limitBytes", std::to_string(kept_bytes * 128)}};
    client_.send(log_request(namespace_, string_at(kept.pod, {"metadata", "name"}), query),
                 [collection, index, part](const Result<net::Response>& response) {
                   const auto text = response && response->is_ok() ? read_log(response->body) : std::nullopt;
                   if (text && !text->empty())
                     collection->evidence["pods"][index]["containers"][part]["log"] = kept_part_of(*text);
                   collection->settle();
                 });
  }
}

void EvidenceKeeper::add_events(const std::shared_ptr<Collection>& collection, const PodsOf& pods,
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

}  // namespace berth::runtime
