#include "common/control/lifecycle/workload_owners.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <set>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/pods/pod_views.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/jobs/pods.h"

namespace berth::control {

void claim_workload(const WorkloadSnapshot& snapshot, Json& workload, bool blocks_deletion) {
  const WorkloadEntry& entry = snapshot.entry;
  const api::Kind& kind = entry.adapter()->kind();
  const Json& job = snapshot.job->json();
  const std::string& job_uid = is_view(kind) ? string_at(job, {"spec", "jobUid"}) : entry.job_uid();
  make_at(workload, {"metadata", "labels", api::labels::job_uid}) = job_uid.empty() ? entry.job_uid() : job_uid;
  Json owners = array_at(workload, {"metadata", "ownerReferences"});
  if (&kind == &api::views::pod_group) {
    make_at(workload, {"metadata", "annotations", jobs::pod_notes::is_group_workload}) = "true";
    std::set<std::string> known;
    for (const Json& owner : owners) known.insert(string_at(owner, {"uid"}));
    std::ranges::copy_if(array_at(job, {"spec", "owners"}), std::back_inserter(owners),
                         [&](const Json& pod) { return !known.contains(string_at(pod, {"uid"})); });
  } else if (!jobs::controller_of(workload).is_null()) {
    return;
  } else if (is_view(kind)) {
    std::ranges::copy(array_at(job, {"spec", "owners"}), std::back_inserter(owners));
  } else {
    owners.push_back(api::encode(api::OwnerReference{kind.api_version(), std::string(kind.name), entry.job_name(),
                                                     entry.job_uid(), true, blocks_deletion}));
  }
  if (!owners.empty()) make_at(workload, {"metadata", "ownerReferences"}) = std::move(owners);
  if (is_view(kind) && jobs::workload_name(kind, entry.job_name(), entry.job_uid()) == entry.key().name)
    make_at(workload, {"metadata", "annotations", view_annotation}) =
        fmt::format("{}/{}/{}", kind.name, entry.job_name(), entry.job_uid());
}

}  // namespace berth::control
