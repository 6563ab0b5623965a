#include "common/control/topology/topology.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/admission/model/topology_assignment.h"
#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/pod_sets/pod_set_info.h"
#include "common/control/topology/node_health.h"
#include "common/control/topology/placed_pods.h"
#include "common/objects/pod_writes.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;
namespace kinds = api::kinds;
using api::ObjectKey;

/// Before a failed node is replaced: time for it to come back, or for others that failed with it to show.
constexpr Duration replacement_delay = 1s;
/// How long a node may be not ready, where the gates make that count.
constexpr Duration longest_absence = 30s;
constexpr Duration slowest_retry = 30s;
/// Pods tend to end together, and each change of an assignment costs a write.
constexpr Duration time_to_give_back = 2s;
constexpr std::string_view pod_group_annotation = "kueue.x-k8s.io/is-group-workload";

struct Gates {
  explicit Gates(const api::Configuration& configuration)
      : replaces(api::is_enabled(configuration, "TASFailedNodeReplacement")),
        replaces_several(api::is_enabled(configuration, "TASReplaceMultipleFailedNodes")),
        fails_fast(api::is_enabled(configuration, "TASFailedNodeReplacementFailFast")),
        waits_for_pods(api::is_enabled(configuration, "TASReplaceNodeOnPodTermination")),
        limits_absence(!waits_for_pods || api::is_enabled(configuration, "TASReplaceNodeDueToNotReadyOverFixedTime")),
        minds_taints(api::is_enabled(configuration, "TASReplaceNodeOnNodeTaints")),
        spares_single_pods(api::is_enabled(configuration, "SkipReassignmentForPodOwnedWorkloads")) {}

  bool replaces;
  bool replaces_several;
  bool fails_fast;
  bool waits_for_pods;
  bool limits_absence;
  bool minds_taints;
  bool spares_single_pods;
};

/// Numbers of pods, by the pod sets' places in the admission.
using Shares = std::map<std::size_t, std::int64_t>;

/// What is remembered of one reservation between reconcilings. A restart loses only some waiting.
struct Seating {
  Time reserved_at;
  /// By hostname.
  std::map<std::string, Shares> hosts;
  /// Hostnames on which its pods have been seen to run.
  std::set<std::string> visited;
  /// Since when it has needed nodes that it does not have.
  std::optional<Time> lacking_since;
  std::string complaint;
  /// Since when it has had nodes that it no longer needs.
  std::optional<Time> spare_since;
};

bool is_delayed(const api::PodSetAssignment& assignment) {
  return assignment.delayed_topology_request == api::DelayedTopologyRequestState::pending;
}

bool has_topology(const api::Admission& admission) {
  return std::ranges::any_of(admission.pod_set_assignments, [](const api::PodSetAssignment& assignment) {
    return assignment.topology_assignment || is_delayed(assignment);
  });
}

/// A pod's selector cannot be changed once its gate is off, so it must fail for its job to make another.
void fail_stranded(const TopologyContext& context, const ObjectKey& key, const PlacedPod& pod) {
  if (context.cache.is_busy(key)) return;
  const std::string message = fmt::format("It was sent to node {}, which can no longer take it",
                                          api::value_of(pod.node_selector, api::labels::hostname));
  context.cache.send(fail_pod_write(key, context.cache.find(key)->json(),
                                    {"TerminatedByKueue", "True", "UnschedulableOnAssignedNode", message, context.now}),
                     {{key, pod.uid, "PodTerminatedByKueue", message}});
}

/// One reconciling of one workload that holds quota on a topology.
class PlacementCheck {
 public:
  PlacementCheck(const TopologyContext& context, const Gates& gates, const NodeHealth& nodes,
                 WorkloadSnapshot& snapshot, Seating& seating, PlacedPods& pods)
      : context_(context),
        gates_(gates),
        nodes_(nodes),
        snapshot_(snapshot),
        entry_(snapshot.entry),
        workload_(*snapshot.workload),
        seating_(seating),
        pods_(pods) {}

