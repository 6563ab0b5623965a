#include "worker-agent/offers/pod_copies.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/codec.h"
#include "common/api/names.h"
#include "common/control/next_write.h"
#include "common/control/pod_runner.h"
#include "common/jobs/fields.h"
#include "common/jobs/pods.h"

namespace berth::agent::pod_copies {
namespace {

using namespace std::chrono_literals;
using control::Member;

/// No watch tells of a pod that was not created.
constexpr Duration poll_interval = 100ms;

const std::string& origin_of(const Json& pod) { return jobs::annotation(pod, api::annotations::multikueue_origin_uid); }

api::ObjectKey key_of(const Guest& guest, const Json& pod) {
  return {&api::kinds::pod, guest.job.namespace_, jobs::name_of(pod)};
}

bool is_group(const Guest& guest) { return &guest.adapter->kind() == &api::views::pod_group; }

std::string role_of(const Guest& guest, const Json& pod) { return is_group(guest) ? jobs::role_of(pod) : "main"; }

/// Those that are to be made, unless they exist.
std::vector<const Json*> missing(const control::Site& site, const Guest& guest) {
  std::vector<const Json*> pods;
  for (const Json& pod : array_at(guest.copy->object, {"pods"})) {
    const control::Document* present = site.mirror().find(key_of(guest, pod));
    if (pod.contains("spec") && (present == nullptr || origin_of(present->json()) != origin_of(pod)))
      pods.push_back(&pod);
  }
  return pods;
}

bool belongs(const api::Configuration& configuration, const Guest& guest, const Json& pod) {
  const std::string& group = jobs::group_of(pod, configuration);
  const std::string& parent = jobs::annotation(pod, jobs::pod_notes::parent);
  return jobs::namespace_of(pod) == guest.job.namespace_ && api::is_dns_subdomain(jobs::name_of(pod)) &&
         jobs::label(pod, api::labels::managed) == "true" && parent != jobs::parents::stateful_set &&
         parent != jobs::parents::leader_worker_set &&
         (is_group(guest) ? group == guest.job.name : group.empty() && jobs::name_of(pod) == guest.job.name);
}

void remove(control::Mirror& mirror, const Member& member, const Json& pod, bool is_result_needed) {
  // A pod that goes with its finalizer on would be taken for a sign that the whole copy is being deleted.
  if (member.has_finalizer && (member.deleted_at || !is_result_needed)) {
    mirror.send(control::unfinalize_write(member.key, pod, jobs::copy_finalizer));
  } else if (!member.deleted_at) {
    mirror.send(control::remove_write(member.key, pod));
  }
}

}  // namespace

Result<Json> plan(const api::Configuration& configuration, const Guest& guest, const Json& job,
                  const std::vector<api::PodSet>& pod_sets, const std::vector<jobs::PodSetGrant>& grants) {
  Json result = {{"pods", Json::array()}};
  for (std::size_t i = 0; i < pod_sets.size(); ++i) result["seats"][pod_sets[i].name] = grants[i].count;
  for (const Json& given : array_at(job, {"spec", "pods"})) {
    if (!belongs(configuration, guest, given)) return fail("the pods are not those of the job that was offered");
    if (!given.contains("spec")) {
      result["pods"].push_back(given);
      continue;
    }
    const auto pod_set = std::ranges::find(pod_sets, role_of(guest, given), &api::PodSet::name);
    const auto decoded = api::decode<api::PodTemplate>(given);
    if (pod_set == pod_sets.end() || !decoded || !jobs::fits_role(decoded->spec, pod_set->template_.spec))
      return fail(fmt::format("pod {} is not like those that were offered", jobs::name_of(given)));
    const auto additions = jobs::additions_for(*decoded, grants[static_cast<std::size_t>(pod_set - pod_sets.begin())]);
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

bool is_in_doubt(const control::Site& site, const Guest& guest) {
  return std::ranges::any_of(missing(site, guest), [&](const Json* pod) {
    return site.mirror().is_busy(key_of(guest, *pod)) && site.mirror().refusal(key_of(guest, *pod)) == nullptr;
  });
}

std::optional<control::Why> obstacle(const control::Site& site, const Guest& guest) {
  for (const Json* pod : missing(site, guest)) {
    const api::ObjectKey key = key_of(guest, *pod);
    if (const std::string* refusal = site.mirror().refusal(key); refusal != nullptr && guest.copy->may_exist)
      return control::Why{"CreateRefused", *refusal};
    if (const control::Document* other = site.mirror().find(key); other != nullptr && !jobs::is_copy(other->json()))
      return control::Why{"NameTaken", "it has an unrelated pod called " + key.name};
  }
  return std::nullopt;
}

void create(control::Site& site, Guest& guest) {
  Copy& copy = *guest.copy;
  const std::vector<const Json*> pods = missing(site, guest);
  if (pods.empty()) return;
  site.wake(*guest.entry, site.now() + poll_interval);
  std::map<std::string, std::int64_t> taken;
  for (const Member* member : site.pods().members(guest.job_key()))
    taken[member->role] += member->may_run(site.now()) ? 1 : 0;
  for (const Json* pod : pods) taken[role_of(guest, *pod)] += site.mirror().is_busy(key_of(guest, *pod)) ? 1 : 0;
  for (const Json* pod : pods) {
    const api::ObjectKey key = key_of(guest, *pod);
    const std::string role = role_of(guest, *pod);
    if (site.mirror().is_busy(key) || site.mirror().find(key) != nullptr ||
        taken[role] >= int_at(copy.object, {"seats", role}).value_or(0)) {
      continue;
    }
    Json object = *pod;
    write_placement(copy.placement, object);
    site.mirror().send(control::create_write(key, object));
    ++taken[role];
    copy.may_exist = true;
  }
}

void advance(control::Site& site, Guest& guest) {
  Copy& copy = *guest.copy;
  control::Mirror& mirror = site.mirror();
  std::set<std::string> listed;
  for (const Json& pod : array_at(copy.object, {"pods"})) listed.insert(origin_of(pod));
  Json marks;
  write_placement(copy.placement, marks);
  for (const Member* member : site.pods().members(guest.job_key())) {
    if (!member->is_copy || mirror.is_busy(member->key)) continue;
    const Json& pod = mirror.find(member->key)->json();
    if (copy.report.stage >= protocol::Stage::stopped) {
      if (copy.is_released) remove(mirror, *member, pod, true);
    } else if (copy.placement.stop) {
      if (member->may_run(site.now())) control::stop_pod(site, *member, *copy.placement.stop);
    } else if (!member->has_finalizer ||
               (is_group(guest) && !copy.object.is_null() && !listed.contains(origin_of(pod)))) {
      // It has failed, and the manager shows that, or it was deleted there.
      remove(mirror, *member, pod, false);
    } else if (jobs::annotation(pod, jobs::marks::placement) != jobs::annotation(marks, jobs::marks::placement)) {
      mirror.send(control::patch_write(member->key, pod, marks));
    }
  }
  if (!copy.placement.stop && copy.report.stage < protocol::Stage::stopped) return create(site, guest);
  if (is_in_doubt(site, guest)) site.wake(*guest.entry, site.now() + poll_interval);
}

}  // namespace berth::agent::pod_copies
