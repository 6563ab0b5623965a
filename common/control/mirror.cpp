#include "common/control/mirror.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/control/next_write.h"

namespace berth::control {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_retry = 50ms;
constexpr Duration slowest_retry = 15s;
constexpr Duration longest_watch_lag = 10min;
/// Events are dropped beyond this, so that they never crowd out the writes that move jobs.
constexpr std::size_t most_events_in_flight = 1000;
constexpr std::size_t most_unpacked = 256;
constexpr std::size_t longest_event_message = 1024;

constexpr int not_found = 404;
constexpr int conflict = 409;

bool is_transient(int status) {
  return status == 0 || status == 401 || status == 408 || status == 429 || status >= 500;
}

}  // namespace

void Mirror::on(const Change& change) {
  if (!change.is_removal) return store(change.key, change.object);
  const std::string& uid = string_at(*change.object, {"metadata", "uid"});
  if (const auto it = writing_.find(change.key); it != writing_.end()) it->second.removed_uids.push_back(uid);
  if (const auto it = objects_.find(change.key); it != objects_.end() && it->second.uid() == uid) {
    objects_.erase(it);
    changed_.push_back(change.key);
  }
}

void Mirror::store(const api::ObjectKey& key, std::shared_ptr<const Json> object) {
  Document document(std::move(object));
  if (buried_.contains(document.uid())) return;
  const Document* known = find(key);
  if (known != nullptr && known->version() >= document.version()) return;
  objects_.insert_or_assign(key, std::move(document));
  changed_.push_back(key);
  set_aside(key);
}

void Mirror::show(const api::ObjectKey& key, Json view) {
  if (view.is_null()) {
    objects_.erase(key);
  } else {
    objects_.insert_or_assign(key, Document(std::make_shared<const Json>(std::move(view))));
  }
}

void Mirror::drop(const api::ObjectKey& key) {
  objects_.erase(key);
  if (refusal(key) == nullptr) return;
  retries_.cancel(key);
  writing_.erase(key);
}

void Mirror::set_aside(const api::ObjectKey& key) {
  if (!objects_.contains(key) || !unpacked_keys_.insert(key).second) return;
  unpacked_.push_back(key);
  if (unpacked_.size() <= most_unpacked) return;
  if (const Document* oldest = find(unpacked_.front())) oldest->pack();
  unpacked_keys_.erase(unpacked_.front());
  unpacked_.pop_front();
}

std::vector<api::ObjectKey> Mirror::keys(const api::Kind& kind, const std::string& namespace_) const {
  std::vector<api::ObjectKey> found;
  for (auto it = objects_.lower_bound({&kind, namespace_, ""});
       it != objects_.end() && it->first.kind == &kind && it->first.namespace_ == namespace_; ++it) {
    found.push_back(it->first);
  }
  return found;
}

void Mirror::on(const WriteResult& result, Time now) {
  is_home_failing_ = is_transient(result.status) && result.status != 429;
  if (events_in_flight_.erase(result.id) > 0) return;
  auto node = requests_.extract(result.id);
  require(!node.empty(), "a result answers a write that was sent");
  Request& request = node.mapped();
  Writing& writing = writing_.at(request.key);

  const bool is_absent = result.status == not_found && request.verb != Verb::create;
  if (!result.is_ok() && !is_absent) return back_off(request, result, now);

  // The server keeps something else than was asked for, so the same write would follow again at once, for ever.
  if (request.verb == Verb::merge_patch && result.object && Document(result.object).version() == request.seen_version &&
      !Document(result.object).is_deleting()) {
    return back_off(request, {.status = result.status, .message = "the write changed nothing"}, now);
  }

  if (is_absent) bury(request, now);
  if (result.is_ok()) {
    std::ranges::move(request.notices, std::back_inserter(notices_));
    const bool has_object = result.object && string_at(*result.object, {"kind"}) == request.key.kind->name;
    const bool is_final = has_object && !at(*result.object, {"metadata", "deletionTimestamp"}).is_null() &&
                          array_at(*result.object, {"metadata", "finalizers"}).empty() &&
                          int_at(*result.object, {"metadata", "deletionGracePeriodSeconds"}).value_or(0) == 0;
    const bool is_removed = request.verb == Verb::remove &&
                            (!has_object || at(*result.object, {"metadata", "deletionTimestamp"}).is_null());
    if (is_final || is_removed) {
      bury(request, now);
    } else if (has_object &&
               std::ranges::count(writing.removed_uids, string_at(*result.object, {"metadata", "uid"})) == 0) {
      store(request.key, result.object);
    }
  }
  changed_.push_back(request.key);
  if (request.verb == Verb::get && writing.failures > 0) {
    retries_.set(request.key, now + slowest_retry);
    writing = {.is_busy = false, .failures = writing.failures};  // The write that failed is still to be made.
  } else {
    writing_.erase(request.key);
  }
}

void Mirror::bury(const Request& request, Time now) {
  const Document* known = find(request.key);
  if (known == nullptr || known->uid() != request.seen_uid) return;
  buried_.insert(request.seen_uid);
  burials_.emplace_back(now + longest_watch_lag, request.seen_uid);
  objects_.erase(request.key);
}