  void run() {
    if (std::ranges::any_of(admission().pod_set_assignments, is_delayed)) return place_delayed();
    if (!entry_.reservation()->admitted_at) return;
    if (context_.catalog.fits_nodes(admission().cluster_queue) && !follow_need()) return;
    list_hosts();
    if (gates_.replaces && !is_single_pod()) examine_nodes();
    std::vector<api::UnhealthyNode> unhealthy;
    unhealthy.reserve(failed_.size());
    for (const std::string& host : failed_) unhealthy.push_back({host});
    context_.ledger.set_unhealthy_nodes(entry_, std::move(unhealthy));
    const bool is_settled = deal_with_failures();
    // Pods must not follow an assignment that a restart would forget.
    if (!snapshot_.may_start() || context_.hub_workloads.has_unstored_admission(entry_)) return;
    if (gates_.replaces && is_settled) fail_stranded_pods();
    ungate();
  }

 private:
  [[nodiscard]] const api::Admission& admission() const { return entry_.reservation()->admission; }
  [[nodiscard]] ObjectKey pod_key(const std::string& name) const {
    return {&kinds::pod, entry_.key().namespace_, name};
  }

  /// Nothing would make such a pod again, so another node is of no use to it.
  [[nodiscard]] bool is_single_pod() const {
    const std::vector<api::OwnerReference>& owners = workload_.metadata.owner_references;
    return gates_.spares_single_pods && owners.size() == 1 && owners[0].api_version == "v1" &&
           owners[0].kind == "Pod" && api::value_of(workload_.metadata.annotations, pod_group_annotation) != "true";
  }

  [[nodiscard]] std::vector<api::PodSetUpdate> updates() const {
    std::vector<api::PodSetUpdate> all;
    for (const api::AdmissionCheckState& check : workload_.status.admission_checks)
      std::ranges::copy(check.pod_set_updates, std::back_inserter(all));
    return all;
  }

  void amend(api::Admission amended) {
    seating_.lacking_since.reset();
    seating_.complaint.clear();
    context_.ledger.set_unhealthy_nodes(entry_, {});

    context_.ledger.amend(entry_, std::move(amended));
  }

  /// A change to a Node brings the next try at once. Room that pods have freed is found by the timer.
  void try_again_later(const std::string& why) {
    const Time since = *(seating_.lacking_since = seating_.lacking_since.value_or(context_.now));
    context_.work.wake(entry_, context_.now + std::clamp<Duration>(context_.now - since, 1s, slowest_retry));
    if (std::exchange(seating_.complaint, why) == why) return;
    context_.reporter.log(Severity::info, "waiting for nodes", entry_, {{"reason", why}});
    if (snapshot_.object != nullptr)
      context_.cache.record({entry_.key(), snapshot_.object->uid(), "SecondPassFailed", why, true});
  }

  void place_delayed() {
    if (!snapshot_.has_passed_checks(context_.catalog)) return;
    Result<api::Admission> placed = context_.ledger.engine().place_delayed(*entry_.id(), admission(), updates());
    placed ? amend(std::move(*placed)) : try_again_later(placed.error().message);
  }

  /// Gives back the places of pods that have finished for good. Says whether the assignment stays as it is.
  bool follow_need() {
    api::Admission trimmed = admission();
    Shares spare = spare_places();
    for (std::size_t index = 0; index < trimmed.pod_set_assignments.size(); ++index) {
      api::PodSetAssignment& given = trimmed.pod_set_assignments[index];
      if (!given.topology_assignment || !admission::names_hosts(*given.topology_assignment)) continue;
      const std::int64_t needed = needed_places(given);
      std::vector<admission::DomainCount> domains = admission::expand(*given.topology_assignment);
      std::int64_t places = 0;
      for (const admission::DomainCount& domain : domains) places += domain.count;
      if (places < needed) {
        context_.ledger.evict(entry_,
                              {.why = {"QuotaNeededAgain", "It runs pods again whose nodes it has given back"}});
        return false;
      }
      if (places > needed && spare[index] > 0 && drop_idle_places(domains, given.name, places - needed))
        given.topology_assignment = admission::compact(given.topology_assignment->levels, domains);
    }
    if (trimmed == admission()) {
      seating_.spare_since.reset();
      return true;
    }
    const Time due = seating_.spare_since.emplace(seating_.spare_since.value_or(context_.now)) + time_to_give_back;
    if (context_.now < due) {
      context_.work.wake(entry_, due);
      return true;
    }
    seating_.spare_since.reset();
    amend(std::move(trimmed));
    return false;
  }

