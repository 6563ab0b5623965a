#include <boost/unordered/unordered_flat_set.hpp>
#include <nlohmann/json.hpp>

#include "common/api/names.h"
#include "common/control/lifecycle/job_sync.h"
#include "common/control/outside/outside_workloads.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

class ClassValues final : public FeatureController {
 public:
  explicit ClassValues(ClusterModel& model) : model_(model) {}

  void notice(const CatalogChanges& changes) override {
    if (changes.revalued_classes.empty()) return;
    model_.workloads.scan([&](const WorkloadEntry& entry) {
      if (!entry.ending() && changes.revalued_classes.contains(entry.summary().priority_class.str()))
        outdated_.insert(&entry);
    });
  }

  void reconcile(WorkloadSnapshot& snapshot) override {
    const WorkloadEntry& entry = snapshot.entry;
    if (!outdated_.contains(&entry)) return;
    const std::optional<std::int32_t> value = missing_value(snapshot);
    if (!value) return forget(entry);
    if (!model_.cache.is_busy(entry.key()))
      model_.cache.send(patch_write(entry.key(), snapshot.object->json(), {{"spec", {{"priority", *value}}}}));
  }

  void forget(const WorkloadEntry& entry) override { outdated_.erase(&entry); }

 private:
  [[nodiscard]] std::optional<std::int32_t> missing_value(const WorkloadSnapshot& snapshot) const {
    if (snapshot.object == nullptr || snapshot.entry.role() == Role::for_hub) return std::nullopt;
    const api::ObjectMeta& metadata = snapshot.workload->metadata;
    const std::optional<api::PriorityClassRef>& reference = snapshot.workload->spec.priority_class_ref;
    // One that Berth has made follows with its job, and a copy has the priority that its manager gave it.
    if (!reference || reference->group != api::PriorityClassGroup::kueue ||
        metadata.annotations.contains(std::string(class_value_annotation)) ||
        metadata.labels.contains(std::string(api::labels::multikueue_origin)))
      return std::nullopt;
    const Result<Priority> priority = model_.catalog.priority(reference->name, "");
    if (!priority || int_at(snapshot.object->json(), {"spec", "priority"}) == priority->value) return std::nullopt;
    return priority->value;
  }

  ClusterModel& model_;
  /// Their class has a new value, which they are not known to have.
  boost::unordered_flat_set<const WorkloadEntry*> outdated_;
};

}  // namespace

std::unique_ptr<FeatureController> make_class_values(ClusterModel& model) {
  return std::make_unique<ClassValues>(model);
}

}  // namespace berth::control