void Mirror::back_off(const Request& request, const WriteResult& result, Time now) {
  Writing& writing = writing_.at(request.key);
  const Document* known = find(request.key);
  const bool has_news = (known != nullptr ? known->version() : 0) != request.seen_version;
  if (result.status == conflict) {
    writing.must_read = !has_news;
    // A conflict is ordinary and is retried at once, unless it keeps happening.
    const bool keeps_happening = ++writing.failures > 5;
    retries_.set(request.key, now + (keeps_happening ? first_retry : 0s));
    return;
  }
  writing.must_read = request.verb == Verb::get || result.status == 0 || result.status >= 500;
  writing.refusal = is_transient(result.status) ? std::nullopt : std::optional(result.message);
  const Duration pause = std::min(first_retry * (1 << std::min(writing.failures++, 10)), slowest_retry);
  retries_.set(request.key, now + std::max(pause, result.retry_after));
  if (writing.refusal) changed_.push_back(request.key);
  logs_.push_back(
      {Severity::warning,
       "a write failed",
       {{"object", describe(request.key)}, {"status", std::to_string(result.status)}, {"error", result.message}}});
}

const Document* Mirror::find(const api::ObjectKey& key) const {
  const auto it = objects_.find(key);
  return it == objects_.end() ? nullptr : &it->second;
}

bool Mirror::is_busy(const api::ObjectKey& key) const {
  const auto it = writing_.find(key);
  return it != writing_.end() && it->second.is_busy;
}

const std::string* Mirror::refusal(const api::ObjectKey& key) const {
  const auto it = writing_.find(key);
  return it != writing_.end() && it->second.refusal ? &*it->second.refusal : nullptr;
}

void Mirror::send(Write write, std::vector<Notice> notices) {
  require(!is_busy(write.key), "one write per object is in flight");
  require(!is_view(*write.key.kind), "no home has a view");
  retries_.cancel(write.key);
  Writing& writing = writing_[write.key];
  writing = {.failures = writing.failures};
  write.id = ++last_id_;
  Request request{.key = write.key, .verb = write.verb, .notices = std::move(notices)};
  if (const Document* known = find(write.key)) {
    request.seen_version = known->version();
    request.seen_uid = known->uid();
  }
  requests_.emplace(write.id, std::move(request));
  outgoing_.push_back(std::move(write));
}

std::vector<api::ObjectKey> Mirror::take_changed(Time now) {
  for (api::ObjectKey& key : retries_.take_due(now)) {
    Writing& writing = writing_.at(key);
    if (!std::exchange(writing.is_busy, false)) {
      writing_.erase(key);  // Nobody has tried again, so the count of failures is of no more use.
      continue;
    }
    writing.refusal.reset();
    if (writing.must_read) {
      read(key);
    } else {
      retries_.set(key, now + slowest_retry);
      changed_.push_back(std::move(key));
    }
  }
  return std::exchange(changed_, {});
}

Write Mirror::event_write(const Notice& notice, Time now) {
  const api::ObjectKey& about = notice.about;
  const api::ObjectKey key{&api::kinds::event, about.namespace_.empty() ? "default" : about.namespace_,
                           fmt::format("{}.{:x}{:x}", notice.uid, now.time_since_epoch().count(), last_id_)};
  Json involved = {{"apiVersion", about.kind->api_version()},
                   {"kind", about.kind->name},
                   {"namespace", about.namespace_},
                   {"name", about.name},
                   {"uid", notice.uid}};
  // What concerns a view is told of the first object that it stands for.
  if (const Document* view = is_view(*about.kind) ? find(about) : nullptr) {
    const Json& owners = array_at(view->json(), {"spec", "owners"});
    for (const char* field : {"apiVersion", "kind", "name", "uid"}) {
      if (!owners.empty()) involved[field] = at(owners.front(), {field});
    }
  }
  const Json event = {{"apiVersion", "v1"},
                      {"kind", "Event"},
                      {"metadata", {{"namespace", key.namespace_}, {"name", key.name}}},
                      {"involvedObject", involved},
                      {"reason", notice.reason},
                      {"message", notice.message.substr(0, longest_event_message)},
                      {"type", notice.is_warning ? "Warning" : "Normal"},
                      {"source", {{"component", component_}}},
                      {"firstTimestamp", format_time(now)},
                      {"lastTimestamp", format_time(now)},
                      {"count", 1}};
  return create_write(key, event);
}

void Mirror::drain(Effects& effects, Time now) {
  for (const Notice& notice : std::exchange(notices_, {})) {
    if (events_in_flight_.size() >= most_events_in_flight) break;
    events_in_flight_.insert(++last_id_);
    outgoing_.push_back(event_write(notice, now));
    outgoing_.back().id = last_id_;
  }
  for (; !burials_.empty() && burials_.front().first <= now; burials_.pop_front())
    buried_.erase(burials_.front().second);
  std::ranges::move(std::exchange(outgoing_, {}), std::back_inserter(effects.writes));
  std::ranges::move(std::exchange(logs_, {}), std::back_inserter(effects.logs));
  if (const auto next = retries_.next()) effects.wake_by(*next);
}

}  // namespace berth::control