  [[nodiscard]] std::int64_t needed_places(const api::PodSetAssignment& given) const {
    const auto done = std::ranges::find(entry_.reclaimable(), given.name, &api::ReclaimablePod::name);
    const auto pod_set = std::ranges::find(workload_.spec.pod_sets, given.name, &api::PodSet::name);
    if (pod_set == workload_.spec.pod_sets.end()) return 0;
    return std::min(given.count.value_or(pod_set->count),
                    pod_set->count - (done == entry_.reclaimable().end() ? 0 : done->count));
  }

  /// Says whether it has dropped any.
  bool drop_idle_places(std::vector<admission::DomainCount>& domains, const std::string& pod_set,
                        std::int64_t most) const {
    std::map<std::string_view, std::int32_t> busy;
    for (const auto& [name, pod] : pods_) {
      if (api::value_of(pod.labels, api::labels::podset) == pod_set)
        ++busy[api::value_of(pod.node_selector, api::labels::hostname)];
    }
    std::int64_t left = most;
    for (admission::DomainCount& domain : domains) {
      const auto idle = static_cast<std::int32_t>(
          domain.values.empty() ? 0 : std::clamp<std::int64_t>(domain.count - busy[domain.values.back()], 0, left));
      domain.count -= idle;
      left -= idle;
    }
    std::erase_if(domains, [](const admission::DomainCount& domain) { return domain.count == 0; });
    return left < most;
  }

  void list_hosts() {
    seating_.hosts.clear();
    for (std::size_t index = 0; index < admission().pod_set_assignments.size(); ++index) {
      const auto& given = admission().pod_set_assignments[index].topology_assignment;
      if (!given || !admission::names_hosts(*given)) continue;
      by_hostname_.insert(admission().pod_set_assignments[index].name);
      for (const admission::DomainCount& domain : admission::expand(*given)) {
        if (!domain.values.empty()) seating_.hosts[domain.values.back()][index] += domain.count;
      }
    }
    std::erase_if(seating_.visited, [&](const std::string& host) { return !seating_.hosts.contains(host); });
  }

  [[nodiscard]] Ailment ailment_of(const NodeHealth::State* node, const Shares& shares) const {
    if (node == nullptr || !node->is_ready) return Ailment::gone;
    if (!*node->is_ready) return Ailment::not_ready;
    Ailment worst = Ailment::none;
    if (!gates_.minds_taints || node->taints.empty()) return worst;
    for (const auto& [index, count] : shares) {
      worst = std::max(worst, ailment_from(node->taints, tolerations_of(context_.catalog, workload_, admission(),
                                                                        admission().pod_set_assignments[index])));
    }
    return worst;
  }

  void examine_nodes() {
    std::set<std::string_view> busy_hosts;
    std::set<std::string_view> busy_nodes;
    for (const auto& [name, pod] : pods_) {
      if (pod.is_gated || pod.is_deleting || pod.is_unscheduled()) continue;
      busy_hosts.insert(api::value_of(pod.node_selector, api::labels::hostname));
      busy_nodes.insert(pod.node_name);
    }
    Shares spare = spare_places();
    for (const auto& [host, shares] : seating_.hosts) {
      const NodeHealth::State* node = nodes_.find(host);
      const bool has_pods = busy_hosts.contains(host) || (node != nullptr && busy_nodes.contains(node->name));
      if (has_pods) seating_.visited.insert(host);
      const Ailment ailment = ailment_of(node, shares);
      if (ailment > Ailment::passing_toleration) closed_.insert(host);
      if (!has_failed(ailment, node, has_pods, seating_.visited.contains(host))) continue;
      if (has_pods || std::ranges::any_of(shares, [&](const auto& pair) { return spare[pair.first] < pair.second; })) {
        failed_.insert(host);
      } else {
        for (const auto& [index, count] : shares) spare[index] -= count;
      }
    }
    closed_.insert(failed_.begin(), failed_.end());
  }

