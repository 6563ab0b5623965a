#include "e2e/simulator/api_server.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "common/api/names.h"
#include "common/api/schema/codec.h"
#include "common/api/selectors.h"
#include "common/control/outlines.h"
#include "common/objects/next_write.h"

namespace berth::simulator {
namespace {

const std::string berth_user = "berth";

bool holds(const Json& job, std::string_view type) {
  return std::ranges::any_of(array_at(job, {"status", "conditions"}), [&](const Json& condition) {
    return string_at(condition, {"type"}) == type && string_at(condition, {"status"}) == "True";
  });
}

/// The rules of Kubernetes 1.34.
Result<> validate_job_status(const Json& old, const Json& job) {
  const auto count = [](const Json& object, std::string_view name) {
    return int_at(object, {"status", name}).value_or(0);
  };
  for (const std::string_view name : {"failed", "succeeded"}) {
    if (count(job, name) < count(old, name)) return fail(fmt::format("status.{} cannot go down", name));
  }
  for (const std::string_view type : {"Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"}) {
    if (holds(old, type) && !holds(job, type)) return fail(fmt::format("{} cannot be taken back", type));
  }
  const std::string& start = string_at(job, {"status", "startTime"});
  const std::string& old_start = string_at(old, {"status", "startTime"});
  const std::string& completion = string_at(job, {"status", "completionTime"});
  if (!old_start.empty() && start != old_start && bool_at(job, {"spec", "suspend"}) != true) {
    return fail("status.startTime cannot change while the Job is not suspended");
  }
  const bool is_complete = holds(job, "Complete");
  if (is_complete != !completion.empty() || (is_complete && completion < start))
    return fail("status.completionTime is wrong");
  if (is_complete && (!holds(job, "SuccessCriteriaMet") || holds(job, "FailureTarget")))
    return fail("Complete needs SuccessCriteriaMet alone");
  if (holds(job, "Failed") && !holds(job, "FailureTarget")) return fail("Failed needs FailureTarget");
  if ((is_complete || holds(job, "Failed")) &&
      (start.empty() || count(job, "active") + count(job, "terminating") > 0)) {
    return fail("a finished Job needs a startTime and no pods");
  }
  if (count(job, "ready") > count(job, "active")) return fail("status.ready is above status.active");
  return {};
}

Result<> validate_job_spec(const Json& old, const Json& job) {
  if (at(old, {"spec", "managedBy"}) != at(job, {"spec", "managedBy"})) return fail("spec.managedBy cannot change");
  const bool is_unlocked = bool_at(old, {"spec", "suspend"}) == true && at(old, {"status", "startTime"}).is_null();
  if (!is_unlocked && at(old, {"spec", "template"}) != at(job, {"spec", "template"}))
    return fail("spec.template cannot change");
  return {};
}

/// The store knows no grace periods.
std::shared_ptr<const Json> with_grace_period(std::shared_ptr<const Json> object) {
  if (!object || !control::has_finalizer(*object, kubelet_finalizer)) return object;
  const Result<Time> deleted_at = parse_time(string_at(*object, {"metadata", "deletionTimestamp"}));
  if (!deleted_at) return object;
  const std::int64_t seconds =
      std::max<std::int64_t>(1, int_at(*object, {"spec", "terminationGracePeriodSeconds"}).value_or(30));
  Json pod = *object;
  pod["metadata"]["deletionGracePeriodSeconds"] = seconds;
  pod["metadata"]["deletionTimestamp"] = format_time(*deleted_at + std::chrono::seconds(seconds));
  return std::make_shared<const Json>(std::move(pod));
}

}  // namespace

ApiServer::ApiServer(World& world, std::string name)
    : world_(world),
      name_(std::move(name)),
      store_(
          world.now(), [this] { return fmt::format("{}-{:05}", name_, ++last_uid_); },
          [this](const control::ReviewRequest& request, Json& object) { return admit(request, object); }) {}

Result<> ApiServer::admit(const control::ReviewRequest& request, Json& object) {
  const bool is_berth = request.options.user == berth_user;
  if (request.key.kind == &api::kinds::job) {
    Result<> verdict;
    if (request.old != nullptr) {
      verdict = request.is_status ? validate_job_status(*request.old, object) : validate_job_spec(*request.old, object);
      if (!verdict && is_berth)
        world_.violate(
            fmt::format("{} refused a write to {}: {}", name_, describe(request.key), verdict.error().message));
    } else if (foreign_webhook) {
      verdict = foreign_webhook(object);
    }
    if (!verdict) return verdict;
  }
  const bool is_hooked = request.key.kind == &api::kinds::job || request.key.kind == &api::kinds::workload;
  if (is_berth || request.is_status || !is_hooked || !webhook) return {};
  return webhook(*request.key.kind, object, request.old);
}

control::WriteResult ApiServer::apply(const control::Write& write, const std::string& user) {
  if (user == berth_user && refused_kinds.contains(write.key.kind)) {
    if (store_.find(write.key)) return {.id = write.id, .status = 403, .message = "forbidden"};
    return {.id = write.id, .status = 404, .message = "the server could not find the requested resource"};
  }
  if (user == berth_user && write.verb != control::Verb::get && failing_kinds.contains(write.key.kind))
    return {.id = write.id, .status = 500, .message = "failed calling a webhook"};
  if (write.verb == control::Verb::remove && int_at(Json::parse(write.body), {"gracePeriodSeconds"}) == 0) {
    if (const Json pod = get(write.key); control::has_finalizer(pod, silent_kubelet))
      apply(control::unfinalize_write(write.key, pod, silent_kubelet), "user");
  }
  control::ObjectStore::Outcome outcome =
      store_.apply(write, world_.now(), {.user = user, .drops_spent_finalizer = is_embedded});
  if (world_.is_verbose && write.key.kind != &api::kinds::lease) {
    fmt::print("{:19}{} by {}: {} {} {}\n", "", name_, user, describe(write.key), outcome.result.status,
               outcome.result.is_ok() ? (write.verb == control::Verb::create ? "created" : write.body)
                                      : outcome.result.message);
  }
  if (user == berth_user && write.verb == control::Verb::merge_patch && outcome.result.is_ok() &&
      outcome.changes.empty()) {
    world_.violate(fmt::format("a write to {} on {} changed nothing: {}", describe(write.key), name_, write.body));
  }
  publish(outcome.changes);
  outcome.result.object = with_grace_period(outcome.result.object);
  return std::move(outcome.result);
}

void ApiServer::publish(const std::vector<control::StoreChange>& changes) {
  std::erase_if(watchers_, [](const auto& watcher) { return watcher->life.expired(); });
  for (const control::StoreChange& stored : changes) {
    control::Change change = stored.change;
    if (!change.object) change.object = change.document->tree();
    if (change.key.kind == &api::kinds::pod) change = {change.key, with_grace_period(change.object), change.is_removal};
    if (on_change) on_change(change);
    if (change.key.kind == &api::kinds::job && on_job_change) on_job_change(change);
    for (const std::shared_ptr<Watcher>& watcher : watchers_) {
      if (watcher->watch.kind != change.key.kind) continue;
      if (auto selected = select(*watcher, change))
        deliver(watcher, [watcher, heard = std::move(*selected)] { watcher->on_change(heard); });
    }
  }
  if (const std::optional<Time> next = store_.next_expiry(); next && next != std::exchange(expiry_, next)) {
    world_.after(*next - world_.now(), [this] { publish(store_.expire(world_.now(), 1000)); });
  }
}

std::optional<control::Change> ApiServer::select(Watcher& watcher, control::Change change) {
  const control::Watch& watch = watcher.watch;
  if (watch.label_selector.empty() && watch.field_selector.empty()) return change;
  api::StringMap labels;
  for (const auto& item : at(*change.object, {"metadata", "labels"}).items())
    labels[item.key()] = string_at(item.value(), {});
  if (!change.is_removal && matches(api::parse_label_selector(watch.label_selector).value(), labels) &&
      matches(api::parse_field_selector(watch.field_selector).value(), *change.object)) {
    watcher.known.insert(change.key);
    return change;
  }
  change.is_removal = true;
  return watcher.known.erase(change.key) > 0 ? std::optional(std::move(change)) : std::nullopt;
}

void ApiServer::deliver(const std::shared_ptr<Watcher>& watcher, std::function<void()> action) {
  watcher->busy_until =
      std::max(watcher->busy_until, world_.now() + world_.latency() + watch_lags[watcher->watch.kind]);
  world_.after(watcher->busy_until - world_.now(), [life = watcher->life, action = std::move(action)] {
    if (!life.expired()) action();
  });
}

void ApiServer::watch(const control::Watch& watch, const Life& life, std::function<void(control::Change)> on_change,
                      std::function<void(control::Listed)> on_listed) {
  auto watcher = std::make_shared<Watcher>(watch, life, std::move(on_change), world_.now() + list_delays[watch.kind]);
  std::vector<control::Change> first;
  control::OutlineReader outlines;
  const control::ListPage page = store_.list({{watch.kind}}).value();
  for (const control::Document& item : page.items) {
    const api::ObjectKey key = item.key(*watch.kind);
    if (is_embedded && watch.takes_documents) {
      first.push_back({.key = key, .document = control::Document(key, item.text(), item.uid())});
      outlines.give_outline(*watch.kind, *first.back().document, control::outline_of(*watch.kind, *item.tree()));
    } else if (auto selected = select(*watcher, {key, with_grace_period(item.tree())})) {
      first.push_back(std::move(*selected));
    }
  }
  deliver(watcher, [watcher, first = std::move(first), on_listed = std::move(on_listed)] {
    for (const control::Change& change : first) watcher->on_change(change);
    on_listed({watcher->watch.kind});
  });
  watchers_.push_back(std::move(watcher));
}

void ApiServer::send(control::Write write, const Life& life, std::function<void(control::WriteResult)> done) {
  if (write.key.kind == &api::kinds::event) {
    ++event_writes;
  } else if (write.key.kind != &api::kinds::lease && write.verb != control::Verb::get) {
    ++writes;
  }
  const Duration delay = world_.latency();
  world_.after(delay, [this, delay, life, write = std::move(write), done = std::move(done)] {
    // A request that was already with the server outlives its sender's crash, but not by long.
    if (life.expired() && delay > 10ms) return;
    control::WriteResult result{.id = write.id, .message = "injected fault"};
    if (is_down || world_.fault(world_.api_fault_percent)) {
      result.status = std::array{0, 429, 500}.at(is_down ? 0 : world_.pick(0, 2));
    } else if (control::WriteResult applied = apply(write, berth_user); !world_.fault(world_.api_fault_percent)) {
      result = std::move(applied);
    }
    world_.after(world_.latency(), [life, done, result = std::move(result)] {
      if (!life.expired()) done(result);
    });
  });
}

control::WriteResult ApiServer::create(const Json& object) {
  const api::ObjectKey key{api::find_kind(string_at(object, {"apiVersion"}), string_at(object, {"kind"})),
                           string_at(object, {"metadata", "namespace"}), string_at(object, {"metadata", "name"})};
  return apply(control::create_write(key, object), "user");
}

control::WriteResult ApiServer::patch(const api::ObjectKey& key, const Json& patch) {
  return apply(
      {.verb = control::Verb::merge_patch, .key = key, .is_status = patch.contains("status"), .body = dump(patch)},
      "user");
}

control::WriteResult ApiServer::remove(const api::ObjectKey& key, std::string_view propagation) {
  return apply({.verb = control::Verb::remove, .key = key, .body = dump({{"propagationPolicy", propagation}})}, "user");
}

Json ApiServer::get(const api::ObjectKey& key) const {
  const control::ObjectText text = store_.find(key);
  return text ? Json::parse(*text) : Json();
}

std::vector<Json> ApiServer::list(const api::Kind& kind) const {
  const control::ListPage page = store_.list({{&kind}}).value();
  std::vector<Json> objects;
  objects.reserve(page.items.size());
  for (const control::Document& item : page.items) objects.push_back(*item.tree());
  return objects;
}

bool ApiServer::is_watched(const api::Kind& kind) const {
  return std::ranges::any_of(watchers_, [&](const auto& watcher) {
    return watcher->watch.kind == &kind && watcher->watch.label_selector != api::labels::job &&
           !watcher->life.expired();
  });
}

std::size_t ApiServer::count(const api::Kind& kind) const { return store_.count(kind); }

}  // namespace berth::simulator
