#include "common/control/elastic/elastic.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/control/elastic/gated_pods.h"
#include "common/control/elastic/slices.h"
#include "common/jobs/fields.h"
#include "common/objects/next_write.h"

namespace berth::control {

struct ElasticKey {};

namespace {

using api::annotations::workload_slice_name;
using api::annotations::workload_slice_replacement_for;

Elasticity& size_of(WorkloadEntry& entry) { return *entry.elastic(ElasticKey{}); }

api::ObjectKey sibling(const WorkloadEntry& entry, const std::string& name) {
  return {&api::kinds::workload, entry.key().namespace_, name};
}

std::string slice_name(const WorkloadEntry& entry, std::int64_t number) {
  if (entry.adapter() == nullptr) return fmt::format("{}-{}", entry.key().name, number);
  return jobs::workload_name(entry.adapter()->kind(), entry.job_name(), fmt::format("{}\n{}", entry.job_uid(), number));
}

void set_counts(Json& workload, const PodCounts& counts) {
  for (Json& pod_set : make_at(workload, {"spec", "podSets"})) {
    if (const auto it = counts.find(string_at(pod_set, {"name"})); it != counts.end()) pod_set["count"] = it->second;
  }
}

class SliceController final : public FeatureController {
 public:
  explicit SliceController(const ElasticContext& context) : context_(context), pods_(context.cache) {}

  void notice(const api::ObjectKey& key) override {
    if (key.kind != &api::kinds::pod) return;
    const std::optional<GatedPods::Origin> origin = pods_.notice(key);
    if (const auto it = origin ? running_.find(*origin) : running_.end(); it != running_.end())
      context_.workloads.mark(it->second);
  }

  void reconcile(WorkloadSnapshot& snapshot) override {
    WorkloadEntry& entry = snapshot.entry;
    if (entry.is_superseded()) return;
    if (entry.adapter() == nullptr && snapshot.workload &&
        snapshot.workload->metadata.annotations.contains(std::string(slice_annotation))) {
      return reconcile_successor(snapshot);
    }
    if (!entry.elastic() && snapshot.workload &&
        (entry.adapter() != nullptr || context_.hub_workloads.contains(entry)) &&
        is_elastic(snapshot.workload->spec.pod_sets)) {
      const api::StringMap& annotations = snapshot.workload->metadata.annotations;
      const std::string& origin = api::value_of(annotations, workload_slice_name);
      entry.elastic(ElasticKey{}) = std::make_unique<Elasticity>(
          Elasticity{.origin = origin.empty() ? entry.key().name : origin,
                     .slice = jobs::parse_int32(api::value_of(annotations, slice_annotation)).value_or(0)});
      context_.work.mark(entry);
    }
    if (entry.elastic()) reconcile_job(snapshot);
  }

  void step() override {
    if (!has_pods_ && context_.watches.has_all_pods()) {
      has_pods_ = true;
      for (const auto& [origin, key] : running_) context_.workloads.mark(key);
    }
    for (const auto& [base, successor] : std::exchange(ready_to_merge_, {}))
      merge(context_.workloads.find(base), context_.workloads.find(successor));
  }

 private:
  void reconcile_job(WorkloadSnapshot& snapshot) {
    WorkloadEntry& entry = snapshot.entry;
    Elasticity& elastic = size_of(entry);
    const GatedPods::Origin origin(entry.key().namespace_, elastic.origin);
    finish_predecessor(snapshot);
    if (!entry.reservation() && entry.id() && snapshot.workload) avoid_unfit_flavors(snapshot);
    if (!entry.keeps_quota() || !entry.reservation()->admitted_at || elastic.wanted.empty() || !snapshot.workload) {
      elastic.wanted.clear();
      running_.erase(origin);
      return give_up_successor(entry);
    }

    const bool is_local = entry.role() != Role::on_worker;
    if (is_local) {
      context_.watches.add_other_pods();  // Those that Kueue has let run lack Berth's label.
      running_[origin] = entry.key();
    }
    if (is_local ? has_pods_ : !elastic.on_worker.empty()) {
      PodCounts needed = is_local ? pods_.in_use(origin) : elastic.on_worker;
      for (const auto& [pod_set, count] : elastic.wanted) needed[pod_set] = std::max(needed[pod_set], count);
      api::Admission smaller = shrunk(entry.reservation()->admission, needed);
      if (smaller != entry.reservation()->admission) context_.ledger.amend(entry, std::move(smaller));
    }

    const PodCounts allowed = at_most(elastic.wanted, counts_of(entry.reservation()->admission));
    if (allowed != elastic.wanted) {
      PodCounts next = allowed;
      for (const auto& [pod_set, more] : increment_for(entry.reservation()->admission, elastic.wanted))
        next[pod_set] += more;
      seek_successor(snapshot, next);
    } else {
      give_up_successor(entry);
      if (entry.adapter() != nullptr && can_resize(context_.configuration, snapshot) &&
          !context_.cache.is_busy(entry.key())) {
        Json resized = snapshot.object->json();
        set_counts(resized, allowed);
        if (auto write = next_write(entry.key(), snapshot.object->json(), resized))
          context_.cache.send(std::move(*write));
      }
    }
    if (is_local && has_pods_ && !context_.hub_workloads.has_unstored_admission(entry) && snapshot.may_start())
      pods_.let_through(origin, allowed, snapshot.workload->status.admission_checks);
  }

