#include "common/runtime/pod_requests.h"

#include "common/api/kinds.h"
#include "common/api/names.h"

namespace berth::runtime {

net::Request pods_request(const PodsOf& pods, bool may_be_cached) {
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

const Json& ending_of(const Json& status) {
  const Json& ended = at(status, {"state", "terminated"});
  return ended.is_null() ? at(status, {"lastState", "terminated"}) : ended;
}

bool has_started(const Json& status) {
  return !at(status, {"state", "running"}).is_null() || !ending_of(status).is_null();
}

bool is_kubelets_excuse(std::string_view log) {
  constexpr std::string_view opening = "unable to retrieve container logs for ";
  return log.starts_with(opening) && log.contains("://") &&
         log.find_first_of(" \n", opening.size()) == std::string_view::npos;
}

}  // namespace berth::runtime
