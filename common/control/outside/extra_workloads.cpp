#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

#include "common/control/lifecycle/prebuilt.h"
#include "common/control/outside/outside_workloads.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

class ExtraWorkloads final : public FeatureController {
 public:
  explicit ExtraWorkloads(ClusterModel& model) : model_(model) {}

  void reconcile(WorkloadSnapshot& snapshot) override {
    WorkloadEntry& entry = snapshot.entry;
    const WorkloadEntry* own = own_workload_of_owner(snapshot);
    if (own == nullptr) {
      if (held_back_.erase(&entry) > 0) model_.ledger.hold_back(entry, std::nullopt);
      return;
    }
    held_back_.insert(&entry);
    model_.ledger.hold_back(entry, Reason(ReasonCode::pending, "Its job is queued by Workload " + own->key().name));
    if (model_.cache.find(own->key()) == nullptr) return model_.workloads.await(own->key(), entry);
    if (snapshot.object->is_deleting() || model_.cache.is_busy(entry.key())) return;
    model_.cache.send(remove_write(entry.key(), snapshot.object->json()),
                      {{own->job_key(), own->job_uid(), "DeletedWorkload",
                        fmt::format("Workload {} is deleted, as the job has {}", entry.key().name, own->key().name)}});
  }

  void forget(const WorkloadEntry& entry) override { held_back_.erase(&entry); }

 private:
  /// Null unless the snapshot is one Workload too many.
  [[nodiscard]] const WorkloadEntry* own_workload_of_owner(const WorkloadSnapshot& snapshot) const {
    const WorkloadEntry& entry = snapshot.entry;
    if (entry.adapter() != nullptr || entry.role() != Role::local || snapshot.object == nullptr || entry.ending() ||
        entry.is_superseded() || snapshot.workload->metadata.annotations.contains(std::string(slice_annotation)))
      return nullptr;
    const api::OwnerReference* owner = controller_of(snapshot.workload->metadata);
    const jobs::Adapter* adapter =
        owner != nullptr ? model_.kinds.adapter_for(api::find_kind(owner->api_version, owner->kind)) : nullptr;
    if (adapter == nullptr || adapter->restraint() != jobs::Restraint::suspension) return nullptr;
    const api::ObjectKey key{&adapter->kind(), entry.key().namespace_, owner->name};
    const Document* job = model_.cache.find(key);
    if (job == nullptr || prebuilt_name(*job->tree()) == entry.key().name) return nullptr;
    return model_.workloads.find_job(key, owner->uid);
  }

  ClusterModel& model_;
  std::set<const WorkloadEntry*> held_back_;
};

}  // namespace

std::unique_ptr<FeatureController> make_extra_workloads(ClusterModel& model) {
  return std::make_unique<ExtraWorkloads>(model);
}

}  // namespace berth::control
