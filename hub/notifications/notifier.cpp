#include "hub/notifications/notifier.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/api/names.h"
#include "common/objects/statuses.h"

namespace berth::notifications {
namespace {

using control::Severity;

constexpr Duration status_interval = std::chrono::seconds(2);

std::string result_of(Outcome::Kind kind) { return kind == Outcome::Kind::done ? "delivered" : "failed"; }

}  // namespace

Notifier::Notifier(control::ClusterModel& model, observe::Meter& meter, std::string epoch, FleetCheck fleet_check)
    : model_(model), meter_(meter), epoch_(std::move(epoch)), jobs_(model, routes_, std::move(fleet_check)) {
  for (const api::Kind* kind : {&api::kinds::notification_destination, &api::kinds::notification_rule})
    model_.watches.add({.kind = kind, .is_optional = true});
}

void Notifier::load(const Values& values) {
  jobs_.load(values);
  for (const auto& [name, text] : values) {
    const std::string destination = Outbox::destination_of(name);
    if (destination.empty()) continue;
    if (const Result<> loaded = sender_of(destination).outbox().load(name, text); !loaded)
      model_.reporter.log({Severity::error,
                           "a stored notification cannot be read",
                           {{"name", name}, {"error", loaded.error().message}}});
  }
}

Sender& Notifier::sender_of(const std::string& destination) {
  if (const auto it = senders_.find(destination); it != senders_.end()) return it->second;
  return senders_.emplace(destination, Outbox(destination, fmt::format("msg_{}{:04x}", epoch_, ++senders_made_)))
      .first->second;
}

void Notifier::committed(std::uint64_t number) {
  if (number <= committed_) return;
  committed_ = number;
  senders_due_ = {};
}

void Notifier::on(const std::string& destination, const Outcome& outcome, Time now) {
  Sender& sender = senders_.at(destination);
  if (sender.errand()->message)
    meter_.count({"berth_notification_attempts_total", "Attempts to deliver a message."},
                 {{"destination", destination}, {"result", result_of(outcome.kind)}});
  const std::optional<Reason> before = sender.fault();
  sender.on(outcome, now);
  if (const std::optional<Reason>& fault = sender.fault(); fault && fault != before) {
    model_.reporter.log({Severity::warning,
                         "notifications cannot be delivered; trying again",
                         {{"destination", destination}, {"reason", fault->message}}});
  } else if (!fault && before) {
    model_.reporter.log({Severity::info, "notifications can be delivered again", {{"destination", destination}}});
  }
  senders_due_ = {};
}

Effects Notifier::step(control::ControllerEffects& hub) {
  Effects effects;
  const Time now = model_.now;
  // While the destinations may not be listed, what waits for them must not be taken for unwanted.
  if (!model_.startup.is_restored() || model_.watches.is_missing(api::kinds::notification_destination)) {
    holds_.filter(hub, committed_, now);
    return effects;
  }
  if (std::exchange(are_routes_stale_, false)) follow_routes();

  for (const control::Milestone& milestone : hub.milestones) {
    const std::optional<api::ObjectKey> workload = jobs_.on(milestone);
    if (workload) holds_.hold(*workload, last_commit_ + 1, now + longest_hold);
  }
  if (model_.startup.has_begun()) jobs_.step();
  for (Notice& notice : jobs_.take_notices()) {
    meter_.count({"berth_notification_events_total", "Events of jobs that are to be sent."},
                 {{"destination", notice.destination}, {"type", std::string(type_of(notice.event))}});
    const Duration merge_for = routes_.destinations().at(notice.destination).spec.merge_for;
    Outbox& outbox = sender_of(notice.destination).outbox();
    outbox.add(std::move(notice), merge_for, now);
    senders_due_ = {};
  }
  effects.values = jobs_.take_unsaved();
  if (now >= senders_due_) step_senders(effects);
  if (!effects.values.empty()) effects.commit = ++last_commit_;
  holds_.filter(hub, committed_, now);

  if (are_statuses_stale_ && now >= next_statuses_) {
    next_statuses_ = now + status_interval;
    are_statuses_stale_ = write_statuses();
    if (are_statuses_stale_) hub.wake_by(now);  // The hub's next step sends them.
  }
  std::ranges::move(model_.reporter.take_logs(), std::back_inserter(hub.logs));
  for (const Time due : {jobs_.next_wake(), senders_due_, are_statuses_stale_ ? next_statuses_ : never}) {
    if (due != never) hub.wake_by(std::max(now, due));
  }
  return effects;
}

void Notifier::follow_routes() {
  for (const std::string& namespace_ : routes_.refresh()) jobs_.notice(namespace_);
  for (const auto& [name, destination] : routes_.destinations()) sender_of(name).follow(destination);
  for (auto& [name, sender] : senders_)
    sender.outbox().keep_only([&](const std::string& namespace_) { return !routes_.obstacle(name, namespace_); });
  senders_due_ = {};
}

void Notifier::step_senders(Effects& effects) {
  const Time now = model_.now;
  senders_due_ = never;
  are_statuses_stale_ = true;
  for (auto it = senders_.begin(); it != senders_.end();) {
    auto& [name, sender] = *it;
    const bool exists = routes_.destinations().contains(name);
    sender.outbox().expire(now);
    if (exists) {
      if (std::optional<Errand> errand = sender.next_errand(now, committed_))
        effects.errands.push_back(std::move(*errand));
      senders_due_ = std::min(senders_due_, sender.next_wake(now));
    }
    sender.outbox().save(last_commit_ + 1, effects.values);
    for (const Loss& loss : sender.outbox().take_losses()) {
      sender.note(loss, now);
      meter_.count({"berth_notification_dropped_events_total", "Events that were given up."},
                   {{"destination", name}, {"cause", std::string(loss.cause)}}, static_cast<double>(loss.events));
      model_.reporter.log({Severity::warning,
                           "notifications were dropped",
                           {{"destination", name},
                            {"namespace", loss.namespace_},
                            {"events", std::to_string(loss.events)},
                            {"cause", std::string(loss.cause)}}});
    }
    if (exists || sender.errand()) {
      ++it;
    } else {
      meter_.forget({{"destination", name}});
      it = senders_.erase(it);
    }
  }
}

api::NotificationRuleStatus Notifier::status_of(const api::NotificationRule& rule) const {
  const std::string& destination = rule.spec.destination;
  std::optional<Reason> fault = routes_.obstacle(destination, rule.metadata.namespace_);
  // The cause may name a host or a Secret, which is the admin's business.
  if (!fault && senders_.at(destination).fault())
    fault = {"DestinationFailing", fmt::format("Messages do not get through to NotificationDestination {} at present, "
                                               "and are tried again. Its status tells an admin why",
                                               destination)};
  const Reason why = fault.value_or(Reason("Ready", "Its events are sent"));
  api::NotificationRuleStatus status = rule.status;
  set_condition(status.conditions, {std::string(api::conditions::active), api::status_of(!fault), why.reason,
                                    why.message, model_.now, rule.metadata.generation});
  return status;
}

bool Notifier::write_statuses() {
  bool is_any_stale = false;
  for (const auto& [name, destination] : routes_.destinations()) {
    if (const auto status = senders_.at(name).status(model_.now))
      is_any_stale |= control::write_status(model_.cache, {&api::kinds::notification_destination, "", name},
                                            destination.status, *status);
  }
  for (const auto& [key, rule] : routes_.rules())
    is_any_stale |= control::write_status(model_.cache, key, rule.status, status_of(rule));
  return is_any_stale;
}

void Notifier::measure() {
  for (const auto& [name, sender] : senders_) {
    meter_.set({"berth_notification_waiting_events", "Events that are yet to be delivered."}, {{"destination", name}},
               static_cast<double>(sender.outbox().waiting_events()));
    meter_.set({"berth_notification_destination_failing", "1 while messages do not get through."},
               {{"destination", name}}, sender.fault() ? 1 : 0);
  }
}

}  // namespace berth::notifications
