#include "common/streams/pod_choice.h"

#include <charconv>

#include "common/jobs/pods.h"
#include "common/runtime/pod_requests.h"

namespace berth::streams {
namespace {

const std::string& name_of(const Json& pod) { return string_at(pod, {"metadata", "name"}); }

bool runs(const Json* status) { return !at(*status, {"state", "running"}).is_null(); }

/// An init container will do, since one that hangs is worth a look.
bool is_running(const Json& pod) {
  const std::string& phase = string_at(pod, {"status", "phase"});
  return phase != "Succeeded" && phase != "Failed" && std::ranges::any_of(runtime::statuses_of(pod), runs);
}

auto rank_of(const Json* pod) {
  const std::string text = runtime::PodNames::of_pod(*pod).rank;
  int index = 0;
  std::from_chars(text.data(), text.data() + text.size(), index);
  return std::tuple(!at(*pod, {"metadata", "deletionTimestamp"}).is_null(), index, name_of(*pod));
}

Result<std::string> choose_container(const Json& pod, std::string name) {
  const std::vector<const Json*> statuses = runtime::statuses_of(pod);
  std::vector<std::string> names;
  names.reserve(statuses.size());
  for (const Json* status : statuses) names.push_back(string_at(*status, {"name"}));
  if (name.empty()) {
    name = string_at(pod, {"metadata", "annotations", jobs::default_container});
    const Json& containers = array_at(pod, {"spec", "containers"});
    if (std::ranges::count(names, name) == 0 && !containers.empty()) name = string_at(containers.front(), {"name"});
  }
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    return fail(
        fmt::format(R"(pod {} has no container "{:.253}", but {})", name_of(pod), name, fmt::join(names, ", ")));
  }
  if (!runs(statuses[static_cast<std::size_t>(found - names.begin())]))
    return fail(fmt::format("container {} of pod {} is not running", name, name_of(pod)));
  return name;
}

}  // namespace

Result<Place> choose_place(const Json& pods, const Place& wanted, bool needs_container) {
  std::vector<const Json*> running;
  for (const Json& pod : array_at(pods, {"items"})) {
    if (is_running(pod)) running.push_back(&pod);
  }
  if (running.empty()) {
    return fail(wanted.pod.empty() ? "none of the job's pods is running; `berthctl why` says why"
                                   : fmt::format(R"(the job has no running pod "{:.253}")", wanted.pod));
  }
  std::ranges::sort(running, {}, rank_of);
  std::vector<runtime::PodNames> names;
  names.reserve(running.size());
  for (const Json* one : running) names.push_back(runtime::PodNames::of_pod(*one));
  const auto found = std::ranges::find_if(names, [&](const auto& one) { return one.answers_to(wanted.pod); });
  if (found == names.end())
    return fail(fmt::format(R"(the job has no running pod "{:.253}", but {})", wanted.pod, runtime::listing_of(names)));
  const Json& pod = *running[static_cast<std::size_t>(found - names.begin())];
  if (!needs_container) return Place{name_of(pod)};
  Result<std::string> container = choose_container(pod, wanted.container);
  if (!container) return std::unexpected(container.error());
  return Place{name_of(pod), std::move(*container)};
}

}  // namespace berth::streams
