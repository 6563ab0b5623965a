#include "common/control/elastic.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/quota_requests.h"
#include "common/control/gated_pods.h"
#include "common/control/next_write.h"
#include "common/control/site.h"
#include "common/jobs/fields.h"

namespace berth::control {
namespace {

using api::annotations::workload_slice_name;
using api::annotations::workload_slice_replacement_for;

constexpr std::string_view replaced = "WorkloadSliceReplaced";

std::int32_t count_in(const PodCounts& counts, const std::string& pod_set) {
  const auto it = counts.find(pod_set);
  return it == counts.end() ? 0 : it->second;
}

api::ObjectKey sibling(const Entry& entry, const std::string& name) {
  return {&api::kinds::workload, entry.key.namespace_, name};
}

std::string slice_name(const Entry& entry, std::int64_t number) {
  if (entry.adapter == nullptr) return fmt::format("{}-{}", entry.key.name, number);
  return jobs::workload_name(entry.adapter->kind(), entry.job_name, fmt::format("{}\n{}", entry.job_uid, number));
}

Why replacement_by(const std::string& name) {
  return {std::string(replaced), fmt::format("Workload {} has taken its place", name)};
}

/// The pods to add. A waiting workload can be kept off flavors only as a whole, so pod sets that are on other flavors
/// than the first to grow wait for a later slice.
PodCounts increment_for(const api::Admission& held, const PodCounts& wanted) {
  PodCounts increment;
  const api::StringMap* flavors = nullptr;
  for (const api::PodSetAssignment& assignment : held.pod_set_assignments) {
    const std::int32_t more = count_in(wanted, assignment.name) - assignment.count.value_or(0);
    if (more <= 0 || (flavors != nullptr && *flavors != assignment.flavors)) continue;
    flavors = &assignment.flavors;
    increment[assignment.name] = more;
  }
  return increment;
}

api::Admission shrunk(api::Admission admission, const PodCounts& counts) {
  for (api::PodSetAssignment& assignment : admission.pod_set_assignments) {
    const std::int32_t count = count_in(counts, assignment.name);
    const std::int32_t before = assignment.count.value_or(0);
    if (count >= before) continue;
    for (auto& [resource, total] : assignment.resource_usage) {
      total = api::quantity_of(resource, api::amount_of(resource, total) / before * count);
    }
    assignment.count = count;
  }
  return admission;
}

api::Admission sum_of(api::Admission admission, const api::Admission& more) {
  for (api::PodSetAssignment& assignment : admission.pod_set_assignments) {
    const auto added = std::ranges::find(more.pod_set_assignments, assignment.name, &api::PodSetAssignment::name);
    if (added == more.pod_set_assignments.end()) continue;
    assignment.count = assignment.count.value_or(0) + added->count.value_or(0);
    assignment.flavors.insert(added->flavors.begin(), added->flavors.end());
    api::add_to(assignment.resource_usage, added->resource_usage);
  }
  return admission;
}

void set_counts(Json& workload, const PodCounts& counts) {
  for (Json& pod_set : make_at(workload, {"spec", "podSets"})) {
    if (const auto it = counts.find(string_at(pod_set, {"name"})); it != counts.end()) pod_set["count"] = it->second;
  }
}

class SliceKeeper final : public Keeper {
 public:
  explicit SliceKeeper(Site& site) : site_(site), pods_(site.mirror()) {}

  void notice(const api::ObjectKey& key) override {
    if (key.kind != &api::kinds::pod) return;
    const std::optional<GatedPods::Origin> origin = pods_.notice(key);
    if (const auto it = origin ? running_.find(*origin) : running_.end(); it != running_.end()) mark(it->second);
  }

  void tend(Subject& subject) override {
    Entry& entry = subject.entry;
    if (entry.is_superseded) return;
    if (entry.adapter == nullptr && subject.workload &&
        subject.workload->metadata.annotations.contains(std::string(slice_annotation))) {
      return tend_successor(subject);
    }
    if (!entry.elastic && subject.workload && (entry.adapter != nullptr || entry.guest) &&
        is_elastic(subject.workload->spec.pod_sets)) {
      const api::StringMap& annotations = subject.workload->metadata.annotations;
      const std::string& origin = api::value_of(annotations, workload_slice_name);
      entry.elastic = std::make_unique<Elasticity>(
          Elasticity{.origin = origin.empty() ? entry.key.name : origin,
                     .slice = jobs::parse_int32(api::value_of(annotations, slice_annotation)).value_or(0)});
      site_.mark(entry);
    }
    if (entry.elastic) tend_job(subject);
  }

