#include "common/control/census/pod_record.h"

#include <algorithm>

#include "common/api/names.h"
#include "common/api/pod.h"
#include "common/api/schema/codec.h"
#include "common/base/text.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

using Stage = PodRecord::Stage;

constexpr std::size_t longest_message = 700;
constexpr std::string_view image_faults[] = {"ErrImagePull",      "ImagePullBackOff",  "InvalidImageName",
                                             "ErrImageNeverPull", "ImageInspectError", "RegistryUnavailable"};
constexpr std::string_view container_faults[] = {"CreateContainerConfigError", "CreateContainerError",
                                                 "RunContainerError"};
/// As the reason of the condition DisruptionTarget, or of the pod's status.
constexpr std::string_view node_faults[] = {"DeletionByTaintManager", "DeletionByPodGC", "TerminationByKubelet",
                                            "NodeLost", "UnexpectedAdmissionError"};

std::vector<const Json*> container_statuses(const Json& pod) {
  std::vector<const Json*> statuses;
  for (const char* list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& status : array_at(pod, {"status", list})) statuses.push_back(&status);
  }
  return statuses;
}

std::optional<protocol::Trouble> container_trouble(const Json& pod, const Json& status) {
  const std::string& reason = string_at(status, {"state", "waiting", "reason"});
  const std::string& detail = string_at(status, {"state", "waiting", "message"});
  const auto trouble = [&](ReasonCode cause, const std::string& word, const std::string& what) {
    return make_trouble(cause, word,
                        fmt::format("Pod {} {}{}{}", jobs::name_of(pod), what, detail.empty() ? "" : ": ", detail),
                        string_at(pod, {"spec", "nodeName"}));
  };
  // The kubelet alternates between the first two words, which is no news.
  if (std::ranges::count(image_faults, reason) > 0)
    return trouble(ReasonCode::container_fault, reason == "ErrImagePull" ? "ImagePullBackOff" : reason,
                   "cannot pull the image " + string_at(status, {"image"}));
  const std::string& name = string_at(status, {"name"});
  if (std::ranges::count(container_faults, reason) > 0)
    return trouble(ReasonCode::container_fault, reason, "cannot start its container " + name);
  // How often a container may fail is for the job's own limits to say.
  const std::int64_t exit_code = int_at(status, {"state", "terminated", "exitCode"}).value_or(0);
  const std::string& policy = string_at(pod, {"spec", "restartPolicy"});
  if (reason == "CrashLoopBackOff" || (exit_code != 0 && (policy == "OnFailure" || policy == "Always")))
    return trouble(
        ReasonCode::failed, "CrashLoopBackOff",
        fmt::format("restarts its container {} after exit code {}", name,
                    exit_code != 0 ? exit_code : int_at(status, {"lastState", "terminated", "exitCode"}).value_or(0)));
  return std::nullopt;
}

std::optional<protocol::Trouble> trouble_of(const Json& pod) {
  for (const Json& condition : array_at(pod, {"status", "conditions"})) {
    if (string_at(condition, {"type"}) == "PodScheduled" && string_at(condition, {"reason"}) == "Unschedulable" &&
        string_at(pod, {"spec", "nodeName"}).empty()) {
      return make_trouble(ReasonCode::unscheduled, "Unschedulable",
                          fmt::format("Pod {} fits no node: {}", jobs::name_of(pod), string_at(condition, {"message"})),
                          // The node that Berth has sent it to.
                          jobs::annotation(pod, api::annotations::workload).empty()
                              ? ""
                              : string_at(pod, {"spec", "nodeSelector", api::labels::hostname}));
    }
  }
  for (const Json* status : container_statuses(pod)) {
    if (std::optional<protocol::Trouble> trouble = container_trouble(pod, *status)) return trouble;
  }
  return std::nullopt;
}

Stage stage_of(const Json& pod, bool has_trouble) {
  const std::string& phase = string_at(pod, {"status", "phase"});
  if (phase == "Succeeded") return Stage::succeeded;
  if (phase == "Failed") return Stage::failed;
  if (phase == "Running") return has_trouble ? Stage::starting : Stage::running;
  if (!array_at(pod, {"spec", "schedulingGates"}).empty()) return Stage::gated;
  return string_at(pod, {"spec", "nodeName"}).empty() ? Stage::unscheduled : Stage::starting;
}

}  // namespace

protocol::Trouble make_trouble(ReasonCode cause, std::string reason, std::string message, std::string node) {
  message.resize(std::min(message.size(), longest_message));
  return {word_for(cause), std::move(reason), valid_utf8(std::move(message)), std::move(node)};
}

PodRecord read_pod(const Json& pod) {
  const Json& metadata = at(pod, {"metadata"});
  std::optional<protocol::Trouble> trouble = trouble_of(pod);
  PodRecord record{.uid = string_at(metadata, {"uid"}),
                   .node = string_at(pod, {"spec", "nodeName"}),
                   .pod_set = jobs::label(pod, api::labels::podset),
                   .generation = int_at(metadata, {"generation"}).value_or(0),
                   .stage = stage_of(pod, trouble.has_value()),
                   .has_owner = !jobs::controller_of(pod).is_null()};
  if (trouble) record.trouble = std::make_shared<const protocol::Trouble>(std::move(*trouble));
  if (const std::string& deleted = string_at(metadata, {"deletionTimestamp"}); !deleted.empty()) {
    record.due_at = parse_time(deleted).value_or(Time{});
    record.is_void = int_at(metadata, {"deletionGracePeriodSeconds"}).value_or(0) == 0;
  }
  return record;
}

api::ResourceList requests_of(const Json& pod) {
  const auto decoded = api::decode<api::PodTemplate>(pod);
  return decoded ? api::pod_requests(decoded->spec) : api::ResourceList{};
}

std::optional<protocol::PodFailure> failure_of(const Json& pod) {
  const Json& status = at(pod, {"status"});
  protocol::PodFailure failure{.node = string_at(pod, {"spec", "nodeName"})};
  const Json& disruption = jobs::true_condition(status, "DisruptionTarget");
  failure.is_nodes_fault = std::ranges::count(node_faults, string_at(disruption, {"reason"})) > 0 ||
                           std::ranges::count(node_faults, string_at(status, {"reason"})) > 0;
  if (failure.is_nodes_fault) return failure;
  const bool is_stopped = !at(pod, {"metadata", "deletionTimestamp"}).is_null() || !disruption.is_null();
  for (const Json* container : container_statuses(pod)) {
    // A container's earlier runs ended before anybody told the pod to stop.
    for (const char* state : {is_stopped ? "lastState" : "state", "lastState"}) {
      const auto code = static_cast<std::int32_t>(int_at(*container, {state, "terminated", "exitCode"}).value_or(0));
      if (code != 0 && !failure.exit_code) failure.exit_code = code;
    }
  }
  const std::string& phase = string_at(status, {"phase"});
  if (phase == "Succeeded" || (!failure.exit_code && (is_stopped || phase != "Failed"))) return std::nullopt;
  return failure;
}

std::string program_of(const Json& pod) {
  std::string program = jobs::namespace_of(pod);
  for (const Json& container : array_at(pod, {"spec", "containers"}))
    program += string_at(container, {"image"}) + dump(at(container, {"command"}));
  return std::to_string(std::hash<std::string>{}(program));
}

}  // namespace berth::control