  /// Those of pods that the job will not need again, as when an autoscaler removes a node whose pods have succeeded.
  [[nodiscard]] Shares spare_places() const {
    Shares spare;
    if (std::ranges::any_of(pods_, [](const auto& pair) { return pair.second.is_gated; })) return spare;
    for (std::size_t index = 0; index < admission().pod_set_assignments.size(); ++index) {
      const api::PodSetAssignment& given = admission().pod_set_assignments[index];
      std::int64_t places = 0;
      for (const admission::DomainCount& domain :
           admission::expand(given.topology_assignment.value_or(api::TopologyAssignment{})))
        places += domain.count;
      spare[index] = places - needed_places(given);
    }
    return spare;
  }

  /// A node that ails is given up once the workload's pods there have ended: until then they may well be working.
  bool has_failed(Ailment ailment, const NodeHealth::State* node, bool has_pods, bool had_pods) {
    switch (ailment) {
      case Ailment::none:
        return false;
      case Ailment::passing_toleration:
        return had_pods && !has_pods;  // Pods may be placed on such a node, so it counts only once they have left.
      case Ailment::taint:
        return !gates_.waits_for_pods || !has_pods;
      case Ailment::not_ready:
        if (gates_.limits_absence) {
          if (context_.now >= node->since + longest_absence) return true;
          context_.work.wake(entry_, node->since + longest_absence);
        }
        return gates_.waits_for_pods && !has_pods;
      case Ailment::gone:
        return true;
    }
    std::unreachable();
  }

  /// Says whether the assignment stays as it is for the time being.
  bool deal_with_failures() {
    if (failed_.empty()) {
      seating_.lacking_since.reset();
      seating_.complaint.clear();
      return true;
    }
    if (failed_.size() > 1 && !gates_.replaces_several)
      return evict(fmt::format("Several of its nodes failed: {}", fmt::join(failed_, ", ")));
    const Time due = *(seating_.lacking_since = seating_.lacking_since.value_or(context_.now)) + replacement_delay;
    if (context_.now < due) {
      context_.work.wake(entry_, due);
      return false;
    }
    const std::string& host = *failed_.begin();
    if (is_pinned(context_.catalog, admission()))
      return evict(fmt::format("Its node {} can no longer take its pod", host));
    Result<api::Admission> mended = context_.ledger.engine().replace_host(*entry_.id(), admission(), updates(), host);
    if (mended) {
      context_.reporter.log(Severity::info, "replaced a failed node", entry_, {{"node", host}});
      amend(std::move(*mended));
      return false;
    }
    const std::string why = fmt::format("Node {} failed, and {}", host, mended.error().message);
    if (gates_.fails_fast) return evict(why);
    try_again_later(why);
    return true;
  }

  bool evict(std::string message) {
    context_.ledger.evict(entry_, {.why = {"NodeFailures", std::move(message)}});
    return false;
  }

  void fail_stranded_pods() {
    for (const auto& [name, pod] : pods_) {
      const std::string& host = api::value_of(pod.node_selector, api::labels::hostname);
      const std::string& pod_set = api::value_of(pod.labels, api::labels::podset);
      if (!pod.is_unscheduled() || host.empty() || (seating_.hosts.contains(host) && !closed_.contains(host)) ||
          (pod_set.empty() ? by_hostname_.empty() : !by_hostname_.contains(pod_set))) {
        continue;
      }
      // Where only a node's absence counts, its pods get that long too.
      if (!gates_.waits_for_pods && seating_.hosts.contains(host) && !failed_.contains(host)) continue;
      fail_stranded(context_, pod_key(name), pod);
    }
  }

  void ungate() {
    ObjectCache& cache = context_.cache;
    for (Ungating& ungating : choose_domains(workload_, admission(), pods_, closed_)) {
      const ObjectKey key = pod_key(ungating.pod);
      if (cache.is_busy(key)) continue;
      cache.send(ungate_write(key, cache.find(key)->json(), api::scheduling_gates::topology, ungating.node_selector));
      pods_.at(ungating.pod).promised = std::move(ungating.node_selector);
    }
  }

