#include "hub/server/job_hints.h"

#include "common/api/names.h"
#include "common/control/catalog/default_queue.h"
#include "common/jobs/fields.h"
#include "common/jobs/pods.h"

namespace berth::hub {
namespace {

constexpr std::string_view hint_annotation = "berth.dev/use";

}  // namespace

void note_commands(const control::ClusterModel& model, const api::Kind& kind, Json& object) {
  const bool is_pod = &kind == &api::kinds::pod;
  if (!is_pod && model.kinds.adapter_for(&kind) == nullptr) return;
  const std::string& namespace_ = jobs::namespace_of(object);
  const std::string& queue = jobs::label(object, api::labels::queue_name);
  if (queue.empty() || !control::is_federated(model.catalog, {namespace_, queue})) return;
  std::string job = is_pod ? jobs::label(object, api::labels::pod_group_name) : "";
  if (job.empty()) job = string_at(object, {"metadata", "name"});
  if (job.empty() || (is_pod && model.kinds.has_queueable_owner(object))) job = "JOB";
  const std::string hint = fmt::format("berthctl logs|exec|port-forward {} -n {}", job, namespace_);
  make_at(object, {"metadata", "annotations", hint_annotation}) = hint;
  // `kubectl logs` gets an empty success for a pod without a node, but it does print a container that it cannot find.
  if (is_pod && jobs::annotation(object, jobs::default_container).empty())
    make_at(object, {"metadata", "annotations", jobs::default_container}) = std::string(jobs::no_container) + hint;
}

}  // namespace berth::hub