  /// A pod set without pods fits on any flavor, but it must later grow on the one that it is given.
  void avoid_unfit_flavors(const WorkloadSnapshot& snapshot) {
    WorkloadEntry& entry = snapshot.entry;
    std::set<std::string> unfit;
    if (const api::ClusterQueue* queue =
            context_.catalog.cluster_queue_behind({entry.key().namespace_, entry.queue_name()})) {
      std::vector<api::PodSet> empty;
      std::ranges::copy_if(snapshot.workload->spec.pod_sets, std::back_inserter(empty),
                           [](const api::PodSet& pod_set) { return pod_set.count == 0; });
      std::ignore = context_.catalog.pod_defaults().adjust(entry.key().namespace_, empty);
      for (const api::PodSet& pod_set : empty) {
        const api::ResourceList requests = api::quota_requests(context_.configuration.resources, pod_set);
        for (const admission::Room& room : context_.ledger.engine().room(queue->metadata.name)) {
          const auto it = requests.find(room.resource);
          if (it != requests.end() && api::amount_of(room.resource, it->second) > room.most) unfit.insert(room.flavor);
        }
      }
    }
    size_of(entry).unfit_flavors.assign(unfit.begin(), unfit.end());
  }

  void seek_successor(const WorkloadSnapshot& snapshot, const PodCounts& counts) {
    WorkloadEntry& entry = snapshot.entry;
    Elasticity& elastic = size_of(entry);
    if (!elastic.predecessor.empty()) return;
    elastic.successor = slice_name(entry, elastic.slice + 1);
    const api::ObjectKey key = sibling(entry, elastic.successor);
    const api::StringMap marks = {
        {std::string(slice_annotation), std::to_string(elastic.slice + 1)},
        {std::string(workload_slice_name), elastic.origin},
        {std::string(workload_slice_replacement_for), fmt::format("{}/{}", key.namespace_, entry.key().name)}};
    if (const auto hosted = context_.hub_workloads.find(entry)) {
      api::Workload next = *hosted;
      next.metadata.creation_timestamp = context_.now;
      next.metadata.annotations.insert(marks.begin(), marks.end());
      next.spec.pod_sets = with_counts(std::move(next.spec.pod_sets), counts);
      WorkloadEntry& successor = context_.workloads.entry_at(key);
      if (const auto queued = context_.hub_workloads.find(successor); !queued || queued->spec != next.spec)
        context_.ledger.queue_hub_job(successor, std::move(next));
      return;
    }

    context_.workloads.mark(key);
    context_.workloads.await(key, entry);
    if (snapshot.object == nullptr || context_.cache.is_busy(key)) return;
    const Json& present = snapshot.object->json();
    const Document* made = context_.cache.find(key);
    Json next = made != nullptr ? made->json()
                                : Json{{"apiVersion", key.kind->api_version()},
                                       {"kind", key.kind->name},
                                       {"metadata", {{"namespace", key.namespace_}, {"name", key.name}}}};
    next["spec"] = at(present, {"spec"});
    set_counts(next, counts);
    if (made == nullptr) {
      for (const char* kept : {"labels", "annotations", "ownerReferences", "finalizers"}) {
        if (const Json& value = at(present, {"metadata", kept}); !value.is_null()) next["metadata"][kept] = value;
      }
      for (const auto& [name, value] : marks) make_at(next, {"metadata", "annotations", name}) = value;
      return context_.cache.send(create_write(key, next),
                                 {{entry.job_key(), entry.job_uid(), "CreatedWorkload",
                                   fmt::format("Workload {} waits for the quota to grow", key.name)}});
    }
    const WorkloadEntry* successor = context_.workloads.find(key);
    if (made->is_deleting() || successor == nullptr || successor->reservation()) return;
    next["spec"]["active"] = bool_at(made->json(), {"spec", "active"}).value_or(true);
    if (auto write = next_write(key, made->json(), next)) context_.cache.send(std::move(*write));
  }

