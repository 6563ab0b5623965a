#include "worker-agent/envoy/envoy.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/codec.h"
#include "common/api/names.h"
#include "common/control/inheritance.h"
#include "common/control/next_write.h"
#include "common/control/prebuilt.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "worker-agent/offers/errand_marks.h"
#include "worker-agent/offers/reports.h"

namespace berth::agent {
namespace {

using control::Document;
namespace kinds = api::kinds;

constexpr Duration failure_memory = std::chrono::seconds(30);

bool is_queue(const api::ObjectKey& key) {
  return key.kind == &kinds::cluster_queue || key.kind == &kinds::local_queue;
}

}  // namespace

Envoy::Envoy(control::Site& manager, EnvoySettings settings)
    : manager_(manager),
      settings_(std::move(settings)),
      uplink_({.release = settings_.release, .instance = settings_.instance}),
      lookups_({mirror_, [this] { return now_; }, [this](const api::ObjectKey& asker) { mark(asker); },
                [](const api::Kind&) { return false; }}) {
  const std::string ours =
      fmt::format("{}={}", api::labels::multikueue_origin, manager.configuration().multi_kueue.origin);
  watches_ = {{.kind = &kinds::workload, .label_selector = ours},
              {.kind = &kinds::cluster_queue},
              {.kind = &kinds::local_queue}};
  for (const control::Watch& watch : manager.watches()) {
    if (is_errand_kind(manager.adapter_for(watch.kind == &kinds::pod ? &api::views::single_pod : watch.kind)))
      watches_.push_back({.kind = watch.kind, .label_selector = ours});
  }
  for (const control::Watch& watch : watches_) unlisted_.insert(watch.kind);
}

void Envoy::on(const control::Listed& listed) {
  unlisted_.erase(listed.kind);
  if (listed.is_missing) {
    missing_.insert(listed.kind);
  } else {
    missing_.erase(listed.kind);
  }
  for (const auto& [uid, errand] : errands_) dirty_.insert(uid);
}

void Envoy::received(std::string_view frame, Time now) {
  std::ranges::move(uplink_.hear(frame, now), std::back_inserter(inbox_));
}

Effects Envoy::step(Time now) {
  now_ = now;
  if (!unlisted_.empty() || (has_begun_ && !uplink_.is_open())) {
    effects_.closing = uplink_.take_closing();
    return std::exchange(effects_, {});
  }
  const std::vector<api::ObjectKey> changed = mirror_.take_changed(now);
  for (const api::ObjectKey& key : changed) notice(key);
  for (const api::ObjectKey& key : pods_.refresh()) notice(key);
  lookups_.sweep();
  if (!std::exchange(has_begun_, true)) begin(changed);
  for (protocol::ToAgent& message : std::exchange(inbox_, {})) obey(std::move(message));
  for (std::string& uid : alarms_.take_due(now)) dirty_.insert(std::move(uid));
  // With something wrong, what the lists show cannot be acted on.
  while (!effects_.closing && !dirty_.empty()) {
    if (const auto it = errands_.find(dirty_.extract(dirty_.begin()).value()); it != errands_.end()) drive(it->second);
  }
  if (effects_.closing) {
    uplink_.close(std::nullopt);
    return std::exchange(effects_, {});
  }
  for (const api::ObjectKey& key : std::exchange(untidy_, {})) tidy(key);
  queues_.report(uplink_);

  for (const std::optional<Time> due : {uplink_.tick(now), alarms_.next(), lookups_.next_wake()}) {
    if (due) effects_.wake_by(*due);
  }
  effects_.frames = uplink_.take_frames();
  effects_.closing = uplink_.take_closing();
  mirror_.drain(effects_, now);
  return std::exchange(effects_, {});
}

void Envoy::begin(const std::vector<api::ObjectKey>& objects) {
  if (missing_.contains(&kinds::workload))
    effects_.closing =
        "its Workloads cannot be listed: Kueue is not installed there, or the credentials lack the right";
  // A hello says that the cluster holds nothing else, and the hub would run whatever it leaves out a second time.
  for (const api::ObjectKey& key : objects) {
    const Document* workload = key.kind == &kinds::workload ? mirror_.find(key) : nullptr;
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
  for (auto it = errands_.begin(); it != errands_.end();) drive((it++)->second);
  uplink_.open("", now_);
  for (auto& [uid, errand] : errands_) send_introduction(uplink_, *errand.copy);
  uplink_.say(protocol::Synced{});
}

bool Envoy::is_ours(const Document& object) const {
  return jobs::label(object.json(), api::labels::multikueue_origin) == manager_.configuration().multi_kueue.origin;
}

void Envoy::notice(const api::ObjectKey& key) {
  if (is_queue(key)) {
    const Document* object = mirror_.find(key);
    if (queues_.notice(key, object != nullptr ? &object->json() : nullptr)) {
      for (const auto& [uid, errand] : errands_) {
        if (errand.offer) dirty_.insert(uid);
      }
    }
  } else if (key.kind == &kinds::workload) {
    untidy_.insert(key);
  } else if (key.kind == &kinds::pod) {
    pods_.notice(key);
  } else if (manager_.adapter_for(key.kind) != nullptr) {
    take_up_copy(key);
  } else {
    lookups_.notice(key);
  }
  mark(key);
  mirror_.set_aside(key);
}

void Envoy::mark(const api::ObjectKey& key) {
  for (auto it = names_.lower_bound({key, ""}); it != names_.end() && it->first == key; ++it) dirty_.insert(it->second);
}

std::optional<ErrandMarks> Envoy::marks_of(const api::ObjectKey& key, const Json& job,
                                           const api::ObjectKey& workload_key) {
  if (std::optional<ErrandMarks> marks = read_errand_marks(job); marks || settings_.is_on_manager()) return marks;
  // berth-agent made it. It can be followed from here, if not stopped.
  if (Result<Placement> placement = read_placement(job)) return ErrandMarks{key.name, std::move(*placement)};
  const Document* workload = mirror_.find(workload_key);
  const Json& shown = workload != nullptr ? workload->json() : Json::object();
  if (std::optional<ErrandMarks> marks = read_errand_marks(shown)) return marks;
  // MultiKueue made it, on a Workload of the same name as the manager's.
  const control::Entry* entry = manager_.find(workload_key);
  if (entry == nullptr || entry->adapter == nullptr || entry->job_key() != key) return std::nullopt;
  const api::Workload queued = api::decode<api::Workload>(shown).value_or(api::Workload{});
  return ErrandMarks{key.name,
                     {.uid = entry->job_uid,
                      .attempt = protocol::Attempt::parse(control::inherited_attempt(settings_.cluster)),
                      .priority = queued.spec.priority.value_or(0),
                      .queued_at = queued.metadata.creation_timestamp,
                      .admission = queued.status.admission.value_or(api::Admission{}),
                      .admitted_at = parse_time(string_at(job, {"metadata", "creationTimestamp"})).value_or(now_)}};
}

void Envoy::take_up_copy(const api::ObjectKey& key) {
  const Document* object = mirror_.find(key);
  if (object == nullptr || !is_ours(*object) || !jobs::controller_of(object->json()).is_null() ||
      !is_errand_kind(manager_.adapter_for(key.kind)))
    return;
  for (auto it = names_.lower_bound({key, ""}); it != names_.end() && it->first == key; ++it) {
    if (errands_.at(it->second).copy) return;
  }
  const Json& job = object->json();
  api::ObjectKey workload_key{&kinds::workload, key.namespace_, control::prebuilt_name(job)};
  std::optional<ErrandMarks> marks = marks_of(key, job, workload_key);
  if (!marks) return;
  if (workload_key.name.empty()) workload_key.name = jobs::workload_name(*key.kind, key.name, marks->placement.uid);
  // Whoever may create a job there may write its annotations, so they are believed of their own namespace only.
  const std::string& uid = marks->placement.uid;
  const control::Entry* orphaned =
      manager_.find({&kinds::workload, key.namespace_, jobs::workload_name(*key.kind, marks->job_name, uid)});
  const bool is_known = manager_.find_job({key.kind, key.namespace_, marks->job_name}, uid) != nullptr ||
                        (orphaned != nullptr && orphaned->job_uid == uid);
  Errand& errand = errand_for({key.kind->api_version(), std::string(key.kind->name), key.namespace_, marks->job_name,
                               is_known ? uid : fmt::format("unknown-{}-{}", key.namespace_, object->uid())});
  if (errand.copy) return;
  if (errand.workload_key.name.empty()) {
    errand.workload_key = workload_key;
    errand.job_key = key;
    file(errand);
  }
  if (errand.job_key != key) return;
  const protocol::Report report{
      .job = errand.job, .attempt = marks->placement.attempt, .stage = protocol::Stage::starting};
  errand.copy = {.placement = std::move(marks->placement), .may_exist = true, .uid = object->uid(), .report = report};
  dirty_.insert(errand.job.uid);
}

Errand& Envoy::errand_for(const protocol::JobRef& job) {
  const auto [it, is_new] = errands_.try_emplace(job.uid);
  if (!is_new) return it->second;
  it->second.job = job;
  const jobs::Adapter* adapter = manager_.adapter_for(api::find_kind(job.api_version, job.kind));
  if (is_errand_kind(adapter)) it->second.adapter = adapter;
  return it->second;
}

void Envoy::file(Errand& errand) {
  names_.emplace(errand.workload_key, errand.job.uid);
  names_.emplace(errand.job_key, errand.job.uid);
}

void Envoy::obey(protocol::ToAgent message) {
  const auto holder = [&](const std::string& uid, const protocol::Attempt& attempt) -> Copy* {
    const auto it = errands_.find(uid);
    dirty_.insert(uid);
    if (it != errands_.end() && it->second.copy && it->second.copy->placement.attempt == attempt)
      return &*it->second.copy;
    uplink_.say(protocol::Report{.job = {.uid = uid}, .attempt = attempt, .stage = protocol::Stage::gone});
    return nullptr;
  };
  if (auto* offer = std::get_if<protocol::Offer>(&message)) {
    Errand& errand = errand_for(offer->job);
    const protocol::JobRef& job = errand.job;
    const control::Entry* entry = errand.adapter != nullptr
                                      ? manager_.find_job({&errand.adapter->kind(), job.namespace_, job.name}, job.uid)
                                      : nullptr;
    if (entry != nullptr && errand.workload_key.name.empty()) {
      choose_names(errand, entry->key.name, settings_);
      file(errand);
    }
    const std::optional<Time> grant_until =
        offer->grant > Duration{} ? std::optional(now_ + offer->grant) : std::nullopt;
    const bool has_its_needs =
        errand.offer && errand.offer->has_its_needs && errand.offer->terms.demand.needs == offer->demand.needs;
    errand.offer = {.terms = std::move(*offer), .grant_until = grant_until, .has_its_needs = has_its_needs};
    dirty_.insert(job.uid);
  } else if (const auto* withdraw = std::get_if<protocol::Withdraw>(&message)) {
    if (const auto it = errands_.find(withdraw->uid); it != errands_.end()) it->second.offer.reset();
    dirty_.insert(withdraw->uid);
  } else if (const auto* order = std::get_if<protocol::Start>(&message)) {
    start(errand_for(order->job), *order);
    dirty_.insert(order->job.uid);
  } else if (const auto* stop = std::get_if<protocol::Stop>(&message)) {
    Copy* copy = holder(stop->uid, stop->attempt);
    if (copy != nullptr && !copy->placement.stop) copy->placement.stop = {"Stopped", "the hub stopped it"};
  } else if (const auto* release = std::get_if<protocol::Release>(&message)) {
    Copy* copy = holder(release->uid, release->attempt);
    if (copy == nullptr) return;
    copy->is_released = true;
    if (!copy->placement.stop) copy->placement.stop = {"Stopped", "the hub released it"};
  }
}

void Envoy::drive(Errand& errand) {
  if (errand.copy) drive_copy(errand);
  if (errand.offer) drive_offer(errand);
  if (errand.copy || errand.offer) return;
  if (!errand.workload_key.name.empty()) {
    untidy_.insert(errand.workload_key);
    names_.erase({errand.workload_key, errand.job.uid});
    names_.erase({errand.job_key, errand.job.uid});
  }
  alarms_.cancel(errand.job.uid);
  errands_.erase(errands_.find(errand.job.uid));
}

void Envoy::tidy(const api::ObjectKey& key) {
  const Document* workload = mirror_.find(key);
  if (workload == nullptr || workload->is_deleting() || mirror_.is_busy(key)) return;
  // It was read after a create had found its name taken.
  if (!is_ours(*workload)) return mirror_.drop(key);
  for (auto it = names_.lower_bound({key, ""}); it != names_.end() && it->first == key; ++it) {
    if (const Errand& errand = errands_.at(it->second); errand.queued || errand.copy) return;
  }
  // One that a job has made its own goes with that job.
  if (array_at(workload->json(), {"metadata", "ownerReferences"}).empty())
    mirror_.send(control::remove_write(key, workload->json()));
}

void Envoy::remember_failure(const Errand& errand, std::string reason) {
  std::erase_if(failures_, [&](const auto& pair) { return pair.second.first <= now_; });
  failures_[errand.job.uid] = {now_ + failure_memory, std::move(reason)};
}

const Errand* Envoy::holder_of(const std::string& uid) const {
  const auto it = errands_.find(uid);
  return it != errands_.end() && it->second.copy ? &it->second : nullptr;
}

std::string Envoy::pod_label_of(const Errand& errand) const {
  // Where Berth has started the copy, it has named that.
  if (const auto& pods = pods_.members(errand.job_key); !pods.empty())
    return jobs::label(mirror_.find(*pods.begin())->json(), api::labels::job);
  const Document* job = mirror_.find(errand.job_key);
  return job != nullptr && jobs::has_undo(job->json()) ? std::string(job->uid()) : errand.job.uid;
}

void Envoy::take_evidence(const std::string& uid, const protocol::Attempt& attempt, Json evidence) {
  const auto it = errands_.find(uid);
  if (it == errands_.end() || !it->second.copy || it->second.copy->placement.attempt != attempt) return;
  it->second.copy->evidence = std::move(evidence);
  dirty_.insert(uid);
}

}  // namespace berth::agent
