#include "common/control/pods/pod_runner.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/schema/codec.h"
#include "common/control/pod_sets/pod_set_info.h"
#include "common/control/pod_sets/steering.h"
#include "common/jobs/fields.h"
#include "common/jobs/pods.h"
#include "common/objects/next_write.h"

namespace berth::control {
namespace {

bool is_bare(const WorkloadEntry& entry) {
  return &entry.adapter()->kind() == &api::views::single_pod || &entry.adapter()->kind() == &api::views::pod_group;
}

Result<> ungate(const PodContext& context, const WorkloadSnapshot& snapshot, const Member& member,
                const api::PodSet& pod_set, const jobs::PodSetInfo& info) {
  const Json& pod = context.cache.find(member.key)->json();
  const auto decoded = api::decode<api::PodTemplate>(pod);
  if (!decoded) return fail(describe(decoded.error()));
  if (is_bare(snapshot.entry) && !jobs::fits_role(decoded->spec, pod_set.template_.spec))
    return fail("it requests more than its role was admitted with");
  Result<jobs::Additions> additions = jobs::additions_for(*decoded, info);
  if (!additions) return std::unexpected(std::move(additions.error()));
  if (auto write = next_write(member.key, pod, jobs::ungated(pod, std::move(*additions)))) {
    context.cache.send(
        std::move(*write),
        {{member.key, member.uid, "Started",
          fmt::format("Admitted by ClusterQueue {}", snapshot.entry.reservation()->admission.cluster_queue)}});
  }
  return {};
}

void start(const PodContext& context, const WorkloadSnapshot& snapshot, const std::vector<const Member*>& members) {
  WorkloadEntry& entry = snapshot.entry;
  if (std::ranges::none_of(members, [](const Member* member) { return member->is_gated && member->is_alive(); }))
    return;
  const std::vector<api::PodSet>& pod_sets = snapshot.workload->spec.pod_sets;
  const auto infos = pod_set_infos(context.configuration, context.catalog, *snapshot.workload,
                                   steered_part(context.catalog, entry.reservation()->admission, *entry.adapter(),
                                                snapshot.job->json(), entry.role()),
                                   entry.job_uid());
  if (!infos) return context.ledger.evict(entry, {.why = {"FlavorNotFound", infos.error().message}});
  const bool is_one_role = pod_sets.size() == 1 && &entry.adapter()->kind() != &api::views::pod_group;
  for (std::size_t i = 0; i < pod_sets.size(); ++i) {
    const auto has_role = [&](const Member* member) { return is_one_role || member->role == pod_sets[i].name; };
    // A pod whose gate is being lifted has its place, and one that is being deleted keeps its own until it has stopped.
    const auto has_place = [&](const Member* member) {
      return has_role(member) && (member->may_run(context.now) || (member->is_counted && member->has_succeeded()) ||
                                  (member->is_gated && member->is_counted && context.cache.is_busy(member->key)));
    };
    const auto is_done = [&](const Member* member) { return has_place(member) && member->has_succeeded(); };
    // An admission leaves out the pods that had succeeded by then.
    auto room = std::min<std::int64_t>(pod_sets[i].count, (*infos)[i].count + std::ranges::count_if(members, is_done)) -
                std::ranges::count_if(members, has_place);

    for (const Member* member : members) {
      if (room <= 0) break;
      if (!has_role(member) || !member->is_gated || !member->is_counted || has_place(member)) continue;
      if (const Result<> done = ungate(context, snapshot, *member, pod_sets[i], (*infos)[i]); done) {
        --room;
        context.ledger.set_occupying(entry, true);
      } else if (&entry.adapter()->kind() == &api::views::single_pod) {
        return context.ledger.finish(entry, {"FailedToStart", done.error().message});
      } else {
        context.reporter.warn(entry, "FailedToStart",
                              fmt::format("Pod {} stays gated: {}", member->key.name, done.error().message));
      }
    }
  }
}

}  // namespace

void stop_pod(const PodContext& context, const Member& member, const Reason& why) {
  if (member.deleted_at || context.cache.is_busy(member.key)) return;
  const Json& pod = context.cache.find(member.key)->json();
  if (member.is_killed)
    return context.cache.send(remove_write(member.key, pod), {{member.key, member.uid, "Stopped", why.message}});
  Json status = at(pod, {"status"});
  Json conditions = array_at(status, {"conditions"});
  std::erase_if(items_of(conditions),
                [](const Json& condition) { return string_at(condition, {"type"}) == jobs::termination_target; });
  conditions.push_back({{"type", jobs::termination_target},
                        {"status", "True"},
                        {"reason", why.reason},
                        {"message", why.message},
                        {"lastTransitionTime", format_time(context.now)}});
  make_at(status, {"conditions"}) = std::move(conditions);
  if (auto write = status_write(member.key, pod, status)) context.cache.send(std::move(*write));
}

void follow_deleted_workload(const PodContext& context, const WorkloadSnapshot& snapshot) {
  const WorkloadEntry& entry = snapshot.entry;
  if (!is_bare(entry) || entry.ending() || snapshot.object == nullptr || !snapshot.object->is_deleting()) return;
  const std::vector<api::OwnerReference>& owners = snapshot.workload->metadata.owner_references;
  for (const Member* member : context.pods.members(entry.job_key())) {
    if (!member->is_gated || !member->is_alive() || context.cache.is_busy(member->key) ||
        std::ranges::count(owners, member->uid, &api::OwnerReference::uid) == 0) {
      continue;
    }
    context.cache.send(remove_write(member->key, context.cache.find(member->key)->json()),
                       {{member->key, member->uid, "Stopped", "Its Workload was deleted"}});
  }
}

void fail_gated_pods(const PodContext& context, const WorkloadEntry& entry, const Reason& why) {
  for (const Member* member : context.pods.members(entry.job_key())) {
    if (!member->is_gated || !member->is_alive() || !member->is_counted || context.cache.is_busy(member->key)) continue;
    const Json& pod = context.cache.find(member->key)->json();
    if (!jobs::annotation(pod, jobs::pod_notes::parent).empty()) continue;
    Json status = at(pod, {"status"});
    make_at(status, {"phase"}) = "Failed";
    status["reason"] = why.reason;
    status["message"] = why.message;
    if (auto write = status_write(member->key, pod, status)) context.cache.send(std::move(*write));
  }
}

void remove_pods(const PodContext& context, const api::ObjectKey& view, const std::string& message) {
  for (const Member* member : context.pods.members(view)) {
    if (member->deleted_at || context.cache.is_busy(member->key)) continue;
    context.cache.send(remove_write(member->key, context.cache.find(member->key)->json()),
                       {{member->key, member->uid, "Deleted", message}});
  }
}

void run_pods(const PodContext& context, WorkloadSnapshot& snapshot, bool has_live) {
  WorkloadEntry& entry = snapshot.entry;
  std::vector<const Member*> members = context.pods.members(entry.job_key());
  // Those of a namesake are another entry's.
  std::erase_if(members, [&](const Member* member) {
    if (&entry.adapter()->kind() == &api::views::single_pod) return member->uid != entry.job_uid();
    return &entry.adapter()->kind() == &api::kinds::stateful_set && member->owner_uid != entry.job_uid();
  });
  const bool was_occupying = entry.is_occupying();
  bool is_occupying = (has_live && entry.reservation()) || std::ranges::any_of(members, [&](const Member* member) {
                        return member->may_run(context.now) ||
                               (was_occupying && member->is_gated && context.cache.is_busy(member->key));
                      });
  // Before the controller has made up its mind about a missing job, its quota must stay where it is.
  if (snapshot.job == nullptr) is_occupying = entry.reservation() && (is_occupying || !entry.ending());
  context.ledger.set_occupying(entry, is_occupying);
  if (was_occupying && !is_occupying) context.work.mark(entry);
  context.ledger.note_readiness(entry, snapshot.job != nullptr
                                           ? std::optional(entry.adapter()->are_pods_ready(snapshot.job->json()))
                                           : std::nullopt);
  if (snapshot.job == nullptr) return;
  const Json& job = snapshot.job->json();
  context.ledger.set_reclaimable(entry, entry.adapter()->reclaimable(job, at(job, {"status"})));
  if (snapshot.may_start()) return start(context, snapshot, members);
  if (!snapshot.must_stop() || snapshot.job->is_deleting() ||
      (!entry.reservation() && !context.kinds.is_queued(*entry.adapter(), job)))
    return;
  const Reason why = entry.is_evicting() ? Reason{"WorkloadEvictedDueTo" + entry.reservation()->eviction->why.reason,
                                                  entry.reservation()->eviction->why.message}
                                         : Reason{"NotAdmitted", "It is not admitted"};
  for (const Member* member : members) {
    if (member->may_run(context.now)) stop_pod(context, *member, why);
  }
}

}  // namespace berth::control
