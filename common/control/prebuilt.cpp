#include "common/control/prebuilt.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/control/job_sync.h"
#include "common/control/next_write.h"
#include "common/control/site.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"

namespace berth::control {
namespace {

/// Empty if nothing controls the object.
std::string controller_uid(const Json& object) {
  for (const Json& owner : array_at(object, {"metadata", "ownerReferences"})) {
    if (bool_at(owner, {"controller"}) == true) return string_at(owner, {"uid"});
  }
  return "";
}

void seek(Site& site, Entry& entry, const api::ObjectKey& key) {
  const Document* object = site.mirror().find(key);
  Entry* other = site.find(key);
  if (object == nullptr || other == nullptr) {
    site.await(key, entry);
    return site.warn(entry, "WaitingForWorkload",
                     fmt::format("Its prebuilt Workload \"{}\" does not exist yet", key.name));
  }
  const std::string controller = controller_uid(object->json());
  if (other->adapter != nullptr || other->role == Role::guest || (!controller.empty() && controller != entry.job_uid)) {
    site.await(key, entry);
    return site.warn(entry, "WaitingForWorkload",
                     fmt::format("Its prebuilt Workload \"{}\" belongs to another job", key.name));
  }
  site.hand_over(entry, *other);
}

void take_ownership(Site& site, const Subject& subject) {
  const Entry& entry = subject.entry;

  Json wanted = subject.object->json();
  claim_workload(subject, wanted);
  if (!has_finalizer(wanted, api::finalizers::resource_in_use)) {
    make_at(wanted, {"metadata", "finalizers"}).push_back(api::finalizers::resource_in_use);
  }
  std::optional<Write> write = next_write(entry.key, subject.object->json(), wanted);
  if (!write) return;
  subject.entry.is_out_of_sync = true;
  if (!site.mirror().is_busy(entry.key)) site.mirror().send(std::move(*write));
}

}  // namespace

const std::string& prebuilt_name(const Json& job) {
  const std::string& annotated = jobs::annotation(job, api::annotations::prebuilt_workload_name);
  return annotated.empty() ? jobs::label(job, api::labels::prebuilt_workload_name) : annotated;
}

void sync_prebuilt(Site& site, Subject& subject, const std::vector<api::PodSet>& pod_sets) {
  Entry& entry = subject.entry;
  const api::ObjectKey key{&api::kinds::workload, entry.key.namespace_, prebuilt_name(subject.job->json())};
  if (key != entry.key) {
    entry.is_out_of_sync = true;
    if (subject.object == nullptr && !entry.hold && !entry.is_pinned) seek(site, entry, key);
    return;
  }
  entry.is_prebuilt = true;
  if (subject.object == nullptr || subject.object->is_deleting()) return;
  if (!jobs::cost_the_same(subject.workload->spec.pod_sets, pod_sets)) {
    const std::string message = "The prebuilt Workload does not have the job's pod sets, counts and requests";
    site.warn(entry, "OutOfSync", message);
    return site.finish(entry, {"OutOfSync", message});
  }
  take_ownership(site, subject);
}

}  // namespace berth::control
