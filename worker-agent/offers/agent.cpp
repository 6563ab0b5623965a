#include "worker-agent/offers/agent.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/copies/copy_state.h"
#include "common/copies/reports.h"
#include "common/jobs/fields.h"
#include "common/jobs/lifecycle.h"
#include "common/objects/next_write.h"
#include "worker-agent/offers/inquiries.h"

namespace berth::agent {
namespace {

using namespace std::chrono_literals;
using control::WorkloadEntry;

/// Nodes report their status all the time.
constexpr Duration review_interval = 1s;

control::Watch lease_watch(const Settings& settings) {
  return {.kind = &api::kinds::lease,
          .field_selector = fmt::format("metadata.name={}", heartbeat_lease),
          .namespace_ = settings.own_namespace};
}

}  // namespace

Agent::Agent(Settings settings)
    : settings_(std::move(settings)),
      model_(settings_.configuration, "berth-agent", control::Role::for_hub),
      controller_(model_, this, {lease_watch(settings_)}),
      uplink_({.release = settings_.release,
               .instance = settings_.instance,
               .accepts_carried = settings_.accepts_carried,
               .resumes = true,
               .plans = true,
               .allows_exec = settings_.allows_exec,
               .meters = true,
               .time = Time{}}),
      offers_(model_, uplink_, dependencies_, volume_sites_, hub_jobs_, settings_),
      copies_(model_, uplink_, offers_, dependencies_, claims_, settings_.keeps_evidence) {
  const auto may_own_claims = [](const auto& adapter) {
    return &adapter->kind() != &api::kinds::job && !is_view(adapter->kind());
  };
  if (settings_.follows_nodes ||
      (settings_.serves_a_hub && std::ranges::any_of(model_.kinds.adapters(), may_own_claims)))
    model_.watches.add({.kind = &api::kinds::volume_claim, .is_optional = true});
  if (settings_.follows_nodes) model_.watches.add({.kind = &api::kinds::volume, .is_optional = true});
}

void Agent::on(const control::Change& change) {
  if (change.key.kind == &api::kinds::volume_claim) claims_.on(change);
  if (change.key.kind == &api::kinds::volume_claim || change.key.kind == &api::kinds::volume) {
    if (settings_.follows_nodes) volume_sites_.on(change);
    return review_soon();
  }
  if (settings_.serves_a_hub && !model_.startup.has_taken_charge()) takeover_.screen(change);
  controller_.on(change);
}

void Agent::connected(Time now) {
  require(model_.startup.has_begun() && !uplink_.is_open(),
          "an agent dials when its lists are complete and it has no link");
  drop_offers();
  // Every home has this namespace, and it cannot be deleted.
  const api::Namespace* first = model_.catalog.namespace_("default");
  uplink_.open(first != nullptr ? first->metadata.uid : "", now);
  for (auto& [uid, hub_job] : hub_jobs_) {
    if (hub_job.copy) send_introduction(uplink_, *hub_job.copy);
  }
  uplink_.send(protocol::Synced{});
  if (const auto& nodes = model_.census.nodes().avoided(); !nodes.empty()) uplink_.send(protocol::AvoidedNodes{nodes});
  room_reports_.begin(now);
}

void Agent::received(std::string_view frame, Time now) {
  std::ranges::move(uplink_.receive(frame, now), std::back_inserter(inbox_));
}

void Agent::disconnected() { uplink_.close(std::nullopt); }

void Agent::review_soon() {
  if (settings_.follows_nodes && has_offers_ && !review_due_) review_due_ = model_.now + review_interval;
}

void Agent::review_offers() {
  review_due_.reset();
  // The others are looked at again by themselves.
  for (auto& [uid, hub_job] : hub_jobs_) {
    if (hub_job.offer && hub_job.offer->verdict) model_.work.mark(*hub_job.entry);
  }
}

void Agent::drop_offers() {
  // What the hub asked on an earlier link, it will ask again if it still applies.
  inbox_.clear();
  if (!std::exchange(has_offers_, false)) return;
  for (auto& [uid, hub_job] : hub_jobs_) {
    if (std::exchange(hub_job.offer, std::nullopt)) model_.work.mark(*hub_job.entry);
  }
}

Effects Agent::step(Time now) {
  Effects effects;
  if (const auto due = uplink_.tick(now)) effects.wake_by(*due);
  if (!uplink_.is_open()) drop_offers();
  if (review_due_ && now >= *review_due_) review_offers();
  // The hub's messages are judged by the cluster as it is now, so its news is taken in first.
  controller_.step(now);
  if (!inbox_.empty()) {
    for (protocol::ToAgent& message : std::exchange(inbox_, {})) handle(std::move(message));
    controller_.step(now);
  }
  if (model_.startup.has_begun()) {
    renew_lease();
    node_quota_.step();
    dependencies_.step();
    for (const auto& due : {node_quota_.next_wake(), dependencies_.next_wake()}) {
      if (due) effects.wake_by(*due);
    }
  }
  if (controller_.take_avoidance_changed()) uplink_.send(protocol::AvoidedNodes{model_.census.nodes().avoided()});
  for (const std::string& name : controller_.take_changed_room()) room_reports_.note_queue(name);
  if (const auto due = room_reports_.step(now)) effects.wake_by(*due);
  if (review_due_) effects.wake_by(*review_due_);
  effects.frames = uplink_.take_frames();
  effects.closing = uplink_.take_closing();
  effects.evidence_requests = copies_.take_evidence_requests();
  effects.tails = std::exchange(tails_, {});
  effects.reaches = std::exchange(reaches_, {});
  controller_.drain(effects);
  return effects;
}

void Agent::handle(protocol::ToAgent message) {
  const auto keep_some_node = [&](protocol::Demand& demand) {
    if (!demand.avoided_nodes.empty())
      demand.avoided_nodes = model_.census.nodes().to_avoid(demand.avoided_nodes, demand.pod_sets);
  };
  if (auto* offer = std::get_if<protocol::Offer>(&message)) {
    has_offers_ = true;
    // The hub has deducted the offer from this queue's room, which the next report puts right.
    if (const api::LocalQueue* queue = model_.catalog.local_queue({offer->job.namespace_, offer->demand.queue})) {
      room_reports_.note_queue(queue->spec.cluster_queue);
    }
    keep_some_node(offer->demand);
    HubJob& hub_job = hub_job_for(offer->job);
    offers_.receive(hub_job, std::move(*offer), model_.now);
  } else if (const auto* withdraw = std::get_if<protocol::Withdraw>(&message)) {
    const auto it = hub_jobs_.find(withdraw->uid);
    if (it == hub_jobs_.end()) return;
    it->second.offer.reset();
    if (!it->second.has_copy_in_way()) model_.ledger.remove_hub_job(*it->second.entry);
    model_.work.mark(*it->second.entry);
  } else if (auto* start = std::get_if<protocol::Start>(&message)) {
    keep_some_node(start->demand);
    HubJob& hub_job = hub_job_for(start->job);
    copies_.start(hub_job, std::move(*start));
  } else if (const auto* stop = std::get_if<protocol::Stop>(&message)) {
    if (agent::handle(*stop, copy_of(stop->uid), uplink_)) mark(stop->uid);
  } else if (const auto* release = std::get_if<protocol::Release>(&message)) {
    if (agent::handle(*release, copy_of(release->uid), uplink_)) mark(release->uid);
  } else if (auto* tail = std::get_if<protocol::Tail>(&message)) {
    tails_.push_back(std::move(*tail));
  } else if (auto* reach = std::get_if<protocol::Reach>(&message)) {
    if (settings_.allows_exec) reaches_.push_back(std::move(*reach));
  } else if (const auto* clear = std::get_if<protocol::ClearNode>(&message)) {
    model_.census.nodes().clear(clear->name);
  } else if (const auto* list = std::get_if<protocol::ListNodes>(&message)) {
    room_reports_.ask_for_nodes(list->number);
  } else if (auto* calendar = std::get_if<protocol::Calendar>(&message)) {
    room_reports_.take(std::move(*calendar));
  } else if (auto* inquiry = std::get_if<protocol::Inquiry>(&message)) {
    keep_some_node(inquiry->demand);
    uplink_.send(answer_inquiry(*inquiry, model_, offers_, hub_jobs_, settings_));
  }
}

const HubJob* Agent::job_with_copy(const JobUid& uid) const {
  const auto it = hub_jobs_.find(uid);
  return it != hub_jobs_.end() && it->second.copy ? &it->second : nullptr;
}

bool Agent::keeps_evidence_of(const Json& pod) const {
  return settings_.keeps_evidence && job_with_copy(JobUid(jobs::label(pod, api::labels::job))) != nullptr;
}

void Agent::take_evidence(const JobUid& uid, const protocol::Attempt& attempt, Json evidence) {
  if (accept_evidence(copy_of(uid), attempt, std::move(evidence))) mark(uid);
}

Copy* Agent::copy_of(const JobUid& uid) {
  const auto it = hub_jobs_.find(uid);
  return it != hub_jobs_.end() && it->second.copy ? &*it->second.copy : nullptr;
}

HubJob& Agent::hub_job_for(const protocol::JobRef& job) {
  const auto [it, is_new] = hub_jobs_.try_emplace(job.uid);
  HubJob& hub_job = it->second;
  if (!is_new) return hub_job;
  hub_job.job = job;
  hub_job.adapter = model_.kinds.adapter_for(api::find_kind(job.api_version, job.kind));
  // Named after the job, for whoever lists this cluster's Workloads, and after its UID, to be the only one.
  constexpr std::size_t longest_prefix = 160;
  std::string name = fmt::format(
      "{}-{}", jobs::workload_name({.name = job.kind}, job.name.substr(0, longest_prefix), job.uid), job.uid);
  // The job of an external kind names it in a label, whose value is short.
  if (hub_job.adapter != nullptr && hub_job.adapter->restraint() == jobs::Restraint::external) name = "job-" + job.uid;
  hub_job.entry = &model_.workloads.entry_at({&api::kinds::workload, job.namespace_, name});
  model_.workloads.set_role(*hub_job.entry, control::Role::for_hub);
  model_.workloads.set_pinned(*hub_job.entry, true);
  by_entry_[hub_job.entry] = &hub_job;
  if (hub_job.adapter != nullptr) by_job_.emplace(hub_job.job_key(), &hub_job);
  return hub_job;
}

void Agent::notice(const api::ObjectKey& key) {
  node_quota_.notice(key);
  if (key.kind == &api::kinds::node || key.kind == &api::kinds::pod || key.kind == &api::kinds::resource_flavor)
    room_reports_.note_nodes();
  if (key.kind == &api::kinds::node) review_soon();
  dependencies_.notice(key);
  if (model_.kinds.adapter_for(key.kind) == nullptr) return;
  for (auto [it, end] = by_job_.equal_range(key); it != end; ++it) model_.work.mark(*it->second->entry);
  take_up_copy(key);
}

void Agent::take_up_copy(const api::ObjectKey& key) {
  const control::Document* object = model_.cache.find(key);
  if (object == nullptr || !jobs::is_copy(object->json())) return;
  for (auto [it, end] = by_job_.equal_range(key); it != end; ++it) {
    const std::optional<Copy>& copy = it->second->copy;
    if (copy && object->has_uid(copy->uid)) return;
    if (copy && copy->shown && copy->shown->first == jobs::annotation(object->json(), jobs::marks::placement)) return;
  }
  if (!model_.startup.is_restored()) return jobs_found_at_start_.push_back(key);
  Result<Placement> placement = read_placement(object->json());
  if (!placement) {
    return model_.reporter.log({control::Severity::error,
                                "a copy cannot be read, and is left alone",
                                {{"job", describe(key)}, {"error", placement.error().message}}});
  }
  HubJob& hub_job =
      hub_job_for({key.kind->api_version(), std::string(key.kind->name), key.namespace_, key.name, placement->uid});
  // A copy that is being created is recognised when it is driven. Any other is taken up when its turn comes.
  if (!hub_job.copy && hub_job.job_key() == key) copies_.adopt(hub_job, std::move(*placement), *object);
}

void Agent::notice(const control::CatalogChanges& changes) {
  room_reports_.note_routes(changes.local_queues);
  for (auto& [uid, hub_job] : hub_jobs_) {
    if (hub_job.offer) model_.work.mark(*hub_job.entry);
  }
}

bool Agent::may_begin() { return takeover_.advance(model_); }

void Agent::begin() {
  if (const control::Document* lease = model_.cache.find(lease_key())) {
    lease_heard_at_ = parse_time(string_at(lease->json(), {"spec", "renewTime"})).value_or(Time{});
  }
  for (const api::ObjectKey& key : std::exchange(jobs_found_at_start_, {})) {
    take_up_copy(key);
    model_.cache.release(key);
  }
  adopt_strays();
}

void Agent::adopt_strays() {
  for (const control::StrayPods& pods : model_.census.strays()) {
    std::optional<CopyNote> note = read_copy_note(pods.note);
    if (!note || model_.kinds.adapter_for(api::find_kind(note->job.api_version, note->job.kind)) == nullptr) continue;
    note->job.namespace_ = pods.id.first;
    note->job.uid = JobUid(pods.id.second);
    if (HubJob& hub_job = hub_job_for(note->job); !hub_job.copy) copies_.adopt_strays(hub_job, *note);
  }
}

void Agent::reconcile(control::WorkloadSnapshot& snapshot) {
  const auto it = by_entry_.find(&snapshot.entry);
  if (it == by_entry_.end()) return;  // The Workload of an offer from before a restart, which the controller deletes.
  HubJob& hub_job = *it->second;
  if (hub_job.copy) {
    copies_.reconcile(hub_job, snapshot, std::max(uplink_.heard_at(), lease_heard_at_));
    if (!hub_job.copy) take_up_copy(hub_job.job_key());
  }
  if (hub_job.offer) {
    offers_.reconcile(hub_job, snapshot);
    unanswered_.insert(hub_job.job.uid);
  }
  dependencies_.account_for(hub_job);
  if (hub_job.adapter != nullptr) model_.cache.release(hub_job.job_key());
  if (hub_job.copy && hub_job.copy->placement.fence > 0s && !hub_job.copy->placement.stop) {
    fenced_.insert(hub_job.job.uid);
  } else {
    fenced_.erase(hub_job.job.uid);
  }
  if (hub_job.copy || hub_job.offer) return;

  model_.ledger.remove_hub_job(snapshot.entry);
  model_.workloads.set_pinned(snapshot.entry, false);
  if (hub_job.adapter != nullptr) {
    const auto [first, last] = by_job_.equal_range(hub_job.job_key());
    by_job_.erase(std::find_if(first, last, [&](const auto& link) { return link.second == &hub_job; }));
  }
  by_entry_.erase(it);
  hub_jobs_.erase(hub_jobs_.find(hub_job.job.uid));
}

void Agent::after_scheduling() {
  for (const JobUid& uid : std::exchange(unanswered_, {})) {
    if (const auto it = hub_jobs_.find(uid); it != hub_jobs_.end() && it->second.offer) offers_.answer(it->second);
  }
}

api::ObjectKey Agent::lease_key() const {
  return {&api::kinds::lease, settings_.own_namespace, std::string(heartbeat_lease)};
}

void Agent::renew_lease() {
  if (offers_.take_needs_probe()) write_lease({"spec", "acquireTime"}, model_.now);
  if (!fenced_.empty() && uplink_.heard_at() > lease_heard_at_) write_lease({"spec", "renewTime"}, uplink_.heard_at());
}

void Agent::write_lease(JsonPath field, Time time) {
  const api::ObjectKey key = lease_key();
  if (model_.cache.is_busy(key)) return;
  const control::Document* lease = model_.cache.find(key);
  Json wanted = {{"apiVersion", key.kind->api_version()},
                 {"kind", key.kind->name},
                 {"metadata", {{"namespace", key.namespace_}, {"name", key.name}}}};
  if (lease != nullptr) wanted = lease->json();
  make_at(wanted, field) = format_micro_time(time);
  const auto write =
      lease != nullptr ? control::next_write(key, lease->json(), wanted) : control::create_write(key, wanted);
  if (write) model_.cache.send(*write);
}

}  // namespace berth::agent