  void step() override {
    if (!has_pods_ && site_.is_listed(api::kinds::pod)) {
      has_pods_ = true;
      for (const auto& [origin, key] : running_) mark(key);
    }
    for (const auto& [base, successor] : std::exchange(granted_, {})) merge(site_.find(base), site_.find(successor));
  }

 private:
  void mark(const api::ObjectKey& key) {
    if (Entry* entry = site_.find(key)) site_.mark(*entry);
  }

  void tend_job(Subject& subject) {
    Entry& entry = subject.entry;
    Elasticity& elastic = *entry.elastic;
    const GatedPods::Origin origin(entry.key.namespace_, elastic.origin);
    finish_predecessor(subject);
    if (!entry.hold && entry.id && subject.workload) avoid_unfit_flavors(subject);
    if (!entry.is_reserved() || !entry.hold->admitted_at || elastic.wanted.empty() || !subject.workload) {
      elastic.wanted.clear();
      running_.erase(origin);
      return give_up_successor(entry);
    }

    const bool is_local = entry.role != Role::remote;
    if (is_local) {
      site_.watch({.kind = &api::kinds::pod});
      running_[origin] = entry.key;
    }
    if (is_local ? has_pods_ : !elastic.on_worker.empty()) {
      PodCounts needed = is_local ? pods_.in_use(origin) : elastic.on_worker;
      for (const auto& [pod_set, count] : elastic.wanted) needed[pod_set] = std::max(needed[pod_set], count);
      api::Admission smaller = shrunk(entry.hold->admission, needed);
      if (smaller != entry.hold->admission) site_.amend(entry, std::move(smaller));
    }

    const PodCounts allowed = at_most(elastic.wanted, counts_of(entry.hold->admission));
    if (allowed != elastic.wanted) {
      PodCounts next = allowed;
      for (const auto& [pod_set, more] : increment_for(entry.hold->admission, elastic.wanted)) next[pod_set] += more;
      seek_successor(subject, next);
    } else {
      give_up_successor(entry);
      if (entry.adapter != nullptr && can_resize(site_, subject) && !site_.mirror().is_busy(entry.key)) {
        Json resized = subject.object->json();
        set_counts(resized, allowed);
        if (auto write = next_write(entry.key, subject.object->json(), resized)) site_.mirror().send(std::move(*write));
      }
    }
    if (is_local && has_pods_ && !entry.has_unstored_admission && subject.may_start())
      pods_.let_through(origin, allowed, subject.workload->status.admission_checks);
  }

  /// A pod set without pods fits on any flavor, but it must later grow on the one that it is given.
  void avoid_unfit_flavors(const Subject& subject) {
    Entry& entry = subject.entry;
    std::set<std::string> unfit;
    if (const api::ClusterQueue* queue =
            site_.catalog().cluster_queue_behind({entry.key.namespace_, entry.queue_name})) {
      std::vector<api::PodSet> empty;
      std::ranges::copy_if(subject.workload->spec.pod_sets, std::back_inserter(empty),
                           [](const api::PodSet& pod_set) { return pod_set.count == 0; });
      std::ignore = site_.catalog().tariff().adjust(entry.key.namespace_, empty);
      for (const api::PodSet& pod_set : empty) {
        const api::ResourceList requests = api::quota_requests(site_.configuration().resources, pod_set);
        for (const admission::Room& room : site_.engine().room(queue->metadata.name)) {
          const auto it = requests.find(room.resource);
          if (it != requests.end() && api::amount_of(room.resource, it->second) > room.most) unfit.insert(room.flavor);
        }
      }
    }
    entry.elastic->unfit_flavors.assign(unfit.begin(), unfit.end());
  }

