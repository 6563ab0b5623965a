// A slice that another controller has made waits for the pods that it adds, like one of Berth's. Where it differs from
// the slice before in more than its counts, or that one is placed by topology, it waits for all its pods instead.

#include <algorithm>
#include <map>

#include "common/api/names.h"
#include "common/control/elastic/elastic.h"
#include "common/control/elastic/slices.h"

namespace berth::control {
namespace {

bool is_outside(const WorkloadEntry& entry) {
  return entry.adapter() == nullptr && entry.role() == Role::local && !entry.ending() && !entry.is_superseded();
}

/// Whether an admission of fewer pods than its spec has can only be an increment.
bool needs_all_pods(const WorkloadSnapshot& snapshot) {
  return snapshot.workload->status.reclaimable_pods.empty() &&
         std::ranges::none_of(snapshot.workload->spec.pod_sets,
                              [](const api::PodSet& pod_set) { return pod_set.min_count.has_value(); });
}

class OutsideSlices final : public FeatureController {
 public:
  explicit OutsideSlices(const ElasticContext& context) : context_(context) {}

  void reconcile(WorkloadSnapshot& snapshot) override {
    WorkloadEntry& entry = snapshot.entry;
    // Until the new slice's status shows the quota, the old one's is the only record of it.
    if (predecessors_.contains(&entry) && (!entry.keeps_quota() || snapshot.may_start())) forget(entry);
    if (!is_outside(entry) || snapshot.object == nullptr ||
        snapshot.workload->metadata.annotations.contains(std::string(slice_annotation)))
      return;
    const PodCounts counts = counts_of(snapshot.workload->spec.pod_sets);
    const std::string& replaced =
        api::value_of(snapshot.workload->metadata.annotations, api::annotations::workload_slice_replacement_for);
    if (!replaced.empty()) follow(snapshot, base_called(replaced, entry), counts);
    if (!entry.keeps_quota() || entry.increment() || is_placed(entry.reservation()->admission)) return;
    if (api::Admission smaller = shrunk(entry.reservation()->admission, counts);
        smaller != entry.reservation()->admission)
      context_.ledger.amend(entry, std::move(smaller));
  }

  void forget(const WorkloadEntry& entry) override {
    const auto known = predecessors_.extract(&entry);
    if (WorkloadEntry* predecessor = known ? context_.workloads.find(known.mapped()) : nullptr)
      context_.ledger.finish(*predecessor, replacement_by(entry.key().name));
  }

 private:
  /// Null unless it runs in the slice's namespace. The slice is reconciled again when it changes.
  WorkloadEntry* base_called(const std::string& reference, const WorkloadEntry& slice) {
    const std::string prefix = slice.key().namespace_ + '/';
    if (!reference.starts_with(prefix)) return nullptr;
    const api::ObjectKey key{&api::kinds::workload, slice.key().namespace_, reference.substr(prefix.size())};
    WorkloadEntry* base = context_.workloads.find(key);
    if (base == nullptr || base == &slice || !is_outside(*base)) return nullptr;
    context_.workloads.await(key, slice);
    return base->phase() == Phase::admitted ? base : nullptr;
  }

  /// Absent if the slice is more than its base with further pods.
  [[nodiscard]] std::optional<PodCounts> increment_over(const WorkloadEntry& base, const WorkloadSnapshot& snapshot,
                                                        const PodCounts& counts) const {
    const api::Admission& held = base.reservation()->admission;
    const Document* object = context_.cache.find(base.key());
    if (object == nullptr || is_placed(held) || !needs_all_pods(snapshot) ||
        base.queue_name() != snapshot.entry.queue_name())
      return std::nullopt;
    const auto earlier = object->workload();
    if (!earlier ||
        !jobs::cost_the_same(with_counts((*earlier)->spec.pod_sets, counts), snapshot.workload->spec.pod_sets))
      return std::nullopt;
    const PodCounts increment = increment_for(held, counts);
    PodCounts reached = counts_of(held);
    for (const auto& [pod_set, more] : increment) reached[pod_set] += more;
    return at_most(counts, reached) == counts ? std::optional(increment) : std::nullopt;
  }

  void follow(WorkloadSnapshot& snapshot, WorkloadEntry* base, const PodCounts& counts) {
    WorkloadEntry& entry = snapshot.entry;
    const bool holds_all =
        entry.reservation() && !entry.increment() &&
        (!needs_all_pods(snapshot) || at_most(counts, counts_of(entry.reservation()->admission)) == counts);
    if (holds_all) {
      if (base != nullptr && entry.phase() == Phase::admitted) replace(*base, entry, entry.reservation()->admission);
      return;
    }
    const std::optional<PodCounts> increment = base != nullptr ? increment_over(*base, snapshot, counts) : std::nullopt;
    if (!increment || increment->empty()) {
      if (entry.increment()) set_free(entry);
      if (entry.reservation()) return context_.ledger.evict(entry, {.is_quiet = true});
      if (!increment || !snapshot.workload->spec.active) return;
      const api::Admission kept = shrunk(base->reservation()->admission, counts);
      context_.ledger.book(entry, kept, context_.now, Grounds::already_given);
      context_.ledger.admit(entry, context_.now);
      return replace(*base, entry, kept);
    }
    context_.ledger.set_increment(entry, *increment);
    context_.ledger.hold_back(entry, std::nullopt);
    if (!seek_increment(context_, snapshot, *base)) return;
    set_free(entry);
    replace(*base, entry, sum_of(shrunk(base->reservation()->admission, counts), entry.reservation()->admission));
  }

  void set_free(WorkloadEntry& slice) {
    context_.ledger.clear_increment(slice);
    context_.ledger.hold_back(slice, std::nullopt);
    admission::SchedulingHints& hints = context_.ledger.edit_hints(slice);
    hints.excluded_flavors = {};
  }

  void replace(WorkloadEntry& base, WorkloadEntry& slice, api::Admission total) {
    // Its pods are the slice's from now on.
    context_.ledger.set_occupying(base, false);
    context_.ledger.merge(slice, base, std::move(total));
    context_.ledger.supersede(base);
    predecessors_[&slice] = base.key();
  }

  ElasticContext context_;
  /// By the slice that has taken their quota: those that are yet to be finished.
  std::map<const WorkloadEntry*, api::ObjectKey> predecessors_;
};

}  // namespace

std::unique_ptr<FeatureController> make_outside_slices(const ElasticContext& context) {
  return std::make_unique<OutsideSlices>(context);
}

}  // namespace berth::control