  void give_up_successor(WorkloadEntry& entry) {
    if (entry.elastic()->successor.empty()) return;
    context_.workloads.mark(sibling(entry, std::exchange(size_of(entry).successor, "")));
  }

  /// Null unless the snapshot is the slice that a running job waits for.
  WorkloadEntry* base_of(const WorkloadSnapshot& snapshot) {
    const std::string& name = api::value_of(snapshot.workload->metadata.annotations, workload_slice_replacement_for);
    WorkloadEntry* base = context_.workloads.find(sibling(snapshot.entry, name.substr(name.find('/') + 1)));
    return base != nullptr && base->elastic() && base->elastic()->successor == snapshot.entry.key().name &&
                   base->keeps_quota()
               ? base
               : nullptr;
  }

  void reconcile_successor(WorkloadSnapshot& snapshot) {
    WorkloadEntry& entry = snapshot.entry;
    if (entry.ending()) return;
    const WorkloadEntry* base = base_of(snapshot);
    const PodCounts increment =
        base != nullptr ? increment_for(base->reservation()->admission, base->elastic()->wanted) : PodCounts{};
    context_.ledger.set_increment(entry, increment);
    context_.ledger.hold_back(entry, std::nullopt);
    if (increment.empty()) return discard(snapshot);

    if (seek_increment(context_, snapshot, *base)) ready_to_merge_.emplace(base->key(), entry.key());
  }

  void discard(const WorkloadSnapshot& snapshot) {
    WorkloadEntry& entry = snapshot.entry;
    if (entry.role() == Role::for_hub) return context_.ledger.remove_hub_job(entry);
    context_.ledger.hold_back(entry, Reason(ReasonCode::inadmissible, "Its job no longer needs it"));
    context_.ledger.evict(entry, {.is_quiet = true});
    if (snapshot.object->is_deleting() || context_.cache.is_busy(entry.key())) return;
    context_.cache.send(remove_write(entry.key(), snapshot.object->json()));
  }

  void merge(WorkloadEntry* base, WorkloadEntry* successor) {
    if (base == nullptr || successor == nullptr || !base->keeps_quota() || !successor->keeps_quota()) return;
    Elasticity& elastic = size_of(*base);
    api::Admission total = sum_of(base->reservation()->admission, successor->reservation()->admission);
    context_.ledger.merge(*base, *successor, std::move(total));
    ++elastic.slice;
    elastic.successor.clear();
    if (context_.hub_workloads.contains(*base)) return context_.ledger.remove_hub_job(*successor);

    if (const Document* earlier = context_.cache.find(base->key())) {
      if (const auto past = int_at(earlier->json(), {"status", "accumulatedPastExecutionTimeSeconds"}))
        elastic.past_seconds = static_cast<std::int32_t>(*past);
    }
    elastic.predecessor = base->key().name;
    context_.ledger.supersede(*successor);
    context_.ledger.swap_workloads(*base, *successor);
  }

  /// Until the new slice's status shows the quota, the old one's is the only record of it.
  void finish_predecessor(const WorkloadSnapshot& snapshot) {
    WorkloadEntry& entry = snapshot.entry;
    if (entry.elastic()->predecessor.empty()) return;
    const bool is_shown = snapshot.workload && is_true(snapshot.workload->status.conditions, api::conditions::admitted);
    if (entry.reservation() && !is_shown) return;
    size_of(entry).past_seconds.reset();
    if (WorkloadEntry* predecessor =
            context_.workloads.find(sibling(entry, std::exchange(size_of(entry).predecessor, "")))) {
      context_.ledger.finish(*predecessor, replacement_by(entry.key().name));
    }
  }