  void seek_successor(const Subject& subject, const PodCounts& counts) {
    Entry& entry = subject.entry;
    Elasticity& elastic = *entry.elastic;
    if (!elastic.predecessor.empty()) return;
    elastic.successor = slice_name(entry, elastic.slice + 1);
    const api::ObjectKey key = sibling(entry, elastic.successor);
    const api::StringMap marks = {
        {std::string(slice_annotation), std::to_string(elastic.slice + 1)},
        {std::string(workload_slice_name), elastic.origin},
        {std::string(workload_slice_replacement_for), fmt::format("{}/{}", key.namespace_, entry.key.name)}};
    if (entry.guest) {
      api::Workload next = *entry.guest;
      next.metadata.creation_timestamp = site_.now();
      next.metadata.annotations.insert(marks.begin(), marks.end());
      next.spec.pod_sets = with_counts(std::move(next.spec.pod_sets), counts);
      Entry& successor = site_.entry_at(key);
      if (!successor.guest || successor.guest->spec != next.spec) site_.host(successor, std::move(next));
      return;
    }

    mark(key);
    site_.await(key, entry);
    if (subject.object == nullptr || site_.mirror().is_busy(key)) return;
    const Json& present = subject.object->json();
    const Document* made = site_.mirror().find(key);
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
      return site_.mirror().send(create_write(key, next),
                                 {{entry.job_key(), entry.job_uid, "CreatedWorkload",
                                   fmt::format("Workload {} waits for the quota to grow", key.name)}});
    }
    const Entry* successor = site_.find(key);
    if (made->is_deleting() || successor == nullptr || successor->hold) return;
    next["spec"]["active"] = bool_at(made->json(), {"spec", "active"}).value_or(true);
    if (auto write = next_write(key, made->json(), next)) site_.mirror().send(std::move(*write));
  }

  void give_up_successor(Entry& entry) {
    if (entry.elastic->successor.empty()) return;
    mark(sibling(entry, std::exchange(entry.elastic->successor, "")));
  }

  /// Null unless the subject is the slice that a running job waits for.
  Entry* base_of(const Subject& subject) {
    const std::string& name = api::value_of(subject.workload->metadata.annotations, workload_slice_replacement_for);
    Entry* base = site_.find(sibling(subject.entry, name.substr(name.find('/') + 1)));
    return base != nullptr && base->elastic && base->elastic->successor == subject.entry.key.name && base->is_reserved()
               ? base
               : nullptr;
  }

  void tend_successor(Subject& subject) {
    Entry& entry = subject.entry;
    if (entry.ending) return;
    const Entry* base = base_of(subject);
    const PodCounts increment =
        base != nullptr ? increment_for(base->hold->admission, base->elastic->wanted) : PodCounts{};
    if (!entry.increment || *entry.increment != increment) entry.told_generation = 0;
    entry.increment = std::make_unique<PodCounts>(increment);
    entry.held_back.reset();
    if (increment.empty()) return discard(subject);

    // With its job's priority it can never preempt that job.
    api::Workload ranked = *subject.workload;
    ranked.spec.priority = base->told_priority;
    subject.workload = std::make_shared<const api::Workload>(std::move(ranked));
    confine(entry, *base);
    if (!entry.is_reserved()) return;
    api::Admission padded{.cluster_queue = base->hold->admission.cluster_queue};
    for (const api::PodSet& pod_set : subject.workload->spec.pod_sets)
      padded.pod_set_assignments.push_back({.name = pod_set.name, .count = 0});
    padded = sum_of(std::move(padded), entry.hold->admission);
    PodCounts held = counts_of(padded);
    std::erase_if(held, [](const auto& pair) { return pair.second == 0; });
    if (held != increment || entry.held_back) return site_.evict(entry, {.is_quiet = true});
    // A stored admission has every pod set.
    if (padded != entry.hold->admission) site_.amend(entry, std::move(padded));
    if (entry.hold->admitted_at) granted_.emplace(base->key, entry.key);
  }