  const TopologyContext& context_;
  const Gates& gates_;
  const NodeHealth& nodes_;
  const WorkloadSnapshot& snapshot_;
  WorkloadEntry& entry_;
  const api::Workload& workload_;
  Seating& seating_;
  PlacedPods& pods_;
  /// The pod sets that are assigned to single nodes.
  std::set<std::string> by_hostname_;
  /// Hostnames that take no more pods, and those of them that are to be replaced.
  std::set<std::string> closed_;
  std::set<std::string> failed_;
};

class Topology final : public FeatureController {
 public:
  explicit Topology(const TopologyContext& context) : context_(context), gates_(context.configuration) {}

  void notice(const ObjectKey& key) override {
    if (key.kind != &kinds::node && key.kind != &kinds::pod) return;
    if (is_on_) return take_in(key);
    // Another part may have had them watched for a long time by the time that a topology is first used.
    if (context_.cache.find(key) != nullptr) {
      unread_.insert(key);
    } else {
      unread_.erase(key);
    }
  }

  void notice(const CatalogChanges& changes) override {
    for (const std::string& name : changes.cluster_queues) {
      if (places_pods(context_.catalog.cluster_queue(name))) turn_on();
    }
  }

  void reconcile(WorkloadSnapshot& snapshot) override {
    WorkloadEntry& entry = snapshot.entry;
    if (entry.role() == Role::on_worker || !entry.keeps_quota() || !snapshot.workload ||
        !has_topology(entry.reservation()->admission)) {
      seatings_.erase(entry.key());
      if (!entry.is_evicting()) context_.ledger.set_unhealthy_nodes(entry, {});
      return;
    }
    Seating& seating = seatings_[entry.key()];
    if (seating.reserved_at != entry.reservation()->reserved_at)
      seating = {.reserved_at = entry.reservation()->reserved_at};
    if (!is_listed_) return;
    PlacedPods none;
    const auto pods = pods_.find(entry.key());
    PlacementCheck(context_, gates_, nodes_, snapshot, seating, pods != pods_.end() ? pods->second : none).run();
  }

  void step() override {
    // A workload's pods must be let go even if its queue has lost the topology since.
    if (!is_on_ && !seatings_.empty()) turn_on();
    if (!is_on_ && context_.catalog.node_fit().covers_all_flavors) watch();
    if (!context_.watches.is_listed(kinds::node) || !context_.watches.is_listed(kinds::pod) || !is_on_) return;
    const bool is_first = !std::exchange(is_listed_, true);
    if (!std::exchange(has_node_news_, false) && !is_first) return;
    const std::set<std::string> changed = nodes_.take_changed();
    for (const auto& [key, seating] : seatings_) {
      const auto is_assigned = [&](const std::string& host) { return seating.hosts.contains(host); };
      if (is_first || seating.lacking_since || std::ranges::any_of(changed, is_assigned)) context_.workloads.mark(key);
    }
    if (gates_.replaces) fail_strays(changed);
  }

 private:
  /// Pods that an earlier admission has sent to one of those nodes, while their workload waits for another.
  void fail_strays(const std::set<std::string>& hosts) {
    for (const auto& [workload, pods] : pods_) {
      const WorkloadEntry* entry = context_.workloads.find(workload);
      if (entry == nullptr || entry->phase() != Phase::waiting) continue;
      for (const auto& [name, pod] : pods) {
        const std::string& host = api::value_of(pod.node_selector, api::labels::hostname);
        if (!pod.is_unscheduled() || !hosts.contains(host)) continue;
        const NodeHealth::State* node = nodes_.find(host);
        if (node == nullptr || node->is_ready != true || ailment_from(node->taints, {}) != Ailment::none)
          fail_stranded(context_, {&kinds::pod, workload.namespace_, name}, pod);
      }
    }
  }

