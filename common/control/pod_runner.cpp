#include "common/control/pod_runner.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/codec.h"
#include "common/control/grants.h"
#include "common/control/next_write.h"
#include "common/control/readiness.h"
#include "common/control/site.h"
#include "common/jobs/pods.h"

namespace berth::control {
namespace {

bool is_bare(const Entry& entry) {
  return &entry.adapter->kind() == &api::views::single_pod || &entry.adapter->kind() == &api::views::pod_group;
}

Result<> ungate(Site& site, const Subject& subject, const Member& member, const api::PodSet& pod_set,
                const jobs::PodSetGrant& grant) {
  const Json& pod = site.mirror().find(member.key)->json();
  const auto decoded = api::decode<api::PodTemplate>(pod);
  if (!decoded) return fail(describe(decoded.error()));
  if (is_bare(subject.entry) && !jobs::fits_role(decoded->spec, pod_set.template_.spec))
    return fail("it requests more than its role was admitted with");
  Result<jobs::Additions> additions = jobs::additions_for(*decoded, grant);
  if (!additions) return std::unexpected(std::move(additions.error()));
  if (auto write = next_write(member.key, pod, jobs::ungated(pod, std::move(*additions)))) {
    site.mirror().send(std::move(*write),
                       {{member.key, member.uid, "Started",
                         fmt::format("Admitted by ClusterQueue {}", subject.entry.hold->admission.cluster_queue)}});
  }
  return {};
}

void start(Site& site, const Subject& subject, const std::vector<const Member*>& members) {
  Entry& entry = subject.entry;
  if (std::ranges::none_of(members, [](const Member* member) { return member->is_gated && member->is_alive(); }))
    return;
  const std::vector<api::PodSet>& pod_sets = subject.workload->spec.pod_sets;
  const auto grants =
      grants_for(site.configuration(), site.catalog(), *subject.workload, entry.hold->admission, entry.job_uid);
  if (!grants) return site.evict(entry, {.why = {"FlavorNotFound", grants.error().message}});
  const bool is_one_role = pod_sets.size() == 1 && &entry.adapter->kind() != &api::views::pod_group;
  for (std::size_t i = 0; i < pod_sets.size(); ++i) {
    const auto has_role = [&](const Member* member) { return is_one_role || member->role == pod_sets[i].name; };
    // A pod whose gate is being lifted has its place, and one that is being deleted keeps its own until it has stopped.
    const auto has_place = [&](const Member* member) {
      return has_role(member) && (member->may_run(site.now()) || (member->is_seated && member->has_succeeded()) ||
                                  (member->is_gated && member->is_seated && site.mirror().is_busy(member->key)));
    };
    const auto is_done = [&](const Member* member) { return has_place(member) && member->has_succeeded(); };
    // An admission leaves out the pods that had succeeded by then.
    auto room =
        std::min<std::int64_t>(pod_sets[i].count, (*grants)[i].count + std::ranges::count_if(members, is_done)) -
        std::ranges::count_if(members, has_place);

    for (const Member* member : members) {
      if (room <= 0) break;
      if (!has_role(member) || !member->is_gated || !member->is_seated || has_place(member)) continue;
      if (const Result<> done = ungate(site, subject, *member, pod_sets[i], (*grants)[i]); done) {
        --room;
        entry.is_occupying = true;
      } else if (&entry.adapter->kind() == &api::views::single_pod) {
        return site.finish(entry, {"FailedToStart", done.error().message});
      } else {
        site.warn(entry, "FailedToStart",
                  fmt::format("Pod {} stays gated: {}", member->key.name, done.error().message));
      }
    }
  }
}

}  // namespace

void stop_pod(Site& site, const Member& member, const Why& why) {
  if (member.deleted_at || site.mirror().is_busy(member.key)) return;
  const Json& pod = site.mirror().find(member.key)->json();
  if (member.is_killed)
    return site.mirror().send(remove_write(member.key, pod), {{member.key, member.uid, "Stopped", why.message}});
  Json status = at(pod, {"status"});
  Json conditions = array_at(status, {"conditions"});
  std::erase_if(conditions.get_ref<Json::array_t&>(),
                [](const Json& condition) { return string_at(condition, {"type"}) == jobs::termination_target; });
  conditions.push_back({{"type", jobs::termination_target},
                        {"status", "True"},
                        {"reason", why.reason},
                        {"message", why.message},
                        {"lastTransitionTime", format_time(site.now())}});
  make_at(status, {"conditions"}) = std::move(conditions);
  if (auto write = status_write(member.key, pod, status)) site.mirror().send(std::move(*write));
}

void follow_deleted_workload(Site& site, const Subject& subject) {
  const Entry& entry = subject.entry;
  if (!is_bare(entry) || entry.ending || subject.object == nullptr || !subject.object->is_deleting()) return;
  const std::vector<api::OwnerReference>& owners = subject.workload->metadata.owner_references;
  for (const Member* member : site.pods().members(entry.job_key())) {
    if (!member->is_gated || !member->is_alive() || site.mirror().is_busy(member->key) ||
        std::ranges::count(owners, member->uid, &api::OwnerReference::uid) == 0) {
      continue;
    }
    site.mirror().send(remove_write(member->key, site.mirror().find(member->key)->json()),
                       {{member->key, member->uid, "Stopped", "Its Workload was deleted"}});
  }
}

void remove_pods(Site& site, const api::ObjectKey& view, const std::string& message) {
  for (const Member* member : site.pods().members(view)) {
    if (member->deleted_at || site.mirror().is_busy(member->key)) continue;
    site.mirror().send(remove_write(member->key, site.mirror().find(member->key)->json()),
                       {{member->key, member->uid, "Deleted", message}});
  }
}

void run_pods(Site& site, Subject& subject) {
  Entry& entry = subject.entry;
  std::vector<const Member*> members = site.pods().members(entry.job_key());
  // Those of a namesake are another entry's.
  std::erase_if(members, [&](const Member* member) {
    if (&entry.adapter->kind() == &api::views::single_pod) return member->uid != entry.job_uid;
    return &entry.adapter->kind() == &api::kinds::stateful_set && member->owner_uid != entry.job_uid;
  });
  const bool was_occupying = entry.is_occupying;
  entry.is_occupying = std::ranges::any_of(members, [&](const Member* member) {
    return member->may_run(site.now()) || (was_occupying && member->is_gated && site.mirror().is_busy(member->key));
  });
  // Before the site has made up its mind about a missing job, its quota must stay where it is.
  if (subject.job == nullptr) entry.is_occupying = entry.hold && (entry.is_occupying || !entry.ending);
  if (was_occupying && !entry.is_occupying) site.mark(entry);
  note_readiness(
      site, entry,
      subject.job != nullptr ? std::optional(entry.adapter->are_pods_ready(subject.job->json())) : std::nullopt);
  if (subject.job == nullptr) return;
  const Json& job = subject.job->json();
  site.set_reclaimable(entry, entry.adapter->reclaimable(job, at(job, {"status"})));
  if (subject.may_start()) return start(site, subject, members);
  if (!subject.must_stop() || subject.job->is_deleting() || (!entry.hold && !site.queues(*entry.adapter, job))) return;
  const Why why = entry.is_evicting() ? Why{"WorkloadEvictedDueTo" + entry.hold->eviction->why.reason,
                                            entry.hold->eviction->why.message}
                                      : Why{"NotAdmitted", "It is not admitted"};
  for (const Member* member : members) {
    if (member->may_run(site.now())) stop_pod(site, *member, why);
  }
}

}  // namespace berth::control