  /// Keeps the new pods where the job's other pods are.
  void confine(Entry& entry, const Entry& base) {
    const api::Admission& held = base.hold->admission;
    const api::ClusterQueue* queue = site_.catalog().cluster_queue_behind({entry.key.namespace_, entry.queue_name});
    if (queue == nullptr || queue->metadata.name != held.cluster_queue) {
      entry.held_back = std::make_unique<Why>(
          "Inadmissible",
          fmt::format("Its LocalQueue no longer leads to ClusterQueue \"{}\", where the job runs", held.cluster_queue));
      return;
    }
    const auto growing =
        std::ranges::find(held.pod_set_assignments, entry.increment->begin()->first, &api::PodSetAssignment::name);
    entry.stance.excluded_flavors = {};
    for (const api::ResourceGroup& group : queue->spec.resource_groups) {
      const auto used = std::ranges::find_if(growing->flavors, [&](const auto& pair) {
        return std::ranges::count(group.covered_resources, pair.first) > 0;
      });
      for (const api::FlavorQuotas& flavor : group.flavors) {
        if (used != growing->flavors.end() && flavor.name != used->second)
          entry.stance.excluded_flavors.edit().push_back(flavor.name);
      }
    }
    // A hub cannot know that the worker has room for the new pods, so it evicts nobody for them.
    entry.stance.preempting =
        base.role == Role::remote ? admission::Preempting::asks_and_yields : admission::Preempting::freely;
  }

  void discard(const Subject& subject) {
    Entry& entry = subject.entry;
    if (entry.role == Role::guest) return site_.dismiss(entry);
    entry.held_back = std::make_unique<Why>("Inadmissible", "Its job no longer needs it");
    site_.evict(entry, {.is_quiet = true});
    if (subject.object->is_deleting() || site_.mirror().is_busy(entry.key)) return;
    site_.mirror().send(remove_write(entry.key, subject.object->json()));
  }

  void merge(Entry* base, Entry* successor) {
    if (base == nullptr || successor == nullptr || !base->is_reserved() || !successor->is_reserved()) return;
    Elasticity& elastic = *base->elastic;
    api::Admission total = sum_of(base->hold->admission, successor->hold->admission);
    site_.forfeit(*successor);
    site_.amend(*base, std::move(total));
    ++elastic.slice;
    elastic.successor.clear();
    successor->increment.reset();
    if (base->guest) return site_.dismiss(*successor);

    if (const Document* earlier = site_.mirror().find(base->key)) {
      if (const auto past = int_at(earlier->json(), {"status", "accumulatedPastExecutionTimeSeconds"}))
        elastic.past_seconds = static_cast<std::int32_t>(*past);
    }
    elastic.predecessor = base->key.name;
    successor->is_superseded = true;
    site_.swap_workloads(*base, *successor);
  }

  /// Until the new slice's status shows the quota, the old one's is the only record of it.
  void finish_predecessor(const Subject& subject) {
    Entry& entry = subject.entry;
    if (entry.elastic->predecessor.empty()) return;
    const bool is_shown = subject.workload && is_true(subject.workload->status.conditions, api::conditions::admitted);
    if (entry.hold && !is_shown) return;
    entry.elastic->past_seconds.reset();
    if (Entry* predecessor = site_.find(sibling(entry, std::exchange(entry.elastic->predecessor, "")))) {
      site_.finish(*predecessor, replacement_by(entry.key.name));
    }
  }

  Site& site_;
  GatedPods pods_;
  bool has_pods_ = false;
  /// The present Workload of each elastic job whose pods run here.
  std::map<GatedPods::Origin, api::ObjectKey> running_;
  /// Jobs whose next slice has its quota, and that slice.
  std::map<api::ObjectKey, api::ObjectKey> granted_;
};

bool shows(const Json& workload, std::string_view type, std::string_view reason = {}) {
  return std::ranges::any_of(array_at(workload, {"status", "conditions"}), [&](const Json& condition) {
    return string_at(condition, {"type"}) == type && string_at(condition, {"status"}) == "True" &&
           (reason.empty() || string_at(condition, {"reason"}) == reason);
  });
}

/// `slices` are by number.
void restore_job(Site& site, Entry& job, const std::map<std::int32_t, Entry*>& slices) {
  std::optional<std::int32_t> present;
  for (const auto& [number, slice] : slices) {
    const Json& object = site.mirror().find(slice->key)->json();
    if (!shows(object, api::conditions::finished, replaced) && (!present || shows(object, api::conditions::admitted)))
      present = number;
  }
  // If someone has deleted the present slice, a new one is made.
  const std::int32_t number = present.value_or(slices.rbegin()->first + 1);
  Entry& holder = present ? *slices.at(number) : site.entry_at(sibling(job, slice_name(job, number)));
  const std::string& origin =
      jobs::annotation(site.mirror().find(slices.begin()->second->key)->json(), workload_slice_name);
  job.elastic =
      std::make_unique<Elasticity>(Elasticity{.origin = origin.empty() ? job.key.name : origin, .slice = number});
  if (slices.contains(number + 1)) job.elastic->successor = slices.at(number + 1)->key.name;
  std::vector<api::ObjectKey> earlier;
  for (const auto& [other, slice] : slices) {
    if (other < number) earlier.push_back(slice->key);
  }
  if (&holder != &job) site.swap_workloads(job, holder);
  for (const api::ObjectKey& key : earlier) {
    Entry& slice = *site.find(key);
    slice.is_superseded = true;
    site.finish(slice, replacement_by(job.key.name));
  }
}

}  // namespace

