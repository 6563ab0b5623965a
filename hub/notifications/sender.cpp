#include "hub/notifications/sender.h"

#include <algorithm>

#include "common/api/names.h"

namespace berth::notifications {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_pause = 1s;
/// Nothing tells of a change to the Secret.
constexpr Duration check_interval = 1min;
constexpr Duration recheck_interval = 5s;

}  // namespace

void Sender::follow(const api::NotificationDestination& destination) {
  const bool is_new = destination.metadata.uid != destination_.metadata.uid;
  if (is_new) status_ = destination.status;
  if (is_new || destination.spec != destination_.spec) {
    failure_.reset();
    pause_ = {};
    next_post_ = next_check_ = {};
  }
  destination_ = destination;
}

std::optional<Errand> Sender::next_errand(Time now, std::uint64_t committed) {
  if (errand_) return std::nullopt;
  std::optional<Message> message = now >= next_post_ ? outbox_.take(now, committed) : std::nullopt;
  if (message || now >= next_check_) errand_ = {destination_.metadata.name, destination_.spec, std::move(message)};
  return errand_;
}

void Sender::on(const Outcome& outcome, Time now) {
  using enum Outcome::Kind;
  require(errand_.has_value(), "an outcome answers an errand");
  const Errand errand = *std::exchange(errand_, std::nullopt);
  if (errand.message) {
    outbox_.settle(*errand.message, outcome.kind == done       ? Outbox::Fate::delivered
                                    : outcome.kind == rejected ? Outbox::Fate::rejected
                                                               : Outbox::Fate::failed);
    if (outcome.kind == done) status_.last_delivery_time = std::chrono::floor<std::chrono::seconds>(now);
  }
  if (errand.spec != destination_.spec) return;  // It says nothing of the present settings.
  is_checked_ = true;
  if (outcome.kind == misconfigured) {
    bad_settings_ = {ReasonCode::misconfigured, outcome.fault};
    next_check_ = now + recheck_interval;
    next_post_ = std::max(next_post_, next_check_);
    return;
  }
  bad_settings_.reset();
  next_check_ = now + check_interval;
  if (!errand.message) return;
  if (outcome.kind == done) {
    failure_.reset();
    pause_ = {};
    return;
  }
  failure_ = {"DeliveryFailed", outcome.fault};
  pause_ = std::clamp(2 * pause_, first_pause, longest_pause);
  next_post_ = now + std::max(pause_, std::min(outcome.retry_after, longest_retry_after));
}

void Sender::note(const Loss& loss, Time now) {
  status_.dropped_events += loss.events;
  status_.last_drop_time = std::chrono::floor<std::chrono::seconds>(now);
}

Time Sender::next_wake(Time now) const {
  if (errand_) return never;
  return std::min(next_check_, next_post_ > now ? next_post_ : outbox_.next_due(now));
}

std::optional<api::NotificationDestinationStatus> Sender::status(Time now) const {
  if (!is_checked_) return std::nullopt;
  api::NotificationDestinationStatus status = status_;
  status.conditions = destination_.status.conditions;
  status.waiting_events = outbox_.waiting_events();
  const Reason why = fault().value_or(Reason("Ready", "Its settings are sound, and no delivery is failing"));
  set_condition(status.conditions, {std::string(api::conditions::active), api::status_of(!fault()), why.reason,
                                    why.message, now, destination_.metadata.generation});
  return status;
}

}  // namespace berth::notifications
