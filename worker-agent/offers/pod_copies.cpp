#include "worker-agent/offers/pod_copies.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/pods/pod_runner.h"
#include "common/jobs/fields.h"
#include "common/jobs/pods.h"
#include "common/objects/next_write.h"

namespace berth::agent::pod_copies {
namespace {

using namespace std::chrono_literals;
using control::Member;

/// No watch tells of a pod that was not created.
constexpr Duration poll_interval = 100ms;

const std::string& origin_of(const Json& pod) { return jobs::annotation(pod, api::annotations::multikueue_origin_uid); }

api::ObjectKey key_of(const HubJob& hub_job, const Json& pod) {
  return {&api::kinds::pod, hub_job.job.namespace_, jobs::name_of(pod)};
}

bool is_group(const HubJob& hub_job) { return &hub_job.adapter->kind() == &api::views::pod_group; }

std::string role_of(const HubJob& hub_job, const Json& pod) { return is_group(hub_job) ? jobs::role_of(pod) : "main"; }

/// Those that are to be made, unless they exist.
std::vector<const Json*> missing(const control::ClusterModel& model, const HubJob& hub_job) {
  std::vector<const Json*> pods;
  for (const Json& pod : array_at(hub_job.copy->object, {"pods"})) {
    const control::Document* present = model.cache.find(key_of(hub_job, pod));
    if (pod.contains("spec") && (present == nullptr || origin_of(present->json()) != origin_of(pod)))
      pods.push_back(&pod);
  }
  return pods;
}

bool belongs(const api::Configuration& configuration, const HubJob& hub_job, const Json& pod) {
  const std::string& group = jobs::group_of(pod, configuration);
  const std::string& parent = jobs::annotation(pod, jobs::pod_notes::parent);
  return jobs::namespace_of(pod) == hub_job.job.namespace_ && api::is_dns_subdomain(jobs::name_of(pod)) &&
         jobs::label(pod, api::labels::managed) == "true" && parent != jobs::parents::stateful_set &&
         parent != jobs::parents::leader_worker_set &&
         (is_group(hub_job) ? group == hub_job.job.name : group.empty() && jobs::name_of(pod) == hub_job.job.name);
}

void remove(control::ObjectCache& cache, const Member& member, const Json& pod, bool is_result_needed) {
  // A pod that goes with its finalizer on would be taken for a sign that the whole copy is being deleted.
  if (member.has_finalizer && (member.deleted_at || !is_result_needed)) {
    cache.send(control::unfinalize_write(member.key, pod, jobs::copy_finalizer));
  } else if (!member.deleted_at) {
    cache.send(control::remove_write(member.key, pod));
  }
}

}  // namespace

Result<Json> plan(const api::Configuration& configuration, const HubJob& hub_job, const Json& job,
                  const std::vector<api::PodSet>& pod_sets, const std::vector<jobs::PodSetInfo>& infos) {
  Json result = {{"pods", Json::array()}};
  for (std::size_t i = 0; i < pod_sets.size(); ++i) result["seats"][pod_sets[i].name] = infos[i].count;
  for (const Json& given : array_at(job, {"spec", "pods"})) {
    if (!belongs(configuration, hub_job, given)) return fail("the pods are not those of the job that was offered");
    if (!given.contains("spec")) {
      result["pods"].push_back(given);
      continue;
    }
    const auto pod_set = std::ranges::find(pod_sets, role_of(hub_job, given), &api::PodSet::name);
    const auto decoded = api::decode<api::PodTemplate>(given);
    if (pod_set == pod_sets.end() || !decoded || !jobs::fits_role(decoded->spec, pod_set->template_.spec))
      return fail(fmt::format("pod {} is not like those that were offered", jobs::name_of(given)));
    const auto additions = jobs::additions_for(*decoded, infos[static_cast<std::size_t>(pod_set - pod_sets.begin())]);
    if (!additions) return fail(fmt::format("pod {}: {}", jobs::name_of(given), additions.error().message));
    Json pod = jobs::portable_pod(given);
    make_at(pod, {"metadata", "annotations", api::annotations::multikueue_origin_uid}) = origin_of(given);
    make_at(pod, {"metadata", "labels", api::labels::multikueue_origin}) =
        jobs::label(job, api::labels::multikueue_origin);
    make_at(pod, {"metadata", "finalizers"}) = Json::array({jobs::copy_finalizer});
    additions->apply_to(pod);
    result["pods"].push_back(std::move(pod));
  }
  return result;
}

bool is_in_doubt(const control::ClusterModel& model, const HubJob& hub_job) {
  return std::ranges::any_of(missing(model, hub_job), [&](const Json* pod) {
    return model.cache.is_busy(key_of(hub_job, *pod)) && model.cache.refusal(key_of(hub_job, *pod)) == nullptr;
  });
}

std::optional<Reason> obstacle(const control::ClusterModel& model, const HubJob& hub_job) {
  for (const Json* pod : missing(model, hub_job)) {
    const api::ObjectKey key = key_of(hub_job, *pod);
    if (const std::string* refusal = model.cache.refusal(key); refusal != nullptr && hub_job.copy->may_exist)
      return Reason{ReasonCode::create_refused, *refusal};
    if (const control::Document* other = model.cache.find(key); other != nullptr && !jobs::is_copy(other->json()))
      return Reason{"NameTaken", "it has an unrelated pod called " + key.name};
  }
  return std::nullopt;
}

void create(control::ClusterModel& model, HubJob& hub_job) {
  Copy& copy = *hub_job.copy;
  const std::vector<const Json*> pods = missing(model, hub_job);
  if (pods.empty()) return;
  model.work.wake(*hub_job.entry, model.now + poll_interval);
  std::map<std::string, std::int64_t> taken;
  for (const Member* member : model.pods.members(hub_job.job_key()))
    taken[member->role] += member->may_run(model.now) ? 1 : 0;
  for (const Json* pod : pods) taken[role_of(hub_job, *pod)] += model.cache.is_busy(key_of(hub_job, *pod)) ? 1 : 0;
  for (const Json* pod : pods) {
    const api::ObjectKey key = key_of(hub_job, *pod);
    const std::string role = role_of(hub_job, *pod);
    if (model.cache.is_busy(key) || model.cache.find(key) != nullptr ||
        taken[role] >= int_at(copy.object, {"seats", role}).value_or(0)) {
      continue;
    }
    Json object = *pod;
    write_placement(copy.placement, object);
    model.cache.send(control::create_write(key, object));
    ++taken[role];
    copy.may_exist = true;
  }
}

void advance(control::ClusterModel& model, HubJob& hub_job) {
  Copy& copy = *hub_job.copy;
  control::ObjectCache& cache = model.cache;
  std::set<std::string> listed;
  for (const Json& pod : array_at(copy.object, {"pods"})) listed.insert(origin_of(pod));
  Json marks;
  write_placement(copy.placement, marks);
  for (const Member* member : model.pods.members(hub_job.job_key())) {
    if (!member->is_copy || cache.is_busy(member->key)) continue;
    const Json& pod = cache.find(member->key)->json();
    if (copy.report.stage >= protocol::Stage::stopped) {
      if (copy.is_released) remove(cache, *member, pod, true);
    } else if (copy.placement.stop) {
      if (member->may_run(model.now)) control::stop_pod(control::PodContext(model), *member, *copy.placement.stop);
    } else if (!member->has_finalizer ||
               (is_group(hub_job) && !copy.object.is_null() && !listed.contains(origin_of(pod)))) {
      // It has failed, and the manager shows that, or it was deleted there.
      remove(cache, *member, pod, false);
    } else if (jobs::annotation(pod, jobs::marks::placement) != jobs::annotation(marks, jobs::marks::placement)) {
      cache.send(control::patch_write(member->key, pod, marks));
    }
  }
  if (!copy.placement.stop && copy.report.stage < protocol::Stage::stopped) return create(model, hub_job);
  if (is_in_doubt(model, hub_job)) model.work.wake(*hub_job.entry, model.now + poll_interval);
}

}  // namespace berth::agent::pod_copies