bool is_elastic(const std::vector<api::PodSet>& pod_sets) {
  return !pod_sets.empty() && std::ranges::all_of(pod_sets, [](const api::PodSet& pod_set) {
    return std::ranges::count(pod_set.template_.spec.scheduling_gates, api::scheduling_gates::elastic_job,
                              &api::PodSchedulingGate::name) > 0;
  });
}

bool can_resize(const Site& site, const Subject& subject) {
  const Entry& entry = subject.entry;
  return entry.elastic && entry.is_reserved() && !entry.is_prebuilt && subject.workload &&
         is_enabled(site.configuration(), "ElasticJobsViaWorkloadSlices") &&
         std::ranges::none_of(subject.workload->spec.pod_sets,
                              [](const api::PodSet& pod_set) { return pod_set.min_count.has_value(); }) &&
         std::ranges::none_of(entry.hold->admission.pod_set_assignments, [](const api::PodSetAssignment& assignment) {
           return assignment.topology_assignment || assignment.delayed_topology_request;
         });
}

PodCounts counts_of(const std::vector<api::PodSet>& pod_sets) {
  PodCounts counts;
  for (const api::PodSet& pod_set : pod_sets) counts[pod_set.name] = pod_set.count;
  return counts;
}

PodCounts counts_of(const api::Admission& admission) {
  PodCounts counts;
  for (const api::PodSetAssignment& assignment : admission.pod_set_assignments)
    counts[assignment.name] = assignment.count.value_or(0);
  return counts;
}

PodCounts at_most(PodCounts counts, const PodCounts& limits) {
  for (auto& [pod_set, count] : counts) count = std::min(count, count_in(limits, pod_set));
  return counts;
}

std::vector<api::PodSet> with_counts(std::vector<api::PodSet> pod_sets, const PodCounts& counts) {
  for (api::PodSet& pod_set : pod_sets) pod_set.count = count_in(counts, pod_set.name);
  return pod_sets;
}

void mark_pods(const Entry& entry, std::vector<jobs::PodSetGrant>& grants) {
  const std::string& origin = entry.elastic ? entry.elastic->origin : entry.key.name;
  for (jobs::PodSetGrant& grant : grants)
    grant.updates.push_back({.annotations = {{std::string(workload_slice_name), origin}}});
}

void restore_slices(Site& site, std::span<Entry* const> entries) {
  std::map<std::string, Entry*> jobs;
  std::map<std::string, std::map<std::int32_t, Entry*>> slices;
  for (Entry* entry : entries) {
    const Json& object = site.mirror().find(entry->key)->json();
    const std::string& uid = jobs::label(object, api::labels::job_uid);
    for (const Json& owner : array_at(object, {"metadata", "ownerReferences"})) {
      const jobs::Adapter* adapter =
          site.adapter_for(api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"})));
      if (adapter == nullptr || string_at(owner, {"uid"}) != uid) continue;
      jobs[uid] = &site.entry_for_job(*adapter, entry->key.namespace_, string_at(owner, {"name"}), uid);
      slices[uid][jobs::parse_int32(jobs::annotation(object, slice_annotation)).value_or(0)] = entry;
    }
  }
  for (const auto& [uid, job] : jobs) restore_job(site, *job, slices.at(uid));
}

std::unique_ptr<Keeper> make_slice_keeper(Site& site) { return std::make_unique<SliceKeeper>(site); }

}  // namespace berth::control
