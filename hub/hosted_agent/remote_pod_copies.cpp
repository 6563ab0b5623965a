// What a hosted agent does differently for a copy that is a number of pods. `Copy::object` lists those that it is to
// have.

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/copies/remote_job_marks.h"
#include "common/jobs/fields.h"
#include "common/objects/next_write.h"
#include "hub/hosted_agent/hosted_agent.h"

namespace berth::agent {
namespace {

/// No watch tells of a pod that was not created.
constexpr Duration poll_interval = std::chrono::milliseconds(250);

}  // namespace

void HostedAgent::make_pods(RemoteJob& remote_job) {
  Copy& copy = *remote_job.copy;
  for (const Json& wanted : array_at(copy.object, {"pods"})) {
    const api::ObjectKey key{&api::kinds::pod, remote_job.job.namespace_, jobs::name_of(wanted)};
    const control::Document* present = cache_.find(key);
    const Json& shown = at(*copy.report.status, {"pods", key.name});
    const bool is_over = has_ended(shown) && string_at(shown, {"uid"}) == pods_.origin_of(wanted);
    if (copy.placement.stop || !wanted.contains("spec") || is_over || (present != nullptr && is_ours(*present)))
      continue;
    wake(remote_job, now_ + poll_interval);
    if (present != nullptr) {
      copy.placement.stop = {"NameTaken", "it has an unrelated pod called " + key.name};
      cache_.drop(key);
    } else if (const std::string* refusal = cache_.refusal(key); refusal != nullptr && copy.may_exist) {
      copy.placement.stop = {ReasonCode::create_refused, *refusal};
    } else if (!cache_.is_busy(key)) {
      Json pod = wanted;
      write_remote_job_marks({remote_job.job.name, copy.placement}, pod);
      cache_.send(control::create_write(key, pod));
      copy.may_exist = true;
    }
    if (copy.placement.stop) remember_failure(remote_job, copy.placement.stop->message);
  }
}

void HostedAgent::remove_pods(RemoteJob& remote_job, bool spares_listed) {
  std::set<std::string> listed;
  for (const Json& pod : array_at(remote_job.copy->object, {"pods"})) listed.insert(pods_.origin_of(pod));
  for (const api::ObjectKey& key : pods_.members(remote_job.job_key)) {
    const control::Document& pod = *cache_.find(key);
    if (pod.is_deleting() || cache_.is_busy(key) || (spares_listed && listed.contains(pods_.origin_of(pod.json()))))
      continue;
    cache_.send(control::remove_write(key, pod.json()));
  }
}

Json HostedAgent::status_with_pods(const RemoteJob& remote_job, const Json& job) const {
  Json status = pods_.status_of(remote_job.job_key);
  if (!is_view(*remote_job.job_key.kind)) {
    // The pods of a StatefulSet that MultiKueue made cannot be watched.
    status["active"] = status["active"] == true || int_at(job, {"status", "readyReplicas"}) > 0;
    status["ready"] = remote_job.adapter->are_pods_ready(job);
    return status;
  }
  // An eviction removes the pods that have ended too.
  if (const Json& shown = at(*remote_job.copy->report.status, {"pods"}); shown.is_object()) {
    for (const auto& item : shown.items()) {
      if (has_ended(item.value()) && !status["pods"].contains(item.key())) status["pods"][item.key()] = item.value();
    }
  }
  return status;
}

}  // namespace berth::agent
