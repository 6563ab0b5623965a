#include "common/control/pods/pod_group.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/jobs/fields.h"
#include "common/jobs/pods.h"

namespace berth::control {
namespace {

constexpr std::size_t most_roles = 18;

}  // namespace

PodGroup::PodGroup(const std::vector<Member*>& members, const Member& first, const Json& model, bool is_group,
                   const std::map<std::string, std::int32_t>& admitted_counts)
    : is_group(is_group),
      members_(members),
      first_(first),
      model_(model),
      is_serving_(is_group && jobs::annotation(model, jobs::pod_notes::serving) == "true"),
      is_fast_(is_group && jobs::annotation(model, jobs::pod_notes::fast_admission) == "true"),
      total_(is_group ? first.total : 1) {
  const auto has_room = [&](const std::string& role) {
    const auto most = admitted_counts.find(role);
    const auto taken = roles.find(role);
    return counted_ < total_ &&
           (admitted_counts.empty() ||
            (most != admitted_counts.end() && (taken == roles.end() ? 0 : taken->second.count) < most->second));
  };
  // Pods that have run count before those that wait, and else the older pods do.
  for (const bool is_waiting : {false, true}) {
    for (Member* member : members) {
      if ((member->is_gated && member->outcome == jobs::Outcome::none) != is_waiting) continue;
      member->is_counted = (member->is_alive() || (member->has_succeeded() && !is_serving_)) &&
                           (first.is_copy || has_room(member->role));
      if (!member->is_counted) continue;
      ++counted_;
      Role& role = roles[member->role];
      ++role.count;
      // One that has been started has its flavor's selectors.
      if (role.example == nullptr || (member->is_gated && !role.example->is_gated)) role.example = member;
    }
  }
  if (roles.empty()) roles[first.role].example = &first;
  if (is_fast_ || !is_group) roles.begin()->second.count = total_;
}

std::string PodGroup::problem() const {
  if (!is_group || first_.is_copy) return {};
  if (counted_ < (is_fast_ ? 1 : total_)) return "its group has fewer pods than its total count";
  if (roles.size() > most_roles) return fmt::format("its pods have more than {} shapes", most_roles);
  if (is_fast_ && roles.size() > 1) return "fast admission needs pods that are all alike";
  for (const Member* member : members_) {
    if (!member->is_counted || (member->queue == first_.queue && member->total == first_.total)) continue;
    return fmt::format("pods {} and {} differ in their {}", first_.key.name, member->key.name,
                       member->queue != first_.queue ? "queue" : "group's total count");
  }
  return {};
}

bool PodGroup::is_cut_short() const {
  return std::ranges::any_of(members_, [](const Member* member) {
    return member->is_killed ||
           (member->is_copy && member->deleted_at && member->has_finalizer && !member->has_succeeded());
  });
}

Json PodGroup::status(Time now, bool counts_succeeded_as_ready) const {
  const bool is_active = std::ranges::any_of(members_, [&](const Member* member) { return member->may_run(now); });
  Json status = {{"active", is_active}, {"absent", counted_ < (is_fast_ ? 1 : total_)}, {"succeeded", Json::object()}};
  std::int64_t succeeded = 0;
  std::int64_t ready = 0;
  for (const Member* member : members_) {
    if (!member->is_counted) continue;
    ready += (member->has_succeeded() ? counts_succeeded_as_ready : member->is_ready) ? 1 : 0;
    if (!member->has_succeeded()) continue;
    ++succeeded;
    const std::int64_t before = int_at(status, {"succeeded", member->role}).value_or(0);
    status["succeeded"][member->role] = before + 1;
  }
  status["ready"] = ready >= (first_.is_copy ? std::ssize(members_) : total_);

  if (!is_group && first_.outcome != jobs::Outcome::none && !is_cut_short()) {
    status["outcome"] = string_at(model_, {"status", "phase"});
    status["message"] = string_at(model_, {"status", "message"});
  }
  // Only the manager has all of a copied group's pods, so only it can tell when the group has ended.
  if (!is_group || is_serving_ || first_.is_copy) return status;
  const bool has_given_up = !is_active && std::ranges::none_of(members_, &Member::is_alive) &&
                            !std::ranges::all_of(members_, &Member::is_retriable);
  // A group may well give up on some pods, such as the workers of a driver that has succeeded.
  if (succeeded >= total_ || has_given_up) {
    status["outcome"] = succeeded > 0 ? "Succeeded" : "Failed";
    status["message"] = fmt::format("{} of {} pods succeeded", succeeded, total_);
  }
  return status;
}

}  // namespace berth::control