  [[nodiscard]] bool places_pods(const api::ClusterQueue* queue) const {
    const Catalog& catalog = context_.catalog;
    if (queue == nullptr || catalog.lacks_a_check(*queue) || catalog.federation_check(*queue) != nullptr) return false;
    return catalog.fits_nodes(queue->metadata.name) ||
           std::ranges::any_of(queue->spec.resource_groups, [&](const api::ResourceGroup& group) {
             return std::ranges::any_of(group.flavors, [&](const api::FlavorQuotas& quotas) {
               const api::ResourceFlavor* flavor = catalog.flavor(quotas.name);
               return flavor != nullptr && !flavor->spec.topology_name.empty();
             });
           });
  }

  void turn_on() {
    watch();
    // Nodes without their pods would seem empty.
    for (const api::Kind* kind : {&kinds::node, &kinds::pod}) context_.watches.hold_admission_until_listed(*kind);
  }

  void watch() {
    if (std::exchange(is_on_, true)) return;
    context_.watches.add({.kind = &kinds::node});
    context_.watches.add_other_pods();
    for (const ObjectKey& key : std::exchange(unread_, {})) {
      take_in(key);
      context_.cache.release(key);
    }
  }

  void take_in(const ObjectKey& key) {
    if (key.kind == &kinds::pod) return take_in_pod(key, read<api::Pod>(key));
    const std::optional<api::Node> node = read<api::Node>(key);
    // One that cannot be read gets no more pods, but is not taken to have failed.
    if (node || context_.cache.find(key) == nullptr) nodes_.apply(key.name, node ? &*node : nullptr);
    has_node_news_ = true;
  }

  /// Also tells the engine.
  template <class T>
  std::optional<T> read(const ObjectKey& key) {
    if (const Document* document = context_.cache.find(key)) {
      auto decoded = api::decode<T>(document->json());
      if (decoded) {
        if constexpr (std::same_as<T, api::Node>) decoded->spec.unschedulable |= context_.nodes.is_avoided(key.name);
        context_.catalog.tell_engine(*decoded);
        return std::move(*decoded);
      }
      context_.reporter.log({Severity::error,
                             "an object cannot be read",
                             {{"object", describe(key)}, {"error", describe(decoded.error())}}});
    }
    context_.catalog.forget_node_or_pod(key);
    return std::nullopt;
  }

  void take_in_pod(const ObjectKey& key, const std::optional<api::Pod>& pod) {
    std::optional<PlacedPod> before;
    std::optional<ObjectKey> former;
    if (auto known = workload_of_.extract(key)) {
      former = std::move(known.mapped());
      PlacedPods& siblings = pods_.at(*former);
      before = std::move(siblings.extract(key.name).mapped());
      if (siblings.empty()) pods_.erase(*former);
    }
    if (pod && pod->status.phase != "Succeeded" && pod->status.phase != "Failed") {
      const ObjectKey workload{&kinds::workload, key.namespace_,
                               api::value_of(pod->metadata.annotations, api::annotations::workload)};
      if (!workload.name.empty()) {
        PlacedPod& placed = pods_[workload][key.name] = placed_pod(*pod);
        workload_of_[key] = workload;
        if (before && placed.is_gated && context_.cache.is_busy(key)) placed.promised = before->promised;
        // One that waits may only have been passed over because it was being written.
        if (former == workload && before == placed && !placed.is_gated && !placed.is_unscheduled()) return;
        if (seatings_.contains(workload)) context_.workloads.mark(workload);
      }
    }
    if (former && seatings_.contains(*former)) context_.workloads.mark(*former);
  }

  TopologyContext context_;
  Gates gates_;
  bool is_on_ = false;
  bool is_listed_ = false;
  bool has_node_news_ = false;
  std::set<ObjectKey> unread_;
  NodeHealth nodes_;
  /// Both by Workload.
  std::map<ObjectKey, Seating> seatings_;
  std::map<ObjectKey, PlacedPods> pods_;
  /// By Pod.
  std::map<ObjectKey, ObjectKey> workload_of_;
};

}  // namespace

std::unique_ptr<FeatureController> make_topology_controller(const TopologyContext& context) {
  return std::make_unique<Topology>(context);
}

}  // namespace berth::control
