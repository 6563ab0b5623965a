#include "hub/hosted_agent/hosted_agent.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/control/lifecycle/inheritance.h"
#include "common/control/lifecycle/prebuilt.h"
#include "common/copies/remote_job_marks.h"
#include "common/copies/reports.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/objects/next_write.h"

namespace berth::agent {
namespace {

using control::Document;
namespace kinds = api::kinds;

bool is_queue(const api::ObjectKey& key) {
  return key.kind == &kinds::cluster_queue || key.kind == &kinds::local_queue;
}

}  // namespace

HostedAgent::HostedAgent(const control::ClusterModel& manager, HostedAgentSettings settings)
    : manager_(manager),
      settings_(std::move(settings)),
      uplink_({.release = settings_.release, .instance = settings_.instance, .resumes = settings_.is_on_manager()}),
      lookups_({cache_, [this] { return now_; }, [this](const api::ObjectKey& asker) { mark(asker); },
                [](const api::Kind&) { return false; }}) {
  const std::string ours =
      fmt::format("{}={}", api::labels::multikueue_origin, manager.configuration.multi_kueue.origin);
  watches_ = {{.kind = &kinds::workload, .label_selector = ours},
              {.kind = &kinds::cluster_queue},
              {.kind = &kinds::local_queue}};
  for (const control::Watch& watch : manager.watches.all()) {
    if (is_remote_job_kind(manager.kinds.adapter_for(watch.kind)))
      watches_.push_back({.kind = watch.kind, .label_selector = ours});
  }
  const auto may_own_claims = [](const control::Watch& watch) {
    return !watch.label_selector.empty() && watch.kind != &kinds::job && watch.kind != &kinds::workload;
  };
  if (std::ranges::any_of(watches_, may_own_claims)) watches_.push_back({.kind = &kinds::volume_claim});
  watches_.push_back({.kind = &kinds::pod, .label_selector = ours});
  for (const control::Watch& watch : watches_) unlisted_.insert(watch.kind);
}

void HostedAgent::on(const control::Change& change) {
  const api::Kind* kind = change.key.kind;
  census_.on(change);
  if (kind == &kinds::volume_claim) return claims_.on(change);
  if (kind == &kinds::event || kind == &kinds::node) return;
  if (change.is_removal) note_last_state(change.key, *change.object);
  cache_.on(change);
}

void HostedAgent::note_last_state(const api::ObjectKey& key, const Json& job) {
  for (auto it = names_.lower_bound({key, {}}); it != names_.end() && it->first == key; ++it) {
    RemoteJob& remote_job = remote_jobs_.at(it->second);
    const Json& status = at(job, {"status"});
    if (!remote_job.copy || remote_job.copy->uid != string_at(job, {"metadata", "uid"}) ||
        remote_job.adapter->progress(status).outcome == jobs::Outcome::none)
      continue;
    observe(*remote_job.copy, {.adapter = *remote_job.adapter,
                               .job = job,
                               .status = status,
                               .has_live_pods = census_.has_live(remote_job.pods_id)});
  }
}

void HostedAgent::on(const control::Listed& listed) {
  census_.on(listed);
  unlisted_.erase(listed.kind);
  if (listed.is_missing) {
    missing_.insert(listed.kind);
  } else {
    missing_.erase(listed.kind);
  }
  for (const auto& [uid, remote_job] : remote_jobs_) dirty_.insert(uid);
}

void HostedAgent::received(std::string_view frame, Time now) {
  std::ranges::move(uplink_.receive(frame, now), std::back_inserter(inbox_));
}

Effects HostedAgent::step(Time now) {
  now_ = now;
  if (!unlisted_.empty() || (has_begun_ && !uplink_.is_open())) {
    effects_.closing = uplink_.take_closing();
    return std::exchange(effects_, {});
  }
  const std::vector<api::ObjectKey> changed = cache_.take_changed(now);
  for (const api::ObjectKey& key : census_.take_changed(now)) mark(key);
  for (const api::ObjectKey& key : changed) notice(key);
  for (const api::ObjectKey& key : pods_.refresh()) notice(key);
  lookups_.sweep();
  if (!std::exchange(has_begun_, true)) begin(changed);
  for (protocol::ToAgent& message : std::exchange(inbox_, {})) handle(std::move(message));
  for (JobUid& uid : alarms_.take_due(now)) dirty_.insert(std::move(uid));
  // With something wrong, what the lists show cannot be acted on.
  while (!effects_.closing && !dirty_.empty()) {
    if (const auto it = remote_jobs_.find(dirty_.extract(dirty_.begin()).value()); it != remote_jobs_.end())
      reconcile(it->second);
  }
  if (effects_.closing) {
    uplink_.close(std::nullopt);
    return std::exchange(effects_, {});
  }
  for (const api::ObjectKey& key : std::exchange(maybe_unused_, {})) delete_if_unused(key);
  if (!census_.nodes().take_changed().empty()) uplink_.send(protocol::AvoidedNodes{census_.nodes().avoided()});
  effects_.ending_pods = census_.take_ending_pods();
  queues_.report(uplink_);

  for (const std::optional<Time> due : {uplink_.tick(now), alarms_.next(), lookups_.next_wake(), census_.next_wake()}) {
    if (due) effects_.wake_by(*due);
  }
  effects_.frames = uplink_.take_frames();
  effects_.closing = uplink_.take_closing();
  cache_.drain(effects_, now);
  return std::exchange(effects_, {});
}

void HostedAgent::begin(const std::vector<api::ObjectKey>& objects) {
  if (missing_.contains(&kinds::workload))
    effects_.closing =
        "its Workloads cannot be listed: Kueue is not installed there, or the credentials lack the right";
  // A hello says that the cluster holds nothing else, and the hub would run whatever it leaves out a second time.
  for (const api::ObjectKey& key : objects) {
    const Document* workload = key.kind == &kinds::workload ? cache_.find(key) : nullptr;
    if (workload == nullptr || !jobs::true_condition(at(workload->json(), {"status"}), "Finished").is_null()) continue;
    for (const Json& owner : array_at(workload->json(), {"metadata", "ownerReferences"})) {
      const api::Kind* kind = api::find_kind(string_at(owner, {"apiVersion"}), string_at(owner, {"kind"}));
      if (!missing_.contains(kind)) continue;
      effects_.closing =
          fmt::format("it runs {} {}/{} for this manager, and the credentials lack the right to list that kind",
                      string_at(owner, {"kind"}), key.namespace_, string_at(owner, {"name"}));
    }
  }
  if (effects_.closing) return;
  // Each is to be reported as it stands, so it is looked at before the link opens.
  for (auto it = remote_jobs_.begin(); it != remote_jobs_.end();) reconcile((it++)->second);
  uplink_.open("", now_);
  for (auto& [uid, remote_job] : remote_jobs_) send_introduction(uplink_, *remote_job.copy);
  uplink_.send(protocol::Synced{});
}

bool HostedAgent::is_ours(const Document& object) const {
  return jobs::label(object.json(), api::labels::multikueue_origin) == manager_.configuration.multi_kueue.origin;
}

void HostedAgent::notice(const api::ObjectKey& key) {
  if (is_queue(key)) {
    const Document* object = cache_.find(key);
    if (queues_.notice(key, object != nullptr ? &object->json() : nullptr)) {
      for (const auto& [uid, remote_job] : remote_jobs_) {
        if (remote_job.offer) dirty_.insert(uid);
      }
    }
  } else if (key.kind == &kinds::workload) {
    maybe_unused_.insert(key);
  } else if (key.kind == &kinds::pod) {
    pods_.notice(key);
  } else if (manager_.kinds.adapter_for(key.kind) != nullptr) {
    take_up_copy(key);
  } else {
    lookups_.notice(key);
  }
  mark(key);
  cache_.release(key);
}

void HostedAgent::mark(const api::ObjectKey& key) {
  for (auto it = names_.lower_bound({key, {}}); it != names_.end() && it->first == key; ++it) dirty_.insert(it->second);
}

std::optional<RemoteJobMarks> HostedAgent::marks_of(const api::ObjectKey& key, const Json& job,
                                                    const api::ObjectKey& workload_key) {
  if (std::optional<RemoteJobMarks> marks = read_remote_job_marks(job); marks || settings_.is_on_manager())
    return marks;
  // berth-agent made it. It can be followed from here, if not stopped.
  if (Result<Placement> placement = read_placement(job)) return RemoteJobMarks{key.name, std::move(*placement)};
  const Document* workload = cache_.find(workload_key);
  const Json& shown = workload != nullptr ? workload->json() : Json::object();
  if (std::optional<RemoteJobMarks> marks = read_remote_job_marks(shown)) return marks;
  // MultiKueue made it, on a Workload of the same name as the manager's.
  const control::WorkloadEntry* entry = manager_.workloads.find(workload_key);
  if (entry == nullptr || entry->adapter() == nullptr || entry->job_key() != key) return std::nullopt;
  const api::Workload queued = api::decode<api::Workload>(shown).value_or(api::Workload{});
  return RemoteJobMarks{key.name,
                        {.uid = entry->job_uid(),
                         .attempt = protocol::Attempt::parse(control::inherited_attempt(settings_.cluster)),
                         .priority = queued.spec.priority.value_or(0),
                         .queued_at = queued.metadata.creation_timestamp,
                         .admission = queued.status.admission.value_or(api::Admission{}),
                         .admitted_at = parse_time(string_at(job, {"metadata", "creationTimestamp"})).value_or(now_)}};
}

void HostedAgent::take_up_copy(const api::ObjectKey& key) {
  const Document* object = cache_.find(key);
  if (object == nullptr || !is_ours(*object) || !jobs::controller_of(object->json()).is_null() ||
      !is_remote_job_kind(manager_.kinds.adapter_for(key.kind)))
    return;
  for (auto it = names_.lower_bound({key, {}}); it != names_.end() && it->first == key; ++it) {
    if (remote_jobs_.at(it->second).copy) return;
  }
  const Json& job = object->json();
  api::ObjectKey workload_key{&kinds::workload, key.namespace_, control::prebuilt_name(job)};
  std::optional<RemoteJobMarks> marks = marks_of(key, job, workload_key);
  if (!marks) return;
  if (workload_key.name.empty()) workload_key.name = jobs::workload_name(*key.kind, key.name, marks->placement.uid);
  // Whoever may create a job there may write its annotations, so they are believed of their own namespace only.
  const JobUid& uid = marks->placement.uid;
  const control::WorkloadEntry* orphaned =
      manager_.workloads.find({&kinds::workload, key.namespace_, jobs::workload_name(*key.kind, marks->job_name, uid)});
  const bool is_known = manager_.workloads.find_job({key.kind, key.namespace_, marks->job_name}, uid) != nullptr ||
                        (orphaned != nullptr && orphaned->job_uid() == uid);
  RemoteJob& remote_job =
      remote_job_for({key.kind->api_version(), std::string(key.kind->name), key.namespace_, marks->job_name,
                      is_known ? uid : JobUid(fmt::format("unknown-{}-{}", key.namespace_, object->uid()))});
  if (remote_job.copy) return;
  if (remote_job.workload_key.name.empty()) {
    remote_job.workload_key = workload_key;
    remote_job.job_key = key;
    index_names(remote_job);
  }
  if (remote_job.job_key != key) return;
  remote_job.copy = found_copy(remote_job.job, std::move(marks->placement), object->uid(), protocol::Stage::starting);
  dirty_.insert(remote_job.job.uid);
}

RemoteJob& HostedAgent::remote_job_for(const protocol::JobRef& job) {
  const auto [it, is_new] = remote_jobs_.try_emplace(job.uid);
  if (!is_new) return it->second;
  it->second.job = job;
  const jobs::Adapter* adapter = manager_.kinds.adapter_for(api::find_kind(job.api_version, job.kind));
  if (is_remote_job_kind(adapter)) it->second.adapter = adapter;
  return it->second;
}

void HostedAgent::index_names(RemoteJob& remote_job) {
  names_.emplace(remote_job.workload_key, remote_job.job.uid);
  names_.emplace(remote_job.job_key, remote_job.job.uid);
}

void HostedAgent::handle(protocol::ToAgent message) {
  if (auto* offer = std::get_if<protocol::Offer>(&message)) {
    RemoteJob& remote_job = remote_job_for(offer->job);
    const protocol::JobRef& job = remote_job.job;
    const control::WorkloadEntry* entry =
        remote_job.adapter != nullptr
            ? manager_.workloads.find_job({&remote_job.adapter->kind(), job.namespace_, job.name}, job.uid)
            : nullptr;
    if (entry != nullptr && remote_job.workload_key.name.empty()) {
      choose_names(remote_job, entry->key().name, settings_);
      index_names(remote_job);
    }
    renew(remote_job.offer, std::move(*offer), now_);
    dirty_.insert(job.uid);
  } else if (const auto* withdraw = std::get_if<protocol::Withdraw>(&message)) {
    if (const auto it = remote_jobs_.find(withdraw->uid); it != remote_jobs_.end()) it->second.offer.reset();
    dirty_.insert(withdraw->uid);
  } else if (auto* order = std::get_if<protocol::Start>(&message)) {
    RemoteJob& remote_job = remote_job_for(order->job);
    dirty_.insert(order->job.uid);
    start(remote_job, std::move(*order));
  } else if (const auto* stop = std::get_if<protocol::Stop>(&message)) {
    if (agent::handle(*stop, copy_of(stop->uid), uplink_)) dirty_.insert(stop->uid);
  } else if (const auto* release = std::get_if<protocol::Release>(&message)) {
    if (agent::handle(*release, copy_of(release->uid), uplink_)) dirty_.insert(release->uid);
  } else if (const auto* clear = std::get_if<protocol::ClearNode>(&message)) {
    census_.nodes().clear(clear->name);
  }
}

void HostedAgent::reconcile(RemoteJob& remote_job) {
  if (remote_job.copy) reconcile_copy(remote_job);
  if (remote_job.offer) reconcile_offer(remote_job);
  if (remote_job.copy || remote_job.offer) return;
  if (!remote_job.workload_key.name.empty()) {
    maybe_unused_.insert(remote_job.workload_key);
    names_.erase({remote_job.workload_key, remote_job.job.uid});
    names_.erase({remote_job.job_key, remote_job.job.uid});
  }
  alarms_.cancel(remote_job.job.uid);
  remote_jobs_.erase(remote_jobs_.find(remote_job.job.uid));
}

void HostedAgent::delete_if_unused(const api::ObjectKey& key) {
  const Document* workload = cache_.find(key);
  if (workload == nullptr || workload->is_deleting() || cache_.is_busy(key)) return;
  // It was read after a create had found its name taken.
  if (!is_ours(*workload)) return cache_.drop(key);
  for (auto it = names_.lower_bound({key, {}}); it != names_.end() && it->first == key; ++it) {
    if (const RemoteJob& remote_job = remote_jobs_.at(it->second); remote_job.queued || remote_job.copy) return;
  }
  // One that a job has made its own goes with that job.
  if (array_at(workload->json(), {"metadata", "ownerReferences"}).empty())
    cache_.send(control::remove_write(key, workload->json()));
}

Copy* HostedAgent::copy_of(const JobUid& uid) {
  const auto it = remote_jobs_.find(uid);
  return it != remote_jobs_.end() && it->second.copy ? &*it->second.copy : nullptr;
}

const RemoteJob* HostedAgent::job_with_copy(const JobUid& uid) const {
  const auto it = remote_jobs_.find(uid);
  return it != remote_jobs_.end() && it->second.copy ? &it->second : nullptr;
}

std::string HostedAgent::pod_label_of(const RemoteJob& remote_job) const {
  // Where Berth has started the copy, it has named that.
  if (const auto& pods = pods_.members(remote_job.job_key); !pods.empty())
    return jobs::label(cache_.find(*pods.begin())->json(), api::labels::job);
  const Document* job = cache_.find(remote_job.job_key);
  if (job != nullptr && jobs::has_undo(job->json()) && !jobs::is_copy(job->json())) return job->uid();
  return remote_job.pods_id.second.empty() ? std::string(remote_job.job.uid) : remote_job.pods_id.second;
}

void HostedAgent::take_evidence(const JobUid& uid, const protocol::Attempt& attempt, Json evidence) {
  if (accept_evidence(copy_of(uid), attempt, std::move(evidence))) dirty_.insert(uid);
}

}  // namespace berth::agent