  ElasticContext context_;
  GatedPods pods_;
  bool has_pods_ = false;
  /// The present Workload of each elastic job whose pods run here.
  std::map<GatedPods::Origin, api::ObjectKey> running_;
  /// Jobs whose next slice has its quota, and that slice.
  std::map<api::ObjectKey, api::ObjectKey> ready_to_merge_;
};

bool shows(const Json& workload, std::string_view type, std::string_view reason = {}) {
  return std::ranges::any_of(array_at(workload, {"status", "conditions"}), [&](const Json& condition) {
    return string_at(condition, {"type"}) == type && string_at(condition, {"status"}) == "True" &&
           (reason.empty() || string_at(condition, {"reason"}) == reason);
  });
}

std::pair<bool, bool> liveliness_of(const Json& workload) {
  return {!shows(workload, api::conditions::finished), shows(workload, api::conditions::admitted)};
}

/// `slices` are by number.
void restore_job(const ElasticContext& context, WorkloadEntry& job,
                 const std::map<std::int32_t, WorkloadEntry*>& slices) {
  std::optional<std::int32_t> present;
  for (const auto& [number, slice] : slices) {
    const Json& object = context.cache.find(slice->key())->json();
    if (!shows(object, api::conditions::finished, slice_replaced) &&
        (!present || shows(object, api::conditions::admitted)))
      present = number;
  }
  // If someone has deleted the present slice, a new one is made.
  const std::int32_t number = present.value_or(slices.rbegin()->first + 1);
  WorkloadEntry& holder =
      present ? *slices.at(number) : context.workloads.entry_at(sibling(job, slice_name(job, number)));
  const std::string& origin =
      jobs::annotation(context.cache.find(slices.begin()->second->key())->json(), workload_slice_name);
  job.elastic(ElasticKey{}) =
      std::make_unique<Elasticity>(Elasticity{.origin = origin.empty() ? job.key().name : origin, .slice = number});
  if (slices.contains(number + 1)) size_of(job).successor = slices.at(number + 1)->key().name;
  std::vector<api::ObjectKey> earlier;
  for (const auto& [other, slice] : slices) {
    if (other < number) earlier.push_back(slice->key());
  }
  if (&holder != &job) context.ledger.swap_workloads(job, holder);
  for (const api::ObjectKey& key : earlier) {
    WorkloadEntry& slice = *context.workloads.find(key);
    context.ledger.supersede(slice);
    context.ledger.finish(slice, replacement_by(job.key().name));
  }
}

}  // namespace

bool can_resize(const api::Configuration& configuration, const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  return entry.elastic() && entry.keeps_quota() && !entry.is_prebuilt() && snapshot.workload &&
         is_enabled(configuration, "ElasticJobsViaWorkloadSlices") &&
         std::ranges::none_of(snapshot.workload->spec.pod_sets,
                              [](const api::PodSet& pod_set) { return pod_set.min_count.has_value(); }) &&
         !is_placed(entry.reservation()->admission);
}

bool set_wanted_size(WorkloadEntry& entry, PodCounts counts) {
  size_of(entry).wanted.swap(counts);
  return entry.elastic()->wanted != counts;
}

bool set_worker_size(WorkloadEntry& entry, PodCounts counts) {
  size_of(entry).on_worker.swap(counts);
  return entry.elastic()->on_worker != counts;
}

void mark_pods(const WorkloadEntry& entry, std::vector<jobs::PodSetInfo>& infos) {
  const std::string& origin = entry.elastic() ? entry.elastic()->origin : entry.key().name;
  for (jobs::PodSetInfo& info : infos)
    info.updates.push_back({.annotations = {{std::string(workload_slice_name), origin}}});
}

void restore_slices(const ElasticContext& context, std::span<WorkloadEntry* const> entries) {
  std::map<std::string, WorkloadEntry*> jobs;
  std::map<std::string, std::map<std::int32_t, WorkloadEntry*>> slices;
  for (WorkloadEntry* entry : entries) {
    const Json& object = context.cache.find(entry->key())->json();
    const std::string& uid = jobs::label(object, api::labels::job_uid);
    for (const Json& owner : array_at(object, {"metadata", "ownerReferences"})) {
      const jobs::Adapter* adapter =
          context.kinds.adapter_for(api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"})));
      if (adapter == nullptr || string_at(owner, {"uid"}) != uid) continue;
      jobs[uid] = &context.workloads.entry_for_job(*adapter, entry->key().namespace_, string_at(owner, {"name"}), uid);
      // Kueue does not number its slices, and the one that counts is the one that runs.
      WorkloadEntry*& slice = slices[uid][jobs::parse_int32(jobs::annotation(object, slice_annotation)).value_or(0)];
      if (slice == nullptr || liveliness_of(object) > liveliness_of(context.cache.find(slice->key())->json()))
        slice = entry;
    }
  }
  for (const auto& [uid, job] : jobs) restore_job(context, *job, slices.at(uid));
}

std::unique_ptr<FeatureController> make_slice_controller(const ElasticContext& context) {
  return std::make_unique<SliceController>(context);
}

}  // namespace berth::control
