#include "common/runtime/pod_requests.h"

#include "common/api/kinds.h"
#include "common/api/names.h"

namespace berth::runtime {

net::Request pods_request(const PodsOf& pods, bool may_be_cached) {
  return {.target = net::with_query(api::path_of({&api::kinds::pod, net::escape(pods.namespace_)}),
                                    {{"labelSelector", fmt::format("{}={}", api::labels::job, pods.uid)},
                                     {"resourceVersion", may_be_cached ? "0" : ""}})};
}

net::Request log_request(const std::string& namespace_, const std::string& pod, net::Query query) {
  query.emplace("timestamps", "true");
  return {.target = net::with_query(
              api::path_of({&api::kinds::pod, net::escape(namespace_), net::escape(pod)}) + "/log", query),
          .headers = {{"Accept", "*/*"}}};
}

PodNames PodNames::of_pod(const Json& pod) {
  return {string_at(pod, {"metadata", "name"}), string_at(pod, {"metadata", "annotations", rank_annotation}),
          string_at(pod, {"spec", "hostname"})};
}

PodNames PodNames::of_kept(const Json& pod) {
  return {string_at(pod, {"name"}), string_at(pod, {"rank"}), string_at(pod, {"hostname"})};
}

std::string listing_of(std::span<const PodNames> pods) {
  constexpr std::size_t most_listed = 8;
  std::vector<std::string> parts;
  for (const PodNames& pod : pods.first(std::min(pods.size(), most_listed)))
    parts.push_back(pod.rank.empty() ? pod.name : fmt::format("{} (rank {:.10})", pod.name, pod.rank));
  if (pods.size() > most_listed) parts.push_back(fmt::format("and {} more", pods.size() - most_listed));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::vector<const Json*> statuses_of(const Json& pod) {
  std::vector<const Json*> statuses;
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& status : array_at(pod, {"status", list})) statuses.push_back(&status);
  }
  return statuses;
}

const Json& ending_of(const Json& status) {
  const Json& ended = at(status, {"state", "terminated"});
  return ended.is_null() ? at(status, {"lastState", "terminated"}) : ended;
}

bool has_started(const Json& status) {
  return !at(status, {"state", "running"}).is_null() || !ending_of(status).is_null();
}

LogLine read_log_line(std::string_view line) {
  const std::size_t space = line.find(' ');
  if (const Result<Time> time = parse_time(line.substr(0, space)))
    return {.text = space == std::string_view::npos ? "" : line.substr(space + 1), .time = *time};
  return {.text = line,
          .is_excuse = line.starts_with("failed to ") || line.starts_with("rpc error: ") ||
                       line.starts_with("unable to retrieve container logs")};
}

std::optional<std::string> read_log(std::string_view body) {
  std::string log;
  while (!body.empty()) {
    const std::size_t end = std::min(body.find('\n'), body.size() - 1) + 1;
    const LogLine line = read_log_line(body.substr(0, end));
    if (line.is_excuse) return std::nullopt;
    log.append(line.text);
    body.remove_prefix(end);
  }
  return log;
}

}  // namespace berth::runtime
